//! The connections to one host and port.

use std::sync::Arc;

use hyper::client::conn::http2;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::{Mutex, MutexGuard};
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;
use tower_service::Service;
use url::{Position, Url};

use super::dial::bare_host;
use super::http1::{Http1Connection, IdleConnections, MAX_HEADER_BYTES};
use super::socket::Socket;
use super::{BoxError, Stream, TransportError, Trust, tls};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HttpVersion {
    /// HTTP/2 if TLS agrees on it, and otherwise HTTP/1.1.
    #[default]
    Negotiated,
    Http1,
    Http2,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Transport {
    pub version: HttpVersion,
    pub trust: Trust,
}

pub(super) struct Origin {
    pub url: Url,
    pub transport: Transport,
    pub idle: IdleConnections,
    tls: Option<TlsConnector>,
    http2: Mutex<Option<http2::SendRequest<Stream>>>,
    /// So that requests which start together share one HTTP/2 connection.
    connecting: tokio::sync::Mutex<()>,
}

pub(super) enum Link {
    Http1(Http1Connection),
    Http2 { sender: http2::SendRequest<Stream>, is_new: bool },
}

impl Origin {
    pub fn new(url: &Url, transport: &Transport) -> Result<Self, TransportError> {
        let tls = (url.scheme() == "https").then(|| transport.trust.client_config()).transpose()?.map(|mut config| {
            let offered: &[&[u8]] = match transport.version {
                HttpVersion::Negotiated => &[b"h2", b"http/1.1"],
                HttpVersion::Http1 => &[],
                HttpVersion::Http2 => &[b"h2"],
            };
            config.alpn_protocols = offered.iter().map(|name| name.to_vec()).collect();
            TlsConnector::from(Arc::new(config))
        });
        Ok(Self {
            url: url.clone(),
            transport: transport.clone(),
            idle: IdleConnections::default(),
            tls,
            http2: Mutex::default(),
            connecting: tokio::sync::Mutex::default(),
        })
    }

    pub fn authority(&self) -> String {
        self.url[Position::BeforeHost..Position::AfterPort].to_owned()
    }

    /// A connection that is open already. It is checked more carefully for a request that cannot be sent again.
    pub fn kept_link(&self, can_resend: bool) -> Option<Link> {
        self.idle.take(can_resend).map(Link::Http1).or_else(|| self.kept_http2())
    }

    pub async fn new_link(&self) -> Result<Link, TransportError> {
        let _turn =
            if self.transport.version == HttpVersion::Http2 { Some(self.connecting.lock().await) } else { None };
        if let Some(link) = self.kept_http2() {
            return Ok(link);
        }
        let connected = self.connect().await;
        connected.map_err(|cause| TransportError::CannotConnect {
            authority: self.authority(),
            cause: tls::in_words(&*cause),
        })
    }

    pub fn forget_http2(&self) {
        *self.http2() = None;
    }

    fn kept_http2(&self) -> Option<Link> {
        self.http2().clone().filter(|sender| !sender.is_closed()).map(|sender| Link::Http2 { sender, is_new: false })
    }

    fn http2(&self) -> MutexGuard<'_, Option<http2::SendRequest<Stream>>> {
        self.http2.lock()
    }

    async fn connect(&self) -> Result<Link, BoxError> {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.enforce_http(false);
        let stream =
            connector.call(format!("{}://{}", self.url.scheme(), self.authority()).parse()?).await?.into_inner();
        let mut speaks_http2 = self.transport.version == HttpVersion::Http2;
        let socket = match &self.tls {
            None => Socket::plain(stream),
            Some(tls) => {
                let stream = tls.connect(ServerName::try_from(bare_host(&self.url).to_owned())?, stream).await?;
                speaks_http2 |= stream.get_ref().1.alpn_protocol() == Some(b"h2");
                Socket::secure(stream)
            }
        };
        if !speaks_http2 {
            return Ok(Link::Http1(Http1Connection::new(socket)));
        }
        let mut builder = http2::Builder::new(TokioExecutor::new());
        let (sender, connection) =
            builder.max_header_list_size(MAX_HEADER_BYTES).handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        *self.http2() = Some(sender.clone());
        Ok(Link::Http2 { sender, is_new: true })
    }
}
