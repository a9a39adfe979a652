//! The listener of one service: it records each call, and answers or forwards it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use http::{Request, Response, StatusCode};
use jiff::Timestamp;

use super::call::Trouble;
use super::fixtures::{Bound, Fixtures};
use super::reply::Prepared;
use super::switchboard::{Owner, Switchboard};
use super::visit::Visit;
use super::{Call, OWN_HEADER, Protocol, Script, conversation};
use crate::message::grpc::Code;
use crate::message::{Body, Headers, RequestHead};
use crate::pattern::{Answer, Subject, View};
use crate::protocol::grpc::{health, reflection};
use crate::protocol::{self, Abort, Client, Connection, Handler, Stream, Upstream};
use crate::schema::Schema;
use crate::source::Diagnostic;

pub(super) struct Seam {
    pub id: Arc<str>,
    pub is_grpc: bool,
    pub trusts_tags: bool,
    pub upstream: Option<Upstream>,
    /// Unset until a schema that comes by reflection is there.
    pub mock: OnceLock<Mock>,
    pub switchboard: Arc<Switchboard>,
    pub client: Arc<Client>,
    /// For the calls that are no test's.
    pub common_script: Arc<Script>,
}

pub(super) struct Mock {
    pub schema: Option<Schema>,
    pub fixtures: Fixtures,
}

/// The fixtures that one call can get: its test's own, then the environment's.
pub(super) struct Choice<'a> {
    lists: [Option<&'a Fixtures>; 2],
    /// Those whose method and path fit, each with whether it is the test's own.
    pub on_route: Vec<(&'a Bound, bool)>,
    visit: &'a Visit,
}

impl Handler for Seam {
    async fn handle(
        self: Arc<Self>,
        mut request: Request<Stream>,
        connection: Connection,
    ) -> Result<Response<Stream>, Abort> {
        let schema = self.mock.get().and_then(|mock| mock.schema.as_ref());
        let method = schema.and_then(|schema| schema.at_path(request.uri().path())).cloned();
        if let (Some(schema), None, None) = (schema, &method, &self.upstream) {
            if let Some(healthy) = health::answer(request.uri().path()) {
                return Ok(healthy);
            }
            if reflection::is_asked_by(request.uri().path()) {
                return Ok(reflection::answer(request, schema.pool.clone(), schema.service_names()));
            }
        }
        let protocol = if self.is_grpc { Protocol::Grpc(method) } else { Protocol::Http };
        let visit = Arc::new(self.admit(&mut request, protocol));
        let own = visit.script.own(&self.id);
        let choice = self.choice(own.as_deref(), &visit);
        if visit.call.is_tagged || !choice.on_route.iter().any(|(fixture, _)| fixture.background) {
            visit.record();
        }
        if choice.is_conversation() {
            visit.record();
            return Ok(Box::pin(conversation::hold(self.clone(), visit.clone(), request.into_body())).await);
        }
        self.answer(&choice, &visit, request, &connection).await
    }
}

impl Seam {
    pub fn choice<'a>(&'a self, own: Option<&'a Fixtures>, visit: &'a Visit) -> Choice<'a> {
        let (lists, mut on_route) = ([own, self.mock.get().map(|mock| &mock.fixtures)], Vec::new());
        for (list, is_own) in lists.into_iter().zip([true, false]).flat_map(|(list, is_own)| Some((list?, is_own))) {
            on_route.extend(list.on_route(&visit.call.head).map(|fixture| (fixture, is_own)));
        }
        Choice { lists, on_route, visit }
    }

    fn admit(&self, request: &mut Request<Stream>, protocol: Protocol) -> Visit {
        let is_own = request.headers_mut().remove(&OWN_HEADER).is_some();
        let (owner, is_tagged) = self.switchboard.attribute(request.headers(), self.trusts_tags || is_own);
        let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
        let call = Call {
            service: self.id.clone(),
            head: RequestHead::new(request.method().clone(), target, Headers::from(request.headers())),
            protocol,
            started_at: Timestamp::now(),
            arrived: Instant::now(),
            is_tagged,
            is_own,
            released: OnceLock::new(),
            body: OnceLock::new(),
            trouble: OnceLock::new(),
            outcome: OnceLock::new(),
        };
        let script = if let Owner::Journal(journal) = &owner { &journal.script } else { &self.common_script }.clone();
        Visit::new(call, owner, script, self.switchboard.clone())
    }

    async fn answer(
        &self,
        choice: &Choice<'_>,
        visit: &Arc<Visit>,
        request: Request<Stream>,
        connection: &Connection,
    ) -> Result<Response<Stream>, Abort> {
        let (head, body) = request.into_parts();
        // A caller may wait for an answer before it ends its stream.
        let is_open_ended = visit.call.protocol.streams_both_ways();
        let has_candidates = !choice.on_route.is_empty();
        let body = if has_candidates || (self.upstream.is_none() && !is_open_ended) {
            let (ending, replay) = protocol::read_ahead(body).await;
            visit.received(ending.body);
            replay
        } else {
            visit.copying(body)
        };
        match (choice.reply(visit.call.request_body(), self.upstream.is_some()), &self.upstream) {
            (None, Some(upstream)) => {
                // Boxed, so that a mock does not copy a future of this size for every call.
                match Box::pin(protocol::forward(&self.client, upstream, Request::from_parts(head, body))).await {
                    Ok(response) => Ok(visit.clone().relay(response)),
                    Err(fault) => {
                        let refusal = Prepared::refusal(
                            &visit.call.protocol,
                            StatusCode::BAD_GATEWAY,
                            Code::UNAVAILABLE,
                            "Bad Gateway",
                        );
                        visit.answer(&refusal, Some(fault.0), connection).await
                    }
                }
            }
            (reply, _) => {
                // A caller that is still sending would lose the answer.
                if visit.call.body.get().is_some_and(|body| body.gap.is_some()) {
                    protocol::collect(body).await;
                }
                visit
                    .answer(
                        &reply.unwrap_or_else(|| Cow::Owned(Prepared::miss(&visit.call.protocol))),
                        None,
                        connection,
                    )
                    .await
            }
        }
    }
}

