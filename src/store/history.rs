//! Questions across runs.

use std::time::Duration;

use jiff::Timestamp;

use super::database::{Cell, Row};
use super::{Result, Store, sortable, the_only};
use crate::model::{SuiteExecution, TestExecution, Verdict};

/// An execution that ran, without its evidence.
pub struct Point {
    pub id: String,
    pub run_id: String,
    pub test_id: String,
    pub test_name: String,
    pub row: Option<u32>,
    pub status: Verdict,
    pub flaky: bool,
    pub started_at: Timestamp,
    pub duration: Duration,
}

impl Store {
    /// The last `length` of each test and row, which come together and in the order of time.
    pub fn points(&self, test_id: Option<&str>, length: usize) -> Result<Vec<Point>> {
        let rows = self.db.rows(
            "SELECT latest.id, coalesce(parent, run_id), test_id, test_name, data_row, latest.status, flaky,
                    latest.started_at, latest.finished_at
             FROM (
                SELECT id, run_id, test_id, test_name, data_row, status, flaky, started_at, finished_at,
                       row_number() OVER (PARTITION BY test_id, data_row ORDER BY rowid DESC) AS age
                FROM test_executions WHERE status IN ('passed', 'failed', 'error') AND (?1 IS NULL OR test_id = ?1)
             ) AS latest JOIN runs ON runs.id = run_id WHERE age <= ?2 ORDER BY test_id, data_row NULLS FIRST, age DESC",
            &[Cell::Text(test_id), length.into()],
        )?;
        Ok(rows.into_iter().flat_map(point).collect())
    }

    /// The id of the test that has run under this name, else whose id starts so, else whose name contains it.
    pub fn test_that_ran(&self, reference: &str) -> Result<String> {
        let position = self.db.dialect().position;
        let lower = reference.to_ascii_lowercase();
        let mut found = Vec::new();
        for (condition, text) in [
            ("test_name = ?1", reference),
            (&format!("{position}(test_id, ?1) = 1 AND length(?1) > 5"), reference),
            (&format!("{position}(lower(test_name), ?1) > 0"), &lower),
        ] {
            if found.is_empty() {
                found = self.texts(
                    &format!("SELECT DISTINCT test_id FROM test_executions WHERE {condition}"),
                    &[text.into()],
                )?;
            }
        }
        the_only(found, "test", reference)
    }

    /// The tests that did not pass in the last run that had them.
    pub fn unpassed_tests(&self) -> Result<Vec<String>> {
        self.texts(
            "SELECT DISTINCT test_id FROM test_executions AS this JOIN runs ON runs.id = run_id
             WHERE this.status != 'passed' AND coalesce(parent, run_id) = (
                SELECT coalesce(parent, run_id) FROM test_executions AS last JOIN runs ON runs.id = run_id
                WHERE test_id = this.test_id ORDER BY last.rowid DESC LIMIT 1
             )",
            &[],
        )
    }

    /// Those of the same test and row, the latest first.
    pub fn passes_before(&self, execution: &TestExecution, most: usize) -> Result<Vec<TestExecution>> {
        self.records(
            "test_executions WHERE status = 'passed' AND test_id = ?1 AND data_row IS NOT DISTINCT FROM ?2
             AND rowid < (SELECT rowid FROM test_executions WHERE id = ?3) ORDER BY rowid DESC LIMIT ?4",
            &[(&execution.test_id).into(), execution.row.into(), (&execution.id).into(), most.into()],
        )
    }

    pub fn last_run(&self, must_be_bad: bool) -> Result<Option<SuiteExecution>> {
        let condition = if must_be_bad { "AND status IN ('failed', 'error')" } else { "" };
        let mut found =
            self.records(&format!("runs WHERE parent IS NULL {condition} ORDER BY rowid DESC LIMIT 1"), &[])?;
        let Some(run) = found.pop() else { return Ok(None) };
        Ok(Some(self.with_tests(run)?))
    }

    /// Deletes the ended runs that are neither among the last `keep` nor started `since`. Gives their number.
    pub fn prune(&self, keep: usize, since: Option<Timestamp>) -> Result<usize> {
        let deleted = self.db.execute(
            "DELETE FROM runs WHERE parent IS NULL AND status NOT IN ('scheduled', 'running')
             AND (?1 IS NULL OR started_at < ?1)
             AND rowid NOT IN (SELECT rowid FROM runs WHERE parent IS NULL ORDER BY rowid DESC LIMIT ?2)",
            &[Cell::Text(since.map(sortable).as_deref()), keep.into()],
        )?;
        self.db.compact()?;
        Ok(deleted)
    }
}

fn point(row: Row) -> Option<Point> {
    let [id, run_id, test_id, test_name, row, status, flaky, started_at, finished_at] = row.try_into().ok()?;
    let [started_at, finished_at] = [started_at, finished_at].map(|text| text.parse().unwrap_or_default());
    Some(Point {
        id,
        run_id,
        test_id,
        test_name,
        row: row.parse().ok(),
        status: serde_json::from_value(status.into()).unwrap_or(Verdict::Error),
        flaky: flaky == "1",
        started_at,
        duration: crate::model::elapsed(started_at, finished_at),
    })
}
