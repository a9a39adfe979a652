//! A publish, or the settling of a delivery, as a call.

use serde_json::json;

use crate::drivers::backend::{Backend, Decoded};
use crate::message::{Headers, Unreadable};
use crate::model::ProtocolName;
use crate::pattern::{Fields, RequestPattern, View};
use crate::value::{self, Map, Value};

#[derive(Debug)]
pub struct Amqp;

#[derive(Debug)]
pub enum Act {
    Publish {
        exchange: String,
        routing_key: String,
    },
    /// The queue is not known for a delivery that was never made, or is settled already.
    Settle {
        queue: Option<String>,
        how: &'static str,
    },
}

#[derive(Debug)]
pub struct QueueMessage {
    act: Act,
    /// Without its headers.
    properties: Map,
}

impl Act {
    pub fn title(&self) -> String {
        match self {
            Self::Publish { exchange, routing_key } if exchange.is_empty() => format!("publish {routing_key}"),
            Self::Publish { exchange, routing_key } => format!("publish {routing_key} to {exchange}"),
            Self::Settle { queue, how } => format!("{how} from {}", queue.as_deref().unwrap_or("no known queue")),
        }
    }
}

impl QueueMessage {
    pub fn new(act: Act, mut properties: Map) -> (Self, Headers) {
        let table = properties.shift_remove("headers").unwrap_or_default();
        let texts: Vec<_> =
            table.as_object().into_iter().flatten().map(|(name, field)| (name, value::text(field))).collect();
        (Self { act, properties }, Headers::new(|| texts.iter().map(|(name, text)| (name.as_str(), text.as_bytes()))))
    }
}

impl Fields for QueueMessage {
    fn names(&self) -> &'static [&'static str] {
        &["publish", "settled", "properties"]
    }

    fn get(&self, name: &str, _: &View) -> Result<Option<Value>, Unreadable> {
        Ok(match (name, &self.act) {
            ("publish", Act::Publish { exchange, routing_key }) => {
                Some(json!({"exchange": exchange, "routing_key": routing_key}))
            }
            ("settled", Act::Settle { queue, how }) => Some(json!({"queue": queue, "as": how})),
            ("properties", _) if !self.properties.is_empty() => Some(self.properties.clone().into()),
            _ => None,
        })
    }

    fn title(&self, _: &View) -> String {
        self.act.title()
    }

    fn has_content(&self) -> bool {
        true
    }
}

impl Decoded for QueueMessage {
    fn backend(&self) -> &'static dyn Backend {
        &Amqp
    }

    /// A fixture that says nothing of it is meant for publishes.
    fn meets(&self, when: &RequestPattern) -> bool {
        matches!(self.act, Act::Publish { .. }) || when.checks.iter().any(|check| check.is_of_field("settled"))
    }
}

impl Backend for Amqp {
    fn name(&self) -> ProtocolName {
        ProtocolName::Amqp
    }

    fn schemes(&self) -> &'static [(&'static str, u16)] {
        &[("amqp", 5672), ("amqps", 5671)]
    }

    fn secure_scheme(&self) -> Option<&'static str> {
        Some("amqps")
    }

    fn keys(&self) -> &'static [&'static str] {
        &["publish", "settled", "headers", "json", "text", "base64"]
    }

    /// A negative confirm carries no words.
    fn advice_on_error(&self, error: &str) -> Option<&'static str> {
        (error == "false").then_some("write `nack`, or leave `error` out")
    }

    fn internal_error(&self) -> &'static str {
        "nack"
    }
}
