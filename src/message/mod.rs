//! Requests and responses as they are kept for matching and for evidence: the same for every protocol.

mod body;
pub mod events;
pub mod grpc;
mod headers;
pub mod multipart;
mod zstd;

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use body::{Body, Gap, Unreadable};
pub use headers::{FORM_TYPE, Headers, essence, is_json, is_volatile, parameter, parameters, title_case};
pub use http::Method;
use http::{HeaderMap, HeaderName};
use url::Url;

use crate::value::Value;

/// Carries the id of the test execution that caused a request.
pub static EXECUTION_HEADER: HeaderName = HeaderName::from_static("e2engine-test-execution-id");
pub static TRACE_HEADER: HeaderName = HeaderName::from_static("traceparent");

/// All of a request but its body, which may arrive later.
#[derive(Clone, Debug)]
pub struct RequestHead {
    pub method: Method,
    /// The path and the query, as they were on the wire.
    target: Box<str>,
    path_length: usize,
    pub headers: Headers,
    /// They come with the end of the body.
    trailers: OnceLock<Box<Headers>>,
    /// For one that came through the forward proxy: its scheme, host and port.
    pub origin: Option<Arc<Url>>,
}

impl RequestHead {
    pub fn new(method: Method, target: &str, headers: Headers) -> Self {
        let path_length = target.bytes().position(|byte| byte == b'?').unwrap_or(target.len());
        Self { method, target: target.into(), path_length, headers, trailers: OnceLock::new(), origin: None }
    }

    pub fn set_trailers(&self, trailers: Option<&HeaderMap>) {
        if let Some(trailers) = trailers {
            self.trailers.get_or_init(|| Box::new(trailers.into()));
        }
    }

    pub fn trailers(&self) -> Option<&Headers> {
        self.trailers.get().map(Box::as_ref)
    }

    pub fn target(&self) -> &str {
        &self.target
    }

    /// In lower case, and without a port.
    pub fn host(&self) -> Option<String> {
        let in_header = || Url::parse(&format!("http://{}", self.headers.first("host")?)).ok();
        self.origin.as_deref().cloned().or_else(in_header)?.host_str().map(str::to_owned)
    }

    pub fn raw_path(&self) -> &str {
        &self.target[..self.path_length]
    }

    pub fn path(&self) -> Cow<'_, str> {
        percent_decoded(self.raw_path())
    }

    pub fn raw_query(&self) -> &str {
        self.target.get(self.path_length + 1..).unwrap_or_default()
    }

    pub fn query(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.raw_query().as_bytes())
    }
}

pub fn percent_decoded(text: &str) -> Cow<'_, str> {
    if text.as_bytes().contains(&b'%') {
        percent_encoding::percent_decode_str(text).decode_utf8_lossy()
    } else {
        text.into()
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: Status,
    /// Headers, then trailers.
    pub headers: Headers,
    pub body: Body,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Http(u16),
    Grpc(grpc::Code),
    Exit(i32),
    /// For an exchange that has no status, what happened in a word.
    Plain(&'static str),
}

impl Status {
    /// Whether it passes where nothing is expected of it.
    pub fn is_successful(self) -> bool {
        matches!(self, Self::Http(200..400) | Self::Grpc(grpc::Code::OK) | Self::Exit(0) | Self::Plain(_))
    }

    /// What executions call it, and the successful ones in words.
    pub fn field_and_default(self) -> (&'static str, &'static str) {
        match self {
            Self::Http(_) => ("status_code", "2xx or 3xx"),
            Self::Grpc(_) => ("status", "OK"),
            Self::Exit(_) => ("code", "0"),
            Self::Plain(word) => ("status", word),
        }
    }

    /// As patterns see it.
    pub fn to_value(self) -> Value {
        match self {
            Self::Http(code) => code.into(),
            Self::Grpc(code) => code.to_string().into(),
            Self::Exit(code) => code.into(),
            Self::Plain(word) => word.into(),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http(code) => code.fmt(f),
            Self::Grpc(code) => code.fmt(f),
            Self::Exit(code) => code.fmt(f),
            Self::Plain(word) => word.fmt(f),
        }
    }
}
