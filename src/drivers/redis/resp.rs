//! RESP2 and RESP3. The crates for it read a value anew after each piece of it, and recurse without a limit.

use bytes::{BufMut, BytesMut};

use crate::drivers::backend::WireError;
use crate::limits;
use crate::value::{self, Value};

/// Finds where values end, in any amount of bytes and with no memory of them.
#[derive(Default)]
pub struct Scanner {
    /// The values that have yet to begin before the outermost one is whole.
    owed: u64,
    /// With the line break after them.
    bytes_left: u64,
}

impl Scanner {
    /// Gives how many of `bytes` it has passed, and whether a value ends there.
    pub fn advance(&mut self, bytes: &[u8]) -> Result<(usize, bool), WireError> {
        let mut passed = 0;
        loop {
            if self.bytes_left == 0 {
                let Some((line, length)) = line_at(&bytes[passed..])? else { return Ok((passed, false)) };
                self.enter(line)?;
                passed += length;
            }
            let there = self.bytes_left.min((bytes.len() - passed) as u64);
            self.bytes_left -= there;
            passed += there as usize;
            if self.bytes_left > 0 || self.owed == 0 {
                return Ok((passed, self.bytes_left == 0));
            }
        }
    }

    fn enter(&mut self, line: &[u8]) -> Result<(), WireError> {
        self.owed = self.owed.saturating_sub(1);
        let (kind, rest) = line.split_first().ok_or(WireError::Malformed("a value has no type"))?;
        let more = match kind {
            b'+' | b'-' | b':' | b'_' | b'#' | b',' | b'(' => 0,
            b'$' | b'!' | b'=' => {
                self.bytes_left = length_in(rest)?.map_or(0, |length| length + 2);
                0
            }
            b'*' | b'~' | b'>' => length_in(rest)?.unwrap_or_default(),
            b'%' => 2 * length_in(rest)?.unwrap_or_default(),
            // Attributes stand before their value.
            b'|' => 2 * length_in(rest)?.unwrap_or_default() + 1,
            _ => return Err(WireError::Malformed("a value has a type that RESP lacks")),
        };
        self.owed = self.owed.saturating_add(more);
        Ok(())
    }
}

/// Without its line break, and its length with it.
pub fn line_at(bytes: &[u8]) -> Result<Option<(&[u8], usize)>, WireError> {
    match memchr::memchr(b'\n', bytes) {
        Some(end) => Ok(Some((bytes[..end].strip_suffix(b"\r").unwrap_or(&bytes[..end]), end + 1))),
        None if bytes.len() > limits::BODY_SIZE.get() => Err(WireError::Malformed("a line does not end")),
        None => Ok(None),
    }
}

/// `None` for null.
fn length_in(digits: &[u8]) -> Result<Option<u64>, WireError> {
    if digits == b"-1" {
        return Ok(None);
    }
    let length = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<u32>().ok());
    length.map(|length| Some(length.into())).ok_or(WireError::Malformed("a length is not a number of 32 bits"))
}

/// The bytes of each item of a whole array or push.
pub fn items(array: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = line_at(array).ok().flatten().map_or(&[][..], |(_, length)| &array[length..]);
    std::iter::from_fn(move || {
        let (length, is_whole) = Scanner::default().advance(rest).ok()?;
        rest.split_off(..length).filter(|_| is_whole)
    })
}

/// The bytes of a whole bulk string.
pub fn bulk(value: &[u8]) -> Option<&[u8]> {
    let (line, length) = line_at(value).ok()??;
    value.get(length..value.len() - 2).filter(|_| matches!(line.first(), Some(b'$' | b'!' | b'=')))
}

/// The text of a whole value that is an error.
pub fn error_in(value: &[u8]) -> Option<String> {
    let text = match value.first()? {
        b'-' => value[1..].trim_ascii_end(),
        b'!' => bulk(value)?,
        _ => return None,
    };
    Some(String::from_utf8_lossy(text).into_owned())
}

pub fn encode<'a>(words: impl ExactSizeIterator<Item = &'a [u8]>) -> BytesMut {
    let mut bytes = BytesMut::from(format!("*{}\r\n", words.len()).as_bytes());
    for word in words {
        bytes.put([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat().as_slice());
    }
    bytes
}

/// For a whole value. `None` if it is nested too deep.
pub fn to_json(bytes: &[u8]) -> Option<Value> {
    take_value(&mut &*bytes, limits::DEPTH.get())
}

fn take_value(rest: &mut &[u8], depth: usize) -> Option<Value> {
    let (line, length) = line_at(rest).ok()??;
    rest.split_off(..length)?;
    let (kind, text) = line.split_first().map(|(kind, text)| (*kind, String::from_utf8_lossy(text)))?;
    let count = match kind {
        b'+' | b'-' => return Some(text.into()),
        b':' | b',' | b'(' => return Some(value::number_in(&text).map_or(text.into(), Value::Number)),
        b'#' => return Some((text == "t").into()),
        b'_' => None,
        _ => length_in(text.as_bytes()).ok()?,
    };
    let Some(count) = count else { return Some(Value::Null) };
    if matches!(kind, b'$' | b'!' | b'=') {
        let content = rest.split_off(..count as usize + 2)?;
        let start = if kind == b'=' { "txt:".len() } else { 0 };
        return Some(String::from_utf8_lossy(content.get(start..count as usize)?).into());
    }
    let mut item = || take_value(rest, depth.checked_sub(1)?);
    if !matches!(kind, b'%' | b'|') {
        return (0..count).map(|_| item()).collect();
    }
    let map: Option<Value> = (0..count).map(|_| Some((value::text(&item()?).into_owned(), item()?))).collect();
    if kind == b'|' { map.and_then(|_| item()) } else { map }
}

/// Cuts a stream into values. One that is too large to hold goes by in pieces.
#[derive(Default)]
pub struct Framer {
    scanner: Scanner,
    scanned: usize,
    is_too_large: bool,
}

/// The first bytes of the input.
pub struct RespPiece {
    pub length: usize,
    pub is_first: bool,
    pub is_last: bool,
}

impl Framer {
    pub fn is_between_values(&self) -> bool {
        self.scanned == 0 && !self.is_too_large
    }

    /// The caller takes the piece off `input`.
    pub fn next_piece(&mut self, input: &[u8]) -> Result<Option<RespPiece>, WireError> {
        if input.len() == self.scanned {
            return Ok(None);
        }
        let (passed, is_last) = self.scanner.advance(&input[self.scanned..])?;
        self.scanned += passed;
        let most_held = if self.is_too_large { 0 } else { limits::BODY_SIZE.get() };
        if !is_last && self.scanned <= most_held {
            return Ok(None);
        }
        let is_first = !std::mem::replace(&mut self.is_too_large, !is_last);
        Ok(Some(RespPiece { length: std::mem::take(&mut self.scanned), is_first, is_last }))
    }
}
