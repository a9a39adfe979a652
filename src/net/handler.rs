//! What a listener gives its requests to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::{Request, Response};
use parking_lot::Mutex;
use tokio::sync::SetOnce;
use url::Url;

use super::Stream;
use super::socket::{ReadBuffer, Socket};

/// A caller that closes its side this soon after its request has hung up or half-closed, which look the same. Its
/// request is seen through. One that closes later has given up waiting.
pub(super) const CLOSED_AT_ONCE: Duration = Duration::from_millis(50);

pub trait Handler: Send + Sync + 'static {
    fn handle(
        self: Arc<Self>,
        request: Request<Stream>,
        connection: Connection,
    ) -> impl Future<Output = Result<Response<Stream>, Abort>> + Send;

    /// The listener has refused a request itself. `origin` is that of the CONNECT through which it came.
    fn unread_request(&self, origin: Option<&Url>, why: UnreadRequest);
}

/// Why a request that has come cannot be given to a handler.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum UnreadRequest {
    #[error("its request line is malformed")]
    MalformedLine,
    #[error("its head is larger than 1 MiB")]
    TooLarge,
    #[error("its caller closed the connection before the empty line that ends the head")]
    BrokenOff,
    #[error("its HTTP/2 head is malformed, as with a raw `<`, `>` or `\"` in the query, or a `Connection` header")]
    MalformedHttp2,
}

/// Ends an exchange with no answer: HTTP/1 loses its connection, and HTTP/2 its stream.
#[derive(Debug, thiserror::Error)]
#[error("the exchange was aborted")]
pub struct Abort;

/// The caller's connection.
#[derive(Clone)]
pub struct Connection(Arc<Shared>);

struct Shared {
    socket: Socket,
    has_had_a_request: Arc<AtomicBool>,
    closed_by_caller: SetOnce<()>,
}

impl Connection {
    pub(super) fn new(socket: Socket, has_had_a_request: Arc<AtomicBool>) -> Self {
        Self(Arc::new(Shared { socket, has_had_a_request, closed_by_caller: SetOnce::new() }))
    }

    /// Makes the coming close a TCP reset, and not an orderly end.
    pub fn reset_on_close(&self) {
        self.0.socket.reset_on_close();
    }

    /// Ready when the caller has closed its side at once. If it gives up later, the handler is dropped instead.
    pub async fn closed_by_caller(&self) {
        self.0.closed_by_caller.wait().await;
    }

    pub(super) fn note_close(&self) {
        let _ = self.0.closed_by_caller.set(());
    }

    pub(super) fn note_request(&self) {
        self.0.has_had_a_request.store(true, Ordering::Relaxed);
    }
}

/// In a response with the status 101: the target's connection, to which the caller's is then joined.
#[derive(Clone)]
pub(super) struct Switched(Arc<Mutex<Option<ReadBuffer>>>);

impl Switched {
    pub fn to(target: ReadBuffer) -> Self {
        Self(Arc::new(Mutex::new(Some(target))))
    }

    pub fn into_connection(self) -> Option<ReadBuffer> {
        self.0.lock().take()
    }

    pub async fn tunnel(self, caller: ReadBuffer) {
        if let Some(target) = self.into_connection() {
            let _ = tokio::io::copy_bidirectional(&mut caller.into_io(), &mut target.into_io()).await;
        }
    }
}
