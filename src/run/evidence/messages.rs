//! The records of requests, responses and calls.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::EvidenceBuilder;
use crate::mask::{MASK, is_credential};
use crate::message::{
    Body, EXECUTION_HEADER, Gap, Headers, Method, RequestHead, Response, Status, essence, grpc, is_json, title_case,
};
use crate::model::{Call, CallRecord, Exchange, MessageByProtocol, MessageRecord, Protocol, ProtocolName};
use crate::pattern::View;
use crate::run::step::StepRun;
use crate::schema::Spelling;
use crate::value::{self, Map, Value};

impl EvidenceBuilder<'_> {
    /// The request and the response.
    pub fn messages(&self, run: &StepRun) -> (MessageByProtocol, MessageByProtocol) {
        let Some(request) = run.request.as_deref() else { return Default::default() };
        let protocol = request.protocol();
        let (headers, body) =
            request.headers_and_body().map(|(headers, body)| (headers.into(), body.clone())).unwrap_or_default();
        let MessageRecord { title, fields, method, url, target, service, command, .. } = request.record();
        let content = self.request(
            &RequestHead::new(Method::POST, "", headers),
            &Body { bytes: body, gap: request.gap_in_body() },
            protocol,
        );
        let sent = MessageRecord {
            title: self.text(title),
            fields: fields.and_then(|fields| self.fields(*fields)),
            method,
            service,
            url: self.text(url),
            target: self.text(target),
            command: self.text(command),
            ..content
        };
        let side = |record| match protocol.name() {
            ProtocolName::Http => MessageByProtocol { http: record, ..MessageByProtocol::default() },
            ProtocolName::Grpc => MessageByProtocol { grpc: record, ..MessageByProtocol::default() },
            ProtocolName::Exec => MessageByProtocol { exec: record, ..MessageByProtocol::default() },
            ProtocolName::WebSocket => MessageByProtocol { websocket: record, ..MessageByProtocol::default() },
            ProtocolName::Postgres => MessageByProtocol { postgres: record, ..MessageByProtocol::default() },
            ProtocolName::Redis => MessageByProtocol { redis: record, ..MessageByProtocol::default() },
            ProtocolName::Amqp => MessageByProtocol { amqp: record, ..MessageByProtocol::default() },
            ProtocolName::Smtp => MessageByProtocol::default(),
        };
        let answer = run.answered.as_ref().map(|answered| {
            let Body { bytes, gap } = &answered.stderr;
            let stderr = self.secrets.start_of(&String::from_utf8_lossy(bytes), self.kept_bytes, gap.is_some());
            Box::new(MessageRecord { stderr, ..self.response(&answered.response, protocol) })
        });
        (side(Some(Box::new(sent))), side(answer))
    }

    pub fn call(&self, call: &Call, late: bool) -> CallRecord {
        let mut request = self.request(&call.head, call.request_body(), &*call.protocol);
        let mut response = call.response().map(|response| self.response(response, &*call.protocol)).unwrap_or_default();
        // As in E2Engine's executions, where a call's text is under `body_json` too.
        for message in [&mut request, &mut response] {
            message.body_json.push_str(&std::mem::take(&mut message.body_text));
        }
        let outcome = call.outcome.get();
        let path = self.text(call.head.path());
        let exchange = |request| Some(Box::new(Exchange { request, response }));
        let record = match call.protocol.name() {
            ProtocolName::Grpc => {
                CallRecord { grpc: exchange(MessageRecord { rpc: path, ..request }), ..CallRecord::default() }
            }
            ProtocolName::Http | ProtocolName::Exec | ProtocolName::WebSocket => {
                for (name, value) in call.head.query() {
                    request.query.entry(self.text(name)).or_default().push(self.text(value));
                }
                let mut request = MessageRecord { method: call.head.method.to_string(), path, ..request };
                let as_sent = self.text(call.head.target());
                if request.headline().split_once(' ').is_none_or(|(_, shown)| shown != as_sent) {
                    request.path_as_sent = as_sent;
                }
                CallRecord { http: exchange(request), ..CallRecord::default() }
            }
            ProtocolName::Postgres => CallRecord { postgres: exchange(request), ..CallRecord::default() },
            ProtocolName::Redis => CallRecord { redis: exchange(request), ..CallRecord::default() },
            ProtocolName::Smtp => CallRecord { smtp: exchange(request), ..CallRecord::default() },
            ProtocolName::Amqp => CallRecord { amqp: exchange(request), ..CallRecord::default() },
        };
        CallRecord {
            service_id: call.service.to_string(),
            started_at: call.started_at,
            duration_us: outcome.map(|outcome| outcome.elapsed.as_micros() as u64),
            error: outcome.and_then(|outcome| Some(self.text(outcome.fault.as_ref()?))),
            missed: call.is_miss(),
            own: call.is_own,
            late,
            ..record
        }
    }

    fn request(&self, head: &RequestHead, body: &Body, protocol: &dyn Protocol) -> MessageRecord {
        self.content(&View::of_request(head, body, protocol.of_request()))
    }

    fn response(&self, response: &Response, protocol: &dyn Protocol) -> MessageRecord {
        let view = View::of_response(response, protocol.of_response());
        let record = self.content(&view);
        match response.status {
            Status::Http(status) => MessageRecord { status_code: Some(status), ..record },
            Status::Exit(code) => MessageRecord { code: Some(code), ..record },
            Status::Plain(word) => MessageRecord { status: word.to_owned(), ..record },
            Status::Grpc(code) => MessageRecord {
                status: code.to_string(),
                status_text: self.text(grpc::status_text(&response.headers).unwrap_or_default()),
                details: view.details(Spelling::Standard).map(|details| Box::new(self.value(details))),
                ..record
            },
        }
    }

    fn content(&self, view: &View) -> MessageRecord {
        let View { headers, body, codec, .. } = *view;
        let is_stream = codec.is_stream();
        let broken = body.gap == Some(Gap::BrokenAsExpected);
        let truncated = body.gap.is_some() && !broken && !body.bytes.is_empty();
        let mut record = MessageRecord { truncated, broken, ..MessageRecord::default() };
        if codec.has_schema() {
            record.metadata = self.headers(headers, str::to_owned);
            let decoded = if is_stream { view.messages(Spelling::Standard) } else { view.spelt(Spelling::Standard) };
            if let Some(value) =
                decoded.ok().filter(|_| is_stream || !body.bytes.is_empty()).map(|value| self.value(value))
            {
                record.truncated |= value.is_string() && body.bytes.len() > self.kept_bytes / 8;
                let place = if is_stream { &mut record.messages } else { &mut record.message };
                *place = Some(Box::new(value));
                return record;
            }
        } else {
            record.headers = self.headers(&view.headers_and_trailers(), title_case);
        }
        if let Some(fields) = codec.fields() {
            record.title = self.text(fields.title(view));
            record.fields = self.fields(view.field_values().map(|(name, field)| (name.to_owned(), field)));
            if !fields.has_content() {
                return record;
            }
        }
        let bytes = view.bytes().ok().filter(|_| !codec.has_schema()).unwrap_or(&body.bytes);
        record.truncated |= bytes.len() > self.kept_bytes;
        let is_cut_off = body.gap.is_some();
        let (text, _, has_errors) = headers.charset().decode(bytes);
        // A body can be cut off inside a character.
        let whole_characters = text.strip_suffix(char::REPLACEMENT_CHARACTER).filter(|_| is_cut_off).unwrap_or(&text);
        let is_garbled = has_errors && whole_characters.contains(char::REPLACEMENT_CHARACTER);
        let is_text = !codec.has_schema() && !is_garbled;
        let masked = || self.secrets.start_of(whole_characters, self.kept_bytes, is_cut_off);
        match (is_text, record.truncated) {
            _ if bytes.is_empty() => {}
            (true, false) if let Some(json) = self.compact_json(view) => {
                record.body_json = json;
                if headers.first("content-type").is_some_and(|stated| !is_json(&essence(&stated))) {
                    record.body_as_sent = masked();
                }
            }
            (true, _) => record.body_text = masked(),
            (false, _) if self.secrets.occurs_in_part(bytes, is_cut_off) => record.body_text = MASK.to_owned(),
            (false, _) => record.body_base64 = BASE64_STANDARD.encode(&bytes[..bytes.len().min(self.kept_bytes)]),
        }
        record
    }

    fn fields(&self, fields: impl IntoIterator<Item = (String, Value)>) -> Option<Box<Map>> {
        let masked: Map = fields.into_iter().map(|(name, field)| (name, self.value(field))).collect();
        (!masked.is_empty()).then(|| Box::new(masked))
    }

    /// The body is built only where that is needed, as it is to mask it.
    fn compact_json(&self, view: &View) -> Option<String> {
        let as_it_is =
            view.bytes().ok().filter(|_| self.secrets.count() == 0).and_then(|json| value::without_spaces(json));
        as_it_is.or_else(|| serde_json::to_string(&self.secrets.value(view.spelt(Spelling::Standard).ok()?)).ok())
    }

    fn headers(&self, headers: &Headers, spell: fn(&str) -> String) -> BTreeMap<String, Vec<String>> {
        let recorded_apart = [EXECUTION_HEADER.as_str(), "grpc-status", "grpc-message", grpc::DETAILS_TRAILER];
        let mut map = BTreeMap::new();
        for (name, value) in headers.iter().filter(|(name, _)| !recorded_apart.contains(name)) {
            let value = if is_credential(name) { MASK.to_owned() } else { self.text(value) };
            // Nearly every name has one value, and a list without a stated capacity makes room for four.
            map.entry(spell(name)).or_insert_with(|| Vec::with_capacity(1)).push(value);
        }
        map
    }
}
