//! Makes evidence of what happened. Everything passes here on its way out: first masked, then cut to size.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;

use super::request::Request;
use super::step::StepRun;
use crate::environment::{EnvironmentError, address_of};
use crate::limits;
use crate::mask::{MASK, Secrets, is_credential};
use crate::message::{Body, EXECUTION_HEADER, Headers, Method, RequestHead, Response, Status, grpc, title_case};
use crate::model::{
    self, Call, CallRecord, DeviationRecord, DifferenceRecord, Exchange, LogExcerpt, MessageByProtocol, MessageRecord,
    Protocol, StepRecord, Summary,
};
use crate::pattern::View;
use crate::schema::Spelling;
use crate::source::shown;
use crate::value::{Map, Value};

pub struct EvidenceBuilder<'a> {
    secrets: &'a Secrets,
    /// Of each body.
    kept_bytes: usize,
}

impl<'a> EvidenceBuilder<'a> {
    pub fn of_pass(secrets: &'a Secrets) -> Self {
        Self { secrets, kept_bytes: limits::KEPT_OF_PASS.get() }
    }

    pub fn of_failure(secrets: &'a Secrets) -> Self {
        Self { secrets, kept_bytes: limits::KEPT_OF_FAILURE.get() }
    }

    pub fn failure(&self, EnvironmentError { problem, logs }: EnvironmentError) -> Summary {
        Summary {
            error: Some(self.text(problem.message)),
            error_source: problem.span.map(|span| self.secrets.location(span.location())),
            help: problem.help.map(|help| self.text(help)),
            logs: logs.into_iter().map(|excerpt| self.log(excerpt)).collect(),
            ..Summary::default()
        }
    }

    pub fn log(&self, excerpt: LogExcerpt) -> LogExcerpt {
        LogExcerpt { text: self.text(excerpt.text), ..excerpt }
    }

    pub fn deviation(&self, deviation: DeviationRecord) -> DeviationRecord {
        let difference = |it: DifferenceRecord| DifferenceRecord {
            path: self.text(it.path),
            expected: self.text(it.expected),
            actual: self.text(it.actual),
        };
        DeviationRecord {
            field: deviation.field,
            expected: self.text(deviation.expected),
            actual: self.text(deviation.actual),
            message: self.text(deviation.message),
            path: deviation.path.map(|path| self.text(path)),
            source: deviation.source.map(|location| self.secrets.location(location)),
            differences: deviation.differences.into_iter().map(difference).collect(),
            hints: deviation.hints.into_iter().map(|hint| self.text(hint)).collect(),
        }
    }

    pub fn value(&self, value: Value) -> Value {
        let masked = self.secrets.value(value);
        let text = masked.to_string();
        if text.len() > self.kept_bytes { self.text(text).into() } else { masked }
    }

    pub fn map(&self, map: Map) -> Map {
        map.into_iter().map(|(key, value)| (key, self.secrets.value(value))).collect()
    }

    pub fn step(&self, trace: &StepRun, with_messages: bool) -> StepRecord {
        let (request, response) = if with_messages { self.messages(trace) } else { Default::default() };
        let elapsed = model::elapsed(trace.started_at, trace.finished_at.unwrap_or_else(Timestamp::now));
        StepRecord {
            name: self.text(trace.step.to_string()),
            status: trace.status,
            file: shown(&trace.step.span.source.path),
            line: trace.step.span.line(),
            started_at: trace.started_at,
            duration_us: elapsed.as_micros().try_into().unwrap_or_default(),
            sent_at: trace.sent_at,
            answered_at: trace.answered_at,
            sends: trace.sends,
            cleanup: trace.is_cleanup,
            request,
            response,
        }
    }

    /// The request and the response.
    pub fn messages(&self, trace: &StepRun) -> (MessageByProtocol, MessageByProtocol) {
        let Some(request) = trace.request.as_deref() else { return Default::default() };
        let protocol = request.protocol();
        let head = |headers: &http::HeaderMap| RequestHead::new(Method::POST, "", headers.into());
        let (sent, side): (_, fn(_) -> MessageByProtocol) = match request {
            Request::Http { outgoing, .. } => {
                let content = self.request(&head(&outgoing.headers), &Body::whole(outgoing.body.clone()), &protocol);
                let record = MessageRecord {
                    method: outgoing.method.to_string(),
                    url: self.text(outgoing.url.as_str()),
                    ..content
                };
                (record, |http| MessageByProtocol { http, ..MessageByProtocol::default() })
            }
            Request::Grpc { origin, method, metadata, framed, .. } => {
                let record = MessageRecord {
                    target: self.text(address_of(origin)),
                    service: method.parent_service().full_name().to_owned(),
                    method: method.name().to_owned(),
                    ..self.request(&head(metadata), &Body::whole(framed.clone()), &protocol)
                };
                (record, |grpc| MessageByProtocol { grpc, ..MessageByProtocol::default() })
            }
            Request::Exec { command, .. } => {
                (MessageRecord { command: self.text(&command.shown), ..MessageRecord::default() }, |exec| {
                    MessageByProtocol { exec, ..MessageByProtocol::default() }
                })
            }
        };
        let answer = trace.answered.as_ref().map(|answered| {
            let stderr = self.text(String::from_utf8_lossy(&answered.stderr.bytes));
            Box::new(MessageRecord { stderr, ..self.response(&answered.response, &protocol) })
        });
        (side(Some(Box::new(sent))), side(answer))
    }

