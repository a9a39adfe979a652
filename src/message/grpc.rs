//! gRPC's status codes and message framing.

use std::fmt;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use bytes::{Buf, Bytes};

use super::body::{inflate, too_large};
use super::{Body, Headers, Unreadable, percent_decoded};
use crate::limits;
use crate::source::Diagnostic;

pub const DETAILS_TRAILER: &str = "grpc-status-details-bin";
const PREFIX_BYTES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(u8);

impl Code {
    pub const OK: Self = Self(0);
    pub const CANCELED: Self = Self(1);
    pub const UNKNOWN: Self = Self(2);
    pub const DEADLINE_EXCEEDED: Self = Self(4);
    pub const NOT_FOUND: Self = Self(5);
    pub const PERMISSION_DENIED: Self = Self(7);
    pub const RESOURCE_EXHAUSTED: Self = Self(8);
    pub const UNIMPLEMENTED: Self = Self(12);
    pub const INTERNAL: Self = Self(13);
    pub const UNAVAILABLE: Self = Self(14);
    pub const UNAUTHENTICATED: Self = Self(16);

    /// In the order of their numbers.
    pub const NAMES: [&str; 17] = [
        "OK",
        "Canceled",
        "Unknown",
        "InvalidArgument",
        "DeadlineExceeded",
        "NotFound",
        "AlreadyExists",
        "PermissionDenied",
        "ResourceExhausted",
        "FailedPrecondition",
        "Aborted",
        "OutOfRange",
        "Unimplemented",
        "Internal",
        "Unavailable",
        "DataLoss",
        "Unauthenticated",
    ];

    /// Reads `NotFound`, `NOT_FOUND` or `5`.
    pub fn parse(text: &str) -> Option<Self> {
        let number = text.parse().ok().or_else(|| {
            let name = text.replace('_', "").to_lowercase().replace("cancelled", "canceled");
            Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(&name))
        });
        number.filter(|&number| number < Self::NAMES.len()).map(|number| Self(number as u8))
    }

    pub fn named(text: &str) -> Result<Self, Diagnostic> {
        Self::parse(text)
            .ok_or_else(|| Diagnostic::error(format!("`{text}` is not a gRPC status")).suggest(text, Self::NAMES))
    }

    /// What a response says, by the protocol's rules for one that states nothing. The trailers have the last word.
    pub fn of_response(http_status: u16, metadata: &Headers) -> Self {
        let stated = metadata.all("grpc-status").last();
        let stated = stated.map(|text| text.parse::<u8>().ok().and(Self::parse(&text)).unwrap_or(Self::UNKNOWN));
        match (stated, http_status) {
            (Some(code), _) if code != Self::OK || http_status == 200 => code,
            (_, 400) => Self::INTERNAL,
            (_, 401) => Self::UNAUTHENTICATED,
            (_, 403) => Self::PERMISSION_DENIED,
            (_, 404) => Self::UNIMPLEMENTED,
            (_, 429 | 502..=504) => Self::UNAVAILABLE,
            _ => Self::UNKNOWN,
        }
    }

    pub fn number(self) -> u16 {
        self.0.into()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[usize::from(self.0)])
    }
}

/// The text that came with a status.
pub fn status_text(metadata: &Headers) -> Option<String> {
    metadata.all("grpc-message").last().filter(|text| !text.is_empty()).map(|text| percent_decoded(&text).into_owned())
}

/// The `google.rpc.Status` that came with a status.
pub fn status_details(metadata: &Headers) -> Option<Vec<u8>> {
    BASE64_STANDARD_NO_PAD.decode(metadata.first(DETAILS_TRAILER)?.trim_end_matches('=')).ok()
}

pub fn frame(message: &[u8]) -> Bytes {
    prefixed(false, message)
}

pub fn frame_gzipped(message: &[u8]) -> Bytes {
    let mut compressed = Vec::new();
    // Reading from memory into memory cannot fail.
    let _ = flate2::read::GzEncoder::new(message, flate2::Compression::fast()).read_to_end(&mut compressed);
    prefixed(true, &compressed)
}

fn prefixed(compressed: bool, message: &[u8]) -> Bytes {
    [&[compressed.into()], &(message.len() as u32).to_be_bytes()[..], message].concat().into()
}

/// The length of the frame that `bytes` start with, once its prefix is there.
pub fn framed_length(bytes: &[u8]) -> Option<usize> {
    Some(PREFIX_BYTES + bytes.get(1..)?.try_get_u32().ok()? as usize)
}

/// The messages of a request or a response, each still in its frame.
pub fn frames(body: &Body) -> Result<Vec<Bytes>, Unreadable> {
    let mut rest = body.complete()?.clone();
    let mut frames = Vec::new();
    while !rest.is_empty() {
        let cut_off = || Unreadable::Malformed("the body is not a whole gRPC message".to_owned());
        frames.push(rest.split_to(framed_length(&rest).filter(|length| *length <= rest.len()).ok_or_else(cut_off)?));
    }
    Ok(frames)
}

/// The same messages, decompressed.
pub fn unframe(body: &Body, metadata: &Headers) -> Result<Vec<Bytes>, Unreadable> {
    let mut messages = frames(body)?;
    let mut size = 0;
    for message in &mut messages {
        *message = match (message[0], message.slice(PREFIX_BYTES..)) {
            (0, plain) => plain,
            (1, compressed)
                if let Some(coding) = metadata.in_head("grpc-encoding").next().filter(|name| name != "identity") =>
            {
                inflate(&coding, compressed)?
            }
            _ => {
                return Err(Unreadable::Malformed(
                    "a message is marked as compressed, and no `grpc-encoding` says how".to_owned(),
                ));
            }
        };
        size += message.len();
        if size > limits::BODY_SIZE.get() {
            return Err(too_large());
        }
    }
    Ok(messages)
}
