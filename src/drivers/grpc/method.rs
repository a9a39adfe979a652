//! The calls to one gRPC method.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use prost_reflect::prost_types::method_options::IdempotencyLevel;
use serde_json::json;

use super::codec::{self, MessageCodec};
use super::status;
use crate::drivers::exchange::MISS_HEADER;
use crate::drivers::payload;
use crate::message::grpc::{self, Code};
use crate::message::{Body, Headers, Method, RequestHead, Response};
use crate::model::{CallOperation, Content, Protocol, ProtocolName, Reply, SweepFault};
use crate::net;
use crate::pattern::{Codec, RequestPattern, Subject};
use crate::schema::{self, MethodDescriptor};
use crate::seam::{BrokeOff, Endpoint, PreparedReply, Refusal};
use crate::source::Diagnostic;
use crate::template::Variables;
use crate::value::Value;

/// The default stands for any method that the schema does not have.
#[derive(Debug, Default)]
pub struct GrpcMethod {
    pub descriptor: Option<MethodDescriptor>,
    pub input: MessageCodec,
    pub output: MessageCodec,
}

impl GrpcMethod {
    pub fn new(method: &MethodDescriptor) -> Self {
        Self {
            descriptor: Some(method.clone()),
            input: MessageCodec { message: Some(method.input()), is_stream: method.is_client_streaming() },
            output: MessageCodec { message: Some(method.output()), is_stream: method.is_server_streaming() },
        }
    }

    fn idempotency_level(&self) -> IdempotencyLevel {
        let options = self.descriptor.as_ref().and_then(|method| method.method_descriptor_proto().options.as_ref());
        options.map(|options| options.idempotency_level()).unwrap_or_default()
    }
}

impl Protocol for GrpcMethod {
    fn name(&self) -> ProtocolName {
        ProtocolName::Grpc
    }

    fn of_request(&self) -> &dyn Codec {
        &self.input
    }

    fn of_response(&self) -> &dyn Codec {
        &self.output
    }

    fn headline(&self, head: &RequestHead) -> String {
        head.path().into_owned()
    }

    fn method(&self) -> Option<&MethodDescriptor> {
        self.descriptor.as_ref()
    }

    fn is_built_in(&self, head: &RequestHead) -> bool {
        self.descriptor.is_none() && head.raw_path().starts_with("/grpc.")
    }

    fn why_unrecordable(&self, _: &Response) -> Option<&'static str> {
        self.descriptor.is_none().then_some("the proto does not have this method")
    }

    fn operation(&self, head: &RequestHead, _: Option<&str>) -> CallOperation {
        let method = head.raw_path().trim_start_matches('/');
        CallOperation::new(method, "grpc", method)
    }

    fn is_write(&self, _: &RequestHead, _: &Response) -> bool {
        self.idempotency_level() == IdempotencyLevel::IdempotencyUnknown
    }

    /// A stream both ways has no one moment at which it takes effect.
    fn sweep_faults(&self) -> &'static [SweepFault] {
        if self.is_open_ended() { &[] } else { &SweepFault::ALL }
    }

    fn reports_a_loss_as_unavailable(&self) -> bool {
        true
    }

    fn unavailable_reply(&self) -> Value {
        json!({"status": "UNAVAILABLE"})
    }
}

