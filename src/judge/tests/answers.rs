//! Answers, captures, and what makes a list of steps a pass.

use std::time::Duration;

use super::{Attempt, exactly, sequence, span};
use crate::judge::answer::{self, Answer, Captured};
use crate::judge::{Deviation, Judgement, RunError};
use crate::message::grpc::Code;
use crate::message::{Body, Headers, Response, Status};
use crate::model::Verdict::{Error, Failed, Passed};
use crate::model::{Capture, Certainty, Tag};
use crate::pattern::{Check, Comparison, Pattern, Plain, Subject, View};
use crate::template::Expr;

fn response(status: Status, body: Body) -> Response {
    Response { status, headers: Headers::default(), body, elapsed: Duration::ZERO }
}

/// `None` if the answer cannot be judged.
fn count_deviations(checks: &[Check], status: Status, body: Body) -> Option<usize> {
    let response = response(status, body);
    let answer = Answer { status, view: &View::of_response(&response, &Plain), is_after_redirect: false };
    answer::deviations(checks, &answer, &span()).ok().map(|deviations| deviations.len())
}

fn wrong_answer() -> Vec<Deviation> {
    vec![Deviation::Unsuccessful { status: Status::Http(500), step: span(), is_after_redirect: false }]
}

#[test]
fn a_status_that_is_not_expected_must_be_a_successful_one() {
    let body = [Check::new("body", Subject::whole_json(), Pattern::equal_to(5, &span()))];
    let status = [Check::new("status", Subject::Status, Pattern::equal_to(404, &span()))];
    for successful in [Status::Http(200), Status::Http(399), Status::Grpc(Code::OK), Status::Exit(0)] {
        assert_eq!(count_deviations(&body, successful, Body::whole("5")), Some(0));
    }
    for other in [Status::Http(199), Status::Http(400), Status::Grpc(Code::named("5").unwrap()), Status::Exit(1)] {
        assert_eq!(count_deviations(&body, other, Body::whole("5")), Some(1));
    }
    assert_eq!(count_deviations(&status, Status::Http(404), Body::default()), Some(0));
    assert_eq!(count_deviations(&status, Status::Http(200), Body::default()), Some(1));
    assert_eq!(count_deviations(&body, Status::Http(500), Body::whole("6")), Some(2));
    assert_eq!(count_deviations(&body, Status::Http(200), Body::unfinished("5".into())), None);
}

#[test]
fn a_status_is_named_only_by_a_check_of_the_status_that_lists_it() {
    let names_it = |subject, comparison| {
        let check = Check::new("any", subject, Pattern::compare(comparison, 502, &span()));
        answer::names_status(&[check], Status::Http(502))
    };
    assert!(names_it(Subject::Status, Comparison::Eq));
    assert!(!names_it(Subject::Status, Comparison::Gte));
    assert!(!names_it(Subject::whole_json(), Comparison::Eq));
}

