//! Questions across runs.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Row, params};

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
        let mut query = self.db.prepare(
            "SELECT * FROM (
                SELECT id, run_id, test_id, test_name, data_row, status, flaky, started_at, finished_at,
                       row_number() OVER (PARTITION BY test_id, data_row ORDER BY rowid DESC) AS age
                FROM test_executions WHERE status IN ('passed', 'failed', 'error') AND (?1 IS NULL OR test_id = ?1)
            ) WHERE age <= ?2 ORDER BY test_id, data_row, age DESC",
        )?;
        Ok(query.query_map(params![test_id, length as i64], point)?.collect::<rusqlite::Result<_>>()?)
    }

    /// The id of the test that has run under this name, else whose id starts so, else whose name contains it.
    pub fn test_that_ran(&self, reference: &str) -> Result<String> {
        let mut found = Vec::new();
        for condition in
            ["test_name = ?1", "instr(test_id, ?1) = 1 AND length(?1) > 5", "instr(lower(test_name), lower(?1))"]
        {
            if found.is_empty() {
                found = self
                    .texts(&format!("SELECT DISTINCT test_id FROM test_executions WHERE {condition}"), [reference])?;
            }
        }
        the_only(found, "test", reference)
    }

    /// The tests that did not pass in the last run that had them.
    pub fn unpassed_tests(&self) -> Result<Vec<String>> {
        self.texts(
            "SELECT DISTINCT test_id FROM test_executions AS this WHERE status != 'passed' AND run_id =
             (SELECT run_id FROM test_executions WHERE test_id = this.test_id ORDER BY rowid DESC LIMIT 1)",
            [],
        )
    }

    /// Those of the same test and row, the latest first.
    pub fn passes_before(&self, execution: &TestExecution, most: u32) -> Result<Vec<TestExecution>> {
        self.records(
            "test_executions WHERE status = 'passed' AND test_id = ? AND data_row IS ?
             AND rowid < (SELECT rowid FROM test_executions WHERE id = ?) ORDER BY rowid DESC LIMIT ?",
            params![execution.test_id, execution.row.map(|row| row as i64), execution.id, most],
        )
    }

    pub fn last_run(&self, must_be_bad: bool) -> Result<Option<SuiteExecution>> {
        let found = self
            .records("runs WHERE NOT ? OR status IN ('failed', 'error') ORDER BY rowid DESC LIMIT 1", [must_be_bad])?;
        found.into_iter().next().map(|run| self.with_tests(run)).transpose()
    }

    /// Deletes the ended runs that are neither among the last `keep` nor started `since`. Gives their number.
    pub fn prune(&self, keep: u32, since: Option<Timestamp>) -> Result<usize> {
        let deleted = self.db.execute(
            "DELETE FROM runs WHERE status NOT IN ('scheduled', 'running') AND (?1 IS NULL OR started_at < ?1)
             AND rowid NOT IN (SELECT rowid FROM runs ORDER BY rowid DESC LIMIT ?2)",
            params![since.map(sortable), keep],
        )?;
        self.db.execute_batch("VACUUM")?;
        Ok(deleted)
    }

    pub(super) fn texts(&self, query: &str, arguments: impl rusqlite::Params) -> Result<Vec<String>> {
        Ok(self.db.prepare(query)?.query_map(arguments, |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }
}

fn point(row: &Row) -> rusqlite::Result<Point> {
    let time = |column| row.get::<_, String>(column).map(|text| text.parse::<Timestamp>().unwrap_or_default());
    let (started_at, finished_at) = (time("started_at")?, time("finished_at")?);
    Ok(Point {
        id: row.get("id")?,
        run_id: row.get("run_id")?,
        test_id: row.get("test_id")?,
        test_name: row.get("test_name")?,
        row: row.get("data_row")?,
        status: serde_json::from_value(row.get::<_, String>("status")?.into()).unwrap_or(Verdict::Error),
        flaky: row.get("flaky")?,
        started_at,
        duration: crate::model::elapsed(started_at, finished_at),
    })
}
