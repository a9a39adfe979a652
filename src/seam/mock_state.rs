use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use super::fixtures::Fixtures;
use super::locked;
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
        locked(&self.own).insert(service.into(), Arc::new(fixtures));
    }

    pub fn own(&self, service: &str) -> Option<Arc<Fixtures>> {
        locked(&self.own).get(service).cloned()
    }

    pub(super) fn values(&self) -> MutexGuard<'_, Value> {
        locked(&self.values)
    }

    /// How often the fixture has answered before.
    pub(super) fn advance(&self, fixture: FixtureKey) -> usize {
        let mut places = locked(&self.places);
        let place = places.entry(fixture).or_default();
        std::mem::replace(place, *place + 1)
    }
}
