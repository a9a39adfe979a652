//! Calls whose cause is not known. None is guessed at: a test that one could have failed ends in an error.

use std::sync::Arc;

use super::error::RunError;
use super::window::CallWindow;
use super::{Judgement, Observations};
use crate::model::{Call, Strays};
use crate::pattern::Route;
use crate::source::Span;

pub(super) fn ambiguous_for(seen: &Observations, strays: &Strays) -> Option<RunError> {
    if strays.has_overflowed {
        return Some(RunError::TooManyStrays);
    }
    if strays.suspects.is_empty() && seen.calls_of_later_tests.is_empty() {
        return None;
    }
    let suspects: Vec<&Arc<Call>> = strays.suspects.iter().filter(|call| call.arrived >= seen.started).collect();
    if let Some((call, span)) = seen.check_changed_by(&suspects).or_else(|| inside_open_bound(seen)) {
        return Some(RunError::AmbiguousStray { call, span: Some(span) });
    }
    let fits_own_fixture = |call: &Call| {
        seen.ended.is_none_or(|ended| call.arrived <= ended)
            && seen.own_fixtures.iter().any(|(service, when)| call.could_match(service, when))
    };
    let call = suspects.into_iter().find(|call| call.mock_error.get().is_some() || fits_own_fixture(call))?;
    Some(RunError::AmbiguousStray { call: call.clone(), span: None })
}

/// A call that a later test got for want of a tag, and that would break a bound whose `within` was still running.
fn inside_open_bound(seen: &Observations) -> Option<(Arc<Call>, Span)> {
    seen.windows().flat_map(CallWindow::bounds_with_deadlines).find_map(|(counter, deadline)| {
        let is_inside =
            |call: &&Arc<Call>| (seen.started..=deadline).contains(&call.arrived) && counter.could_match(call);
        let inside: Vec<_> = seen.calls_of_later_tests.iter().filter(is_inside).collect();
        let first = inside.first().filter(|_| counter.could_change_with(inside.len()))?;
        Some((Arc::clone(first), counter.expected.pattern.span.clone()))
    })
}

impl Observations {
    /// One of `calls` that could change the verdict if this test had caused it, and the check that it touches.
    pub fn check_changed_by(&self, calls: &[&Arc<Call>]) -> Option<(Arc<Call>, Span)> {
        if calls.is_empty() {
            return None;
        }
        self.steps.calls.changed_by(calls).or_else(|| self.cleanup.calls.changed_by(calls))
    }
}

/// Under load an iteration is forgotten after its time, so a stray is held against what any iteration checks.
#[derive(Default)]
pub struct WatchedRoutes(Vec<WatchedRoute>);

struct WatchedRoute {
    /// `None` for any.
    service: Option<String>,
    route: Route,
    span: Span,
}

impl WatchedRoutes {
    /// One more call on `route` could change the verdict of the check at `span`.
    pub fn add(&mut self, service: Option<&str>, route: Route, span: &Span) {
        self.0.push(WatchedRoute { service: service.map(str::to_owned), route, span: span.clone() });
    }

    /// One for each stray that matters.
    pub fn judge(&self, strays: &Strays) -> Vec<Judgement> {
        let error_of = |call: &Arc<Call>| {
            let covers = |watched: &&WatchedRoute| {
                watched.service.as_ref().is_none_or(|id| **id == *call.service) && watched.route.matches(&call.head)
            };
            let span = self.0.iter().find(covers).map(|watched| watched.span.clone());
            (span.is_some() || call.mock_error.get().is_some())
                .then(|| RunError::StrayUnderLoad { call: call.clone(), span })
        };
        let overflow = strays.has_overflowed.then_some(RunError::TooManyStrays);
        overflow.into_iter().chain(strays.suspects.iter().filter_map(error_of)).map(Judgement::of_error).collect()
    }
}
