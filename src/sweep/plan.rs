//! Chooses the trials from what the baseline saw.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::SweepOptions;
use super::causes::LateCauses;
use crate::model::{SweepFault, Tag, TrialKey};
use crate::run::{Engine, SentStep, TrialOrder, WatchedAttempt};
use crate::seam::{FaultPlan, WatchedCall};
use crate::source::{Diagnostic, listing};

/// An empty list lets all through.
#[derive(Default)]
pub struct Narrowing {
    /// Whether a pair of operations is swept in every test that has it.
    pub in_every_test: bool,
    pub faults: Vec<SweepFault>,
    pub services: Vec<String>,
    pub operations: Vec<String>,
    pub requests: Vec<String>,
    /// Its number from 1, and how many there are.
    pub shard: Option<(usize, usize)>,
}

pub struct PlannedTrial {
    pub case: usize,
    pub step: SentStep,
    /// It is masked.
    pub key: TrialKey,
    pub order: TrialOrder,
    /// Those of the whole test in the baseline.
    pub usual_calls: Arc<[WatchedCall]>,
    /// Whether its service says which writes may be repeated, so that a duplicate is surely wrong.
    pub declares_its_writes: bool,
    /// Whether its call comes from a worker, for which the trials of all tests would queue.
    pub needs_to_be_alone: bool,
}

impl PlannedTrial {
    /// Those of its operation in the baseline.
    pub fn usual_attempts(&self) -> impl Iterator<Item = &WatchedCall> {
        self.usual_calls.iter().filter(|watched| self.order.plan.is_for(watched))
    }
}

pub fn trials(engine: &Engine, options: &SweepOptions) -> Result<Vec<PlannedTrial>, Diagnostic> {
    let Narrowing { in_every_test, faults, services, operations, requests, shard } = &options.narrowing;
    let mut chosen = IndexMap::new();
    let attempts = engine.take_watched_attempts();
    let causes = LateCauses::of(&attempts);
    for attempt in attempts.iter().sorted_by_key(|attempt| attempt.case) {
        for trial in trials_of(engine, attempt, &causes, options) {
            let environment = Arc::as_ptr(&engine.plan().cases[trial.case].environment);
            // A late call is swept best by a test that says how long to wait for it.
            let may_end_too_soon =
                trial.needs_to_be_alone && trial.step.within_for(&trial.order.plan.service).is_none();
            let length = (may_end_too_soon, attempt.steps.len());
            let key = (environment, in_every_test.then_some(trial.case), trial.key.clone());
            if chosen.get(&key).is_none_or(|(shortest, _)| length < *shortest) {
                chosen.insert(key, (length, trial));
            }
        }
    }
    let all: Vec<PlannedTrial> = chosen.into_values().map(|(_, trial)| trial).collect();
    if all.is_empty() {
        let help = "a sweep needs a test whose step makes the service call a dependency that is among the `services`";
        return Err(Diagnostic::error("the tests caused no call that could be swept").help(help));
    }
    for (flag, wanted, known) in [
        ("service", services, all.iter().map(|trial| &trial.key.service).unique().collect_vec()),
        ("operation", operations, all.iter().map(|trial| &trial.key.operation).unique().collect_vec()),
        ("request", requests, all.iter().map(|trial| &trial.key.request).unique().collect_vec()),
    ] {
        if let Some(unknown) = wanted.iter().find(|name| !known.contains(name)) {
            return Err(Diagnostic::error(format!("no call to sweep has the {flag} `{unknown}`"))
                .help(format!("they have {}", listing(known))));
        }
    }
    let is_wanted = |TrialKey { request, service, operation, fault }: &TrialKey| {
        allows(faults, fault) && allows(services, service) && allows(operations, operation) && allows(requests, request)
    };
    let mut wanted = all.into_iter().filter(|trial| is_wanted(&trial.key)).collect_vec();
    if wanted.is_empty() {
        return Err(
            Diagnostic::error("no trial fits all the flags that narrow the sweep").help("--dry-run lists the trials")
        );
    }
    // The order of calls can differ between machines, and that of names cannot.
    let order = |trial: &PlannedTrial| (trial.key.clone(), trial.case);
    let sorted = wanted.iter().map(order).sorted().collect_vec();
    if let Some((number, count)) = *shard {
        wanted.retain(|trial| sorted.partition_point(|other| *other < order(trial)) % count == number - 1);
    }
    Ok(wanted)
}

fn allows<T: PartialEq>(listed: &[T], one: &T) -> bool {
    listed.is_empty() || listed.contains(one)
}

/// For each operation that each of its steps caused, with each fault that the first such call can have.
fn trials_of(
    engine: &Engine,
    attempt: &WatchedAttempt,
    causes: &LateCauses,
    options: &SweepOptions,
) -> Vec<PlannedTrial> {
    let calls: Arc<[WatchedCall]> = attempt.watch.calls().into();
    let kind_of = |watched: &WatchedCall| (watched.step, watched.call.service.clone(), watched.operation.name.clone());
    let counts = calls.iter().counts_by(kind_of);
    let mut trials = Vec::new();
    for first @ WatchedCall { call, operation, .. } in calls.iter().unique_by(|watched| kind_of(watched)) {
        let step = attempt.steps.iter().find(|step| step.number == first.step);
        let Some(step) = step.filter(|step| !causes.is_of_an_earlier_step(first, step, attempt)) else { continue };
        let service = engine.plan().cases[attempt.case].environment.services.get(call.service_place);
        let is_awaited = !matches!(call.tag, Tag::Step(_)) && step.within_for(&call.service).is_some();
        let is_late = step.answered.is_some_and(|answered| answered < call.started_at);
        for &fault in call.protocol.sweep_faults() {
            let plan = FaultPlan {
                step: step.number,
                service: call.service.to_string(),
                operation: operation.name.clone(),
                fault,
            };
            trials.push(PlannedTrial {
                case: attempt.case,
                step: step.clone(),
                key: TrialKey {
                    request: engine.masked(&step.request),
                    service: plan.service.clone(),
                    operation: engine.masked(&operation.name),
                    fault,
                },
                order: TrialOrder {
                    plan,
                    patience: options.patience.max(2 * step.took),
                    is_late,
                    usual_attempts: counts[&kind_of(first)].div_ceil(step.sends.max(1)),
                    most_further_attempts: options.max_attempts,
                },
                usual_calls: calls.clone(),
                declares_its_writes: service
                    .is_some_and(|service| service.repeatable.is_some() || service.idempotency_key.is_some()),
                needs_to_be_alone: is_awaited || is_late,
            });
        }
    }
    trials
}
