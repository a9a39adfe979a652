//! Watches what a caller sends, and keeps its hanging up from hyper.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::SetOnce;

use super::heads::HeadCounter;
use crate::net::BoxError;

#[derive(Default)]
pub struct Caller {
    requests: Mutex<Requests>,
    closed: SetOnce<()>,
}

#[derive(Default)]
struct Requests {
    sent: HeadCounter,
    /// Those that hyper has handed on, and those that are known to be refused.
    accounted_for: usize,
    /// hyper asks for more bytes only when it has dealt with every whole frame.
    are_all_dealt_with: bool,
}

impl Caller {
    /// A stream that never ends or fails. [`Self::closed`] tells of its end.
    pub fn watching<S>(self: Arc<Self>, stream: S) -> WatchedStream<S> {
        WatchedStream { stream, caller: self }
    }

    /// It fails if more of it is due when the caller has closed.
    pub fn body_until_close(self: Arc<Self>, body: Incoming) -> BodyUntilClose {
        BodyUntilClose { body, caller: self, closed: None }
    }

    /// Ready when it has closed its side, and hyper has read all that it sent.
    pub async fn closed(&self) {
        self.closed.wait().await;
    }

    pub fn note_handed_on(&self) {
        self.requests.lock().accounted_for += 1;
    }

    /// How many more requests hyper has refused. To be asked when hyper has just been polled.
    pub fn take_refused(&self, has_connection_ended: bool) -> usize {
        let mut requests = self.requests.lock();
        if !requests.are_all_dealt_with && !has_connection_ended {
            return 0;
        }
        let refused = requests.sent.count.saturating_sub(requests.accounted_for);
        requests.accounted_for += refused;
        refused
    }
}

pub struct WatchedStream<S> {
    stream: S,
    caller: Arc<Caller>,
}

impl<S: AsyncRead + Unpin> AsyncRead for WatchedStream<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        let progress = Pin::new(&mut self.stream).poll_read(context, buffer);
        let bytes = &buffer.filled()[start..];
        let mut requests = self.caller.requests.lock();
        requests.sent.add(bytes);
        requests.are_all_dealt_with = bytes.is_empty();
        if bytes.is_empty() && progress.is_ready() {
            let _ = self.caller.closed.set(());
            return Poll::Pending;
        }
        progress
    }
}

/// What a caller that has gone cannot take counts as written, so that hyper goes on to read its requests.
impl<S: AsyncWrite + Unpin> AsyncWrite for WatchedStream<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes).map(|written| written.or(Ok(bytes.len())))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        pieces: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        let all = |_| Ok(pieces.iter().map(|piece| piece.len()).sum());
        Pin::new(&mut self.stream).poll_write_vectored(context, pieces).map(|written| written.or_else(all))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context).map(|_| Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

pub struct BodyUntilClose {
    body: Incoming,
    caller: Arc<Caller>,
    /// Made only for a body that has to be waited for.
    closed: Option<BoxFuture<'static, ()>>,
}

impl Body for BodyUntilClose {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Self { body, caller, closed } = self.get_mut();
        // Asked first: on another thread, the last frames and the close can both come between the two questions.
        let has_closed = caller.closed.initialized();
        if let Poll::Ready(frame) = Pin::new(body).poll_frame(context) {
            return Poll::Ready(frame.map(|frame| frame.map_err(Into::into)));
        }
        if has_closed {
            return Poll::Ready(Some(Err("the caller closed the connection".into())));
        }
        let waiting = || {
            let caller = caller.clone();
            async move { caller.closed().await }.boxed()
        };
        if closed.get_or_insert_with(waiting).poll_unpin(context).is_ready() {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
