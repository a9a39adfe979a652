//! The reports that `run` and `report` write.

use std::path::{Path, PathBuf};

use clap::Args;

use super::output::say_raw;
use super::show::Execution;
use super::{Context, Refusal};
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
    /// The start of an execution's id [default: the last run]
    id: Option<String>,
    #[command(flatten)]
    reports: Reports,
}

/// A report of an earlier run must not pass for this one's, however this one ends.
pub fn remove_old(path: &Path) {
    if path.is_file() {
        // If it stays, so does the cause, and writing the new one tells of that.
        let _ = std::fs::remove_file(path);
    }
}

impl Reports {
    pub fn remove_old(&self) {
        self.junit.iter().chain(&self.html).for_each(|path| remove_old(path));
    }

    /// Gives the failures. One does not keep the other reports from being written.
    pub fn write(&self, run: &SuiteExecution, rumour_plan: Option<&Plan>) -> Vec<Diagnostic> {
        if self.json {
            say_raw(&report::json(run, rumour_plan));
        }
        let junit = self.junit.iter().map(|path| source::write_file(path, &report::junit(run)));
        let html = self.html.iter().map(|path| source::write_file(path, &report::html::report(run)));
        junit.chain(html).filter_map(Result::err).collect()
    }
}

impl Report {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        if let Reports { json: false, junit: None, html: None } = self.reports {
            return Err(Diagnostic::error("say which report").help("add --html FILE, --junit FILE or --json").into());
        }
        self.reports.remove_old();
        let store = context.store()?;
        let run = match Execution::find(&store, self.id.as_deref())? {
            Execution::Run(run) => run,
            Execution::Test(test) => store.run(&test.run_id)?,
        };
        self.reports.write(&run, None).into_iter().next().map_or(Ok(()), |failure| Err(Refusal::fault(failure)))
    }
}
