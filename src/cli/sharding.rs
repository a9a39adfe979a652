use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::invalid_value::InvalidValue;
use crate::model::Plan;

#[derive(Args)]
#[command(next_help_heading = "Shards")]
pub struct Sharding {
    /// Run only the Ith of N parts of the selection, counted from 1
    #[arg(long, value_name = "I/N", value_parser = shard, conflicts_with_all = ["failed", "watch"])]
    pub shard: Option<(usize, usize)>,
    /// Shards that share it, and a store, form one execution; `show`, `report` and `check` take it as the id
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new(), conflicts_with = "watch")]
    run_id: Option<String>,
}

pub fn shard(text: &str) -> Result<(usize, usize), InvalidValue> {
    let (index, count) = text.split_once('/').ok_or(InvalidValue::Shard)?;
    match (index.trim().parse(), count.trim().parse()) {
        (Ok(index), Ok(count)) if (1..=count).contains(&index) => Ok((index, count)),
        _ => Err(InvalidValue::Shard),
    }
}

impl Sharding {
    pub fn apply(&self, plan: &mut Plan) {
        if let Some((index, count)) = self.shard.or(self.run_id.as_ref().map(|_| (1, 1))) {
            plan.keep_shard(index, count, self.run_id.clone());
        }
    }
}
