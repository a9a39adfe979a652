//! An execution is kept as its JSON, with the columns that it is looked up and sorted by beside it.

use rusqlite::{Params, params};
use serde::de::DeserializeOwned;

use super::{Lease, Page, Result, Store, sortable, the_only};
use crate::model::{SuiteExecution, TestExecution};

const STARTS_WITH: &str = "id >= lower(?1) AND id < lower(?1) || '~' LIMIT 2";

impl Store {
    /// The run of one stored test is not listed: there, only the test's execution is known to the user.
    pub fn begin(&mut self, run: &mut SuiteExecution, is_listed: bool) -> Result<Lease> {
        let (lease, record) = (self.lease(&run.id)?, without_tests(run)?);
        let change = self.db.transaction()?;
        change.execute(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)",
            params![
                run.id,
                is_listed,
                run.status.to_string(),
                sortable(run.started_at),
                sortable(run.finished_at),
                record
            ],
        )?;
        let mut insert = change.prepare("INSERT INTO test_executions VALUES (?, ?, ?, ?, ?, FALSE, ?, ?, ?, ?)")?;
        for test in &run.tests {
            let (status, started, finished, record) = columns(test)?;
            insert.execute(params![
                test.id,
                run.id,
                test.test_id,
                test.test_name,
                test.row.map(|row| row as i64),
                status,
                started,
                finished,
                record
            ])?;
        }
        drop(insert);
        change.commit()?;
        Ok(lease)
    }

    /// Writes the run and those of its tests that have `changed`, all at once.
    pub fn update(&self, run: &mut SuiteExecution, changed: impl IntoIterator<Item = usize>) -> Result<()> {
        const CHANGE: &str = "(status, started_at, finished_at, record) = (?, ?, ?, ?) WHERE id = ?";
        let change = self.db.unchecked_transaction()?;
        let mut update = change.prepare_cached(&format!("UPDATE test_executions SET flaky = ?, {CHANGE}"))?;
        for test in changed.into_iter().map(|place| &run.tests[place]) {
            let (status, started, finished, record) = columns(test)?;
            update.execute(params![test.flaky, status, started, finished, record, test.id])?;
        }
        drop(update);
        change.execute(
            &format!("UPDATE runs SET {CHANGE}"),
            params![
                run.status.to_string(),
                sortable(run.started_at),
                sortable(run.finished_at),
                without_tests(run)?,
                run.id
            ],
        )?;
        Ok(change.commit()?)
    }

    /// By the start of its id.
    pub fn run(&self, reference: &str) -> Result<SuiteExecution> {
        let found = self.records(&format!("runs WHERE {STARTS_WITH}"), [reference])?;
        self.with_tests(the_only(found, "testsuite execution", reference)?)
    }

    pub fn test_execution(&self, reference: &str) -> Result<TestExecution> {
        the_only(
            self.records(&format!("test_executions WHERE {STARTS_WITH}"), [reference])?,
            "test execution",
            reference,
        )
    }

    /// Without their tests.
    pub fn runs(&self, page: &Page) -> Result<Vec<SuiteExecution>> {
        self.records(&format!("runs WHERE is_listed {}", page.clause("rowid")), [])
    }

    pub fn with_tests(&self, run: SuiteExecution) -> Result<SuiteExecution> {
        Ok(SuiteExecution { tests: self.records("test_executions WHERE run_id = ? ORDER BY rowid", [&run.id])?, ..run })
    }

    pub fn test_executions(&self, page: &Page) -> Result<Vec<TestExecution>> {
        self.records(&format!("test_executions {}", page.clause("rowid")), [])
    }

    /// With its tests.
    pub fn delete_run(&self, id: &str) -> Result<()> {
        self.db.execute("DELETE FROM runs WHERE id = ?", [id])?;
        Ok(())
    }

    pub fn delete_test_execution(&self, test: &TestExecution) -> Result<()> {
        self.db.execute("DELETE FROM runs WHERE id = ? AND NOT is_listed", [&test.run_id])?;
        self.db.execute("DELETE FROM test_executions WHERE id = ?", [&test.id])?;
        Ok(())
    }

    pub(super) fn records<T: DeserializeOwned>(&self, from: &str, arguments: impl Params) -> Result<Vec<T>> {
        let mut query = self.db.prepare_cached(&format!("SELECT record FROM {from}"))?;
        let texts = query.query_map(arguments, |row| row.get::<_, String>(0))?;
        texts.map(|text| Ok(parse(&text?)?)).collect()
    }
}

fn columns(test: &TestExecution) -> Result<(String, String, String, String)> {
    Ok((test.status.to_string(), sortable(test.started_at), sortable(test.finished_at), serde_json::to_string(test)?))
}

fn without_tests(run: &mut SuiteExecution) -> Result<String> {
    let tests = std::mem::take(&mut run.tests);
    let record = serde_json::to_string(run);
    run.tests = tests;
    Ok(record?)
}

/// A captured value can be as deep as the parser's own limit, and the record around it adds to that.
fn parse<T: DeserializeOwned>(record: &str) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_str(record);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser)
}
