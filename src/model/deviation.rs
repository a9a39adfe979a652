//! A deviation in words, as executions keep it.

use serde::{Deserialize, Deserializer, Serialize};

use crate::source::{Location, Span};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviationRecord {
    pub field: String,
    pub kind: DeviationKind,
    /// For one that is about calls, the service that they went to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_id: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub expected: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub actual: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
    /// The rounds and uses that led to its step, the outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub during: Vec<String>,
    /// Where two documents that should be equal differ.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<DifferenceRecord>,
    /// The nearest miss, or where a missing call went.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviationKind {
    Status,
    Capture,
    Contract,
    Count,
    Order,
    Unexpected,
    NoFixture,
    Drift,
    Loop,
    /// Any other part of an answer, and any kind that a later release adds.
    #[default]
    #[serde(other)]
    Value,
}

impl DeviationRecord {
    pub fn is_about_calls(&self) -> bool {
        self.service_id.is_some()
    }

    pub fn at(kind: DeviationKind, field: impl Into<String>, span: &Span) -> Self {
        Self { kind, field: field.into(), source: Some(span.location()), ..Self::default() }
    }

    /// Records of older releases tell their service, and that they are counts, only in `field`.
    pub(super) fn read_all<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Self>, D::Error> {
        let mut records = Vec::<Self>::deserialize(deserializer)?;
        for record in records.iter_mut().filter(|record| record.service_id.is_none()) {
            let Some(rest) = record.field.strip_prefix("calls.") else { continue };
            let endings = [
                (".count", DeviationKind::Count),
                (".after", DeviationKind::Order),
                (".contract", DeviationKind::Contract),
            ];
            let of_call = if record.hints.is_empty() { DeviationKind::Unexpected } else { DeviationKind::NoFixture };
            let (service, kind) = endings
                .into_iter()
                .find_map(|(ending, kind)| Some((rest.strip_suffix(ending)?, kind)))
                .unwrap_or((rest, of_call));
            record.service_id = Some(service.to_owned());
            record.kind = kind;
        }
        Ok(records)
    }

    /// The part that deviates, such as `status_code` or `body $.id`.
    pub fn subject(&self) -> String {
        match &self.path {
            Some(path) if path != "$" && self.differences.is_empty() => format!("{} {path}", self.field),
            _ => self.field.clone(),
        }
    }

    pub fn in_one_line(&self) -> String {
        let detail = match (self.expected.as_str(), self.actual.as_str(), self.message.as_str()) {
            ("", "", message) => message.to_owned(),
            ("", actual, message) => format!("{actual}: {message}"),
            (expected, actual, "") => {
                format!("expected {expected}, got {}", if actual.is_empty() { "nothing" } else { actual })
            }
            (expected, "", message) => format!("expected {expected}, but {message}"),
            (expected, actual, message) => format!("expected {expected}, got {actual} ({message})"),
        };
        with_trail(format!("{}: {detail}", self.subject()), &self.during)
    }
}

pub(super) fn with_trail(cause: String, during: &[String]) -> String {
    if during.is_empty() { cause } else { format!("{cause}, in {}", during.join(", in ")) }
}

/// The values are JSON text. One that is not there is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DifferenceRecord {
    pub path: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub expected: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub actual: String,
}
