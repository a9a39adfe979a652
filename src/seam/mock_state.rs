use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::fixtures::Fixtures;
use crate::value::Value;

/// How the mocks answer one test: its own fixtures, how far it has come in each sequence, and its state.
#[derive(Default)]
pub struct MockState {
    own: Mutex<HashMap<Arc<str>, Arc<Fixtures>>>,
    places: Mutex<HashMap<FixtureKey, usize>>,
    /// An object once a reply has set anything.
    values: Mutex<Value>,
}

/// The service, whether the fixture is the test's own, and its place in its list.
pub(super) type FixtureKey = (Arc<str>, bool, usize);

impl MockState {
    pub fn set_own(&self, service: &str, fixtures: Fixtures) {
        self.own.lock().insert(service.into(), Arc::new(fixtures));
    }

    pub fn own(&self, service: &str) -> Option<Arc<Fixtures>> {
        self.own.lock().get(service).cloned()
    }

    pub(super) fn values(&self) -> MutexGuard<'_, Value> {
        self.values.lock()
    }

    /// How often the fixture has answered before.
    pub(super) fn advance(&self, fixture: FixtureKey) -> usize {
        let mut places = self.places.lock();
        let place = places.entry(fixture).or_default();
        std::mem::replace(place, *place + 1)
    }
}
