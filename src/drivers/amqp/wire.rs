//! Frames, and the few methods that matter here.

use bytes::{Buf, BufMut, BytesMut};

use crate::drivers::backend::WireError;
use crate::limits;

pub const PROTOCOL_HEADER: &[u8] = b"AMQP\0\0\x09\x01";

pub const METHOD: u8 = 1;
pub const HEADER: u8 = 2;
pub const BODY: u8 = 3;
const HEARTBEAT: u8 = 8;
const FRAME_END: u8 = 0xCE;
/// Its head and its end.
pub const FRAME_OVERHEAD: usize = 8;

/// A class, and a method of it.
pub type MethodId = (u16, u16);

pub const START: MethodId = (10, 10);
pub const START_OK: MethodId = (10, 11);
pub const TUNE: MethodId = (10, 30);
pub const TUNE_OK: MethodId = (10, 31);
pub const OPEN: MethodId = (10, 40);
pub const OPEN_OK: MethodId = (10, 41);
pub const CLOSE: MethodId = (10, 50);
pub const CLOSE_OK: MethodId = (10, 51);
pub const OPEN_CHANNEL: MethodId = (20, 10);
pub const CLOSE_CHANNEL: MethodId = (20, 40);
pub const CLOSE_CHANNEL_OK: MethodId = (20, 41);
pub const DECLARE_QUEUE_OK: MethodId = (50, 11);
pub const CONSUME: MethodId = (60, 20);
pub const CONSUME_OK: MethodId = (60, 21);
pub const CANCEL_OK: MethodId = (60, 31);
pub const PUBLISH: MethodId = (60, 40);
pub const RETURN: MethodId = (60, 50);
pub const DELIVER: MethodId = (60, 60);
pub const GET: MethodId = (60, 70);
pub const GET_OK: MethodId = (60, 71);
pub const GET_EMPTY: MethodId = (60, 72);
pub const ACK: MethodId = (60, 80);
pub const REJECT: MethodId = (60, 90);
pub const RECOVER: MethodId = (60, 110);
pub const NACK: MethodId = (60, 120);
pub const SELECT_CONFIRMS: MethodId = (85, 10);
pub const SELECT_CONFIRMS_OK: MethodId = (85, 11);

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub kind: u8,
    pub channel: u16,
    pub payload: &'a [u8],
    /// All of it.
    pub bytes: &'a [u8],
}

impl<'a> Frame<'a> {
    /// `None` until it is whole.
    pub fn at_start_of(input: &'a [u8]) -> Result<Option<Self>, WireError> {
        let Some(mut head) = input.get(..FRAME_OVERHEAD - 1) else { return Ok(None) };
        let kind = head.get_u8();
        let channel = head.get_u16();
        let size = head.get_u32() as usize;
        if !matches!(kind, METHOD | HEADER | BODY | HEARTBEAT) {
            return Err(WireError::Malformed("a frame has a type that AMQP 0-9-1 lacks"));
        }
        if size > limits::BODY_SIZE.get() {
            return Err(WireError::TooLarge);
        }
        match input.get(..size + FRAME_OVERHEAD) {
            None => Ok(None),
            Some(bytes @ [.., FRAME_END]) => {
                Ok(Some(Self { kind, channel, payload: &bytes[FRAME_OVERHEAD - 1..][..size], bytes }))
            }
            Some(_) => Err(WireError::Malformed("a frame does not end where it says")),
        }
    }

    /// With its arguments.
    pub fn method(self) -> Result<(MethodId, &'a [u8]), WireError> {
        let mut rest = self.payload;
        Ok(((rest.try_get_u16()?, rest.try_get_u16()?), rest))
    }
}

pub fn frame(kind: u8, channel: u16, parts: &[&[u8]]) -> BytesMut {
    let payload = parts.concat();
    let mut bytes = BytesMut::with_capacity(payload.len() + FRAME_OVERHEAD);
    bytes.put_u8(kind);
    bytes.put_u16(channel);
    bytes.put_slice(&long(&payload));
    bytes.put_u8(FRAME_END);
    bytes
}

pub fn method(channel: u16, (class, method): MethodId, arguments: &[&[u8]]) -> BytesMut {
    frame(METHOD, channel, &[&class.to_be_bytes(), &method.to_be_bytes(), &arguments.concat()])
}

/// After a length of one byte.
pub fn short(text: &str) -> Result<Vec<u8>, WireError> {
    let length =
        u8::try_from(text.len()).map_err(|_| WireError::Refused(format!("`{text}` is longer than 255 bytes")))?;
    Ok([&[length], text.as_bytes()].concat())
}

/// After a length of four bytes.
pub fn long(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

pub fn take_short(rest: &mut &[u8]) -> Result<String, WireError> {
    let length = rest.try_get_u8()?.into();
    Ok(String::from_utf8_lossy(rest.split_off(..length).ok_or(WireError::CUT_SHORT)?).into_owned())
}

pub fn take_long<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], WireError> {
    let length = rest.try_get_u32()? as usize;
    rest.split_off(..length).ok_or(WireError::CUT_SHORT)
}

/// Of the close of a connection or a channel: its code and its text.
pub fn reason_of_close(mut arguments: &[u8]) -> Result<(u16, String), WireError> {
    Ok((arguments.try_get_u16()?, take_short(&mut arguments)?))
}

/// For the close of a connection that was not open yet.
pub fn refusal_of_connection(arguments: &[u8]) -> WireError {
    match reason_of_close(arguments) {
        Ok((403 | 530, text)) => WireError::Login(text),
        Ok((_, text)) => WireError::Refused(text),
        Err(cause) => cause,
    }
}
