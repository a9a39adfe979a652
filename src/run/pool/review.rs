//! Makes the verdicts of the tests that ran on one copy final.

use std::sync::Arc;

use super::incident::incident_of;
use crate::judge::judge_strays;
use crate::model::{Call, Event, Strays, Tag, Verdict};
use crate::run::case::EndedAttempt;
use crate::run::engine::Engine;
use crate::run::evidence::{self, EvidenceBuilder};
use crate::run::running::RunningEnvironment;

/// `ended` are in the order of their ends, each with its case.
pub fn finalise(
    engine: &Engine<'_>,
    copy: &RunningEnvironment,
    mut ended: Vec<(usize, EndedAttempt)>,
    late_calls_of_setup: &[Arc<Call>],
) {
    let router = &copy.instance.router;
    let strays = router.strays();
    let mut late_calls = Vec::new();
    for (place, (case, attempt)) in ended.iter_mut().enumerate() {
        let review = attempt.review(router, &strays);
        if attempt.verdict.is_judged() && (review.has_news || attempt.is_provisional()) {
            engine.set_verdict(*case, review.judgement.verdict());
            engine.emit(Event::Revised(*case, Box::new(attempt.revision(engine, &review))));
        }
        late_calls.extend(review.late_calls.into_iter().map(|call| (place, call)));
    }
    for (owner, call) in &late_calls {
        if !matches!(call.tag, Tag::Step(_)) {
            warn_of_possible_cause(engine, call, *owner, &ended);
        }
        if router.runs_one_test_at_a_time() && engine.verdict(ended[*owner].0) == Verdict::Passed {
            warn_of_stale_tag(engine, call, ended[*owner].1.name(), &ended[owner + 1..]);
        }
    }
    for call in late_calls_of_setup {
        warn_of_stale_tag(engine, call, "`setup`", &ended);
    }
    report_strays(engine, &strays);
}

/// A late call whose tag names no step counts for the last one. That may hide that it breaks an earlier check.
fn warn_of_possible_cause(engine: &Engine, call: &Arc<Call>, owner: usize, ended: &[(usize, EndedAttempt)]) {
    let (owner_case, owner_attempt) = &ended[owner];
    if engine.verdict(*owner_case) != Verdict::Passed || owner_attempt.seen.steps.calls.is_expected_by_last_step(call) {
        return;
    }
    let first_candidate = if call.tag == Tag::None { 0 } else { owner };
    let mut passed =
        ended[first_candidate..=owner].iter().rev().filter(|(case, _)| engine.verdict(*case) == Verdict::Passed);
    let broken = passed.find_map(|(case, attempt)| Some((case, attempt, attempt.seen.check_changed_by(&[call])?.1)));
    if let Some((case, attempt, span)) = broken {
        let whose = if case == owner_case {
            "an earlier step's".to_owned()
        } else {
            format!("an earlier test's, {}", attempt.name())
        };
        let what = call.headline();
        let last = owner_attempt.name();
        let problem = span
            .error(format!("{what} came after {last} had ended; it may be {whose}, and would then break this check"));
        engine.warn(&[problem.help("`within` or `quiet` there waits for it").into_warning()]);
    }
}

/// A worker can keep an old tag. Then the test that causes its calls gets none, and each of its zeros holds.
fn warn_of_stale_tag(engine: &Engine, call: &Arc<Call>, owner: &str, later: &[(usize, EndedAttempt)]) {
    let next_to_end = later.partition_point(|(_, attempt)| attempt.seen.ended < Some(call.arrived));
    let Some((case, EndedAttempt { seen, .. })) = later.get(next_to_end) else { return };
    if call.tag != Tag::None
        && engine.verdict(*case) == Verdict::Passed
        && !seen.steps.calls.has_had_a_call()
        && let Some((_, span)) = seen.check_changed_by(&[call]).filter(|_| seen.started <= call.arrived)
    {
        let problem = span.error(format!("{} would break this check, but it had the tag of {owner}", call.headline()));
        let help = format!("if the service keeps old tags, give `{}` `attribution: time`", call.service);
        engine.warn(&[problem.help(help).into_warning()]);
    }
}

fn report_strays(engine: &Engine, strays: &Strays) {
    let mut calls: Vec<_> = strays.all().collect();
    calls.sort_by_key(|call| call.arrived);
    evidence::collect_secrets(&mut engine.secrets.borrow_mut(), calls.iter().copied());
    let judgement = judge_strays(strays);
    if judgement.verdict().is_bad() {
        engine.emit(Event::Incident(incident_of(engine, &judgement, &[])));
    }
    if !calls.is_empty() {
        let secrets = engine.secrets.borrow();
        let evidence = EvidenceBuilder::new(&secrets, Verdict::Passed);
        engine.emit(Event::Strays(calls.iter().map(|call| evidence.call(call, false)).collect()));
    }
}
