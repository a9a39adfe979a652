//! Fixtures, and the request patterns that they share with expected calls.

use std::sync::Arc;

use super::parts::{self, METHODS};
use super::{fields, pattern};
use crate::formats::reader::{Field, Table};
use crate::formats::syntax::Entry;
use crate::message::percent_decoded;
use crate::model::{Fault, Fixture, Reply};
use crate::pattern::{Check, Ignored, InnerStar, RequestSpec, RouteSpec, Subject};
use crate::template::Placeholder;

pub const REQUEST: [&str; 17] = [
    "grpc",
    "method",
    "host",
    "url",
    "path",
    "headers",
    "query",
    "form",
    "text",
    "base64",
    "json",
    "paths",
    "messages",
    "xpath",
    "multipart",
    "graphql",
    "events",
];
const ANSWER: [&str; 5] = ["status", "headers", "trailers", "details", "error"];
const ANSWER_CONTENT: [&str; 6] = ["json", "text", "base64", "file", "messages", "events"];
const HANDLING: [&str; 4] = ["delay", "fault", "forward", "state"];

pub fn request(table: Table, inner_star: InnerStar) -> Option<RequestSpec> {
    let verb = table.either(&[&METHODS[..], &["grpc"]].concat());
    if let Some((verb, _)) = verb {
        for key in ["method", "path"] {
            table.forbid(key, &format!("cannot stand beside `{verb}`"));
        }
    }
    let span = table.span().clone();
    let (method, path) = match verb {
        Some(("grpc", method)) => {
            let checks = [address(table), fields::checks(table), pattern::checks(table, "message")].concat();
            let route =
                RouteSpec::Grpc { method: method.string()?, span: method.span().clone(), may_be_unknown: false };
            return Some(RequestSpec { route, checks, span });
        }
        Some((verb, path)) => (parts::method(verb, path), Some(path)),
        None => (table.read("method", |name| parts::method(name.text()?, name)), table.get("path")),
    };
    let mut checks = [address(table), fields::checks(table), pattern::checks(table, "body")].concat();
    let path = match path {
        Some(operators) if operators.node.entries().iter().any(|entry| entry.key.starts_with('$')) => {
            refuse_misreadings_of_path(operators);
            checks.insert(0, Check::new("path", Subject::Path, pattern::read(operators)?));
            None
        }
        Some(path) => Some(path.template()?),
        None => None,
    };
    if let Some(path) =
        path.as_ref().filter(|path| path.as_literal().is_some_and(|path| !path.starts_with('/') && path != "*"))
    {
        return table.0.reject(path.span.error("a path starts with `/`").help(format!("write `/{path}`")));
    }
    let route =
        if method.is_none() && path.is_none() { RouteSpec::Any } else { RouteSpec::Http { method, path, inner_star } };
    Some(RequestSpec { route, checks, span })
}

/// The checks of `host` and `url`.
fn address(table: Table) -> Vec<Check> {
    let read = |field: Field| match field.node.as_text().filter(|text| !text.contains("{{")) {
        Some(text)
            if text.contains(['*', '/'])
                || text.contains(':') && !text.ends_with(']')
                || text.contains(char::is_uppercase) =>
        {
            field.refuse(
                "no host looks like this",
                "a host is in lower case, with no scheme or port; use `$regex` for `*`",
            )
        }
        _ => pattern::for_text(field),
    };
    let read_url = |field: Field| match field.node.as_text() {
        Some(text) if !text.starts_with('/') => {
            field.refuse("here `url` is the path with the query", "start it with `/`, and use `host` for the host")
        }
        _ => pattern::for_text(field),
    };
    let host = table.read("host", read).map(|pattern| Check::new("host", Subject::Host, pattern));
    host.into_iter()
        .chain(table.read("url", read_url).map(|pattern| Check::new("url", Subject::Url, pattern)))
        .collect()
}

