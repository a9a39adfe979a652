use url::Position;

use super::Generation;
use super::matchers::Place;
use super::values::{self, filled, grpc_status, host_and_port, http_status, http_url, pairs, short_name};
use crate::formats::reader::{Field, refuse_repeats};
use crate::limits;
use crate::model::{Action, ActionStep, CallCheck, Content, GrpcAction, HttpAction, Identity, Reference, Test, Url};
use crate::net::written_path;
use crate::pattern::{Check, Pattern, Subject};
use crate::source::Span;
use crate::template::Template;

const PROTOCOLS: [&str; 2] = ["http", "grpc"];

pub fn read(spec: Field, identity: Identity, span: &Span, generation: Generation) -> Option<Test> {
    let table = spec.table(&[&["tags", "request", "expect"]])?;
    let tags = table.each("tags", short_name);
    refuse_repeats(spec.reader, "tag", &tags);

    let request = table.required("request", |request| request.table(&[&PROTOCOLS])?.need_either(&PROTOCOLS));
    let action = request.and_then(|(protocol, field)| match protocol {
        "http" => http_request(field, generation),
        _ => grpc_request(field, generation),
    });
    let expect = table.need("expect")?.table(&[&PROTOCOLS, &["calls"]])?;
    let calls = expect.each("calls", |call| expected_call(call, generation));
    let checks = match (expect.need_either(&PROTOCOLS)?, request) {
        ((expected, _), Some((sent, _))) if expected != sent => {
            expect.forbid(expected, &format!("does not fit the request, which is `{sent}`"));
            None
        }
        (("http", field), _) => http_expectation(field, generation),
        ((_, field), _) => grpc_expectation(field, generation),
    };
    let mut step = ActionStep::new(action?, checks?, request?.1.span());
    step.calls.entries = calls;
    let tags = tags.into_iter().map(|tag| tag.name).collect();
    Some(Test { tags, ..Test::of_one_step(identity, span, step) })
}

fn http_request(field: Field, generation: Generation) -> Option<Action> {
    let table = field.table(&[&["method", "url", "query", "headers"], generation.body_keys()])?;
    let method = table.required("method", values::method);
    let url = table.required("url", http_url);
    let query = table.or_empty("query", |query| match generation {
        Generation::First => query.entries(|entry, value| Some((entry.key.clone(), vec![value.string()?]))),
        Generation::Later => values::multimap(query),
    });
    let mut headers = table.or_empty("headers", pairs);
    let body = generation.body(table);
    if let Some((_, Some(_))) = &body {
        headers.default_to("Content-Type", "application/json");
    }
    headers.default_to("Accept-Encoding", "gzip");
    let written = table.get("url")?;
    let url = with_query(url?, query, generation);
    let path = written_path(written.text()?).unwrap_or_else(|| url.path().to_owned());
    let url =
        Template::literal([&url[..Position::BeforePath], &path, &url[Position::AfterPath..]].concat(), written.span());
    Some(Action::Http(Box::new(HttpAction {
        headers,
        redirects_as_get: true,
        content: body.map_or(Content::None, |(text, _)| Content::Text(text)),
        ..HttpAction::new(method?, Url { template: url, skips_repeats: false })
    })))
}

/// The first generation replaces the URL's own values of a key, and later ones add to them. Keys end up sorted.
fn with_query(mut url: url::Url, query: Vec<(String, Vec<String>)>, generation: Generation) -> url::Url {
    if !query.is_empty() {
        let is_replaced = |key: &str| generation == Generation::First && query.iter().any(|(name, _)| name == key);
        let mut pairs: Vec<_> = url.query_pairs().into_owned().filter(|(key, _)| !is_replaced(key)).collect();
        pairs.extend(query.iter().flat_map(|(key, values)| values.iter().map(|value| (key.clone(), value.clone()))));
        pairs.sort_by(|left, right| left.0.cmp(&right.0));
        url.query_pairs_mut().clear().extend_pairs(pairs);
    }
    url
}

fn grpc_request(field: Field, generation: Generation) -> Option<Action> {
    let table =
        field.table(&[&["target", "service", "method", "metadata", "message"], generation.later(&["proto"])])?;
    let target = table.required("target", host_and_port);
    let service = table.required("service", filled);
    let method = table.required("method", filled);
    Some(Action::Grpc(Box::new(GrpcAction {
        proto: table.read("proto", |proto| values::proto(proto, true)),
        metadata: table.or_empty("metadata", values::metadata),
        content: values::message(table),
        method: Reference { name: format!("{}/{}", service?, method?), span: table.get("method")?.span().clone() },
        target: Some(target?),
        auth: None,
        gzip: false,
        tls: None,
        unreachable_is_status: true,
        may_reflect: false,
    })))
}

fn http_expectation(field: Field, generation: Generation) -> Option<Vec<Check>> {
    let table =
        field.table_of_checks(&[&[generation.status_key()], generation.body_keys(), generation.later(&["headers"])])?;
    let status =
        table.required(generation.status_key(), |status| Some(Pattern::equal_to(http_status(status)?, status.span())));
    let rest = generation.headers(table, "headers").into_iter().chain(generation.body_check(table));
    Some([Check::new("status_code", Subject::Status, status?)].into_iter().chain(rest).collect())
}

fn grpc_expectation(field: Field, generation: Generation) -> Option<Vec<Check>> {
    let table = field.table_of_checks(&[&["status", "message"], generation.later(&["metadata"])])?;
    let status = table.required("status", |status| Some(Pattern::equal_to(grpc_status(status)?, status.span())));
    let rest = generation.headers(table, "metadata").into_iter().chain(generation.message_check(table));
    Some([Check::new("status", Subject::Status, status?)].into_iter().chain(rest).collect())
}

fn expected_call(field: Field, generation: Generation) -> Option<CallCheck> {
    let table = field.table(&[&["service_id", "count"], &PROTOCOLS])?;
    let service = table.required("service_id", values::service_id);
    let count = table.read("count", |count| count.whole::<usize>(0..=limits::CALLS.get() as i128));
    let request = match table.need_either(&PROTOCOLS)? {
        ("http", pattern) => generation.http_request(pattern, Place::Call),
        // With a count of 0, a misspelt method would pass.
        (_, pattern) => generation.grpc_request(pattern, Place::Call, count != Some(0)),
    };
    Some(CallCheck {
        name: None,
        service: service?,
        request: request?,
        count: count.zip(table.get("count")).map(|(count, field)| Pattern::equal_to(count, field.span())),
        within: None,
        after: Vec::new(),
        captures: Vec::new(),
    })
}
