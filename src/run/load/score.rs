//! Counts verdicts, and groups what went wrong by its cause.

use indexmap::IndexMap;

use crate::model::{Cause, Counts, DeviationRecord, Summary};
use crate::run::findings::Observations;

/// With more, those of one verdict share an entry.
const MOST_CAUSES: usize = 50;

#[derive(Default)]
pub struct LoadResults {
    pub counts: Counts,
    /// By test and key.
    causes: IndexMap<(Option<String>, Key), Cause>,
}

/// What two failures have in common when they have one cause. It is not masked, and is never shown.
#[derive(PartialEq, Eq, Hash)]
pub enum Key {
    Error(String),
    DeviationRecord { subject: String, line: Option<usize>, status: Option<String> },
}

impl LoadResults {
    pub fn blame(&mut self, test_name: Option<&str>, key: Key, evidence: impl FnOnce() -> Summary) {
        let mut key = (test_name.map(str::to_owned), key);
        let is_one_too_many = self.causes.len() >= MOST_CAUSES && !self.causes.contains_key(&key);
        if is_one_too_many {
            key = (None, if matches!(key.1, Key::Error(_)) { Key::of_error("") } else { Key::of(None, &[]) });
        }
        self.causes.entry(key).and_modify(|cause| cause.count += 1).or_insert_with(|| {
            let cause = Cause::new(test_name.map(str::to_owned), evidence());
            if is_one_too_many {
                Cause { cause: format!("other causes, such as {}", cause.cause), ..cause }
            } else {
                cause
            }
        });
    }

    pub fn into_causes(mut self) -> Vec<Cause> {
        self.causes.sort_by(|_, left, _, right| right.count.cmp(&left.count));
        self.causes.into_values().collect()
    }
}

impl Key {
    /// Ports, ids and sizes differ from one time to the next.
    pub fn of_error(message: &str) -> Self {
        Self::Error(message.split(' ').filter(|word| !word.contains(|it: char| it.is_ascii_digit())).collect())
    }

    pub fn of(error: Option<&str>, deviations: &[DeviationRecord]) -> Self {
        let first = deviations.first();
        error.map(Self::of_error).unwrap_or_else(|| Self::DeviationRecord {
            subject: first.map(DeviationRecord::subject).unwrap_or_default(),
            line: first.and_then(|it| Some(it.source.as_ref()?.line)),
            status: first
                .filter(|it| it.field.starts_with("status") || it.field.ends_with(".count"))
                .map(|it| it.actual.clone()),
        })
    }
}

pub fn key_of(found: &Observations) -> Key {
    Key::of(found.failure.as_ref().map(|failure| &*failure.problem.message), &found.deviations)
}
