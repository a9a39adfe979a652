//! JSON as people write it in a request: with comments, and with placeholders that stand in no string.

use super::credentials::is_name_of_secret_member;
use crate::value::Value;

/// In what [`parse`] gives, it starts each text that was a placeholder without quotes.
pub const WAS_BARE: char = '\u{F8FF}';
/// A number with fewer digits is a flag or a count, whatever its name.
const SHORTEST_PIN: usize = 4;

/// `None` unless it is an object or a list, whatever the values of its placeholders are.
pub fn parse(text: &str) -> Option<Value> {
    let (mut quoted, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find(['"', '{', '/']) {
        quoted += &rest[..at];
        rest = &rest[at..];
        let length = match rest.as_bytes() {
            [b'"', ..] => length_of_string(rest)?,
            [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => rest.find("*/")? + 2,
            [b'{', b'{', ..] => rest.find("}}")? + 2,
            _ => 1,
        };
        match rest.split_at(length).0 {
            comment if comment.len() > 1 && comment.starts_with('/') => quoted.push(' '),
            bare if bare.starts_with("{{") => quoted += &Value::from(format!("{WAS_BARE}{bare}")).to_string(),
            other => quoted += other,
        }
        rest = &rest[length..];
    }
    let parsed: Value = serde_json::from_str(&(quoted + rest)).ok()?;
    let is_whole = (parsed.is_object() || parsed.is_array()) && !text.contains(WAS_BARE);
    (is_whole && !has_key_with(&parsed, &["{{"])).then_some(parsed)
}

fn length_of_string(text: &str) -> Option<usize> {
    let mut letters = text.char_indices().skip(1);
    loop {
        match letters.next()? {
            (_, '\\') => _ = letters.next(),
            (at, '"') => return Some(at + 1),
            _ => {}
        }
    }
}

/// Whether a key at any depth contains one of `pieces`.
pub fn has_key_with(value: &Value, pieces: &[&str]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_key_with(item, pieces)),
        Value::Object(members) => members
            .iter()
            .any(|(key, member)| pieces.iter().any(|piece| key.contains(piece)) || has_key_with(member, pieces)),
        _ => false,
    }
}

/// Replaces each text, and each number that is a credential. `change` also gets the key that it stands under.
pub fn map_texts<E>(
    key: &str,
    value: &Value,
    change: &mut impl FnMut(&str, &str) -> Result<String, E>,
) -> Result<Value, E> {
    match value {
        Value::String(text) => change(key, text).map(Value::from),
        Value::Number(number) if is_name_of_secret_member(key) && number.to_string().len() >= SHORTEST_PIN => {
            change(key, &format!("{WAS_BARE}{number}")).map(Value::from)
        }
        Value::Array(items) => items.iter().map(|item| map_texts(key, item, change)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| Ok((key, map_texts(key, member, change)?))).collect()
        }
        scalar => Ok(scalar.clone()),
    }
}
