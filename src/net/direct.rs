//! Plain HTTP/1.1 exchanges, written and read by the task that wants them.
//!
//! hyper's client passes each request and each body through channels to a connection's own task, which costs more than
//! all the rest of a small test. It still gets whatever needs TLS, HTTP/2, or a request body that streams.

use std::io;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use http::header::{CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, Method};
use hyper_util::client::legacy::connect::HttpConnector;
use socket2::SockRef;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tower_service::Service;
use url::{Position, Url};

use super::http1::Http1Connection;
use super::{BoxError, Outgoing, TransportError, root_cause};
use crate::message::{Body, Headers};

/// A body of this size fits a socket's buffer, so writing it never waits for a server that has begun to answer.
const LARGEST_BODY: usize = 8 << 10;

/// The idle connections, by host and port.
#[derive(Default)]
pub struct Direct(Mutex<Vec<(String, Vec<Http1Connection<TcpStream>>)>>);

impl Direct {
    pub fn can_send(outgoing: &Outgoing) -> bool {
        outgoing.url.scheme() == "http"
            && outgoing.method != Method::CONNECT
            && outgoing.body.len() <= LARGEST_BODY
            && !outgoing
                .headers
                .keys()
                .any(|name| [CONTENT_LENGTH, TRANSFER_ENCODING, CONNECTION, UPGRADE].contains(name))
    }

    /// Sends `headers` in place of the request's own. Gives the status, the headers with the trailers, and the body.
    pub async fn send(
        &self,
        outgoing: &Outgoing,
        headers: HeaderMap,
        on_head: &dyn Fn(u16),
    ) -> Result<(u16, Headers, Body), TransportError> {
        let authority = &outgoing.url[Position::BeforeHost..Position::AfterPort];
        let unreachable = |cause: BoxError| TransportError::CannotConnect {
            authority: authority.to_owned(),
            cause: root_cause(&*cause),
        };
        let unanswered =
            |cause: BoxError| TransportError::NoAnswer { authority: authority.to_owned(), cause: root_cause(&*cause) };
        let mut connection = match self.take_idle(authority) {
            Some(connection) => connection,
            None => Box::pin(connect(&outgoing.url)).await.map_err(unreachable)?,
        };
        let request = encode(outgoing, authority, headers);
        connection.stream.write_all(&request).await.map_err(|cause| unanswered(cause.into()))?;
        let mut head = connection.head().await.map_err(unanswered)?;
        on_head(head.status);
        let (body, is_reusable) = connection.body(&mut head, outgoing.method == Method::HEAD).await?;
        if is_reusable {
            connection.answers += 1;
            let mut idle = self.idle();
            match idle.iter_mut().find(|(known, _)| known == authority) {
                Some((_, connections)) => connections.push(connection),
                None => idle.push((authority.to_owned(), vec![connection])),
            }
        }
        Ok((head.status, head.headers, body))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(String, Vec<Http1Connection<TcpStream>>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Drops the connections that the server has closed, or has written to unasked.
    fn take_idle(&self, authority: &str) -> Option<Http1Connection<TcpStream>> {
        let mut idle = self.idle();
        let (_, connections) = idle.iter_mut().find(|(known, _)| known == authority)?;
        while let Some(connection) = connections.pop() {
            if is_usable(&connection) {
                return Some(connection);
            }
        }
        None
    }
}

/// Whether an idle connection is still open and has nothing to read.
fn is_usable(connection: &Http1Connection<TcpStream>) -> bool {
    // Some servers close after each answer without saying so. The runtime may not have noticed yet, so ask the socket.
    let peeked = match connection.answers {
        1 => SockRef::from(&connection.stream).peek(&mut [MaybeUninit::uninit()]),
        _ => connection.stream.try_read(&mut [0]),
    };
    peeked.is_err_and(|cause| cause.kind() == io::ErrorKind::WouldBlock)
}

async fn connect(url: &Url) -> Result<Http1Connection<TcpStream>, BoxError> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let stream = connector.call(url[..Position::AfterPort].parse()?).await?;
    Ok(Http1Connection::new(stream.into_inner()))
}

fn encode(Outgoing { method, url, body, .. }: &Outgoing, authority: &str, headers: HeaderMap) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512 + body.len());
    let target = &url[Position::BeforePath..Position::AfterQuery];
    for piece in [method.as_str(), " ", target, " HTTP/1.1\r\n"] {
        bytes.extend_from_slice(piece.as_bytes());
    }
    if !headers.contains_key(HOST) {
        write_header(&mut bytes, "host", authority.as_bytes());
    }
    for (name, value) in &headers {
        write_header(&mut bytes, name.as_str(), value.as_bytes());
    }
    if !body.is_empty() {
        write_header(&mut bytes, "content-length", body.len().to_string().as_bytes());
    }
    bytes.extend_from_slice(b"\r\n");
    bytes.extend_from_slice(body);
    bytes
}

/// Writes the name in title case, as hyper's client does.
fn write_header(bytes: &mut Vec<u8>, name: &str, value: &[u8]) {
    let mut starts_word = true;
    for byte in name.bytes() {
        bytes.push(if starts_word { byte.to_ascii_uppercase() } else { byte });
        starts_word = byte == b'-';
    }
    bytes.extend_from_slice(b": ");
    bytes.extend_from_slice(value);
    bytes.extend_from_slice(b"\r\n");
}
