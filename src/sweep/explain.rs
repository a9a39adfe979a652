//! A trial in words: the fault, what the service did, and the usual cure.

use itertools::Itertools;

use super::SweepOptions;
use super::outcome::{self, Tally};
use super::plan::PlannedTrial;
use crate::message::Status;
use crate::model::{Effect, SweepFault, TestExecution, TrialKey, TrialOutcome, TrialRecord, Verdict};
use crate::report::counted;
use crate::run::{EndedTrial, Engine, FaultedAnswer, TrialObservations};
use crate::seam::{FaultPlan, WatchedCall};
use crate::value::{Value, flow};

const MOST_EVENTS: usize = 12;

pub fn unrun(engine: &Engine, trial: &PlannedTrial, execution: &TestExecution, options: &SweepOptions) -> TrialRecord {
    let TrialKey { request, service, operation, fault } = &trial.key;
    let case = &engine.plan().cases[trial.case];
    let fault = fault.to_string();
    let mut narrowing = vec!["--request", request, "--service", service, "--operation", operation, "--fault", &fault];
    // A name would leave out the tests that it follows.
    if !case.follows_others() {
        narrowing.splice(..0, ["--name", &case.test.identity.name]);
    }
    narrowing.extend(options.narrowing.in_every_test.then_some("--all"));
    let answer = trial.step.status.as_deref().unwrap_or_default();
    TrialRecord {
        test: engine.masked(&execution.label()),
        step: engine.masked(&trial.step.name),
        file: trial.step.span.source.shown_path().to_owned(),
        line: trial.step.span.line(),
        key: trial.key.clone(),
        outcome: None,
        status: Verdict::Skipped,
        approved: None,
        explanation: "this trial has not run".to_owned(),
        cure: None,
        events: Vec::new(),
        events_in_baseline: events(engine, trial, &trial.usual_calls, format!("answered {answer}")),
        notes: Vec::new(),
        command: engine.masked(&(options.command)(&narrowing)),
        evidence: None,
        baseline: None,
    }
}

/// All but its status.
pub fn fill_in(
    record: &mut TrialRecord,
    engine: &Engine,
    trial: &PlannedTrial,
    ended: EndedTrial,
    outcome: TrialOutcome,
) {
    let EndedTrial { seen, mut evidence, .. } = ended;
    let status = seen.step.as_ref().and_then(|step| step.status.as_deref());
    let ending = match (status, seen.answer) {
        (Some(status), _) => format!("answered {status}"),
        (_, Some(FaultedAnswer::Overdue)) => format!("no answer within {:?}", trial.order.patience),
        _ => "no answer".to_owned(),
    };
    let misses = seen.calls.iter().filter(|watched| watched.call.is_miss());
    let misses = misses
        .map(|watched| format!("no fixture matched {} {}", watched.call.service, watched.operation.name))
        .unique();
    for WatchedCall { call, .. } in seen.calls.iter().filter(|watched| watched.is_faulted) {
        let is_its_record = |kept: &&mut crate::model::CallRecord| {
            kept.started_at == call.started_at && *kept.service_id == *call.service
        };
        if let Some(kept) = evidence.calls.iter_mut().find(is_its_record) {
            kept.error = Some(format!("the sweep's fault: {}", trial.key.fault));
        }
    }
    record.outcome = Some(outcome);
    record.explanation = engine.masked(&explanation(trial, &seen, outcome, &ending));
    record.cure = cure(trial, outcome).map(|cure| engine.masked(&cure));
    record.events = events(engine, trial, &seen.calls, ending);
    record.notes = seen
        .notes
        .iter()
        .cloned()
        .chain(misses)
        .chain(other_duplicates(trial, &seen))
        .map(|note| engine.masked(&note))
        .collect();
    record.evidence = Some(Box::new(evidence));
}

/// As when a service starts its whole handler again.
fn other_duplicates(trial: &PlannedTrial, seen: &TrialObservations) -> Vec<String> {
    let plan = &trial.order.plan;
    let others = seen.calls.iter().filter(|watched| watched.step == plan.step && !plan.is_for(watched));
    let kinds = others.map(|watched| (watched.call.service.to_string(), watched.operation.name.clone())).unique();
    let note = |(service, operation)| {
        let other = FaultPlan { service, operation, ..plan.clone() };
        let [usual, now] = [&trial.usual_calls[..], &seen.calls]
            .map(|calls| Tally::of(calls.iter().filter(|watched| other.is_for(watched)), plan.fault).writes);
        let is_sent_as_often = seen.step.as_ref().is_none_or(|step| step.sends <= trial.step.sends);
        (usual > 0 && now > usual && is_sent_as_often).then(|| {
            format!(
                "{} {} took effect {now} times, against {usual} in the baseline, after a fault in {} {}",
                other.service, other.operation, plan.service, plan.operation
            )
        })
    };
    kinds.filter_map(note).collect()
}

