//! What a step expected, in the shape that executions have for it.

use serde_json::json;

use crate::model::{Action, CallCheck};
use crate::pattern::{Check, Condition, RouteSpec, Subject};
use crate::run::step::StepRun;
use crate::value::{Map, Value};

pub fn record(run: &StepRun) -> Map {
    let mut expected = Map::new();
    if let Some(step) = run.step.action() {
        let protocol = protocol_of(&step.action);
        let own = run.checks.as_deref().unwrap_or(&step.expect);
        expected.insert(protocol.to_owned(), checks(own, protocol, Map::new()).into());
    }
    if let Some(Condition(entries)) = run.step.condition() {
        let patterns = entries.iter().map(|entry| (entry.name(), entry.check.pattern.as_written()));
        expected.insert("variables".to_owned(), patterns.collect());
    }
    if let Some(calls) = run.step.calls().filter(|calls| !calls.entries.is_empty()) {
        expected.insert("calls".to_owned(), calls.entries.iter().map(call).collect());
    }
    expected
}

fn protocol_of(action: &Action) -> &'static str {
    match action {
        Action::Http(_) => "http",
        Action::Grpc(_) => "grpc",
        Action::Exec(_) => "exec",
        Action::WebSocket(_) => "websocket",
        Action::Direct(direct) => direct.order.protocol().key(),
    }
}

fn protocol_of_fields(checks: &[Check]) -> &'static str {
    let protocol = |check: &Check| match check.subject {
        Subject::Field("redis", _) => Some("redis"),
        Subject::Field("mail", _) => Some("smtp"),
        Subject::Field("publish" | "settled", _) => Some("amqp"),
        Subject::Field(..) => Some("postgres"),
        _ => None,
    };
    checks.iter().find_map(protocol).unwrap_or("http")
}

fn call(entry: &CallCheck) -> Value {
    let (protocol, route) = match &entry.request.route {
        RouteSpec::Grpc { method, .. } => {
            let (service, method) = method.rsplit_once('/').unzip();
            ("grpc", json!({"service": service, "method": method}))
        }
        RouteSpec::ExactHttp { method, path } => ("http", json!({"method": method.as_str(), "path": path})),
        RouteSpec::Http { method, path, .. } => (
            "http",
            json!({"method": method.as_ref().map(ToString::to_string), "path": path.as_ref().map(ToString::to_string)}),
        ),
        RouteSpec::Any => (protocol_of_fields(&entry.request.checks), json!({})),
    };
    let stated = |value: Value| {
        Map::from_iter(
            value
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, member)| !member.is_null())
                .map(|(key, member)| (key.clone(), member.clone())),
        )
    };
    let mut route = stated(route);
    if let (RouteSpec::Grpc { method, .. }, true) = (&entry.request.route, route.is_empty()) {
        route.insert("method".to_owned(), method.as_str().into());
    }
    let count = entry.count.as_ref().map(|count| count.as_written());
    let request = checks(&entry.request.checks, protocol, route);
    stated(json!({"service_id": entry.service.name, "count": count, protocol: request})).into()
}

fn checks(checks: &[Check], protocol: &str, mut record: Map) -> Map {
    for check in checks {
        let pattern = check.pattern.as_written();
        let (key, name) = match &check.subject {
            Subject::Json(path) if path.0.is_empty() && protocol == "http" => {
                record.insert("body_json".to_owned(), pattern.to_string().into());
                continue;
            }
            Subject::Header(name) => (if protocol == "grpc" { "metadata" } else { "headers" }, Some(name.clone())),
            Subject::Query(name) => ("query", Some(name.clone())),
            Subject::Form(name) => ("form", Some(name.clone())),
            Subject::Field(name, path) => (*name, (!path.0.is_empty()).then(|| format!("${path}"))),
            subject => match subject.json_path_text().filter(|path| path != "$") {
                Some(path) => ("paths", Some(path)),
                None => (check.field.as_str(), None),
            },
        };
        match (name, record.entry(key).or_insert_with(|| Map::new().into())) {
            (Some(name), Value::Object(named)) => _ = named.insert(name, pattern),
            (_, whole) => *whole = pattern,
        }
    }
    record
}
