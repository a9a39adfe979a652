//! Calls that come after their step.

use std::sync::Arc;
use std::time::Duration;

use super::{Attempt, Entry, at_least, exactly};
use crate::message::Body;
use crate::model::Verdict::{Error, Failed, Passed};
use crate::model::{Tag, Verdict};
use crate::pattern::Comparison;

/// The first step has its one call. Another comes `seconds` into the second step.
fn duplicate_during(second: &[Entry], first: Entry, tag: Tag, seconds: u64) -> Vec<Verdict> {
    let mut attempt = Attempt::of_steps(2);
    attempt.step(&[first], &["/pay"]);
    attempt.send();
    attempt.wait(seconds);
    attempt.receive(attempt.call("/pay", tag));
    attempt.expect(second, false);
    attempt.end_step();
    attempt.seen.step_verdicts()
}

#[test]
fn a_call_counts_against_the_step_that_caused_it_unless_a_later_entry_claims_it() {
    let once = || exactly(1, "/pay");
    assert_eq!(duplicate_during(&[], once(), Tag::Step(0), 60), [Failed, Passed]);
    assert_eq!(duplicate_during(&[exactly(0, "/mail")], once(), Tag::Step(0), 0), [Failed, Passed]);
    assert_eq!(duplicate_during(&[once()], once(), Tag::Step(0), 0), [Passed, Passed]);
    assert_eq!(duplicate_during(&[exactly(0, "/pay")], once(), Tag::Step(0), 0), [Passed, Failed]);
    assert_eq!(duplicate_during(&[], once().within(5), Tag::Step(1), 0), [Passed, Passed]);
}

#[test]
fn a_call_that_names_no_step_counts_against_the_bounds_that_are_still_open() {
    let once = || exactly(1, "/pay");
    for tag in [Tag::Test, Tag::None] {
        assert_eq!(duplicate_during(&[], once().within(5), tag, 4), [Failed, Passed]);
        assert_eq!(duplicate_during(&[], once().within(5), tag, 5), [Passed, Passed]);
        assert_eq!(duplicate_during(&[], once(), tag, 0), [Passed, Passed]);
    }
}

#[test]
fn a_send_that_is_repeated_claims_no_call() {
    let mut attempt = Attempt::of_steps(2);
    attempt.step(&[exactly(1, "/pay")], &["/pay"]);
    attempt.send();
    attempt.receive(attempt.call("/pay", Tag::Step(0)));
    attempt.seen.steps.begin_send(attempt.last_step(), attempt.now);
    attempt.expect(&[exactly(0, "/pay")], false);
    attempt.end_step();
    assert_eq!(attempt.seen.step_verdicts(), [Failed, Passed]);
}

