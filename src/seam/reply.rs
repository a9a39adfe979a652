//! What a fixture answers.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};

use super::payload;
use crate::message::grpc::{self, Code};
use crate::message::{Body, Headers, Response, Unreadable};
use crate::model::{Content, Fault, Fixture, Interval, Protocol, Reply};
use crate::net;
use crate::pattern::{RequestPattern, Subject, View};
use crate::schema::{self, MethodDescriptor, Schema};
use crate::source::Diagnostic;
use crate::template::{Scope, Variables, built_in};
use crate::value::Value;

const ECHO: &str = "request.";

/// A reply as it goes on the wire.
#[derive(Clone, Debug, Default)]
pub struct PreparedReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// For gRPC, framed messages.
    pub body: Bytes,
    /// For gRPC they hold the status.
    pub trailers: HeaderMap,
    pub delay: Option<Duration>,
    pub fault: Option<Fault>,
}

pub(super) enum Replies {
    /// The same for every request.
    Fixed(Vec<PreparedReply>),
    /// With the values of the placeholders that do not depend on the request.
    Varying(Vec<Reply>, HashMap<String, Value>),
}

pub fn protocol_of(when: &RequestPattern, schema: Option<&Schema>) -> Protocol {
    schema.map_or(Protocol::Http, |_| Protocol::Grpc(when.method.clone()))
}

impl Replies {
    pub fn bind(fixture: &Fixture, scope: &Scope, protocol: &Protocol) -> Result<Self, Diagnostic> {
        let mut constants = HashMap::new();
        let mut varies = matches!(protocol, Protocol::Grpc(None));
        for used in &fixture.uses {
            if used.name.starts_with(ECHO) || (scope.declared(&used.name).is_none() && built_in(&used.name).is_some()) {
                varies = true;
            } else if let Some(value) = scope.value(&used.name).map_err(|problem| problem.at(&used.span))? {
                constants.insert(used.name.clone(), value);
            } else if !used.has_default() {
                return Err(used.undefined(scope.names()));
            }
        }
        if varies {
            return Ok(Self::Varying(fixture.replies.clone(), constants));
        }
        fixture.replies.iter().map(|reply| prepare(reply, scope, protocol)).collect::<Result<_, _>>().map(Self::Fixed)
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Fixed(replies) => replies.len(),
            Self::Varying(replies, _) => replies.len(),
        }
    }

    pub fn has_fault(&self) -> bool {
        match self {
            Self::Fixed(replies) => replies.iter().any(|reply| reply.fault.is_some()),
            Self::Varying(replies, _) => replies.iter().any(|reply| reply.fault.is_some()),
        }
    }

    /// The last reply repeats.
    pub fn at(&self, place: usize, request: &View, protocol: &Protocol) -> Result<Cow<'_, PreparedReply>, Diagnostic> {
        match self {
            Self::Fixed(replies) => Ok(Cow::Borrowed(&replies[place.min(replies.len() - 1)])),
            Self::Varying(replies, constants) => {
                prepare(&replies[place.min(replies.len() - 1)], &RequestVariables { request, constants }, protocol)
                    .map(Cow::Owned)
            }
        }
    }
}

struct RequestVariables<'a> {
    request: &'a View<'a>,
    constants: &'a HashMap<String, Value>,
}

