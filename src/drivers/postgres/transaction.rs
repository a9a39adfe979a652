//! Whether the statements of a connection were committed.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::seam::{CallLog, OpenCall};

#[derive(Clone, Debug)]
pub enum Fate {
    /// With when the commit was forwarded.
    Committed(Instant),
    /// With why.
    RolledBack(String),
    Unknown(String),
}

/// Unset while the transaction is open.
pub type SharedFate = Arc<OnceLock<Fate>>;

#[derive(Default)]
pub struct Transaction {
    stretches: Vec<Stretch>,
    /// Whether a statement has failed, and no rollback has followed.
    pub has_failed: bool,
}

/// The statements from one savepoint to the next.
#[derive(Default)]
struct Stretch {
    savepoint: Option<String>,
    fate: SharedFate,
    /// Those that have one of its statements, and may wait for its end.
    logs: Vec<Arc<CallLog>>,
}

impl Transaction {
    /// For a statement that has succeeded.
    pub fn add(&mut self, call: &OpenCall) -> SharedFate {
        if self.stretches.is_empty() {
            self.stretches.push(Stretch::default());
        }
        let last = self.stretches.len() - 1;
        let stretch = &mut self.stretches[last];
        for log in call.logs() {
            if !stretch.logs.iter().any(|known| Arc::ptr_eq(known, log)) {
                stretch.logs.push(log.clone());
            }
        }
        stretch.fate.clone()
    }

    pub fn savepoint(&mut self, name: &str) {
        self.stretches.push(Stretch { savepoint: Some(name.to_owned()), ..Stretch::default() });
    }

    /// Its statements stay in the transaction. Later savepoints go with it.
    pub fn release(&mut self, name: &str) {
        let first = self.place_of(name).unwrap_or(self.stretches.len());
        for stretch in &mut self.stretches[first..] {
            stretch.savepoint = None;
        }
    }

    /// The savepoint itself stays.
    pub fn roll_back_to(&mut self, name: &str) {
        match self.place_of(name) {
            Some(first) => self.end_from(first, &Fate::RolledBack(format!("ROLLBACK TO {name}"))),
            None => self.end(&Fate::Unknown("its transaction went back to a savepoint that was not seen".to_owned())),
        }
        self.savepoint(name);
    }

    pub fn end(&mut self, fate: &Fate) {
        self.end_from(0, fate);
    }

    fn end_from(&mut self, first: usize, fate: &Fate) {
        self.has_failed = false;
        for stretch in self.stretches.drain(first..) {
            stretch.fate.get_or_init(|| fate.clone());
            for log in stretch.logs {
                log.announce_change();
            }
        }
    }

    fn place_of(&self, savepoint: &str) -> Option<usize> {
        self.stretches.iter().rposition(|stretch| stretch.savepoint.as_deref() == Some(savepoint))
    }
}
