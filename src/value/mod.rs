//! JSON values with exact numbers.

mod decimal;
mod partial;
mod path;
mod unparsed;
mod yaml;

use std::borrow::Cow;
use std::time::Duration;

pub use decimal::Decimal;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
pub use partial::members_in;
pub use path::{Path, Segment};
use serde::de::IgnoredAny;
pub use serde_json::{Number, Value};
pub use unparsed::UnparsedJson;
pub use yaml::{Style, flow, to_yaml};

pub type Map = serde_json::Map<String, Value>;

/// Equality in which numbers count by value and keys have no order. `==` on [`Value`] compares numbers by spelling.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => match left.as_i64().zip(right.as_i64()) {
            Some((left, right)) => left == right,
            None => left == right || Decimal::of(left) == Decimal::of(right),
        },
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| equal(left, right)))
        }
        _ => left == right,
    }
}

/// Valid JSON without the spaces between its tokens. It is not built, so `None` also for JSON with an escape in it.
pub fn without_spaces(json: &[u8]) -> Option<String> {
    let json = str::from_utf8(json).ok().filter(|json| !json.contains('\\'))?;
    serde_json::from_str::<IgnoredAny>(json).ok()?;
    let (mut compact, mut is_in_text) = (json.as_bytes().to_vec(), false);
    compact.retain(|&byte| {
        is_in_text ^= byte == b'"';
        is_in_text || !byte.is_ascii_whitespace()
    });
    String::from_utf8(compact).ok()
}

/// JSON text with the keys of every object sorted.
pub fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// A string as it is, and anything else as compact JSON.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

/// The number or boolean that `text` spells in JSON.
pub fn scalar_in(text: &str) -> Option<Value> {
    match text {
        "true" => Some(Value::Bool(true)),
        "false" => Some(Value::Bool(false)),
        _ => text.parse().ok().map(Value::Number),
    }
}

/// A number as people write it, where a plus sign, leading zeros and a bare point are fine. Digits are kept.
pub fn number_in(text: &str) -> Option<Number> {
    let (sign, unsigned) = match text.strip_prefix('-') {
        Some(rest) => ("-", rest),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    // Most texts are words, which this spares the searches below.
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.len() + fraction.len() == 0 || !whole.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let whole = Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{sign}{whole}{point}{fraction}{exponent}").parse().ok()
}

/// All but null, false, 0 and the empty text, as in JavaScript.
pub fn is_truthy(value: &Value) -> bool {
    ![Value::Null, false.into(), 0.into(), "".into()].iter().any(|falsy| equal(falsy, value))
}

pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DurationError {
    /// Also one that is negative, or longer than a year.
    #[error("`{0}` is not a duration such as 250ms, 2s or 1m30s")]
    Invalid(String),
}

/// Reads `250ms`, `1.5s` or `1h30m`.
pub fn duration_in(text: &str) -> Result<Duration, DurationError> {
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
    let signed = if text == "0" { Ok(jiff::SignedDuration::ZERO) } else { text.parse() };
    signed
        .ok()
        .and_then(|signed| Duration::try_from(signed).ok())
        .filter(|duration| *duration <= LONGEST)
        .ok_or_else(|| DurationError::Invalid(text.to_owned()))
}

/// RFC 3339, a date, or the form of HTTP's headers. One without an offset is in UTC.
pub fn time_in(text: &str) -> Option<Timestamp> {
    let without_offset = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let of_http = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    text.parse().ok().or_else(without_offset).or_else(of_http)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn equality_ignores_key_order_and_number_spelling_only() {
        let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        assert!(equal(&parse(r#"{"a":7.50,"b":[1e2]}"#), &parse(r#"{"b":[100],"a":7.5}"#)));
        assert!(!equal(&parse("9007199254740993"), &parse("9007199254740992")));
        assert!(!equal(&json!([1, 2]), &json!([2, 1])));
        assert!(!equal(&json!({"a": 1}), &json!({"a": 1, "b": null})));
        assert!(!equal(&json!(1), &json!("1")));
    }

    #[test]
    fn only_the_spaces_between_tokens_go() {
        let value = json!({"a b": [1, " é, ", {}], "": null});
        assert_eq!(without_spaces(format!(" {value:#}\r\n").as_bytes()), Some(value.to_string()));
        for other in ["", "1 2", "[1,]", r#""a \" b""#] {
            assert_eq!(without_spaces(other.as_bytes()), None, "{other}");
        }
    }

    #[test]
    fn numbers_are_read_as_people_write_them() {
        let read = |text| number_in(text).map(|number| number.to_string());
        assert_eq!(read("+007.50").as_deref(), Some("7.50"));
        assert_eq!(read("-.5").as_deref(), Some("-0.5"));
        for other in ["", ".", "-", "1.2.3", "e5", "1,5", "--1", "1e"] {
            assert_eq!(read(other), None, "{other}");
        }
    }
}
