//! Requests and responses as they are kept for matching and for evidence: the same for every protocol.

mod body;
pub mod grpc;
mod headers;

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

pub use body::{Body, Gap, MAX_MATCHED_BYTES, Unreadable};
pub use headers::{Headers, title_case};
pub use http::Method;

/// Carries the id of the test execution that caused a request.
pub const EXECUTION_HEADER: &str = "e2engine-test-execution-id";
pub const TRACE_HEADER: &str = "traceparent";

/// All of a request but its body, which may arrive later.
#[derive(Clone, Debug)]
pub struct RequestHead {
    pub method: Method,
    /// The path and the query, as they were on the wire.
    pub target: Box<str>,
    pub headers: Headers,
}

impl RequestHead {
    pub fn raw_path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn path(&self) -> Cow<'_, str> {
        percent_decoded(self.raw_path())
    }

    pub fn raw_query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    pub fn query(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.raw_query().as_bytes())
    }
}

pub fn percent_decoded(text: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy()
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
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http(code) => code.fmt(f),
            Self::Grpc(code) => code.fmt(f),
            Self::Exit(code) => code.fmt(f),
        }
    }
}
