use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use super::fixtures::Fixtures;
use super::locked;
use crate::limits;
use crate::model::Call;

/// The calls that belong to one test, in the order of their arrival, until the engine takes them.
#[derive(Default)]
pub struct CallLog {
    /// The test's name.
    pub owner: String,
    /// The 64 hex digits that its requests carry.
    pub tag: String,
    pub mock_state: Arc<MockState>,
    entries: Mutex<Entries>,
    changed: Notify,
}

/// How the mocks answer one test: its own fixtures, and how far it has come in each sequence.
#[derive(Default)]
pub struct MockState {
    own: Mutex<HashMap<Arc<str>, Arc<Fixtures>>>,
    places: Mutex<HashMap<FixtureKey, usize>>,
}

/// The service, whether the fixture is the test's own, and its place in its list.
pub(super) type FixtureKey = (Arc<str>, bool, usize);

#[derive(Default)]
struct Entries {
    untaken: Vec<Arc<Call>>,
    /// Of all calls so far.
    count: usize,
    bytes: usize,
    is_full: bool,
}

impl CallLog {
    pub fn new(owner: String, tag: String, mock_state: Arc<MockState>) -> Self {
        Self { owner, tag, mock_state, ..Self::default() }
    }

    /// The calls that have come since the last time.
    pub fn take(&self) -> Vec<Arc<Call>> {
        std::mem::take(&mut locked(&self.entries).untaken)
    }

    /// Whether calls were dropped.
    pub fn has_overflowed(&self) -> bool {
        locked(&self.entries).is_full
    }

    /// Ready when a call has arrived, or has got its body or its answer.
    pub fn changed(&self) -> Notified<'_> {
        self.changed.notified()
    }

    /// For calls that nobody keeps any more, so that they count against no limit.
    pub fn release(&self, calls: &[Arc<Call>]) {
        let body_bytes = |call: &Arc<Call>| call.size() - call.head.headers.size();
        let mut entries = locked(&self.entries);
        entries.count = entries.count.saturating_sub(calls.len());
        entries.bytes = entries.bytes.saturating_sub(calls.iter().map(body_bytes).sum());
    }

    pub(super) fn add(&self, call: &Arc<Call>) {
        let mut entries = locked(&self.entries);
        entries.is_full |= entries.count >= limits::CALLS.get();
        if !entries.is_full {
            entries.count += 1;
            entries.untaken.push(call.clone());
        }
        self.changed.notify_waiters();
    }

    pub(super) fn grew_by(&self, bytes: usize) {
        let mut entries = locked(&self.entries);
        entries.bytes += bytes;
        entries.is_full |= entries.bytes > limits::CALLS_SIZE.get();
        self.changed.notify_waiters();
    }
}

impl MockState {
    pub fn set_own(&self, service: &str, fixtures: Fixtures) {
        locked(&self.own).insert(service.into(), Arc::new(fixtures));
    }

    pub fn own(&self, service: &str) -> Option<Arc<Fixtures>> {
        locked(&self.own).get(service).cloned()
    }

    /// How often the fixture has answered before.
    pub(super) fn advance(&self, fixture: FixtureKey) -> usize {
        let mut places = locked(&self.places);
        let place = places.entry(fixture).or_default();
        std::mem::replace(place, *place + 1)
    }
}
