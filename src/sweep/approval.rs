//! The outcomes that a team has seen and accepted.

use std::collections::BTreeSet;
use std::path::Path;

use crate::formats::approval;
use crate::model::{TrialKey, TrialOutcome, TrialRecord, Verdict};
use crate::source::{self, Diagnostic};

/// With `--all`, several tests can give one trial different outcomes.
#[derive(Default)]
pub struct Approvals(BTreeSet<(TrialKey, TrialOutcome)>);

impl Approvals {
    /// A file that is not there approves nothing.
    pub fn read(path: &Path) -> Result<Self, Vec<Diagnostic>> {
        if path.exists() {
            approval::read_file(path).map(|entries| Self(entries.into_iter().collect()))
        } else {
            Ok(Self::default())
        }
    }

    /// Sets what the outcome of a trial that has run means.
    pub fn judge(&self, trial: &mut TrialRecord, declares_its_writes: bool) {
        let Some(outcome) = trial.outcome else { return };
        let from_first = self.0.range((trial.key.clone(), TrialOutcome::Unreached)..);
        let approved: Vec<_> =
            from_first.take_while(|(key, _)| *key == trial.key).map(|(_, outcome)| *outcome).collect();
        trial.approved = approved.iter().find(|one| **one == outcome).or(approved.first()).copied();
        trial.status = match outcome {
            TrialOutcome::Unreached => Verdict::Error,
            _ if trial.approved == Some(outcome) => Verdict::Passed,
            TrialOutcome::Recovered | TrialOutcome::Refused => Verdict::Passed,
            _ if trial.approved.is_some() => Verdict::Failed,
            TrialOutcome::Hung | TrialOutcome::Swallowed => Verdict::Passed,
            TrialOutcome::Duplicated if !declares_its_writes => Verdict::Passed,
            TrialOutcome::Crashed | TrialOutcome::Storm | TrialOutcome::Duplicated | TrialOutcome::Broke => {
                Verdict::Failed
            }
        };
    }

    /// Writes the outcomes of `trials`, and judges those anew. Only a sweep that `is_whole` drops other entries.
    pub fn approve(path: &Path, trials: &mut [TrialRecord], is_whole: bool) -> Result<(), Vec<Diagnostic>> {
        let _alone = source::lock_for_change(path).map_err(|problem| vec![problem])?;
        let mut approvals = Self::read(path)?;
        let outcome_of = |trial: &TrialRecord| trial.outcome.filter(|outcome| *outcome != TrialOutcome::Unreached);
        let reached: BTreeSet<_> =
            trials.iter().filter(|trial| outcome_of(trial).is_some()).map(|trial| &trial.key).collect();
        let planned: BTreeSet<_> = trials.iter().map(|trial| &trial.key).collect();
        approvals.0.retain(|(key, _)| !reached.contains(key) && (!is_whole || planned.contains(key)));
        approvals.0.extend(trials.iter().filter_map(|trial| Some((trial.key.clone(), outcome_of(trial)?))));
        source::write_file(path, &approval::text(&approvals.0)).map_err(|problem| vec![problem])?;
        for trial in trials {
            approvals.judge(trial, false);
        }
        Ok(())
    }
}
