//! Tells a key that an object lacks from one that it has under another spelling, or in another place.

use super::truth::Doubt;
use super::{Pattern, Rule};
use crate::source::is_slip;
use crate::value::{Map, Path, Value};

/// `pattern` is that of `key` among `fields`.
pub fn doubt_of_missing(key: &str, pattern: &Pattern, fields: &[(String, Pattern)], object: &Map) -> Option<Doubt> {
    let is_unlisted = |other: &&String| !fields.iter().any(|(listed, _)| listed == *other);
    if is_path_into(key, object) {
        Some(Doubt::DottedKey)
    } else if pattern.asks_for_existence() {
        None
    } else if object.keys().filter(is_unlisted).any(|other| is_slip(key, other)) {
        Some(Doubt::NearKey)
    } else {
        let leads_the_way = matches!(pattern.0.rule, Rule::Fields(_));
        (leads_the_way && object.values().any(|member| has_key(member, key))).then_some(Doubt::DeeperKey)
    }
}

/// Whether a key such as `user.role` leads to a value when it is read as a path.
fn is_path_into(key: &str, object: &Map) -> bool {
    let Some(end) = key.find(['.', '[']) else { return false };
    let rest = Path::dotted(key[end..].strip_prefix('.').unwrap_or(&key[end..]));
    object.get(&key[..end]).zip(rest).is_some_and(|(first, rest)| rest.find(first).is_some())
}

/// At any depth.
pub fn has_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Object(members) => members.contains_key(key) || members.values().any(|member| has_key(member, key)),
        Value::Array(items) => items.iter().any(|item| has_key(item, key)),
        _ => false,
    }
}
