//! The reports that `run` and `report` write.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;

use super::output::print_report_with;
use super::report_files::{self, ReportKind};
use super::show::Execution;
use super::{CommandResult, Context, Exit, Refusal};
use crate::model::{Plan, SuiteExecution};
use crate::report;
use crate::source::{self, Diagnostic};

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Print the execution as JSON; the lines for people go to the standard error
    #[arg(long)]
    pub json: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a report as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Args)]
pub struct Report {
    /// The start of an execution's id [default: the last run], or the JSON files of all shards, to merge
    #[arg(value_name = "ID | FILE")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    reports: Reports,
}

impl Reports {
    /// An earlier run's report must not be mistaken for this run's, even if this run writes none.
    pub fn remove_old(&self) {
        for path in self.junit.iter().chain(&self.html) {
            report_files::remove_old(path);
        }
    }

    /// Refuses files that the reports must not replace.
    pub fn make_room(&self, plan: &Plan) -> Result<(), Diagnostic> {
        let place = |path: &Option<PathBuf>| std::path::absolute(path.as_ref()?).ok();
        if place(&self.junit).is_some_and(|junit| !source::is_stream(&junit) && Some(junit) == place(&self.html)) {
            return Err(Diagnostic::error("--junit and --html name the same file"));
        }
        for (path, kind) in [(&self.junit, ReportKind::Junit), (&self.html, ReportKind::Html)] {
            if let Some(path) = path {
                report_files::make_room(path, kind, plan)?;
            }
        }
        Ok(())
    }

    /// Gives the failures. One does not keep the other reports from being written.
    pub fn write(&self, run: &SuiteExecution, rumour_plan: Option<&Plan>) -> Vec<Diagnostic> {
        let mut results = Vec::new();
        if self.json {
            results.push(print_report_with(|out| report::json(run, rumour_plan, out)));
        }
        if let Some(path) = &self.junit {
            results.push(source::write_file_with(path, |file| report::junit(run, file)));
        }
        if let Some(path) = &self.html {
            results.push(source::write_file_with(path, |file| report::html::report(run, file)));
        }
        results.into_iter().filter_map(Result::err).collect()
    }
}

impl Report {
    pub fn run(&self, context: &Context) -> CommandResult {
        self.reports.make_room(&Plan::default())?;
        let id = match self.sources.as_slice() {
            [] => None,
            [id] if !id.is_file() && id.extension().is_none_or(|extension| extension != "json") => {
                Some(id.to_string_lossy())
            }
            files => return self.merge(files, context),
        };
        if let Reports { json: false, junit: None, html: None } = self.reports {
            return Err(Diagnostic::error("say which report").help("add --html FILE, --junit FILE or --json").into());
        }
        let store = context.store()?;
        let run = match Execution::find(&store, id.as_deref())? {
            Execution::Run(run) => *run,
            Execution::Test(test) => store.run(&test.run_id)?,
        };
        self.write(&run)?;
        let gap = run.summary.filter(|summary| !summary.missing_shards.is_empty()).and_then(|summary| summary.error);
        match gap {
            Some(gap) => Err(Refusal::fault(Diagnostic::error(gap))),
            None => Ok(Exit::Passed),
        }
    }

    /// There is no store for `check` to ask, so the exit code is that of the whole run.
    fn merge(&self, files: &[PathBuf], context: &Context) -> CommandResult {
        let (mut runs, problems): (Vec<_>, Vec<_>) =
            files.iter().map(|file| report::read_json(file)).partition_result();
        if !problems.is_empty() {
            return Err(Refusal { problems, exit: Exit::Error });
        }
        let run = match runs.as_slice() {
            [whole] if whole.shard.is_none() => runs.remove(0),
            _ => SuiteExecution::merged(runs).map_err(Diagnostic::error)?,
        };
        context.terminal(self.reports.json, context.detail()).replay(&run, false);
        self.write(&run)?;
        Ok(Exit::of(run.status, false))
    }

    fn write(&self, run: &SuiteExecution) -> Result<(), Refusal> {
        let problems = self.reports.write(run, None);
        if problems.is_empty() { Ok(()) } else { Err(Refusal { problems, exit: Exit::Error }) }
    }
}
