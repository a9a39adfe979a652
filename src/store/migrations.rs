//! The schema. A released step is never edited: a change is a new step.

use super::dialect::SqlDialect;
use super::{Error, Result, Store};

const STEPS: [fn(&SqlDialect) -> String; 2] = [first_tables, shards];

fn first_tables(SqlDialect { text, integer, rowid, .. }: &SqlDialect) -> String {
    format!(
        "
    CREATE TABLE resources (
        id {text} PRIMARY KEY,{rowid}
        kind {text} NOT NULL,
        name {text} NOT NULL,
        version {text} NOT NULL,
        description {text},
        origin {text} NOT NULL,
        text {text} NOT NULL,
        created_at {text} NOT NULL,
        updated_at {text} NOT NULL,
        UNIQUE (kind, name)
    );
    CREATE TABLE runs (
        id {text} PRIMARY KEY,{rowid}
        is_listed {integer} NOT NULL,
        status {text} NOT NULL,
        started_at {text} NOT NULL,
        finished_at {text} NOT NULL,
        record {text} NOT NULL
    );
    CREATE INDEX open_runs ON runs (status) WHERE status IN ('scheduled', 'running');
    CREATE TABLE test_executions (
        id {text} PRIMARY KEY,{rowid}
        run_id {text} NOT NULL REFERENCES runs ON DELETE CASCADE,
        test_id {text} NOT NULL,
        test_name {text} NOT NULL,
        data_row {integer},
        flaky {integer} NOT NULL,
        status {text} NOT NULL,
        started_at {text} NOT NULL,
        finished_at {text} NOT NULL,
        record {text} NOT NULL
    );
    CREATE INDEX executions_of_run ON test_executions (run_id);
    CREATE INDEX executions_of_test ON test_executions (test_id);
"
    )
}

fn shards(SqlDialect { text, .. }: &SqlDialect) -> String {
    format!(
        "
    ALTER TABLE runs ADD COLUMN parent {text} REFERENCES runs ON DELETE CASCADE;
    CREATE INDEX shards_of_run ON runs (parent) WHERE parent IS NOT NULL;
"
    )
}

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
                self.db.upgrade(&step(self.db.dialect()), format)?;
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
