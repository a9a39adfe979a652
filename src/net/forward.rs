//! A proxy hop that changes only what belongs to the connection.

use http::header::{CONNECTION, HOST, TE, UPGRADE};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use url::Url;

use super::{Client, HttpVersion, RequestError, Stream, Transport, TransportError, Trust, root_cause};

/// `Transfer-Encoding` is not among them: hyper redoes the chunking that it names, so the framing stays as it was.
const HOP_BY_HOP: [&str; 4] = ["connection", "keep-alive", "proxy-connection", "http2-settings"];

#[derive(Clone, Debug)]
pub struct Upstream {
    /// Its path goes in front of each request's.
    pub base: Url,
    pub trust: Trust,
    /// Whether a caller's HTTP/2 is passed on as HTTP/2 even where TLS does not negotiate it.
    pub speaks_http2: bool,
}

pub async fn forward(
    client: &Client,
    upstream: &Upstream,
    mut request: Request<Stream>,
) -> Result<Response<Stream>, TransportError> {
    let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
    let uri = [upstream.base.as_str().trim_end_matches('/'), target].concat();
    *request.uri_mut() =
        Uri::try_from(uri).map_err(|cause| RequestError::CannotForward { cause: root_cause(&cause) })?;

    let wants_upgrade = request.headers().get(UPGRADE).is_some_and(|protocol| protocol != "h2c");
    let upgrade = if wants_upgrade { Some(hyper::upgrade::on(&mut request)) } else { None };
    let version = match request.version() {
        http::Version::HTTP_2 if upstream.speaks_http2 => HttpVersion::Http2,
        http::Version::HTTP_2 => HttpVersion::Negotiated,
        _ => HttpVersion::Http1,
    };
    *request.version_mut() = http::Version::HTTP_11;
    let accepts_trailers = request.headers_mut().remove(TE).filter(|codings| codings == "trailers");
    drop_hop_headers(request.headers_mut(), upgrade.is_some());
    request.headers_mut().remove(HOST);
    if let Some(codings) = accepts_trailers {
        request.headers_mut().insert(TE, codings);
    }

    let mut response = client.send(request, &Transport { version, trust: upstream.trust.clone() }).await?;
    *response.version_mut() = http::Version::HTTP_11;
    let switched = upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS);
    drop_hop_headers(response.headers_mut(), switched.is_some());
    if let Some(caller) = switched {
        tokio::spawn(tunnel(caller, hyper::upgrade::on(&mut response)));
    }
    Ok(response)
}

fn drop_hop_headers(headers: &mut HeaderMap, upgrades: bool) {
    let protocol = headers.remove(UPGRADE).filter(|_| upgrades);
    let listed = headers.get_all(CONNECTION).iter().flat_map(|names| names.to_str()).flat_map(|names| names.split(','));
    let listed: Vec<String> = listed.map(|name| name.trim().to_owned()).collect();
    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    if let Some(protocol) = protocol {
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, protocol);
    }
}

async fn tunnel(caller: OnUpgrade, upstream: OnUpgrade) {
    if let Ok((caller, upstream)) = tokio::try_join!(caller, upstream) {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(caller), &mut TokioIo::new(upstream)).await;
    }
}
