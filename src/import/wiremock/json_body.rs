//! `equalToJson` and `matchesJsonPath`, as patterns.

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

/// Gives the query, and patterns of which its result must fit one.
pub fn matches_json_path(matcher: &Value) -> Result<(String, Vec<Value>), Diagnostic> {
    let (query, inner) = match matcher.clone() {
        Value::Object(mut members) => (members.shift_remove("expression").unwrap_or_default(), Some(members.into())),
        query => (query, None),
    };
    let query =
        query.as_str().ok_or_else(|| Diagnostic::error("`matchesJsonPath` has no expression"))?.replace(".[", "[");
    let query = if query.starts_with('$') { query } else { format!("$.{query}") };
    let is_singular = !query.contains(['?', '*']) && !query.contains("..");
    if let Some(filter) = query.strip_prefix("$[?") {
        return filter_on_root(filter).filter(|_| inner.is_none()).ok_or_else(|| no_counterpart(&query));
    }
    let patterns = match inner {
        None if is_singular => vec![json!({"$ne": null})],
        None => vec![json!({"$exists": true})],
        // WireMock compares the value's text.
        Some(inner) => matcher::choices(&inner)?
            .into_iter()
            .flat_map(|pattern| {
                let typed = pattern
                    .as_str()
                    .and_then(|text| serde_json::from_str(text).ok())
                    .filter(|value: &Value| value.is_number() || value.is_boolean());
                [pattern]
                    .into_iter()
                    .chain(typed)
                    .map(|pattern| if is_singular { pattern } else { json!({"$contains": pattern}) })
            })
            .collect(),
    };
    Ok((query, patterns))
}

/// WireMock tests an object itself with a filter, where RFC 9535 tests its members. This takes `(@.PATH == VALUE)]`.
fn filter_on_root(filter: &str) -> Option<(String, Vec<Value>)> {
    let (path, operand) = filter.strip_prefix("(@")?.strip_suffix(")]")?.split_once("==")?;
    let value = match operand.trim().strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(text) => (!text.contains(['\'', '\\'])).then(|| text.into())?,
        None => serde_json::from_str(operand).ok()?,
    };
    Some((format!("${}", path.trim()), vec![with_texts(&value, &|text| Ok(literal(text))).ok()?]))
}
