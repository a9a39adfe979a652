//! Answers the requests on one connection, one after the other.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::SystemTime;

use http::header::{CONTENT_LENGTH, DATE, EXPECT, TRANSFER_ENCODING};
use http::{Method, Request, Response, StatusCode, Version};
use hyper::body::Body;
use tokio::io::AsyncWriteExt;
use tokio::sync::oneshot;

use super::body::{Decoder, streamed};
use super::framing::{Framing, Stated, has_no_body};
use super::request::{NoRequest, read_request};
use super::write::{self, Spellings};
use crate::net::handler::{CLOSED_AT_ONCE, Connection, Handler, Switched, UnreadRequest};
use crate::net::socket::{ReadBuffer, Socket};
use crate::net::{Stream, whole};

/// The reading side of the connection, and how far the request's body has come.
enum Reading {
    Here(ReadBuffer, Decoder),
    /// The request's body has it.
    Lent(oneshot::Receiver<(ReadBuffer, Decoder)>),
}

/// What a response depends on of its request.
#[derive(Clone, Copy)]
struct Asked {
    is_head: bool,
    is_version_1_0: bool,
    persists: bool,
}

struct Responder {
    socket: Socket,
    out: Vec<u8>,
    /// The `Date` header and its second, for a listener that adds one.
    date: Option<(String, u64)>,
}

/// `forwards` says whether heads are passed on, so that they must stay as they came.
pub async fn serve(mut reader: ReadBuffer, connection: Connection, handler: Arc<impl Handler>, forwards: bool) {
    let mut responder =
        Responder { socket: reader.stream.clone(), out: Vec::new(), date: (!forwards).then(Default::default) };
    loop {
        let request = match read_request(&mut reader, forwards).await {
            Ok(request) => request,
            Err(NoRequest::Closed) => return,
            Err(NoRequest::NotHttp) => return responder.refuse(StatusCode::BAD_REQUEST).await,
            Err(NoRequest::Unread(why)) => {
                handler.unread_request(None, why);
                let status = match why {
                    UnreadRequest::TooLarge => StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE,
                    _ => StatusCode::BAD_REQUEST,
                };
                return responder.refuse(status).await;
            }
        };
        connection.note_request();
        let stated = Stated::by_map(request.headers());
        let is_version_1_0 = request.version() == Version::HTTP_10;
        let asked = Asked {
            is_head: request.method() == Method::HEAD,
            is_version_1_0,
            persists: stated.persists(is_version_1_0),
        };
        if !is_version_1_0 && waits_to_continue(&request) {
            let _ = write::flush(&mut responder.socket, &mut b"HTTP/1.1 100 Continue\r\n\r\n".to_vec()).await;
        }
        let (body, mut reading) = body_of(reader, stated.framing);
        let answer = async {
            let mut response = handler.clone().handle(request.map(|()| body), connection.clone()).await.ok()?;
            let switched = response.extensions_mut().remove::<Switched>();
            // The requests that a caller sent before it hung up are still read.
            Some((responder.send(response, asked).await.unwrap_or(asked.persists), switched))
        };
        let answered = tokio::select! {
            biased;
            answered = answer => answered,
            () = reading.caller_gives_up(&connection) => None,
        };
        let Some((persists, switched)) = answered else { return };
        if !persists && switched.is_none() {
            let _ = responder.socket.shutdown().await;
        }
        // Closing with a body unread would reset the connection, and the caller could lose its answer.
        reader = match (reading.after_body().await, switched) {
            (Some(reader), Some(switched)) => return switched.tunnel(reader).await,
            (Some(reader), None) if persists => reader,
            _ => return,
        };
    }
}

fn waits_to_continue(request: &Request<()>) -> bool {
    request.headers().get(EXPECT).is_some_and(|expected| expected.as_bytes().eq_ignore_ascii_case(b"100-continue"))
}

fn body_of(mut reader: ReadBuffer, framing: Option<Framing>) -> (Stream, Reading) {
    match framing.unwrap_or(Framing::Length(0)) {
        Framing::Length(length) if length <= reader.unread.len() as u64 => {
            (whole(reader.unread.split_to(length as usize)), Reading::Here(reader, Decoder::Length(0)))
        }
        framing => {
            let (sender, receiver) = oneshot::channel();
            let hand_back = move |reader, decoder| drop(sender.send((reader, decoder)));
            (streamed(reader, Decoder::new(framing), hand_back), Reading::Lent(receiver))
        }
    }
}

