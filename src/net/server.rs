//! Listens, and serves each connection in the version of HTTP that it speaks.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::handler::{Connection, Handler};
use super::socket::{ReadBuffer, Socket};
use super::{http1, http2};

const BACKLOG: u32 = 4096;
const START_OF_HTTP2: &[u8] = b"PRI * HTTP/2";

#[derive(Clone, Default)]
pub struct Serving {
    pub tls: Option<TlsAcceptor>,
    /// Whether answers come from another server, whose header names and lack of a date must stay as they are.
    pub forwards: bool,
}

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows it would let two listeners share a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Answers HTTP/1 and HTTP/2 until the future is dropped, which also closes every connection.
pub async fn serve(listener: TcpListener, serving: Serving, handler: Arc<impl Handler>) {
    accept_each(listener, |stream, is_in_use| serve_connection(stream, serving.clone(), handler.clone(), is_in_use))
        .await;
}

/// `serve` sets its flag once the connection has had a request, and may no longer be closed to make room.
pub async fn accept_each<F>(listener: TcpListener, serve: impl Fn(TcpStream, Arc<AtomicBool>) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let out_of_descriptors = Arc::new(Notify::new());
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let has_had_a_request = Arc::new(AtomicBool::new(false));
                let out_of_descriptors = out_of_descriptors.clone();
                // This can fail for a caller that has left, whose request is still to be read.
                let _ = stream.set_nodelay(true);
                let served = serve(stream, has_had_a_request.clone());
                connections.spawn(async move {
                    let mut served = pin!(served);
                    let was_evicted = tokio::select! {
                        biased;
                        _ = &mut served => false,
                        () = out_of_descriptors.notified() => true,
                    };
                    if was_evicted && has_had_a_request.load(Ordering::Relaxed) {
                        let _ = served.await;
                    }
                });
            }
            // The process is out of file descriptors, so close the connections that have sent no request yet.
            Err(_) => {
                out_of_descriptors.notify_waiters();
                let _ = tokio::time::timeout(Duration::from_millis(100), connections.join_next()).await;
            }
        }
        while connections.try_join_next().is_some() {}
    }
}

/// A peer that goes away or breaks the protocol loses its connection, and nothing else is affected.
async fn serve_connection(
    stream: TcpStream,
    serving: Serving,
    handler: Arc<impl Handler>,
    has_had_a_request: Arc<AtomicBool>,
) -> io::Result<()> {
    let socket = match serving.tls {
        Some(tls) => Socket::secure(Box::pin(tls.accept(stream)).await?),
        None => Socket::plain(stream),
    };
    serve_socket(ReadBuffer::new(socket), handler, serving.forwards, has_had_a_request).await
}

pub(super) async fn serve_socket(
    mut reader: ReadBuffer,
    handler: Arc<impl Handler>,
    forwards: bool,
    has_had_a_request: Arc<AtomicBool>,
) -> io::Result<()> {
    let connection = Connection::new(reader.stream.clone(), has_had_a_request);
    while reader.unread.len() < START_OF_HTTP2.len()
        && START_OF_HTTP2.starts_with(&reader.unread)
        && reader.fill().await?
    {}
    if reader.unread.starts_with(START_OF_HTTP2) {
        Box::pin(http2::serve(reader, connection, handler)).await;
    } else {
        http1::serve(reader, connection, handler, forwards).await;
    }
    Ok(())
}
