//! Fixtures, and the request patterns that they share with expected calls.

use std::sync::Arc;

use super::parts::{self, METHODS};
use super::pattern;
use crate::formats::reader::{Field, Table};
use crate::model::{Fault, Fixture, Reply};
use crate::pattern::{Ignored, InnerStar, RequestSpec, RouteSpec, Subject};
use crate::template::Placeholder;

pub const REQUEST: [&str; 11] =
    ["grpc", "method", "path", "headers", "query", "form", "text", "base64", "json", "paths", "messages"];
const REPLY: [&str; 6] = ["status", "headers", "trailers", "details", "delay", "fault"];
const REPLY_CONTENT: [&str; 5] = ["json", "text", "base64", "file", "messages"];

pub fn request(table: Table, inner_star: InnerStar) -> Option<RequestSpec> {
    let verb = table.either(&[&METHODS[..], &["grpc"]].concat());
    if let Some((verb, _)) = verb {
        for key in ["method", "path"] {
            table.forbid(key, &format!("cannot stand beside `{verb}`"));
        }
    }
    let is_grpc = table.get("grpc").is_some();
    let checks = pattern::checks(table, if is_grpc { "message" } else { "body" });
    let route = match verb {
        Some(("grpc", method)) => {
            RouteSpec::Grpc { method: method.string()?, span: method.span().clone(), may_be_unknown: false }
        }
        Some((verb, path)) => {
            RouteSpec::Http { method: parts::method(verb, path), path: Some(path.template()?), inner_star }
        }
        None => {
            match (table.read("method", |name| parts::method(name.text()?, name)), table.read("path", Field::template))
            {
                (None, None) => RouteSpec::Any,
                (method, path) => RouteSpec::Http { method, path, inner_star },
            }
        }
    };
    if let RouteSpec::Http { path: Some(path), .. } = &route
        && path.as_literal().is_some_and(|path| !path.starts_with('/') && path != "*")
    {
        return table.0.reject(path.span.error("a path starts with `/`").help(format!("write `/{path}`")));
    }
    Some(RequestSpec { route, checks, span: table.span().clone() })
}

/// `ignored` are the parts that an exact fixture need not list.
pub fn read(field: Field, ignored: &Arc<Ignored>) -> Option<Fixture> {
    let table = field.table(&[&["when", "then", "background", "exact", "recheck", "breaks_contract"]])?;
    let is_exact = table.flag("exact");
    let inner_star = if is_exact { InnerStar::Literal } else { InnerStar::Wildcard };
    let (when, when_uses) = field.collecting(|| match table.get("when") {
        Some(when) => when.table_of_checks(&[&METHODS, &REQUEST]).and_then(|when| request(when, inner_star)),
        None => Some(RequestSpec { route: RouteSpec::Any, checks: Vec::new(), span: field.span().clone() }),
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
        exact: is_exact.then(|| ignored.clone()),
        recheck: table.flag("recheck"),
        breaks_contract: table.flag("breaks_contract"),
        ..Fixture::new(when?, replies)
    })
}

fn reply(field: Field) -> Option<Reply> {
    let table = field.table(&[&REPLY, &REPLY_CONTENT])?;
    let faults = [("reset", Fault::Reset), ("hang", Fault::Hang), ("truncate", Fault::Truncate)];
    Some(Reply {
        status: table.read("status", Field::template),
        headers: table.or_empty("headers", parts::headers),
        trailers: table.or_empty("trailers", parts::headers),
        content: parts::content(table, &REPLY_CONTENT),
        details: table.read("details", Field::expr),
        delay: table.read("delay", parts::interval),
        fault: table.read("fault", |fault| fault.choice("a fault", &faults)),
        span: field.span().clone(),
    })
}