impl Variables for RequestVariables<'_> {
    fn value(&self, name: &str) -> Result<Option<Value>, Diagnostic> {
        let Some(part) = name.strip_prefix(ECHO) else {
            return Ok(self.constants.get(name).cloned().or_else(|| built_in(name)));
        };
        match Subject::parse(part, true)?.read(self.request, false) {
            Ok(value) => Ok(value.map(Cow::into_owned)),
            Err(Unreadable::Malformed(_)) => Ok(None),
            Err(Unreadable::Unknown(cause)) => Err(Diagnostic::error(cause)),
        }
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

pub fn prepare(reply: &Reply, variables: &dyn Variables, protocol: &Protocol) -> Result<PreparedReply, Diagnostic> {
    let status =
        reply.status.as_ref().map(|status| Ok::<_, Diagnostic>((status.text(variables)?, &status.span))).transpose()?;
    let mut prepared = PreparedReply {
        headers: payload::headers(&reply.headers, variables, &reply.span)?,
        trailers: payload::headers(&reply.trailers, variables, &reply.span)?,
        delay: Interval::fill_if_set(&reply.delay, variables)?,
        fault: reply.fault,
        ..PreparedReply::default()
    };
    if let Protocol::Grpc(method) = protocol {
        let code =
            status.map_or(Ok(Code::OK), |(name, span)| Code::named(&name).map_err(|problem| problem.at(span)))?;
        let method =
            method.as_ref().ok_or_else(|| reply.span.error("the schema does not have the method that was called"))?;
        return with_messages(prepared, reply, code, method, variables);
    }
    if reply.details.is_some() {
        return Err(reply.span.error("only gRPC has `details`"));
    }
    if let Some((text, span)) = status {
        let unfit = || span.error(format!("`{text}` is not an HTTP status")).help("write a number such as 200");
        prepared.status = text.parse().map_err(|_| unfit())?;
    }
    let body = payload::body(&reply.content, &mut prepared.headers, variables, &reply.span)?;
    Ok(PreparedReply { body, ..prepared })
}

fn with_messages(
    mut prepared: PreparedReply,
    reply: &Reply,
    code: Code,
    method: &MethodDescriptor,
    variables: &dyn Variables,
) -> Result<PreparedReply, Diagnostic> {
    let is_stream = method.is_server_streaming();
    let (text, messages) = match &reply.content {
        Content::Text(text) if code != Code::OK => (text.text(variables)?, Vec::new()),
        Content::None if code != Code::OK => Default::default(),
        _ if code != Code::OK && !is_stream => {
            return Err(reply
                .span
                .error(format!("an answer with the status {code} has no message"))
                .help("use `text` or `details`"));
        }
        content => (String::new(), payload::messages(content, &method.output(), is_stream, variables, &reply.span)?),
    };
    prepared.trailers.extend(net::grpc::status(code, &text));
    if let Some(details) = &reply.details {
        let encoded = schema::encode_details(code.number(), &text, &details.fill(variables)?, method.parent_pool());
        let encoded = BASE64_STANDARD_NO_PAD.encode(encoded.map_err(|problem| problem.at(&reply.span))?);
        prepared.trailers.extend(
            HeaderValue::try_from(encoded).map(|it| (http::HeaderName::from_static(grpc::DETAILS_TRAILER), it)),
        );
    }
    prepared.headers.entry(CONTENT_TYPE).or_insert(net::grpc::MEDIA_TYPE);
    Ok(PreparedReply { body: messages.iter().flat_map(|message| grpc::frame(message)).collect(), ..prepared })
}

impl PreparedReply {
    /// As a caller would get it.
    pub fn to_response(&self, protocol: &Protocol) -> Response {
        let mut headers = Headers::from(&self.headers);
        headers.add_trailers(&self.trailers);
        protocol.response(self.status.as_u16(), headers, Body::whole(self.body.clone()))
    }

    pub fn miss(protocol: &Protocol) -> Self {
        let mut miss = Self::refusal(protocol, StatusCode::NOT_IMPLEMENTED, Code::UNIMPLEMENTED, "no fixture matched");
        let marked = if matches!(protocol, Protocol::Http) { &mut miss.headers } else { &mut miss.trailers };
        marked.insert("x-e2engine-mock-miss", HeaderValue::from_static("true"));
        miss
    }

    /// An answer of our own, with whichever of the two statuses the protocol has.
    pub fn refusal(protocol: &Protocol, status: StatusCode, code: Code, text: &str) -> Self {
        let typed = |media_type| HeaderMap::from_iter([(CONTENT_TYPE, media_type)]);
        match protocol {
            Protocol::Http => {
                let headers = typed(HeaderValue::from_static("text/plain; charset=utf-8"));
                Self { status, headers, body: format!("{text}\n").into(), ..Self::default() }
            }
            Protocol::Grpc(_) => Self {
                headers: typed(net::grpc::MEDIA_TYPE),
                trailers: net::grpc::status(code, text),
                ..Self::default()
            },
        }
    }
}
