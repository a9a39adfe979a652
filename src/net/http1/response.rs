//! Reads the head of a response. Unlike a request's, one that is malformed is refused.

use std::mem::MaybeUninit;

use bytes::Buf;
use http::StatusCode;
use httparse::Status::{Complete, Partial};
use tokio::io::AsyncRead;

use super::body::Decoder;
use super::framing::{Framing, Stated, has_no_body};
use super::write::Spellings;
use super::{MAX_HEADER_BYTES, MAX_HEADERS};
use crate::message::Headers;
use crate::net::BoxError;
use crate::net::socket::ReadBuffer;

pub struct ResponseHead {
    pub status: StatusCode,
    pub headers: Headers,
    pub decoder: Decoder,
    pub(super) spellings: Spellings,
    /// Whether another request can follow.
    pub(super) is_reusable: bool,
}

/// Interim answers such as `100 Continue` are passed over.
pub async fn read_response(
    reader: &mut ReadBuffer<impl AsyncRead + Unpin>,
    is_for_head: bool,
    keeps_spellings: bool,
) -> Result<ResponseHead, BoxError> {
    loop {
        if !reader.unread.is_empty()
            && let Some((length, head)) = parse(&reader.unread, is_for_head, keeps_spellings)?
        {
            reader.unread.advance(length);
            if head.status == StatusCode::SWITCHING_PROTOCOLS || !head.status.is_informational() {
                return Ok(head);
            }
        } else if reader.unread.len() > MAX_HEADER_BYTES as usize {
            return Err("message head is too large".into());
        } else if !reader.fill().await? {
            return Err("connection closed before message completed".into());
        }
    }
}

fn parse(bytes: &[u8], is_for_head: bool, keeps_spellings: bool) -> Result<Option<(usize, ResponseHead)>, BoxError> {
    let mut room = [const { MaybeUninit::uninit() }; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut []);
    let length =
        match httparse::ParserConfig::default().parse_response_with_uninit_headers(&mut response, bytes, &mut room)? {
            Complete(length) => length,
            Partial => return Ok(None),
        };
    let status = StatusCode::from_u16(response.code.unwrap_or_default()).map_err(|_| "invalid response status")?;
    let pairs = || response.headers.iter().map(|header| (header.name, header.value));
    let stated = Stated::by(pairs());
    let framing = match has_no_body(status.as_u16(), is_for_head) {
        true => Framing::Length(0),
        false => stated.framing.unwrap_or(Framing::UntilClose),
    };
    let mut spellings = Spellings::default();
    if keeps_spellings {
        spellings.reason = response.reason.filter(|reason| Some(*reason) != status.canonical_reason()).map(Into::into);
        for (name, _) in pairs() {
            spellings.note(name.as_bytes());
        }
    }
    // Some servers close after an unhandled error without saying so, and a moment after their answer.
    let is_reusable = (200..500).contains(&status.as_u16())
        && framing != Framing::UntilClose
        && stated.persists(response.version == Some(0));
    let decoder = Decoder::new(framing);
    Ok(Some((length, ResponseHead { status, headers: Headers::new(pairs), decoder, spellings, is_reusable })))
}
