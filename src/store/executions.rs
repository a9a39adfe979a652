//! An execution is kept as its JSON, with the columns that it is looked up and sorted by beside it.

use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::database::Cell;
use super::shards::row_id;
use super::{Page, Result, Store, sortable, the_only};
use crate::model::{SuiteExecution, TestExecution, from_record, id_of_run};

const STARTS_WITH: &str = "id >= ?1 AND id < ?1 || '~' LIMIT 2";
const ON_CONFLICT: &str = "ON CONFLICT (id) DO UPDATE SET status = excluded.status, started_at = excluded.started_at,
    finished_at = excluded.finished_at, record = excluded.record";

impl Store {
    /// The run counts as live from now until this store is dropped.
    ///
    /// The run of one stored test is not listed: there, only the test's execution is known to the user.
    pub fn begin(&mut self, run: &mut SuiteExecution, is_listed: bool) -> Result<()> {
        self.db.hold(row_id(run))?;
        self.change(|| {
            self.join_shards(run)?;
            self.write_run(run, is_listed)?;
            self.write_tests(run, 0..run.tests.len())
        })
    }

    /// Writes the run and those of its tests that have `changed`, all at once.
    pub fn update(&self, run: &mut SuiteExecution, changed: impl IntoIterator<Item = usize>) -> Result<()> {
        self.change(|| {
            self.write_tests(run, changed)?;
            if run.status.is_final() {
                self.write_run(run, true)?;
                self.join_shards(run)?;
            }
            Ok(())
        })
    }

    /// `is_listed` counts only for a new one.
    pub(super) fn write_run(&self, run: &mut SuiteExecution, is_listed: bool) -> Result<()> {
        let texts = [run.status.to_string(), sortable(run.started_at), sortable(run.finished_at), without_tests(run)?];
        let parent = Some(&*run.id).filter(|id| *id != row_id(run));
        let own = [row_id(run).into(), Cell::Text(parent), usize::from(is_listed && parent.is_none()).into()];
        let insert = "INSERT INTO runs (id, parent, is_listed, status, started_at, finished_at, record) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        let cells = own.into_iter().chain(texts.iter().map(Cell::from)).collect_vec();
        self.db.execute(&format!("{insert} {ON_CONFLICT}"), &cells)?;
        Ok(())
    }

    fn write_tests(&self, run: &SuiteExecution, places: impl IntoIterator<Item = usize>) -> Result<()> {
        let full = upsert_of_tests(self.db.batch_size());
        for batch in &places.into_iter().map(|place| &run.tests[place]).chunks(self.db.batch_size()) {
            let rows: Vec<_> = batch.map(|test| texts_of(test).map(|texts| (test, texts))).try_collect()?;
            let cells = rows.iter().flat_map(|(test, texts)| {
                let own = [&*test.id, row_id(run), &test.test_id, &test.test_name].map(Cell::from).into_iter();
                own.chain([test.row.into(), usize::from(test.flaky).into()]).chain(texts.iter().map(Cell::from))
            });
            let shorter = (rows.len() < self.db.batch_size()).then(|| upsert_of_tests(rows.len()));
            self.db.execute(shorter.as_ref().unwrap_or(&full), &cells.collect_vec())?;
        }
        Ok(())
    }

    /// By its `--run-id`, or by the start of its id.
    pub fn run(&self, reference: &str) -> Result<SuiteExecution> {
        let mut found = self.records("runs WHERE id = ?1", &[(&id_of_run(reference)).into()])?;
        if found.is_empty() {
            found = self.records(
                &format!("runs WHERE parent IS NULL AND {STARTS_WITH}"),
                &[(&reference.to_lowercase()).into()],
            )?;
        }
        self.with_tests(the_only(found, "testsuite execution", reference)?)
    }

    pub fn test_execution(&self, reference: &str) -> Result<TestExecution> {
        let found =
            self.records(&format!("test_executions WHERE {STARTS_WITH}"), &[(&reference.to_lowercase()).into()])?;
        the_only(found, "test execution", reference)
    }

    /// Without their tests.
    pub fn runs(&self, page: &Page) -> Result<Vec<SuiteExecution>> {
        self.records(&format!("runs WHERE is_listed = 1 {}", page.clause("rowid")), &[])
    }

    pub fn with_tests(&self, mut run: SuiteExecution) -> Result<SuiteExecution> {
        let shards = self.shards_of(row_id(&run))?;
        let mut tests = Vec::<TestExecution>::new();
        for part in shards.iter().chain([&run]) {
            tests.extend(self.records("test_executions WHERE run_id = ?1 ORDER BY rowid", &[row_id(part).into()])?);
        }
        run.tests = tests;
        run.tests.sort_by_key(|test| test.position);
        Ok(run)
    }

    pub fn test_executions(&self, page: &Page) -> Result<Vec<TestExecution>> {
        self.records(&format!("test_executions {}", page.clause("rowid")), &[])
    }

    /// With its tests.
    pub fn delete_run(&self, id: &str) -> Result<()> {
        self.db.execute("DELETE FROM runs WHERE id = ?1", &[id.into()]).map(drop)
    }

    pub fn delete_test_execution(&self, test: &TestExecution) -> Result<()> {
        self.db.execute("DELETE FROM runs WHERE id = ?1 AND is_listed = 0", &[(&test.run_id).into()])?;
        self.db.execute("DELETE FROM test_executions WHERE id = ?1", &[(&test.id).into()]).map(drop)
    }

    pub(super) fn records<T: DeserializeOwned>(&self, from: &str, cells: &[Cell]) -> Result<Vec<T>> {
        self.texts(&format!("SELECT record FROM {from}"), cells)?
            .into_iter()
            .map(|text| Ok(from_record(text.as_bytes())?))
            .collect()
    }
}

fn upsert_of_tests(rows: usize) -> String {
    const COLUMNS: [&str; 10] =
        ["id", "run_id", "test_id", "test_name", "data_row", "flaky", "status", "started_at", "finished_at", "record"];
    let row = |row| {
        format!("({})", (1..=COLUMNS.len()).map(|column| format!("?{}", row * COLUMNS.len() + column)).join(", "))
    };
    let columns = COLUMNS.join(", ");
    let values = (0..rows).map(row).join(", ");
    format!("INSERT INTO test_executions ({columns}) VALUES {values} {ON_CONFLICT}, flaky = excluded.flaky")
}

fn texts_of(test: &TestExecution) -> Result<[String; 4]> {
    Ok([test.status.to_string(), sortable(test.started_at), sortable(test.finished_at), serde_json::to_string(test)?])
}

fn without_tests(run: &mut SuiteExecution) -> Result<String> {
    let tests = std::mem::take(&mut run.tests);
    let record = serde_json::to_string(run);
    run.tests = tests;
    Ok(record?)
}
