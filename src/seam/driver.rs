//! What a seam asks of a protocol.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use crate::message::{Body, Headers, RequestHead, Response};
use crate::model::{Fault, Protocol, Reply};
use crate::net::TransportError;
use crate::pattern::{RequestPattern, RequestSpec, Route};
use crate::source::Diagnostic;
use crate::template::Variables;
use crate::value::Value;

/// The protocol of one service.
pub trait Driver: Send + Sync {
    /// Fills a `when` or an expected call. Without `variables` the result serves only to find faults early.
    fn bind(
        &self,
        request: &RequestSpec,
        variables: Option<&dyn Variables>,
    ) -> Result<(RequestPattern, Arc<dyn Endpoint>), Diagnostic>;

    /// The route that holds whatever the placeholders get.
    fn steady_route(&self, request: &RequestSpec) -> Route;

    /// Refuses a pattern that no call of this protocol can match.
    fn refuse_impossible(&self, request: &RequestSpec) -> Result<(), Diagnostic>;

    /// Refuses an expected call that only background calls could match.
    fn refuse_uncountable(&self, _: &RequestPattern) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// The paths of the operations that its schema lists, for coverage.
    fn operations(&self) -> Vec<String> {
        Vec::new()
    }
}

/// One kind of call to a service.
pub trait Endpoint: Protocol {
    fn prepare(&self, reply: &Reply, variables: &dyn Variables) -> Result<PreparedReply, Diagnostic>;

    /// An answer of our own.
    fn refusal(&self, why: Refusal) -> PreparedReply;

    /// What a caller makes of an answer. `broke_off` says why it is not whole.
    fn response(&self, status: u16, headers: Headers, body: Body, broke_off: Option<BrokeOff>) -> Response;

    /// The request that `when` spells out. `None` if an operator or a wildcard leaves some of it open.
    fn spelt_out(&self, when: &RequestPattern) -> Option<(RequestHead, Bytes)>;

    /// Whether such a request changes nothing.
    fn is_safe(&self, when: &RequestPattern) -> bool;

    /// False where a reply's form depends on an operation that is not known.
    fn is_known(&self) -> bool {
        true
    }

    /// Whether a caller may wait for an answer before it ends its request.
    fn is_open_ended(&self) -> bool {
        false
    }

    /// Whether it is a ping, a part of a session's set-up or the like. No test counts those.
    fn is_routine(&self) -> bool {
        false
    }

    /// Whether a fixture with this `when` can be meant for such a call.
    fn is_open_to(&self, _when: &RequestPattern) -> bool {
        true
    }

    /// What it gets where no fixture matches and there is no target, if that is no miss.
    fn usual_reply(&self) -> Option<PreparedReply> {
        None
    }

    /// What a caller gets of a reply of ours, which needs no check.
    fn response_of(&self, reply: &PreparedReply) -> Response;
}

pub enum Refusal<'a> {
    NoFixture,
    BrokenFixture(&'a str),
    NoAnswerFromTarget(&'a TransportError),
    /// The sweep's fault.
    Unavailable,
}

#[derive(Clone, Copy)]
pub enum BrokeOff<'a> {
    CallerLeft,
    Target(&'a TransportError),
}

/// A reply as it goes on the wire.
#[derive(Clone, Debug, Default)]
pub struct PreparedReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// With the protocol's framing.
    pub body: Bytes,
    pub trailers: HeaderMap,
    /// For a protocol that has no status.
    pub error: Option<String>,
    pub delay: Option<Duration>,
    pub fault: Option<Fault>,
    /// If there are any, the body goes out in these.
    pub pieces: Vec<Piece>,
    /// Whether the answer is that of the next fixture, or of the target.
    pub passes_on: bool,
    pub new_state: Vec<(String, Value)>,
}

#[derive(Clone, Debug)]
pub struct Piece {
    /// After the one before it.
    pub delay: Duration,
    pub bytes: Bytes,
}

impl PreparedReply {
    pub fn headers_and_trailers(&self) -> Headers {
        Headers::with_trailers(&self.headers, &self.trailers)
    }
}
