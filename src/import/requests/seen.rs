//! A request as some tool has it, before it becomes a step.

use std::sync::LazyLock;

use crate::value::Value;

/// In a text, it stands on both sides of the name of an environment variable. It is random, so that no source can hold it,
/// and has only letters and digits, so that no encoding changes it.
pub static AROUND_VARIABLE: LazyLock<String> = LazyLock::new(|| format!("v{}", uuid::Uuid::new_v4().simple()));

const TYPES_OF_ASSETS: [&str; 6] = ["image/", "font", "text/css", "javascript", "video/", "audio/"];
const ENDS_OF_ASSETS: [&str; 10] = [".js", ".css", ".map", ".ico", ".png", ".jpg", ".gif", ".svg", ".woff", ".woff2"];
/// They speak of the browser, its cache or its connection.
const OF_THE_BROWSER: &str = "accept-encoding cache-control connection content-length dnt host pragma \
    priority referer te traceparent tracestate transfer-encoding upgrade-insecure-requests user-agent";
/// They speak of its cache in a request that reads, and are conditions in one that writes.
const OF_THE_CACHE: [&str; 2] = ["if-modified-since", "if-none-match"];

pub type TextPairs = Vec<(String, String)>;

pub struct Requests {
    pub requests: Vec<SeenRequest>,
    pub remarks: Vec<String>,
}

#[derive(Default)]
pub struct SeenRequest {
    /// In its source, such as "line 3".
    pub place: String,
    pub method: String,
    /// Empty if nothing of it could be read.
    pub url: String,
    pub headers: TextPairs,
    /// `USER:PASSWORD`.
    pub login: Option<String>,
    pub body: Option<String>,
    /// Those of a multipart body.
    pub parts: TextPairs,
    /// Further keys of its step.
    pub settings: Vec<(&'static str, Value)>,
    /// A pattern. Without one, any status will do.
    pub status: Option<Value>,
    pub answer_headers: TextPairs,
    pub answer_body: String,
    /// What could not be converted. Each becomes a `todo`.
    pub gaps: Vec<String>,
}

impl SeenRequest {
    /// Whether it fetches an image, a script or the like.
    pub fn looks_static(method: &str, url: &str, media_type: &str) -> bool {
        let path = url.split(['?', '#']).next().unwrap_or_default();
        method == "GET"
            && (TYPES_OF_ASSETS.iter().any(|piece| media_type.contains(piece))
                || ENDS_OF_ASSETS.iter().any(|end| path.ends_with(end)))
    }

    /// For one that a browser may have sent. The headers that speak of that are dropped.
    pub fn note_status(&mut self, status: u64) {
        let only_reads = ["GET", "HEAD"].contains(&self.method.as_str());
        self.headers.retain(|(name, _)| {
            let name = name.to_lowercase();
            let is_of_browser = name.starts_with(':')
                || name.starts_with("sec-")
                || OF_THE_BROWSER.split_whitespace().any(|known| known == name);
            let is_of_cache = only_reads && OF_THE_CACHE.contains(&name.as_str());
            !is_of_browser && !is_of_cache
        });
        // Without the browser's cache, the whole answer comes.
        self.status = Some(if status == 304 { 200 } else { status }.into());
        // Each hop is a request of its own.
        self.settings.extend((300..400).contains(&status).then_some(("redirects", false.into())));
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}
