//! Reads HTTP/1 responses from a connection.

use std::io;
use std::mem::MaybeUninit;

use bytes::{Buf, BytesMut};
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use httparse::Status::{Complete, Partial};
use itertools::Itertools;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::body::Kept;
use super::server::{MAX_HEADER_BYTES, MAX_HEADERS};
use super::{BoxError, TransportError};
use crate::message::{Body, Headers};

const READ_BYTES: usize = 4 << 10;

pub struct Http1Connection<S> {
    pub stream: S,
    pub answers: u64,
    unread: BytesMut,
}

pub struct Head {
    pub status: u16,
    pub headers: Headers,
    keeps_alive: bool,
}

enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
}

impl<S: AsyncRead + Unpin> Http1Connection<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, answers: 0, unread: BytesMut::new() }
    }

    /// False at the end of the stream.
    async fn fill(&mut self) -> io::Result<bool> {
        self.unread.reserve(READ_BYTES);
        Ok(self.stream.read_buf(&mut self.unread).await? > 0)
    }

    /// Reads until `parse` has enough, and takes the bytes that it used.
    async fn parse<T>(&mut self, parse: impl Fn(&[u8]) -> Result<Option<(usize, T)>, BoxError>) -> Result<T, BoxError> {
        loop {
            if !self.unread.is_empty()
                && let Some((length, parsed)) = parse(&self.unread)?
            {
                self.unread.advance(length);
                return Ok(parsed);
            }
            if self.unread.len() > MAX_HEADER_BYTES as usize {
                return Err("message head is too large".into());
            }
            if !self.fill().await? {
                return Err("connection closed before message completed".into());
            }
        }
    }

    /// Interim answers such as `100 Continue` are passed over.
    pub async fn head(&mut self) -> Result<Head, BoxError> {
        loop {
            let head = self.parse(parse_head).await?;
            if head.status == 101 || head.status >= 200 {
                return Ok(head);
            }
        }
    }

    /// Adds the trailers to `head`. Also gives whether another request can follow.
    pub async fn body(&mut self, head: &mut Head, was_head: bool) -> Result<(Body, bool), TransportError> {
        let mut kept = Kept::default();
        let read = match head.framing(was_head) {
            Ok(Framing::Length(length)) => self.copy(length, &mut kept).await.map(|()| head.keeps_alive),
            Ok(Framing::Chunked) => self.chunks(&mut kept, &mut head.headers).await.map(|()| head.keeps_alive),
            Ok(Framing::UntilClose) => self.rest(&mut kept).await.map(|()| false),
            Err(cause) => Err(cause),
        };
        let ending = kept.end(read.as_ref().err(), false);
        if let Some(fault) = ending.fault {
            return Err(fault);
        }
        let is_reusable = matches!(read, Ok(true)) && self.unread.is_empty();
        Ok((ending.body, is_reusable))
    }

    async fn copy(&mut self, mut length: u64, kept: &mut Kept) -> Result<(), BoxError> {
        while length > 0 {
            if self.unread.is_empty() {
                self.unread.reserve(length.min(256 << 10) as usize);
                if !self.fill().await? {
                    return Err("end of file before message length reached".into());
                }
            }
            let taken = length.min(self.unread.len() as u64) as usize;
            kept.add_data(&self.unread[..taken]);
            self.unread.advance(taken);
            length -= taken as u64;
        }
        Ok(())
    }

    async fn chunks(&mut self, kept: &mut Kept, headers: &mut Headers) -> Result<(), BoxError> {
        while let size @ 1.. = self.parse(parse_chunk_size).await? {
            self.copy(size, kept).await?;
            let line_end = |bytes: &[u8]| match bytes {
                [b'\r'] => Ok(None),
                [b'\r', b'\n', ..] => Ok(Some((2, ()))),
                _ => Err("a chunk is longer than it says".into()),
            };
            self.parse(line_end).await?;
        }
        let trailers = self.parse(parse_trailers).await?;
        headers.add_trailers(trailers);
        Ok(())
    }

    async fn rest(&mut self, kept: &mut Kept) -> Result<(), BoxError> {
        loop {
            kept.add_data(&self.unread.split());
            if !self.fill().await? {
                return Ok(());
            }
        }
    }
}

impl Head {
    /// By RFC 9112, section 6.3.
    fn framing(&self, was_head: bool) -> Result<Framing, BoxError> {
        if was_head || matches!(self.status, 101 | 204 | 304) {
            return Ok(Framing::Length(0));
        }
        if let Some(codings) = self.headers.all(TRANSFER_ENCODING.as_str()).last() {
            let is_chunked = codings.rsplit(',').next().is_some_and(|last| last.trim().eq_ignore_ascii_case("chunked"));
            return Ok(if is_chunked { Framing::Chunked } else { Framing::UntilClose });
        }
        let repeated =
            |list: &str| list.split(',').map(|item| item.trim().parse().ok()).all_equal_value().ok().flatten();
        let number = |text: &str| text.parse().ok().or_else(|| repeated(text));
        match self.headers.all(CONTENT_LENGTH.as_str()).map(|list| number(&list)).dedup().at_most_one() {
            Ok(None) => Ok(Framing::UntilClose),
            Ok(Some(Some(length))) => Ok(Framing::Length(length)),
            _ => Err("its Content-Length is not one number".into()),
        }
    }
}

fn parse_head(bytes: &[u8]) -> Result<Option<(usize, Head)>, BoxError> {
    let mut room = [const { MaybeUninit::uninit() }; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut []);
    let parsed =
        httparse::ParserConfig::default().parse_response_with_uninit_headers(&mut response, bytes, &mut room)?;
    let (Complete(length), Some(status @ 100..)) = (parsed, response.code) else {
        return if parsed == Partial { Ok(None) } else { Err("invalid response status".into()) };
    };
    let headers = copy_of(response.headers);
    let has_option = |wanted| {
        let mut lists = headers.all(CONNECTION.as_str());
        lists.any(|list| list.split(',').any(|option| option.trim().eq_ignore_ascii_case(wanted)))
    };
    let keeps_alive =
        status != 101 && if response.version == Some(1) { !has_option("close") } else { has_option("keep-alive") };
    Ok(Some((length, Head { status, headers, keeps_alive })))
}

fn parse_chunk_size(bytes: &[u8]) -> Result<Option<(usize, u64)>, BoxError> {
    match httparse::parse_chunk_size(bytes) {
        Ok(Partial) => Ok(None),
        Ok(Complete(size)) if bytes[0].is_ascii_hexdigit() => Ok(Some(size)),
        _ => Err("invalid chunk size".into()),
    }
}

fn parse_trailers(bytes: &[u8]) -> Result<Option<(usize, Headers)>, BoxError> {
    Ok(match httparse::parse_headers(bytes, &mut [httparse::EMPTY_HEADER; MAX_HEADERS])? {
        Complete((length, trailers)) => Some((length, copy_of(trailers))),
        Partial => None,
    })
}

fn copy_of(parsed: &[httparse::Header]) -> Headers {
    Headers::new(|| parsed.iter().map(|header| (header.name, header.value)))
}
