//! The flags of `run`, and what they mean for both files and stored resources.

use std::time::Duration;

use clap::Args;

use super::invalid_value::InvalidValue;
use super::recordings::Updating;
use super::reports::Reports;
use super::selecting::{Selecting, at_least_one, thread_count};
use super::sharding::Sharding;
use super::{CommandResult, Context, Exit, Refusal, nouns};
use crate::invocation::{Options, RunOutcome};
use crate::model::{Isolation, Kind, Pairs, Plan, Recordings};
use crate::select::SelectionRequest;
use crate::template::Expr;

/// Rumour's default.
const USUAL_CONCURRENCY: usize = 20;

#[derive(Args)]
#[command(
    override_usage = "seamtest run [OPTIONS] [PATH]...\n       seamtest run [OPTIONS] test|testsuite REF ENV",
    after_help = "Exit codes: 0 passed, 1 failed, 2 bad usage or a load error, 3 error, 130 interrupted.\n\
                  The second form runs a stored resource, prints the execution's id and exits with 0; `check` gates."
)]
pub struct RunFlags {
    #[command(flatten)]
    pub selecting: Selecting,
    /// Only the tests that did not pass when they last ran
    #[arg(long, conflicts_with = "no_store")]
    pub failed: bool,
    /// Add or replace a header in every HTTP request
    #[arg(long = "header", value_name = "NAME: VALUE", value_parser = header)]
    headers: Vec<(String, String)>,

    /// Run up to N tests at once
    #[arg(short, long, value_name = "N", value_parser = at_least_one(), help_heading = "Scheduling")]
    jobs: Option<usize>,
    /// Serve the mocks and proxies on N threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = thread_count(), help_heading = "Scheduling")]
    threads: usize,
    /// Run what is independent together, as many as --concurrency says
    #[arg(short, long, help_heading = "Scheduling")]
    parallel: bool,
    /// The limit for --parallel [default: 20]
    #[arg(short, long, value_name = "N", value_parser = at_least_one(), help_heading = "Scheduling")]
    concurrency: Option<usize>,
    /// How calls are told apart between tests [default: the environment's]
    #[arg(long, help_heading = "Scheduling")]
    isolation: Option<Isolation>,
    /// Try a test that did not pass up to N more times; a later pass is marked flaky
    #[arg(long, value_name = "N", default_value_t, help_heading = "Scheduling")]
    retries: u8,
    /// Run everything N times, to hunt for flakiness
    #[arg(long, value_name = "N", value_parser = at_least_one(), help_heading = "Scheduling")]
    repeat: Option<usize>,
    /// Start no further test once one has not passed
    #[arg(long, help_heading = "Scheduling")]
    stop_on_fail: bool,
    /// Pause between tests
    #[arg(long, value_name = "MILLISECONDS", default_value_t, help_heading = "Scheduling")]
    delay: u32,
    /// Check the files and the variables, print the order, and send nothing
    #[arg(long, help_heading = "Scheduling")]
    pub dry_run: bool,
    /// Run again whenever a file of the project changes
    #[arg(long, help_heading = "Scheduling")]
    pub watch: bool,

    #[command(flatten)]
    pub updating: Updating,
    /// After the tests, send the safe recorded requests to their targets and report what has changed
    #[arg(long, conflicts_with = "update_recordings", help_heading = "Recordings")]
    check_recordings: bool,

    /// Show whole messages, with their headers, for what did not pass
    #[arg(short, long, help_heading = "Results")]
    pub trace: bool,
    /// Print what the tests captured, as KEY=VALUE
    #[arg(long, help_heading = "Results")]
    pub vars: bool,
    /// Keep nothing in the store
    #[arg(long, help_heading = "Results")]
    pub no_store: bool,
    /// Give a stored resource's run the exit codes of a file's
    #[arg(long, help_heading = "Results")]
    pub check: bool,
    /// Rumour's, which answers prompts. There are none.
    #[arg(short, long, hide = true)]
    yes: bool,
    /// Set for the process that goes on in the background.
    #[arg(long, hide = true)]
    pub detached: bool,
    #[command(flatten)]
    pub sharding: Sharding,
    #[command(flatten)]
    pub reports: Reports,
}

fn header(text: &str) -> Result<(String, String), InvalidValue> {
    let (name, value) = text.split_once(':').ok_or(InvalidValue::HeaderWithoutColon)?;
    let pair = (name.trim().to_owned(), value.trim().to_owned());
    crate::net::header_map([pair.clone()]).map_err(|cause| InvalidValue::Header(cause.to_string()))?;
    Ok(pair)
}

impl RunFlags {
    /// The kind, the resource and the environment.
    pub fn stored_form(&self) -> Option<(Kind, &str, &str)> {
        let [noun, subject, environment] = self.selecting.paths.as_slice() else { return None };
        let kind = nouns::kind_named(noun.to_str()?).filter(|kind| *kind != Kind::Environment)?;
        Some((kind, subject.to_str()?, environment.to_str()?))
    }

    pub fn request(&self, context: &Context) -> SelectionRequest {
        let headers = self.headers.iter().map(|(name, value)| (name.clone(), Expr::constant(value.as_str())));
        let recordings = if self.check_recordings { Recordings::Check } else { self.updating.recordings() };
        SelectionRequest {
            headers: Pairs(headers.collect()),
            repeat: self.repeat,
            recordings,
            ..self.selecting.request(context)
        }
    }

    pub fn options(&self, context: &Context, files_ask_for_parallel: bool) -> Options {
        let parallel =
            (self.parallel || files_ask_for_parallel).then_some(self.concurrency.unwrap_or(USUAL_CONCURRENCY));
        Options {
            jobs: self.jobs.or(parallel),
            threads: self.threads,
            isolation: self.isolation,
            retries: self.retries.into(),
            stop_on_fail: self.stop_on_fail,
            delay: Duration::from_millis(self.delay.into()),
            record_command: self.selecting.record_command(),
            ..context.options()
        }
    }

    /// The first flag that has no meaning for a stored resource.
    pub fn flag_for_files(&self, request: &SelectionRequest) -> Option<&'static str> {
        let flags = [
            ("--env", request.environment.is_some()),
            ("--no-store", self.no_store),
            ("--watch", self.watch),
            ("--dry-run", self.dry_run),
            ("--json", self.reports.json),
            ("--failed", self.failed),
        ];
        flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
    }

    /// Writes the reports, and gives the run's exit code.
    pub fn conclude(
        &self,
        RunOutcome { run, store_failure }: &RunOutcome,
        rumour_plan: Option<&Plan>,
    ) -> CommandResult {
        let problems: Vec<_> = self.reports.write(run, rumour_plan).into_iter().chain(store_failure.clone()).collect();
        let exit = Exit::of(run.status, run.summary.as_ref().is_some_and(|summary| summary.interrupted));
        if problems.is_empty() { Ok(exit) } else { Err(Refusal { problems, exit: Exit::Error }) }
    }
}
