//! The lines of SMTP.

use bytes::Bytes;

use crate::drivers::backend::WireError;
use crate::net::socket::ReadBuffer;

/// A command has at most 512 bytes, but a login can hold a long token.
pub const LONGEST_LINE: usize = 64 << 10;

/// The lines of one reply, as they came.
#[derive(Clone)]
pub struct SmtpReply(pub String);

/// With its line break. Of a longer one than [`LONGEST_LINE`] it gives a piece, without one.
pub async fn read_piece(side: &mut ReadBuffer) -> Result<Bytes, WireError> {
    loop {
        let length = match memchr::memchr(b'\n', &side.unread) {
            Some(end) => end + 1,
            None if side.unread.len() > LONGEST_LINE => LONGEST_LINE,
            None if side.fill().await? => continue,
            None => return Err(WireError::Closed),
        };
        return Ok(side.unread.split_to(length).freeze());
    }
}

pub async fn read_line(side: &mut ReadBuffer) -> Result<Bytes, WireError> {
    Some(read_piece(side).await?)
        .filter(|line| line.ends_with(b"\n"))
        .ok_or(WireError::Malformed("a line does not end"))
}

impl SmtpReply {
    pub fn new(line: &str) -> Self {
        Self(format!("{line}\r\n"))
    }

    pub async fn read(target: &mut ReadBuffer) -> Result<Self, WireError> {
        let mut lines = String::new();
        while lines.len() < LONGEST_LINE {
            let line = read_line(target).await?;
            if !line.first_chunk::<3>().is_some_and(|code| code.iter().all(u8::is_ascii_digit)) {
                return Err(WireError::Malformed("a reply does not start with a code"));
            }
            lines.push_str(&String::from_utf8_lossy(&line));
            if line[3] != b'-' {
                return Ok(Self(lines));
            }
        }
        Err(WireError::Malformed("a reply does not end"))
    }

    pub fn has_code(&self, start: &str) -> bool {
        self.0.starts_with(start)
    }

    pub fn is_success(&self) -> bool {
        self.has_code("2")
    }

    /// For the reply to EHLO: without the extensions that would hide a message from us, and with our own TLS if any.
    pub fn with_own_extensions(self, offers_tls: bool) -> Self {
        let is_withheld =
            |text: &&str| ["STARTTLS", "CHUNKING", "BINARYMIME"].iter().any(|name| text.eq_ignore_ascii_case(name));
        let texts = self.0.lines().map(|line| line.get(4..).unwrap_or_default()).filter(|text| !is_withheld(text));
        let mut texts = texts.chain(offers_tls.then_some("STARTTLS")).peekable();
        let mut lines = String::new();
        while let Some(text) = texts.next() {
            lines.push_str(&format!("250{}{text}\r\n", if texts.peek().is_some() { '-' } else { ' ' }));
        }
        Self(lines)
    }
}
