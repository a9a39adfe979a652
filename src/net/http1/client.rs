//! One request on one connection, written and read by the task that wants the answer.

use std::sync::Arc;

use bytes::Bytes;
use http::header::HOST;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode};
use parking_lot::{Mutex, MutexGuard};
use tokio::io::AsyncWriteExt;
use tokio::task::JoinHandle;
use url::{Position, Url};

use super::body::{Decoder, streamed};
use super::framing::{Framing, Stated};
use super::response::{ResponseHead, read_response};
use super::write::{self, Spellings};
use crate::limits;
use crate::message::{Body, Headers};
use crate::net::body::Kept;
use crate::net::handler::Switched;
use crate::net::socket::{ReadBuffer, Socket};
use crate::net::{BoxError, Stream, TransportError, whole};

/// A body of this size fits a socket's buffer, so writing it never waits for a server that has begun to answer.
const LARGEST_BODY_AT_ONCE: usize = 8 << 10;

pub struct RequestToSend<'a> {
    pub method: &'a Method,
    /// Its scheme, host and port count.
    pub origin: &'a Url,
    /// The path and the query.
    pub target: &'a [u8],
    pub headers: &'a HeaderMap,
    /// With them, the answer's are kept too.
    pub spellings: Option<&'a Spellings>,
}

pub enum Payload {
    /// It can be sent again.
    Whole(Bytes),
    Streamed(Stream),
}

pub struct Http1Connection {
    reader: ReadBuffer,
    answers: u64,
}

#[derive(Clone, Default)]
pub struct IdleConnections(Arc<Mutex<Vec<Http1Connection>>>);

/// A request whose answer has begun.
pub struct Http1Exchange {
    pub head: ResponseHead,
    connection: Http1Connection,
    upload: Upload,
    idle: IdleConnections,
}

pub struct NoResponse {
    pub cause: BoxError,
    /// Whether the connection had been used before, and was closed with no byte of an answer.
    pub was_stale: bool,
}

/// The task that writes a large body. Dropping it stops that.
struct Upload(Option<JoinHandle<bool>>);

impl IdleConnections {
    /// Drops those that the server has closed, or has written to unasked.
    pub fn take(&self, can_resend: bool) -> Option<Http1Connection> {
        let mut idle = self.all();
        // Some servers close after each answer without saying so.
        std::iter::from_fn(|| idle.pop()).find(|next| next.reader.stream.is_idle(!can_resend || next.answers == 1))
    }

    fn all(&self) -> MutexGuard<'_, Vec<Http1Connection>> {
        self.0.lock()
    }

    fn put_back(&self, connection: Http1Connection, decoder: Decoder, is_reusable: bool, mut upload: Upload) {
        if !decoder.has_ended() {
            return;
        }
        // A server may answer first and read on, so an upload that has not ended is left to go on.
        let is_sent =
            upload.0.take().is_none_or(|task| matches!(futures_util::FutureExt::now_or_never(task), Some(Ok(true))));
        if is_reusable && is_sent && connection.reader.unread.is_empty() {
            self.all().push(Http1Connection { answers: connection.answers + 1, ..connection });
        }
    }
}

impl Http1Connection {
    pub fn new(socket: Socket) -> Self {
        Self { reader: ReadBuffer::new(socket), answers: 0 }
    }

    pub async fn send(
        mut self,
        request: &RequestToSend<'_>,
        payload: Payload,
        idle: &IdleConnections,
    ) -> Result<Http1Exchange, NoResponse> {
        let stated = Stated::by_map(request.headers);
        let implied = match &payload {
            Payload::Whole(bytes) => Framing::Length(bytes.len() as u64),
            Payload::Streamed(_) => Framing::Chunked,
        };
        let mut out =
            encode(request, Some(implied).filter(|framing| stated.framing.is_none() && *framing != Framing::Length(0)));
        let framing = stated.framing.unwrap_or(implied);
        let upload = match payload {
            Payload::Whole(bytes) if framing == implied && bytes.len() <= LARGEST_BODY_AT_ONCE => {
                out.extend_from_slice(&bytes);
                // If this fails, so does the reading, unless the server has answered already.
                let _ = write::flush(&mut self.reader.stream, &mut out).await;
                Upload(None)
            }
            Payload::Whole(bytes) => Upload::start(self.reader.stream.clone(), out, whole(bytes), framing),
            Payload::Streamed(body) => Upload::start(self.reader.stream.clone(), out, body, framing),
        };
        match read_response(&mut self.reader, request.method == Method::HEAD, request.spellings.is_some()).await {
            Ok(head) => {
                let head = ResponseHead { is_reusable: head.is_reusable && !stated.closes, ..head };
                Ok(Http1Exchange { head, connection: self, upload, idle: idle.clone() })
            }
            Err(cause) => Err(NoResponse { cause, was_stale: self.answers > 0 && self.reader.unread.is_empty() }),
        }
    }
}

