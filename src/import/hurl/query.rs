//! Hurl's queries and filters: what a capture or an assert looks at.

use serde_json::json;

use super::syntax::HurlValue;
use super::variables::FileVariables;
use crate::import::expectations::is_singular;
use crate::value::Value;

/// Those that a filter reads by itself.
const KNOWN_TIME_FORMATS: [&str; 3] = ["%+", "%Y-%m-%d", "%a, %d %b %Y %H:%M:%S GMT"];
pub const LIST_FILTERS: [&str; 4] = ["count", "nth", "first", "last"];

pub struct HurlQuery {
    /// The keys of `expect` that lead to its pattern. Empty if there are none.
    pub way: Vec<String>,
    pub source: QuerySource,
    /// Whether it gives a list here also for one hit, where Hurl gives that hit.
    pub is_selection: bool,
    /// Whether Hurl has a text for it, also where that spells a number.
    is_text: bool,
}

pub enum QuerySource {
    /// The long form of a capture.
    Capture(Value),
    Variable(String),
}

impl HurlQuery {
    fn new(way: &[&str], capture: Value) -> Self {
        Self {
            way: way.iter().map(|key| (*key).to_owned()).collect(),
            source: QuerySource::Capture(capture),
            is_selection: false,
            is_text: false,
        }
    }

    fn of_text(way: &[&str], capture: Value) -> Self {
        Self { is_text: true, ..Self::new(way, capture) }
    }

    pub fn gives_text(&self) -> bool {
        matches!(&self.source, QuerySource::Capture(capture) if capture.get("xpath").or(capture.get("regex")).is_some())
    }

    /// What a variable holds in the place of a missing value. In JSON, null is a value.
    pub fn stand_in(&self) -> Value {
        if self.way.first().is_some_and(|key| key == "paths") { "(no value)".into() } else { Value::Null }
    }

    /// Hurl compares no text with a number, and no set of nodes with a text. A pattern would.
    pub fn is_of_other_type_than(&self, pattern: &Value) -> bool {
        let pattern = pattern.get("$not").unwrap_or(pattern);
        let is_of_nodes = matches!(&self.way[..], [kind, query] if kind == "xpath" && query.starts_with('/'));
        let is_other = |(operator, operand): (&String, &Value)| match operator.as_str() {
            "$exists" | "$len" => false,
            "$is" => self.is_text && !["string", "array"].map(Value::from).contains(operand),
            _ => self.is_text && (operand.is_number() || operand.is_boolean()) || is_of_nodes && operand.is_string(),
        };
        pattern.as_object().into_iter().flatten().any(is_other)
    }

    pub fn of_body() -> Self {
        Self::of_text(&["text"], json!({"from": "text"}))
    }

    pub fn of_header(name: &str) -> Self {
        Self::of_text(&["headers", name], json!({"from": format!("headers.{name}")}))
    }
}

/// Also gives the filters that follow it.
pub fn read<'a>(words: &'a [HurlValue], variables: &mut FileVariables) -> Option<(HurlQuery, &'a [HurlValue])> {
    let (HurlValue::Word(name), rest) = words.split_first()? else { return None };
    let from = HurlQuery::new;
    match name.as_str() {
        "status" | "duration" => return Some((from(&[name], json!({"from": name})), rest)),
        // As a filter of the body, a query means the same.
        "body" if is_word(rest.first(), &["jsonpath", "xpath", "regex"]) => return read(rest, variables),
        "bytes"
            if is_word(rest.first(), &["decode", "charsetDecode"])
                && plain(rest.get(1)?)?.eq_ignore_ascii_case("utf-8") =>
        {
            return Some((HurlQuery::of_body(), &rest[2..]));
        }
        "body" => return Some((HurlQuery::of_body(), rest)),
        // A count of bytes is not one of characters.
        "bytes" if rest.is_empty() => return Some((HurlQuery::of_body(), rest)),
        _ => {}
    }
    let (argument, rest) = rest.split_first()?;
    let text = plain(argument)?;
    let query = match name.as_str() {
        "header" => HurlQuery::of_header(&text),
        "jsonpath" => {
            let is_selection = !is_singular(&text)?;
            HurlQuery { is_selection, ..from(&["paths", &text], json!({"from": text})) }
        }
        "xpath" => from(&["xpath", &text], json!({"xpath": text})),
        "regex" => HurlQuery::of_text(&[], json!({"from": "text", "regex": text})),
        "cookie" => HurlQuery {
            is_text: !text.to_lowercase().ends_with("[max-age]"),
            ..from(&[], json!({"from": "headers.set-cookie", "regex": cookie_expression(&text)?}))
        },
        "variable" => HurlQuery {
            way: Vec::new(),
            source: QuerySource::Variable(variables.note_question(&text)),
            is_selection: false,
            is_text: false,
        },
        _ => return None,
    };
    Some((query, rest))
}

