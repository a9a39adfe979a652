//! Watches one site for late calls and strays. It forgets an iteration once its calls have had their time.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::score::{Key, LoadResults};
use crate::environment::Strays;
use crate::limits;
use crate::model::{Call, Case, Summary, Test, Verdict};
use crate::pattern::{Count, RequestSpec, Route};
use crate::run::afterlife::{EndedAttempt, STRAY_HELP};
use crate::run::record::EvidenceBuilder;
use crate::run::site::RunningEnvironment;
use crate::run::{Engine, judge};
use crate::source::{Diagnostic, Span};

pub struct LateCallMonitor {
    /// In the order of their ends, each with whether its test had passed.
    ended: RefCell<VecDeque<(EndedAttempt, bool)>>,
    guarded: Vec<WatchedRoute>,
}

/// Calls of which one more could change a verdict.
struct WatchedRoute {
    /// `None` for any.
    service: Option<String>,
    route: Route,
    span: Span,
}

impl LateCallMonitor {
    pub fn new(site: &RunningEnvironment, cases: &[Case]) -> Self {
        Self { ended: RefCell::default(), guarded: cases.iter().flat_map(|case| guarded(site, &case.test)).collect() }
    }

    pub fn keep(&self, afterlife: EndedAttempt, has_passed: bool) {
        self.ended.borrow_mut().push_back((afterlife, has_passed));
    }

    pub fn window_end(&self) -> Option<Instant> {
        self.ended.borrow().iter().filter(|(_, has_passed)| *has_passed).flat_map(|(it, _)| it.window_end()).max()
    }

    pub fn review(&self, engine: &Engine, site: &RunningEnvironment, score: &mut LoadResults, is_the_end: bool) {
        let (router, settle, now) = (&site.instance.router, site.instance.environment.settle, Instant::now());
        let is_over = |(afterlife, _): &mut (EndedAttempt, bool)| {
            // Where calls go by time, the latest test gets them until the next one starts.
            is_the_end
                || afterlife.ended.max(afterlife.window_end()).is_some_and(|end| end + settle <= now)
                    && !Arc::ptr_eq(&afterlife.logs[0], &router.current())
        };
        while let Some((mut afterlife, has_passed)) = self.ended.borrow_mut().pop_front_if(is_over) {
            afterlife.logs.iter().for_each(|log| router.close(log));
            let revision = has_passed.then(|| afterlife.revision(&Strays::default())).flatten();
            if let Some(revision) = revision.filter(|revision| revision.verdict().is_bad()) {
                *score.counts.of(Verdict::Passed) -= 1;
                *score.counts.of(revision.verdict()) += 1;
                let key = Key::of(revision.error.as_deref(), &revision.deviations);
                score.blame(Some(&afterlife.logs[0].owner), key, || revision);
            }
        }
        let Strays { calls, overflowed } = router.take_strays();
        for breach in judge::breaches(calls.iter().map(|(call, _)| call)) {
            score.blame(None, Key::of(None, std::slice::from_ref(&breach)), || {
                let deviation =
                    EvidenceBuilder::of_failure(&engine.secrets.borrow().with(&site.secrets)).deviation(breach);
                Summary { deviations: vec![deviation], ..Summary::default() }
            });
        }
        let mut blame = |problem: Diagnostic, call: Option<&Arc<Call>>| {
            score.blame(None, Key::of_error(&problem.message), || {
                let mut secrets = engine.secrets.borrow().with(&site.secrets);
                call.into_iter().for_each(|call| secrets.learn(&call.head.headers));
                let recorder = EvidenceBuilder::of_failure(&secrets);
                let calls = Vec::from_iter(call.map(|call| recorder.call(call, false)));
                let help = format!("{STRAY_HELP}; for a late call, raise `within` or `settle`");
                Summary { calls, ..recorder.failure(problem.help(help).into()) }
            });
        };
        if overflowed {
            blame(Diagnostic::error(format!("more calls came without a tag than {}", limits::KEPT_STRAYS)), None);
        }
        for (call, _) in calls.iter().filter(|(_, counts)| *counts) {
            let touched = self.guarded.iter().find(|it| it.covers(call));
            if touched.is_some() || call.mock_error.get().is_some() {
                let how = if call.is_miss() { "matched no fixture" } else { "may have changed a verdict" };
                let (what, service) = (call.headline(), &call.service);
                let message = format!("{what} reached `{service}` without the tag of an open iteration, and {how}");
                blame(Diagnostic { span: touched.map(|it| it.span.clone()), ..Diagnostic::error(message) }, Some(call));
            }
        }
    }
}

impl WatchedRoute {
    fn covers(&self, call: &Call) -> bool {
        self.service.as_ref().is_none_or(|id| **id == *call.service) && self.route.matches(&call.head)
    }
}

/// What differs between iterations, such as a body or a path with a placeholder, is taken to match anything.
fn guarded(site: &RunningEnvironment, test: &Test) -> Vec<WatchedRoute> {
    let on_route = |service, request: &RequestSpec| WatchedRoute {
        route: request.steady_route(site.seams.schema(service).ok().flatten()),
        service: Some(service.name.clone()),
        span: request.span.clone(),
    };
    let checks = || test.all_steps().map(|step| &step.calls).chain([&test.calls]);
    let is_open_ended = |count: &_| Count::new(Clone::clone(count)).is_ok_and(|count| !count.has_upper_bound);
    let bounded = checks().flat_map(|calls| {
        let is_ordered = calls.entries.iter().any(|entry| !entry.after.is_empty());
        calls.entries.iter().filter(move |entry| is_ordered || !entry.count.as_ref().is_none_or(is_open_ended))
    });
    let own = test.fixtures.iter().flat_map(|(service, list)| list.iter().map(|it| on_route(service, &it.when)));
    let anything = |only: &Span| WatchedRoute { service: None, route: Route::default(), span: only.clone() };
    let counted = bounded.map(|entry| on_route(&entry.service, &entry.request));
    counted.chain(own).chain(checks().flat_map(|calls| &calls.only).map(anything)).collect()
}
