//! What sets one backend protocol apart, beside its bytes.

use std::fmt::Debug;
use std::sync::OnceLock;

use tokio_rustls::TlsConnector;
use url::Url;

use super::error::WireError;
use crate::model::ProtocolName;
use crate::net::socket::Socket;
use crate::net::{Upstream, dial};
use crate::pattern::{Check, Codec, RequestPattern};
use crate::source::Diagnostic;

pub trait Backend: Debug + Send + Sync {
    fn name(&self) -> ProtocolName;

    /// The schemes of its URLs, each with its usual port. The first is the plain one.
    fn schemes(&self) -> &'static [(&'static str, u16)];

    /// The scheme that begins with TLS, if it has one.
    fn secure_scheme(&self) -> Option<&'static str>;

    /// As a client may name it in a TLS handshake.
    fn name_in_tls(&self) -> &'static str {
        self.name().key()
    }

    /// The keys that a pattern for its calls can have.
    fn keys(&self) -> &'static [&'static str];

    /// `None` if an answer is kept as one line of text.
    fn codec_of_answers(&self) -> Option<&'static dyn Codec> {
        None
    }

    /// Spells the patterns as the values will be.
    fn conform(&self, checks: Vec<Check>) -> Result<Vec<Check>, Diagnostic> {
        Ok(checks)
    }

    /// For a pattern that speaks only of routine calls, what to check in their place.
    fn advice_on_routine(&self, _: &RequestPattern) -> Option<&'static str> {
        None
    }

    /// For a fixture's `error` that cannot go on the wire, how to write it.
    fn advice_on_error(&self, error: &str) -> Option<&'static str>;

    /// The `error` that stands for a fault of the server.
    fn internal_error(&self) -> &'static str;

    /// The `error` that says that the server cannot serve for now.
    fn unavailable_error(&self) -> &'static str {
        self.internal_error()
    }

    /// Where a call has the id by which a receiver can tell a repeat, written as a capture is.
    fn place_of_id(&self) -> Option<&'static str> {
        None
    }

    /// Reads what the target's URL says of TLS. `states_tls` is whether the target has a `tls` of its own.
    fn read_tls(&self, upstream: &mut Upstream, states_tls: bool) {
        upstream.wants_tls = states_tls || Some(upstream.base.scheme()) == self.secure_scheme();
    }

    /// Makes a URL with the seam's host and port say whether the seam has TLS.
    fn write_tls(&self, url: &mut Url, has_tls: bool) {
        // Both are schemes that `url` gives no meaning, and so it allows the change.
        let _ = url.set_scheme(self.secure_scheme().filter(|_| has_tls).unwrap_or(self.schemes()[0].0));
    }
}

/// Opens connections to one target.
pub struct Dialer {
    pub upstream: Upstream,
    /// Making one reads the system's certificates.
    connector: OnceLock<TlsConnector>,
}

impl Dialer {
    pub fn new(upstream: Upstream) -> Self {
        Self { upstream, connector: OnceLock::new() }
    }

    /// For a protocol that has TLS from its first byte, or not at all.
    pub async fn connect(&self) -> Result<Socket, WireError> {
        let socket = self.connect_plain().await?;
        if self.upstream.wants_tls { self.begin_tls(socket).await } else { Ok(socket) }
    }

    pub async fn connect_plain(&self) -> Result<Socket, WireError> {
        Ok(dial::dial(&self.upstream.base).await?)
    }

    pub async fn begin_tls(&self, socket: Socket) -> Result<Socket, WireError> {
        let connector = match self.connector.get() {
            Some(connector) => connector,
            None => {
                let connector = dial::tls_connector(&self.upstream.trust)?;
                self.connector.get_or_init(|| connector)
            }
        };
        Ok(dial::begin_tls(socket, &self.upstream.base, connector).await?)
    }

    /// Those of the URL, decoded.
    pub fn user(&self) -> Option<String> {
        Some(self.upstream.base.username()).filter(|user| !user.is_empty()).map(decoded)
    }

    pub fn password(&self) -> Option<String> {
        self.upstream.passwords().next()
    }

    /// The URL's path: a database or a virtual host.
    pub fn database(&self) -> Option<String> {
        self.upstream.base.path().strip_prefix('/').filter(|name| !name.is_empty()).map(decoded)
    }
}

fn decoded(text: &str) -> String {
    crate::message::percent_decoded(text).into_owned()
}
