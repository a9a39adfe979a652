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

/// What the store has where a test has never passed, and also where `prune` has deleted its passes.
pub const NO_EARLIER_PASS: &str = "no earlier pass of it in this environment: there was none, or it was pruned";

/// The latest results of one test, or of one of its data rows, in one environment.
pub struct Trend {
    /// There is at least one, and the oldest comes first.
    pub points: Vec<Point>,
    /// Whether the test has results in other environments too.
    has_siblings: bool,
}

/// Of every test, or of the one with `test_id`. Each has at most `length` results.
pub fn trends(store: &Store, test_id: Option<&str>, length: usize) -> Result<Vec<Trend>, Error> {
    let mut trends = Vec::new();
    for of_test in store.points(test_id, length)?.chunk_by(|left, right| left.test_id == right.test_id) {
        let has_siblings = !of_test.iter().map(|point| &point.environment_name).all_equal();
        let series = of_test.chunk_by(|left, right| left.series() == right.series());
        trends.extend(series.map(|points| Trend { points: points.to_vec(), has_siblings }));
    }
    trends.sort_by(|left, right| left.last().test_name.cmp(&right.last().test_name));
    Ok(trends)
}

impl Trend {
    pub fn last(&self) -> &Point {
        &self.points[self.points.len() - 1]
    }

    pub fn label(&self) -> String {
        let Point { test_name, row, environment_name, .. } = self.last();
        let row = row.map(|row| format!(" [row {row}]")).unwrap_or_default();
        let environment = if self.has_siblings { format!(" [in {environment_name}]") } else { String::new() };
        format!("{test_name}{row}{environment}")
    }

    pub fn passes(&self) -> usize {
        self.points.iter().filter(|point| point.status == Verdict::Passed).count()
    }

    /// It passed only after a retry, had both verdicts within one run, or its verdict keeps changing.
    pub fn is_flaky(&self) -> bool {
        let flips: Vec<_> = self
            .points
            .iter()
            .tuple_windows()
            .filter(|(before, after)| before.status.is_bad() != after.status.is_bad())
            .collect();
        self.points.iter().any(|point| point.flaky)
            || flips.len() >= FLIPS_OF_A_FLAKY_TEST
            || flips.iter().any(|(before, after)| before.run_id == after.run_id)
    }

    pub fn median(&self) -> Duration {
        self.points.iter().map(|point| point.duration).sorted().nth(self.points.len() / 2).unwrap_or_default()
    }

    pub fn longest(&self) -> Duration {
        self.points.iter().map(|point| point.duration).max().unwrap_or_default()
    }
}

/// `None` if the store has no earlier pass.
pub fn against_last_pass(store: &Store, execution: &TestExecution) -> Result<Option<ExecutionDiff>, Error> {
    let passes = store.passes_before(execution, 2)?;
    Ok(passes.first().map(|last| ExecutionDiff::new(last, execution, passes.get(1))))
}
