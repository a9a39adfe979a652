//! Pieces of steps, as every importer writes them.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::json;

use super::credentials::is_name_of_secret;
use crate::formats::METHODS;
use crate::mask::MASK;
use crate::source::Span;
use crate::template::{Template, literal, root_of};
use crate::value::{Map, Value};

/// A name and the value that it is given, in any of the usual notations.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static NAMED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#"([\w-]+)(?:\\?["']?\s*,\s*(?:"?value"?\s*:\s*)?|\\?["']?\s*[:=]+\s*)\\?["'`]([^"'`\n]+?)\\?["'`]"#;
    Regex::new(&format!(r"{quoted}|\b(Bearer|Basic) +([\w.~+/=-]+)|([\w-]+)=([\w.~+/%-]+)")).unwrap()
});

pub fn request_step(method: &str, url: String) -> Value {
    if METHODS.contains(&method) { json!({method: url}) } else { json!({"method": method, "url": url}) }
}

/// The start of a fixture's `when`.
pub fn route_pattern(method: &str, path: String) -> Value {
    if METHODS.contains(&method) { json!({method: path}) } else { json!({"method": method, "path": path}) }
}

/// For a source that checks no status.
pub fn any_status() -> Value {
    json!({"$gte": 100})
}

/// It has the original text, without the values that look like credentials.
pub fn todo_step(original: &str) -> Value {
    let mask = |found: &Captures| {
        let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
        match groups.next().zip(groups.next()) {
            Some((name, text)) if is_name_of_secret(name) || matches!(name, "Bearer" | "Basic") => {
                found[0].rsplit_once(text).map_or(MASK.to_owned(), |(before, after)| format!("{before}{MASK}{after}"))
            }
            _ => found[0].to_owned(),
        }
    };
    json!({"todo": NAMED_VALUE.replace_all(original, mask)})
}

/// A name that comes again makes a list.
pub fn add_named(named: &mut Value, name: &str, member: impl Into<Value>) {
    match &mut named[name] {
        slot @ Value::Null => *slot = member.into(),
        Value::Array(earlier) => earlier.push(member.into()),
        earlier => *earlier = json!([earlier.take(), member.into()]),
    }
}

/// A value in which no text is taken for a template.
pub fn literal_value(value: &Value) -> Value {
    match value {
        Value::String(text) => literal(text).into(),
        Value::Array(items) => items.iter().map(literal_value).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key, literal_value(member))).collect(),
        scalar => scalar.clone(),
    }
}

/// The variables that the placeholders in `value` read.
pub fn names_read_by(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if text.contains("{{") => {
            let template = Template::parse(text, &Span::of_argument(text));
            template.iter().flat_map(Template::placeholders).map(|used| root_of(&used.name).to_owned()).collect()
        }
        Value::Array(items) => items.iter().flat_map(names_read_by).collect(),
        Value::Object(members) => members.values().flat_map(names_read_by).collect(),
        _ => Vec::new(),
    }
}

/// A secret whose environment variable is not set is empty, and no answer may be compared with that.
pub fn require_compared_secrets(steps: &mut Value, is_from_environment: impl Fn(&str) -> bool) {
    let compared = names_in_checks(steps).into_iter().filter(|name| is_from_environment(name));
    let are_given: Map = compared.map(|name| (name, json!({"$ne": ""}))).collect();
    if let Some(steps) = steps.as_array_mut().filter(|_| !are_given.is_empty()) {
        steps.insert(0, json!({"name": "these come from the environment", "check": are_given}));
    }
}

fn names_in_checks(steps: &Value) -> Vec<String> {
    let of_step = |step: &Value| {
        let own = ["expect", "check"].map(|key| names_read_by(&step[key])).concat();
        [own, ["then", "else", "do"].map(|key| names_in_checks(&step[key])).concat()].concat()
    };
    steps.as_array().into_iter().flatten().flat_map(of_step).collect()
}

pub fn has_header(step: &Value, name: &str) -> bool {
    step["headers"].as_object().is_some_and(|headers| headers.keys().any(|other| other.eq_ignore_ascii_case(name)))
}
