//! The schema. A released step is never edited: a change is a new step.

use std::path::Path;

use rusqlite::Connection;

use super::{Error, Result};

/// "SEAM" in ASCII.
const APPLICATION_ID: i32 = 0x5345_414d;

const STEPS: [&str; 1] = ["
    CREATE TABLE resources (
        id TEXT PRIMARY KEY,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        version TEXT NOT NULL,
        description TEXT,
        origin TEXT NOT NULL,
        text TEXT NOT NULL,
        created_at TEXT NOT NULL,
        updated_at TEXT NOT NULL,
        UNIQUE (kind, name)
    );
    CREATE TABLE runs (
        id TEXT PRIMARY KEY,
        is_listed INTEGER NOT NULL,
        status TEXT NOT NULL,
        started_at TEXT NOT NULL,
        finished_at TEXT NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX open_runs ON runs (status) WHERE status IN ('scheduled', 'running');
    CREATE TABLE test_executions (
        id TEXT PRIMARY KEY,
        run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
        test_id TEXT NOT NULL,
        test_name TEXT NOT NULL,
        data_row INTEGER,
        flaky INTEGER NOT NULL,
        status TEXT NOT NULL,
        started_at TEXT NOT NULL,
        finished_at TEXT NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX executions_of_run ON test_executions (run_id);
    CREATE INDEX executions_of_test ON test_executions (test_id);
"];

pub fn migrate(db: &mut Connection, path: &Path) -> Result<()> {
    if version(db)? == STEPS.len() {
        return Ok(());
    }
    // SQLite does not wait for another process while it changes the journal mode, so newcomers take turns here.
    let turn = std::fs::File::create(super::liveness::folder(path)?.join("migration"))?;
    turn.lock()?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    let change = db.transaction()?;
    STEPS.iter().skip(version(&change)?).try_for_each(|step| change.execute_batch(step))?;
    change.pragma_update(None, "application_id", APPLICATION_ID)?;
    change.pragma_update(None, "user_version", STEPS.len() as u32)?;
    Ok(change.commit()?)
}

fn version(db: &Connection) -> Result<usize> {
    let query = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    match db.query_row(query, [], |row| <(i32, u32, u32)>::try_from(row))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version, _) if version as usize <= STEPS.len() => Ok(version as usize),
        (APPLICATION_ID, version, _) => {
            Err(Error::Refused(format!("its format, {version}, is that of a newer seamtest")))
        }
        _ => Err(Error::Refused("it is the database of some other program".to_owned())),
    }
}
