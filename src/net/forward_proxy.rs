//! A forward proxy that connects to nothing. It answers for every host itself, inside a CONNECT too.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::header::HOST;
use http::{Request, Response};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::dial::bare_host;
use super::handler::{Abort, Connection, Handler, UnreadRequest};
use super::server::{accept_each, serve_socket};
use super::socket::{ReadBuffer, Socket};
use super::{Authority, Stream, http1, root_cause};

const CONNECT: &[u8] = b"CONNECT ";
const START_OF_TLS: u8 = 0x16;

/// In a request that came through the proxy: the scheme, the host and the port that it is for.
#[derive(Clone)]
pub struct Destination(pub Arc<Url>);

pub trait ProxyHandler: Handler {
    /// The client began TLS with us in the place of `origin`, and gave up.
    fn refused_certificate(&self, origin: &Url, cause: String);

    /// See [`super::Serving::forwards`].
    fn forwards(&self) -> bool;
}

/// Gives each request of one connection its [`Destination`].
struct Addressing<H> {
    handler: Arc<H>,
    /// That of a CONNECT. Without one, each request names its own.
    origin: Option<Arc<Url>>,
}

/// Serves until the future is dropped.
pub async fn serve_as_proxy(listener: TcpListener, authority: Arc<Authority>, handler: Arc<impl ProxyHandler>) {
    accept_each(listener, |stream, is_in_use| serve_client(stream, authority.clone(), handler.clone(), is_in_use))
        .await;
}

async fn serve_client(
    stream: TcpStream,
    authority: Arc<Authority>,
    handler: Arc<impl ProxyHandler>,
    is_in_use: Arc<AtomicBool>,
) -> io::Result<()> {
    let mut client = ReadBuffer::new(Socket::plain(stream));
    while client.unread.len() < CONNECT.len() && CONNECT.starts_with(&client.unread) && client.fill().await? {}
    let mut origin = None;
    if client.unread.starts_with(CONNECT) {
        let request = http1::read_request(&mut client, false).await.ok();
        let Some(place) = request.and_then(|request| request.uri().authority().cloned()) else {
            return client.send(b"HTTP/1.1 400 Bad Request\r\n\r\n").await;
        };
        client.send(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        let has_tls = client.unread.is_empty() && client.stream.peek().await? == Some(START_OF_TLS);
        let url =
            Url::parse(&format!("{}://{place}", if has_tls { "https" } else { "http" })).map_err(io::Error::other)?;
        if has_tls {
            is_in_use.store(true, Ordering::Relaxed);
            client = begin_tls(client.stream.into_plain()?, &url, &authority, &*handler).await?;
        }
        origin = Some(Arc::new(url));
    }
    let forwards = handler.forwards();
    serve_socket(client, Arc::new(Addressing { handler, origin }), forwards, is_in_use).await
}

async fn begin_tls(
    stream: TcpStream,
    origin: &Url,
    authority: &Authority,
    handler: &impl ProxyHandler,
) -> io::Result<ReadBuffer> {
    let acceptor = authority.acceptor_for(vec![bare_host(origin).to_owned()]).map_err(io::Error::other)?;
    let accepted = Box::pin(acceptor.accept(stream)).await;
    let secure = accepted.inspect_err(|cause| handler.refused_certificate(origin, root_cause(cause)))?;
    Ok(ReadBuffer::new(Socket::secure(secure)))
}

impl<H: Handler> Handler for Addressing<H> {
    async fn handle(
        self: Arc<Self>,
        mut request: Request<Stream>,
        connection: Connection,
    ) -> Result<Response<Stream>, Abort> {
        let origin = self.origin.clone().or_else(|| {
            let in_header = || request.headers().get(HOST)?.to_str().ok();
            let place = request.uri().authority().map(|place| place.as_str()).or_else(in_header)?;
            Url::parse(&format!("{}://{place}", request.uri().scheme_str().unwrap_or("http"))).ok().map(Arc::new)
        });
        if let Some(origin) = origin {
            request.extensions_mut().insert(Destination(origin));
        }
        self.handler.clone().handle(request, connection).await
    }

    fn unread_request(&self, _: Option<&Url>, why: UnreadRequest) {
        self.handler.unread_request(self.origin.as_deref(), why);
    }
}
