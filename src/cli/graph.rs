use clap::Args;

use super::output::say;
use super::selecting::Selecting;
use super::{Context, Refusal};
use crate::invocation::Loaded;
use crate::{report, run};

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    selecting: Selecting,
}

impl Graph {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let loaded = context.accept(Loaded::tests(&self.selecting.request(context), &context.settings, false))?;
        let plan = &loaded.selection.plan;
        say(&run::declared_secrets(plan).text(report::mermaid(plan)));
        Ok(())
    }
}
