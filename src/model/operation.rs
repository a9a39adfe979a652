//! What the sweep needs to know of a call.

use crate::message::RequestHead;
use crate::template::ShortTag;
use crate::value::{Map, Value};

/// A call without the values that vary.
#[derive(Clone, Debug)]
pub struct CallOperation {
    pub name: String,
    /// A pattern for such calls, as a test file has it.
    pub when: Map,
}

/// What a call has done at its dependency.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Taken,
    None,
    /// Not yet, or not ever. With why.
    Unknown(String),
}

impl Effect {
    pub fn taken_if(is_taken: bool) -> Self {
        if is_taken { Self::Taken } else { Self::None }
    }
}

impl CallOperation {
    pub fn new(name: impl Into<String>, key: &str, pattern: impl Into<Value>) -> Self {
        Self { name: name.into(), when: Map::from_iter([(key.to_owned(), pattern.into())]) }
    }

    /// `route` is a path with `{name}` or `*` for what varies. Without one, the ids in the path are what varies.
    pub fn of_request(head: &RequestHead, route: Option<&str>) -> Self {
        let route = route.map_or_else(|| without_ids(head.raw_path(), '/'), str::to_owned);
        let mut operation = Self::new(format!("{} {route}", head.method), "method", head.method.as_str());
        operation.when.insert("path".to_owned(), route.into());
        operation
    }
}

/// With `{id}` for each piece between `separator`s that looks like an id.
pub fn without_ids(text: &str, separator: char) -> String {
    let pieces: Vec<_> = text.split(separator).map(|piece| if is_id(piece) { "{id}" } else { piece }).collect();
    pieces.join(separator.encode_utf8(&mut [0; 4]))
}

fn is_id(piece: &str) -> bool {
    let has_a_number =
        |word: &str| word.contains(|letter: char| letter.is_ascii_digit()) && !is_name_with_a_digit(word);
    piece.split(['-', '_', '.']).any(has_a_number)
        || piece.find('@').is_some_and(|place| place > 0)
        || ShortTag::all_in(piece.as_bytes()).next().is_some()
}

/// Such as `v2`, `v1beta1` and `oauth2`.
fn is_name_with_a_digit(word: &str) -> bool {
    let is_version = word.len() <= 10 && matches!(word.as_bytes(), [b'v', b'0'..=b'9', ..]);
    let stem = word.strip_suffix(|last: char| last.is_ascii_digit()).unwrap_or_default();
    is_version
        || stem.len() > 1 && stem.chars().all(char::is_alphabetic)
        || ["2fa", "s3", "i18n", "k8s"].contains(&word)
}

#[cfg(test)]
mod tests {
    use super::without_ids;

    #[test]
    fn ids_are_told_from_names() {
        let names = "/v1beta1/oauth2-callback/2fa/@scope/s3_files";
        assert_eq!(without_ids(names, '/'), names);
        let ids = "/17/order-3/ch_3Mt4/ann@example.test/0b9c6a3e-5d1f-4c2a-9e7b-8f6d4c3b2a19";
        assert_eq!(without_ids(ids, '/'), "/{id}".repeat(5));
    }
}
