//! A call of a backend protocol, as the seam and the judge see it.

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::json;

use super::protocol::Backend;
use crate::drivers::payload;
use crate::message::{Body, Headers, RequestHead, Response, Status, Unreadable};
use crate::model::{CallOperation, Content, Effect, Fault, Protocol, ProtocolName, Reply, SweepFault};
use crate::pattern::{Codec, Fields, RequestPattern, View};
use crate::seam::{BrokeOff, Endpoint, OpenCall, PreparedReply, Refusal};
use crate::source::Diagnostic;
use crate::template::Variables;
use crate::value::{Map, Value};

/// What a driver has read of one call. Its fields are its own, and not those of the message that it is shown.
pub trait Decoded: Fields + 'static {
    fn backend(&self) -> &'static dyn Backend;

    /// See [`Endpoint::is_routine`].
    fn is_background(&self) -> bool {
        false
    }

    /// See [`Endpoint::is_open_to`].
    fn meets(&self, when: &RequestPattern) -> bool {
        !self.is_background() || self.backend().advice_on_routine(when).is_some()
    }

    /// See [`Protocol::is_pending`].
    fn has_open_fields(&self) -> bool {
        false
    }

    /// See [`Protocol::moment_for`].
    fn happens_at(&self, _: &RequestPattern) -> Option<Instant> {
        None
    }

    /// See [`Protocol::is_failed_connection`].
    fn is_connection(&self) -> bool {
        false
    }

    /// See [`Protocol::operation`].
    fn as_operation(&self) -> CallOperation;

    /// For a call that has succeeded. See [`Protocol::effect`].
    fn effect_of_success(&self) -> Effect {
        Effect::Taken
    }

    /// See [`Protocol::is_write`].
    fn adds_each_time(&self, _answer: &Response) -> bool {
        true
    }

    /// See [`Protocol::sweep_faults`].
    fn possible_faults(&self) -> &'static [SweepFault] {
        &SweepFault::ALL
    }
}

impl<T: Decoded> Protocol for T {
    fn name(&self) -> ProtocolName {
        self.backend().name()
    }

    fn of_request(&self) -> &dyn Codec {
        self
    }

    fn of_response(&self) -> &dyn Codec {
        self.backend().codec_of_answers().unwrap_or(&AnswerInWords)
    }

    fn headline(&self, head: &RequestHead) -> String {
        self.title(&View::of_request(head, &Body::default(), self))
    }

    fn is_pending(&self) -> bool {
        self.has_open_fields()
    }

    fn moment_for(&self, pattern: &RequestPattern) -> Option<Instant> {
        self.happens_at(pattern)
    }

    fn is_failed_connection(&self) -> bool {
        self.is_connection()
    }

    fn operation(&self, _: &RequestHead, _: Option<&str>) -> CallOperation {
        self.as_operation()
    }

    fn effect(&self, answer: &Response) -> Effect {
        if answer.status == Status::Plain("ok") { self.effect_of_success() } else { Effect::None }
    }

    fn is_write(&self, _: &RequestHead, answer: &Response) -> bool {
        self.adds_each_time(answer)
    }

    fn sweep_faults(&self) -> &'static [SweepFault] {
        self.possible_faults()
    }

    fn unavailable_reply(&self) -> Value {
        json!({"error": self.backend().unavailable_error()})
    }

    fn usual_key_place(&self) -> Option<&'static str> {
        self.backend().place_of_id()
    }
}

