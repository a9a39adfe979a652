//! Finds, among many patterns, the few that can match, by the plain values that each of them requires.
//!
//! A pattern that is not found cannot hold. One that is found must still be evaluated.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::IndexMap;

use super::{Comparison, Pattern, Rule};
use crate::value::{self, Decimal, Path, Segment, Value};

/// Which of several values, and where in it.
type Place = (usize, Path);

/// Patterns that require values at the same places are in one group, under the hash of those values.
#[derive(Default)]
pub(super) struct Lookup {
    groups: IndexMap<Vec<Place>, HashMap<u64, Vec<usize>>>,
}

impl Lookup {
    /// `patterns` must all hold. Each comes with the number of the value that it is for.
    pub fn add<'a>(&mut self, id: usize, patterns: impl IntoIterator<Item = (usize, &'a Pattern)>) {
        let mut required = Vec::new();
        for (source, pattern) in patterns {
            add_required(pattern, &mut Path::default(), &mut |path, value| {
                required.push(((source, path.clone()), value))
            });
        }
        required.sort_by(|(left, _), (right, _)| left.cmp(right));
        let mut hasher = DefaultHasher::new();
        for (_, value) in &required {
            hash_loosely(value, &mut hasher);
        }
        let places = required.into_iter().map(|(place, _)| place).collect();
        self.groups.entry(places).or_default().entry(hasher.finish()).or_default().push(id);
    }

    pub fn find(&self, sources: &[Option<&Value>]) -> impl Iterator<Item = usize> {
        self.groups.iter().filter_map(|(places, group)| group.get(&hash_at(places, sources)?)).flatten().copied()
    }

    /// Removes a pattern that `fits` accepts for `value`, so that it is not found again.
    pub fn take(&mut self, value: &Value, mut fits: impl FnMut(usize) -> bool) -> Option<usize> {
        self.groups.iter_mut().find_map(|(places, group)| {
            let ids = group.get_mut(&hash_at(places, &[Some(value)])?)?;
            Some(ids.remove(ids.iter().rposition(|id| fits(*id))?))
        })
    }
}

fn add_required<'a>(pattern: &'a Pattern, at: &mut Path, add: &mut impl FnMut(&Path, &'a Value)) {
    match pattern.rule() {
        Rule::Compare(Comparison::Eq, value) => add_scalars(value, at, add),
        Rule::Loose(inner) => add_required(inner, at, add),
        Rule::All(parts) => parts.iter().for_each(|part| add_required(part, at, add)),
        Rule::Fields(fields) => {
            for (key, field) in fields {
                below(at, Segment::Key(key.clone()), |at| add_required(field, at, add));
            }
        }
        Rule::Items(items) => {
            for (index, item) in (0..).zip(items) {
                below(at, Segment::Index(index), |at| add_required(item, at, add));
            }
        }
        _ => {}
    }
}

fn add_scalars<'a>(value: &'a Value, at: &mut Path, add: &mut impl FnMut(&Path, &'a Value)) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                below(at, Segment::Key(key.clone()), |at| add_scalars(member, at, add));
            }
        }
        Value::Array(items) => {
            for (index, item) in (0..).zip(items) {
                below(at, Segment::Index(index), |at| add_scalars(item, at, add));
            }
        }
        scalar => add(at, scalar),
    }
}

fn below(at: &mut Path, segment: Segment, visit: impl FnOnce(&mut Path)) {
    at.0.push(segment);
    visit(at);
    at.0.pop();
}

/// `None` if a place has no value.
fn hash_at(places: &[Place], sources: &[Option<&Value>]) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    for (source, path) in places {
        hash_loosely(&*path.find(sources[*source]?)?, &mut hasher);
    }
    Some(hasher.finish())
}

/// `5`, `5.0` and `"5"` have one hash, since a pattern can take them as equal.
fn hash_loosely(value: &Value, hasher: &mut impl Hasher) {
    match value.as_str().and_then(value::scalar_in).as_ref().unwrap_or(value) {
        Value::Number(number) => Decimal::of(number).hash(hasher),
        Value::String(text) => text.hash(hasher),
        Value::Bool(flag) => flag.hash(hasher),
        Value::Null | Value::Array(_) | Value::Object(_) => {}
    }
}
