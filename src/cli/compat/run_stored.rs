//! `run test|testsuite REF ENV`, with E2Engine's contract: it prints the id, and `check` gates.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use crate::cli::output::{say, say_on_stderr};
use crate::cli::run_flags::RunFlags;
use crate::cli::{CommandResult, Context, Exit, Refusal, nouns};
use crate::invocation::{self, Outputs, stored};
use crate::model::{Kind, SuiteExecution};
use crate::process;
use crate::source::Diagnostic;

pub fn run(flags: &RunFlags, (kind, subject, environment): (Kind, &str, &str), context: &Context) -> CommandResult {
    let request = flags.request(context);
    if let Some(flag) = flags.flag_for_files(&request) {
        return Err(Diagnostic::error(format!("{flag} is for running files, not stored resources")).into());
    }
    for reference in [subject, environment] {
        nouns::reference(reference).map_err(Diagnostic::error)?;
    }
    if context.settings.detaches && !flags.detached && !flags.check {
        return detach()
            .map_err(|cause| Refusal::fault(Diagnostic::error(format!("cannot start the runner: {cause}"))));
    }
    let store = context.store()?;
    let loaded = context.accept(stored::load(&store, (kind, subject, environment), &request, &context.settings))?;
    let mut plan = loaded.selection.plan;
    flags.reports.make_room(&plan)?;
    flags.sharding.apply(&mut plan);
    let is_one_test = kind == Kind::Test && plan.cases.len() == 1 && plan.shard.is_none();
    let announce = |run: &SuiteExecution| {
        let (noun, id) =
            if is_one_test { (Kind::Test.noun(), &run.tests[0].id) } else { (Kind::TestSuite.noun(), &run.id) };
        if context.globals.quiet {
            say(&format!("{id}\n"));
        } else {
            say(&format!("created {noun} execution with id: {id}\n"));
        }
    };
    let outputs = Outputs {
        store: Some(store),
        is_unlisted: is_one_test,
        on_stored: flags.detached.then_some(&announce),
        terminal: None,
    };
    let outcome = invocation::execute(&plan, &flags.options(context, false), loaded.schema_cache, outputs)
        .map_err(Refusal::fault)?;
    if !flags.detached && outcome.store_failure.is_none() {
        announce(&outcome.run);
    }
    let exit = flags.conclude(&outcome, None)?;
    Ok(if flags.check || exit == Exit::Interrupted { exit } else { Exit::Passed })
}

/// Starts this command again in the background, and returns once that has printed the id or given up.
fn detach() -> std::io::Result<Exit> {
    let mut runner = Command::new(std::env::current_exe()?);
    runner.args(std::env::args_os().skip(1)).arg("--detached");
    process::os::set_apart(&mut runner);
    let mut runner = runner.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut announcement = String::new();
    let mut errors = String::new();
    if let Some(stdout) = runner.stdout.take() {
        BufReader::new(stdout).read_line(&mut announcement)?;
    }
    if announcement.is_empty() {
        if let Some(mut stderr) = runner.stderr.take() {
            stderr.read_to_string(&mut errors)?;
        }
        runner.wait()?;
    }
    say(&announcement);
    say_on_stderr(&errors);
    Ok(if announcement.is_empty() { Exit::Failed } else { Exit::Passed })
}
