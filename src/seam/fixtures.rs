//! The fixtures of one service, ready to be matched.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::driver::{Driver, Endpoint};
use super::reply::Replies;
use crate::message::RequestHead;
use crate::model::{Call, Fixture, NearMiss, Reached};
use crate::pattern::{Condition, Ignored, MAX_FIXED_SEGMENTS, MatchResult, RequestPattern, View};
use crate::source::Diagnostic;
use crate::template::Scope;
use crate::value::Value;

#[derive(Default)]
pub struct Fixtures {
    pub all: Vec<BoundFixture>,
    /// Places in `all`, in order, so that a call looks only at the fixtures that its path can match.
    by_path: HashMap<String, Vec<usize>>,
    /// Those with a wildcard, by the segments before it.
    by_start: HashMap<String, Vec<usize>>,
}

pub struct BoundFixture {
    /// Its place in the list that it was written in.
    pub place: usize,
    pub when: RequestPattern,
    when_state: Condition,
    pub endpoint: Arc<dyn Endpoint>,
    pub replies: Replies,
    pub background: bool,
    pub exact: Option<Arc<Ignored>>,
    pub breaks_contract: bool,
    pub used: Reached,
    /// The first call that it answered, where drift is to be checked.
    pub example: OnceLock<Arc<Call>>,
    /// Whether it matches on the request's body or echoes it.
    pub reads_body: bool,
}

impl Fixtures {
    /// `fixtures` come with their places in the list that they were written in.
    pub fn bind<'a>(
        fixtures: impl IntoIterator<Item = (usize, &'a Fixture)>,
        scope: &Scope,
        driver: &dyn Driver,
    ) -> Result<Self, Diagnostic> {
        let mut bound = Self::default();
        for (place, fixture) in fixtures {
            let (when, endpoint) = driver.bind(&fixture.when, Some(scope))?;
            let replies = Replies::bind(fixture, scope, &*endpoint)?;
            let (fixed, is_whole) = when.route.fixed_start();
            let index = if is_whole { &mut bound.by_path } else { &mut bound.by_start };
            index.entry(fixed).or_default().push(bound.all.len());
            let reads_body = when.needs_body() || fixture.uses.iter().any(|used| used.name.starts_with("request.json"));
            bound.all.push(BoundFixture {
                place,
                when,
                when_state: fixture.when_state.bind(scope)?,
                endpoint,
                replies,
                background: fixture.background,
                exact: fixture.exact.clone(),
                breaks_contract: fixture.breaks_contract,
                used: fixture.used.clone(),
                example: OnceLock::new(),
                reads_body,
            });
        }
        Ok(bound)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &RequestPattern> {
        self.all.iter().map(|fixture| &fixture.when)
    }

    /// Those whose method and path fit, in the order in which they were written.
    pub(super) fn on_route<'a>(&'a self, head: &'a RequestHead) -> impl Iterator<Item = &'a BoundFixture> {
        let path = head.path();
        let mut places = Cow::from(self.by_path.get(&*path).map_or(&[][..], Vec::as_slice));
        if !self.by_start.is_empty() {
            let starts =
                [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1)).take(MAX_FIXED_SEGMENTS + 1);
            places.to_mut().extend(starts.flat_map(|end| self.by_start.get(&path[..end])).flatten());
            places.to_mut().sort_unstable();
        }
        (0..places.len()).map(move |at| &self.all[places[at]]).filter(|fixture| fixture.when.route.matches(head))
    }

    pub(super) fn nearest(&self, request: &View, state: &Value) -> Option<(usize, NearMiss)> {
        let measured = self.all.iter().map(|fixture| (fixture.distance(request, state), &fixture.when));
        let ((distance, differences), when) = measured.min_by_key(|((distance, _), _)| *distance)?;
        Some((distance, NearMiss { fixture: when.span.clone(), route: when.route.to_string(), differences }))
    }
}

impl BoundFixture {
    pub fn answer(&self, request: &View, state: &Value) -> MatchResult {
        if !self.when_state.findings_in_state(state).is_empty() {
            return MatchResult::No;
        }
        let Some(ignored) = &self.exact else { return self.when.answer(request) };
        let steady = request.with_fixed_boundary();
        let request = steady.as_ref().unwrap_or(request);
        match self.when.answer(request) {
            MatchResult::Yes if !self.when.unlisted(request, ignored).is_empty() => MatchResult::No,
            answer => answer,
        }
    }

    fn distance(&self, request: &View, state: &Value) -> (usize, Vec<String>) {
        let steady = request.with_fixed_boundary().filter(|_| self.exact.is_some());
        let request = steady.as_ref().unwrap_or(request);
        let (distance, mut differences) = self.when.distance(request);
        let ignored = self.exact.as_ref().filter(|_| request.is_on(&self.when.route));
        let unlisted = ignored.map(|ignored| self.when.unlisted(request, ignored)).unwrap_or_default();
        differences.extend(unlisted.iter().map(|part| format!("{part} is there too, and the fixture is exact")));
        let of_state = self.when_state.findings_in_state(state);
        differences
            .extend(of_state.iter().flat_map(|finding| finding.lines()).map(|line| format!("in the state, {line}")));
        if differences.is_empty() {
            differences.push("it forwards the call, but no further fixture matches, and there is no target".to_owned());
        }
        (distance + (unlisted.len() + of_state.len()).min(20), differences)
    }
}
