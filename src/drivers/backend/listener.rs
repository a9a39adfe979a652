//! Brings the calls of a backend protocol to their seam.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio_rustls::TlsAcceptor;

use super::call::{Decoded, Unread};
use super::error::WireError;
use super::protocol::{Backend, Dialer};
use crate::message::{Body, Headers, Method, RequestHead};
use crate::model::{Fault, MockError};
use crate::net::dial;
use crate::net::socket::{ReadBuffer, Socket};
use crate::seam::{Candidates, Decision, OpenCall, Responder, Seam};
use crate::source::Diagnostic;

pub struct Listener {
    pub backend: &'static dyn Backend,
    pub seam: Arc<Seam>,
    pub tls: Option<TlsAcceptor>,
    /// `None` without a target.
    pub dialer: Option<Dialer>,
}

/// What is to become of a call.
pub struct Handling {
    pub delay: Duration,
    /// `None` if the connection is to be reset.
    pub treatment: Option<Treatment>,
}

#[derive(Debug, PartialEq)]
pub enum Treatment {
    Forward,
    /// It takes effect, and the connection is reset in the place of its answer.
    Lose,
    /// With the fixture's `error`.
    Refuse(String),
    Hang,
}

impl Listener {
    /// `bytes` are its content, or else what it was read from.
    pub fn admit(&self, decoded: Arc<impl Decoded>, headers: Headers, bytes: Bytes) -> OpenCall {
        self.seam.admit(RequestHead::new(Method::POST, "", headers), Some(Body::whole(bytes)), decoded, None)
    }

    /// Nothing of it is kept, since it may be a login.
    pub fn admit_unreadable(&self, cause: &WireError) -> OpenCall {
        let unread = Arc::new(Unread { backend: self.backend, cause: Some(cause.to_string()) });
        let head = RequestHead::new(Method::POST, "", Headers::default());
        self.seam.admit(head, Some(Body::unfinished(Bytes::new())), unread, None)
    }

    pub fn decide(&self, call: &OpenCall) -> Handling {
        let own = call.mock_state.own(&self.seam.id);
        let candidates = Candidates::of(call, &self.seam, own.as_deref());
        let Decision { responder, fault, delay } = candidates.decide(call.call.request_body());
        let (own_delay, error) = match responder {
            Responder::Reply(reply) => (reply.delay.unwrap_or_default(), reply.error.clone()),
            Responder::Target(_) => (Duration::ZERO, None),
        };
        let treatment = match (fault, error) {
            (Some(Fault::Hang), _) => Some(Treatment::Hang),
            (None, None) => Some(Treatment::Forward),
            (None, Some(error)) => Some(Treatment::Refuse(error)),
            (Some(Fault::Lost), None) => Some(Treatment::Lose),
            (Some(_), _) => None,
        };
        Handling { delay: delay + own_delay, treatment }
    }

    /// A target may be down on purpose, so that is only evidence. A refused login, or garbage, is an error.
    pub fn report(&self, cause: &WireError) {
        let call =
            self.admit(Arc::new(Unread { backend: self.backend, cause: None }), Headers::default(), Bytes::new());
        if matches!(cause, WireError::Login(_) | WireError::Malformed(_)) {
            call.call.mock_error.get_or_init(|| MockError::Broken(Diagnostic::error(cause)));
        }
        call.record();
        call.end(None, Some(cause.to_string()));
    }

    /// For a protocol in which the caller speaks first, and TLS comes before that. `None` if it has nothing to say.
    pub async fn open(&self, mut caller: Socket) -> std::io::Result<Option<(ReadBuffer, ReadBuffer)>> {
        if let Some(acceptor) = &self.tls {
            caller = dial::accept_tls(caller, acceptor).await?;
        }
        let mut caller = ReadBuffer::new(caller);
        let (true, Some(dialer)) = (caller.fill().await?, &self.dialer) else { return Ok(None) };
        let target = dialer.connect().await.inspect_err(|cause| self.report(cause));
        Ok(target.ok().map(|target| (caller, ReadBuffer::new(target))))
    }
}
