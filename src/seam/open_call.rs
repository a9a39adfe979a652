//! A call while it is being answered.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::WaitForCancellationFutureOwned;

use super::call_log::CallLog;
use super::driver::{BrokeOff, Endpoint};
use super::mock_state::MockState;
use super::router::{CallRouter, Owner};
use super::watch::CallWatch;
use crate::message::{Headers, Response};
use crate::model::{Call, CallOutcome};
use crate::net::{self, Ending, Stream};

/// Dropping it ends the call, so one whose caller has gone is recorded too.
pub struct OpenCall {
    pub call: Arc<Call>,
    pub endpoint: Arc<dyn Endpoint>,
    pub mock_state: Arc<MockState>,
    /// `None` for a background call, which is never recorded.
    owner: Option<Owner>,
    router: Arc<CallRouter>,
    recorded: OnceLock<()>,
}

impl OpenCall {
    pub(super) fn new(
        call: Call,
        endpoint: Arc<dyn Endpoint>,
        owner: Option<Owner>,
        mock_state: Arc<MockState>,
        router: Arc<CallRouter>,
    ) -> Self {
        Self { call: Arc::new(call), endpoint, mock_state, owner, router, recorded: OnceLock::new() }
    }

    pub fn record(&self) {
        if let Some(owner) = &self.owner
            && self.recorded.set(()).is_ok()
        {
            self.router.record(&self.call, owner);
            if let Some(body) = self.call.body.get() {
                self.grew_by(body.bytes.len());
            }
        }
    }

    pub fn received(&self, Ending { body, trailers, .. }: Ending) {
        self.call.head.set_trailers(trailers.as_ref());
        let size = body.bytes.len();
        if self.call.body.set(body).is_ok() {
            self.grew_by(size);
        }
    }

    /// Passes a request's body on, and keeps a copy.
    pub fn copying(self: &Arc<Self>, body: Stream) -> Stream {
        let open_call = self.clone();
        net::tee(body, move |ending| open_call.received(ending))
    }

    /// Passes a response on, and ends the call when its body has ended.
    pub fn relay(self: Arc<Self>, response: http::Response<Stream>) -> http::Response<Stream> {
        self.release();
        let status = response.status().as_u16();
        let mut headers = Headers::from(response.headers());
        response.map(|body| {
            net::tee(body, move |ending| {
                if let Some(trailers) = &ending.trailers {
                    headers.add_trailers(trailers);
                }
                let broke_off =
                    ending.fault.as_ref().map(BrokeOff::Target).or(ending.abandoned.then_some(BrokeOff::CallerLeft));
                let cause = broke_off.map(|how| match how {
                    BrokeOff::Target(fault) => fault.to_string(),
                    BrokeOff::CallerLeft => "the caller left before the answer had ended".to_owned(),
                });
                self.end(Some(self.endpoint.response(status, headers, ending.body, broke_off)), cause);
            })
        })
    }

    /// `fault` says why the answer is missing, not whole, or one of our own in the place of a real one.
    pub fn end(&self, response: Option<Response>, fault: Option<String>) {
        let size = response.as_ref().map_or(0, |response| response.body.bytes.len());
        let elapsed = self.call.arrived.elapsed();
        let response = response.map(|response| Response { elapsed, ..response });
        let is_first = self.call.outcome.set(CallOutcome { response, fault, elapsed }).is_ok();
        if let Some(owner) = self.recorded_for().filter(|_| is_first) {
            self.router.ended(&self.call, owner, elapsed);
            self.grew_by(size);
        }
    }

    /// The caller has no more to wait for.
    pub fn release(&self) {
        if self.call.released.set(()).is_ok() && self.recorded.get().is_some() {
            self.router.released();
        }
    }

    /// That of its test, in a sweep. A test's own request is not swept.
    pub fn watch(&self) -> Option<&Arc<CallWatch>> {
        self.owner.as_ref()?.logs().first()?.watch.get().filter(|_| !self.call.is_own)
    }

    /// Ready when a call that hangs is to lose its connection, which happens only in a sweep.
    pub fn end_of_hang(&self) -> WaitForCancellationFutureOwned {
        self.watch().map(|watch| watch.end_of_hangs.clone()).unwrap_or_default().cancelled_owned()
    }

    /// Those that have it.
    pub fn logs(&self) -> &[Arc<CallLog>] {
        self.recorded_for().map_or(&[], Owner::logs)
    }

    fn recorded_for(&self) -> Option<&Owner> {
        self.recorded.get().and(self.owner.as_ref())
    }

    fn grew_by(&self, bytes: usize) {
        for log in self.logs() {
            log.grew_by(bytes);
        }
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.release();
        if self.call.outcome.get().is_none() {
            self.end(None, Some("the caller left before there was an answer".to_owned()));
        }
    }
}
