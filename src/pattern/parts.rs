//! A message as plain data, under the keys that fixtures have, and without what is volatile.

use super::segment::InnerStar;
use super::view::by_name;
use super::{Route, Spelt, View};
use crate::message::{Unreadable, is_volatile};
use crate::source::Diagnostic;
use crate::value::{Map, Path, Segment, Value};

const ROOTS: [&str; 8] = ["json", "query", "headers", "trailers", "form", "text", "base64", "messages"];

/// A service's `ignore`.
#[derive(Debug, Default)]
pub struct Ignored {
    /// The keys that lead to each. `*` is any key or item.
    of_requests: Vec<Vec<String>>,
    of_responses: Vec<Vec<String>>,
    /// Paths with `{name}` for a volatile segment.
    pub routes: Vec<(String, Route)>,
}

impl Ignored {
    pub fn add(&mut self, written: &str) -> Result<(), Diagnostic> {
        if written.starts_with('/') {
            self.routes.push((written.to_owned(), Route::parse(None, written, InnerStar::Wildcard)));
            return Ok(());
        }
        let of_response = written.strip_prefix("response.");
        let text = of_response.or(written.strip_prefix("request.")).unwrap_or(written).replace("[*]", ".*");
        let text = text.strip_prefix('$').map_or(text.clone(), |rest| format!("json{rest}"));
        let key = |segment| match segment {
            Segment::Key(key) | Segment::Word(key) => key,
            Segment::Index(index) => index.to_string(),
        };
        let keys = match text.split_once('.') {
            Some((root @ ("headers" | "trailers"), name)) => Some(vec![root.to_owned(), name.to_lowercase()]),
            Some((root @ ("query" | "form"), name)) => Some(vec![root.to_owned(), name.to_owned()]),
            _ => Path::dotted(&text).map(|path| path.0.into_iter().map(key).collect()),
        };
        let help =
            "use `json.PATH`, `query.NAME`, `headers.NAME`, `form.NAME`, `text`, or a path with `{name}` segments";
        let keys = keys.filter(|keys| ROOTS.contains(&&*keys[0]));
        let keys =
            keys.ok_or_else(|| Diagnostic::error(format!("`{written}` is not a part of a message")).help(help))?;
        let list = if of_response.is_some() { &mut self.of_responses } else { &mut self.of_requests };
        list.push(keys);
        Ok(())
    }

    pub fn strip_request(&self, parts: Map) -> Map {
        stripped(parts, &self.of_requests)
    }

    pub fn strip_response(&self, parts: Map) -> Map {
        stripped(parts, &self.of_responses)
    }
}

fn stripped(parts: Map, paths: &[Vec<String>]) -> Map {
    let mut whole = Value::from(parts);
    for keys in paths {
        remove(&mut whole, keys);
    }
    let Value::Object(mut parts) = whole else { return Map::new() };
    parts.retain(|key, part| key == "json" || part.as_object().is_none_or(|named| !named.is_empty()));
    parts
}

/// An item of a list leaves [`IGNORED_ITEM`], so that the others keep their places.
fn remove(value: &mut Value, keys: &[String]) {
    let Some((wanted, rest)) = keys.split_first() else { return };
    // A field of a schema can be spelt either way.
    let plain = |key: &str| key.replace('_', "").to_lowercase();
    let fits = |key: &str| {
        wanted == "*" || wanted == key || key.contains('_') && plain(key) == plain(wanted) && !wanted.contains('_')
    };
    match value {
        Value::Object(members) if rest.is_empty() => members.retain(|key, _| !fits(key)),
        Value::Object(members) => {
            for (_, member) in members.iter_mut().filter(|(key, _)| fits(key)) {
                remove(member, rest);
            }
        }
        Value::Array(items) => {
            for (_, item) in items.iter_mut().enumerate().filter(|(place, _)| fits(&place.to_string())) {
                if rest.is_empty() { *item = IGNORED_ITEM.into() } else { remove(item, rest) }
            }
        }
        _ => {}
    }
}

pub const IGNORED_ITEM: &str = "\0ignored";

impl View<'_> {
    pub fn parts(&self) -> Result<Map, Unreadable> {
        let mut parts = Map::new();
        parts.extend(self.response.map(|response| ("status".to_owned(), response.status.to_value())));
        parts.extend(self.request.map(|head| ("query".to_owned(), by_name(head.query()))));
        let Spelt { members, implies_type, leading_headers } = self.codec.spell(self)?;
        let is_steady = |(name, value): &(&str, std::borrow::Cow<str>)| match (*name, &**value) {
            ("content-type", _) => !implies_type,
            ("accept", "*/*") | ("accept-language", "*") => false,
            _ => !is_volatile(name),
        };
        parts.insert("headers".to_owned(), by_name(self.headers.iter().take(leading_headers).filter(is_steady)));
        parts.insert("trailers".to_owned(), by_name(self.headers.iter().skip(leading_headers).filter(is_steady)));
        parts.extend(members.into_iter().map(|(key, value)| (key.to_owned(), value)));
        Ok(stripped(parts, &[]))
    }
}
