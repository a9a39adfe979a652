//! Resources and executions, in one SQLite file that several runs can share.

mod executions;
mod history;
mod liveness;
mod migrations;
mod resources;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use history::Point;
pub use liveness::Lease;
pub use resources::StoredResource;
use rusqlite::{Connection, TransactionBehavior};

use crate::source::{Diagnostic, shown};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Store {
    db: Connection,
    path: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store failed: {0}")]
    Database(#[from] rusqlite::Error),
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
    /// Creates it if it is not there, and ends the runs whose process has gone.
    pub fn open(path: &Path) -> std::result::Result<Self, Diagnostic> {
        let open = || {
            path.parent().map(std::fs::create_dir_all).transpose()?;
            let mut db = Connection::open(path)?;
            db.busy_timeout(BUSY_TIMEOUT)?;
            db.set_transaction_behavior(TransactionBehavior::Immediate);
            migrations::migrate(&mut db, path)?;
            // Early checkpoints happen while tests run, and leave little for the one at the exit.
            db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -6000; PRAGMA wal_autocheckpoint = 300")?;

            let store = Self { db, path: path.to_owned() };
            store.end_dead_runs()?;
            Ok(store)
        };
        open().map_err(|cause: Error| {
            let cause = std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
            Diagnostic::error(format!("cannot open the store {}: {cause}", shown(path)))
                .help("name another with --store")
        })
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
    match (found.pop(), found.is_empty()) {
        (Some(only), true) => Ok(only),
        (Some(_), false) => {
            Err(Error::Refused(format!("entity prefix is ambiguous: more than one {noun} fits `{reference}`")))
        }
        (None, _) => Err(Error::Refused(format!("entity not found: there is no {noun} `{reference}`"))),
    }
}

/// Fixed in width, so that the order of the texts is the order of the times.
fn sortable(time: jiff::Timestamp) -> String {
    format!("{time:.9}")
}
