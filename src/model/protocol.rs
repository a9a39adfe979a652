//! What the engine, the judge and the evidence know of a protocol. The drivers have the rest.

use std::fmt::Debug;
use std::time::Instant;

use crate::message::{RequestHead, Response};
use crate::pattern::{Codec, Plain, RequestPattern};
use crate::schema::MethodDescriptor;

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
