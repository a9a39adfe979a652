//! gRPC on top of the same HTTP/2 transport.

pub mod health;
pub mod reflection;

use std::time::Instant;

use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Method};
use http_body_util::{BodyExt, BodyStream};
use hyper::body::{Body as _, Frame};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use url::Url;

use super::error::stream_reset;
use super::http1::{Payload, RequestToSend};
use super::{Client, HttpVersion, Stream, Transport, TransportError, Trust, scripted};
use crate::limits;
use crate::message::grpc::{self, Code};
use crate::message::{Body, Response, Status};

pub const MEDIA_TYPE: HeaderValue = HeaderValue::from_static("application/grpc");

/// A gRPC server to call.
#[derive(Clone, Copy)]
pub struct Channel<'a> {
    pub client: &'a Client,
    pub origin: &'a Url,
    pub trust: &'a Trust,
}

impl Channel<'_> {
    /// Sends every framed message, ends the request, and reads the answer to its end.
    pub async fn call(&self, path: &str, mut metadata: HeaderMap, framed: Bytes) -> Result<Response, TransportError> {
        let started = Instant::now();
        metadata.entry(CONTENT_TYPE).or_insert(MEDIA_TYPE);
        metadata.insert(TE, HeaderValue::from_static("trailers"));
        let target = [self.origin.path().trim_end_matches('/'), path].concat();
        let request = RequestToSend {
            method: &Method::POST,
            origin: self.origin,
            target: target.as_bytes(),
            headers: &metadata,
            spellings: None,
        };
        // gRPC clients state no length, and some servers would show one as metadata.
        let payload = Payload::Streamed(scripted(stream::iter([Ok(Frame::data(framed))])));
        let transport = Transport { version: HttpVersion::Http2, trust: self.trust.clone() };
        let answering = self.client.send(&request, payload, &transport, None).await?;
        let status = answering.status();
        let (headers, body) = answering.read_whole().await?;
        let status = Status::Grpc(Code::of_response(status, &headers));
        Ok(Response { status, headers, body, elapsed: started.elapsed() })
    }
}

/// The trailers that end a call.
pub fn status(code: Code, text: &str) -> HeaderMap {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", code.number().into());
    let escaped = utf8_percent_encode(text, &const { CONTROLS.add(b'%') }).to_string();
    if let Some(text) = HeaderValue::try_from(escaped).ok().filter(|text| !text.is_empty()) {
        trailers.insert("grpc-message", text);
    }
    trailers
}

/// A response whose `body` ends in trailers. With an empty body, `headers` must hold the status.
pub fn respond(mut headers: HeaderMap, body: Stream) -> http::Response<Stream> {
    headers.entry(CONTENT_TYPE).or_insert(MEDIA_TYPE);
    let mut response = http::Response::new(body);
    *response.headers_mut() = headers;
    response
}

/// For a target's answer. If the connection to the target breaks, its caller gets the status that it would get without us.
pub fn unavailable_if_disconnected(body: Stream) -> Stream {
    if body.is_end_stream() {
        return body;
    }
    scripted(BodyStream::new(body).map(|frame| match frame {
        Err(cause) if cause.is::<hyper::Error>() && stream_reset(&*cause).is_none() => {
            Ok(Frame::trailers(status(Code::UNAVAILABLE, "the connection to the target broke")))
        }
        frame => frame,
    }))
}

/// Splits a request into its messages as they arrive.
pub struct Messages {
    body: Stream,
    unread: BytesMut,
}

impl Messages {
    pub fn new(body: Stream) -> Self {
        Self { body, unread: BytesMut::new() }
    }

    /// The next message, still in its frame. `None` when the caller has no more, or has gone.
    pub async fn next(&mut self) -> Option<Body> {
        loop {
            match grpc::framed_length(&self.unread) {
                Some(length) if length > limits::BODY_SIZE.get() => return None,
                Some(length) if length <= self.unread.len() => return Some(Body::whole(self.unread.split_to(length))),
                _ => {}
            }
            let frame = self.body.frame().await?.ok()?;
            if let Ok(data) = frame.into_data() {
                self.unread.extend_from_slice(&data);
            }
        }
    }
}

/// The messages in the answer to a health or reflection call.
fn decoded<M: prost::Message + Default>(response: &Response) -> Vec<M> {
    let messages = grpc::unframe(&response.body, &response.headers).unwrap_or_default();
    messages.into_iter().flat_map(M::decode).collect()
}
