//! What an execution keeps. All of it is masked already, and none of it needs the files any more.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{DeviationRecord, Verdict};
use crate::source::Location;
use crate::value::{self, Map, Value};

/// `request`, `response` and `expect` are those of the step that decided the verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub request: MessageByProtocol,
    pub response: MessageByProtocol,
    pub expect: Map,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "DeviationRecord::read_all")]
    pub deviations: Vec<DeviationRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_source: Option<Location>,
    /// The rounds and uses that led to the error, the outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub error_during: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<String>,
    /// The ids of the failed executions for whose sake this one was skipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_for: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepRecord>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub captures: IndexMap<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<LogExcerpt>,
}

/// A request or a response, under the name of its protocol.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MessageByProtocol {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<Box<MessageRecord>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grpc: Option<Box<MessageRecord>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exec: Option<Box<MessageRecord>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub websocket: Option<Box<MessageRecord>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub postgres: Option<Box<MessageRecord>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redis: Option<Box<MessageRecord>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amqp: Option<Box<MessageRecord>>,
}

impl MessageByProtocol {
    pub fn message(&self) -> Option<&MessageRecord> {
        let Self { http, grpc, exec, websocket, postgres, redis, amqp } = self;
        [http, grpc, exec, websocket, postgres, redis, amqp].into_iter().find_map(Option::as_deref)
    }

    pub fn is_empty(&self) -> bool {
        self.message().is_none()
    }
}

/// The keys of every protocol and both directions. A record has the few that apply to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MessageRecord {
    /// A message that has `fields`, in one line.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Box<Map>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub target: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub service: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub method: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rpc: String,
    /// Of a call whose `path` and `query`, which are decoded and sorted, do not tell how it was spelt.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path_as_sent: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_code: Option<u16>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub status: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub status_text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i32>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub query: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body_json: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body_text: String,
    /// Of a text that is under `body_json` since it parses, although its media type is another.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body_as_sent: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body_base64: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Box<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<Box<Value>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// Whether the body broke off for a step that expects that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub broken: bool,
}

impl MessageRecord {
    /// What it says beside its first line and headers. Any of them can be empty.
    pub fn texts(&self) -> [String; 3] {
        [self.body(), self.details.as_ref().map(ToString::to_string).unwrap_or_default(), self.stderr.clone()]
    }

    /// Whether it is of a step on an open socket, where a message goes one way and has no answer.
    pub fn is_one_way(&self) -> bool {
        matches!(&*self.method, "send" | "receive") && !self.url.contains("://")
    }

    /// What a request asks for, in one line.
    pub fn headline(&self) -> String {
        match self {
            Self { title, .. } if !title.is_empty() => title.clone(),
            Self { command, .. } if !command.is_empty() => format!("$ {command}"),
            Self { rpc, .. } if !rpc.is_empty() => rpc.clone(),
            Self { service, method, .. } if !service.is_empty() => format!("/{service}/{method}"),
            Self { method, path_as_sent, .. } if !path_as_sent.is_empty() => format!("{method} {path_as_sent}"),
            Self { method, url, path, query, .. } => {
                let escaped = |text: &str| text.replace('%', "%25").replace('&', "%26");
                let pairs = query.iter().flat_map(|(key, values)| {
                    values.iter().map(move |value| format!("{}={}", escaped(key), escaped(value)))
                });
                let query = pairs.collect::<Vec<_>>().join("&");
                format!("{method} {url}{path}{}{query}", if query.is_empty() { "" } else { "?" })
            }
        }
    }

    /// The status of a response.
    pub fn outcome(&self) -> String {
        match (self.status_code, self.code) {
            _ if !self.title.is_empty() => self.title.clone(),
            (Some(status), _) if self.broken => format!("{status} (broke off)"),
            (Some(status), _) => status.to_string(),
            (_, Some(code)) => format!("exit {code}"),
            _ if self.status_text.is_empty() || self.status_text == self.status => self.status.clone(),
            _ => format!("{} ({})", self.status, self.status_text),
        }
    }

