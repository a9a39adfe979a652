//! HTTP/1 for listeners, proxies and steps.
//!
//! hyper refuses request lines that real servers take, drops the request of a caller that has hung up, holds back
//! trailers, and decides by itself when a request is sent again. A test must see and control all of that.

mod body;
mod client;
mod framing;
mod request;
mod response;
mod server;
mod write;

pub(super) use client::{Http1Connection, Http1Exchange, IdleConnections, Payload, RequestToSend};
pub(super) use request::{RawTarget, escaped_target};
pub use request::{read_request, whole_target};
#[cfg(feature = "fuzz")]
pub use response::read_response;
pub(super) use server::serve;
pub(super) use write::Spellings;

pub(super) const MAX_HEADERS: usize = 256;
pub(super) const MAX_HEADER_BYTES: u32 = 1 << 20;
