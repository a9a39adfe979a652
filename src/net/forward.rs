//! A proxy hop that changes only what belongs to the connection.

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http::header::{CONNECTION, CONTENT_LENGTH, HOST, TE, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, BodyStream};
use hyper::body::{Body, Frame};
use url::Url;

use super::http1::{Payload, RawTarget, RequestToSend, Spellings};
use super::{Client, Destination, HttpVersion, Stream, Transport, TransportError, Trust, scripted};
use crate::message::percent_decoded;

/// `Transfer-Encoding` is not among them: the chunking that it names is redone, so the framing stays as it was.
const HOP_BY_HOP: [&str; 4] = ["connection", "keep-alive", "proxy-connection", "http2-settings"];

#[derive(Clone, Debug)]
pub struct Upstream {
    /// Its path goes in front of each request's.
    pub base: Url,
    pub trust: Trust,
    pub wants_tls: bool,
    /// Whether a caller's HTTP/2 is passed on as HTTP/2 even where TLS does not negotiate it.
    pub speaks_http2: bool,
    /// Whether each request goes to its own [`Destination`], and `base` only stands in for those.
    pub is_origin: bool,
}

impl Upstream {
    /// From the query of its URL.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.base.query_pairs().find(|(known, _)| known == key).map(|(_, text)| text.into_owned())
    }

    /// Those in its URL, decoded. A login uses the first.
    pub fn passwords(&self) -> impl Iterator<Item = String> {
        let before_host = self.base.password().map(|text| percent_decoded(text).into_owned());
        before_host.into_iter().chain(self.setting("password"))
    }
}

pub async fn forward(
    client: &Client,
    upstream: &Upstream,
    request: Request<Stream>,
) -> Result<Response<Stream>, TransportError> {
    let (mut head, body) = request.into_parts();
    let base = match head.extensions.get() {
        _ if !upstream.is_origin => &upstream.base,
        Some(Destination(origin)) => origin,
        None => return Err(TransportError::NoOrigin),
    };
    let own_target = match head.extensions.get::<RawTarget>() {
        Some(RawTarget(raw)) => raw,
        None => head.uri.path_and_query().map_or("/", |target| target.as_str()).as_bytes(),
    };
    let target = [base.path().trim_end_matches('/').as_bytes(), own_target].concat();
    let version = match head.version {
        http::Version::HTTP_2 if upstream.speaks_http2 => HttpVersion::Http2,
        http::Version::HTTP_2 => HttpVersion::Negotiated,
        _ => HttpVersion::Http1,
    };
    let wants_upgrade = head.headers.get(UPGRADE).is_some_and(|protocol| protocol != "h2c");
    let accepts_trailers = head.headers.remove(TE).filter(|codings| codings == "trailers");
    drop_hop_headers(&mut head.headers, wants_upgrade);
    head.headers.remove(HOST);
    if let Some(codings) = accepts_trailers {
        head.headers.insert(TE, codings);
    }
    if head.headers.contains_key(TRANSFER_ENCODING) {
        head.headers.remove(CONTENT_LENGTH);
    }
    let payload = payload_of(body, &head.headers);
    let usual = Spellings::default();
    let spellings = Some(head.extensions.get().unwrap_or(&usual));
    let request =
        RequestToSend { method: &head.method, origin: base, target: &target, headers: &head.headers, spellings };

    let mut response = client
        .send(&request, payload, &Transport { version, trust: upstream.trust.clone() }, None)
        .await?
        .into_response();
    let has_switched = wants_upgrade && response.status() == StatusCode::SWITCHING_PROTOCOLS;
    drop_hop_headers(response.headers_mut(), has_switched);
    Ok(response)
}

/// A small body that has come with its head can be sent again. Any other is passed on as it arrives.
fn payload_of(mut body: Stream, headers: &HeaderMap) -> Payload {
    if body.is_end_stream() {
        return Payload::Whole(Bytes::new());
    }
    let length = headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    let Some(first) = length.and_then(|_| body.frame().now_or_never().flatten()) else {
        return Payload::Streamed(body);
    };
    if let Some(all) = first.as_ref().ok().and_then(Frame::data_ref).filter(|data| Some(data.len()) == length) {
        return Payload::Whole(all.clone());
    }
    Payload::Streamed(scripted(stream::iter([first]).chain(BodyStream::new(body))))
}

fn drop_hop_headers(headers: &mut HeaderMap, upgrades: bool) {
    let protocol = headers.remove(UPGRADE).filter(|_| upgrades);
    let listed = headers.get_all(CONNECTION).iter().flat_map(|names| names.to_str()).flat_map(|names| names.split(','));
    let is_other = |name: &&str| !name.eq_ignore_ascii_case("keep-alive");
    let listed: Vec<String> = listed.map(str::trim).filter(is_other).map(str::to_owned).collect();
    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    if let Some(protocol) = protocol {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, protocol);
    }
}
