//! Refuses what has no exact counterpart, so that no stub is widened in silence.

use serde_json::json;

use crate::source::Diagnostic;
use crate::value::Value;

/// A key that is null or empty says nothing.
pub fn refuse_other_keys(table: &Value, known: &[&str]) -> Result<(), Diagnostic> {
    let is_empty = |value: &Value| [Value::Null, json!([]), json!({})].contains(value);
    let mut members = table.as_object().into_iter().flatten();
    match members.find(|(key, value)| !known.contains(&key.as_str()) && !is_empty(value)) {
        Some((key, _)) => Err(no_counterpart(key)),
        None => Ok(()),
    }
}

pub fn no_counterpart(what: &str) -> Diagnostic {
    Diagnostic::error(format!("`{what}` has no counterpart"))
}