impl Reading {
    /// Takes the reader back, and passes over what the handler left of the body. `None` if the body broke off.
    async fn finish_body(&mut self) -> Option<&mut ReadBuffer> {
        if let Self::Lent(receiver) = self {
            let (reader, decoder) = receiver.await.ok()?;
            *self = Self::Here(reader, decoder);
        }
        let Self::Here(reader, decoder) = self else { return None };
        while decoder.next(reader).await.is_some() {}
        decoder.has_ended().then_some(reader)
    }

    async fn after_body(mut self) -> Option<ReadBuffer> {
        self.finish_body().await?;
        if let Self::Here(reader, _) = self { Some(reader) } else { None }
    }

    async fn caller_gives_up(&mut self, connection: &Connection) {
        let Some(reader) = self.finish_body().await else {
            connection.note_close();
            return std::future::pending().await;
        };
        let mut closed = pin!(async {
            // The start of a further request shows that it has not.
            if !reader.unread.is_empty() || reader.fill().await.unwrap_or(false) {
                std::future::pending::<()>().await;
            }
        });
        if tokio::time::timeout(CLOSED_AT_ONCE, &mut closed).await.is_err() {
            return closed.await;
        }
        connection.note_close();
        std::future::pending().await
    }
}

impl Responder {
    /// Gives whether another request can follow.
    async fn send(&mut self, response: Response<Stream>, asked: Asked) -> io::Result<bool> {
        let (mut head, body) = response.into_parts();
        let mut stated = Stated::by_map(&head.headers);
        if head.headers.contains_key(TRANSFER_ENCODING) {
            head.headers.remove(CONTENT_LENGTH);
            if asked.is_version_1_0 {
                head.headers.remove(TRANSFER_ENCODING);
                stated.framing = None;
            }
        }
        let of_unknown_length = if asked.is_version_1_0 { Framing::UntilClose } else { Framing::Chunked };
        let framing = stated.framing.or(body.size_hint().exact().map(Framing::Length)).unwrap_or(of_unknown_length);
        let is_bodiless = has_no_body(head.status.as_u16(), asked.is_head);
        let persists = asked.persists
            && !stated.closes
            && (is_bodiless || matches!(framing, Framing::Length(_) | Framing::Chunked));

        let spellings = head.extensions.get::<Spellings>();
        self.add_status(head.status, spellings, asked.is_version_1_0);
        write::add_headers(&mut self.out, &head.headers, spellings);
        let tells_length_of_get = !has_no_body(head.status.as_u16(), false) && matches!(framing, Framing::Length(1..));
        if stated.framing.is_none() && (!is_bodiless || tells_length_of_get) {
            write::add_framing(&mut self.out, framing);
        }
        if !head.headers.contains_key(DATE) {
            self.add_date();
        }
        self.out.extend_from_slice(match (persists, asked.is_version_1_0) {
            (true, true) if !stated.keeps_alive => b"Connection: keep-alive\r\n\r\n",
            (false, false) if !stated.closes => b"Connection: close\r\n\r\n",
            _ => b"\r\n",
        });
        let (body, framing) = if is_bodiless { (Stream::default(), Framing::Length(0)) } else { (body, framing) };
        Ok(write::send(&mut self.socket, &mut self.out, body, framing).await? && persists)
    }

    async fn refuse(&mut self, status: StatusCode) {
        let mut response = Response::new(Stream::default());
        *response.status_mut() = status;
        let _ = self.send(response, Asked { is_head: false, is_version_1_0: false, persists: false }).await;
    }

    fn add_status(&mut self, status: StatusCode, spellings: Option<&Spellings>, is_version_1_0: bool) {
        let version = if is_version_1_0 { b"HTTP/1.0 " } else { b"HTTP/1.1 " };
        let reason =
            spellings.and_then(|spelt| spelt.reason.as_deref()).or(status.canonical_reason()).unwrap_or_default();
        write::add_all(&mut self.out, [version, status.as_str().as_bytes(), b" ", reason.as_bytes(), b"\r\n"]);
    }

    fn add_date(&mut self) {
        let Some((text, second)) = &mut self.date else { return };
        let now = SystemTime::now();
        let this_second = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        if *second != this_second {
            *second = this_second;
            *text = httpdate::fmt_http_date(now);
        }
        write::add_all(&mut self.out, [b"Date: ", text.as_bytes(), b"\r\n"]);
    }
}
