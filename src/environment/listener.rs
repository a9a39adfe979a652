//! What a service does with each request: it records the call, and answers or forwards it.

use std::borrow::Cow;
use std::sync::Arc;

use http::{Request, Response, StatusCode};

use super::matcher::FixtureMatcher;
use super::open_call::OpenCall;
use super::reply::PreparedReply;
use super::router::Owner;
use super::seam::Seam;
use super::{OWN_HEADER, WRONG_ON_PURPOSE, bidi_stream};
use crate::message::grpc::Code;
use crate::message::{Headers, RequestHead};
use crate::model::{Call, Protocol, Tag};
use crate::net::grpc::{health, reflection};
use crate::net::{self, Abort, Connection, Handler, Stream};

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
        let methods = self.mock.get().into_iter().flat_map(|mock| &mock.reached);
        for (_, reached) in methods.filter(|(path, _)| path == request.uri().path()) {
            reached.set();
        }
        let protocol = if self.is_grpc { Protocol::Grpc(method) } else { Protocol::Http };
        let open_call = Arc::new(self.admit(&mut request, protocol));
        let own = open_call.mock_state.own(&self.id);
        let matcher = FixtureMatcher::new(&self, own.as_deref(), &open_call);
        if open_call.call.tag != Tag::None || !matcher.on_route.iter().any(|(fixture, _)| fixture.background) {
            open_call.record();
        }
        if matcher.is_conversation() {
            open_call.record();
            return Ok(Box::pin(bidi_stream::hold(self.clone(), open_call.clone(), request.into_body())).await);
        }
        self.answer(&matcher, &open_call, request, &connection).await
    }
}

impl Seam {
    fn admit(&self, request: &mut Request<Stream>, protocol: Protocol) -> OpenCall {
        let mark = request.headers_mut().remove(&OWN_HEADER);
        let is_own = mark.is_some();
        let (owner, tag) = self.router.attribute(request.headers(), self.trusts_tags || is_own);
        let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
        let head = RequestHead::new(request.method().clone(), target, Headers::from(request.headers()));
        let call = Call {
            service_place: self.place,
            is_own,
            contract: self.contract.clone(),
            is_wrong_on_purpose: mark == Some(WRONG_ON_PURPOSE),
            ..Call::new(self.id.clone(), head, protocol, tag)
        };
        let mock_state = if let Owner::Log(log) = &owner { &log.mock_state } else { &self.common_mock_state }.clone();
        OpenCall::new(call, owner, mock_state, self.router.clone())
    }

    async fn answer(
        &self,
        matcher: &FixtureMatcher<'_>,
        open_call: &Arc<OpenCall>,
        request: Request<Stream>,
        connection: &Connection,
    ) -> Result<Response<Stream>, Abort> {
        let (head, body) = request.into_parts();
        // A caller may wait for an answer before it ends its stream.
        let is_open_ended = open_call.call.protocol.streams_both_ways();
        let has_candidates = !matcher.on_route.is_empty();
        // A contract needs the body even where the target does not read it.
        let body = if has_candidates || self.contract.is_some() || (self.upstream.is_none() && !is_open_ended) {
            let (ending, replay) = net::read_ahead(body).await;
            open_call.received(ending.body);
            replay
        } else {
            open_call.copying(body)
        };
        match (matcher.reply(open_call.call.request_body(), self.upstream.is_some()), &self.upstream) {
            (None, Some(upstream)) => {
                self.recorder.add(open_call);
                // Boxed, so that a mock does not copy a future of this size for every call.
                match Box::pin(net::forward(&self.client, upstream, Request::from_parts(head, body))).await {
                    Ok(response) => Ok(open_call.clone().relay(response)),
                    Err(fault) => {
                        let refusal = PreparedReply::refusal(
                            &open_call.call.protocol,
                            StatusCode::BAD_GATEWAY,
                            Code::UNAVAILABLE,
                            "Bad Gateway",
                        );
                        open_call.answer(&refusal, Some(fault.to_string()), connection).await
                    }
                }
            }
            (reply, _) => {
                // A caller that is still sending would lose the answer.
                if open_call.call.body.get().is_some_and(|body| body.gap.is_some()) {
                    net::collect(body).await;
                }
                open_call
                    .answer(
                        &reply.unwrap_or_else(|| Cow::Owned(PreparedReply::miss(&open_call.call.protocol))),
                        None,
                        connection,
                    )
                    .await
            }
        }
    }
}
