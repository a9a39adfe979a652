//! `run test|testsuite REF ENV`, with E2Engine's contract: it prints the id, and `check` gates.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::output::{say, say_aside};
use super::run::Run;
use super::{Context, Done, Exit, Refusal, nouns};
use crate::environment::Catalog;
use crate::invocation::{self, Outlets, stored};
use crate::model::{Kind, SuiteExecution};
use crate::source::Diagnostic;

/// Set for the process that goes on in the background.
const DETACHED: &str = "SEAMTEST_INTERNAL_DETACHED";

pub fn run(command: &Run, (kind, subject, environment): (Kind, &str, &str), context: &Context) -> Done {
    let request = command.request(context);
    if let Some(flag) = command.flag_for_files(&request) {
        return Err(Diagnostic::error(format!("{flag} is for running files, not stored resources")).into());
    }
    [subject, environment]
        .into_iter()
        .try_for_each(|text| nouns::reference(text).map(drop))
        .map_err(Diagnostic::error)?;
    let is_detached =
        std::env::var_os(DETACHED).is_some_and(|parent| parent == *std::os::unix::process::parent_id().to_string());
    if context.settings.detaches && !is_detached && !command.check {
        return detach()
            .map_err(|cause| Refusal::fault(Diagnostic::error(format!("cannot start the runner: {cause}"))));
    }
    command.reports.remove_old();
    let store = context.store()?;
    let plan = stored::plan(&store, kind, subject, environment, &request)?;
    let is_one_test = kind == Kind::Test && plan.cases.len() == 1;
    let announce = |run: &SuiteExecution| {
        let (noun, id) =
            if is_one_test { (Kind::Test.noun(), &run.tests[0].id) } else { (Kind::TestSuite.noun(), &run.id) };
        say(&if context.globals.quiet {
            format!("{id}\n")
        } else {
            format!("created {noun} execution with id: {id}\n")
        });
    };
    let outlets = Outlets {
        store: Some(store),
        is_unlisted: is_one_test,
        on_stored: is_detached.then_some(&announce),
        terminal: None,
    };
    let catalog = Catalog::new(context.settings.buf_token.clone());
    let outcome =
        invocation::execute(&plan, &command.options(context, false), catalog, outlets).map_err(Refusal::fault)?;
    if !is_detached && outcome.store_failure.is_none() {
        announce(&outcome.run);
    }
    command
        .conclude(&outcome, None)
        .map(|exit| if command.check || exit == Exit::Interrupted { exit } else { Exit::Passed })
}

/// Starts this command again in the background, and returns once that has printed the id or given up.
fn detach() -> std::io::Result<Exit> {
    let mut runner = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .env(DETACHED, std::process::id().to_string())
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (mut announcement, mut complaints) = (String::new(), String::new());
    runner.stdout.take().map(|out| BufReader::new(out).read_line(&mut announcement)).transpose()?;
    if announcement.is_empty() {
        runner.stderr.take().map(|mut errors| errors.read_to_string(&mut complaints)).transpose()?;
        runner.wait()?;
    }
    say(&announcement);
    say_aside(&complaints);
    Ok(if announcement.is_empty() { Exit::Failed } else { Exit::Passed })
}
