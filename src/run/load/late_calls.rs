//! Watches one copy of an environment for late calls and strays. It forgets an iteration once its calls have had their time.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::results::LoadResults;
use crate::judge::{Judgement, RunError, WatchedRoutes, judge_strays};
use crate::model::{CallCheck, Case, Reference, Strays, Test, Verdict};
use crate::pattern::{Count, RequestSpec, Route};
use crate::run::case::EndedAttempt;
use crate::run::engine::Engine;
use crate::run::pool::incident_of;
use crate::run::running::RunningEnvironment;

pub struct LateCallMonitor {
    /// In the order of their ends, each with whether it is of the warm-up.
    ended: RefCell<VecDeque<(EndedAttempt, bool)>>,
    watched: WatchedRoutes,
}

impl LateCallMonitor {
    pub fn new(copy: &RunningEnvironment, cases: &[Case]) -> Self {
        let mut watched = WatchedRoutes::default();
        for case in cases {
            watch_routes_of(&case.test, copy, &mut watched);
        }
        watch_routes_of(&copy.instance.environment.hooks_as_test(), copy, &mut watched);
        Self { ended: RefCell::default(), watched }
    }

    pub fn keep(&self, attempt: EndedAttempt, is_warmup: bool) {
        self.ended.borrow_mut().push_back((attempt, is_warmup));
    }

    pub fn last_deadline(&self) -> Option<Instant> {
        let ended = self.ended.borrow();
        ended
            .iter()
            .filter(|(attempt, _)| attempt.verdict == Verdict::Passed)
            .filter_map(|(attempt, _)| attempt.seen.last_deadline())
            .max()
    }

    /// Judges again the iterations whose time is over, and the strays so far.
    pub fn review_those_due(&self, engine: &Engine, copy: &RunningEnvironment, results: &mut LoadResults) {
        let now = Instant::now();
        let is_due = |(attempt, _): &mut (EndedAttempt, bool)| {
            let open_until = attempt.seen.ended.max(attempt.seen.last_deadline());
            // Where calls go by time, the latest test gets them until the next one starts.
            open_until.is_some_and(|end| end + copy.instance.environment.settle <= now)
                && !Arc::ptr_eq(&attempt.logs[0], &copy.instance.router.current())
        };
        while let Some(attempt) = self.ended.borrow_mut().pop_front_if(is_due) {
            review(engine, copy, attempt, results);
        }
        self.review_strays(engine, copy, results);
    }

    /// `unwatched_since` is from the wait for late calls.
    pub fn review_all(
        self,
        engine: &Engine,
        copy: &RunningEnvironment,
        results: &mut LoadResults,
        unwatched_since: Option<Instant>,
    ) {
        for (mut attempt, is_warmup) in self.ended.take() {
            attempt.seen.unwatched_since = unwatched_since;
            review(engine, copy, (attempt, is_warmup), results);
        }
        self.review_strays(engine, copy, results);
    }

    fn review_strays(&self, engine: &Engine, copy: &RunningEnvironment, results: &mut LoadResults) {
        let strays = copy.instance.router.take_strays();
        let breaches = judge_strays(&strays).deviations.into_iter();
        let of_breaches = breaches.map(|breach| Judgement { deviations: vec![breach], ..Judgement::default() });
        for judgement in of_breaches.chain(self.watched.judge(&strays)) {
            if let Some(cause) = results.blame(None, &judgement) {
                let calls = match &judgement.error {
                    Some(RunError::StrayUnderLoad { call, .. }) => std::slice::from_ref(call),
                    _ => &[],
                };
                results.add_evidence(cause, *incident_of(engine, &judgement, calls));
            }
        }
    }
}

fn review(
    engine: &Engine,
    copy: &RunningEnvironment,
    (mut attempt, is_warmup): (EndedAttempt, bool),
    results: &mut LoadResults,
) {
    let review = attempt.review(&copy.instance.router, &Strays::default());
    let verdict = review.judgement.verdict();
    if attempt.verdict == Verdict::Passed && verdict.is_bad() {
        results.count(verdict, Some(Verdict::Passed), is_warmup);
        if let Some(cause) = results.blame(Some(attempt.name()), &review.judgement) {
            results.add_evidence(cause, attempt.revision(engine, &review).findings);
        }
    }
}

/// What differs between iterations, such as a body or a path with a placeholder, is taken to match anything.
fn watch_routes_of(test: &Test, copy: &RunningEnvironment, watched: &mut WatchedRoutes) {
    let route_of = |service: &Reference, request: &RequestSpec| {
        copy.instance.drivers.driver(service).map(|driver| driver.steady_route(request)).unwrap_or_default()
    };
    let is_open_ended = |entry: &CallCheck| {
        entry
            .count
            .clone()
            .is_none_or(|count| count.is_bound() && Count::new(count).is_ok_and(|count| !count.has_upper_bound))
    };
    for calls in test.all_call_checks() {
        let is_ordered = calls.entries.iter().any(|entry| !entry.after.is_empty());
        for CallCheck { service, request, .. } in
            calls.entries.iter().filter(|entry| is_ordered || !is_open_ended(entry))
        {
            watched.add(Some(&service.name), route_of(service, request), &request.span);
        }
    }
    for (service, fixtures) in &test.fixtures {
        for fixture in fixtures {
            watched.add(Some(&service.name), route_of(service, &fixture.when), &fixture.when.span);
        }
    }
    for only in test.all_call_checks().flat_map(|calls| &calls.only) {
        watched.add(None, Route::default(), only);
    }
}
