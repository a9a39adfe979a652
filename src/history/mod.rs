//! What stored executions say together: trends, flakiness, and what changed.

mod diff;

use std::time::Duration;

pub use diff::{Change, ExecutionDiff};
use itertools::Itertools;

use crate::model::{TestExecution, Verdict};
use crate::store::{Error, Point, Store};

pub const USUAL_LENGTH: usize = 20;
/// Breaking a test and mending it changes its verdict twice, so it takes one more to be flaky.
const FLIPS_OF_A_FLAKY_TEST: usize = 3;

/// The latest results of one test, or of one of its data rows. There is at least one, and the oldest comes first.
pub struct Trend(pub Vec<Point>);

/// Of every test, or of the one with `test_id`. Each has at most `length` results.
pub fn trends(store: &Store, test_id: Option<&str>, length: usize) -> Result<Vec<Trend>, Error> {
    let series = store.points(test_id, length)?.into_iter().chunk_by(|point| (point.test_id.clone(), point.row));
    Ok(series
        .into_iter()
        .map(|(_, points)| Trend(points.collect()))
        .sorted_by_key(|trend| (trend.last().test_name.clone(), trend.last().row))
        .collect())
}

impl Trend {
    pub fn last(&self) -> &Point {
        &self.0[self.0.len() - 1]
    }

    pub fn label(&self) -> String {
        let Point { test_name, row, .. } = self.last();
        row.map_or_else(|| test_name.clone(), |row| format!("{test_name} [row {row}]"))
    }

    pub fn passes(&self) -> usize {
        self.0.iter().filter(|point| point.status == Verdict::Passed).count()
    }

    /// It passed only after a retry, had both verdicts within one run, or its verdict keeps changing.
    pub fn is_flaky(&self) -> bool {
        let flips: Vec<_> = self
            .0
            .iter()
            .tuple_windows()
            .filter(|(before, after)| before.status.is_bad() != after.status.is_bad())
            .collect();
        self.0.iter().any(|point| point.flaky)
            || flips.len() >= FLIPS_OF_A_FLAKY_TEST
            || flips.iter().any(|(before, after)| before.run_id == after.run_id)
    }

    pub fn median(&self) -> Duration {
        self.0.iter().map(|point| point.duration).sorted().nth(self.0.len() / 2).unwrap_or_default()
    }

    pub fn longest(&self) -> Duration {
        self.0.iter().map(|point| point.duration).max().unwrap_or_default()
    }
}

/// `None` if the test had never passed before.
pub fn against_last_pass(store: &Store, execution: &TestExecution) -> Result<Option<ExecutionDiff>, Error> {
    let passes = store.passes_before(execution, 2)?;
    Ok(passes.first().map(|last| ExecutionDiff::new(last, execution, passes.get(1))))
}
