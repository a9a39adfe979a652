//! A publish, or the settling of a delivery, as a call.

use itertools::Itertools;
use serde_json::json;

use crate::drivers::backend::{Backend, Decoded};
use crate::message::{Headers, Unreadable};
use crate::model::{CallOperation, ProtocolName, SweepFault, without_ids};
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
    /// Whether the broker will say that it has taken it.
    pub is_confirmed: bool,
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
        (
            Self { act, properties, is_confirmed: false },
            Headers::new(|| texts.iter().map(|(name, text)| (name.as_str(), text.as_bytes()))),
        )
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
            ("properties", _) => Some(self.properties.clone().into()),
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

    fn as_operation(&self) -> CallOperation {
        match &self.act {
            Act::Publish { exchange, routing_key } => {
                let steady = without_ids(routing_key, '.');
                let pattern = json!({"$regex": format!("^{}$", steady.split("{id}").map(regex::escape).join("[^.]+"))});
                let pattern = if steady == *routing_key { steady.as_str().into() } else { pattern };
                let name = if steady.is_empty() { exchange } else { &steady };
                CallOperation::new(name, "publish", json!({"exchange": exchange, "routing_key": pattern}))
            }
            Act::Settle { queue, how } => {
                CallOperation::new(self.act.title(), "settled", json!({"queue": queue, "as": how}))
            }
        }
    }

    /// Without a confirm, there is no answer that could be refused, lost or withheld.
    fn possible_faults(&self) -> &'static [SweepFault] {
        match self.act {
            Act::Publish { .. } if self.is_confirmed => &SweepFault::ALL,
            Act::Publish { .. } => &[SweepFault::Reset],
            Act::Settle { .. } => &[],
        }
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
        &["publish", "settled", "properties", "headers", "json", "text", "base64"]
    }

    /// A negative confirm carries no words.
    fn advice_on_error(&self, error: &str) -> Option<&'static str> {
        (error == "false").then_some("write `nack`, or leave `error` out")
    }

    fn internal_error(&self) -> &'static str {
        "nack"
    }

    fn place_of_id(&self) -> Option<&'static str> {
        Some("properties.message_id")
    }
}
