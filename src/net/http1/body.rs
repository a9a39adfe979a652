//! Reads the body of a request or a response.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use http::{HeaderMap, HeaderName, HeaderValue};
use http_body_util::BodyExt;
use httparse::Status::{Complete, Partial};
use hyper::body::{Body, Frame, SizeHint};
use tokio::io::AsyncRead;

use super::framing::Framing;
use super::{MAX_HEADER_BYTES, MAX_HEADERS};
use crate::net::socket::ReadBuffer;
use crate::net::{BoxError, Stream};

type Next = Option<Result<Frame<Bytes>, BoxError>>;

/// What comes next in a body. The numbers are of the bytes that are left.
#[derive(Clone, Copy, PartialEq)]
pub enum Decoder {
    Length(u64),
    UntilClose,
    ChunkSize,
    Chunk(u64),
    Trailers,
    Unframed,
    Broken,
}

impl Decoder {
    pub(super) fn new(framing: Framing) -> Self {
        match framing {
            Framing::Length(length) => Self::Length(length),
            Framing::Chunked => Self::ChunkSize,
            Framing::UntilClose => Self::UntilClose,
            Framing::Unknown => Self::Unframed,
        }
    }

    pub fn has_ended(self) -> bool {
        self == Self::Length(0)
    }

    pub async fn next(&mut self, reader: &mut ReadBuffer<impl AsyncRead + Unpin>) -> Next {
        std::future::poll_fn(|context| self.poll_next(context, reader)).await
    }

    fn poll_next(&mut self, context: &mut Context, reader: &mut ReadBuffer<impl AsyncRead + Unpin>) -> Poll<Next> {
        let next = ready!(self.poll_frame(context, reader));
        if next.is_err() {
            *self = Self::Broken;
        }
        Poll::Ready(next.transpose())
    }

    fn poll_frame(
        &mut self,
        context: &mut Context,
        reader: &mut ReadBuffer<impl AsyncRead + Unpin>,
    ) -> Poll<Result<Option<Frame<Bytes>>, BoxError>> {
        while !matches!(self, Self::Length(0) | Self::Broken) {
            let before = (*self, reader.unread.len());
            if let Some(frame) = self.decode(&mut reader.unread)? {
                return Poll::Ready(Ok(Some(frame)));
            }
            if before != (*self, reader.unread.len()) {
                continue;
            }
            if reader.unread.len() > MAX_HEADER_BYTES as usize {
                return Poll::Ready(Err("a chunk's size or the trailers do not end".into()));
            }
            let expected = if let Self::Length(left) | Self::Chunk(left) = *self { left } else { 0 };
            match ready!(reader.poll_fill(context, expected))? {
                true => {}
                false if *self == Self::UntilClose => *self = Self::Length(0),
                false => return Poll::Ready(Err("end of file before message length reached".into())),
            }
        }
        Poll::Ready(Ok(None))
    }

    /// Takes one step, if `unread` has enough for that.
    fn decode(&mut self, unread: &mut BytesMut) -> Result<Option<Frame<Bytes>>, BoxError> {
        match self {
            Self::Unframed => return Err("its Content-Length is not one number".into()),
            _ if unread.is_empty() => {}
            Self::Length(left) | Self::Chunk(left @ 1..) => {
                let data = unread.split_to((*left).min(unread.len() as u64) as usize);
                *left -= data.len() as u64;
                return Ok(Some(Frame::data(data.freeze())));
            }
            Self::UntilClose => return Ok(Some(Frame::data(unread.split().freeze()))),
            Self::Chunk(_) if unread.starts_with(b"\r\n") => {
                unread.advance(2);
                *self = Self::ChunkSize;
            }
            Self::Chunk(_) if unread[..] == *b"\r" => {}
            Self::Chunk(_) => return Err("a chunk is longer than it says".into()),
            Self::ChunkSize => match httparse::parse_chunk_size(unread) {
                Ok(Partial) => {}
                Ok(Complete((length, size))) if unread[0].is_ascii_hexdigit() => {
                    unread.advance(length);
                    *self = if size == 0 { Self::Trailers } else { Self::Chunk(size) };
                }
                _ => return Err("invalid chunk size".into()),
            },
            Self::Trailers => {
                let Some((length, trailers)) = parse_trailers(unread)? else { return Ok(None) };
                unread.advance(length);
                *self = Self::Length(0);
                return Ok((!trailers.is_empty()).then(|| Frame::trailers(trailers)));
            }
            Self::Broken => {}
        }
        Ok(None)
    }
}

fn parse_trailers(bytes: &[u8]) -> Result<Option<(usize, HeaderMap)>, BoxError> {
    let mut room = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let Complete((length, parsed)) = httparse::parse_headers(bytes, &mut room)? else { return Ok(None) };
    let mut trailers = HeaderMap::new();
    for trailer in parsed {
        trailers.append(HeaderName::try_from(trailer.name)?, HeaderValue::from_bytes(trailer.value)?);
    }
    Ok(Some((length, trailers)))
}

/// A body that owns the reading side of its connection. It gives that to `hand_back` when it has ended or is dropped.
pub fn streamed(reader: ReadBuffer, decoder: Decoder, hand_back: impl HandBack) -> Stream {
    Incoming { decoder, borrowed: Some((reader, hand_back)) }.boxed_unsync()
}

pub trait HandBack: FnOnce(ReadBuffer, Decoder) + Send + Unpin + 'static {}
impl<F: FnOnce(ReadBuffer, Decoder) + Send + Unpin + 'static> HandBack for F {}

struct Incoming<F: HandBack> {
    decoder: Decoder,
    borrowed: Option<(ReadBuffer, F)>,
}

impl<F: HandBack> Incoming<F> {
    fn hand_back(&mut self) {
        if let Some((reader, hand_back)) = self.borrowed.take() {
            hand_back(reader, self.decoder);
        }
    }
}

impl<F: HandBack> Body for Incoming<F> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context) -> Poll<Next> {
        let this = self.get_mut();
        let Some((reader, _)) = &mut this.borrowed else { return Poll::Ready(None) };
        let next = ready!(this.decoder.poll_next(context, reader));
        if matches!(this.decoder, Decoder::Length(0) | Decoder::Broken) {
            this.hand_back();
        }
        Poll::Ready(next)
    }

    fn is_end_stream(&self) -> bool {
        self.decoder.has_ended()
    }

    fn size_hint(&self) -> SizeHint {
        if let Decoder::Length(left) = self.decoder { SizeHint::with_exact(left) } else { SizeHint::new() }
    }
}

impl<F: HandBack> Drop for Incoming<F> {
    fn drop(&mut self) {
        self.hand_back();
    }
}
