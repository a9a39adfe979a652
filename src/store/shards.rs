//! Shards with one `--run-id`. Each process has a row of its own, below one row that sums them up.

use itertools::Itertools;

use super::{Error, Result, Store};
use crate::model::SuiteExecution;

/// Such shards share their `id`, so each row has the id of the shard's attempt instead.
pub(super) fn row_id(run: &SuiteExecution) -> &str {
    run.shard.as_ref().filter(|shard| shard.run_id.is_some()).map_or(&run.id, |shard| &shard.attempt)
}

impl Store {
    /// The latest attempt of each, without its tests.
    pub(super) fn shards_of(&self, id: &str) -> Result<Vec<SuiteExecution>> {
        let attempts: Vec<SuiteExecution> = self.records("runs WHERE parent = ?1 ORDER BY rowid DESC", &[id.into()])?;
        Ok(attempts.into_iter().unique_by(index_of).collect())
    }

    /// Rewrites the row that sums up the shards, when one of them starts or ends.
    pub(super) fn join_shards(&self, run: &SuiteExecution) -> Result<()> {
        if row_id(run) == run.id {
            return Ok(());
        }
        let mut shards = self.shards_of(&run.id)?;
        if !run.status.is_final() {
            let mut replaced = shards.iter().filter(|other| index_of(other) == index_of(run));
            if replaced.any(|earlier| job_of(earlier) != job_of(run)) {
                let cause = "the attempt that it would replace selected different tests, or had another environment";
                return Err(Error::Refused(format!("this shard cannot be stored under its --run-id: {cause}")));
            }
            shards.retain(|other| index_of(other) != index_of(run));
            shards.push(run.clone());
        }
        let refused = |cause| Error::Refused(format!("this shard cannot be stored under its --run-id: {cause}"));
        self.write_run(&mut SuiteExecution::merged(shards).map_err(refused)?, true)
    }
}

/// What a rerun of a shard has in common with the attempt that it replaces.
fn job_of(run: &SuiteExecution) -> (Option<&str>, &str) {
    (run.shard.as_ref().map(|shard| shard.selection.as_str()), &run.environment_name)
}

fn index_of(run: &SuiteExecution) -> Option<usize> {
    run.shard.as_ref().map(|shard| shard.index)
}