    /// The body or the messages, as text.
    pub fn body(&self) -> String {
        match self.message.as_ref().or(self.messages.as_ref()) {
            Some(message) => message.to_string(),
            None if !self.body_as_sent.is_empty() => self.body_as_sent.clone(),
            None if !self.body_base64.is_empty() => format!("(base64) {}", self.body_base64),
            None if self.body_json.is_empty() && self.body_text.is_empty() => self.fields_beside_title(),
            None => [&*self.body_json, &*self.body_text].concat(),
        }
    }

    fn fields_beside_title(&self) -> String {
        let in_words = |field: &Value| match field {
            Value::Array(words) => words.iter().map(value::text).join(" "),
            other => value::text(other).into_owned(),
        };
        let says_more = |field: &Value| !field.is_null() && !["", &self.title].contains(&&*in_words(field));
        let fields = self.fields.iter().flat_map(|fields| fields.iter());
        let others: Map =
            fields.filter(|(_, field)| says_more(field)).map(|(name, field)| (name.clone(), field.clone())).collect();
        if others.is_empty() { String::new() } else { Value::from(others).to_string() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exchange {
    pub request: MessageRecord,
    /// Empty when there was no answer.
    pub response: MessageRecord,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallRecord {
    pub service_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<Box<Exchange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grpc: Option<Box<Exchange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub postgres: Option<Box<Exchange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redis: Option<Box<Exchange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smtp: Option<Box<Exchange>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amqp: Option<Box<Exchange>>,
    pub started_at: Timestamp,
    /// `None` for a call that had not ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_us: Option<u64>,
    /// Why it got no proper answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub missed: bool,
    /// Whether it is the test's own request.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub own: bool,
    /// Whether it arrived after its test had ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub late: bool,
}

impl CallRecord {
    /// What is out of the ordinary about it.
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        let marks = [
            (self.missed, "no fixture matched"),
            (self.late, "late"),
            (self.own, "the test's own"),
            (self.duration_us.is_none(), "not answered yet"),
        ];
        marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark).chain(self.error.as_deref())
    }

    pub fn exchange(&self) -> Option<&Exchange> {
        [&self.http, &self.grpc, &self.postgres, &self.redis, &self.smtp, &self.amqp]
            .into_iter()
            .find_map(Option::as_deref)
    }
}

/// In a test of one step, the messages are in the summary only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepRecord {
    pub name: String,
    pub status: Verdict,
    pub file: String,
    pub line: usize,
    pub started_at: Timestamp,
    pub duration_us: u64,
    /// Of its last send.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered_at: Option<Timestamp>,
    /// How often it was sent, under `until`.
    pub sends: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cleanup: bool,
    /// `before_each` or `after_each`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<String>,
    /// How many steps hold it. The nearest one before it with a lesser depth is the innermost of them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub depth: usize,
    /// Such as `round 3 (id = 17)`, for a step that a loop holds directly.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<String>,
    /// The branch that an `if` took, or how many rounds a loop ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    #[serde(default, skip_serializing_if = "MessageByProtocol::is_empty")]
    pub request: MessageByProtocol,
    #[serde(default, skip_serializing_if = "MessageByProtocol::is_empty")]
    pub response: MessageByProtocol,
}

impl StepRecord {
    /// The list that it belongs to, unless that is the test's own `steps`.
    pub fn phase(&self) -> Option<&str> {
        self.hook.as_deref().or(self.cleanup.then_some("cleanup"))
    }

    /// What there is to say of it beside its name and its status.
    pub fn remarks(&self) -> Vec<String> {
        let phase = self.phase().filter(|_| self.depth == 0).map(str::to_owned);
        let sends = (self.sends > 1).then(|| format!("sent {} times", self.sends));
        [phase, self.round.clone(), self.outcome.clone(), sends].into_iter().flatten().collect()
    }
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// What a process printed while a test ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogExcerpt {
    pub process: String,
    pub text: String,
}

/// Reads what was written as JSON. A captured value can be as deep as the parser's own limit, and the record adds to that.
pub fn from_record<T: DeserializeOwned>(record: &[u8]) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_slice(record);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser)
}
