use clap::Args;

use super::create::receipt;
use crate::cli::nouns::{self, ExecutionNoun, Noun};
use crate::cli::{Context, Refusal};

#[derive(Args)]
pub struct Delete {
    /// environment (env), test (t), testsuite (ts), testexecution (te) or testsuiteexecution (tse)
    #[arg(value_parser = nouns::noun)]
    noun: Noun,
    /// A name, or the start of a name or an id
    #[arg(value_name = "REF", value_parser = nouns::reference)]
    reference: String,
}

impl Delete {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let store = context.store()?;
        let message = match self.noun {
            Noun::Resource(kind) => {
                let resource = store.resource(kind, &self.reference)?;
                store.delete_resource(&resource)?;
                receipt("deleted", &resource)
            }
            Noun::Execution(ExecutionNoun::TestExecution) => {
                let execution = store.test_execution(&self.reference)?;
                store.delete_test_execution(&execution)?;
                format!("deleted test execution with id: {}", execution.id)
            }
            Noun::Execution(ExecutionNoun::TestSuiteExecution) => {
                let id = store.run(&self.reference)?.id;
                store.delete_run(&id)?;
                format!("deleted testsuite execution with id: {id}")
            }
        };
        context.globals.emit(&message);
        Ok(())
    }
}
