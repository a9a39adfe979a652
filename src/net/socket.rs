//! A TCP connection, with or without TLS, that one task can read while another writes.

use std::io;
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::BytesMut;
use parking_lot::{Mutex, MutexGuard};
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::TlsStream;
use tokio_util::either::Either;

const READ_BYTES: usize = 4 << 10;

type Io = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// It closes when its last clone is dropped.
#[derive(Clone)]
pub struct Socket(Arc<Mutex<Io>>);

impl Socket {
    pub fn plain(stream: TcpStream) -> Self {
        Self(Arc::new(Mutex::new(Either::Left(stream))))
    }

    pub fn secure(stream: impl Into<TlsStream<TcpStream>>) -> Self {
        Self(Arc::new(Mutex::new(Either::Right(Box::new(stream.into())))))
    }

    /// To begin TLS on it.
    pub(super) fn into_plain(self) -> io::Result<TcpStream> {
        match Arc::into_inner(self.0).map(Mutex::into_inner) {
            Some(Either::Left(stream)) => Ok(stream),
            _ => Err(io::Error::other("the connection is shared, or has TLS already")),
        }
    }

    /// The next byte on the wire, which stays unread. `None` at the end of the stream.
    pub(super) async fn peek(&self) -> io::Result<Option<u8>> {
        let mut first = [0];
        let length =
            std::future::poll_fn(|context| tcp_of(&self.io()).poll_peek(context, &mut ReadBuf::new(&mut first)))
                .await?;
        Ok((length > 0).then_some(first[0]))
    }

    /// Makes the coming close a TCP reset, and not an orderly end.
    pub fn reset_on_close(&self) {
        let _ = SockRef::from(tcp_of(&self.io())).set_linger(Some(Duration::ZERO));
    }

    /// Whether it is open and has nothing to read. The runtime's news is cheaper than asking the system, but can be old.
    pub fn is_idle(&self, asks_the_system: bool) -> bool {
        let io = self.io();
        let read = match asks_the_system {
            true => SockRef::from(tcp_of(&io)).peek(&mut [MaybeUninit::uninit()]),
            false => tcp_of(&io).try_read(&mut [0]),
        };
        read.is_err_and(|cause| cause.kind() == io::ErrorKind::WouldBlock)
    }

    fn io(&self) -> MutexGuard<'_, Io> {
        self.0.lock()
    }
}

fn tcp_of(io: &Io) -> &TcpStream {
    match io {
        Either::Left(plain) => plain,
        Either::Right(secure) => secure.get_ref().0,
    }
}

impl AsyncRead for Socket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        match Pin::new(&mut *self.io()).poll_read(context, buffer) {
            // Many peers close without TLS's notice. HTTP's framing tells whether anything was cut off.
            Poll::Ready(Err(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            read => read,
        }
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.io()).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        pieces: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.io()).poll_write_vectored(context, pieces)
    }

    fn is_write_vectored(&self) -> bool {
        self.io().is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.io()).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.io()).poll_shutdown(context)
    }
}

/// A stream, and what has been read from it and not yet used.
pub struct ReadBuffer<S = Socket> {
    pub stream: S,
    pub unread: BytesMut,
}

impl<S: AsyncRead + Unpin> ReadBuffer<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, unread: BytesMut::new() }
    }

    /// False at the end of the stream.
    pub async fn fill(&mut self) -> io::Result<bool> {
        std::future::poll_fn(|context| self.poll_fill(context, 0)).await
    }

    /// `expected` is how many bytes are known to come.
    pub fn poll_fill(&mut self, context: &mut Context, expected: u64) -> Poll<io::Result<bool>> {
        if self.unread.capacity() - self.unread.len() < READ_BYTES / 4 || expected > READ_BYTES as u64 {
            self.unread.reserve(READ_BYTES.max(expected.min(256 << 10) as usize));
        }
        pin!(self.stream.read_buf(&mut self.unread)).poll(context).map_ok(|length| length > 0)
    }
}

impl ReadBuffer {
    pub async fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.write_all(bytes).await?;
        self.stream.flush().await
    }

    /// For another protocol to go on with, from the first unread byte.
    pub fn into_io(self) -> impl AsyncRead + AsyncWrite + Unpin + Send + 'static {
        let reading = AsyncReadExt::chain(io::Cursor::new(self.unread), self.stream.clone());
        tokio::io::join(reading, self.stream)
    }
}
