//! E2Engine's patterns, which all compare whole values.

use super::Generation;
use super::values::{self, filled, json_text, message_map};
use crate::formats::reader::{Field, Table};
use crate::formats::syntax::{Data, Node};
use crate::pattern::{Check, Comparison, Pattern, RequestSpec, RouteSpec, Rule, Subject};
use crate::source::Span;
use crate::value::{Map, Value};

#[derive(Clone, Copy)]
enum Matcher<'a> {
    Equals(Field<'a>),
    Exists,
    NonEmpty,
}

/// Where a request pattern stands. In the first generation, what a fixture leaves out must be empty.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Fixture,
    Call,
}

pub fn is_operation(node: &Node) -> bool {
    let operator = node.get("operator").and_then(Node::as_text);
    matches!(operator, Some("equals" | "exists" | "nonempty"))
        && node.entries().iter().all(|entry| matches!(&*entry.key, "operator" | "value"))
}

fn matcher(field: Field) -> Option<Matcher> {
    let string = |field: Field<'_>| match field.node.data {
        Data::Text(_) => Some(()),
        _ => field.refuse(format!("a matcher's value is a string, not {}", field.node.type_name()), "put it in quotes"),
    };
    if !field.node.is_map() {
        return string(field).map(|()| Matcher::Equals(field));
    }
    if field.node.get("operator").is_none() {
        return field
            .refuse("a matcher is a string or has an `operator`", r#"write JSON inside a string, as in '{"id": 7}'"#);
    }
    let table = field.table(&[&["operator", "value"]])?;
    let operators = [("equals", None), ("exists", Some(Matcher::Exists)), ("nonempty", Some(Matcher::NonEmpty))];
    match table.required("operator", |operator| operator.choice("an operator", &operators))? {
        None => table.required("value", |value| string(value).map(|()| Matcher::Equals(value))),
        Some(bare) => {
            table.forbid("value", "goes with the operator `equals` only");
            Some(bare)
        }
    }
}

fn same_values(mut values: Vec<String>, span: &Span) -> Pattern {
    values.sort();
    if values.is_empty() {
        return Pattern::new(Rule::Exists(false), span);
    }
    let each = values.iter().map(|value| Pattern::equal_to(value.as_str(), span));
    match values.as_slice() {
        [only] => Pattern::equal_to(only.as_str(), span),
        _ => Pattern::new(Rule::Unordered(each.collect()), span).labelled(values.join(",")),
    }
}

fn matcher_list(field: Field, spell: impl Fn(String) -> String) -> Option<Pattern> {
    let matchers = field.each(matcher);
    let span = field.span();
    let values: Vec<_> = matchers
        .iter()
        .filter_map(|matcher| if let Matcher::Equals(value) = matcher { value.string() } else { None })
        .map(spell)
        .collect();
    match matchers.as_slice() {
        [] if matches!(&field.node.data, Data::List(items) if items.is_empty()) => {
            field.refuse("the list is empty", "list a value")
        }
        [Matcher::Exists] => Some(Pattern::new(Rule::Exists(true), span).labelled("exists")),
        [Matcher::NonEmpty] => {
            Some(Pattern::new(Rule::Contains(Pattern::compare(Comparison::Ne, "", span)), span).labelled("nonempty"))
        }
        all if all.len() == values.len() => Some(same_values(values, span)),
        _ => field.refuse("`exists` and `nonempty` stand alone in their list", "keep one operator"),
    }
}

fn has_bytes(field: &str, span: &Span) -> Check {
    Check::new(field, Subject::Size, Pattern::compare(Comparison::Gt, 0, span).labelled("nonempty"))
}

/// Unlike a body, a matcher's value cannot be left out by being empty.
fn json_value(field: Field) -> Option<Value> {
    if field.text()?.is_empty() {
        field.refuse("this is not valid JSON: it is empty", "write `{}` or remove it")
    } else {
        json_text(field)
    }
}

impl Generation {
    /// `key` is `headers` or `metadata`.
    pub fn headers(self, table: Table, key: &str) -> Vec<Check> {
        table.or_empty(key, |headers| {
            headers.entries(|entry, values| {
                let spell = |value| if key == "metadata" { super::values::on_wire(&entry.key, value) } else { value };
                let pattern = match self {
                    Self::First => same_values(values.each(|value| value.string().map(spell)), values.span()),
                    Self::Later => matcher_list(values, spell)?,
                };
                Some(Check::new(format!("{key}.{}", entry.key), Subject::Header(entry.key.clone()), pattern))
            })
        })
    }

