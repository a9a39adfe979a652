use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, Once};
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
use tokio::sync::Notify;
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

/// A second handle on the caller's socket. `None` when there was no file descriptor to spare for it.
#[derive(Clone)]
pub struct Connection(Option<Arc<Socket>>);

impl Connection {
    /// Makes the coming close a TCP reset, and not an orderly end.
    pub fn reset_on_close(&self) {
        if let Some(socket) = &self.0 {
            let _ = socket.set_linger(Some(Duration::ZERO));
        }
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
    // On Windows it would let two listeners share a port.
    socket.set_reuseaddr(cfg!(unix))?;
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
    let out_of_descriptors = Arc::new(Notify::new());
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let first_request = Arc::new(Notify::new());
                let out_of_descriptors = out_of_descriptors.clone();
                let served = serve_connection(
                    stream,
                    serving.tls.clone(),
                    builder.clone(),
                    handler.clone(),
                    first_request.clone(),
                );
                connections.spawn(async move {
                    let mut served = pin!(served);
                    tokio::select! {
                        biased;
                        _ = &mut served => {}
                        () = first_request.notified() => drop(served.await),
                        () = out_of_descriptors.notified() => {}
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

async fn serve_connection(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    builder: Arc<Builder<TokioExecutor>>,
    handler: Arc<impl Handler>,
    first_request: Arc<Notify>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let connection = Connection(SockRef::from(&stream).try_clone().ok().map(Arc::new));
    match tls {
        Some(tls) => {
            let stream = tls.accept(stream).await?;
            answer_requests(stream, connection, &builder, handler, first_request).await;
        }
        None => answer_requests(stream, connection, &builder, handler, first_request).await,
    }
    Ok(())
}

async fn answer_requests(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    connection: Connection,
    builder: &Builder<TokioExecutor>,
    handler: Arc<impl Handler>,
    first_request: Arc<Notify>,
) {
    let first = Once::new();
    let service = service_fn(move |request: Request<Incoming>| {
        first.call_once(|| first_request.notify_one());
        handler.clone().handle(request.map(|body| body.map_err(Into::into).boxed_unsync()), connection.clone())
    });
    // A peer that goes away or breaks the protocol loses its connection, and nothing else is affected.
    let _ = builder.serve_connection_with_upgrades(TokioIo::new(stream), service).await;
}
