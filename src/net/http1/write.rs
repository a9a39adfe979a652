//! Writes the headers and the body of a request or a response.

use std::io;

use futures_util::FutureExt;
use http::HeaderMap;
use http_body_util::BodyExt;
use tokio::io::AsyncWriteExt;

use super::MAX_HEADERS;
use super::framing::Framing;
use crate::net::Stream;
use crate::net::socket::Socket;

/// A piece up to this size is gathered with others into one write.
const GATHERED_BYTES: usize = 16 << 10;

/// What a proxy must know to pass a head on as it came.
#[derive(Clone, Default)]
pub struct Spellings {
    /// The header names that are not in title case.
    names: Vec<Box<[u8]>>,
    /// A status's text, if it is not the usual one.
    pub reason: Option<Box<str>>,
}

impl Spellings {
    pub fn note(&mut self, name: &[u8]) {
        if self.names.len() < MAX_HEADERS && !title_case(name).eq(name.iter().copied()) {
            self.names.push(name.into());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.reason.is_none()
    }
}

fn title_case(name: &[u8]) -> impl Iterator<Item = u8> {
    name.iter().enumerate().map(|(place, byte)| match place == 0 || name[place - 1] == b'-' {
        true => byte.to_ascii_uppercase(),
        false => byte.to_ascii_lowercase(),
    })
}

pub fn add_headers(out: &mut Vec<u8>, headers: &HeaderMap, spellings: Option<&Spellings>) {
    let spelt = spellings.map_or(&[][..], |spellings| &spellings.names);
    for (name, value) in headers {
        let name = name.as_str().as_bytes();
        match spelt.iter().find(|other| other.eq_ignore_ascii_case(name)) {
            Some(as_it_came) => out.extend_from_slice(as_it_came),
            None => add_in_title_case(out, name),
        }
        add_all(out, [b": ", value.as_bytes(), b"\r\n"]);
    }
}

/// `name` is in lower case.
fn add_in_title_case(out: &mut Vec<u8>, name: &[u8]) {
    let start = out.len();
    out.extend_from_slice(name);
    for first_letter in out[start..].split_mut(|byte| *byte == b'-').flat_map(<[u8]>::first_mut) {
        first_letter.make_ascii_uppercase();
    }
}

pub fn add_all<const N: usize>(out: &mut Vec<u8>, pieces: [&[u8]; N]) {
    for piece in pieces {
        out.extend_from_slice(piece);
    }
}

/// States a framing that the headers have not.
pub fn add_framing(out: &mut Vec<u8>, framing: Framing) {
    match framing {
        Framing::Length(length) => {
            add_all(out, [b"Content-Length: ", itoa::Buffer::new().format(length).as_bytes(), b"\r\n"])
        }
        Framing::Chunked => out.extend_from_slice(b"Transfer-Encoding: chunked\r\n"),
        Framing::UntilClose | Framing::Unknown => {}
    }
}

/// Sends `out`, which holds the head, and then each piece of `body` as it comes. False if the body broke off, or was
/// not as long as it said.
pub async fn send(socket: &mut Socket, out: &mut Vec<u8>, mut body: Stream, framing: Framing) -> io::Result<bool> {
    let mut sent = 0;
    let mut trailers = HeaderMap::new();
    let is_whole = loop {
        let next = match body.frame().now_or_never() {
            Some(next) => next,
            None => {
                flush(socket, out).await?;
                body.frame().await
            }
        };
        let data = match next.map(|frame| frame.map(|frame| frame.into_data())) {
            None => break true,
            Some(Err(_)) => break false,
            Some(Ok(Ok(data))) => data,
            Some(Ok(Err(other))) => {
                trailers = other.into_trailers().unwrap_or_default();
                continue;
            }
        };
        let room = if let Framing::Length(length) = framing { length.saturating_sub(sent) } else { u64::MAX };
        sent += data.len() as u64;
        add_data(socket, out, &data[..room.min(data.len() as u64) as usize], framing).await?;
    };
    if is_whole && framing == Framing::Chunked {
        out.extend_from_slice(b"0\r\n");
        add_headers(out, &trailers, None);
        out.extend_from_slice(b"\r\n");
    }
    flush(socket, out).await?;
    Ok(is_whole && !matches!(framing, Framing::Length(length) if length != sent))
}

async fn add_data(socket: &mut Socket, out: &mut Vec<u8>, data: &[u8], framing: Framing) -> io::Result<()> {
    let is_chunk = framing == Framing::Chunked && !data.is_empty();
    if is_chunk {
        out.extend_from_slice(format!("{:x}\r\n", data.len()).as_bytes());
    }
    if out.len() + data.len() > GATHERED_BYTES {
        flush(socket, out).await?;
        socket.write_all(data).await?;
    } else {
        out.extend_from_slice(data);
    }
    if is_chunk {
        out.extend_from_slice(b"\r\n");
    }
    Ok(())
}

pub async fn flush(socket: &mut Socket, out: &mut Vec<u8>) -> io::Result<()> {
    let written = socket.write_all(out).await;
    out.clear();
    written?;
    socket.flush().await
}
