use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Effect, Protocol};
use crate::contract::{Breach, Contract, Side};
use crate::message::{Body, RequestHead, Response};
use crate::pattern::{MatchResult, RequestPattern, Subject, View};
use crate::source::{Diagnostic, Span};
use crate::value;

static NOT_ARRIVED: Body = Body::unfinished(bytes::Bytes::new());

/// One request to a service. It exists from the arrival of its head, and its other parts are filled in as they come.
#[derive(Debug)]
pub struct Call {
    pub service: Arc<str>,
    /// The service's place in its environment, which is the order of misses in an execution.
    pub service_place: usize,
    pub head: RequestHead,
    pub protocol: Arc<dyn Protocol>,
    pub started_at: Timestamp,
    pub arrived: Instant,
    pub tag: Tag,
    /// Whether a test sent it, and not the service under test.
    pub is_own: bool,
    pub contract: Option<Arc<Contract>>,
    /// Whether a test's own request breaks the contract on purpose.
    pub is_wrong_on_purpose: bool,
    /// Set if a fixture that breaks the contract on purpose has answered.
    pub is_excused: OnceLock<()>,
    /// Set if a fault has kept it from the dependency.
    pub is_withheld: OnceLock<()>,
    /// Set once the caller has no more to wait for: the answer has begun, or will never come.
    pub released: OnceLock<()>,
    pub body: OnceLock<Body>,
    pub mock_error: OnceLock<MockError>,
    pub outcome: OnceLock<CallOutcome>,
}

/// What a call's headers tell of its cause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tag {
    None,
    /// The test, but not the step: the execution's id came back without a `traceparent`.
    Test,
    /// The number of the step, from 0.
    Step(usize),
}

/// The calls that belong to no test.
#[derive(Clone, Default)]
pub struct Strays {
    /// Those that can be any test's.
    pub suspects: Vec<Arc<Call>>,
    /// Those that count nowhere, as in E2Engine.
    pub ignored: Vec<Arc<Call>>,
    /// Whether a suspect was not kept.
    pub has_overflowed: bool,
}

impl Strays {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Call>> {
        self.suspects.iter().chain(&self.ignored)
    }
}

/// Why a mock could not answer as it should.
#[derive(Debug)]
pub enum MockError {
    /// With how to add the call, if the service has a recording.
    Miss(Option<NearMiss>, Option<Arc<str>>),
    Broken(Diagnostic),
}

#[derive(Debug)]
pub struct NearMiss {
    pub fixture: Span,
    pub route: String,
    pub differences: Vec<String>,
}

#[derive(Debug)]
pub struct CallOutcome {
    pub response: Option<Response>,
    /// Why the answer is missing or not whole.
    pub fault: Option<String>,
    pub elapsed: Duration,
}

impl Call {
    /// One whose head has just arrived from the service under test.
    pub fn new(service: Arc<str>, head: RequestHead, protocol: Arc<dyn Protocol>, tag: Tag) -> Self {
        Self {
            service,
            service_place: 0,
            head,
            protocol,
            started_at: Timestamp::now(),
            arrived: Instant::now(),
            tag,
            is_own: false,
            contract: None,
            is_wrong_on_purpose: false,
            is_excused: OnceLock::new(),
            is_withheld: OnceLock::new(),
            released: OnceLock::new(),
            body: OnceLock::new(),
            mock_error: OnceLock::new(),
            outcome: OnceLock::new(),
        }
    }

    pub fn request_body(&self) -> &Body {
        self.body.get().unwrap_or(&NOT_ARRIVED)
    }

    pub fn request(&self) -> View<'_> {
        View::of_request(&self.head, self.request_body(), self.protocol.of_request())
    }

    pub fn response(&self) -> Option<&Response> {
        self.outcome.get()?.response.as_ref()
    }

    /// Its request is judged once that has arrived. An answer of our own, or one that was cut off, is not judged.
    pub fn breaches(&self) -> Vec<Breach> {
        let is_due = (self.has_ended() || self.body.get().is_some()) && self.is_excused.get().is_none();
        let Some(contract) = self.contract.as_ref().filter(|_| is_due) else { return Vec::new() };
        let is_real = |outcome: &&CallOutcome| outcome.fault.is_none() && self.mock_error.get().is_none();
        let response = self.outcome.get().filter(is_real).and_then(|outcome| outcome.response.as_ref());
        let mut breaches = contract.check(&self.head, self.request_body(), response);
        breaches.retain(|breach| !(self.is_wrong_on_purpose && breach.side == Side::Request));
        breaches.retain(|breach| self.has_ended() || !breach.depends_on_answer());
        breaches
    }

    pub fn effect(&self) -> Effect {
        match self.outcome.get().map(|outcome| &outcome.response) {
            _ if self.is_withheld.get().is_some() => Effect::None,
            Some(Some(response)) => self.protocol.effect(response),
            Some(None) => Effect::Unknown("it got no answer".to_owned()),
            None => Effect::Unknown("it has no answer yet".to_owned()),
        }
    }

    /// `own_place` is its service's `idempotency_key`. It comes before the protocol's usual one.
    pub fn idempotency_key(&self, own_place: Option<&str>) -> Option<String> {
        let request = self.request();
        own_place.into_iter().chain(self.protocol.usual_key_place()).find_map(|place| {
            let key = Subject::parse(place, true).ok()?.read(&request, false).ok()??;
            Some(value::text(&key).into_owned()).filter(|text| !text.is_empty() && !key.is_null())
        })
    }

    pub fn is_miss(&self) -> bool {
        matches!(self.mock_error.get(), Some(MockError::Miss(..)))
    }

    pub fn counts_at(&self, service: &str) -> bool {
        *self.service == *service && !self.protocol.is_failed_connection()
    }

    /// Whether a part that patterns can ask for is still to come.
    pub fn is_pending(&self) -> bool {
        self.body.get().is_none() || self.protocol.is_pending()
    }

    pub fn could_match(&self, service: &str, pattern: &RequestPattern) -> bool {
        self.counts_at(service) && pattern.answer(&self.request()) != MatchResult::No
    }

    pub fn has_ended(&self) -> bool {
        self.outcome.get().is_some()
    }

    pub fn headline(&self) -> String {
        self.protocol.headline(&self.head)
    }

    pub fn size(&self) -> usize {
        self.head.headers.size()
            + self.request_body().bytes.len()
            + self.response().map_or(0, |response| response.body.bytes.len())
    }
}
