//! Reads the head of a request as leniently as any server would, since a call that is refused is not seen.

use std::borrow::Cow;

use bytes::{Buf, Bytes};
use http::header::Entry;
use http::uri::{Parts, PathAndQuery};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri, Version, request};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use tokio::io::AsyncRead;

use super::MAX_HEADER_BYTES;
use super::write::Spellings;
use crate::net::handler::UnreadRequest;
use crate::net::socket::ReadBuffer;

/// What a `Uri` cannot hold.
const NOT_IN_URI: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
const LONGEST_URI: usize = u16::MAX as usize - 2;

/// The target as it came, where the request's `Uri` has it otherwise.
#[derive(Clone)]
pub struct RawTarget(pub Bytes);

pub enum NoRequest {
    /// The caller has closed the connection between requests.
    Closed,
    NotHttp,
    /// It is meant as HTTP.
    Unread(UnreadRequest),
}

/// With `keeps_spellings`, the request has its [`Spellings`].
pub async fn read_request(
    reader: &mut ReadBuffer<impl AsyncRead + Unpin>,
    keeps_spellings: bool,
) -> Result<Request<()>, NoRequest> {
    let mut searched = 0;
    let length = loop {
        if searched == 0 {
            reader.unread.advance(reader.unread.iter().take_while(|byte| byte.is_ascii_whitespace()).count());
        }
        if let Some(length) = length_of_head(&reader.unread, searched) {
            break length;
        }
        searched = reader.unread.len().saturating_sub(2);
        match reader.unread.first().copied() {
            // Such as the start of a TLS handshake, whose sender would wait for ever.
            Some(first) if !first.is_ascii_graphic() => return Err(NoRequest::NotHttp),
            _ if searched > MAX_HEADER_BYTES as usize => return Err(NoRequest::Unread(UnreadRequest::TooLarge)),
            _ if reader.fill().await.unwrap_or(false) => {}
            // Some servers act on such a request, so it must not go unnoticed.
            _ if is_meant_as_http(&reader.unread) => return Err(NoRequest::Unread(UnreadRequest::BrokenOff)),
            _ => return Err(NoRequest::Closed),
        }
    };
    let head = reader.unread.split_to(length).freeze();
    parse(&head, keeps_spellings).ok_or_else(|| {
        if is_meant_as_http(&head) { NoRequest::Unread(UnreadRequest::MalformedLine) } else { NoRequest::NotHttp }
    })
}

/// Whether it names the protocol, or has a path for its second word.
fn is_meant_as_http(head: &[u8]) -> bool {
    let second_word = head.split(|byte| *byte == b' ').nth(1).unwrap_or_default();
    second_word.starts_with(b"/") || memchr::memmem::find(head, b"HTTP/").is_some()
}

/// Up to its empty line. No line break before `from` starts that.
fn length_of_head(bytes: &[u8], from: usize) -> Option<usize> {
    memchr::memchr_iter(b'\n', &bytes[from..]).map(|place| from + place + 1).find_map(|next| match bytes[next..] {
        [b'\n', ..] => Some(next + 1),
        [b'\r', b'\n', ..] => Some(next + 2),
        _ => None,
    })
}