impl<'a> Choice<'a> {
    /// Whether the call streams both ways, and is answered before its stream has ended.
    fn is_conversation(&self) -> bool {
        let wants_all =
            |fixture: &Bound| fixture.when.checks.iter().any(|check| matches!(check.subject, Subject::Messages(_)));
        self.visit.call.protocol.streams_both_ways()
            && !self.on_route.is_empty()
            && !self.on_route.iter().any(|(fixture, _)| wants_all(fixture) || fixture.replies.has_fault())
    }

    /// The reply to a request with this body. `None` is a miss, which is noted unless the call `may_go_on` to a target.
    pub fn reply(&self, body: &Body, may_go_on: bool) -> Option<Cow<'a, Prepared>> {
        let call = &self.visit.call;
        let request = View::of_request(&call.head, body, call.protocol.of_request());
        let mut answers =
            self.on_route.iter().map(|&(fixture, is_own)| (fixture, is_own, fixture.when.answer(&request)));
        let found = answers.find(|(.., answer)| *answer != Answer::No);
        if !matches!(found, Some((Bound { background: true, .. }, _, Answer::Yes))) {
            self.visit.record();
        }
        let reply = match found {
            _ if matches!(call.protocol, Protocol::Grpc(None)) && !may_go_on => {
                self.note_miss(&request);
                Ok(Cow::Owned(Prepared::refusal(&call.protocol, StatusCode::OK, Code::UNIMPLEMENTED, "unknown method")))
            }
            None if may_go_on => return None,
            None => {
                self.note_miss(&request);
                return None;
            }
            Some((fixture, _, Answer::Unknown(cause))) => {
                Err(fixture.when.span.error(format!("this cannot be checked: {cause}")))
            }
            Some((fixture, is_own, _)) => {
                let key = || (call.service.clone(), is_own, fixture.place);
                let place = if fixture.replies.is_sequence() { self.visit.script.advance(key()) } else { 0 };
                fixture.replies.at(place, &request.matched_by(&fixture.when.route), &call.protocol)
            }
        };
        Some(reply.unwrap_or_else(|problem| Cow::Owned(self.note_broken(problem))))
    }

    fn note_miss(&self, request: &View) {
        let nearest = self.lists.into_iter().flatten().flat_map(|fixtures| fixtures.nearest(request));
        self.visit
            .call
            .trouble
            .get_or_init(|| Trouble::Miss(nearest.min_by_key(|(distance, _)| *distance).map(|(_, it)| it)));
    }

    fn note_broken(&self, problem: Diagnostic) -> Prepared {
        let call = &self.visit.call;
        let refusal =
            Prepared::refusal(&call.protocol, StatusCode::INTERNAL_SERVER_ERROR, Code::INTERNAL, &problem.message);
        call.trouble.get_or_init(|| Trouble::Broken(problem));
        refusal
    }
}
