//! A call while it is being answered.

use std::sync::{Arc, OnceLock};

use futures_util::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, TRAILER};
use http::{HeaderMap, HeaderValue};
use hyper::body::Frame;

use super::MockState;
use super::reply::PreparedReply;
use super::router::{CallRouter, Owner};
use crate::message::grpc::Code;
use crate::message::{Body, Headers, Response, Status};
use crate::model::{Call, CallOutcome, Fault, Protocol};
use crate::net::{self, Abort, Connection, Stream};

/// Dropping it ends the call, so one whose caller has gone is recorded too.
pub(super) struct OpenCall {
    pub call: Arc<Call>,
    pub mock_state: Arc<MockState>,
    owner: Owner,
    router: Arc<CallRouter>,
    recorded: OnceLock<()>,
}

impl OpenCall {
    pub fn new(call: Call, owner: Owner, mock_state: Arc<MockState>, router: Arc<CallRouter>) -> Self {
        Self { call: Arc::new(call), mock_state, owner, router, recorded: OnceLock::new() }
    }

    pub fn record(&self) {
        self.recorded.get_or_init(|| self.router.record(&self.call, &self.owner));
    }

    pub fn received(&self, body: Body) {
        self.grew_by(self.call.body.get_or_init(|| body).bytes.len());
    }

    /// Passes a request's body on, and keeps a copy.
    pub fn copying(self: &Arc<Self>, body: Stream) -> Stream {
        let open_call = self.clone();
        net::tee(body, move |ending| open_call.received(ending.body))
    }

    /// Passes a response on, and ends the call when its body has ended.
    pub fn relay(self: Arc<Self>, response: http::Response<Stream>) -> http::Response<Stream> {
        self.release();
        let (status, mut headers) = (response.status().as_u16(), Headers::from(response.headers()));
        response.map(|body| {
            net::tee(body, move |ending| {
                ending.trailers.iter().for_each(|trailers| headers.add_trailers(trailers));
                let abandoned = ending.abandoned.then(|| "the caller left before the answer had ended".to_owned());
                let mut response = self.call.protocol.response(status, headers, ending.body);
                if ending.abandoned && matches!(response.status, Status::Grpc(_)) {
                    response.status = Status::Grpc(Code::CANCELED);
                }
                self.end(Some(response), ending.fault.map(|fault| fault.to_string()).or(abandoned));
            })
        })
    }

    /// `fault` says why an answer of our own stands in for a real one.
    pub async fn answer(
        &self,
        reply: &PreparedReply,
        fault: Option<String>,
        connection: &Connection,
    ) -> Result<http::Response<Stream>, Abort> {
        if let Some(delay) = reply.delay {
            tokio::time::sleep(delay).await;
        }
        self.release();
        let (mut headers, is_http) = (reply.headers.clone(), matches!(self.call.protocol, Protocol::Http));
        let (body, kept) = match reply.fault {
            Some(Fault::Hang) => {
                connection.closed_by_caller().await;
                return Err(Abort);
            }
            Some(Fault::Reset) => {
                self.end(None, Some("the fixture reset the connection".to_owned()));
                connection.reset_on_close();
                return Err(Abort);
            }
            Some(Fault::Truncate) => {
                headers.extend(is_http.then(|| (CONTENT_LENGTH, reply.body.len().max(1).into())));
                let half = reply.body.slice(..reply.body.len() / 2);
                (cut_off(half.clone()), Body::unfinished(half))
            }
            None => (with_trailers(reply, &mut headers, is_http), Body::whole(reply.body.clone())),
        };
        let fault = fault.or(kept.gap.map(|_| "the fixture cut the answer off".to_owned()));
        self.end(Some(Response { body: kept, ..reply.to_response(&self.call.protocol) }), fault);
        let mut response = http::Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (reply.status, headers);
        Ok(response)
    }

    fn end(&self, response: Option<Response>, fault: Option<String>) {
        let size = response.as_ref().map_or(0, |response| response.body.bytes.len());
        let elapsed = self.call.arrived.elapsed();
        let response = response.map(|response| Response { elapsed, ..response });
        let is_first = self.call.outcome.set(CallOutcome { response, fault, elapsed }).is_ok();
        if is_first && self.recorded.get().is_some() {
            self.router.ended(&self.call, &self.owner, elapsed);
            self.grew_by(size);
        }
    }

    fn release(&self) {
        if self.call.released.set(()).is_ok() && self.recorded.get().is_some() {
            self.router.released();
        }
    }

    fn grew_by(&self, bytes: usize) {
        if let (Owner::Log(log), Some(())) = (&self.owner, self.recorded.get()) {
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

fn with_trailers(reply: &PreparedReply, headers: &mut HeaderMap, is_http: bool) -> Stream {
    // A gRPC status with no message and no metadata before it goes out as headers alone.
    let is_trailers_only = !is_http && reply.body.is_empty() && headers.len() == 1;
    if is_trailers_only {
        headers.extend(reply.trailers.clone());
    }
    if is_trailers_only || reply.trailers.is_empty() {
        return net::whole(reply.body.clone());
    }
    // HTTP/1 sends only the trailers that were announced.
    reply
        .trailers
        .keys()
        .filter(|_| is_http)
        .for_each(|name| _ = headers.append(TRAILER, HeaderValue::from(name.clone())));
    net::scripted(stream::iter([Frame::data(reply.body.clone()), Frame::trailers(reply.trailers.clone())].map(Ok)))
}

fn cut_off(start: bytes::Bytes) -> Stream {
    let failure = stream::once(async {
        // Lets the start go out first.
        tokio::task::yield_now().await;
        Err(Abort.into())
    });
    net::scripted(stream::iter([Ok(Frame::data(start))]).chain(failure))
}
