use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use super::fixtures::Fixtures;
use super::locked;
use crate::model::Call;

use crate::limits;

/// The calls that belong to one test, in the order of their arrival.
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
    calls: Vec<Arc<Call>>,
    /// How many calls came before those in `calls`.
    forgotten: usize,
    bytes: usize,
    is_full: bool,
}

impl CallLog {
    pub fn new(owner: String, tag: String, mock_state: Arc<MockState>) -> Self {
        Self { owner, tag, mock_state, ..Self::default() }
    }

    /// The number that the next call will get.
    pub fn position(&self) -> usize {
        let entries = locked(&self.entries);
        entries.forgotten + entries.calls.len()
    }

    pub fn since(&self, position: usize) -> Vec<Arc<Call>> {
        let entries = locked(&self.entries);
        entries.calls.get(position.saturating_sub(entries.forgotten)..).unwrap_or_default().to_vec()
    }

    /// Hands over the calls so far. Later ones go on in the same numbering.
    pub fn drain(&self) -> Vec<Arc<Call>> {
        let mut entries = locked(&self.entries);
        entries.forgotten += entries.calls.len();
        std::mem::take(&mut entries.calls)
    }

    /// Why no count can be trusted, if calls were dropped.
    pub fn overflow(&self) -> Option<String> {
        let message =
            || format!("the test caused more calls than can be kept: {} or {}", limits::CALLS, limits::CALLS_SIZE);
        locked(&self.entries).is_full.then(message)
    }

    /// Ready when a call has arrived, or has got its body or its answer.
    pub fn changed(&self) -> Notified<'_> {
        self.changed.notified()
    }

    pub(super) fn add(&self, call: &Arc<Call>) {
        let mut entries = locked(&self.entries);
        entries.is_full |= entries.forgotten + entries.calls.len() >= limits::CALLS.get();
        if !entries.is_full {
            entries.calls.push(call.clone());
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
