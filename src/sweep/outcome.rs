//! From what a trial saw to its outcome.

use itertools::Itertools;

use super::plan::PlannedTrial;
use crate::model::{Effect, SweepFault, TrialOutcome};

use crate::run::{FaultedAnswer, TrialObservations};
use crate::seam::WatchedCall;

/// What the calls of one operation amount to.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub attempts: usize,
    /// Those that got an answer from the dependency, whatever it was.
    pub answers: usize,
    pub effects: usize,
    /// Those that took effect and must not be repeated, counting those with one key once.
    pub writes: usize,
}

impl Tally {
    pub fn of<'a>(calls: impl Iterator<Item = &'a WatchedCall>, fault: SweepFault) -> Self {
        let mut tally = Self::default();
        let mut keys = Vec::new();
        for WatchedCall { call, is_faulted, is_repeatable, key, .. } in calls {
            tally.attempts += 1;
            if *is_faulted && fault != SweepFault::Lost {
                continue;
            }
            tally.answers += usize::from(call.response().is_some());
            if call.effect() != Effect::Taken {
                continue;
            }
            tally.effects += 1;
            if call.response().is_some_and(|answer| call.protocol.is_write(&call.head, answer)) && !is_repeatable {
                keys.push(key.as_ref());
            }
        }
        let without_key = keys.iter().filter(|key| key.is_none()).count();
        Self { writes: without_key + keys.iter().flatten().unique().count(), ..tally }
    }
}

/// Those of the baseline, and those of the trial.
pub fn tallies(trial: &PlannedTrial, seen: &TrialObservations) -> (Tally, Tally) {
    let plan = &trial.order.plan;
    (
        Tally::of(trial.usual_attempts(), plan.fault),
        Tally::of(seen.calls.iter().filter(|watched| plan.is_for(watched)), plan.fault),
    )
}

/// Why the trial does not show what its fault does. `None` if it does.
pub fn why_unreached(trial: &PlannedTrial, seen: &TrialObservations) -> Option<String> {
    let Some(faulted) = seen.calls.iter().find(|watched| watched.is_faulted) else {
        let no_call = || "the step did not cause this call again".to_owned();
        return Some(seen.obstacle.clone().or(seen.death.clone()).unwrap_or_else(no_call));
    };
    let had_effect = trial.usual_attempts().next().is_some_and(|usual| usual.call.effect() == Effect::Taken);
    let has_effect = faulted.call.effect() == Effect::Taken;
    match trial.key.fault {
        _ if seen.death.is_some() => None,
        SweepFault::Lost if had_effect && !has_effect => {
            Some("the call did not take effect, as it had in the baseline".to_owned())
        }
        _ => seen.obstacle.clone(),
    }
}

pub fn judge(trial: &PlannedTrial, seen: &TrialObservations) -> TrialOutcome {
    let (usual, now) = tallies(trial, seen);
    // Under `until`, the test itself sends its request again.
    let sends = seen.step.as_ref().map_or(1, |step| step.sends);
    let rounds = sends.div_ceil(trial.step.sends.max(1)).max(1);
    let has_worked = if usual.effects > 0 { now.effects >= usual.effects } else { now.answers >= usual.answers.max(1) };
    match seen.answer {
        _ if why_unreached(trial, seen).is_some() => TrialOutcome::Unreached,
        _ if seen.death.is_some() => TrialOutcome::Crashed,
        _ if now.attempts > trial.order.most_attempts(sends) => TrialOutcome::Storm,
        _ if now.writes > usual.writes * rounds => TrialOutcome::Duplicated,
        _ if !seen.broken_invariants.is_empty() => TrialOutcome::Broke,
        Some(FaultedAnswer::Overdue) => TrialOutcome::Hung,
        Some(FaultedAnswer::AsExpected) if has_worked => TrialOutcome::Recovered,
        Some(FaultedAnswer::AsExpected) => TrialOutcome::Swallowed,
        Some(FaultedAnswer::Different) => TrialOutcome::Refused,
        Some(FaultedAnswer::Awaited) | None => TrialOutcome::Unreached,
    }
}
