//! Counts verdicts, and groups what went wrong by its cause.

use indexmap::IndexMap;

use crate::judge::Judgement;
use crate::model::{Cause, Counts, DeviationKind, Summary, Verdict};

/// With more, those of one verdict share an entry.
const MOST_CAUSES: usize = 50;

#[derive(Default)]
pub struct LoadResults {
    pub counts: Counts,
    /// The share of `counts` that the warm-up has.
    pub of_warmup: Counts,
    /// By test and key.
    causes: IndexMap<(Option<String>, CauseKey), Cause>,
}

/// What two failures have in common when they have one cause. It is not masked, and is never shown.
#[derive(PartialEq, Eq, Hash)]
enum CauseKey {
    Error(String),
    Deviation { subject: String, line: Option<usize>, actual: Option<String> },
    OtherErrors,
    OtherDeviations,
}

impl LoadResults {
    /// `former` is the verdict that the test was counted with before.
    pub fn count(&mut self, verdict: Verdict, former: Option<Verdict>, is_warmup: bool) {
        for counts in [&mut self.counts].into_iter().chain(is_warmup.then_some(&mut self.of_warmup)) {
            *counts.of(verdict) += 1;
            former.into_iter().for_each(|former| *counts.of(former) -= 1);
        }
    }

    /// Only the first time of each cause needs evidence, which [`Self::add_evidence`] then takes.
    pub fn blame(&mut self, test_name: Option<&str>, cause: &Judgement) -> Option<NewCause> {
        let mut key = (test_name.map(str::to_owned), CauseKey::of(cause));
        let is_one_too_many = self.causes.len() >= MOST_CAUSES && !self.causes.contains_key(&key);
        if is_one_too_many {
            key = (None, if cause.error.is_some() { CauseKey::OtherErrors } else { CauseKey::OtherDeviations });
        }
        match self.causes.get_mut(&key) {
            Some(known) => {
                known.count += 1;
                None
            }
            None => Some(NewCause { key, test_name: test_name.map(str::to_owned), is_one_too_many }),
        }
    }

    pub fn add_evidence(&mut self, NewCause { key, test_name, is_one_too_many }: NewCause, first: Summary) {
        let mut cause = Cause::new(test_name, first);
        if is_one_too_many {
            cause.cause = format!("other causes, such as {}", cause.cause);
        }
        self.causes.insert(key, cause);
    }

    pub fn add(&mut self, other: Self) {
        self.counts += other.counts;
        self.of_warmup += other.of_warmup;
        for (key, cause) in other.causes {
            let count = cause.count;
            self.causes.entry(key).and_modify(|known| known.count += count).or_insert(cause);
        }
    }

    pub fn into_causes(mut self) -> Vec<Cause> {
        self.causes.sort_by(|_, left, _, right| right.count.cmp(&left.count));
        self.causes.into_values().collect()
    }
}

/// A cause that has come for the first time, and needs its evidence.
pub struct NewCause {
    key: (Option<String>, CauseKey),
    test_name: Option<String>,
    is_one_too_many: bool,
}

impl CauseKey {
    fn of(judgement: &Judgement) -> Self {
        if let Some(error) = &judgement.error {
            // Ports, ids and sizes differ from one time to the next.
            let message = error.to_diagnostic().message;
            return Self::Error(
                message.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect(),
            );
        }
        let Some(first) = judgement.deviations.first().map(|deviation| deviation.to_record()) else {
            return Self::OtherDeviations;
        };
        Self::Deviation {
            subject: first.subject(),
            line: first.source.map(|location| location.line),
            actual: matches!(first.kind, DeviationKind::Status | DeviationKind::Count).then_some(first.actual),
        }
    }
}
