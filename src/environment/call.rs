use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::message::{Body, RequestHead, Response};
use crate::pattern::{Answer, Encoding, RequestPattern, View};
use crate::schema::MethodDescriptor;
use crate::source::{Diagnostic, Span};

static NOT_ARRIVED: Body = Body::unfinished(bytes::Bytes::new());

/// One request to a service. It exists from the arrival of its head, and its other parts are filled in as they come.
#[derive(Debug)]
pub struct Call {
    pub service: Arc<str>,
    pub head: RequestHead,
    pub protocol: Protocol,
    pub started_at: Timestamp,
    pub arrived: Instant,
    pub is_tagged: bool,
    /// Whether a test sent it, and not the service under test.
    pub is_own: bool,
    /// Set once the caller has no more to wait for: the answer has begun, or will never come.
    pub released: OnceLock<()>,
    pub body: OnceLock<Body>,
    pub trouble: OnceLock<Trouble>,
    pub outcome: OnceLock<Outcome>,
}

#[derive(Clone, Debug)]
pub enum Protocol {
    Http,
    /// With the method, if the schema has it.
    Grpc(Option<MethodDescriptor>),
}

/// Why a mock could not answer as it should.
#[derive(Debug)]
pub enum Trouble {
    Miss(Option<NearMiss>),
    Broken(Diagnostic),
}

#[derive(Debug)]
pub struct NearMiss {
    pub fixture: Span,
    pub route: String,
    pub differences: Vec<String>,
}

#[derive(Debug)]
pub struct Outcome {
    pub response: Option<Response>,
    /// Why the answer is missing or not whole.
    pub fault: Option<String>,
    pub elapsed: Duration,
}

impl Protocol {
    pub fn streams_both_ways(&self) -> bool {
        self.method().is_some_and(|method| method.is_client_streaming() && method.is_server_streaming())
    }

    pub fn of_request(&self) -> Encoding {
        match self {
            Self::Http => Encoding::Plain,
            Self::Grpc(method) => Encoding::Grpc(method.as_ref().map(MethodDescriptor::input)),
        }
    }

    pub fn of_response(&self) -> Encoding {
        match self {
            Self::Http => Encoding::Plain,
            Self::Grpc(method) => Encoding::Grpc(method.as_ref().map(MethodDescriptor::output)),
        }
    }

    pub fn method(&self) -> Option<&MethodDescriptor> {
        if let Self::Grpc(method) = self { method.as_ref() } else { None }
    }
}

impl Call {
    pub fn request_body(&self) -> &Body {
        self.body.get().unwrap_or(&NOT_ARRIVED)
    }

    pub fn request(&self) -> View<'_> {
        View::of_request(&self.head, self.request_body(), self.protocol.of_request())
    }

    pub fn response(&self) -> Option<&Response> {
        self.outcome.get()?.response.as_ref()
    }

    pub fn is_miss(&self) -> bool {
        matches!(self.trouble.get(), Some(Trouble::Miss(_)))
    }

    pub fn could_match(&self, service: &str, pattern: &RequestPattern) -> bool {
        *self.service == *service && pattern.answer(&self.request()) != Answer::No
    }

    /// `POST /path` or `/package.Service/Method`.
    pub fn headline(&self) -> String {
        match self.protocol {
            Protocol::Http => format!("{} {}", self.head.method, self.head.path()),
            Protocol::Grpc(_) => self.head.path().into_owned(),
        }
    }

    pub fn size(&self) -> usize {
        self.head.headers.size() + self.request_body().bytes.len() + self.response().map_or(0, |it| it.body.bytes.len())
    }
}
