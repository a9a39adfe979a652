//! The calls of one step.

use crate::judge::WindowOf;
use std::sync::Arc;
use std::time::Duration;

use super::{Attempt, Entry, at_least, at_most, exactly, sequence, span};
use crate::contract::{Contract, Document};
use crate::judge::{CallWindow, ExpectedCalls, Progress, StepSequence, judge_calls, judge_strays};
use crate::message::{Body, Gap, Headers, Method, RequestHead};
use crate::model::Verdict::{Error, Failed, Passed};
use crate::model::{Call, MockError, Tag};

#[test]
fn a_count_is_of_the_calls_that_match() {
    for (entry, verdicts) in [
        (exactly(0, "/pay"), [Passed, Failed, Failed]),
        (exactly(1, "/pay"), [Failed, Passed, Failed]),
        (at_least(1, "/pay"), [Failed, Passed, Passed]),
        (at_most(1, "/pay"), [Passed, Passed, Failed]),
        (exactly(1, "/pay").within(5), [Failed, Passed, Failed]),
    ] {
        let paths = ["/other", "/pay", "/pay"];
        let verdict = |calls| Attempt::of_one_step(std::slice::from_ref(&entry), &paths[..=calls]).verdict();
        assert_eq!([0, 1, 2].map(verdict), verdicts, "{entry:?}");
    }
}

#[test]
fn a_call_to_another_service_does_not_count() {
    let mut attempt = Attempt::of_steps(1);
    attempt.send();
    attempt.receive(Call { service: "shop".into(), ..attempt.call("/pay", Tag::Step(0)) });
    attempt.expect(&[at_least(1, "/pay")], false);
    attempt.end_step();
    assert_eq!(attempt.verdict(), Failed);
}

