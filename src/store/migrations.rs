//! The schema. A released step is never edited: a change is a new step.

use super::{Error, Result, Store};

const STEPS: [&str; 2] = [
    "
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
",
    "
    ALTER TABLE runs ADD COLUMN parent TEXT REFERENCES runs ON DELETE CASCADE;
    CREATE INDEX shards_of_run ON runs (parent) WHERE parent IS NOT NULL;
",
];

impl Store {
    pub(super) fn migrate(&self) -> Result<()> {
        if self.known_format()? == STEPS.len() {
            return Ok(());
        }
        self.db.prepare_upgrade()?;
        self.change(|| {
            // Another process may have migrated it in the meantime.
            let applied = self.known_format()?;
            for (format, step) in (1..).zip(STEPS).skip(applied) {
                self.db.upgrade(step, format)?;
            }
            Ok(())
        })
    }

    fn known_format(&self) -> Result<usize> {
        match self.db.format()? {
            newer if newer > STEPS.len() => {
                Err(Error::Refused(format!("its format, {newer}, is that of a newer seamtest")))
            }
            known => Ok(known),
        }
    }
}
