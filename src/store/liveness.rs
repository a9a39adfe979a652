//! Tells a run that goes on from one whose process has gone: a live one holds a lock.

use std::time::{Duration, Instant};

use super::{Result, Store};
use crate::model::{SuiteExecution, SuiteSummary};

const DEAD: &str = "the process of this run ended before the run did";
/// The sum of shards has no process of its own.
const OPEN_RUNS: &str = "SELECT id FROM runs AS this WHERE status IN ('scheduled', 'running')
    AND NOT EXISTS (SELECT 1 FROM runs WHERE parent = this.id)";

impl Store {
    /// Waits until the run has ended, one way or another, or `timeout` has passed.
    pub fn await_run(&self, id: &str, timeout: Duration) -> Result<()> {
        let deadline = Instant::now() + timeout;
        while let Some(open) = self.texts(&format!("{OPEN_RUNS} AND ?1 IN (id, parent)"), &[id.into()])?.pop()
            && self.db.await_release(&open, deadline.saturating_duration_since(Instant::now()))?
        {
            self.end_run(&open)?;
        }
        Ok(())
    }

    pub fn end_dead_runs(&self) -> Result<()> {
        for id in self.texts(OPEN_RUNS, &[])? {
            if self.db.await_release(&id, Duration::ZERO)? {
                self.end_run(&id)?;
            }
        }
        Ok(())
    }

    /// It is read only once its lock is free, since it may have ended in order a moment ago.
    fn end_run(&self, id: &str) -> Result<()> {
        let found = self.records::<SuiteExecution>("runs WHERE id = ?1", &[id.into()])?.pop();
        let Some(mut run) = found.filter(|run| !run.status.is_final()).map(|run| self.with_tests(run)).transpose()?
        else {
            return Ok(());
        };
        let open: Vec<_> = (0..run.tests.len()).filter(|&place| !run.tests[place].status.is_final()).collect();
        for &place in &open {
            run.tests[place].abandon(DEAD);
        }
        let shard = run.shard.as_ref().map(|shard| format!("shard {}/{}: ", shard.index, shard.count));
        run.conclude(SuiteSummary { error: Some(shard.unwrap_or_default() + DEAD), ..SuiteSummary::default() });
        self.update(&mut run, open)
    }
}
