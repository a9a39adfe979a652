use std::borrow::Cow;

use encoding_rs::Encoding;
use http::HeaderMap;

pub const FORM_TYPE: &str = "application/x-www-form-urlencoded";

/// Header pairs in order, with lower-case names.
///
/// They are copied into one buffer, each text after its length, because slices would keep the whole read buffer alive.
#[derive(Clone, Debug, Default)]
pub struct Headers {
    bytes: Vec<u8>,
    /// How many of the last pairs are trailers.
    trailers: usize,
}

impl Headers {
    pub fn new<'a, I: Iterator<Item = (&'a str, &'a [u8])>>(pairs: impl Fn() -> I) -> Self {
        let mut bytes =
            Vec::with_capacity(pairs().map(|(name, value)| name.len() + value.len() + 2 * size_of::<u32>()).sum());
        for (name, value) in pairs() {
            bytes.extend((name.len() as u32).to_ne_bytes());
            bytes.extend(name.bytes().map(|byte| byte.to_ascii_lowercase()));
            bytes.extend((value.len() as u32).to_ne_bytes());
            bytes.extend_from_slice(value);
        }
        Self { bytes, trailers: 0 }
    }

    pub fn with_trailers(head: &HeaderMap, trailers: &HeaderMap) -> Self {
        Self { trailers: trailers.len(), ..Self::new(|| pairs_in(head).chain(pairs_in(trailers))) }
    }

    pub fn add_trailers(&mut self, trailers: impl Into<Self>) {
        let trailers = trailers.into();
        self.trailers += trailers.pairs().count();
        self.bytes.extend(trailers.bytes);
    }

    /// How many pairs come before the trailers.
    pub fn leading(&self) -> usize {
        self.pairs().count() - self.trailers
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let mut rest = self.bytes.as_slice();
        let mut next_text = move || {
            let (length, after) = rest.split_first_chunk()?;
            rest = after;
            rest.split_off(..u32::from_ne_bytes(*length) as usize)
        };
        std::iter::from_fn(move || next_text().zip(next_text()))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.pairs().filter_map(|(name, value)| Some((str::from_utf8(name).ok()?, String::from_utf8_lossy(value))))
    }

    /// Every value of `name`, in any letter case. A value is never split at commas.
    pub fn all(&self, name: &str) -> impl Iterator<Item = Cow<'_, str>> {
        values_of(self.pairs(), name)
    }

    pub fn first(&self, name: &str) -> Option<Cow<'_, str>> {
        self.all(name).next()
    }

    /// The values of `name` but for those in the trailers, which come too late to say how the body is to be read.
    pub fn in_head(&self, name: &str) -> impl Iterator<Item = Cow<'_, str>> {
        let head = self.pairs().take(if self.trailers == 0 { usize::MAX } else { self.leading() });
        values_of(head, name)
    }

    /// The one that `Content-Type` declares, or else UTF-8.
    pub fn charset(&self) -> &'static Encoding {
        let media_type = self.in_head("content-type").next().unwrap_or_default();
        let declared =
            parameter(&media_type, "charset").and_then(|name| Encoding::for_label_no_replacement(name.as_bytes()));
        declared.unwrap_or(encoding_rs::UTF_8)
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

fn values_of<'a>(pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>, name: &str) -> impl Iterator<Item = Cow<'a, str>> {
    let named = pairs.filter(move |(known, _)| known.eq_ignore_ascii_case(name.as_bytes()));
    named.map(|(_, value)| String::from_utf8_lossy(value))
}

impl From<&HeaderMap> for Headers {
    fn from(map: &HeaderMap) -> Self {
        Self::new(|| pairs_in(map))
    }
}

fn pairs_in(map: &HeaderMap) -> impl Iterator<Item = (&str, &[u8])> {
    map.iter().map(|(name, value)| (name.as_str(), value.as_bytes()))
}

/// `x-api-key` as `X-Api-Key`.
pub fn title_case(name: &str) -> String {
    let mut cased = name.to_owned();
    let after_dashes = name.bytes().enumerate().filter(|(_, byte)| *byte == b'-').map(|(at, _)| at + 1);
    for start in std::iter::once(0).chain(after_dashes) {
        if let Some(letter) = cased.get_mut(start..=start) {
            letter.make_ascii_uppercase();
        }
    }
    cased
}

/// Whether a header tells of the moment, the connection or the client's library, and not of what is asked or answered.
pub fn is_volatile(name: &str) -> bool {
    const NAMES: [&str; 38] = [
        "accept-encoding",
        "age",
        "alt-svc",
        "b3",
        "baggage",
        "connection",
        "content-encoding",
        "content-length",
        "date",
        "e2engine-test-execution-id",
        "etag",
        "expect",
        "expires",
        "forwarded",
        "host",
        "http2-settings",
        "idempotency-key",
        "keep-alive",
        "last-modified",
        "nel",
        "report-to",
        "request-id",
        "server",
        "server-timing",
        "te",
        "traceparent",
        "tracestate",
        "trailer",
        "transfer-encoding",
        "upgrade",
        "user-agent",
        "via",
        "x-correlation-id",
        "x-powered-by",
        "x-request-id",
        "x-response-time",
        "x-runtime",
        "x-trace-id",
    ];
    const STARTS: [&str; 14] = [
        "cf-",
        "grpc-",
        "ratelimit",
        "sec-fetch-",
        "sentry-",
        "uber-",
        "x-amz-date",
        "x-amzn-",
        "x-b3-",
        "x-cache",
        "x-datadog-",
        "x-envoy-",
        "x-forwarded-",
        "x-ratelimit-",
    ];
    NAMES.contains(&name) || STARTS.iter().any(|start| name.starts_with(start))
}

/// A media type in lower case, without its parameters.
pub fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// The names of a media type's parameters, and their values without quotes.
pub fn parameters(media_type: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut is_quoted = false;
    let ends_a_pair = move |character: char| {
        is_quoted ^= character == '"';
        character == ';' && !is_quoted
    };
    let pairs = media_type.split(ends_a_pair).filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.trim(), value.trim_matches([' ', '"'])))
}

pub fn parameter<'a>(media_type: &'a str, name: &str) -> Option<&'a str> {
    parameters(media_type).find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

pub fn is_json(essence: &str) -> bool {
    essence.ends_with("/json") || essence.ends_with("+json")
}
