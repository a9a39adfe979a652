//! What the listener of one service knows, and how a call comes in.

use std::sync::{Arc, OnceLock};

use http::{HeaderMap, HeaderName, HeaderValue, Method};

use super::driver::Endpoint;
use super::fixtures::Fixtures;
use super::mock_state::MockState;
use super::open_call::OpenCall;
use super::recorder::CallRecorder;
use super::router::{CallRouter, Owner};
use crate::contract::Contract;
use crate::message::{Headers, RequestHead};
use crate::model::{Call, Reached};
use crate::net::{Client, Upstream};

/// Marks a test's own request to a listener, which takes the mark off again.
static OWN_HEADER: HeaderName = HeaderName::from_static("seamtest-own-request");
const WRONG_ON_PURPOSE: HeaderValue = HeaderValue::from_static("breaks-contract");

pub struct Seam {
    pub id: Arc<str>,
    /// Among its environment's services.
    pub place: usize,
    pub trusts_tags: bool,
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
    /// By path.
    pub reached: Vec<(String, Reached)>,
}

pub fn mark_as_own(headers: &mut HeaderMap, breaks_contract: bool) {
    headers.insert(&OWN_HEADER, if breaks_contract { WRONG_ON_PURPOSE } else { HeaderValue::from_static("1") });
}

impl Seam {
    /// For a request whose head has arrived.
    pub fn admit(
        &self,
        method: &Method,
        target: &str,
        headers: &mut HeaderMap,
        endpoint: Arc<dyn Endpoint>,
    ) -> Arc<OpenCall> {
        let mark = headers.remove(&OWN_HEADER);
        let is_own = mark.is_some();
        let head = RequestHead::new(method.clone(), target, Headers::from(&*headers));
        let (owner, tag) = self.router.attribute(&head.headers, self.trusts_tags || is_own);
        let operations = self.mock.get().into_iter().flat_map(|mock| &mock.reached);
        for (_, reached) in operations.filter(|(path, _)| path == head.raw_path()) {
            reached.set();
        }
        let call = Call {
            service_place: self.place,
            is_own,
            contract: self.contract.clone(),
            is_wrong_on_purpose: mark == Some(WRONG_ON_PURPOSE),
            ..Call::new(self.id.clone(), head, endpoint.clone(), tag)
        };
        let mock_state = if let Owner::Log(log) = &owner { &log.mock_state } else { &self.common_mock_state }.clone();
        Arc::new(OpenCall::new(call, endpoint, owner, mock_state, self.router.clone()))
    }
}
