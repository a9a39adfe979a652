//! A message as plain data, under the keys that fixtures have, and without what is volatile.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::segment::InnerStar;
use super::{Route, View};
use crate::message::grpc::{self, Code};
use crate::message::{FORM_TYPE, Status, Unreadable, essence, is_json, is_volatile};
use crate::schema::{MethodDescriptor, Spelling};
use crate::source::Diagnostic;
use crate::value::{Map, Path, Segment, Value};

const ROOTS: [&str; 8] = ["json", "query", "headers", "trailers", "form", "text", "base64", "messages"];

type Members = Vec<(&'static str, Value)>;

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
    // A gRPC field can be spelt either way.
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
    /// `method` is that of a gRPC call.
    pub fn parts(&self, method: Option<&MethodDescriptor>) -> Result<Map, Unreadable> {
        let mut parts = Map::new();
        parts.extend(self.response.map(|response| match response.status {
            Status::Http(code) => ("status".to_owned(), code.into()),
            other => ("status".to_owned(), other.to_string().into()),
        }));
        parts.extend(self.request.map(|head| ("query".to_owned(), by_name(head.query()))));
        let media_type = self.headers.first("content-type").unwrap_or_default();
        let (body, is_type_implied) = match method {
            Some(method) => (self.grpc_body(method)?, true),
            None => self.http_body(&media_type)?,
        };
        let is_steady = |(name, value): &(&str, std::borrow::Cow<str>)| match (*name, &**value) {
            ("content-type", _) => !is_type_implied,
            ("accept", "*/*") | ("accept-language", "*") => false,
            _ => !is_volatile(name),
        };
        // A gRPC answer that is only a status has its trailers among its headers.
        let is_status_only = self.headers.iter().take(self.headers.leading()).any(|(name, _)| name == "grpc-status");
        let leading = if is_status_only { 0 } else { self.headers.leading() };
        parts.insert("headers".to_owned(), by_name(self.headers.iter().take(leading).filter(is_steady)));
        parts.insert("trailers".to_owned(), by_name(self.headers.iter().skip(leading).filter(is_steady)));
        parts.extend(body.into_iter().map(|(key, value)| (key.to_owned(), value)));
        Ok(stripped(parts, &[]))
    }

    /// Also gives whether its key says all that the media type does.
    fn http_body(&self, media_type: &str) -> Result<(Members, bool), Unreadable> {
        let bytes = self.bytes()?;
        let kind = essence(media_type);
        let is_request = self.request.is_some();
        let is_plain = |implied| media_type == implied || is_request && kind == implied;
        let (key, value, is_implied) = match (str::from_utf8(bytes), self.json()) {
            _ if bytes.is_empty() => return Ok((Vec::new(), is_request)),
            (_, Ok(json)) if is_json(&kind) || is_request && (json.is_object() || json.is_array()) => {
                ("json", json.clone(), is_plain("application/json"))
            }
            (Ok(_), _) if is_request && kind == FORM_TYPE => ("form", by_name(form_urlencoded::parse(bytes)), true),
            (Ok(text), _) if text == self.text()? => ("text", text.into(), is_plain("text/plain; charset=utf-8")),
            _ => ("base64", BASE64_STANDARD.encode(bytes).into(), false),
        };
        Ok((vec![(key, value)], is_implied || is_request && kind.starts_with("multipart/")))
    }

    fn grpc_body(&self, method: &MethodDescriptor) -> Result<Members, Unreadable> {
        let is_stream =
            if self.request.is_some() { method.is_client_streaming() } else { method.is_server_streaming() };
        let is_ok = self.response.is_none_or(|response| response.status == Status::Grpc(Code::OK));
        let content = match self.messages(Spelling::Sparse)? {
            Value::Array(none) if none.is_empty() && !is_ok => {
                grpc::status_text(self.headers).map(|text| ("text", text.into()))
            }
            messages if is_stream => Some(("messages", messages)),
            _ => Some(("json", self.spelt(Spelling::Sparse)?)).filter(|_| is_ok),
        };
        Ok(content.into_iter().chain(self.details(Spelling::Sparse).map(|details| ("details", details))).collect())
    }
}

/// Sorted by name. A name that came more than once has a list.
fn by_name(pairs: impl Iterator<Item = (impl Into<String>, impl Into<Value>)>) -> Value {
    let mut grouped = BTreeMap::<String, Vec<Value>>::new();
    for (name, value) in pairs {
        grouped.entry(name.into()).or_default().push(value.into());
    }
    grouped
        .into_iter()
        .map(|(name, mut values)| (name, if values.len() == 1 { values.remove(0) } else { values.into() }))
        .collect()
}
