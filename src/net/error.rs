//! Why an exchange failed. Causes are kept as text, so that an error can be cloned.

use std::error::Error;

use crate::message::Status;

/// Why there was no whole answer, in words for the user.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TransportError {
    #[error("cannot connect to {authority}: {cause}")]
    CannotConnect { authority: String, cause: String },
    #[error("no answer from {authority}: {cause}")]
    NoAnswer { authority: String, cause: String },
    #[error("the body broke off after {bytes} bytes: {cause}")]
    BodyBrokeOff { bytes: usize, cause: String },
    #[error("the server reset the stream: {0}")]
    StreamReset(h2::Reason),
    #[error("{0}; the server may have closed a kept connection just then, but a {1} is never sent twice")]
    NotSentAgain(Box<Self>, http::Method),
    #[error("cannot follow the redirect to `{location}`; `redirects: false` stops before it")]
    BadRedirect { location: String },
    #[error("too many redirects: more than {limit}, the last to {last}")]
    TooManyRedirects { limit: usize, last: String },
    #[error(transparent)]
    BadRequest(#[from] RequestError),
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error("the server switched protocols, but not to WebSocket: its `Sec-WebSocket-Accept` is wrong or missing")]
    NotWebSocket,
    #[error("the WebSocket has ended: {0}")]
    SocketEnded(String),
    #[error("there is no target")]
    NoTarget,
    #[error("the target is `origin`, but this call names no host, since it did not come through the proxy")]
    NoOrigin,
    #[error("its health service says that it is not serving")]
    NotServing,
    #[error("its health service answers {0}")]
    HealthCheckRefused(Status),
    #[error("{authority} answers reflection with {status}")]
    ReflectionRefused { authority: String, status: Status },
}

/// Why a request cannot be put on the wire.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RequestError {
    #[error("cannot read the file to send: {0}")]
    File(String),
    #[error("{0:?} is not a valid header name")]
    HeaderName(String),
    #[error("the value of the header {name} holds a line break or a control character")]
    HeaderValue { name: String },
    #[error("there are too many headers")]
    TooManyHeaders,
    #[error("{url}: {cause}")]
    Url { url: String, cause: String },
    #[error("cannot send this: {cause}")]
    Malformed { cause: String },
}

/// Why TLS cannot be set up. A handshake that fails is a [`TransportError::CannotConnect`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot set up TLS: {cause}")]
    Setup { cause: String },
    #[error("cannot read the key {file}: {cause}")]
    UnreadableKey { file: String, cause: String },
    #[error("cannot read the certificate {file}: {cause}")]
    UnreadableCertificate { file: String, cause: String },
    #[error("{file} holds no PEM certificate")]
    NoCertificate { file: String },
    #[error("cannot use the client certificate: {cause}")]
    ClientCertificate { cause: String },
    #[error("cannot make a certificate for the run: {cause}")]
    RunCertificate { cause: String },
}

impl From<http::Error> for TransportError {
    fn from(error: http::Error) -> Self {
        RequestError::Malformed { cause: root_cause(&error) }.into()
    }
}

/// An HTTP/2 `RST_STREAM` from the peer among the causes of `error`.
pub(super) fn stream_reset(error: &(dyn Error + 'static)) -> Option<TransportError> {
    let mut causes = std::iter::successors(Some(error), |&outer| outer.source());
    let reset = causes
        .find_map(|cause| cause.downcast_ref::<h2::Error>())
        .filter(|cause| cause.is_reset() && cause.is_remote())?;
    reset.reason().map(TransportError::StreamReset)
}

/// The text of the innermost cause. The layers around it only repeat each other.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&outer| outer.source()).last().unwrap_or(error).to_string()
}
