//! Tells a run that goes on from one whose process has gone: a live one holds a lock on a file.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use super::{Result, Store};
use crate::model::SuiteSummary;

const DEAD: &str = "the process of this run ended before the run did";

/// Held from before a run is written until after its last write.
pub struct Lease {
    path: PathBuf,
    _lock: File,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

pub(super) fn folder(store: &Path) -> io::Result<PathBuf> {
    let folder = store.with_added_extension("locks");
    std::fs::create_dir_all(&folder).map(|()| folder)
}

impl Store {
    pub(super) fn lease(&self, run_id: &str) -> Result<Lease> {
        let path = folder(&self.path)?.join(run_id);
        let lock = File::create(&path)?;
        lock.lock()?;
        Ok(Lease { path, _lock: lock })
    }

    /// Waits until the run has ended, one way or another, or `timeout` has passed.
    pub fn await_run(&self, run_id: &str, timeout: Duration) -> Result<()> {
        if let Ok(lock) = File::open(folder(&self.path)?.join(run_id)) {
            let (ended, end) = mpsc::channel();
            std::thread::spawn(move || ended.send(lock.lock_shared()));
            end.recv_timeout(timeout).ok().transpose()?;
        }
        self.end_dead_runs()
    }

    pub fn end_dead_runs(&self) -> Result<()> {
        for id in self.texts("SELECT id FROM runs WHERE status IN ('scheduled', 'running')", [])? {
            let path = folder(&self.path)?.join(&id);
            if File::open(&path).is_ok_and(|lock| lock.try_lock_shared().is_err()) {
                continue;
            }
            // It is read only now, since it may have ended in order a moment ago.
            let mut run = self.run(&id)?;
            if !run.status.is_final() {
                run.tests.iter_mut().filter(|test| !test.status.is_final()).for_each(|test| test.abandon(DEAD));
                run.conclude(SuiteSummary { error: Some(DEAD.to_owned()), ..SuiteSummary::default() });
                let all = 0..run.tests.len();
                self.update(&mut run, all)?;
            }
            let _ = std::fs::remove_file(path);
        }
        Ok(())
    }
}
