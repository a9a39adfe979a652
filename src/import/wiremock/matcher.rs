//! WireMock's matchers for one text, as patterns.

use itertools::Itertools;
use serde_json::json;

use super::scalar::is_set;
use super::unknown::{no_counterpart, refuse_other_keys};
use crate::source::Diagnostic;
use crate::template::literal;
use crate::value::{self, Value};

const KINDS: [&str; 9] =
    ["equalTo", "contains", "doesNotContain", "matches", "doesNotMatch", "absent", "and", "or", "not"];
const MOST_CHOICES: usize = 32;

/// A text matches if it fits any of them.
pub fn choices(matcher: &Value) -> Result<Vec<Value>, Diagnostic> {
    refuse_other_keys(matcher, &[&KINDS[..], &["caseInsensitive"]].concat())?;
    let Ok(kind) = KINDS.into_iter().filter(|kind| !matcher[kind].is_null()).exactly_one() else {
        return Err(Diagnostic::error("a matcher needs exactly one operator"));
    };
    let operand = &matcher[kind];
    let text = value::text(operand);
    let inner = || operand.as_array().into_iter().flatten().map(choices);
    let contains = || json!({"$contains": literal(&text)});
    let absent = json!({"$exists": false});
    Ok(match kind {
        "equalTo" if is_set(&matcher["caseInsensitive"]) => vec![whole_match(&format!("(?i){}", regex::escape(&text)))],
        "equalTo" => vec![literal(&text).into()],
        "contains" if text.is_empty() => vec![json!({"$exists": true})],
        "contains" => vec![contains()],
        "doesNotContain" => vec![json!({"$not": contains()}), absent],
        "matches" => vec![whole_match(&text)],
        "doesNotMatch" => vec![json!({"$not": whole_match(&text)}), absent],
        "absent" if is_set(operand) => vec![absent],
        "or" => inner().flatten_ok().try_collect()?,
        "and" => inner()
            .reduce(|left, right| each_pair(&left?, &right?, both))
            .ok_or_else(|| no_counterpart("and: []"))??,
        other => return Err(no_counterpart(other)),
    })
}

/// WireMock's expressions must match all of a text, and their dot takes line breaks too.
pub fn whole_match(expression: &str) -> Value {
    if matches_anything(expression) {
        return json!({"$exists": true});
    }
    json!({"$regex": literal(&format!("(?s)^(?:{})$", with_ascii_classes(expression)))})
}

/// In Java, `\d` and `\w` take only ASCII.
fn with_ascii_classes(expression: &str) -> String {
    let classes = [(r"\d", "[0-9]"), (r"\D", "[^0-9]"), (r"\w", "[0-9A-Za-z_]"), (r"\W", "[^0-9A-Za-z_]")];
    let respelt =
        |piece: &str| classes.iter().fold(piece.to_owned(), |piece, (class, ascii)| piece.replace(class, ascii));
    expression.split(r"\\").map(respelt).join(r"\\")
}

pub fn matches_anything(expression: &str) -> bool {
    matches!(expression.trim_start_matches('^').trim_end_matches('$'), ".*" | "(.*)")
}

pub fn limit_choices(count: usize) -> Result<(), Diagnostic> {
    if count > MOST_CHOICES {
        return Err(Diagnostic::error(format!("it would need more than {MOST_CHOICES} fixtures")));
    }
    Ok(())
}

pub fn each_pair(
    left: &[Value],
    right: &[Value],
    join: impl Fn(Value, Value) -> Result<Value, Diagnostic>,
) -> Result<Vec<Value>, Diagnostic> {
    limit_choices(left.len() * right.len())?;
    left.iter().cloned().cartesian_product(right.iter().cloned()).map(|(left, right)| join(left, right)).collect()
}

/// A pattern that holds where both do. A map has each operator once, so a second one goes under two negations.
pub fn both(left: Value, right: Value) -> Result<Value, Diagnostic> {
    let as_operators = |pattern: Value| match pattern {
        Value::Object(members) if members.keys().all(|key| key.starts_with('$')) => Ok(members),
        Value::Object(_) | Value::Array(_) => {
            Err(Diagnostic::error("two of its matchers for one value cannot be joined"))
        }
        plain => Ok([("$eq".to_owned(), plain)].into_iter().collect()),
    };
    let (mut left, right) = (as_operators(left)?, as_operators(right)?);
    if !right.keys().any(|key| left.contains_key(key)) {
        left.extend(right);
    } else if let Some(own) = left.insert("$not".to_owned(), json!({"$not": right})) {
        let inner =
            own.get("$not").ok_or_else(|| Diagnostic::error("two of its negative matchers cannot be joined"))?;
        left["$not"]["$not"] = both(inner.clone(), left["$not"]["$not"].take())?;
    }
    Ok(left.into())
}
