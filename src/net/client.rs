//! Sends requests over kept connections, and decides when one is sent again.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::uri::{Parts, PathAndQuery};
use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::client::conn::http2::SendRequest;
use parking_lot::Mutex;
use url::{Position, Url};

use super::body::read_whole;
use super::http1::{Http1Exchange, Payload, RequestToSend, escaped_target};
use super::origin::{Link, Origin, Transport};
use super::{Gate, RequestError, Stream, TransportError, error, root_cause, tls, whole};
use crate::message::{Body, Headers};

#[derive(Default)]
pub struct Client {
    /// By scheme, host and port, one for each way of connecting.
    origins: Mutex<HashMap<String, Vec<Arc<Origin>>>>,
    /// The ports of the run's own listeners.
    own_ports: Mutex<Vec<u16>>,
}

/// An answer whose head has come.
pub(super) enum Answering {
    Http1(Http1Exchange),
    Http2(Response<Stream>),
}

struct Failure {
    error: TransportError,
    /// Whether the server may have closed a kept connection just as the request was on its way.
    was_stale: bool,
    /// The body of a request that never left.
    unsent: Option<Stream>,
}

impl Client {
    /// Our own listeners close a connection only as a fixture's fault, which a second request must not undo.
    pub fn never_resend_to(&self, port: u16) {
        self.own_ports.lock().push(port);
    }

    /// If a kept connection turns out to be closed, an idempotent request goes once more on a new one. No other does.
    pub(super) async fn send(
        &self,
        request: &RequestToSend<'_>,
        payload: Payload,
        transport: &Transport,
        gate: Option<Gate>,
    ) -> Result<Answering, TransportError> {
        let origin = self.origin(request.origin, transport)?;
        let spare = match &payload {
            Payload::Whole(bytes) if request.method.is_idempotent() => Some(bytes.clone()),
            _ => None,
        };
        let link = match origin.kept_link(spare.is_some()) {
            Some(link) => link,
            None => Box::pin(origin.new_link()).await?,
        };
        if let Some(gate) = gate {
            Box::pin(gate.pass()).await;
        }
        match send_on(link, &origin, request, payload).await {
            Ok(answering) => Ok(answering),
            Err(failure) => Box::pin(self.send_again(failure, &origin, request, spare)).await,
        }
    }

    async fn send_again(
        &self,
        failure: Failure,
        origin: &Origin,
        request: &RequestToSend<'_>,
        spare: Option<Bytes>,
    ) -> Result<Answering, TransportError> {
        let is_ours = origin.url.port().is_some_and(|port| self.own_ports.lock().contains(&port));
        let payload = match (failure.unsent, spare) {
            (Some(body), _) => Payload::Streamed(body),
            _ if !failure.was_stale || is_ours => return Err(failure.error),
            (None, Some(bytes)) => Payload::Whole(bytes),
            (None, None) => return Err(TransportError::NotSentAgain(Box::new(failure.error), request.method.clone())),
        };
        origin.forget_http2();
        send_on(origin.new_link().await?, origin, request, payload).await.map_err(|failure| failure.error)
    }

    fn origin(&self, url: &Url, transport: &Transport) -> Result<Arc<Origin>, TransportError> {
        let key = &url[..Position::AfterPort];
        let mut origins = self.origins.lock();
        if let Some(known) = origins.get(key).and_then(|all| all.iter().find(|origin| origin.transport == *transport)) {
            return Ok(known.clone());
        }
        let origin = Arc::new(Origin::new(url, transport)?);
        origins.entry(key.to_owned()).or_default().push(origin.clone());
        Ok(origin)
    }
}

async fn send_on(
    link: Link,
    origin: &Origin,
    request: &RequestToSend<'_>,
    payload: Payload,
) -> Result<Answering, Failure> {
    match link {
        Link::Http1(connection) => {
            connection.send(request, payload, &origin.idle).await.map(Answering::Http1).map_err(|failure| {
                let error =
                    TransportError::NoAnswer { authority: origin.authority(), cause: tls::in_words(&*failure.cause) };
                Failure { error, was_stale: failure.was_stale, unsent: None }
            })
        }
        Link::Http2 { sender, is_new } => Box::pin(send_on_http2(sender, is_new, origin, request, payload)).await,
    }
}

async fn send_on_http2(
    mut sender: SendRequest<Stream>,
    is_new: bool,
    origin: &Origin,
    request: &RequestToSend<'_>,
    payload: Payload,
) -> Result<Answering, Failure> {
    let mut message = Request::new(match payload {
        Payload::Whole(bytes) => whole(bytes),
        Payload::Streamed(body) => body,
    });
    *message.uri_mut() = uri_of(origin, request.target).map_err(|cause| {
        let error = RequestError::Url { url: origin.url.to_string(), cause: root_cause(&cause) }.into();
        Failure { error, was_stale: false, unsent: None }
    })?;
    *message.method_mut() = request.method.clone();
    *message.headers_mut() = request.headers.clone();
    let mut failure = match sender.try_send_request(message).await {
        Ok(response) => {
            if response.status().is_server_error() {
                origin.forget_http2();
            }
            return Ok(Answering::Http2(response.map(|body| body.map_err(Into::into).boxed_unsync())));
        }
        Err(failure) => failure,
    };
    let reset = error::stream_reset(failure.error());
    let unanswered = TransportError::NoAnswer { authority: origin.authority(), cause: tls::in_words(failure.error()) };
    let was_stale = !is_new && reset.is_none();
    Err(Failure {
        error: reset.unwrap_or(unanswered),
        was_stale,
        unsent: failure.take_message().map(Request::into_body),
    })
}

fn uri_of(origin: &Origin, target: &[u8]) -> Result<Uri, http::Error> {
    let mut parts = Parts::default();
    parts.scheme = Some(origin.url.scheme().parse()?);
    parts.authority = Some(origin.authority().try_into()?);
    parts.path_and_query = Some(PathAndQuery::try_from(target).unwrap_or_else(|_| escaped_target(target)));
    Ok(parts.try_into()?)
}

impl Answering {
    pub fn status(&self) -> u16 {
        match self {
            Self::Http1(exchange) => exchange.head.status.as_u16(),
            Self::Http2(response) => response.status().as_u16(),
        }
    }

    /// The headers with the trailers, and the body.
    pub async fn read_whole(self) -> Result<(Headers, Body), TransportError> {
        match self {
            Self::Http1(exchange) => exchange.read_whole().await,
            Self::Http2(response) => Box::pin(read_whole(response)).await.map(|(_, headers, body)| (headers, body)),
        }
    }

    pub fn into_response(self) -> Response<Stream> {
        match self {
            Self::Http1(exchange) => exchange.into_response(),
            Self::Http2(response) => response,
        }
    }
}
