//! One file that several processes can share. Its locks are those of files in a folder beside it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ToSql, params_from_iter};

use super::database::{Cell, Database, Row};
use super::dialect::SqlDialect;
use super::{BUSY_TIMEOUT, Error, Result};

/// "SEAM" in ASCII.
const APPLICATION_ID: i32 = 0x5345_414d;

pub struct Sqlite {
    db: Connection,
    path: PathBuf,
    held: Vec<Lock>,
}

struct Lock(PathBuf, #[expect(dead_code, reason = "closing it ends the lock")] File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        let db = Connection::open(path)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        // A record is often above 1 KiB, so smaller pages split more and waste more. An existing file keeps its page size.
        db.execute_batch("PRAGMA page_size = 8192; PRAGMA cache_size = -6000; PRAGMA foreign_keys = ON")?;
        // Early checkpoints happen while tests run, and leave little for the one at the exit.
        db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 150")?;
        // Every name of the file must lead to the same locks.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Ok(Self { db, path, held: Vec::new() })
    }

    fn lock_file(&self, name: &str) -> Result<PathBuf> {
        let folder = self.path.with_added_extension("locks");
        std::fs::create_dir_all(&folder)?;
        Ok(folder.join(name))
    }
}

impl Database for Sqlite {
    fn dialect(&self) -> &'static SqlDialect {
        &SqlDialect::SQLITE
    }

    fn execute(&self, statement: &str, cells: &[Cell]) -> Result<usize> {
        Ok(self.db.prepare_cached(statement)?.execute(params_from_iter(cells))?)
    }

    fn rows(&self, query: &str, cells: &[Cell]) -> Result<Vec<Row>> {
        let mut query = self.db.prepare_cached(query)?;
        let columns = query.column_count();
        let text = |row: &rusqlite::Row, column| match row.get_ref(column)? {
            ValueRef::Null => Ok(String::new()),
            ValueRef::Integer(number) => Ok(number.to_string()),
            _ => row.get(column),
        };
        let rows =
            query.query_map(params_from_iter(cells), |row| (0..columns).map(|column| text(row, column)).collect())?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn begin(&self) -> Result<()> {
        Ok(self.db.execute_batch("BEGIN IMMEDIATE")?)
    }

    fn commit(&self) -> Result<()> {
        self.db.execute_batch("COMMIT")?;
        // SQLite would go on writing into a file that has been deleted.
        if self.path.exists() { Ok(()) } else { Err(Error::Database("its file has been deleted".to_owned())) }
    }

    fn batch_size(&self) -> usize {
        1
    }

    fn format(&self) -> Result<usize> {
        let query = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        match self.db.query_row(query, [], |row| <(i32, u32, u32)>::try_from(row))? {
            (0, 0, 0) => Ok(0),
            (APPLICATION_ID, version, _) => Ok(version as usize),
            _ => Err(Error::Refused("it is the database of some other program".to_owned())),
        }
    }

    fn prepare_upgrade(&self) -> Result<()> {
        // SQLite does not wait for another process while it changes the log mode, so a lock file serializes that.
        let turn = File::create(self.lock_file("migration")?)?;
        turn.lock()?;
        Ok(self.db.pragma_update(None, "journal_mode", "WAL")?)
    }

    fn upgrade(&self, step: &str, to_format: usize) -> Result<()> {
        let marks = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {to_format}");
        Ok(self.db.execute_batch(&[step, &marks].concat())?)
    }

    fn hold(&mut self, name: &str) -> Result<()> {
        let path = self.lock_file(name)?;
        let file = File::create(&path)?;
        file.lock()?;
        self.held.push(Lock(path, file));
        Ok(())
    }

    fn await_release(&self, name: &str, timeout: Duration) -> Result<bool> {
        let path = self.lock_file(name)?;
        let Ok(lock) = File::open(&path) else { return Ok(true) };
        let is_free = lock_shared_within(lock, timeout)?;
        if is_free {
            // A process that was killed has left it behind.
            let _ = std::fs::remove_file(path);
        }
        Ok(is_free)
    }

    fn compact(&self) -> Result<()> {
        Ok(self.db.execute_batch("VACUUM")?)
    }
}

/// A file lock has no timeout, so another thread does the waiting.
fn lock_shared_within(file: File, timeout: Duration) -> Result<bool> {
    if file.try_lock_shared().is_ok() {
        return Ok(true);
    }
    if timeout.is_zero() {
        return Ok(false);
    }
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(file.lock_shared()));
    let Ok(locked) = receiver.recv_timeout(timeout) else { return Ok(false) };
    locked?;
    Ok(true)
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => text.to_sql(to),
            Self::Number(number) => number.to_sql(to),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.to_string())
    }
}
