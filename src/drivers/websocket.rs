//! Steps that open a WebSocket, send a message on it, or take the next one.

use std::rc::Rc;
use std::time::Instant;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use http::HeaderMap;
use url::Url;

use super::http::{self as http_driver, Http, HttpRequest};
use super::payload;
use super::request::{AnswerShape, Answered, Request, Sending, StepContext, Unanswered, without_schema};
use crate::message::{Body, Headers, Response, Status};
use crate::model::{Content, MessageRecord, Protocol, ProtocolName, SocketAction};
use crate::net::{Fetch, HttpVersion, SocketMessage, WebSocket};
use crate::source::{Diagnostic, Span};
use crate::template::Scope;

#[derive(Debug)]
struct Messages;

struct Handshake {
    socket: String,
    request: HttpRequest,
}

struct Transfer {
    socket: String,
    /// `None` to receive one.
    message: Option<SocketMessage>,
    no_headers: HeaderMap,
}

pub fn prepare(
    action: &SocketAction,
    scope: &Scope,
    span: &Span,
    context: &StepContext,
) -> Result<Rc<dyn Request>, Diagnostic> {
    let socket = action.socket().name.clone();
    let message = match action {
        SocketAction::Open { handshake, .. } => {
            let written = handshake.url.template.url(scope)?;
            let url = written.strip_prefix("ws").map_or_else(|| written.clone(), |rest| format!("http{rest}"));
            let mut request = http_driver::prepare_for_url(&url, handshake, scope, span, context)?;
            request.transport.version = HttpVersion::Http1;
            return Ok(Rc::new(Handshake { socket, request }));
        }
        SocketAction::Send { content, .. } => {
            let is_text = matches!(content, Content::Json(_) | Content::Text(_));
            Some(SocketMessage { bytes: payload::bytes(content, scope, span)?, is_text })
        }
        SocketAction::Receive { .. } => None,
    };
    Ok(Rc::new(Transfer { socket, message, no_headers: HeaderMap::new() }))
}

pub fn answer_shape() -> AnswerShape {
    AnswerShape { statuses: Some(100..=999), why_no_text: None, conform: Box::new(without_schema) }
}

impl Protocol for Messages {
    fn name(&self) -> ProtocolName {
        ProtocolName::WebSocket
    }
}

impl Request for Handshake {
    fn protocol(&self) -> &dyn Protocol {
        &Http
    }

    fn send<'a>(
        &'a self,
        context: &'a StepContext,
        sending: Sending<'a>,
    ) -> LocalBoxFuture<'a, Result<Answered, Unanswered>> {
        async move {
            if let Some(earlier) = context.sockets.take(&self.socket) {
                earlier.close().await;
            }
            let per_hop = |url: &Url, headers: &mut HeaderMap| context.mark(url, headers, false);
            let usual = Fetch::new(context.client, &self.request.transport);
            let fetch = Fetch { jar: Some(context.jar), gate: sending.gate, per_hop: &per_hop, ..usual };
            let (response, socket) = WebSocket::open(fetch, &self.request.outgoing).await?;
            if let Some(socket) = socket {
                context.sockets.add(&self.socket, socket);
            }
            Ok(Answered::with(response))
        }
        .boxed_local()
    }

    fn record(&self) -> MessageRecord {
        self.request.record()
    }

    fn headers_and_body(&self) -> Option<(&HeaderMap, &Bytes)> {
        self.request.headers_and_body()
    }
}

impl Request for Transfer {
    fn protocol(&self) -> &dyn Protocol {
        &Messages
    }

    fn send<'a>(
        &'a self,
        context: &'a StepContext,
        mut sending: Sending<'a>,
    ) -> LocalBoxFuture<'a, Result<Answered, Unanswered>> {
        async move {
            let socket = context.sockets.get(&self.socket).ok_or_else(|| Unanswered::NoSocket(self.socket.clone()))?;
            sending.pass_gate().await;
            let started = Instant::now();
            let (outcome, bytes) = match &self.message {
                Some(message) => socket.send(message.clone()).await.map(|()| ("sent", Bytes::new()))?,
                None => ("received", socket.receive().await?.bytes),
            };
            let status = Status::Plain(outcome);
            Ok(Answered::with(Response {
                status,
                headers: Headers::default(),
                body: Body::whole(bytes),
                elapsed: started.elapsed(),
            }))
        }
        .boxed_local()
    }

    fn record(&self) -> MessageRecord {
        let method = if self.takes_the_next() { "receive" } else { "send" }.to_owned();
        MessageRecord { method, url: self.socket.clone(), ..MessageRecord::default() }
    }

    fn headers_and_body(&self) -> Option<(&HeaderMap, &Bytes)> {
        self.message.as_ref().map(|message| (&self.no_headers, &message.bytes))
    }

    fn takes_the_next(&self) -> bool {
        self.message.is_none()
    }
}
