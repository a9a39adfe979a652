//! The standard output and the standard error.

use std::io::{BufWriter, ErrorKind, Write, stderr, stdout};

use anstream::stream::{AsLockedWrite, RawStream};
use anstream::{AutoStream, ColorChoice, StripStream};

use super::Context;
use crate::mask::Secrets;
use crate::model::new_id;
use crate::report::{self, Detail, Terminal};
use crate::source::Diagnostic;

/// Takes text with colour codes, and leaves those out where `stream` shows none. It must be flushed.
fn styled(stream: impl RawStream + AsLockedWrite + Send + 'static) -> Box<dyn Write + Send> {
    if AutoStream::choice(&stream) != ColorChoice::Never {
        return Box::new(AutoStream::auto(stream));
    }
    // Without the buffer, each piece between two codes would be a system call of its own.
    let buffered: Box<dyn Write + Send> = Box::new(BufWriter::new(stream));
    Box::new(StripStream::new(buffered))
}

/// A reader that has gone, such as `head`, is no error.
fn say_on(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}

pub fn say(text: &str) {
    say_on(styled(stdout()), text);
}

pub fn say_on_stderr(text: &str) {
    say_on(styled(stderr()), text);
}

/// For JSON and YAML, from which nothing may be stripped as a colour code.
pub fn say_raw(text: &str) {
    let _ = print_report(text);
}

/// Prints a report as it is. Failing to is an error, unless the reader has gone.
pub fn print_report(text: &str) -> Result<(), Diagnostic> {
    print_report_with(|out| out.write_all(text.as_bytes()))
}

/// The same for one that is made piece by piece.
pub fn print_report_with(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<(), Diagnostic> {
    let mut out = BufWriter::new(stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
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

    pub fn terminal(&self, on_stderr: bool, detail: Detail) -> Terminal {
        Terminal::new(if on_stderr { styled(stderr()) } else { styled(stdout()) }, detail)
    }
}

pub fn print_problems(problems: &[Diagnostic], secrets: &Secrets) {
    if problems.is_empty() {
        return;
    }
    let mut secrets = secrets.clone();
    secrets.learn_from_files_of(problems);
    let workflow = Workflow::pause(true);
    say_on_stderr(&report::problems(problems, &secrets));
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
    pub fn pause(on_stderr: bool) -> Self {
        let token = std::env::var_os("GITHUB_ACTIONS").filter(|flag| flag == "true").map(|_| new_id());
        let say = if on_stderr { say_on_stderr } else { say };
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
