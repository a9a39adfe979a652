//! The messages of PostgreSQL's protocol: a type, a length and a body.

use bytes::{Buf, BufMut, Bytes, BytesMut};

use crate::drivers::backend::WireError;
use crate::limits;
use crate::net::socket::ReadBuffer;

pub const HEAD_BYTES: usize = 5;
/// PostgreSQL's own limit.
const LARGEST_MESSAGE: usize = 1 << 30;

pub const FROM_CALLER: &[u8] = b"BCDEFHPQSXcdfp";
pub const FROM_TARGET: &[u8] = b"123ACDEGHIKNRSTVWZcdnstv";

#[derive(Clone, Copy)]
pub struct Head {
    pub kind: u8,
    /// With the head.
    pub length: usize,
}

pub struct ServerError {
    pub code: String,
    pub message: String,
}

impl Head {
    /// `kinds` are those that this side can send.
    pub fn at_start_of(input: &[u8], kinds: &[u8]) -> Result<Option<Self>, WireError> {
        let Some(&[kind, length @ ..]) = input.first_chunk::<HEAD_BYTES>() else { return Ok(None) };
        let length = u32::from_be_bytes(length) as usize + 1;
        if !kinds.contains(&kind) {
            return Err(WireError::Malformed("a message has a type that PostgreSQL lacks"));
        }
        if !(HEAD_BYTES..=LARGEST_MESSAGE).contains(&length) {
            return Err(WireError::Malformed("a message has an impossible length"));
        }
        Ok(Some(Self { kind, length }))
    }

    pub fn is_too_large(self) -> bool {
        self.length > limits::BODY_SIZE.get()
    }
}

/// Waits until a whole message is unread, and leaves it so.
pub async fn peek(side: &mut ReadBuffer, kinds: &[u8]) -> Result<Head, WireError> {
    loop {
        match Head::at_start_of(&side.unread, kinds)? {
            Some(head) if head.is_too_large() => return Err(WireError::TooLarge),
            Some(head) if head.length <= side.unread.len() => return Ok(head),
            _ if side.fill().await? => {}
            _ => return Err(WireError::Closed),
        }
    }
}

/// Its type and its body.
pub async fn read(side: &mut ReadBuffer, kinds: &[u8]) -> Result<(u8, Bytes), WireError> {
    let Head { kind, length } = peek(side, kinds).await?;
    side.unread.advance(HEAD_BYTES);
    Ok((kind, side.unread.copy_to_bytes(length - HEAD_BYTES)))
}

pub fn message(kind: u8, parts: &[&[u8]]) -> BytesMut {
    let body = parts.concat();
    let mut bytes = BytesMut::with_capacity(HEAD_BYTES + body.len());
    bytes.put_u8(kind);
    bytes.put_u32(body.len() as u32 + 4);
    bytes.put_slice(&body);
    bytes
}

/// Up to a zero byte, which it takes too.
pub fn take_name<'a>(body: &mut &'a [u8]) -> Result<&'a [u8], WireError> {
    let end = memchr::memchr(0, body).ok_or(WireError::CUT_SHORT)?;
    let name = &body[..end];
    body.advance(end + 1);
    Ok(name)
}

/// A length and that many bytes. `None` for null.
pub fn take_value<'a>(body: &mut &'a [u8]) -> Result<Option<&'a [u8]>, WireError> {
    let Ok(length) = usize::try_from(body.try_get_i32()?) else { return Ok(None) };
    body.split_off(..length).map(Some).ok_or(WireError::CUT_SHORT)
}

/// A count and that many items.
pub fn take_list<'a, T>(
    body: &mut &'a [u8],
    take_item: impl Fn(&mut &'a [u8]) -> Result<T, WireError>,
) -> Result<Vec<T>, WireError> {
    (0..body.try_get_u16()?).map(|_| take_item(body)).collect()
}

pub fn take_types(body: &mut &[u8]) -> Result<Vec<u32>, WireError> {
    take_list(body, |body| Ok(body.try_get_u32()?))
}

impl ServerError {
    pub fn read(body: &[u8]) -> Self {
        let field = |key: u8| {
            let found = body.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(&[key]));
            String::from_utf8_lossy(found.unwrap_or_default()).into_owned()
        };
        Self { code: field(b'C'), message: field(b'M') }
    }

    /// `severity` is `ERROR`, or `FATAL` before a close.
    pub fn encode(&self, severity: &str) -> BytesMut {
        let Self { code, message: text } = self;
        message(b'E', &[format!("S{severity}\0V{severity}\0C{code}\0M{}\0\0", text.replace('\0', "")).as_bytes()])
    }

    /// For one that came before the session was ready.
    pub fn into_refusal_of_session(self) -> WireError {
        let names_wrong_credentials = self.code.starts_with("28") || self.code == "3D000";
        if names_wrong_credentials { WireError::Login(self.message) } else { WireError::Refused(self.to_string()) }
    }
}

impl std::fmt::Display for ServerError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} (SQLSTATE {})", self.message, self.code)
    }
}
