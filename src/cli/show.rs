use clap::Args;

use super::output::say;
use super::{Context, Refusal};
use crate::model::{SuiteExecution, TestExecution};
use crate::report::{self, Detail};
use crate::source::Diagnostic;
use crate::store::{self, Store};

#[derive(Args)]
pub struct Show {
    /// The start of a run's or a test execution's id [default: the last run]
    id: Option<String>,
    /// Show whole messages, with their headers
    #[arg(short, long)]
    trace: bool,
}

pub enum Execution {
    Run(Box<SuiteExecution>),
    Test(Box<TestExecution>),
}

impl Execution {
    /// Without an id, the last run.
    pub fn find(store: &Store, id: Option<&str>) -> Result<Self, Refusal> {
        let Some(id) = id else {
            let none = || Diagnostic::error("no run is stored").help("`seamtest run` stores one");
            return Ok(Self::Run(store.last_run(false)?.ok_or_else(none)?.into()));
        };
        match (store.run(id), store.test_execution(id)) {
            (Ok(run), Err(_)) => Ok(Self::Run(run.into())),
            (Err(_), Ok(test)) => Ok(Self::Test(test.into())),
            (Ok(_), Ok(_)) | (Err(store::Error::Refused(_)), Err(store::Error::Refused(_))) => {
                Err(Diagnostic::error(format!("`{id}` is not the start of exactly one execution's id")).into())
            }
            (Err(store::Error::Refused(_)), Err(cause)) | (Err(cause), _) => Err(cause.into()),
        }
    }
}

impl Show {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let detail = Detail { trace: self.trace, ..context.detail() };
        match Execution::find(&context.store()?, self.id.as_deref())? {
            Execution::Test(test) => say(&report::test_in_full(&test, detail.extent())),
            Execution::Run(run) => context.terminal(false, detail).replay(&run, true),
        }
        Ok(())
    }
}
