use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use socket2::{SockRef, Socket};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::Stream;

pub(super) const MAX_HEADERS: usize = 256;
pub(super) const MAX_HEADER_BYTES: u32 = 1 << 20;
const BACKLOG: u32 = 4096;

pub trait Handler: Send + Sync + 'static {
    fn handle(
        self: Arc<Self>,
        request: Request<Stream>,
        connection: Connection,
    ) -> impl Future<Output = Result<Response<Stream>, Abort>> + Send;
}

/// Ends an exchange with no answer: HTTP/1 loses its connection, and HTTP/2 its stream.
#[derive(Debug, thiserror::Error)]
#[error("the exchange was aborted")]
pub struct Abort;

#[derive(Clone)]
pub struct Connection(Arc<Socket>);

impl Connection {
    /// Makes the coming close a TCP reset, and not an orderly end.
    pub fn reset_on_close(&self) {
        let _ = self.0.set_linger(Some(Duration::ZERO));
    }
}

#[derive(Clone, Default)]
pub struct Serving {
    pub tls: Option<TlsAcceptor>,
    /// Whether answers come from another server, whose header names and lack of a date must stay as they are.
    pub forwards: bool,
}

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Answers HTTP/1 and HTTP/2 until the future is dropped, which also closes every connection.
pub async fn serve(listener: TcpListener, serving: Serving, handler: Arc<impl Handler>) {
    let mut builder =
        Builder::new(TokioExecutor::new()).title_case_headers(true).preserve_header_case(serving.forwards);
    builder.http1().auto_date_header(!serving.forwards).max_headers(MAX_HEADERS).writev(false);
    builder
        .http2()
        .auto_date_header(false)
        .max_concurrent_streams(None)
        .max_pending_accept_reset_streams(usize::MAX)
        .max_local_error_reset_streams(None)
        .max_header_list_size(MAX_HEADER_BYTES);
    let builder = Arc::new(builder);
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                drop(connections.spawn(open(stream, serving.tls.clone(), builder.clone(), handler.clone())))
            }
            // The process is out of file descriptors. One is freed when a connection ends.
            Err(_) => drop(tokio::time::timeout(Duration::from_millis(100), connections.join_next()).await),
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn open(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    builder: Arc<Builder<TokioExecutor>>,
    handler: Arc<impl Handler>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let connection = Connection(Arc::new(SockRef::from(&stream).try_clone()?));
    match tls {
        Some(tls) => converse(tls.accept(stream).await?, connection, &builder, handler).await,
        None => converse(stream, connection, &builder, handler).await,
    }
    Ok(())
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    connection: Connection,
    builder: &Builder<TokioExecutor>,
    handler: Arc<impl Handler>,
) {
    let service = service_fn(move |request: Request<Incoming>| {
        handler.clone().handle(request.map(|body| body.map_err(Into::into).boxed_unsync()), connection.clone())
    });
    // A peer that goes away or talks nonsense loses its connection, and nothing else is affected.
    let _ = builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await;
}
