//! Loops, and `after_each`.

use std::sync::Arc;

use super::{Attempt, Entry, at_least, exactly, span};
use crate::judge::RunError;
use crate::model::Verdict::{Error, Failed, Passed};
use crate::model::{Nesting, NestingKind, Tag};

/// A loop whose one step expects `entries`, and causes a call to `/pay` in each round. All rounds are then forgotten.
fn looped(rounds: usize, entries: &[Entry]) -> Attempt {
    let mut attempt = Attempt::of_steps(1);
    let holder = attempt.seen.steps.begin_step(None);
    for round in 1..=rounds {
        let kind = NestingKind::Round { position: 1, round, item: None };
        attempt.seen.steps.plan(1);
        let step = attempt.seen.steps.begin_step(Some(Arc::new(Nesting { outer: None, holder, kind })));
        attempt.seen.steps.begin_send(step, attempt.now);
        attempt.receive(attempt.call("/pay", Tag::Step(step)));
        attempt.expect(entries, false);
        attempt.end_step();
        assert_eq!(attempt.seen.steps.calls.hand_over(false).len(), 1);
    }
    for step in 1..=rounds {
        assert!(attempt.seen.steps.forget_passed(step..step + 1));
    }
    attempt.seen.steps.end_step(holder, Ok(()));
    attempt
}

#[test]
fn a_late_call_fails_a_round_that_the_evidence_has_dropped() {
    let mut attempt = looped(100, &[exactly(1, "/pay")]);
    assert_eq!((attempt.verdict(), attempt.seen.step_verdicts()), (Passed, vec![Passed]));
    let last = attempt.seen.steps.begin_step(None);
    attempt.seen.steps.plan(1);
    attempt.seen.steps.begin_send(last, attempt.now);
    attempt.end_step();
    attempt.receive(attempt.call("/pay", Tag::Step(17)));
    assert!(!attempt.seen.steps.may_go_on());
    assert_eq!(attempt.seen.step_verdicts(), [Failed, Passed]);
    assert_eq!(attempt.judgement().deviations[0].to_record().during, ["step 1, round 17"]);
}

#[test]
fn a_round_that_no_call_can_fail_leaves_no_window() {
    assert_eq!(looped(100, &[at_least(1, "/pay")]).seen.steps.calls.windows().count(), 1);
}

#[test]
fn a_round_that_failed_is_not_forgotten() {
    let mut attempt = Attempt::of_one_step(&[exactly(1, "/pay")], &[]);
    assert!(!attempt.seen.steps.forget_passed(0..1));
    assert_eq!((attempt.verdict(), attempt.seen.step_verdicts()), (Failed, vec![Failed]));
}

#[test]
fn a_list_that_was_entered_must_end() {
    let mut attempt = Attempt::of_one_step(&[], &[]);
    attempt.seen.steps.plan(1);
    assert!(matches!(attempt.judgement().error, Some(RunError::StepsNotRun)));
}

#[test]
fn a_test_that_checked_nothing_is_an_error() {
    let mut attempt = Attempt::of_one_step(&[], &[]);
    attempt.seen.steps.unchecked = Some(span());
    assert_eq!(attempt.verdict(), Error);
}

#[test]
fn an_untagged_call_during_after_each_counts_in_the_last_step_unless_it_is_claimed() {
    for (claims, verdict) in [(vec![], Failed), (vec![at_least(1, "/mail")], Passed)] {
        let mut attempt = Attempt::of_steps(2);
        attempt.step(&[exactly(0, "/mail")], &[]);
        attempt.seen.steps.calls.end_own_steps();
        attempt.send();
        attempt.receive(attempt.call("/mail", Tag::None));
        attempt.expect(&claims, false);
        attempt.end_step();
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn calls_stay_while_a_window_is_yet_to_count_them_all() {
    let mut attempt = Attempt::of_one_step(&[], &["/pay"]);
    assert_eq!(attempt.seen.steps.calls.hand_over(true).len(), 1);
    attempt.receive(attempt.call("/pay", Tag::None));
    attempt.seen.steps.calls.open_overall_window(attempt.window(&[exactly(1, "/pay")], false));
    assert_eq!(attempt.seen.steps.calls.take_calls().len(), 1);
    assert_eq!(attempt.verdict(), Failed);
}
