//! The standard output and the standard error.

use std::io::{ErrorKind, Write};

use super::Context;

use crate::mask::Secrets;
use crate::model::new_id;
use crate::report::{self, Detail, Terminal};
use crate::source::Diagnostic;

/// A reader that has gone, such as `head`, is no error.
pub fn say(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

/// For JSON and YAML, in which nothing may be taken for a colour.
pub fn say_raw(text: &str) {
    let _ = deliver(text);
}

/// The same for a report, whose loss is an error.
pub fn deliver(text: &str) -> Result<(), Diagnostic> {
    let write = || {
        std::io::stdout().write_all(text.as_bytes())?;
        std::io::stdout().flush()
    };
    match write() {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write the report: {cause}")))
        }
        _ => Ok(()),
    }
}

impl Context {
    pub fn detail(&self) -> Detail {
        Detail { quiet: self.globals.quiet, verbose: self.globals.verbose, ..Detail::default() }
    }

    pub fn terminal(&self, is_aside: bool, detail: Detail) -> Terminal {
        if is_aside { Terminal::new(anstream::stderr(), detail) } else { Terminal::new(anstream::stdout(), detail) }
    }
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
        if let Some(token) = &token {
            say(&format!("::stop-commands::{token}\n"));
        }
        Self { token, say }
    }

    pub fn annotate(self, annotations: impl FnOnce() -> String) {
        if let Some(token) = self.token {
            (self.say)(&format!("::{token}::\n{}", annotations()));
        }
    }
}
