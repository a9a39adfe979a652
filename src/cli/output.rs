//! The standard output and the standard error.

use std::io::Write;

use crate::mask::Secrets;
use crate::model::new_id;
use crate::report;
use crate::source::Diagnostic;

/// A reader that has gone, such as `head`, is no error.
pub fn say(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

/// For JSON and YAML, in which nothing may be taken for a colour.
pub fn say_raw(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

pub fn say_aside(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn complain(problems: &[Diagnostic], secrets: &Secrets) {
    if problems.is_empty() {
        return;
    }
    let workflow = Workflow::pause(true);
    say_aside(&report::problems(problems, secrets));
    let placed = problems.iter().filter(|problem| problem.is_error() && problem.span.is_some());
    workflow.annotate(|| {
        placed.map(|problem| report::annotations::of_problem(problem, &secrets.text(&problem.message))).collect()
    });
}

/// GitHub Actions takes commands from a job's output, so it is told not to while users' text is printed.
pub struct Workflow {
    /// What resumes the commands. `None` outside of Actions.
    token: Option<String>,
    say: fn(&str),
}

impl Workflow {
    pub fn pause(is_aside: bool) -> Self {
        let token = std::env::var_os("GITHUB_ACTIONS").filter(|flag| flag == "true").map(|_| new_id());
        let say = if is_aside { say_aside } else { say };
        token.iter().for_each(|token| say(&format!("::stop-commands::{token}\n")));
        Self { token, say }
    }

    pub fn annotate(self, annotations: impl FnOnce() -> String) {
        if let Some(token) = self.token {
            (self.say)(&format!("::{token}::\n{}", annotations()));
        }
    }
}