#[test]
fn each_entry_has_its_own_deadline() {
    for (seconds, verdict) in [(2, Passed), (3, Failed)] {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        attempt.expect(&[at_least(1, "/pay").within(2), at_least(1, "/pay").within(9)], false);
        attempt.wait(seconds);
        attempt.receive(attempt.call("/pay", Tag::Step(0)));
        attempt.end_step();
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn after_puts_all_calls_of_one_entry_before_any_of_the_other() {
    let entries = [at_least(1, "/check"), at_least(1, "/pay").after(0)];
    let verdict = |paths: &[&str]| Attempt::of_one_step(&entries, paths).verdict();
    assert_eq!(verdict(&["/check", "/check", "/pay", "/pay"]), Passed);
    assert_eq!(verdict(&["/pay", "/check"]), Failed);
    assert_eq!(verdict(&["/check", "/pay", "/check", "/pay"]), Failed);
    let itself = [at_least(1, "/pay"), at_least(1, "/pay").after(0)];
    assert_eq!(Attempt::of_one_step(&itself, &["/pay"]).verdict(), Failed);
}

#[test]
fn only_forbids_what_no_entry_is_sure_to_mention_but_the_tests_own_request() {
    for (path, body, is_own, verdict) in [
        ("/pay", "5", false, Passed),
        ("/b", "5", false, Failed),
        ("/b", "5", true, Passed),
        ("/pay", "[]", false, Failed),
    ] {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        attempt.receive(Call { is_own, ..attempt.call_with(path, Tag::Step(0), Body::whole(body)) });
        attempt.expect(&[at_least(0, "/pay").reading_the_body()], true);
        attempt.end_step();
        assert_eq!(attempt.verdict(), verdict, "{path} {body}");
    }
}

#[test]
fn a_call_that_may_match_is_an_error_where_the_verdict_depends_on_it() {
    let verdict = |entries: &[Entry], doubtful: usize| {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        attempt.receive(attempt.call("/check", Tag::Step(0)));
        attempt.receive(attempt.call("/pay", Tag::Step(0)));
        for _ in 0..doubtful {
            attempt.receive(attempt.call_with("/pay", Tag::Step(0), Body::whole(r#""5""#)));
        }
        attempt.expect(entries, false);
        attempt.end_step();
        attempt.verdict()
    };
    let some = at_least(1, "/pay").reading_the_body();
    assert_eq!(verdict(&[exactly(1, "/pay").reading_the_body()], 1), Error);
    assert_eq!(verdict(&[exactly(2, "/pay").reading_the_body()], 1), Failed);
    assert_eq!(verdict(&[at_most(3, "/pay").reading_the_body()], 2), Passed);
    assert_eq!(verdict(&[at_most(3, "/pay").reading_the_body()], 3), Error);
    assert_eq!(verdict(std::slice::from_ref(&some), 1), Passed);
    assert_eq!(verdict(&[at_least(1, "/check"), some.clone().after(0)], 1), Error);
    assert_eq!(verdict(&[some, at_least(0, "/mail").after(0)], 1), Error);
}

#[test]
fn a_body_is_waited_for_and_one_that_cannot_be_seen_is_an_error() {
    let unfinished = Body::unfinished("5".into());
    for (body, verdict) in
        [(None, Error), (Some(unfinished), Error), (Some(Body::whole("5")), Failed), (Some(Body::whole("6")), Passed)]
    {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        let call = Arc::new(attempt.open_call("/pay", Tag::Step(0)));
        attempt.receive(call.clone());
        attempt.expect(&[exactly(0, "/pay").reading_the_body()], false);
        assert!(matches!(progress(&mut attempt, true), Progress::WaitUntil(_)));
        if let Some(body) = body {
            call.body.set(body).unwrap();
        }
        attempt.seen.steps.calls.add(Vec::new());
        attempt.end_step();
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn a_miss_fails_and_a_broken_fixture_is_an_error_whenever_it_turns_out() {
    let errors = || [(MockError::Miss(None, None), Failed), (MockError::Broken(span().error("no such value")), Error)];
    for (error, verdict) in errors() {
        let mut attempt = Attempt::of_steps(2);
        attempt.send();
        let call = Arc::new(attempt.open_call("/pay", Tag::None));
        attempt.receive(call.clone());
        attempt.end_step();
        attempt.step(&[], &[]);
        call.mock_error.set(error).unwrap();
        assert_eq!(attempt.verdict(), verdict);
        assert_eq!(attempt.seen.step_verdicts(), [Failed, Passed]);
        assert_eq!(judge_calls(&[call]).verdict(), verdict);
    }
    let mut attempt = Attempt::of_steps(1);
    attempt.send();
    attempt.receive(attempt.miss(Tag::Step(0)));
    attempt.end_step();
    assert_eq!(attempt.verdict(), Failed);
}

#[test]
fn the_calls_of_the_whole_test_count_over_all_steps_and_after_them() {
    let mut attempt = Attempt::of(sequence(2, true));
    attempt.step(&[], &["/pay"]);
    attempt.step(&[], &["/pay"]);
    let window = attempt.window(&[exactly(2, "/pay")], false);
    attempt.seen.steps.calls.open_overall_window(window);
    attempt.seen.steps.end_overall_calls(Vec::new());
    assert_eq!(attempt.verdict(), Passed);
    attempt.stray(attempt.call("/pay", Tag::None));
    assert_eq!(attempt.verdict(), Error);
    attempt.strays.suspects.clear();
    attempt.receive(attempt.call("/pay", Tag::Test));
    assert_eq!(attempt.verdict(), Failed);
}

#[test]
fn a_zero_whose_path_is_one_slip_from_a_call_gets_a_warning() {
    let warnings = |entry, path| Attempt::of_one_step(&[entry], &[path]).judgement().warnings.len();
    assert_eq!(warnings(exactly(0, "/refunds"), "/refund"), 1);
    assert_eq!(warnings(exactly(0, "/refunds"), "/pay"), 0);
    assert_eq!(warnings(at_most(1, "/refunds"), "/refund"), 0);
}

fn progress(attempt: &mut Attempt, is_last_step: bool) -> Progress {
    attempt.seen.steps.calls.window(WindowOf::Step).unwrap().progress(attempt.now, is_last_step)
}

#[test]
fn a_step_waits_only_where_a_later_call_would_be_charged_to_something_else() {
    const STEP: Tag = Tag::Step(0);
    for (entry, tags, goes_by_time, is_last_step, expected) in [
        (at_least(1, "/pay"), &[][..], false, true, "waits"),
        (at_least(1, "/pay"), &[Tag::None], true, false, "met"),
        (exactly(1, "/pay"), &[STEP, STEP], true, false, "failed"),
        (exactly(1, "/pay"), &[STEP], true, false, "met"),
        (exactly(1, "/pay"), &[Tag::Test], true, true, "met"),
        (exactly(1, "/pay"), &[Tag::Test], false, false, "waits"),
        (exactly(2, "/pay"), &[Tag::Test, STEP], false, false, "waits"),
        (exactly(2, "/pay"), &[Tag::None, STEP], true, true, "waits"),
        (exactly(0, "/pay"), &[], false, true, "met"),
        (exactly(0, "/pay"), &[], false, false, "waits"),
        (exactly(0, "/pay"), &[], true, true, "waits"),
    ] {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        for tag in tags {
            attempt.receive(attempt.call("/pay", *tag));
        }
        let counted = ExpectedCalls { goes_by_time, ..entry.clone().within(5).expected(attempt.now) };
        attempt.seen.steps.calls.open_window(CallWindow::new(vec![counted], None, attempt.now));
        let expected = match expected {
            "waits" => Progress::WaitUntil(attempt.now + Duration::from_secs(5)),
            "met" => Progress::Met,
            _ => Progress::Failed,
        };
        assert_eq!(progress(&mut attempt, is_last_step), expected, "{entry:?} after {tags:?}");
        attempt.wait(5);
        let holds = tags.len() == entry.count.1;
        assert_eq!(progress(&mut attempt, is_last_step), if holds { Progress::Met } else { Progress::Failed });
    }
}

#[test]
fn a_capture_gets_the_first_call_that_matched_in_time() {
    let mut attempt = Attempt::of_steps(1);
    attempt.send();
    attempt.expect(&[at_least(1, "/pay"), at_least(0, "/mail")], false);
    for target in ["/pay?first", "/pay?second"] {
        attempt.receive(attempt.call(target, Tag::Step(0)));
    }
    attempt.seen.steps.calls.window(WindowOf::Step).unwrap().close(true);
    attempt.receive(attempt.call("/mail", Tag::Step(0)));
    let counters = &attempt.seen.steps.calls.window(WindowOf::Step).unwrap().counters;
    let firsts: Vec<_> = counters.iter().map(|counter| Some(counter.first.as_ref()?.head.target())).collect();
    assert_eq!(firsts, [Some("/pay?first"), None]);
    assert_eq!(attempt.seen.steps.calls.calls().len(), 3);
}

#[test]
fn each_step_has_its_own_number() {
    let mut steps = StepSequence::default();
    assert_eq!([steps.begin_step(None), steps.begin_step(None)], [0, 1]);
}

#[test]
fn a_breach_of_a_contract_fails_its_step_or_else_the_run() {
    let value = serde_json::json!({"openapi": "3.1.0", "paths": {"/pay": {"post": {"responses": {"200": {}}}}}});
    let document = Document { value, broken_references: Vec::new(), locate: Box::new(|_| span()) };
    let contract = Some(Arc::new(Contract::compile(document).unwrap()));
    for (path, verdict) in [("/pay", Passed), ("/other", Failed)] {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        let call =
            Arc::new(Call { contract: contract.clone(), ..attempt.call_with(path, Tag::Step(0), Body::default()) });
        attempt.receive(call.clone());
        attempt.end_step();
        assert_eq!((attempt.verdict(), attempt.seen.step_verdicts()), (verdict, vec![verdict]));
        attempt.strays.ignored.push(call);
        assert_eq!(judge_strays(&attempt.strays).verdict(), verdict);
    }
}

#[test]
fn a_contract_that_cannot_be_checked_is_an_error_and_no_pass() {
    let body = serde_json::json!({"content": {"application/json": {"schema": {"type": "object"}}}});
    let operation = serde_json::json!({"requestBody": body, "responses": {"200": {}}});
    let value = serde_json::json!({"openapi": "3.1.0", "paths": {"/pay": {"post": operation}}});
    let document = Document { value, broken_references: Vec::new(), locate: Box::new(|_| span()) };
    let contract = Some(Arc::new(Contract::compile(document).unwrap()));
    let headers = Headers::new(|| [("content-type", &b"application/json"[..])].into_iter());
    let head = RequestHead::new(Method::POST, "/pay", headers);
    let too_large = Body { gap: Some(Gap::TooLarge), ..Body::whole("{") };
    let mut attempt = Attempt::of_steps(1);
    attempt.send();
    attempt.receive(Call { contract, head, ..attempt.call_with("/pay", Tag::Step(0), too_large) });
    attempt.end_step();
    assert_eq!(attempt.verdict(), Error);
}

#[test]
fn a_cleanup_is_judged_if_it_has_a_step_or_only_a_call() {
    let mut unrun = Attempt::of_one_step(&[], &[]);
    unrun.seen.cleanup.plan(1);
    let mut missed = Attempt::of_one_step(&[], &[]);
    let miss = Arc::new(missed.miss(Tag::None));
    missed.seen.cleanup.calls.add(vec![miss]);
    assert_eq!([unrun.verdict(), missed.verdict()], [Error, Failed]);
}
