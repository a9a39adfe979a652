//! HTTP and gRPC on the wire: send, serve and forward. Nothing here knows of tests.

mod body;
mod client;
mod direct;
mod fetch;
mod forward;
pub mod grpc;
mod http1;
mod multipart;
mod outgoing;
mod server;
mod tls;

use std::error::Error;
use std::fmt;

pub use body::{Stream, collect, read_ahead, read_whole, scripted, tee, whole};
pub use client::{Client, HttpVersion, Transport};
pub use cookie_store::CookieStore;
pub use fetch::Fetch;
pub use forward::{Upstream, forward};
use http::{HeaderMap, HeaderName, HeaderValue};
#[cfg(feature = "fuzz")]
pub use http1::Http1Connection;
pub use multipart::Multipart;
pub use outgoing::Outgoing;
pub use server::{Abort, Connection, Handler, Serving, listen, serve};
pub use tls::{Authority, Trust};

pub type BoxError = Box<dyn Error + Send + Sync>;

/// Why there was no answer, in words for the user.
#[derive(Clone, Debug)]
pub struct TransportError(pub String);

impl TransportError {
    /// Says what failed and gives the innermost cause. The layers between only repeat each other.
    pub fn of(what: impl fmt::Display, cause: &(dyn Error + 'static)) -> Self {
        let innermost = std::iter::successors(Some(cause), |&error| error.source()).last().unwrap_or(cause);
        Self(format!("{what}: {innermost}"))
    }
}

impl fmt::Display for TransportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Refuses what would not stay one header, such as a value with a line break.
pub fn header_map(pairs: impl IntoIterator<Item = (String, String)>) -> Result<HeaderMap, TransportError> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let key =
            HeaderName::try_from(&name).map_err(|_| TransportError(format!("{name:?} is not a valid header name")))?;
        let value = HeaderValue::try_from(value).map_err(|_| {
            TransportError(format!("the value of the header {name} holds a line break or a control character"))
        })?;
        headers.try_append(key, value).map_err(|_| TransportError("there are too many headers".to_owned()))?;
    }
    Ok(headers)
}
