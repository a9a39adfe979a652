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

/// It fits a socket's buffer, so writing it never waits for a server that has begun to answer.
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

    /// `headers` stand for the request's own. Gives the status, the headers with the trailers, and the body.
    pub async fn send(&self, outgoing: &Outgoing, headers: HeaderMap) -> Result<(u16, Headers, Body), TransportError> {
        let authority = &outgoing.url[Position::BeforeHost..Position::AfterPort];
        let unreachable = |cause: BoxError| TransportError::CannotConnect {
            authority: authority.to_owned(),
            cause: root_cause(&*cause),
        };
        let unanswered =
            |cause: BoxError| TransportError::NoAnswer { authority: authority.to_owned(), cause: root_cause(&*cause) };
        let mut line = match self.idle_line(authority) {
            Some(line) => line,
            None => Box::pin(connect(&outgoing.url)).await.map_err(unreachable)?,
        };
        let request = encode(outgoing, authority, headers);
        line.stream.write_all(&request).await.map_err(|cause| unanswered(cause.into()))?;
        let mut head = line.head().await.map_err(unanswered)?;
        let (body, is_reusable) = line.body(&mut head, outgoing.method == Method::HEAD).await?;
        if is_reusable {
            line.answers += 1;
            let mut idle = self.idle();
            match idle.iter_mut().find(|(known, _)| known == authority) {
                Some((_, lines)) => lines.push(line),
                None => idle.push((authority.to_owned(), vec![line])),
            }
        }
        Ok((head.status, head.headers, body))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(String, Vec<Http1Connection<TcpStream>>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One that the server has closed, or has written to unasked, is dropped.
    fn idle_line(&self, authority: &str) -> Option<Http1Connection<TcpStream>> {
        let mut idle = self.idle();
        let (_, lines) = idle.iter_mut().find(|(known, _)| known == authority)?;
        let is_silent = |line: &Http1Connection<TcpStream>| {
            // Some servers close after each answer without saying so, and the runtime has not heard of that yet.
            let peeked = match line.answers {
                1 => SockRef::from(&line.stream).peek(&mut [MaybeUninit::uninit()]),
                _ => line.stream.try_read(&mut [0]),
            };
            peeked.is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock)
        };
        std::iter::from_fn(|| lines.pop()).find(is_silent)
    }
}

async fn connect(url: &Url) -> Result<Http1Connection<TcpStream>, BoxError> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    Ok(Http1Connection::new(connector.call(url[..Position::AfterPort].parse()?).await?.into_inner()))
}

fn encode(Outgoing { method, url, body, .. }: &Outgoing, authority: &str, headers: HeaderMap) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512 + body.len());
    let target = &url[Position::BeforePath..Position::AfterQuery];
    [method.as_str(), " ", target, " HTTP/1.1\r\n"].iter().for_each(|piece| bytes.extend_from_slice(piece.as_bytes()));
    let mut add = |name: &str, value: &[u8]| {
        let mut starts_word = true;
        let cased =
            |byte: u8| if std::mem::replace(&mut starts_word, byte == b'-') { byte.to_ascii_uppercase() } else { byte };
        bytes.extend(name.bytes().map(cased));
        [b": ", value, b"\r\n"].iter().for_each(|piece| bytes.extend_from_slice(piece));
    };
    if !headers.contains_key(HOST) {
        add("host", authority.as_bytes());
    }
    headers.iter().for_each(|(name, value)| add(name.as_str(), value.as_bytes()));
    if !body.is_empty() {
        add("content-length", body.len().to_string().as_bytes());
    }
    [b"\r\n", &body[..]].iter().for_each(|piece| bytes.extend_from_slice(piece));
    bytes
}
