use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use super::mock_state::MockState;
use super::watch::CallWatch;
use crate::limits;
use crate::model::Call;
use crate::template::ShortTag;

/// The calls that belong to one test, in the order of their arrival, until the engine takes them.
#[derive(Default)]
pub struct CallLog {
    /// The test's name.
    pub owner: String,
    /// The 64 hex digits that its requests carry.
    pub tag: String,
    pub short_tag: ShortTag,
    pub mock_state: Arc<MockState>,
    /// Set in a sweep.
    pub watch: OnceLock<Arc<CallWatch>>,
    entries: Mutex<Entries>,
    changed: Notify,
}

#[derive(Default)]
struct Entries {
    untaken: Vec<Arc<Call>>,
    /// Of all calls so far.
    count: usize,
    bytes: usize,
    is_full: bool,
}

impl CallLog {
    pub fn new(owner: String, tag: String) -> Self {
        Self { owner, short_tag: ShortTag::of(&tag), tag, ..Self::default() }
    }

    /// The test's data, and so its short tag, stays the same.
    pub fn for_cleanup(&self, tag: String) -> Self {
        Self { short_tag: self.short_tag, mock_state: self.mock_state.clone(), ..Self::new(self.owner.clone(), tag) }
    }

    /// The calls that have come since the last time.
    pub fn take(&self) -> Vec<Arc<Call>> {
        std::mem::take(&mut self.entries.lock().untaken)
    }

    /// Whether calls were dropped.
    pub fn has_overflowed(&self) -> bool {
        self.entries.lock().is_full
    }

    /// Ready when a call has arrived, or has got its body or its answer.
    pub fn changed(&self) -> Notified<'_> {
        self.changed.notified()
    }

    /// For calls that nobody keeps any more, so that they count against no limit.
    pub fn release(&self, calls: &[Arc<Call>]) {
        let body_bytes = |call: &Arc<Call>| call.size() - call.head.headers.size();
        let mut entries = self.entries.lock();
        entries.count = entries.count.saturating_sub(calls.len());
        entries.bytes = entries.bytes.saturating_sub(calls.iter().map(body_bytes).sum());
    }

    /// For when more is known of a call that had ended.
    pub fn announce_change(&self) {
        self.changed.notify_waiters();
    }

    pub(super) fn add(&self, call: &Arc<Call>) {
        let mut entries = self.entries.lock();
        entries.is_full |= entries.count >= limits::CALLS.get();
        if !entries.is_full {
            entries.count += 1;
            entries.untaken.push(call.clone());
        }
        self.changed.notify_waiters();
    }

    pub(super) fn grew_by(&self, bytes: usize) {
        let mut entries = self.entries.lock();
        entries.bytes += bytes;
        entries.is_full |= entries.bytes > limits::CALLS_SIZE.get();
        self.changed.notify_waiters();
    }
}
