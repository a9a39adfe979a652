//! Finds, among many request patterns, the few that a request can match.

use indexmap::IndexMap;

use super::lookup::Lookup;
use super::{RequestPattern, Subject, View};
use crate::message::Unreadable;

/// It reads each part of a request once.
#[derive(Default)]
pub struct RequestLookup {
    /// By a text that tells them apart, each with whether it is read as a list.
    subjects: IndexMap<String, (Subject, bool)>,
    lookup: Lookup,
}

impl RequestLookup {
    pub fn add(&mut self, id: usize, pattern: &RequestPattern) {
        // The spelling of a status's details depends on the pattern.
        let checks = pattern.checks.iter().filter(|check| !matches!(check.subject, Subject::Details));
        let numbered = checks.map(|check| {
            let subject = (check.subject.clone(), check.reads_a_list());
            (self.subjects.insert_full(format!("{subject:?}"), subject).0, &check.pattern)
        });
        self.lookup.add(id, numbered);
    }

    /// In no order. `None` if a part of the request cannot be seen, or can be read in two ways.
    pub fn find(&self, request: &View) -> Option<Vec<usize>> {
        if request.is_multipart() {
            return None;
        }
        let mut parts = Vec::new();
        for (subject, as_list) in self.subjects.values() {
            parts.push(match subject.read(request, *as_list) {
                Ok(part) => part,
                Err(Unreadable::Malformed(_)) => None,
                Err(Unreadable::Unknown(_)) => return None,
            });
        }
        let sources: Vec<_> = parts.iter().map(Option::as_deref).collect();
        Some(self.lookup.find(&sources).collect())
    }
}
