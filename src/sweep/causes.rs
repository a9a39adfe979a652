//! A worker's call names no step, and can come during a later one. Other tests can show which step really causes it.

use std::collections::HashSet;

use crate::model::Tag;
use crate::run::{SentStep, WatchedAttempt};
use crate::seam::WatchedCall;

/// The operations that a step is known to set off, and not to wait for.
pub struct LateCauses(HashSet<Cause>);

/// The step's own operation, the service, and the call's operation.
type Cause = (String, String, String);

fn cause(step: &SentStep, watched: &WatchedCall) -> Cause {
    (step.request.clone(), watched.call.service.to_string(), watched.operation.name.clone())
}

impl LateCauses {
    pub fn of(attempts: &[WatchedAttempt]) -> Self {
        let mut causes = HashSet::new();
        for attempt in attempts {
            for watched in attempt.watch.calls() {
                let Some(place) = attempt.steps.iter().position(|step| step.number == watched.step) else { continue };
                let step = &attempt.steps[place];
                let is_surely_its_cause = place == 0 || step.within_for(&watched.call.service).is_some();
                if is_surely_its_cause && step.answered.is_some_and(|answered| answered < watched.call.started_at) {
                    causes.insert(cause(step, &watched));
                }
            }
        }
        Self(causes)
    }

    /// For a call that came during `step`.
    pub fn is_of_an_earlier_step(&self, watched: &WatchedCall, step: &SentStep, attempt: &WatchedAttempt) -> bool {
        let is_known_cause = |step: &SentStep| self.0.contains(&cause(step, watched));
        let has_had_its_own = |earlier: &SentStep| {
            attempt
                .watch
                .calls()
                .iter()
                .any(|other| other.step == earlier.number && cause(earlier, other) == cause(earlier, watched))
        };
        let mut earlier = attempt.steps.iter().take_while(|earlier| earlier.number < step.number);
        !matches!(watched.call.tag, Tag::Step(_))
            && !is_known_cause(step)
            && earlier.any(|earlier| is_known_cause(earlier) && !has_had_its_own(earlier))
    }
}