/// A capture sees several headers as the JSON of their list.
fn cookie_expression(query: &str) -> Option<String> {
    let (name, attribute) = query.trim_end_matches(']').split_once('[').unwrap_or((query, "Value"));
    let start = format!(r#"(?:^|\["|",")\s*{}="#, regex::escape(name));
    match attribute.to_lowercase().as_str() {
        "value" => Some(format!(r#"{start}([^;"]*)"#)),
        other => Some(format!(r#"{start}[^"]*?;\s*(?i:{})\b=?([^;"]*)"#, regex::escape(other))),
    }
}

/// The steps that put the variable `name` through the filters.
pub fn filtered(name: &str, mut filters: &[HurlValue]) -> Option<Vec<Value>> {
    let mut steps = Vec::new();
    while let [HurlValue::Word(filter), rest @ ..] = filters {
        let (after, taken) = match (filter.as_str(), rest) {
            ("count", _) => (" | len".to_owned(), 0),
            ("toInt", _) => (" | int".to_owned(), 0),
            ("toFloat", _) => (" | number".to_owned(), 0),
            ("toString", _) => (" | text".to_owned(), 0),
            ("toDate", [format, ..]) if KNOWN_TIME_FORMATS.contains(&plain(format)?.as_str()) => {
                (" | plus: 0s".to_owned(), 1)
            }
            ("dateFormat" | "format", [format, ..]) => (format!(" | format: {}", Value::from(plain(format)?)), 1),
            ("first", _) => (".0".to_owned(), 0),
            ("last", _) => (".[-1]".to_owned(), 0),
            ("nth", [HurlValue::Scalar(index), ..]) => (format!(".[{}]", index.as_i64()?), 1),
            ("regex", [expression, ..]) => (format!(" | regex: {}", Value::from(plain(expression)?)), 1),
            ("split", [separator, HurlValue::Word(nth), HurlValue::Scalar(index), ..]) if nth == "nth" => {
                let (separator, index) = (regex::escape(&plain(separator)?), index.as_u64()?);
                (
                    format!(
                        " | regex: {}",
                        Value::from(format!("(?s)^(?:.*?{separator}){{{index}}}(.*?)(?:{separator}|$)"))
                    ),
                    3,
                )
            }
            _ => return None,
        };
        // `len` would also count a text or an object, which Hurl refuses to.
        steps.extend((filter == "count").then(|| json!({"check": {name: {"$is": "array"}}})));
        steps.push(json!({"set": {name: format!("{{{{{name}{after}}}}}")}}));
        filters = &rest[taken..];
    }
    filters.is_empty().then_some(steps)
}

fn plain(argument: &HurlValue) -> Option<String> {
    match argument {
        HurlValue::Text(text) => text.as_plain(),
        HurlValue::Regex(expression) => Some(expression.clone()),
        _ => None,
    }
}

pub fn is_word(value: Option<&HurlValue>, words: &[&str]) -> bool {
    matches!(value, Some(HurlValue::Word(word)) if words.contains(&word.as_str()))
}
