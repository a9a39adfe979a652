//! The fixtures of one service, ready to be matched.

use std::collections::HashMap;

use super::call::NearMiss;
use super::reply::Replies;
use crate::message::RequestHead;
use crate::model::Fixture;
use crate::pattern::{Answer, RequestPattern, View};
use crate::schema::Schema;
use crate::source::Diagnostic;
use crate::template::Scope;

#[derive(Default)]
pub struct Fixtures {
    all: Vec<Bound>,
    /// Places in `all`, in order, so that a call looks only at the fixtures that its path can match.
    by_path: HashMap<String, Vec<usize>>,
    with_wildcards: Vec<usize>,
}

pub(super) struct Bound {
    /// Its place in the list that it was written in.
    pub place: usize,
    pub when: RequestPattern,
    pub replies: Replies,
    pub background: bool,
    /// Whether it matches on the request's body or echoes it.
    pub reads_body: bool,
}

impl Fixtures {
    /// `fixtures` come with their places in the list that they were written in.
    pub fn bind<'a>(
        fixtures: impl IntoIterator<Item = (usize, &'a Fixture)>,
        scope: &Scope,
        schema: Option<&Schema>,
    ) -> Result<Self, Diagnostic> {
        let mut bound = Self::default();
        for (place, fixture) in fixtures {
            let when = fixture.when.bind(Some(scope), schema)?;
            let replies = Replies::bind(fixture, scope, &super::reply::protocol_of(&when, schema))?;
            let list =
                when.route.only_path().map_or(&mut bound.with_wildcards, |path| bound.by_path.entry(path).or_default());
            list.push(bound.all.len());
            let reads_body = when.needs_body() || fixture.uses.iter().any(|used| used.name.starts_with("request.json"));
            bound.all.push(Bound { place, when, replies, background: fixture.background, reads_body });
        }
        Ok(bound)
    }

    pub fn could_answer(&self, request: &View, head: &RequestHead) -> bool {
        self.on_route(head).any(|fixture| fixture.when.answer(request) != Answer::No)
    }

    /// Those whose method and path fit, in the order in which they were written.
    pub(super) fn on_route<'a>(&'a self, head: &'a RequestHead) -> impl Iterator<Item = &'a Bound> {
        let exact = self.by_path.get(&*head.path()).map_or(&[][..], Vec::as_slice);
        let places = itertools::merge(exact, &self.with_wildcards);
        places.map(|&place| &self.all[place]).filter(|fixture| fixture.when.route.matches(head))
    }

    pub(super) fn nearest(&self, request: &View) -> Option<(usize, NearMiss)> {
        let measured = self.all.iter().map(|fixture| (fixture.when.distance(request), &fixture.when));
        let ((distance, differences), when) = measured.min_by_key(|((distance, _), _)| *distance)?;
        Some((distance, NearMiss { fixture: when.span.clone(), route: when.route.to_string(), differences }))
    }
}
