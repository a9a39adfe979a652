//! What the engine, the judge and the evidence know of a protocol. The drivers have the rest.

use std::fmt::Debug;
use std::time::Instant;

use serde_json::json;

use super::{CallOperation, Effect, SweepFault};
use crate::message::{RequestHead, Response};
use crate::pattern::{Codec, Plain, RequestPattern};
use crate::schema::MethodDescriptor;
use crate::value::Value;

/// For one kind of exchange, such as the calls to one gRPC method.
pub trait Protocol: Debug + Send + Sync {
    fn name(&self) -> ProtocolName;

    fn of_request(&self) -> &dyn Codec {
        &Plain
    }

    fn of_response(&self) -> &dyn Codec {
        &Plain
    }

    /// A call in a few words.
    fn headline(&self, head: &RequestHead) -> String {
        format!("{} {}", head.method, head.path())
    }

    /// Whether patterns can learn more of the call, such as how its transaction ends.
    fn is_pending(&self) -> bool {
        false
    }

    /// When the call happens in the sense of `pattern`, if that is not when it arrives.
    fn moment_for(&self, _pattern: &RequestPattern) -> Option<Instant> {
        None
    }

    /// Whether it is a connection that failed. That is evidence, and no check counts it.
    fn is_failed_connection(&self) -> bool {
        false
    }

    /// The method of a schema, by which a recording names the call.
    fn method(&self) -> Option<&MethodDescriptor> {
        None
    }

    /// Whether a mock answers such a call by itself, so that no recording needs it.
    fn is_built_in(&self, _: &RequestHead) -> bool {
        false
    }

    /// Why no fixture could give this answer again.
    fn why_unrecordable(&self, _: &Response) -> Option<&'static str> {
        None
    }

    /// `route` is that of a fixture or a contract, if one has wildcards for what varies.
    fn operation(&self, head: &RequestHead, route: Option<&str>) -> CallOperation {
        CallOperation::of_request(head, route)
    }

    fn effect(&self, answer: &Response) -> Effect {
        Effect::taken_if(answer.status.is_successful())
    }

    /// Whether a call that has taken effect would do more if it came again.
    fn is_write(&self, head: &RequestHead, _answer: &Response) -> bool {
        matches!(head.method.as_str(), "POST" | "PATCH")
    }

    /// Those that such a call can have. It is asked once the call has ended.
    fn sweep_faults(&self) -> &'static [SweepFault] {
        &SweepFault::ALL
    }

    /// Whether its clients report a lost connection as they do that reply. It then stands in for the loss, since the
    /// connection carries the calls of other tests too.
    fn reports_a_loss_as_unavailable(&self) -> bool {
        false
    }

    /// The `then` of a fixture that says that the dependency is unavailable.
    fn unavailable_reply(&self) -> Value {
        json!({"status": 503})
    }

    /// Where a call usually has its idempotency key, written as a capture is.
    fn usual_key_place(&self) -> Option<&'static str> {
        Some("headers.Idempotency-Key")
    }
}

/// Only the formats, the drivers and the code that writes executions ask for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProtocolName {
    Http,
    Grpc,
    Exec,
    WebSocket,
    Postgres,
    Redis,
    Smtp,
    Amqp,
}

impl ProtocolName {
    /// As files and executions have it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Grpc => "grpc",
            Self::Exec => "exec",
            Self::WebSocket => "websocket",
            Self::Postgres => "postgres",
            Self::Redis => "redis",
            Self::Smtp => "smtp",
            Self::Amqp => "amqp",
        }
    }
}
