//! What the engine, the judge and the evidence know of a protocol. The drivers have the rest.

use std::fmt::Debug;

use crate::message::{RequestHead, Response};
use crate::pattern::{Codec, Plain};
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

/// The key under which executions keep a message. Only the code that writes executions asks for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProtocolName {
    Http,
    Grpc,
    Exec,
    WebSocket,
}
