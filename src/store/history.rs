//! Questions across runs.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use super::database::{Cell, Row};
use super::{Result, Store, sortable, the_only};
use crate::model::{SeriesKey, SuiteExecution, TestExecution, Verdict};

/// An execution that ran, without its evidence.
#[derive(Clone)]
pub struct Point {
    pub id: String,
    pub run_id: String,
    pub test_id: String,
    pub test_name: String,
    pub environment_name: String,
    pub file: String,
    pub tags: Vec<String>,
    pub row: Option<usize>,
    pub status: Verdict,
    pub flaky: bool,
    pub started_at: Timestamp,
    pub duration: Duration,
}

/// What a record says of its test before its evidence, and has no column for.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RecordHead {
    environment_name: String,
    file: String,
    tags: Vec<String>,
}

impl Point {
    pub fn series(&self) -> SeriesKey<'_> {
        SeriesKey { test_id: &self.test_id, row: self.row, environment_name: &self.environment_name }
    }
}

impl Store {
    /// SQL for the members of a record from `environment_name` to before `next_key`.
    ///
    /// A quote inside a text is escaped, so a key's first place is its own. Parsing the record would read all its evidence.
    fn members_of_record(&self, next_key: &str) -> String {
        let position = self.db.dialect().position;
        let start = format!(r#"{position}(record, '"environment_name":')"#);
        format!(r#"substr(record, {start}, {position}(record, ',"{next_key}":') - {start})"#)
    }

    /// The last `length` of each test, row and environment, which come together and in the order of time.
    pub fn points(&self, test_id: Option<&str>, length: usize) -> Result<Vec<Point>> {
        let (environment, head) = (self.members_of_record("test_id"), self.members_of_record("summary"));
        let rows = self.db.rows(
            &format!(
                "SELECT latest.id, coalesce(parent, run_id), test_id, test_name, data_row, latest.status, flaky,
                    latest.started_at, latest.finished_at, head
             FROM (
                SELECT id, run_id, test_id, test_name, data_row, status, flaky, started_at, finished_at,
                       {environment} AS environment, {head} AS head,
                       row_number() OVER (PARTITION BY test_id, data_row, {environment} ORDER BY rowid DESC) AS age
                FROM test_executions WHERE status IN ('passed', 'failed', 'error') AND (?1 IS NULL OR test_id = ?1)
             ) AS latest JOIN runs ON runs.id = run_id WHERE age <= ?2
             ORDER BY test_id, data_row NULLS FIRST, environment, age DESC"
            ),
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

    /// Those of the same test, row and environment, the latest first.
    pub fn passes_before(&self, execution: &TestExecution, most: usize) -> Result<Vec<TestExecution>> {
        let environment = self.members_of_record("test_id");
        self.records(
            &format!(
                "test_executions WHERE status = 'passed' AND test_id = ?1 AND data_row IS NOT DISTINCT FROM ?2
             AND {environment} = (SELECT {environment} FROM test_executions WHERE id = ?3)
             AND rowid < (SELECT rowid FROM test_executions WHERE id = ?3) ORDER BY rowid DESC LIMIT ?4"
            ),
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
    let [id, run_id, test_id, test_name, row, status, flaky, started_at, finished_at, head] = row.try_into().ok()?;
    let [started_at, finished_at] = [started_at, finished_at].map(|text| text.parse().unwrap_or_default());
    let RecordHead { environment_name, file, tags } = serde_json::from_str(&format!("{{{head}}}")).unwrap_or_default();
    Some(Point {
        environment_name,
        file,
        tags,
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