impl<T: Decoded> Endpoint for T {
    fn prepare(&self, reply: &Reply, variables: &dyn Variables) -> Result<PreparedReply, Diagnostic> {
        let has_an_answer =
            reply.status.is_some() || reply.details.is_some() || !matches!(reply.content, Content::None);
        if has_an_answer || !reply.headers.0.is_empty() || !reply.trailers.0.is_empty() {
            let problem = reply.span.error(format!("a fixture cannot make up an answer of {}", self.name().key()));
            return Err(problem.help("use `error`, `delay`, `fault` or `forward`"));
        }
        if reply.fault == Some(Fault::Truncate) {
            return Err(reply.span.error("only HTTP and gRPC have `truncate`").help("use `reset`, `hang` or `lost`"));
        }
        let mut prepared = payload::reply_head(reply, variables)?;
        if let Some(written) = &reply.error {
            let error = written.text(variables)?;
            if let Some(advice) = self.backend().advice_on_error(&error) {
                return Err(written
                    .span
                    .error(format!("`{error}` is not an error of {}", self.name().key()))
                    .help(advice));
            }
            if reply.fault.is_some() {
                return Err(written
                    .span
                    .error("with a `fault`, no caller would get this error")
                    .help("keep one of them"));
            }
            prepared.error = Some(error);
        }
        // What a fixture does not answer, the target does.
        prepared.passes_on |= prepared.error.is_none() && reply.fault.is_none();
        Ok(prepared)
    }

    fn refusal(&self, why: Refusal) -> PreparedReply {
        let backend = self.backend();
        let error =
            if matches!(why, Refusal::Unavailable) { backend.unavailable_error() } else { backend.internal_error() };
        PreparedReply { error: Some(error.to_owned()), ..PreparedReply::default() }
    }

    fn response(&self, _: u16, headers: Headers, body: Body, _: Option<BrokeOff>) -> Response {
        Response { status: Status::Plain("ok"), headers, body, elapsed: Duration::ZERO }
    }

    fn response_of(&self, reply: &PreparedReply) -> Response {
        answer_of(reply.error.is_none(), reply.error.clone().unwrap_or_default().into())
    }

    fn spelt_out(&self, _: &RequestPattern) -> Option<(RequestHead, Bytes)> {
        None
    }

    fn is_safe(&self, _: &RequestPattern) -> bool {
        false
    }

    fn is_routine(&self) -> bool {
        self.is_background()
    }

    fn is_open_to(&self, when: &RequestPattern) -> bool {
        self.meets(when)
    }

    fn usual_reply(&self) -> Option<PreparedReply> {
        Some(PreparedReply::default())
    }
}

/// Ends a call that has got its answer. With `is_lost`, the caller does not see that.
pub fn finish(call: &OpenCall, is_success: bool, answer: impl Into<Bytes>, is_lost: bool) {
    call.release();
    call.end(Some(answer_of(is_success, answer.into())), is_lost.then(|| "the fixture dropped the answer".to_owned()));
}

fn answer_of(is_success: bool, bytes: Bytes) -> Response {
    let status = Status::Plain(if is_success { "ok" } else { "error" });
    Response { status, headers: Headers::default(), body: Body::whole(bytes), elapsed: Duration::ZERO }
}

/// An answer that is kept as one line of text.
#[derive(Debug)]
struct AnswerInWords;

impl Fields for AnswerInWords {
    fn names(&self) -> &'static [&'static str] {
        &[]
    }

    fn get(&self, _: &str, _: &View) -> Result<Option<Value>, Unreadable> {
        Ok(None)
    }

    fn title(&self, answer: &View) -> String {
        String::from_utf8_lossy(&answer.body.bytes).into_owned()
    }
}

/// What has no fields to read.
#[derive(Debug)]
pub struct Unread {
    pub backend: &'static dyn Backend,
    /// Why a call cannot be read. `None` for a connection that failed before any call.
    pub cause: Option<String>,
}

impl Fields for Unread {
    fn names(&self) -> &'static [&'static str] {
        &[]
    }

    fn get(&self, _: &str, _: &View) -> Result<Option<Value>, Unreadable> {
        self.cause.as_ref().map_or(Ok(None), |cause| Err(Unreadable::Unknown(format!("a call is unreadable: {cause}"))))
    }

    fn title(&self, _: &View) -> String {
        if self.cause.is_some() { "an unreadable call" } else { "a connection" }.to_owned()
    }
}

impl Decoded for Unread {
    fn backend(&self) -> &'static dyn Backend {
        self.backend
    }

    fn is_connection(&self) -> bool {
        self.cause.is_none()
    }

    fn as_operation(&self) -> CallOperation {
        CallOperation { name: "an unreadable call".to_owned(), when: Map::new() }
    }

    fn possible_faults(&self) -> &'static [SweepFault] {
        &[]
    }
}
