//! What a step asks of a protocol.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use http::{HeaderMap, HeaderValue};
use url::Url;

use super::sockets::Sockets;
use crate::message::{Body, EXECUTION_HEADER, Gap, Response, Status, TRACE_HEADER};
use crate::model::{MessageRecord, Protocol};
use crate::net::{AnswerProgress, BoxError, Client, CookieStore, Gate, Outgoing, TransportError, Upstream};
use crate::pattern::{Check, Subject};
use crate::seam;
use crate::source::Diagnostic;

/// A step's action with its placeholders filled.
pub trait Request {
    fn protocol(&self) -> &dyn Protocol;

    fn send<'a>(
        &'a self,
        context: &'a StepContext,
        sending: Sending<'a>,
    ) -> LocalBoxFuture<'a, Result<Answered, Unanswered>>;

    /// Where it goes, as executions have it. It is not masked.
    fn record(&self) -> MessageRecord;

    /// Its name in a sweep, if that is not the step as it is written.
    fn operation(&self) -> Option<String> {
        None
    }

    fn headers_and_body(&self) -> Option<(&HeaderMap, &Bytes)> {
        None
    }

    /// Why [`Self::headers_and_body`] has only the start of the body.
    fn gap_in_body(&self) -> Option<Gap> {
        None
    }

    /// Holds a check against what it will see, and spells it as the values will be.
    fn conform(&self, check: Check) -> Result<Check, Diagnostic> {
        without_schema(check)
    }

    /// What the protocol's clients report when no answer came, and whether a step may take that without naming it.
    fn stand_in(&self, _: &Unanswered) -> Option<(Response, bool)> {
        None
    }

    /// For a status that does not come from what was to be tested.
    fn why_no_real_answer(&self, _: Status) -> Option<String> {
        None
    }

    /// Whether each send takes the next message of a stream, so that `until` need not pause between them.
    fn takes_the_next(&self) -> bool {
        false
    }

    /// The request that an OpenAPI contract can speak of, and whether it is wrong on purpose.
    fn under_contract(&self) -> Option<(&Outgoing, bool)> {
        None
    }
}

/// What a request needs to know of the running environment.
pub trait Surroundings {
    /// Adds what a test's request to `url` gets from the environment.
    fn add_headers(&self, url: &Url, headers: &mut HeaderMap, breaks_contract: bool);

    /// The file of the authority that signed the listeners' certificates.
    fn authority(&self) -> Option<&Path>;

    fn url_of_service(&self, id: &str) -> Option<&Url>;

    fn target_of_service(&self, id: &str) -> Option<&Upstream>;

    fn service_at(&self, url: &Url) -> Option<&str>;
}

pub struct StepContext<'a> {
    pub client: &'a Client,
    pub surroundings: &'a dyn Surroundings,
    pub jar: &'a RefCell<CookieStore>,
    pub sockets: &'a Sockets,
    /// The test's.
    pub tag: &'a str,
    /// The step's number.
    pub step: usize,
}

/// What belongs to one send.
pub struct Sending<'a> {
    /// In `together`, it is to be passed just before the request goes out.
    pub gate: Option<Gate>,
    pub limit: Duration,
    /// What a timeout will tell of the answer.
    pub progress: &'a Cell<AnswerProgress>,
}

pub struct Answered {
    pub response: Response,
    pub stderr: Body,
    pub was_redirected: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error("the answer began with the status {status}, but its body had not ended within {limit:?}")]
    BodyTimedOut { status: u16, limit: Duration },
    #[error("only {taken} of the events to take had come within {limit:?}")]
    EventsTimedOut { taken: usize, limit: Duration },
    #[error("the WebSocket `{0}` is not open")]
    NoSocket(String),
    #[error(transparent)]
    Transport(#[from] TransportError),
    #[error("`{service}`: {cause}")]
    Backend { service: String, cause: BoxError },
    #[error("cannot start `{program}`: {cause}")]
    CannotStart { program: String, cause: std::io::Error },
}

/// What the checks of a step will see.
pub struct AnswerShape {
    /// The numbers that its status can be, if that is a number.
    pub statuses: Option<RangeInclusive<i64>>,
    /// Why its `text` is always empty, if it is.
    pub why_no_text: Option<&'static str>,
    pub conform: Box<dyn Fn(Check) -> Result<Check, Diagnostic>>,
}

/// For a check of an answer or a call that has no schema.
pub(super) fn without_schema(check: Check) -> Result<Check, Diagnostic> {
    match check.subject {
        Subject::Messages(_) | Subject::Details => {
            Err(check.pattern.span().error(format!("only gRPC has `{}`", check.field)))
        }
        _ => without_fields(check),
    }
}

/// For a check of HTTP or gRPC.
pub(super) fn without_fields(check: Check) -> Result<Check, Diagnostic> {
    let Subject::Field(name, _) = check.subject else { return Ok(check) };
    let problem = check.pattern.span().error(format!("HTTP and gRPC have no `{name}`"));
    Err(problem.help("give the service a `protocol`: `postgres`, `redis`, `smtp` or `amqp`"))
}

impl StepContext<'_> {
    pub async fn send(
        &self,
        request: &dyn Request,
        limit: Duration,
        gate: Option<Gate>,
    ) -> Result<Answered, Unanswered> {
        let progress = Cell::new(AnswerProgress::Nothing);
        let answered =
            tokio::time::timeout(limit, request.send(self, Sending { gate, limit, progress: &progress })).await;
        answered.map_err(|_| match progress.get() {
            AnswerProgress::Nothing => Unanswered::TimedOut(limit),
            AnswerProgress::Head { status } => Unanswered::BodyTimedOut { status, limit },
            AnswerProgress::Events { taken } => Unanswered::EventsTimedOut { taken, limit },
        })?
    }

    pub(super) fn traceparent(&self) -> String {
        seam::traceparent(self.tag, self.step)
    }

    /// A `traceparent` that the test wrote itself stays.
    pub(super) fn mark(&self, url: &Url, headers: &mut HeaderMap, breaks_contract: bool) {
        if let (Ok(tag), Ok(parent)) = (HeaderValue::from_str(self.tag), self.traceparent().try_into()) {
            headers.insert(&EXECUTION_HEADER, tag);
            headers.entry(&TRACE_HEADER).or_insert(parent);
        }
        self.surroundings.add_headers(url, headers, breaks_contract);
    }
}

impl Sending<'_> {
    pub(super) async fn pass_gate(&mut self) {
        if let Some(gate) = self.gate.take() {
            gate.pass().await;
        }
    }
}

impl Answered {
    pub fn with(response: Response) -> Self {
        Self { response, stderr: Body::default(), was_redirected: false }
    }
}

impl Unanswered {
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::BodyTimedOut { .. } | Self::EventsTimedOut { .. })
    }
}
