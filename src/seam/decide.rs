use std::borrow::Cow;

use http::StatusCode;

use super::fixtures::{BoundFixture, Fixtures};
use super::open_call::OpenCall;
use super::recorder::CallRecorder;
use super::reply::PreparedReply;
use super::seam::Seam;
use crate::message::Body;
use crate::message::grpc::Code;
use crate::model::{MockError, Protocol};
use crate::pattern::{MatchResult, Subject, View};
use crate::source::Diagnostic;

/// The fixtures that one call can get: its test's own, then the environment's.
pub(super) struct FixtureMatcher<'a> {
    seam: &'a Seam,
    lists: [Option<&'a Fixtures>; 2],
    /// Those whose method and path fit, each with whether it is the test's own.
    pub on_route: Vec<(&'a BoundFixture, bool)>,
    open_call: &'a OpenCall,
}

impl<'a> FixtureMatcher<'a> {
    pub fn new(seam: &'a Seam, own: Option<&'a Fixtures>, open_call: &'a OpenCall) -> Self {
        let (lists, mut on_route) = ([own, seam.mock.get().map(|mock| &mock.fixtures)], Vec::new());
        for (list, is_own) in lists.into_iter().zip([true, false]).flat_map(|(list, is_own)| Some((list?, is_own))) {
            on_route.extend(list.on_route(&open_call.call.head).map(|fixture| (fixture, is_own)));
        }
        Self { seam, lists, on_route, open_call }
    }

    /// Whether the call streams both ways, and is answered before its stream has ended.
    pub fn is_conversation(&self) -> bool {
        let wants_all = |fixture: &BoundFixture| {
            fixture.when.checks.iter().any(|check| matches!(check.subject, Subject::Messages(_)))
        };
        self.open_call.call.protocol.streams_both_ways()
            && !self.on_route.is_empty()
            && !self.on_route.iter().any(|(fixture, _)| wants_all(fixture) || fixture.replies.has_fault())
    }

    /// The reply to a request with this body. `None` is a miss, which is noted unless the call `may_go_on` to a target.
    pub fn reply(&self, body: &Body, may_go_on: bool) -> Option<Cow<'a, PreparedReply>> {
        let call = &self.open_call.call;
        let request = View::of_request(&call.head, body, call.protocol.of_request());
        let mut answers = self.on_route.iter().map(|&(fixture, is_own)| (fixture, is_own, fixture.answer(&request)));
        let found = answers.find(|(.., answer)| answer.stops_the_search());
        if !matches!(found, Some((BoundFixture { background: true, .. }, _, MatchResult::Yes))) {
            self.open_call.record();
        }
        let reply = match found {
            _ if matches!(call.protocol, Protocol::Grpc(None)) && !may_go_on => {
                self.note_miss(&request);
                Ok(Cow::Owned(PreparedReply::refusal(
                    &call.protocol,
                    StatusCode::OK,
                    Code::UNIMPLEMENTED,
                    "unknown method",
                )))
            }
            None if may_go_on => return None,
            None => {
                self.note_miss(&request);
                return None;
            }
            Some((fixture, _, MatchResult::Unknown(cause))) => {
                Err(fixture.when.span.error(format!("this cannot be checked: {cause}")))
            }
            Some((fixture, is_own, _)) => {
                fixture.used.set();
                if fixture.breaks_contract {
                    call.is_excused.get_or_init(|| ());
                }
                if matches!(self.seam.recorder, CallRecorder::Checking(_)) {
                    fixture.example.get_or_init(|| call.clone());
                }
                let key = || (call.service.clone(), is_own, fixture.place);
                let place = if fixture.replies.count() > 1 { self.open_call.mock_state.advance(key()) } else { 0 };
                fixture.replies.at(place, &request.matched_by(&fixture.when.route), &call.protocol)
            }
        };
        Some(reply.unwrap_or_else(|problem| Cow::Owned(self.note_broken(problem))))
    }

    fn note_miss(&self, request: &View) {
        let nearest = self.lists.into_iter().flatten().flat_map(|fixtures| fixtures.nearest(request));
        self.open_call.call.mock_error.get_or_init(|| {
            MockError::Miss(nearest.min_by_key(|(distance, _)| *distance).map(|(_, it)| it), self.seam.remedy.clone())
        });
    }

    fn note_broken(&self, problem: Diagnostic) -> PreparedReply {
        let call = &self.open_call.call;
        let refusal =
            PreparedReply::refusal(&call.protocol, StatusCode::INTERNAL_SERVER_ERROR, Code::INTERNAL, &problem.message);
        call.mock_error.get_or_init(|| MockError::Broken(problem));
        refusal
    }
}
