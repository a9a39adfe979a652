use std::time::Duration;

use clap::Args;

use crate::cli::nouns::{self, ExecutionNoun};
use crate::cli::{Context, Refusal};
use crate::model::{Summary, Verdict};
use crate::source::Diagnostic;
use crate::value::duration_in;

#[derive(Args)]
pub struct CheckCommand {
    noun: ExecutionNoun,
    /// The start of its id
    #[arg(value_name = "REF", value_parser = nouns::reference)]
    reference: String,
    /// How long to wait for its end [default: 30s]
    #[arg(short, long, value_name = "DURATION", value_parser = duration_in)]
    timeout: Option<Duration>,
}

impl CheckCommand {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let store = context.store()?;
        let timeout = self.timeout.unwrap_or(context.settings.check_timeout);
        let (run_id, test_id) = match self.noun {
            ExecutionNoun::TestExecution => {
                let test = store.test_execution(&self.reference)?;
                (test.run_id, Some(test.id))
            }
            ExecutionNoun::TestSuiteExecution => (store.run(&self.reference)?.id, None),
        };
        // A late call can revise a test's verdict until its whole run has ended.
        store.await_run(&run_id, timeout)?;
        let run = store.run(&run_id)?;
        let test = run.tests.iter().find(|test| Some(&test.id) == test_id.as_ref());
        let (id, status) = test.map_or((&run.id, run.status), |test| (&test.id, test.status));
        let problem = match status {
            _ if !run.status.is_final() => {
                Diagnostic::error(format!("the execution {id} has not ended within {timeout:?}"))
            }
            // A run of one stored test is known to its user only by that test's execution.
            Verdict::Passed if run.tests.len() == 1 && run.status != Verdict::Passed => {
                let incident = run.summary.iter().flat_map(|summary| &summary.incidents).next().map(Summary::cause);
                let help = incident.or_else(|| run.summary.as_ref()?.error.clone());
                let message = format!("the execution {id} has passed, but its run has the status {}", run.status);
                Diagnostic { help, ..Diagnostic::error(message) }
            }
            Verdict::Passed => {
                context.globals.print_one(&status);
                return Ok(());
            }
            _ => {
                let failed_test = test.or_else(|| run.tests.iter().find(|test| test.status.is_bad()));
                let cause = failed_test.map(|test| format!("{}: {}", test.label(), test.summary().cause()));
                let help = cause.or_else(|| run.summary.as_ref()?.error.clone());
                Diagnostic { help, ..Diagnostic::error(format!("the execution {id} has the status {status}")) }
            }
        };
        Err(problem.into())
    }
}