#[test]
fn a_later_only_allows_just_the_late_calls_that_their_own_step_expects() {
    for (path, verdict) in [("/pay", Passed), ("/mail", Failed)] {
        let mut attempt = Attempt::of_steps(2);
        attempt.step(&[at_least(1, "/pay")], &["/pay"]);
        attempt.send();
        attempt.receive(attempt.call(path, Tag::Step(0)));
        attempt.expect(&[], true);
        attempt.end_step();
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn a_call_after_the_end_breaks_a_bound_an_order_or_an_only_of_any_step() {
    let ordered = [at_least(1, "/check"), at_least(1, "/pay").after(0)];
    let once = [exactly(1, "/check")];
    for (entries, only) in [(&ordered[..], false), (&once, false), (&ordered[1..1], true)] {
        for later_steps in [0, 2] {
            let mut attempt = Attempt::of_steps(1 + later_steps);
            attempt.send();
            for path in ["/check", "/pay"].into_iter().filter(|_| !only) {
                attempt.receive(attempt.call(path, Tag::Step(0)));
            }
            attempt.expect(entries, only);
            attempt.end_step();
            for _ in 0..later_steps {
                attempt.step(&[], &[]);
            }
            assert_eq!(attempt.seen.steps.calls.take_calls().len(), if only { 0 } else { 2 });
            assert_eq!(attempt.verdict(), Passed);
            assert!(attempt.seen.has_open_windows());
            attempt.receive(attempt.call("/check", Tag::Step(0)));
            assert_eq!(attempt.verdict(), Failed, "{entries:?}");
        }
    }
    assert!(!Attempt::of_one_step(&[at_least(1, "/pay")], &["/pay"]).seen.has_open_windows());
}

#[test]
fn a_call_after_the_end_does_not_mend_a_count() {
    let one_or_three = Entry { count: (Comparison::Ne, 1), ..exactly(0, "/pay") };
    for (entry, before) in [(at_least(1, "/pay").within(9), &[][..]), (one_or_three, &["/pay"])] {
        let mut attempt = Attempt::of_one_step(&[entry], before);
        attempt.receive(attempt.call("/pay", Tag::Step(0)));
        assert_eq!(attempt.verdict(), Failed);
    }
}

#[test]
fn a_step_that_failed_on_a_missing_call_stays_failed_with_its_later_steps_unrun() {
    let mut attempt = Attempt::of_steps(2);
    attempt.step(&[exactly(1, "/pay")], &[]);
    attempt.receive(attempt.call("/pay", Tag::Step(0)));
    assert_eq!(attempt.verdict(), Failed);
    assert!(!attempt.seen.steps.may_go_on());
}

#[test]
fn a_step_that_was_denied_its_wait_reports_only_the_counts_that_waiting_could_not_help() {
    let deviations = |entry: Entry, paths: &[&str]| {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        for path in paths {
            attempt.receive(attempt.call(path, Tag::Step(0)));
        }
        attempt.expect(&[entry], false);
        attempt.seen.steps.end_step(attempt.last_step(), Err(super::span().error("out of time")));
        attempt.judgement().deviations.len()
    };
    assert_eq!(deviations(exactly(1, "/pay").within(5), &[]), 0);
    assert_eq!(deviations(exactly(1, "/pay"), &[]), 1);
    assert_eq!(deviations(exactly(0, "/pay").within(5), &["/pay"]), 1);
}

#[test]
fn a_within_that_was_not_watched_to_its_end_is_an_error() {
    for (entry, unwatched_after, verdict) in
        [(exactly(1, "/pay"), 4, Error), (exactly(1, "/pay"), 5, Passed), (at_least(1, "/pay"), 4, Passed)]
    {
        let deadline = entry.count.0 == Comparison::Eq;
        let mut attempt = Attempt::of_one_step(&[entry.within(5)], &["/pay"]);
        assert_eq!(attempt.seen.last_deadline(), deadline.then(|| attempt.now + Duration::from_secs(5)));
        attempt.wait(unwatched_after);
        attempt.seen.unwatched_since = Some(attempt.now);
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn a_within_keeps_an_only_and_an_order_open() {
    let soon = at_least(1, "/check").within(5);
    for (entries, only) in [(vec![soon.clone()], true), (vec![soon, at_least(0, "/pay").after(0)], false)] {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        attempt.expect(&entries, only);
        assert_eq!(attempt.seen.last_deadline(), Some(attempt.now + Duration::from_secs(5)));
    }
}

#[test]
fn a_call_that_would_break_an_earlier_bound_and_is_not_counted_there_gets_a_warning() {
    let claim = [exactly(1, "/pay")];
    for (tag, second, warnings) in
        [(Tag::Step(0), &claim[..], 1), (Tag::None, &[], 1), (Tag::None, &claim, 0), (Tag::Step(1), &[], 0)]
    {
        let mut attempt = Attempt::of_steps(2);
        attempt.step(&claim, &["/pay"]);
        attempt.send();
        attempt.receive(attempt.call("/pay", tag));
        attempt.expect(second, false);
        attempt.end_step();
        let judgement = attempt.judgement();
        assert_eq!((judgement.verdict(), judgement.warnings.len()), (Passed, warnings), "{tag:?}");
    }
}

#[test]
fn a_forbidden_call_of_a_send_that_is_repeated_gets_a_warning() {
    for (entry, only, warnings) in
        [(exactly(0, "/pay"), false, 1), (exactly(2, "/pay"), false, 0), (exactly(0, "/b"), true, 1)]
    {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        attempt.receive(attempt.call("/pay", Tag::Step(0)));
        attempt.expect(&[entry], only);
        attempt.seen.steps.begin_send(attempt.last_step(), attempt.now);
        assert_eq!(attempt.judgement().warnings.len(), warnings);
    }
}

#[test]
fn a_test_tells_whether_it_had_a_call_and_whether_its_last_step_expects_one() {
    let mut attempt = Attempt::of_steps(2);
    attempt.step(&[exactly(0, "/pay")], &[]);
    assert!(!attempt.seen.steps.calls.has_had_a_call());
    attempt.step(&[exactly(1, "/mail")], &["/mail"]);
    assert!(attempt.seen.steps.calls.has_had_a_call());
    let is_expected = |path| attempt.seen.steps.calls.is_expected_by_last_step(&attempt.call(path, Tag::None));
    assert_eq!(["/mail", "/pay"].map(is_expected), [true, false]);
}

#[test]
fn a_bound_stays_open_over_any_number_of_later_steps() {
    for (later_steps, verdict) in [(199, Failed), (200, Failed), (201, Passed)] {
        let mut attempt = Attempt::of_steps(1 + later_steps);
        attempt.step(&[exactly(0, "/pay").within(200)], &[]);
        for _ in 0..later_steps {
            attempt.step(&[], &[]);
        }
        attempt.receive(attempt.call("/pay", Tag::Test));
        assert_eq!(attempt.verdict(), verdict, "{later_steps}");
    }
}

#[test]
fn a_call_counts_by_its_head_or_as_soon_as_its_body_has_come() {
    for reads_body in [false, true] {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        let call = Arc::new(attempt.open_call("/pay", Tag::Step(0)));
        attempt.receive(call.clone());
        attempt.seen.steps.calls.add(Vec::new());
        attempt.expect(&[Entry { reads_body, ..exactly(0, "/pay") }], false);
        if reads_body {
            call.body.set(Body::whole("5")).unwrap();
            attempt.seen.steps.calls.add(Vec::new());
        }
        attempt.end_step();
        assert_eq!(attempt.verdict(), Failed);
    }
}
