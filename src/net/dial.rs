//! Connections for the protocols that HTTP does not carry, some of which begin TLS in their middle.

use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};
use url::{Position, Url};

use super::socket::Socket;
use super::{BoxError, TransportError, Trust, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// An IPv6 address comes without its brackets.
pub fn bare_host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

/// `url` has a port.
pub async fn dial(url: &Url) -> Result<Socket, TransportError> {
    connecting(url, async {
        let stream = TcpStream::connect(authority_of(url)).await?;
        stream.set_nodelay(true)?;
        Ok(Socket::plain(stream))
    })
    .await
}

pub fn tls_connector(trust: &Trust) -> Result<TlsConnector, TransportError> {
    Ok(Arc::new(trust.client_config()?).into())
}

pub async fn begin_tls(socket: Socket, url: &Url, connector: &TlsConnector) -> Result<Socket, TransportError> {
    connecting(url, async {
        let stream = connector.connect(ServerName::try_from(bare_host(url).to_owned())?, socket.into_plain()?).await?;
        Ok(Socket::secure(stream))
    })
    .await
}

pub async fn accept_tls(socket: Socket, acceptor: &TlsAcceptor) -> std::io::Result<Socket> {
    Ok(Socket::secure(acceptor.accept(socket.into_plain()?).await?))
}

/// The same acceptor for a protocol that a client may name in its handshake.
pub fn acceptor_for(protocol: &str, acceptor: &TlsAcceptor) -> TlsAcceptor {
    let mut config = (**acceptor.config()).clone();
    config.alpn_protocols = vec![protocol.into()];
    Arc::new(config).into()
}

fn authority_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

async fn connecting(
    url: &Url,
    attempt: impl Future<Output = Result<Socket, BoxError>>,
) -> Result<Socket, TransportError> {
    let cause = match tokio::time::timeout(CONNECT_TIMEOUT, Box::pin(attempt)).await {
        Ok(Ok(socket)) => return Ok(socket),
        Ok(Err(cause)) => tls::in_words(&*cause),
        Err(_) => format!("no answer within {CONNECT_TIMEOUT:?}"),
    };
    Err(TransportError::CannotConnect { authority: authority_of(url).to_owned(), cause })
}
