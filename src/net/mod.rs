//! HTTP, gRPC and WebSocket on the wire: send, serve and forward. Nothing here knows of tests.

mod body;
mod client;
pub mod dial;
mod error;
mod fetch;
mod forward;
mod forward_proxy;
mod gate;
pub mod grpc;
mod handler;
pub mod http1;
mod http2;
mod multipart;
mod origin;
mod outgoing;
mod reading;
mod server;
pub mod socket;
mod tls;
mod upload;
mod websocket;

use std::error::Error;

pub use body::{Ending, Stream, collect, read_ahead, read_whole, scripted, tee, whole};
pub use client::Client;
pub use cookie_store::CookieStore;
use error::{RequestError, TlsError};
pub use error::{TransportError, root_cause};
pub use fetch::Fetch;
pub use forward::{Upstream, forward};
pub use forward_proxy::{Destination, ProxyHandler, serve_as_proxy};
pub use gate::Gate;
pub use handler::{Abort, Connection, Handler, UnreadRequest};
use http::{HeaderMap, HeaderName, HeaderValue};
pub use multipart::Multipart;
pub use origin::{HttpVersion, Transport};
pub use outgoing::{Outgoing, written_path};
pub use reading::{AnswerProgress, BodyReading};
pub use server::{Serving, accept_each, listen, serve};
pub use tls::{Authority, Trust, TrustFiles};
pub use upload::{BodyToSend, LargeFile};
pub use websocket::{SocketMessage, WebSocket};

pub type BoxError = Box<dyn Error + Send + Sync>;

/// Refuses what would not stay one header, such as a value with a line break.
pub fn header_map(pairs: impl IntoIterator<Item = (String, String)>) -> Result<HeaderMap, TransportError> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let key = HeaderName::try_from(&name).map_err(|_| RequestError::HeaderName(name.clone()))?;
        let value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| RequestError::HeaderValue { name })?;
        headers.try_append(key, value).map_err(|_| RequestError::TooManyHeaders)?;
    }
    Ok(headers)
}
