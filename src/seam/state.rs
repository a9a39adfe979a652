//! What the listener of one service knows, and how a call comes in.

use std::sync::{Arc, OnceLock};

use http::{HeaderMap, HeaderName, HeaderValue};

use super::driver::Endpoint;
use super::fixtures::Fixtures;
use super::mock_state::MockState;
use super::open_call::OpenCall;
use super::recorder::CallRecorder;
use super::router::{CallRouter, Owner};
use super::tag;
use crate::contract::Contract;
use crate::message::{Body, RequestHead};
use crate::model::{Attribution, Call, Reached, Tag};
use crate::net::{Client, Upstream};
use crate::pattern::{MatchResult, RequestPattern};

/// Marks a test's own request to a listener, which takes the mark off again.
static OWN_HEADER: HeaderName = HeaderName::from_static("seamtest-own-request");
const WRONG_ON_PURPOSE: HeaderValue = HeaderValue::from_static("breaks-contract");

pub struct Seam {
    pub id: Arc<str>,
    /// Among its environment's services.
    pub place: usize,
    pub attribution: Attribution,
    /// Where calls go that no fixture answers.
    pub upstream: Option<Upstream>,
    pub recorder: CallRecorder,
    /// How to add a call to its recording.
    pub remedy: Option<Arc<str>>,
    pub contract: Option<Arc<Contract>>,
    /// Unset until a schema that comes from the target is there.
    pub mock: OnceLock<Mock>,
    pub router: Arc<CallRouter>,
    pub client: Arc<Client>,
    /// For the calls that are no test's.
    pub common_mock_state: Arc<MockState>,
}

pub struct Mock {
    pub fixtures: Fixtures,
    pub background: Vec<RequestPattern>,
    pub repeatable: Vec<RequestPattern>,
    pub idempotency_key: Option<String>,
    /// By path.
    pub reached: Vec<(String, Reached)>,
}

pub fn mark_as_own(headers: &mut HeaderMap, breaks_contract: bool) {
    headers.insert(&OWN_HEADER, if breaks_contract { WRONG_ON_PURPOSE } else { HeaderValue::from_static("1") });
}

/// What a test's own request to a listener says of itself.
#[derive(Clone, Copy)]
pub struct OwnMark {
    breaks_contract: bool,
}

impl OwnMark {
    pub fn take_from(headers: &mut HeaderMap) -> Option<Self> {
        headers.remove(&OWN_HEADER).map(|mark| Self { breaks_contract: mark == WRONG_ON_PURPOSE })
    }
}

impl Seam {
    /// For calls that no service is there for. `remedy` says how to change that.
    pub fn without_answers(id: &str, remedy: &str, router: Arc<CallRouter>) -> Self {
        Self {
            id: id.into(),
            place: usize::MAX,
            attribution: Attribution::Tag,
            upstream: None,
            recorder: CallRecorder::Off,
            remedy: Some(remedy.into()),
            contract: None,
            mock: OnceLock::new(),
            router,
            client: Arc::default(),
            common_mock_state: Arc::default(),
        }
    }

    /// Whether only the body can tell whose call this is.
    pub fn needs_body_to_admit(&self, head: &RequestHead) -> bool {
        let may_match = |pattern: &RequestPattern| pattern.needs_body() && pattern.route.matches(head);
        (self.attribution == Attribution::Content || self.background().iter().any(may_match))
            && self.router.attribute(&head.headers, self.attribution != Attribution::Time).1 == Tag::None
    }

    /// For a request whose head has arrived.
    pub fn admit(
        &self,
        head: RequestHead,
        body: Option<Body>,
        endpoint: Arc<dyn Endpoint>,
        mark: Option<OwnMark>,
    ) -> OpenCall {
        let operations = self.mock.get().into_iter().flat_map(|mock| &mock.reached);
        for (_, reached) in operations.filter(|(path, _)| path == head.raw_path()) {
            reached.set();
        }
        let mut call = Call {
            service_place: self.place,
            is_own: mark.is_some(),
            contract: self.contract.clone(),
            is_wrong_on_purpose: mark.is_some_and(|mark| mark.breaks_contract),
            body: body.map(OnceLock::from).unwrap_or_default(),
            ..Call::new(self.id.clone(), head, endpoint.clone(), Tag::None)
        };
        let (owner, tag) = self.attribute(&call);
        call.tag = tag;
        let log = owner.as_ref().and_then(|owner| owner.logs().first());
        let mock_state = log.map_or(&self.common_mock_state, |log| &log.mock_state).clone();
        let owner = owner.filter(|_| !endpoint.is_routine());
        OpenCall::new(call, endpoint, owner, mock_state, self.router.clone())
    }

    /// A background call has no owner.
    fn attribute(&self, call: &Call) -> (Option<Owner>, Tag) {
        let trusts_tags = self.attribution != Attribution::Time || call.is_own;
        let (owner, tag) = self.router.attribute(&call.head.headers, trusts_tags);
        if tag != Tag::None {
            return (Some(owner), tag);
        }
        if self.attribution != Attribution::Content && self.background().is_empty() {
            return (Some(owner), tag);
        }
        let request = call.request();
        if self.attribution == Attribution::Content
            && let Some(named) = self.router.owner_of(&tag::short_tags_in(&request))
        {
            return (Some(named), Tag::Test);
        }
        let is_background = self.background().iter().any(|pattern| pattern.answer(&request) == MatchResult::Yes);
        ((!is_background).then_some(owner), Tag::None)
    }

    fn background(&self) -> &[RequestPattern] {
        self.mock.get().map_or(&[], |mock| &mock.background)
    }
}