/// Operators see the decoded path as a plain text, so a route's syntax in them would never match.
fn refuse_misreadings_of_path(pattern: Field) {
    let is_no_path = |text: &str| {
        let is_route = !text.starts_with('/') || text.contains(['*', '{', '?']) || percent_decoded(text) != text;
        is_route && !text.contains("{{")
    };
    if pattern.node.as_text().is_some_and(is_no_path) {
        let help = "here a path is plain and decoded, and starts with `/`; use `$regex` for `*` or `{name}`";
        pattern.refuse::<()>("this path can never match", help);
    }
    for node in pattern.node.items() {
        refuse_misreadings_of_path(Field { node, ..pattern });
    }
    for Entry { key, value, .. } in pattern.node.entries() {
        let operand = Field { node: value, ..pattern };
        let after_anchor = value.as_text().and_then(|text| text.strip_prefix('^')).unwrap_or_default();
        match key.as_str() {
            "$eq" | "$ne" | "$in" | "$not" => refuse_misreadings_of_path(operand),
            "$exists" => _ = operand.refuse::<()>("every request has a path", "leave `path` out to match any"),
            "$regex" if after_anchor.starts_with(char::is_alphanumeric) && !after_anchor.contains('|') => {
                operand.refuse::<()>("a path starts with `/`", format!("write `^/{after_anchor}`"));
            }
            _ => {}
        }
    }
}

/// An entry of a service's list `key`.
pub fn listed_pattern(field: Field, key: &str) -> Option<RequestSpec> {
    if field.node.as_text().is_some() {
        return field.refuse(format!("a service's `{key}` lists patterns"), "write it like `[{GET: /health}]`");
    }
    request(field.table_of_checks(&[&METHODS, &REQUEST, &fields::OF_REQUEST])?, InnerStar::Wildcard)
}

/// `ignored` are the parts that an exact fixture need not list.
pub fn read(field: Field, ignored: &Arc<Ignored>) -> Option<Fixture> {
    let table = field.table(&[&["when", "then", "background", "exact", "recheck", "breaks_contract"]])?;
    let is_exact = table.flag("exact");
    let inner_star = if is_exact { InnerStar::Literal } else { InnerStar::Wildcard };
    let ((when, when_state), when_uses) = field.collecting(|| match table.get("when") {
        Some(when) if let Some(when) = when.table_of_checks(&[&METHODS, &REQUEST, &fields::OF_REQUEST, &["state"]]) => {
            (request(when, inner_star), when.read("state", pattern::patterns_by_name))
        }
        Some(_) => (None, None),
        None => (Some(RequestSpec { route: RouteSpec::Any, checks: Vec::new(), span: field.span().clone() }), None),
    });
    field.also_uses(when_uses.clone());
    let then = table.need("then")?;
    let (replies, uses) = field.collecting(|| then.one_or_each(reply));
    let (echoes, others): (Vec<&Placeholder>, Vec<_>) = uses.iter().partition(|used| used.name.starts_with("request."));
    for echo in echoes {
        field.accept(Subject::parse(&echo.name["request.".len()..], true).map_err(|problem| problem.at(&echo.span)));
    }
    field.also_uses(others.into_iter().cloned());
    if then.node.to_value().as_array().is_some_and(Vec::is_empty) {
        return then.refuse("this sequence is empty", "list at least one reply");
    }
    Some(Fixture {
        background: table.flag("background"),
        uses,
        when_uses,
        when_state: when_state.unwrap_or_default(),
        exact: is_exact.then(|| ignored.clone()),
        recheck: table.flag("recheck"),
        breaks_contract: table.flag("breaks_contract"),
        ..Fixture::new(when?, replies)
    })
}

fn reply(field: Field) -> Option<Reply> {
    let table = field.table(&[&ANSWER, &HANDLING, &ANSWER_CONTENT])?;
    let faults = [("reset", Fault::Reset), ("hang", Fault::Hang), ("truncate", Fault::Truncate), ("lost", Fault::Lost)];
    let forwards = table.flag("forward");
    for key in ANSWER.iter().chain(&ANSWER_CONTENT).filter(|_| forwards) {
        table.forbid(key, "cannot stand beside `forward`, which leaves the answer to another");
    }
    let state = |entry: &Entry, value: Field| Some((parts::identifier(entry, value).name, value.expr()?));
    Some(Reply {
        status: table.read("status", Field::template),
        headers: table.or_empty("headers", parts::headers),
        trailers: table.or_empty("trailers", parts::headers),
        content: parts::content(table, &ANSWER_CONTENT),
        details: table.read("details", Field::expr),
        error: table.read("error", Field::template),
        delay: table.read("delay", parts::interval),
        fault: table.read("fault", |fault| fault.choice("a fault", &faults)),
        forwards,
        new_state: table.or_empty("state", |map| map.entries(state)),
        span: field.span().clone(),
    })
}
