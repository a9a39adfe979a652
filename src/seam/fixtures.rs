//! The fixtures of one service, ready to be matched.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use itertools::{Either, Itertools};

use super::driver::{Driver, Endpoint};
use super::reply::Replies;
use crate::message::RequestHead;
use crate::model::{Call, Fixture, NearMiss, Reached};
use crate::pattern::{Condition, Ignored, MAX_FIXED_SEGMENTS, MatchResult, RequestLookup, RequestPattern, View};
use crate::source::Diagnostic;
use crate::template::{Scope, root_of};
use crate::value::Value;

/// Fewer fixtures than this on one path are simply tried in turn.
const WORTH_A_LOOKUP: usize = 8;

#[derive(Default)]
pub struct Fixtures {
    pub all: Vec<BoundFixture>,
    /// So that a call looks only at the fixtures that its path can match.
    by_path: HashMap<String, OnPath>,
    /// Those with a wildcard, by the segments before it.
    by_start: HashMap<String, OnPath>,
    /// Whether any of them matches on the state, echoes it or sets it.
    pub use_state: bool,
}

#[derive(Default)]
struct OnPath {
    /// Places in `all`, in order.
    places: Vec<usize>,
    has_background: bool,
    lookup: Option<RequestLookup>,
}

/// The fixtures that the path of one call can match.
pub(super) struct NearPath<'a> {
    all: &'a [BoundFixture],
    head: &'a RequestHead,
    exact: Option<&'a OnPath>,
    with_wildcards: Vec<&'a OnPath>,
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
            let on_path = index.entry(fixed).or_default();
            on_path.places.push(bound.all.len());
            on_path.has_background |= fixture.background;
            bound.use_state |= !fixture.when_state.0.is_empty()
                || fixture.replies.iter().any(|reply| !reply.new_state.is_empty())
                || fixture.uses.iter().any(|used| root_of(&used.name) == "state");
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
        let crowded = bound.by_path.values_mut().chain(bound.by_start.values_mut());
        for on_path in crowded.filter(|on_path| on_path.places.len() >= WORTH_A_LOOKUP) {
            let lookup = on_path.lookup.insert(RequestLookup::default());
            on_path.places.iter().for_each(|place| lookup.add(*place, &bound.all[*place].when));
        }
        Ok(bound)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &RequestPattern> {
        self.all.iter().map(|fixture| &fixture.when)
    }

    pub(super) fn near<'a>(&'a self, head: &'a RequestHead) -> NearPath<'a> {
        let path = head.path();
        let ends = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1));
        let most = if self.by_start.is_empty() { 0 } else { MAX_FIXED_SEGMENTS + 1 };
        let with_wildcards = ends.take(most).filter_map(|end| self.by_start.get(&path[..end])).collect();
        NearPath { all: &self.all, head, exact: self.by_path.get(&*path), with_wildcards }
    }

    pub(super) fn nearest(&self, request: &View, state: &Value) -> Option<(usize, NearMiss)> {
        let measured = self.all.iter().map(|fixture| (fixture.distance(request, state), &fixture.when));
        let ((distance, differences), when) = measured.min_by_key(|((distance, _), _)| *distance)?;
        Some((distance, NearMiss { fixture: when.span.clone(), route: when.route.to_string(), differences }))
    }
}

impl<'a> NearPath<'a> {
    pub fn has_background(&self) -> bool {
        self.lists().any(|list| list.has_background)
    }

    /// Those whose method and path fit, in the order in which they were written.
    pub fn on_route(&self) -> impl Iterator<Item = &'a BoundFixture> + Clone {
        let places = match self.with_wildcards[..] {
            [] => Either::Left(self.exact.into_iter().flat_map(|list| &list.places)),
            _ => Either::Right(self.lists().map(|list| &list.places).kmerge()),
        };
        self.with_fitting_route(places.copied())
    }

    /// The same, less some that cannot match `request`.
    pub fn for_request(&self, request: &View) -> impl Iterator<Item = &'a BoundFixture> + Clone + use<'a, '_> {
        if self.lists().all(|list| list.lookup.is_none()) {
            return Either::Left(self.on_route());
        }
        let found = |list: &OnPath| list.lookup.as_ref().and_then(|lookup| lookup.find(request));
        let places = self.lists().flat_map(|list| found(list).unwrap_or_else(|| list.places.clone()));
        Either::Right(self.with_fitting_route(places.sorted_unstable()))
    }

    fn lists(&self) -> impl Iterator<Item = &'a OnPath> + Clone {
        self.exact.into_iter().chain(self.with_wildcards.iter().copied())
    }

    fn with_fitting_route(
        &self,
        places: impl Iterator<Item = usize> + Clone,
    ) -> impl Iterator<Item = &'a BoundFixture> + Clone {
        places.map(|place| &self.all[place]).filter(|fixture| fixture.when.route.matches(self.head))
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
