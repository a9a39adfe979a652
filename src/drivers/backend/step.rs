//! A step that goes straight to a target, on a connection of its own.

use std::time::Instant;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use http::HeaderMap;

use super::error::WireError;
use super::protocol::Dialer;
use crate::drivers::request::{Answered, Request, Sending, StepContext, Unanswered};
use crate::message::{Body, Headers, Response, Status, Unreadable};
use crate::model::{MessageRecord, Protocol, ProtocolName};
use crate::pattern::{Check, Codec, Fields, View};
use crate::source::Diagnostic;
use crate::value::{Map, Value};

/// What such a step asks for, with its placeholders filled.
pub trait Order {
    const PROTOCOL: ProtocolName;

    /// Its `title`, and its `fields` if the title does not say all.
    fn record(&self) -> MessageRecord;

    fn headers_and_body(&self) -> Option<(&HeaderMap, &Bytes)> {
        None
    }

    /// Gives the fields of the answer.
    async fn carry_out(&self, dialer: &Dialer, context: &StepContext, sending: Sending) -> Result<Map, WireError>;
}

pub struct DirectRequest<O> {
    order: O,
    service: String,
    dialer: Dialer,
    protocol: Direct,
}

#[derive(Debug)]
struct Direct(ProtocolName);

/// An answer that is kept as a JSON object of its fields.
#[derive(Debug)]
struct Results;

impl<O: Order> DirectRequest<O> {
    pub fn new(order: O, service: &str, dialer: Dialer) -> Self {
        Self { order, service: service.to_owned(), dialer, protocol: Direct(O::PROTOCOL) }
    }
}

impl<O: Order> Request for DirectRequest<O> {
    fn protocol(&self) -> &dyn Protocol {
        &self.protocol
    }

    fn send<'a>(
        &'a self,
        context: &'a StepContext,
        sending: Sending<'a>,
    ) -> LocalBoxFuture<'a, Result<Answered, Unanswered>> {
        async move {
            let started = Instant::now();
            let fields = self.order.carry_out(&self.dialer, context, sending).await;
            let fields =
                fields.map_err(|cause| Unanswered::Backend { service: self.service.clone(), cause: cause.into() })?;
            let body = Body::whole(Value::from(fields).to_string());
            let elapsed = started.elapsed();
            Ok(Answered::with(Response { status: Status::Plain("ok"), headers: Headers::default(), body, elapsed }))
        }
        .boxed_local()
    }

    fn record(&self) -> MessageRecord {
        MessageRecord { service: self.service.clone(), ..self.order.record() }
    }

    fn headers_and_body(&self) -> Option<(&HeaderMap, &Bytes)> {
        self.order.headers_and_body()
    }

    fn conform(&self, check: Check) -> Result<Check, Diagnostic> {
        Ok(check)
    }
}

impl Protocol for Direct {
    fn name(&self) -> ProtocolName {
        self.0
    }

    fn of_response(&self) -> &dyn Codec {
        &Results
    }
}

impl Fields for Results {
    fn names(&self) -> &'static [&'static str] {
        &["rows", "affected", "value", "routed"]
    }

    fn get(&self, name: &str, answer: &View) -> Result<Option<Value>, Unreadable> {
        Ok(answer.json()?.get(name).cloned())
    }

    fn title(&self, _: &View) -> String {
        String::new()
    }
}
