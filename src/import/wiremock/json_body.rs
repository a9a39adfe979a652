//! `equalToJson` as a pattern.

use itertools::Itertools;
use serde_json::json;

use super::matcher;
use super::scalar::is_set;
use super::template::with_texts;
use super::unknown::{no_counterpart, refuse_other_keys};
use crate::source::Diagnostic;
use crate::template::literal;
use crate::value::{Map, Value};

const PLACEHOLDER: &str = "${json-unit.";

pub fn equal_to_json(matcher: &Value) -> Result<Value, Diagnostic> {
    refuse_other_keys(matcher, &["equalToJson", "ignoreArrayOrder", "ignoreExtraElements"])?;
    let expected = match &matcher["equalToJson"] {
        Value::String(text) => serde_json::from_str(text)
            .map_err(|cause| Diagnostic::error(format!("`equalToJson` is not JSON: {cause}")))?,
        written => written.clone(),
    };
    let in_any_order = is_set(&matcher["ignoreArrayOrder"]) && has_order(&expected);
    if is_set(&matcher["ignoreExtraElements"]) {
        return at_least(&expected, in_any_order);
    }
    if in_any_order || expected.to_string().contains(PLACEHOLDER) {
        return Err(Diagnostic::error("without `ignoreExtraElements`, only an exact `equalToJson` can be converted"));
    }
    Ok(json!({"$eq": with_texts(&expected, &|text| Ok(literal(text)))?}))
}

fn has_order(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.len() > 1 || items.iter().any(has_order),
        Value::Object(members) => members.values().any(has_order),
        _ => false,
    }
}

/// Objects may have further members.
fn at_least(expected: &Value, in_any_order: bool) -> Result<Value, Diagnostic> {
    Ok(match expected {
        Value::Object(members) if members.is_empty() => json!({"$is": "object"}),
        Value::Array(items) if items.is_empty() => json!({"$is": "array"}),
        Value::Object(members) => {
            if let Some(key) = members.keys().find(|key| key.starts_with('$')) {
                return Err(Diagnostic::error(format!("the key `{key}` would read as an operator")));
            }
            let members = members.iter().map(|(key, member)| Ok((key.clone(), at_least(member, in_any_order)?)));
            members.collect::<Result<Map, Diagnostic>>()?.into()
        }
        Value::Array(items) => {
            let items: Value = items.iter().map(|item| at_least(item, in_any_order)).try_collect()?;
            if in_any_order { json!({"$unordered": items}) } else { items }
        }
        Value::String(text) => match text.strip_prefix(PLACEHOLDER).and_then(|rest| rest.split_once('}')) {
            None => literal(text).into(),
            Some(("ignore", "")) => json!({"$exists": true}),
            Some(("regex", expression)) => matcher::whole_match(expression),
            Some((kind @ ("any-string" | "any-number" | "any-boolean"), "")) => {
                json!({"$is": kind.strip_prefix("any-")})
            }
            Some(_) => return Err(no_counterpart(text)),
        },
        plain => plain.clone(),
    })
}
