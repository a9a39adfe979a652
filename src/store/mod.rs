//! Resources and executions, in SQLite or PostgreSQL. Several runs can share a store.

mod database;
mod dialect;
mod executions;
mod history;
mod liveness;
mod migrations;
mod postgresql;
mod resources;
mod shards;
mod sqlite;

use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use database::{Cell, Database};
pub use history::Point;
use postgresql::PostgresDatabase;
pub use resources::StoredResource;
use sqlite::Sqlite;

use crate::source::{Diagnostic, shown};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Store {
    db: Box<dyn Database>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store failed: {0}")]
    Database(String),
    #[error("the store failed: {0}")]
    File(#[from] std::io::Error),
    #[error("the store holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("{0}")]
    Refused(String),
}

type Result<T> = std::result::Result<T, Error>;

/// Which part of a table to list.
pub struct Page {
    /// A column's name. The default is the order of writing.
    pub order_by: Option<&'static str>,
    pub descending: bool,
    pub limit: usize,
}

impl Store {
    pub fn in_file(path: &Path) -> std::result::Result<Self, Diagnostic> {
        Self::open(Sqlite::open(path), &shown(path))
    }

    pub fn on_server(url: &str) -> std::result::Result<Self, Diagnostic> {
        Self::open(PostgresDatabase::open(url), &postgresql::shown(url))
    }

    fn open(db: Result<impl Database + 'static>, name: &str) -> std::result::Result<Self, Diagnostic> {
        Self::prepare(db).map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.trim_start_matches("the store failed: ");
            Diagnostic::error(format!("cannot open the store {name}: {cause}")).help("name another with --store")
        })
    }

    /// Makes or updates the schema, and ends the runs whose process has gone.
    fn prepare(db: Result<impl Database + 'static>) -> Result<Self> {
        let store = Self { db: Box::new(db?) };
        store.migrate()?;
        store.end_dead_runs()?;
        Ok(store)
    }

    /// Runs `work` in one transaction.
    fn change<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.begin()?;
        let outcome = match work() {
            Ok(value) => self.db.commit().map(|()| value),
            Err(cause) => Err(cause),
        };
        if outcome.is_err() {
            // The first error is the one to report.
            let _ = self.db.execute("ROLLBACK", &[]);
        }
        outcome
    }

    /// The one column of each row.
    fn texts(&self, query: &str, cells: &[Cell]) -> Result<Vec<String>> {
        Ok(self.db.rows(query, cells)?.into_iter().flatten().collect())
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self::error(error.to_string())
    }
}

impl Page {
    fn clause(&self, written: &str) -> String {
        let direction = if self.descending { "DESC" } else { "ASC" };
        format!("ORDER BY {} {direction}, rowid {direction} LIMIT {}", self.order_by.unwrap_or(written), self.limit)
    }
}

/// The one thing that a reference fits.
fn the_only<T>(mut found: Vec<T>, noun: impl Display, reference: &str) -> Result<T> {
    match found.len() {
        0 => Err(Error::Refused(format!("entity not found: there is no {noun} `{reference}`"))),
        1 => Ok(found.remove(0)),
        _ => Err(Error::Refused(format!("entity prefix is ambiguous: more than one {noun} fits `{reference}`"))),
    }
}

/// Fixed in width, so that the order of the texts is the order of the times.
fn sortable(time: jiff::Timestamp) -> String {
    format!("{time:.9}")
}
