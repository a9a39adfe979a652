//! HTTP, in any version.

mod impossible;
mod matching;
mod send;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, TRAILER};
use http::{HeaderMap, HeaderValue, StatusCode};
pub(super) use send::{HttpRequest, answer_shape, prepare, prepare_for_url};
use url::Url;

use super::exchange::{self, MISS_HEADER, SeamExchange};
use super::payload;
use crate::message::events::EVENTS_TYPE;
use crate::message::{Body, Headers, RequestHead, Response, Status};
use crate::model::{Content, Protocol, ProtocolName, Reply};
use crate::net::{self, Abort, Connection, Handler, Stream, UnreadRequest};
use crate::pattern::{RequestPattern, RequestSpec, Route};
use crate::seam::{BrokeOff, Candidates, Driver, Endpoint, PreparedReply, Refusal, Seam};
use crate::source::Diagnostic;
use crate::template::Variables;

static ENDPOINT: LazyLock<Arc<dyn Endpoint>> = LazyLock::new(|| Arc::new(Http));

/// All its calls are of one kind, so it is its own endpoint.
#[derive(Debug)]
pub struct Http;

pub(super) struct HttpListener(pub Arc<Seam>);

impl Handler for HttpListener {
    async fn handle(
        self: Arc<Self>,
        request: http::Request<Stream>,
        connection: Connection,
    ) -> Result<http::Response<Stream>, Abort> {
        let seam = &*self.0;
        let (open_call, request) = exchange::admit(seam, request, ENDPOINT.clone()).await;
        let own = open_call.mock_state.own(&seam.id);
        let candidates = Candidates::of(&open_call, seam, own.as_deref());
        SeamExchange { seam, open_call: &open_call, connection: &connection, encode }.answer(&candidates, request).await
    }

    fn unread_request(&self, _: Option<&Url>, why: UnreadRequest) {
        exchange::record_unread(&self.0, ENDPOINT.clone(), why);
    }
}

fn encode(reply: &PreparedReply) -> http::Response<Stream> {
    let body = match reply {
        _ if !reply.pieces.is_empty() => exchange::paced(reply),
        _ if reply.trailers.is_empty() => net::whole(reply.body.clone()),
        _ => exchange::with_trailers(reply),
    };
    let mut response = http::Response::new(body);
    *response.status_mut() = reply.status;
    response.headers_mut().clone_from(&reply.headers);
    for name in reply.trailers.keys() {
        response.headers_mut().append(TRAILER, name.clone().into());
    }
    response
}

impl Driver for Http {
    fn bind(
        &self,
        request: &RequestSpec,
        variables: Option<&dyn Variables>,
    ) -> Result<(RequestPattern, Arc<dyn Endpoint>), Diagnostic> {
        Ok((matching::bind(request, variables)?, ENDPOINT.clone()))
    }

    fn steady_route(&self, request: &RequestSpec) -> Route {
        matching::steady_route(request)
    }

    fn refuse_impossible(&self, request: &RequestSpec) -> Result<(), Diagnostic> {
        impossible::refuse(request)
    }
}

impl Protocol for Http {
    fn name(&self) -> ProtocolName {
        ProtocolName::Http
    }

    fn why_unrecordable(&self, response: &Response) -> Option<&'static str> {
        (response.status == Status::Http(101)).then_some("it got no ordinary answer")
    }
}

impl Endpoint for Http {
    fn prepare(&self, reply: &Reply, variables: &dyn Variables) -> Result<PreparedReply, Diagnostic> {
        let mut prepared = payload::reply_head_without_error(reply, variables)?;
        if reply.details.is_some() {
            return Err(reply.span.error("only gRPC has `details`"));
        }
        if let Some(status) = &reply.status {
            let text = status.text(variables)?;
            let unfit =
                |_| status.span.error(format!("`{text}` is not an HTTP status")).help("write a number such as 200");
            prepared.status = text.parse().map_err(unfit)?;
        }
        if let Content::Events(events) = &reply.content {
            prepared.pieces = payload::event_stream(events, variables, &reply.span)?;
            prepared.body = prepared.pieces.iter().flat_map(|piece| piece.bytes.clone()).collect();
            prepared.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(EVENTS_TYPE));
        } else {
            let body = payload::body(&reply.content, &mut prepared.headers, variables, &reply.span)?;
            prepared.body = payload::in_memory(body, &reply.span)?;
        }
        Ok(prepared)
    }

    fn refusal(&self, why: Refusal) -> PreparedReply {
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"))]);
        let (status, text) = match why {
            Refusal::NoFixture => {
                headers.insert(&MISS_HEADER, HeaderValue::from_static("true"));
                (StatusCode::NOT_IMPLEMENTED, "no fixture matched")
            }
            Refusal::BrokenFixture(cause) => (StatusCode::INTERNAL_SERVER_ERROR, cause),
            Refusal::NoAnswerFromTarget(_) => (StatusCode::BAD_GATEWAY, "Bad Gateway"),
            Refusal::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "Service Unavailable"),
        };
        PreparedReply { status, headers, body: format!("{text}\n").into(), ..PreparedReply::default() }
    }

    fn response(&self, status: u16, headers: Headers, body: Body, _: Option<BrokeOff>) -> Response {
        Response { status: Status::Http(status), headers, body, elapsed: Duration::ZERO }
    }

    fn response_of(&self, reply: &PreparedReply) -> Response {
        self.response(reply.status.as_u16(), reply.headers_and_trailers(), Body::whole(reply.body.clone()), None)
    }

    fn spelt_out(&self, when: &RequestPattern) -> Option<(RequestHead, Bytes)> {
        matching::spelt_out(when)
    }

    fn is_safe(&self, when: &RequestPattern) -> bool {
        when.route.method.as_ref().is_some_and(http::Method::is_safe)
    }
}
