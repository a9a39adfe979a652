use std::fmt::Display;
use std::io::Read;

use bytes::Bytes;

use super::Headers;
use super::zstd::ZstdFrames;
use crate::limits;

/// The bytes of a body as they were on the wire, or the first of them.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub bytes: Bytes,
    /// Why `bytes` is not all of it.
    pub gap: Option<Gap>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gap {
    /// It broke off, or has not ended yet.
    Unfinished,
    /// It broke off for a step that expects that, so what had come is all there is to match.
    BrokenAsExpected,
    TooLarge,
}

/// Why a body gives no value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unreadable {
    /// The body is wrong, so a check of it fails.
    #[error("{0}")]
    Malformed(String),
    /// We cannot see the body, so a check of it has no answer.
    #[error("{0}")]
    Unknown(String),
}

impl Unreadable {
    pub fn into_cause(self) -> String {
        let (Self::Malformed(cause) | Self::Unknown(cause)) = self;
        cause
    }
}

impl Body {
    pub fn whole(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), gap: None }
    }

    pub const fn unfinished(bytes: Bytes) -> Self {
        Self { bytes, gap: Some(Gap::Unfinished) }
    }

    pub fn complete(&self) -> Result<&Bytes, Unreadable> {
        match self.gap {
            None | Some(Gap::BrokenAsExpected) => Ok(&self.bytes),
            Some(Gap::TooLarge) => Err(too_large()),
            Some(Gap::Unfinished) => {
                Err(Unreadable::Unknown(format!("only {} bytes of the body were seen", self.bytes.len())))
            }
        }
    }

    /// A copy with its `Content-Encoding` undone.
    pub fn decoded(&self, headers: &Headers) -> Result<Bytes, Unreadable> {
        let bytes = self.complete()?.clone();
        if bytes.is_empty() || headers.first("content-encoding").is_none() {
            return Ok(bytes);
        }
        let lists: Vec<_> = headers.in_head("content-encoding").collect();
        lists.iter().rev().flat_map(|list| list.rsplit(',')).try_fold(bytes, |bytes, name| inflate(name, bytes))
    }
}

pub(super) fn inflate(coding: &str, bytes: Bytes) -> Result<Bytes, Unreadable> {
    let coding = coding.trim().to_ascii_lowercase();
    let malformed = |cause: &dyn Display| Unreadable::Malformed(format!("the body is not valid {coding}: {cause}"));
    let mut unread = &bytes[..];
    let mut decoder: Box<dyn Read> = match coding.as_str() {
        "" | "identity" => return Ok(bytes),
        "gzip" | "x-gzip" => Box::new(flate2::bufread::MultiGzDecoder::new(&mut unread)),
        // Some servers leave out zlib's header, and every browser takes that.
        "deflate" if bytes.first().is_some_and(|method| method & 0x0f != 8) => {
            Box::new(flate2::bufread::DeflateDecoder::new(&mut unread))
        }
        "deflate" => Box::new(flate2::bufread::ZlibDecoder::new(&mut unread)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(&mut unread, 16 << 10)),
        "zstd" => Box::new(ZstdFrames::of(std::mem::take(&mut unread))),
        _ => {
            return Err(Unreadable::Unknown(format!("the body is compressed with `{coding}`, which is not supported")));
        }
    };
    let mut plain = Vec::new();
    let mut limited = decoder.by_ref().take(limits::BODY_SIZE.get() as u64 + 1);
    limited.read_to_end(&mut plain).map_err(|cause| malformed(&cause))?;
    if plain.len() > limits::BODY_SIZE.get() {
        return Err(too_large());
    }
    // Brotli's decoder reads ahead, and tells of bytes that it has no use for only when it is asked again.
    let has_read_too_much = decoder.read(&mut [0]).is_err();
    drop(decoder);
    if has_read_too_much || !unread.is_empty() {
        Err(malformed(&"more bytes follow its end"))
    } else {
        Ok(plain.into())
    }
}

pub(super) fn too_large() -> Unreadable {
    Unreadable::Unknown(format!("the body is larger than can be matched: {}", limits::BODY_SIZE))
}
