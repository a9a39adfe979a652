//! What the headers of a message say of its end and of its connection, by RFC 9112.

use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    Length(u64),
    Chunked,
    UntilClose,
    /// Its `Content-Length` is not one number.
    Unknown,
}

#[derive(Default)]
pub struct Stated {
    /// `None` if no header says.
    pub framing: Option<Framing>,
    pub closes: bool,
    pub keeps_alive: bool,
}

impl Stated {
    pub fn by<'a>(headers: impl Iterator<Item = (&'a str, &'a [u8])>) -> Self {
        let mut stated = Self::default();
        let mut by_coding = None;
        for (name, value) in headers {
            if name.eq_ignore_ascii_case("content-length") {
                let length = length_in(value).map_or(Framing::Unknown, Framing::Length);
                let agrees = stated.framing.is_none_or(|earlier| earlier == length);
                stated.framing = Some(if agrees { length } else { Framing::Unknown });
            } else if name.eq_ignore_ascii_case("transfer-encoding") {
                let is_chunked = items_in(value).next_back().is_some_and(|last| last.eq_ignore_ascii_case(b"chunked"));
                by_coding = Some(if is_chunked { Framing::Chunked } else { Framing::UntilClose });
            } else if name.eq_ignore_ascii_case("connection") {
                stated.closes |= items_in(value).any(|option| option.eq_ignore_ascii_case(b"close"));
                stated.keeps_alive |= items_in(value).any(|option| option.eq_ignore_ascii_case(b"keep-alive"));
            }
        }
        Self { framing: by_coding.or(stated.framing), ..stated }
    }

    pub fn by_map(headers: &http::HeaderMap) -> Self {
        Self::by(headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())))
    }

    /// Whether another message can follow on the connection.
    pub fn persists(&self, is_version_1_0: bool) -> bool {
        !self.closes && (self.keeps_alive || !is_version_1_0)
    }
}

pub fn has_no_body(status: u16, is_for_head: bool) -> bool {
    is_for_head || matches!(status, ..200 | 204 | 304)
}

fn items_in(list: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    list.split(|byte| *byte == b',').map(<[u8]>::trim_ascii)
}

/// A list that repeats one number is that number.
fn length_in(list: &[u8]) -> Option<u64> {
    let digits = items_in(list).all_equal_value().ok().filter(|digits| digits.iter().all(u8::is_ascii_digit))?;
    str::from_utf8(digits).ok()?.parse().ok()
}
