//! The records of requests, responses and calls.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::EvidenceBuilder;
use crate::environment::address_of;
use crate::mask::{MASK, is_credential};
use crate::message::{Body, EXECUTION_HEADER, Headers, Method, RequestHead, Response, Status, grpc, title_case};
use crate::model::{Call, CallRecord, Exchange, MessageByProtocol, MessageRecord, Protocol};
use crate::pattern::View;
use crate::run::step::{Request, StepRun};
use crate::schema::Spelling;

impl EvidenceBuilder<'_> {
    /// The request and the response.
    pub fn messages(&self, run: &StepRun) -> (MessageByProtocol, MessageByProtocol) {
        let Some(request) = run.request.as_deref() else { return Default::default() };
        let protocol = request.protocol();
        let head = |headers: &http::HeaderMap| RequestHead::new(Method::POST, "", headers.into());
        let (sent, side): (_, fn(_) -> MessageByProtocol) = match request {
            Request::Http { outgoing, .. } => {
                let content = self.request(&head(&outgoing.headers), &Body::whole(outgoing.body.clone()), &protocol);
                let record = MessageRecord {
                    method: outgoing.method.to_string(),
                    url: self.text(outgoing.shown_url()),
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
        let answer = run.answered.as_ref().map(|answered| {
            let Body { bytes, gap } = &answered.stderr;
            let stderr = self.secrets.start_of(&String::from_utf8_lossy(bytes), self.kept_bytes, gap.is_some());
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
        let outcome = call.outcome.get();
        let path = self.text(call.head.path());
        let (http, grpc) = match call.protocol {
            Protocol::Grpc(_) => {
                (None, Some(Box::new(Exchange { request: MessageRecord { rpc: path, ..request }, response })))
            }
            Protocol::Http => {
                for (name, value) in call.head.query() {
                    request.query.entry(self.text(name)).or_default().push(self.text(value));
                }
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
                let place = if is_stream { &mut record.messages } else { &mut record.message };
                *place = Some(Box::new(value));
                return record;
            }
        } else {
            record.headers = self.headers(headers, title_case);
        }
        let bytes = view.bytes().ok().filter(|_| !view.is_grpc()).unwrap_or(&body.bytes);
        record.truncated |= bytes.len() > self.kept_bytes;
        let is_cut_off = body.gap.is_some();
        let (text, _, has_errors) = headers.charset().decode(bytes);
        // A body can be cut off inside a character.
        let whole_characters = text.strip_suffix(char::REPLACEMENT_CHARACTER).filter(|_| is_cut_off).unwrap_or(&text);
        let is_text = !view.is_grpc() && !(has_errors && whole_characters.contains(char::REPLACEMENT_CHARACTER));
        let masked = || self.secrets.start_of(whole_characters, self.kept_bytes, is_cut_off);
        match (is_text, record.truncated) {
            _ if bytes.is_empty() => {}
            (true, false) if let Ok(json) = view.spelt(Spelling::Standard) => {
                record.body_json = serde_json::to_string(&self.secrets.value(json)).unwrap_or_default()
            }
            (true, _) => record.body_text = masked(),
            (false, _) if self.secrets.occurs_in_part(bytes, is_cut_off) => record.body_text = MASK.to_owned(),
            (false, _) => record.body_base64 = BASE64_STANDARD.encode(&bytes[..bytes.len().min(self.kept_bytes)]),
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
}
