//! What a step expects and captures.

use super::parts::{self, METHODS};
use super::{fields, fixture, pattern};
use crate::formats::reader::{Field, Table, refuse_repeats};
use crate::formats::syntax::Entry;
use crate::model::{CallCheck, CallChecks, Capture};
use crate::pattern::{self as patterns, Check, Count, Domain, InnerStar, Pattern, Subject};
use crate::source::Diagnostic;

const ANY_STEP: [&str; 3] = ["duration", "calls", "only"];
const BODY: [&str; 3] = ["text", "json", "paths"];
const HTTP: [&str; 8] = ["status", "headers", "trailers", "base64", "xpath", "multipart", "events", "broken"];
const GRPC: [&str; 5] = ["status", "headers", "trailers", "messages", "details"];
const CALL: [&str; 6] = ["service", "name", "count", "within", "after", "capture"];

/// `verb` is the key that says what the step does.
pub fn read(field: Field, verb: &str) -> Option<(Vec<Check>, CallChecks)> {
    let (keys, status_field, body): (&[&[&str]], _, _) = match verb {
        "grpc" => (&[&GRPC, &BODY], "status", "message"),
        "exec" => (&[&["code", "xpath", "events"], &BODY], "code", "output"),
        "websocket" => (&[&["status", "headers"], &BODY], "status_code", "body"),
        "send" | "publish" => (&[], "", ""),
        "sql" => (&[&["rows", "affected"]], "", ""),
        "redis" => (&[&["value"]], "", ""),
        "receive" => (&[&["base64", "xpath"], &BODY], "", "message"),
        _ => (&[&HTTP, &BODY], "status_code", "body"),
    };
    let table = field.table_of_checks(&[&keys.concat(), &ANY_STEP])?;
    let status = match verb {
        "grpc" => table.read("status", pattern::read),
        "exec" => table.read("code", pattern::for_number),
        _ => table.read("status", |status| status.accept(pattern::for_number(status)?.conform(&Domain::HttpStatus))),
    };
    let broken = table.read("broken", |flag| Some(Pattern::equal_to(flag.flag()?, flag.span())));
    let duration = table.read("duration", pattern::read);
    let checks = (status.map(|status| Check::new(status_field, Subject::Status, status)).into_iter())
        .chain(broken.map(|broken| Check::new("broken", Subject::Broken, broken)))
        .chain(pattern::checks(table, body))
        .chain(fields::checks(table))
        .chain(duration.map(|duration| Check::new("duration", Subject::Duration, duration)));
    Some((checks.collect(), calls(table)))
}

/// `calls` and `only`.
pub fn calls(table: Table) -> CallChecks {
    let only = table.flag("only").then(|| table.key_span("only").clone());
    let entries = table.each("calls", call);
    if let Some(list) =
        table.get("calls").filter(|list| only.is_none() && list.node.to_value().as_array().is_some_and(Vec::is_empty))
    {
        list.refuse::<()>("an empty `calls` checks nothing", "add `only: true` to forbid every call");
    }
    let names = table.get("calls").into_iter().flat_map(|list| list.node.items()).flat_map(|call| call.get("name"));
    let names: Vec<_> =
        names.filter(|name| name.as_text().is_some()).flat_map(|node| Field { node, ..table.0 }.reference()).collect();
    refuse_repeats(table.0.reader, "name", &names);
    for (entry, earlier) in entries.iter().flat_map(|entry| entry.after.iter().map(move |earlier| (entry, earlier))) {
        let others = || names.iter().map(|other| &other.name).filter(|name| Some(*name) != entry.name.as_ref());
        if !others().any(|name| *name == earlier.name) {
            let problem =
                earlier.span.error(format!("no other entry of these `calls` has the name `{}`", earlier.name));
            table.0.reader.report(problem.suggest(&earlier.name, others()));
        }
    }
    CallChecks { entries, only }
}

fn call(field: Field) -> Option<CallCheck> {
    let table =
        field.table_of_checks(&[&CALL, &METHODS, &fixture::REQUEST, &fields::OF_REQUEST, &fields::OF_OUTCOME])?;
    let service = table.required("service", Field::reference);
    let request = fixture::request(table, InnerStar::Wildcard);
    let count = table.read("count", |count| {
        let pattern = pattern::for_number(count)?;
        if pattern.is_bound() { count.accept(Count::new(pattern)).map(|count| count.pattern) } else { Some(pattern) }
    });
    Some(CallCheck {
        name: table.read("name", Field::string),
        count,
        within: table.read("within", parts::interval),
        after: table.or_empty("after", |names| names.one_or_each(Field::reference)),
        captures: captures(table, true),
        service: service?,
        request: request?,
    })
}

pub fn captures(table: Table, of_call: bool) -> Vec<Capture> {
    table.or_empty("capture", |map| map.entries(|entry, field| capture(entry, field, of_call)))
}

fn capture(entry: &Entry, field: Field, of_call: bool) -> Option<Capture> {
    let name = parts::identifier(entry, field).name;
    if !field.node.is_map() {
        return captured_from(name, field, of_call);
    }
    let table = field.table(&[&["from", "xpath", "regex", "secret", "append", "default"]])?;
    let capture = match table.get("xpath") {
        None => captured_from(name, table.need("from")?, of_call)?,
        Some(query) => {
            let side = |from: Field| from.choice("a side of a call", &[("request", true), ("response", false)]);
            if !of_call {
                table.forbid("from", "cannot stand beside `xpath`");
            }
            let from_request = of_call && table.read("from", side).unwrap_or(true);
            Capture { from_request, ..Capture::new(name, query.accept(Subject::xpath(query.text()?))?, query.span()) }
        }
    };
    Some(Capture {
        regex: table.read("regex", |regex| regex.accept(patterns::regex(regex.text()?))),
        secret: table.flag("secret"),
        appends: table.flag("append"),
        default: table.read("default", Field::expr),
        ..capture
    })
}

fn captured_from(name: String, from: Field, of_call: bool) -> Option<Capture> {
    let (from_request, part) = match from.text()? {
        text if !of_call => (false, text),
        text if let Some(part) = text.strip_prefix("request.") => (true, part),
        text if let Some(part) = text.strip_prefix("response.") => (false, part),
        text => {
            let problem = Diagnostic::error("a capture from a call starts with `request.` or `response.`");
            return from.reject(problem.help(format!("write `request.{text}`")));
        }
    };
    Some(Capture { from_request, ..Capture::new(name, from.accept(Subject::parse(part, from_request))?, from.span()) })
}