fn encode(request: &RequestToSend, framing: Option<Framing>) -> Vec<u8> {
    let mut out = Vec::with_capacity(512);
    write::add_all(&mut out, [request.method.as_str().as_bytes(), b" ", request.target, b" HTTP/1.1\r\n"]);
    if !request.headers.contains_key(HOST) {
        write::add_all(
            &mut out,
            [b"Host: ", request.origin[Position::BeforeHost..Position::AfterPort].as_bytes(), b"\r\n"],
        );
    }
    write::add_headers(&mut out, request.headers, request.spellings);
    if let Some(framing) = framing {
        write::add_framing(&mut out, framing);
    }
    out.extend_from_slice(b"\r\n");
    out
}

impl Http1Exchange {
    /// The headers with the trailers, and the body.
    pub async fn read_whole(self) -> Result<(Headers, Body), TransportError> {
        let Self { head: ResponseHead { mut headers, mut decoder, is_reusable, .. }, mut connection, upload, idle } =
            self;
        // Most bodies have come with their head.
        if decoder == Decoder::Length(connection.reader.unread.len() as u64)
            && connection.reader.unread.len() <= limits::BODY_SIZE.get()
        {
            let body = Body::whole(Bytes::copy_from_slice(&connection.reader.unread));
            connection.reader.unread.clear();
            idle.put_back(connection, Decoder::Length(0), is_reusable, upload);
            return Ok((headers, body));
        }
        let mut kept = Kept::default();
        let error = loop {
            match decoder.next(&mut connection.reader).await {
                Some(Ok(frame)) => kept.add(&frame),
                end => break end.and_then(Result::err),
            }
        };
        idle.put_back(connection, decoder, is_reusable, upload);
        let ending = kept.end(error.as_ref(), false);
        if let Some(trailers) = &ending.trailers {
            headers.add_trailers(trailers);
        }
        ending.fault.map_or(Ok((headers, ending.body)), Err)
    }

    pub fn into_response(self) -> Response<Stream> {
        let Self { head, connection: Http1Connection { reader, answers }, upload, idle } = self;
        let mut response = Response::new(Stream::default());
        *response.status_mut() = head.status;
        let pair = |(name, value)| HeaderName::from_bytes(name).ok().zip(HeaderValue::from_bytes(value).ok());
        *response.headers_mut() = HeaderMap::with_capacity(8);
        for (name, value) in head.headers.pairs().filter_map(pair) {
            response.headers_mut().append(name, value);
        }
        if !head.spellings.is_empty() {
            response.extensions_mut().insert(head.spellings);
        }
        if head.status == StatusCode::SWITCHING_PROTOCOLS {
            response.extensions_mut().insert(Switched::to(reader));
            return response;
        }
        let put_back = move |reader, decoder| {
            idle.put_back(Http1Connection { reader, answers }, decoder, head.is_reusable, upload)
        };
        response.map(|_| streamed(reader, head.decoder, put_back))
    }
}

impl Upload {
    fn start(mut socket: Socket, mut head: Vec<u8>, body: Stream, framing: Framing) -> Self {
        Self(Some(tokio::spawn(async move {
            let is_whole = write::send(&mut socket, &mut head, body, framing).await.unwrap_or(false);
            if !is_whole {
                // The server would wait for the rest.
                let _ = socket.shutdown().await;
            }
            is_whole
        })))
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(task) = &self.0 {
            task.abort();
        }
    }
}
