//! Calls that belong to no test.

use std::sync::Arc;

use super::{Attempt, Entry, SERVICE, at_least, at_most, exactly, span};
use crate::judge::WatchedRoutes;
use crate::model::Verdict::{Error, Passed};
use crate::model::{Call, Tag};
use crate::pattern::Route;

#[test]
fn a_stray_is_an_error_for_a_test_whose_verdict_it_could_change() {
    let verdict = |entries: &[Entry], strays: &[&str]| {
        let mut attempt = Attempt::of_one_step(entries, &["/check", "/pay"]);
        for path in strays {
            attempt.stray(attempt.call(path, Tag::None));
        }
        attempt.verdict()
    };
    assert_eq!(verdict(&[exactly(1, "/pay")], &["/pay"]), Error);
    assert_eq!(verdict(&[exactly(1, "/pay")], &["/mail"]), Passed);
    assert_eq!(verdict(&[at_least(1, "/pay")], &["/pay"]), Passed);
    assert_eq!(verdict(&[at_most(3, "/pay")], &["/pay", "/pay"]), Passed);
    assert_eq!(verdict(&[at_most(3, "/pay")], &["/pay", "/pay", "/pay"]), Error);
    let ordered = [at_least(1, "/check"), at_least(1, "/pay").after(0), at_least(0, "/mail")];
    assert_eq!(["/check", "/pay", "/mail"].map(|path| verdict(&ordered, &[path])), [Error, Error, Passed]);
}

#[test]
fn only_is_touched_by_the_strays_that_it_would_forbid() {
    for (path, verdict) in [("/pay", Passed), ("/mail", Error)] {
        let mut attempt = Attempt::of_steps(1);
        attempt.send();
        attempt.expect(&[at_least(0, "/pay")], true);
        attempt.end_step();
        attempt.stray(attempt.call(path, Tag::None));
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn a_stray_concerns_the_steps_that_were_sent_before_it_unless_a_later_one_claims_it() {
    let verdict = |first: Entry, second: Entry, after_steps: usize| {
        let mut attempt = Attempt::of_steps(2);
        for (done, entry) in [first, second].into_iter().enumerate() {
            if done == after_steps {
                attempt.stray(attempt.call("/pay", Tag::None));
            }
            attempt.step(&[entry], &[]);
        }
        if after_steps == 2 {
            attempt.stray(attempt.call("/pay", Tag::None));
        }
        attempt.verdict()
    };
    let by_moment = |first: Entry, second: Entry| [0, 1, 2].map(|steps| verdict(first.clone(), second.clone(), steps));
    assert_eq!(by_moment(exactly(0, "/pay"), exactly(0, "/mail")), [Passed, Error, Error]);
    assert_eq!(by_moment(exactly(0, "/pay"), at_least(0, "/pay")), [Passed, Error, Passed]);
    assert_eq!(by_moment(exactly(0, "/mail"), exactly(0, "/pay")), [Passed, Passed, Error]);
}

#[test]
fn a_stray_that_misses_concerns_every_test_that_had_started() {
    let mut attempt = Attempt::of_one_step(&[], &[]);
    attempt.stray(attempt.miss(Tag::None));
    assert_eq!(attempt.verdict(), Error);
    attempt.wait(1);
    attempt.seen.started = attempt.now;
    assert_eq!(attempt.verdict(), Passed);
    attempt.strays.has_overflowed = true;
    assert_eq!(attempt.verdict(), Error);
}

#[test]
fn a_stray_that_an_own_fixture_would_have_answered_is_an_error() {
    for (path, seconds_after_end, verdict) in [("/pay", 0, Error), ("/pay", 1, Passed), ("/mail", 0, Passed)] {
        let mut attempt = Attempt::of_one_step(&[], &[]);
        attempt.seen.own_fixtures.push((SERVICE.to_owned(), exactly(0, "/pay").pattern()));
        attempt.seen.ended = Some(attempt.now);
        attempt.wait(seconds_after_end);
        attempt.stray(attempt.call(path, Tag::None));
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn an_untagged_call_of_a_later_test_is_an_error_inside_an_open_bound() {
    for (bound, path, seconds, verdict) in
        [(0, "/pay", 5, Error), (0, "/pay", 6, Passed), (0, "/mail", 5, Passed), (1, "/pay", 5, Passed)]
    {
        let mut attempt = Attempt::of_one_step(&[at_most(bound, "/pay").within(5)], &[]);
        attempt.wait(seconds);
        attempt.seen.calls_of_later_tests.push(Arc::new(attempt.call(path, Tag::None)));
        assert_eq!(attempt.verdict(), verdict);
    }
}

#[test]
fn under_load_a_stray_matters_if_it_misses_or_is_on_a_watched_route() {
    let mut watched = WatchedRoutes::default();
    watched.add(Some(SERVICE), Route::exact(None, "/pay"), &span());
    let mut attempt = Attempt::of_steps(0);
    attempt.stray(attempt.call("/mail", Tag::None));
    attempt.stray(Call { service: "shop".into(), ..attempt.call("/pay", Tag::None) });
    assert_eq!(watched.judge(&attempt.strays).len(), 0);
    attempt.stray(attempt.call("/pay", Tag::None));
    attempt.stray(attempt.miss(Tag::None));
    attempt.strays.has_overflowed = true;
    let verdicts: Vec<_> = watched.judge(&attempt.strays).iter().map(|judgement| judgement.verdict()).collect();
    assert_eq!(verdicts, [Error; 3]);
}
