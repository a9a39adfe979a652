use clap::Args;
use jiff::{SignedDuration, Timestamp};

use super::{Context, Refusal};
use crate::report::counted;

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Prune {
    /// Keep the last N runs
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// Keep the runs of the last N days
    #[arg(long, value_name = "N")]
    days: Option<u16>,
}

impl Prune {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let since = self.days.map(|days| Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)));
        let deleted = context.store()?.prune(self.keep.unwrap_or_default(), since)?;
        context.globals.emit(&format!("deleted {}", counted(deleted, "run")));
        Ok(())
    }
}