    pub fn call(&self, call: &Call, late: bool) -> CallRecord {
        let mut request = self.request(&call.head, call.request_body(), &call.protocol);
        let mut response = call.response().map(|response| self.response(response, &call.protocol)).unwrap_or_default();
        // As in E2Engine's executions, where a call's text is under `body_json` too.
        for message in [&mut request, &mut response] {
            message.body_json.push_str(&std::mem::take(&mut message.body_text));
        }
        let (outcome, path) = (call.outcome.get(), self.text(call.head.path()));
        let (http, grpc) = match call.protocol {
            Protocol::Grpc(_) => {
                (None, Some(Box::new(Exchange { request: MessageRecord { rpc: path, ..request }, response })))
            }
            Protocol::Http => {
                call.head
                    .query()
                    .for_each(|(name, value)| request.query.entry(self.text(name)).or_default().push(self.text(value)));
                (
                    Some(Box::new(Exchange {
                        request: MessageRecord { method: call.head.method.to_string(), path, ..request },
                        response,
                    })),
                    None,
                )
            }
        };
        CallRecord {
            service_id: call.service.to_string(),
            http,
            grpc,
            started_at: call.started_at,
            duration_us: outcome.map(|outcome| outcome.elapsed.as_micros() as u64),
            error: outcome.and_then(|outcome| Some(self.text(outcome.fault.as_ref()?))),
            missed: call.is_miss(),
            own: call.is_own,
            late,
        }
    }

    fn request(&self, head: &RequestHead, body: &Body, protocol: &Protocol) -> MessageRecord {
        let is_stream = protocol.method().is_some_and(|method| method.is_client_streaming());
        self.content(&View::of_request(head, body, protocol.of_request()), &head.headers, body, is_stream)
    }

    fn response(&self, response: &Response, protocol: &Protocol) -> MessageRecord {
        let view = View::of_response(response, protocol.of_response());
        let is_stream = protocol.method().is_some_and(|method| method.is_server_streaming());
        let record = self.content(&view, &response.headers, &response.body, is_stream);
        match response.status {
            Status::Http(status) => MessageRecord { status_code: Some(status), ..record },
            Status::Exit(code) => MessageRecord { code: Some(code), ..record },
            Status::Grpc(code) => MessageRecord {
                status: code.to_string(),
                status_text: self.text(grpc::status_text(&response.headers).unwrap_or_default()),
                details: view.details(Spelling::Standard).map(|details| Box::new(self.value(details))),
                ..record
            },
        }
    }

    fn content(&self, view: &View, headers: &Headers, body: &Body, is_stream: bool) -> MessageRecord {
        let mut record =
            MessageRecord { truncated: body.gap.is_some() && !body.bytes.is_empty(), ..MessageRecord::default() };
        if view.is_grpc() {
            record.metadata = self.headers(headers, str::to_owned);
            let decoded = if is_stream { view.messages(Spelling::Standard) } else { view.spelt(Spelling::Standard) };
            if let Some(value) =
                decoded.ok().filter(|_| is_stream || !body.bytes.is_empty()).map(|value| self.value(value))
            {
                record.truncated |= value.is_string() && body.bytes.len() > self.kept_bytes / 8;
                *(if is_stream { &mut record.messages } else { &mut record.message }) = Some(Box::new(value));
                return record;
            }
        } else {
            record.headers = self.headers(headers, title_case);
        }
        let bytes = view.bytes().ok().filter(|_| !view.is_grpc()).unwrap_or(&body.bytes);
        record.truncated |= bytes.len() > self.kept_bytes;
        match (str::from_utf8(bytes).ok().filter(|_| !view.is_grpc()), record.truncated) {
            _ if bytes.is_empty() => {}
            (Some(_), false) if let Ok(json) = view.spelt(Spelling::Standard) => {
                record.body_json = serde_json::to_string(&self.secrets.value(json)).unwrap_or_default()
            }
            (Some(text), _) => record.body_text = self.text(text),
            (None, _) if self.secrets.occurs_in(bytes) => record.body_text = MASK.to_owned(),
            (None, _) => record.body_base64 = BASE64_STANDARD.encode(&bytes[..bytes.len().min(self.kept_bytes)]),
        }
        record
    }

    fn headers(&self, headers: &Headers, spell: fn(&str) -> String) -> BTreeMap<String, Vec<String>> {
        let recorded_apart = [EXECUTION_HEADER.as_str(), "grpc-status", "grpc-message", grpc::DETAILS_TRAILER];
        let mut map = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in headers.iter().filter(|(name, _)| !recorded_apart.contains(name)) {
            map.entry(spell(name)).or_default().push(if is_credential(name) {
                MASK.to_owned()
            } else {
                self.text(value)
            });
        }
        map
    }

    fn text(&self, text: impl Into<String>) -> String {
        let mut masked = self.secrets.text(text);
        masked.truncate(masked.floor_char_boundary(self.kept_bytes));
        masked
    }
}
