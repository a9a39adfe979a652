//! `run` for files, folders and suites, once or on every change.

use std::path::PathBuf;

use super::compat::run_stored;
use super::output::{Workflow, print_problems, say, say_on_stderr};
use super::run_flags::RunFlags;
use super::{CommandResult, Context, Exit, Refusal};
use crate::invocation::{self, Loaded, Outputs, Watcher};
use crate::mask::Secrets;
use crate::model::{Plan, Recordings};
use crate::report::{self, Detail};
use crate::select::SelectionRequest;
use crate::source::Diagnostic;

pub fn run(flags: &RunFlags, context: &Context) -> CommandResult {
    let is_partial = flags.sharding.shard.is_some() || flags.failed || flags.selecting.is_narrowed();
    if is_partial && flags.updating.recordings() == Recordings::Rewrite {
        let problem = Diagnostic::error(
            "a part of the tests cannot write recordings afresh, since that would drop the others' calls",
        );
        return Err(problem.help("leave `=all` out").into());
    }
    if let Some(stored) = flags.stored_form() {
        return run_stored::run(flags, stored, context);
    }
    if !flags.watch {
        return run_once(flags, context);
    }
    let mut watcher = Watcher::new(&flags.selecting.paths);
    loop {
        match run_once(flags, context) {
            Ok(Exit::Interrupted) => return Ok(Exit::Interrupted),
            Ok(_) => {}
            Err(refusal) => print_problems(&refusal.problems, &Secrets::default()),
        }
        if !watcher.next_change(|| say_on_stderr("\nwatching for changes; Ctrl-C ends it\n")).map_err(Refusal::fault)? {
            return Ok(Exit::Interrupted);
        }
    }
}

fn run_once(flags: &RunFlags, context: &Context) -> CommandResult {
    flags.reports.remove_old();
    let near = flags.selecting.paths.first().map(PathBuf::as_path);
    let ids = if flags.failed { Some(context.store_near(near)?.unpassed_tests()?.into_iter().collect()) } else { None };
    let request = SelectionRequest { ids, ..flags.request(context) };
    let Loaded { mut selection, schema_cache } =
        context.accept(Loaded::tests(&request, &context.settings, flags.dry_run))?;
    flags.reports.make_room(&selection.plan)?;
    flags.sharding.apply(&mut selection.plan);
    if flags.dry_run {
        return Ok(show_order(flags, &selection.plan));
    }
    let store = if flags.no_store { None } else { Some(context.store_near(near)?) };
    let terminal =
        context.terminal(flags.reports.json, Detail { trace: flags.trace, captures: flags.vars, ..context.detail() });
    let outputs = Outputs { terminal: Some(terminal), store, ..Outputs::default() };
    let workflow = Workflow::pause(flags.reports.json);
    let outcome =
        invocation::execute(&selection.plan, &flags.options(context, selection.parallel), schema_cache, outputs);
    workflow.annotate(|| outcome.iter().map(|outcome| report::annotations::of_run(&outcome.run)).collect());
    let outcome = outcome.map_err(Refusal::fault)?;
    let done = flags.conclude(&outcome, selection.has_requests.then_some(&selection.plan));
    if !flags.watch {
        // The process is about to exit, which frees them faster than dropping does.
        std::mem::forget((selection, outcome));
    }
    done
}

fn show_order(flags: &RunFlags, plan: &Plan) -> Exit {
    let order = crate::run::declared_secrets(plan).text(report::dry_run(plan));
    if flags.reports.json {
        say_on_stderr(&order)
    } else {
        say(&order)
    }
    Exit::Passed
}