    pub fn body_check(self, table: Table) -> Option<Check> {
        let (key, field) = table.either(self.body_keys())?;
        let json = |pattern| Check::new("body", Subject::whole_json(), pattern);
        if self == Self::First {
            return Some(json(Pattern::equal_to(json_text(field)?, field.span())));
        }
        let is_json = |name: &str| json(Pattern::new(Rule::Exists(true), field.span()).labelled(name));
        Some(match (key, matcher(field)?) {
            ("body", Matcher::Equals(text)) => {
                Check::new("body", Subject::Text, Pattern::equal_to(text.text()?, field.span()))
            }
            ("body", Matcher::NonEmpty) => has_bytes("body", field.span()),
            ("body", Matcher::Exists) => return None,
            (_, Matcher::Equals(text)) => json(Pattern::equal_to(json_value(text)?, field.span())),
            (_, Matcher::Exists) => is_json("exists"),
            (_, Matcher::NonEmpty) => is_json("nonempty"),
        })
    }

    pub fn message_check(self, table: Table) -> Option<Check> {
        let field = table.get("message")?;
        let message = match self {
            Self::First => message_map(field)?,
            Self::Later => match matcher(field)? {
                Matcher::Equals(text) => json_value(text)?,
                Matcher::NonEmpty => return Some(has_bytes("message", field.span())),
                Matcher::Exists => return field.refuse("a message always exists", "use `nonempty`, or leave it out"),
            },
        };
        Some(Check::new("message", Subject::whole_json(), Pattern::equal_to(message, field.span())))
    }

    pub fn http_request(self, field: Field, place: Place) -> Option<RequestSpec> {
        let is_strict = self == Self::First && place == Place::Fixture;
        let table = field.table_of_checks(&[
            &["method", "path", "headers"],
            self.body_keys(),
            if is_strict { &[] } else { &["query"] },
        ])?;
        let method = table.required("method", values::method);
        let target = table.required("path", values::path);
        let mut checks = table.or_empty("query", |query| {
            query.entries(|entry, values| {
                let pattern = same_values(values.each(Field::string), values.span());
                Some(Check::new(format!("query.{}", entry.key), Subject::Query(entry.key.clone()), pattern))
            })
        });
        checks.extend(self.headers(table, "headers"));
        let body = self.body_check(table);
        let no_body = || Check::new("body", Subject::Text, Pattern::equal_to("", field.span()).labelled("empty"));
        checks.extend(body.or_else(|| is_strict.then(no_body)));

        let target = target?;
        let (path, query) = target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
        if is_strict {
            let whole = Subject::parameters(query.unwrap_or_default());
            checks
                .insert(0, Check::new("query", Subject::WholeQuery, Pattern::equal_to(whole, table.key_span("path"))));
        } else if query.is_some() {
            return table.get("path")?.refuse("this path cannot hold a query", "move it under `query`");
        }
        // Only the first generation's fixtures hold a URL. Elsewhere the path is plain text.
        let path = if is_strict { crate::message::percent_decoded(path).into_owned() } else { path.to_owned() };
        Some(RequestSpec { route: RouteSpec::ExactHttp { method: method?, path }, checks, span: field.span().clone() })
    }

    /// `may_be_unknown` allows a method that the schema lacks, unless there is a message to compare.
    pub fn grpc_request(self, field: Field, place: Place, may_be_unknown: bool) -> Option<RequestSpec> {
        let is_strict = self == Self::First && place == Place::Fixture;
        let table =
            field.table_of_checks(&[&["method", "message"], if is_strict { &[] } else { &["service", "metadata"] }])?;
        let service = if is_strict { Some("") } else { table.required("service", filled) };
        let name = table.required("method", filled);
        let mut checks = self.headers(table, "metadata");
        let empty = || Check::new("message", Subject::whole_json(), Pattern::equal_to(Map::new(), field.span()));
        let message = self.message_check(table).or_else(|| is_strict.then(empty));
        let route = RouteSpec::Grpc {
            method: format!("{}/{}", service?, name?).trim_start_matches('/').to_owned(),
            span: table.get("method")?.span().clone(),
            may_be_unknown: may_be_unknown && message.is_none(),
        };
        checks.extend(message);
        Some(RequestSpec { route, checks, span: field.span().clone() })
    }
}
