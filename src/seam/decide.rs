//! The one point at which a call gets its answer and its fault.

use std::borrow::Cow;
use std::time::Duration;

use super::driver::{PreparedReply, Refusal};
use super::fixtures::{BoundFixture, Fixtures, NearPath};
use super::open_call::OpenCall;
use super::recorder::CallRecorder;
use super::state::Seam;
use super::watch::WatchedCall;
use crate::message::Body;
use crate::model::{Fault, MockError, SweepFault, Tag};
use crate::net::Upstream;
use crate::pattern::{MatchResult, View};
use crate::source::Diagnostic;
use crate::value::Value;

/// The fixtures that one call can get: its test's own, then the environment's.
pub struct Candidates<'a> {
    seam: &'a Seam,
    lists: [Option<&'a Fixtures>; 2],
    near_path: [Option<NearPath<'a>>; 2],
    open_call: &'a OpenCall,
}

/// A driver carries out the fault on any responder's answer.
pub struct Decision<'a> {
    pub responder: Responder<'a>,
    pub fault: Option<Fault>,
    /// That of the fixtures which passed the call on.
    pub delay: Duration,
}

#[expect(clippy::large_enum_variant, reason = "it is used at once, and a box would cost every call")]
pub enum Responder<'a> {
    /// A fixture's reply, or a refusal.
    Reply(Cow<'a, PreparedReply>),
    Target(&'a Upstream),
}

impl<'a> Candidates<'a> {
    /// Records the call, unless it may turn out to be a background one.
    pub fn of(open_call: &'a OpenCall, seam: &'a Seam, own: Option<&'a Fixtures>) -> Self {
        let lists = [own, seam.mock.get().map(|mock| &mock.fixtures)];
        let near_path = lists.map(|list| Some(list?.near(&open_call.call.head)));
        let candidates = Self { seam, lists, near_path, open_call };
        let may_be_background = open_call.call.tag == Tag::None
            && candidates.near_path.iter().flatten().any(NearPath::has_background)
            && candidates.on_route().any(|fixture| fixture.background);
        if !may_be_background {
            open_call.record();
        }
        candidates
    }

    /// Those whose method and path fit.
    pub fn on_route(&self) -> impl Iterator<Item = &BoundFixture> {
        let fitting = self.near_path.iter().flatten().flat_map(NearPath::on_route);
        fitting.filter(|fixture| self.open_call.endpoint.is_open_to(&fixture.when))
    }

    /// Those that may match, in the order in which they are tried, each with whether it is the test's own.
    fn for_request(&self, request: &View) -> impl Iterator<Item = (&'a BoundFixture, bool)> + Clone {
        let lists =
            self.near_path.iter().zip([true, false]).filter_map(|(list, is_own)| Some((list.as_ref()?, is_own)));
        let fixtures = lists.flat_map(|(list, is_own)| list.for_request(request).map(move |fixture| (fixture, is_own)));
        fixtures.filter(|(fixture, _)| self.open_call.endpoint.is_open_to(&fixture.when))
    }

    fn view<'v>(&'v self, body: &'v Body) -> View<'v> {
        View::of_request(&self.open_call.call.head, body, self.open_call.endpoint.of_request())
    }

    /// Whether the request's body is to be read before [`Self::decide`].
    pub fn need_the_body(&self) -> bool {
        // A contract needs it even where the target does not read it.
        self.on_route().next().is_some()
            || self.seam.contract.is_some()
            || (self.seam.upstream.is_none() || self.open_call.watch().is_some())
                && !self.open_call.endpoint.is_open_ended()
    }

    pub fn decide(&self, body: &Body) -> Decision<'a> {
        let refused = |fault| Decision {
            responder: Responder::Reply(Cow::Owned(self.open_call.endpoint.refusal(Refusal::Unavailable))),
            fault,
            delay: Duration::ZERO,
        };
        let decision = match self.fault_of_sweep(body) {
            None => self.by_fixtures(body),
            Some(SweepFault::Unavailable | SweepFault::Outage) => refused(None),
            Some(SweepFault::Reset) if self.open_call.endpoint.reports_a_loss_as_unavailable() => refused(None),
            Some(SweepFault::Reset) => refused(Some(Fault::Reset)),
            Some(SweepFault::Hang) => refused(Some(Fault::Hang)),
            Some(SweepFault::Lost) => {
                let usual = self.by_fixtures(body);
                Decision { fault: usual.fault.or(Some(Fault::Lost)), ..usual }
            }
        };
        if matches!(decision.fault, Some(Fault::Hang | Fault::Reset)) {
            self.open_call.call.is_withheld.get_or_init(|| ());
        }
        decision
    }

    /// In a sweep, it shows the call to the watch of its test.
    fn fault_of_sweep(&self, body: &Body) -> Option<SweepFault> {
        let watch = self.open_call.watch()?;
        let OpenCall { call, endpoint, .. } = self.open_call;
        let request = self.view(body);
        let answering = self.first_match(self.for_request(&request), &request);
        if endpoint.is_built_in(&call.head)
            || call.tag == Tag::None && answering.is_some_and(|fixture| fixture.background)
        {
            return None;
        }
        self.open_call.record();
        let route = self.on_route().find_map(|fixture| fixture.when.route.path_with_wildcards());
        let route = route.or_else(|| self.seam.contract.as_ref()?.route_of(&call.head));
        let mock = self.seam.mock.get()?;
        let is_repeatable = mock.repeatable.iter().any(|pattern| pattern.answer(&request) == MatchResult::Yes);
        watch.add(WatchedCall {
            call: call.clone(),
            operation: endpoint.operation(&call.head, route.as_deref()),
            step: 0,
            is_faulted: false,
            is_repeatable,
            key: call.idempotency_key(mock.idempotency_key.as_deref()),
        })
    }

    fn by_fixtures(&self, body: &Body) -> Decision<'a> {
        let request = self.view(body);
        let mut untried = self.for_request(&request);
        let mut fault = None;
        let mut delay = Duration::ZERO;
        let responder = loop {
            match (self.next_reply(&mut untried, &request), &self.seam.upstream) {
                (Some(reply), _) => {
                    fault = fault.or(reply.fault);
                    if !reply.passes_on {
                        break Responder::Reply(reply);
                    }
                    delay += reply.delay.unwrap_or_default();
                    // On a mock without a recording, nothing more needs to match for a call to have taken effect.
                    let is_plain_mock = self.seam.upstream.is_none() && self.seam.remedy.is_none();
                    if fault == Some(Fault::Lost)
                        && is_plain_mock
                        && self.first_match(untried.clone(), &request).is_none()
                    {
                        break Responder::Reply(Cow::Owned(PreparedReply { delay: None, ..reply.into_owned() }));
                    }
                }
                (None, Some(upstream)) => {
                    self.seam.recorder.add(self.open_call);
                    break Responder::Target(upstream);
                }
                (None, None) => {
                    let reply = self.open_call.endpoint.usual_reply().unwrap_or_else(|| self.miss(body));
                    break Responder::Reply(Cow::Owned(reply));
                }
            }
        };
        Decision { responder, fault, delay }
    }

    /// For one message of a call that a mock has begun to answer, and that can no longer go to the target.
    pub fn reply_to_message(&self, message: &Body) -> PreparedReply {
        let request = self.view(message);
        self.next_reply(&mut self.for_request(&request), &request).map_or_else(|| self.miss(message), Cow::into_owned)
    }

    fn first_match(
        &self,
        fixtures: impl Iterator<Item = (&'a BoundFixture, bool)>,
        request: &View,
    ) -> Option<&'a BoundFixture> {
        let state = self.open_call.mock_state.values();
        fixtures.map(|(fixture, _)| fixture).find(|fixture| fixture.answer(request, &state).stops_the_search())
    }

    /// That of the first of `untried` that matches. It leaves those after that one.
    fn next_reply(
        &self,
        untried: &mut impl Iterator<Item = (&'a BoundFixture, bool)>,
        request: &View,
    ) -> Option<Cow<'a, PreparedReply>> {
        let OpenCall { call, endpoint, mock_state, .. } = self.open_call;
        // It is held from the match to the change, so that two threads cannot both act on the same state.
        let mut held = self.lists.iter().flatten().any(|list| list.use_state).then(|| mock_state.values());
        let state = held.as_deref().unwrap_or(&Value::Null);
        let mut answers = untried.map(|(fixture, is_own)| (fixture, is_own, fixture.answer(request, state)));
        let found = answers.find(|(.., answer)| answer.stops_the_search());
        if !matches!(found, Some((BoundFixture { background: true, .. }, _, MatchResult::Yes))) {
            self.open_call.record();
        }
        let takes_fixtures = endpoint.is_known() || self.seam.upstream.is_some();
        let reply = match found.filter(|_| takes_fixtures)? {
            (fixture, _, MatchResult::Unknown(cause)) => {
                Err(fixture.when.span.error(format!("this cannot be checked: {cause}")))
            }
            (fixture, is_own, _) => {
                self.note_use(fixture);
                let key = || (call.service.clone(), is_own, fixture.place);
                let place = if fixture.replies.count() > 1 { mock_state.advance(key()) } else { 0 };
                let reply = fixture.replies.at(
                    place,
                    &self.view(request.body).matched_by(&fixture.when.route),
                    state,
                    &**endpoint,
                );
                if fixture.breaks_contract && reply.as_ref().is_ok_and(|reply| !reply.passes_on) {
                    call.is_excused.get_or_init(|| ());
                }
                reply
            }
        };
        let reply = reply.unwrap_or_else(|problem| Cow::Owned(self.broken(problem)));
        if let Some(state) = &mut held {
            for (name, value) in &reply.new_state {
                state[name] = value.clone();
            }
        }
        Some(reply)
    }

    fn note_use(&self, fixture: &BoundFixture) {
        let call = &self.open_call.call;
        fixture.used.set();
        if matches!(self.seam.recorder, CallRecorder::Checking(_)) {
            fixture.example.get_or_init(|| call.clone());
        }
    }

    fn miss(&self, body: &Body) -> PreparedReply {
        let OpenCall { call, endpoint, .. } = self.open_call;
        let request = self.view(body);
        let state = self.open_call.mock_state.values();
        let measured = self.lists.into_iter().flatten().flat_map(|fixtures| fixtures.nearest(&request, &state));
        let nearest = measured.min_by_key(|(distance, _)| *distance).map(|(_, nearest)| nearest);
        call.mock_error.get_or_init(|| MockError::Miss(nearest, self.seam.remedy.clone()));
        endpoint.refusal(Refusal::NoFixture)
    }

    fn broken(&self, problem: Diagnostic) -> PreparedReply {
        let refusal = self.open_call.endpoint.refusal(Refusal::BrokenFixture(&problem.message));
        self.open_call.call.mock_error.get_or_init(|| MockError::Broken(problem));
        refusal
    }
}