fn parse(head: &Bytes, keeps_spellings: bool) -> Option<Request<()>> {
    let mut start = 0;
    let mut lines =
        memchr::memchr_iter(b'\n', head).map(|end| head[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end());
    let line = lines.next()?;
    // The target is all between the first and the last word, since it may have spaces of its own.
    let (method, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    let (target, version) = match rest.split_at(rest.iter().rposition(u8::is_ascii_whitespace)?) {
        ([], [_, b'/', ..]) => (rest, &b"HTTP/1.0"[..]),
        words => words,
    };
    let mut request = Request::new(());
    *request.method_mut() = Method::from_bytes(method).ok()?;
    *request.version_mut() = match version.trim_ascii() {
        b"HTTP/1.0" => Version::HTTP_10,
        other if other.get(..5)?.eq_ignore_ascii_case(b"HTTP/") => Version::HTTP_11,
        _ => return None,
    };
    set_target(&mut request, head.slice_ref(target.trim_ascii()));

    let mut headers = HeaderMap::with_capacity(8);
    let mut spellings = Spellings::default();
    let mut last_name = None;
    for line in lines.filter(|line| !line.is_empty()) {
        if line[0].is_ascii_whitespace() {
            continue_last(&mut headers, last_name, line.trim_ascii());
        } else if let Some(colon) = memchr::memchr(b':', line)
            && let name = line[..colon].trim_ascii()
            && let Ok(known) = HeaderName::from_bytes(name)
        {
            if keeps_spellings {
                spellings.note(name);
            }
            last_name = Some(name);
            headers.try_append(known, value_of(head.slice_ref(line[colon + 1..].trim_ascii()))).ok()?;
        }
    }
    *request.headers_mut() = headers;
    if !spellings.is_empty() {
        request.extensions_mut().insert(spellings);
    }
    Some(request)
}

fn set_target(request: &mut Request<()>, raw: Bytes) {
    let fits =
        |uri: &Uri| !raw.contains(&b'#') && (uri.path_and_query().is_some() || request.method() == Method::CONNECT);
    if let Some(uri) = Uri::from_maybe_shared(raw.clone()).ok().filter(fits) {
        *request.uri_mut() = uri;
        return;
    }
    let (mut parts, raw) = split_off_origin(&raw).unwrap_or((Parts::default(), raw));
    parts.path_and_query = Some(escaped_target(&raw));
    *request.uri_mut() = Uri::from_parts(parts).unwrap_or_default();
    request.extensions_mut().insert(RawTarget(raw));
}

/// Of a target such as `http://shop/a`: its scheme and host, and the rest.
fn split_off_origin(raw: &Bytes) -> Option<(Parts, Bytes)> {
    let host = memchr::memmem::find(raw, b"://")? + "://".len();
    let end = host + memchr::memchr2(b'/', b'?', &raw[host..])?;
    let origin = Uri::try_from(&raw[..end]).ok().filter(|origin| origin.scheme().is_some())?;
    Some((origin.into_parts(), raw.slice(end..)))
}

/// The path and the query of a request, also where they are too long for its `Uri`.
pub fn whole_target(head: &request::Parts) -> Cow<'_, str> {
    match head.extensions.get() {
        Some(RawTarget(raw)) => escaped(raw).split('#').next().unwrap_or_default().to_owned().into(),
        None => head.uri.path_and_query().map_or("/", |target| target.as_str()).into(),
    }
}

/// As much of it as a `Uri` can hold.
pub fn escaped_target(raw: &[u8]) -> PathAndQuery {
    let mut escaped = escaped(raw);
    escaped.truncate(LONGEST_URI);
    PathAndQuery::try_from(escaped).unwrap_or(PathAndQuery::from_static("/"))
}

/// It decodes to the same path and parameters.
fn escaped(target: &[u8]) -> String {
    let slash = if target.starts_with(b"/") { "" } else { "/" };
    format!("{slash}{}", percent_encode(target, NOT_IN_URI))
}

/// A control character becomes a space, as RFC 9110 allows.
fn value_of(bytes: Bytes) -> HeaderValue {
    HeaderValue::from_maybe_shared(bytes.clone()).unwrap_or_else(|_| {
        let cleaned: Vec<u8> = bytes.iter().map(|byte| if byte.is_ascii_control() { b' ' } else { *byte }).collect();
        HeaderValue::from_bytes(&cleaned).unwrap_or(HeaderValue::from_static(""))
    })
}

/// A line that starts with a space goes on with the header before it.
fn continue_last(headers: &mut HeaderMap, name: Option<&[u8]>, more: &[u8]) {
    const LONGEST_FOLDED: usize = 64 << 10;
    if let Some(name) = name.and_then(|name| HeaderName::from_bytes(name).ok())
        && let Ok(Entry::Occupied(mut values)) = headers.try_entry(name)
        && let Some(last) = values.iter_mut().next_back().filter(|last| last.len() < LONGEST_FOLDED)
    {
        *last = value_of([last.as_bytes(), b" ", more].concat().into());
    }
}
