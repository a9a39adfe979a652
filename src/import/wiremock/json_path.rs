//! `matchesJsonPath` as entries of `paths`.

use serde_json::json;

use super::matcher;
use super::template::with_texts;
use super::unknown::no_counterpart;
use crate::import::expectations;
use crate::source::Diagnostic;
use crate::template::literal;
use crate::value::Value;

/// Queries with their patterns, all of which must hold.
pub type PathEntries = Vec<(String, Value)>;

/// A body matches if it fits any of them.
pub fn choices(matcher: &Value) -> Result<Vec<PathEntries>, Diagnostic> {
    let (query, inner) = match matcher.clone() {
        Value::Object(mut members) => (members.shift_remove("expression").unwrap_or_default(), Some(members.into())),
        query => (query, None),
    };
    let query =
        query.as_str().ok_or_else(|| Diagnostic::error("`matchesJsonPath` has no expression"))?.replace(".[", "[");
    let query = if query.starts_with('$') { query } else { format!("$.{query}") };
    let filtered = query.split_once("[?").filter(|(start, _)| is_singular(start));
    // WireMock's filter tests an object itself, where that of RFC 9535 tests its members. Both test the items of a list.
    let on_object = filtered.and_then(|(start, filter)| comparison(start, filter)).filter(|_| inner.is_none());
    if query.starts_with("$[?") && on_object.is_none() {
        return Err(no_counterpart(&query));
    }
    let of_kind = |kind: &str| Vec::from_iter(filtered.map(|(start, _)| (start.to_owned(), json!({"$is": kind}))));
    let patterns = patterns(inner.as_ref(), is_singular(&query))?;
    let as_written = patterns.into_iter().map(|pattern| [of_kind("array"), vec![(query.clone(), pattern)]].concat());
    Ok(on_object.map(|entry| [of_kind("object"), vec![entry]].concat()).into_iter().chain(as_written).collect())
}

fn is_singular(query: &str) -> bool {
    expectations::is_singular(query) == Some(true)
}

/// The query's result must fit one of them.
fn patterns(inner: Option<&Value>, is_singular: bool) -> Result<Vec<Value>, Diagnostic> {
    let Some(inner) = inner else {
        let is_not_empty = json!({"$jsonschema": {"not": {"enum": [null, [], {}]}}});
        return Ok(vec![if is_singular { is_not_empty } else { json!({"$exists": true}) }]);
    };
    // WireMock compares the value's text, and takes null for no value.
    let spellings = |pattern: Value| match pattern["$exists"].as_bool() {
        Some(true) if is_singular => vec![json!({"$ne": null})],
        Some(false) if is_singular => vec![pattern, json!({"$eq": null})],
        Some(_) => vec![pattern],
        None => {
            let typed = pattern.as_str().and_then(|text| serde_json::from_str(text).ok());
            let typed = typed.filter(|value: &Value| value.is_number() || value.is_boolean());
            let of_result = |pattern| if is_singular { pattern } else { json!({"$contains": pattern}) };
            [pattern].into_iter().chain(typed).map(of_result).collect()
        }
    };
    Ok(matcher::choices(inner)?.into_iter().flat_map(spellings).collect())
}

/// For the filter `(@.PATH == VALUE)]` on the object at `start`.
fn comparison(start: &str, filter: &str) -> Option<(String, Value)> {
    let (path, operand) = filter.strip_prefix("(@")?.strip_suffix(")]")?.split_once("==")?;
    let value = match operand.trim().strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(text) => (!text.contains(['\'', '\\'])).then(|| text.into())?,
        None => serde_json::from_str(operand).ok()?,
    };
    let query = Some(format!("{start}{}", path.trim())).filter(|query| is_singular(query))?;
    Some((query, with_texts(&value, &|text| Ok(literal(text))).ok()?))
}