impl Endpoint for GrpcMethod {
    fn prepare(&self, reply: &Reply, variables: &dyn Variables) -> Result<PreparedReply, Diagnostic> {
        let mut prepared = payload::reply_head_without_error(reply, variables)?;
        let code = match &reply.status {
            Some(status) => Code::named(&status.text(variables)?).map_err(|problem| problem.at(&status.span))?,
            None => Code::OK,
        };
        let unknown = || reply.span.error("the schema does not have the method that was called");
        let method = self.descriptor.as_ref().ok_or_else(unknown)?;
        let (text, messages) = match &reply.content {
            Content::Text(text) if code != Code::OK => (text.text(variables)?, Vec::new()),
            Content::None if code != Code::OK => Default::default(),
            _ if code != Code::OK && !self.output.is_stream => {
                let problem = reply.span.error(format!("an answer with the status {code} has no message"));
                return Err(problem.help("use `text` or `details`"));
            }
            content => (
                String::new(),
                codec::encode(content, &method.output(), self.output.is_stream, variables, &reply.span)?,
            ),
        };
        prepared.trailers.extend(net::grpc::status(code, &text));
        if let Some(details) = &reply.details {
            let encoded = schema::encode_details(code.number(), &text, &details.fill(variables)?, method.parent_pool());
            let encoded = BASE64_STANDARD_NO_PAD.encode(encoded.map_err(|problem| problem.at(&reply.span))?);
            if let Ok(value) = HeaderValue::try_from(encoded) {
                prepared.trailers.append(grpc::DETAILS_TRAILER, value);
            }
        }
        prepared.headers.entry(CONTENT_TYPE).or_insert(net::grpc::MEDIA_TYPE);
        Ok(PreparedReply { body: messages.iter().flat_map(|message| grpc::frame(message)).collect(), ..prepared })
    }

    fn refusal(&self, why: Refusal) -> PreparedReply {
        let trailers = match why {
            Refusal::NoFixture if self.descriptor.is_none() => net::grpc::status(Code::UNIMPLEMENTED, "unknown method"),
            Refusal::NoFixture => {
                let mut trailers = net::grpc::status(Code::UNIMPLEMENTED, "no fixture matched");
                trailers.insert(&MISS_HEADER, HeaderValue::from_static("true"));
                trailers
            }
            Refusal::BrokenFixture(cause) => net::grpc::status(Code::INTERNAL, cause),
            Refusal::NoAnswerFromTarget(failure) => net::grpc::status(status::of_failure(failure), "Bad Gateway"),
            Refusal::Unavailable => net::grpc::status(Code::UNAVAILABLE, "Service Unavailable"),
        };
        PreparedReply {
            headers: HeaderMap::from_iter([(CONTENT_TYPE, net::grpc::MEDIA_TYPE)]),
            trailers,
            ..PreparedReply::default()
        }
    }

    fn response(&self, http_status: u16, headers: Headers, body: Body, broke_off: Option<BrokeOff>) -> Response {
        let code = match broke_off {
            Some(BrokeOff::CallerLeft) => Code::CANCELED,
            Some(BrokeOff::Target(failure)) => status::of_failure(failure),
            None => Code::of_response(http_status, &headers),
        };
        status::verified(status::response(code, headers, body), &self.output)
    }

    fn response_of(&self, reply: &PreparedReply) -> Response {
        let headers = reply.headers_and_trailers();
        status::response(Code::of_response(reply.status.as_u16(), &headers), headers, Body::whole(reply.body.clone()))
    }

    fn spelt_out(&self, when: &RequestPattern) -> Option<(RequestHead, Bytes)> {
        let framed = |message: &Value| Some(grpc::frame(&schema::encode(self.input.message.as_ref()?, message).ok()?));
        let mut headers = Vec::new();
        let mut body = if self.input.is_stream { Bytes::new() } else { grpc::frame(&[]) };
        for check in &when.checks {
            let value = check.pattern.literal()?;
            match &check.subject {
                Subject::Header(name) => headers.extend(payload::pairs_of(name, &value)),
                Subject::Json(path) if path.0.is_empty() => body = framed(&value)?,
                Subject::Messages(_) => {
                    body = value.as_array()?.iter().map(framed).collect::<Option<Vec<_>>>()?.concat().into()
                }
                _ => return None,
            }
        }
        let implied = [("te", "trailers"), ("content-type", "application/grpc")];
        let pairs = || headers.iter().map(|(name, value)| (&**name, &**value)).chain(implied);
        let headers = Headers::new(|| pairs().map(|(name, value)| (name, value.as_bytes())));
        Some((RequestHead::new(Method::POST, &schema::path_of(self.descriptor.as_ref()?), headers), body))
    }

    fn is_safe(&self, _: &RequestPattern) -> bool {
        self.idempotency_level() == IdempotencyLevel::NoSideEffects
    }

    fn is_known(&self) -> bool {
        self.descriptor.is_some()
    }

    fn is_open_ended(&self) -> bool {
        self.input.is_stream && self.output.is_stream
    }
}