fn explanation(trial: &PlannedTrial, seen: &TrialObservations, outcome: TrialOutcome, ending: &str) -> String {
    let call = format!("{} {}", trial.key.service, trial.key.operation);
    let fault = match trial.key.fault {
        SweepFault::Unavailable => format!("{call} was unavailable once"),
        SweepFault::Outage => format!("{call} stayed unavailable"),
        SweepFault::Reset => format!("{call} lost its connection"),
        SweepFault::Lost => format!("the reply to {call} was lost"),
        SweepFault::Hang => format!("{call} was never answered"),
    };
    let (usual, Tally { attempts, .. }) = outcome::tallies(trial, seen);
    let result = match outcome {
        TrialOutcome::Unreached => {
            let cause =
                outcome::why_unreached(trial, seen).unwrap_or_else(|| "the trial did not come to its end".to_owned());
            return format!("`{}` was not tried on {call}: {cause}", trial.key.fault);
        }
        TrialOutcome::Crashed => seen.death.clone().unwrap_or_default(),
        TrialOutcome::Storm => format!(
            "the service made {} or more, against {} in the baseline",
            counted(attempts, "attempt"),
            usual.attempts
        ),
        TrialOutcome::Duplicated => {
            let mut attempts = seen.calls.iter().filter(|watched| trial.order.plan.is_for(watched));
            let has_keys = attempts.all(|watched| watched.key.is_some());
            format!("the service sent it again with {} idempotency key", if has_keys { "another" } else { "no" })
        }
        TrialOutcome::Broke => format!("an invariant failed: {}", seen.broken_invariants.join("; ")),
        TrialOutcome::Hung => format!("there was {ending}"),
        TrialOutcome::Recovered => "the service answered as expected, and the call took effect".to_owned(),
        TrialOutcome::Swallowed => "the service answered as expected, though the call never took effect".to_owned(),
        TrialOutcome::Refused => format!("the answer differs ({ending})"),
    };
    format!("{fault}, and {result}")
}

fn cure(trial: &PlannedTrial, outcome: TrialOutcome) -> Option<String> {
    Some(match outcome {
        TrialOutcome::Unreached => "Let the test run again and again in the same way: give it data of its own, and a `cleanup`.",
        TrialOutcome::Crashed => "Catch this call's error, and answer with an error instead of exiting.",
        TrialOutcome::Storm => "Limit the retries, and wait longer before each.",
        TrialOutcome::Duplicated if !trial.declares_its_writes => {
            let when = Value::from(trial.usual_attempts().next()?.operation.when.clone());
            return Some(format!(
                "Send the same idempotency key with each attempt. If this call may be repeated, give `{}` the line `repeatable: [{}]`; \
                 with `repeatable: []`, a duplicate fails the sweep.",
                trial.key.service,
                flow(&when)
            ));
        }
        TrialOutcome::Duplicated => "Send the same idempotency key with each attempt, or find out what happened before sending again.",
        TrialOutcome::Broke => "Undo or finish the earlier work when this call fails, and answer with what really happened.",
        TrialOutcome::Hung => "Give this call a timeout.",
        TrialOutcome::Swallowed => "If the call matters, retry it, keep it for later, or answer with an error.",
        TrialOutcome::Recovered | TrialOutcome::Refused => return None,
    }.to_owned())
}

/// The step's calls from the first of the trial's operation on, and then `ending`.
fn events(engine: &Engine, trial: &PlannedTrial, calls: &[WatchedCall], ending: String) -> Vec<String> {
    let plan = &trial.order.plan;
    let own = calls.iter().filter(|watched| watched.step == plan.step).skip_while(|watched| !plan.is_for(watched));
    let lines = own.map(|WatchedCall { call, operation, is_faulted, .. }| {
        let result = match call.response().map(|response| response.status) {
            _ if *is_faulted => format!("[{}]", plan.fault),
            Some(status) if status == Status::Plain("ok") && call.effect() == Effect::None => {
                format!("{status}, undone")
            }
            Some(status) => status.to_string(),
            None => "no answer".to_owned(),
        };
        engine.masked(&format!("{} {} -> {result}", call.service, operation.name))
    });
    let mut lines =
        lines.dedup_with_count().map(|(count, line)| if count > 1 { format!("{line} ({count} times)") } else { line });
    let mut events = lines.by_ref().take(MOST_EVENTS).collect_vec();
    events.extend(lines.next().map(|_| "and more".to_owned()));
    events.push(ending);
    events
}