#[test]
fn a_required_capture_that_finds_nothing_is_a_deviation() {
    let capture = |from: &str, regex: Option<&str>, certainty, body: Option<Body>| {
        let capture = Capture {
            regex: regex.map(|text| text.parse().unwrap()),
            certainty,
            ..Capture::new("id", Subject::parse(from, false).unwrap(), &span())
        };
        let response = body.map(|body| response(Status::Http(200), body));
        let view = response.as_ref().map(|response| View::of_response(response, &Plain));
        match answer::capture(&capture, view.as_ref()) {
            Ok(Captured::Value(value)) => value.to_string(),
            Ok(Captured::Nothing) => "nothing".to_owned(),
            Ok(Captured::Absent) => "absent".to_owned(),
            Ok(Captured::Missed(_)) => "missed".to_owned(),
            Err(_) => "error".to_owned(),
        }
    };
    let body = || Some(Body::whole(r#"{"id": "a-7", "none": null, "list": []}"#));
    for (from, regex, body, if_required, otherwise) in [
        ("json.id", Some(r"-(\d)"), body(), r#""7""#, r#""7""#),
        ("json.id", Some(r"(\d*)"), body(), r#""7""#, r#""7""#),
        ("json.id", Some("(b)?"), body(), "missed", "nothing"),
        ("json.id", Some("b"), body(), "missed", "nothing"),
        ("json.other", None, body(), "missed", "nothing"),
        ("json.none", None, body(), "null", "nothing"),
        ("json.list", None, body(), "[]", "[]"),
        ("$.list[*]", None, body(), "missed", "[]"),
        ("json.id", None, Some(Body::whole("{")), "missed", "nothing"),
        ("json.id", None, Some(Body::unfinished("{".into())), "error", "nothing"),
        ("json.id", None, None, "missed", "nothing"),
    ] {
        assert_eq!(capture(from, regex, Certainty::Required, body.clone()), if_required, "{from}");
        assert_eq!(capture(from, regex, Certainty::Expected, body), otherwise, "{from}");
    }
}

#[test]
fn a_pass_needs_every_step_to_have_ended_or_been_excluded() {
    let mut attempt = Attempt::of_steps(3);
    attempt.step(&[], &[]);
    assert_eq!(attempt.verdict(), Error);
    attempt.seen.steps.exclude_step();
    attempt.send();
    assert_eq!(attempt.verdict(), Error);
    assert_eq!(attempt.seen.step_verdicts(), [Passed, Error]);
    attempt.end_step();
    assert_eq!(attempt.verdict(), Passed);
    assert!(attempt.seen.steps.may_go_on());
}

#[test]
fn a_pass_needs_the_calls_of_the_whole_test_to_have_been_judged() {
    for (captures, verdict) in [(Vec::new(), Passed), (wrong_answer(), Failed)] {
        let mut attempt = Attempt::of(sequence(1, true));
        attempt.step(&[], &[]);
        assert_eq!(attempt.verdict(), Error);
        attempt.seen.steps.end_overall_calls(captures);
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn only_the_last_send_of_a_step_counts() {
    let mut attempt = Attempt::of_steps(1);
    attempt.send();
    attempt.seen.steps.add_deviations(attempt.last_step(), wrong_answer());
    attempt.receive(attempt.call("/pay", Tag::Step(0)));
    assert!(attempt.seen.steps.has_deviated(0));
    attempt.seen.steps.begin_send(attempt.last_step(), attempt.now);
    attempt.expect(&[exactly(0, "/pay")], false);
    assert!(!attempt.seen.steps.has_deviated(0));
    attempt.end_step();
    assert_eq!(attempt.verdict(), Passed);
}

#[test]
fn a_wrong_answer_fails_its_step_and_stops_the_rest() {
    let mut attempt = Attempt::of_steps(3);
    attempt.step(&[], &[]);
    attempt.send();
    attempt.seen.steps.add_deviations(attempt.last_step(), wrong_answer());
    attempt.end_step();
    assert!(!attempt.seen.steps.may_go_on());
    assert_eq!(attempt.verdict(), Failed);
    assert_eq!(attempt.seen.step_verdicts(), [Passed, Failed]);
}

#[test]
fn what_stops_a_test_is_an_error() {
    let stops: [fn(&mut Attempt); 3] = [
        |attempt| _ = attempt.seen.steps.end_step(attempt.last_step(), Err(span().error("refused"))),
        |attempt| attempt.seen.steps.has_overflowed = true,
        |attempt| attempt.seen.halt = Some(RunError::Stopped(span().error("out of time"))),
    ];
    for (stop, cause) in stops.into_iter().zip(["refused", "more calls than can be kept", "out of time"]) {
        let mut attempt = Attempt::of_one_step(&[], &[]);
        stop(&mut attempt);
        assert!(attempt.judgement().error.unwrap().to_diagnostic().message.contains(cause));
    }
}

#[test]
fn a_failed_cleanup_fails_a_pass_and_is_only_noted_beside_a_failure() {
    for paths in [&[][..], &["/pay"]] {
        let mut attempt = Attempt::of_one_step(&[exactly(0, "/pay")], paths);
        attempt.seen.cleanup = sequence(1, false);
        attempt.seen.cleanup.begin_step(None);
        attempt.seen.cleanup.add_deviations(0, wrong_answer());
        attempt.seen.cleanup.end_step(0, Ok(()));
        let judgement = attempt.judgement();
        assert_eq!((judgement.verdict(), judgement.deviations.len()), (Failed, 1));
        assert_eq!(judgement.of_cleanup.is_some(), !paths.is_empty());
    }
}

#[test]
fn judgements_add_up_to_the_worse() {
    let mut judgement = Judgement::default();
    judgement.add(Judgement { deviations: wrong_answer(), ..Judgement::default() });
    assert_eq!(judgement.verdict(), Failed);
    judgement.add(Judgement::of_error(RunError::StepsNotRun));
    assert_eq!(judgement.verdict(), Error);
}

#[test]
fn a_default_stands_in_only_for_a_value_that_is_clearly_not_there() {
    let is_absent = |from: &str, appends: bool, body: &'static str| {
        let default = (!appends).then(|| Expr::constant(0));
        let capture = Capture { appends, default, ..Capture::new("id", Subject::parse(from, false).unwrap(), &span()) };
        let response = response(Status::Http(200), Body::whole(body));
        matches!(answer::capture(&capture, Some(&View::of_response(&response, &Plain))), Ok(Captured::Absent))
    };
    assert!(is_absent("json.next", false, "{}"));
    assert!(is_absent("$.items[*].id", true, r#"{"items": []}"#));
    assert!(!is_absent("json.next", true, "{}"));
    assert!(!is_absent("json.nxet", false, r#"{"next": 2}"#));
    assert!(!is_absent("json.next", false, "<html>"));
    assert!(!is_absent("json.next", false, "[1]"));
    assert!(!is_absent("$.itmes[*].id", true, r#"{"items": [{"id": 1}]}"#));
}

#[test]
fn a_capture_takes_its_default_only_where_no_near_name_is() {
    let headers = Headers::new(|| [("x-cursor", &b"b"[..])].into_iter());
    let response = Response { headers, ..response(Status::Http(200), Body::whole(r#"{"items": [{"next": 1}]}"#)) };
    let view = View::of_response(&response, &Plain);
    for (from, is_absent) in [
        ("json.other", true),
        ("json.itmes", false),
        ("headers.X-Other", true),
        ("headers.X-Curser", false),
        ("$.items[*].other", true),
        ("$.items[*].nxet", false),
    ] {
        let plain = Capture::new("cursor", Subject::parse(from, false).unwrap(), &span());
        let capture = Capture { default: Some(Expr::constant(0)), ..plain };
        assert_eq!(matches!(answer::capture(&capture, Some(&view)), Ok(Captured::Absent)), is_absent, "{from}");
    }
}
