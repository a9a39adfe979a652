use super::Generation;
use super::matchers::Place;
use super::values::{self, grpc_status, host_and_port, http_status, pairs, target_url};
use crate::formats::reader::{Field, Table, refuse_repeats};
use crate::model::{Content, Environment, Fixture, Identity, Reference, Reply, Service, Target};
use crate::source::Span;
use crate::template::Template;

const SERVICE: [&str; 11] = [
    "id",
    "kind",
    "mode",
    "address",
    "http_target",
    "grpc_target",
    "e2engine_port",
    "target",
    "request_defaults",
    "fixtures",
    "proto",
];

pub fn read(spec: Field, identity: Identity, span: &Span, generation: Generation) -> Option<Environment> {
    let services = spec.table(&[&["services"]])?.at_least_one("services", |field| service(field, generation));
    refuse_repeats(spec.reader, "service id", services.iter().map(|service| &service.id));
    let addresses = services.iter().flat_map(|service| &service.address);
    let addresses: Vec<_> =
        addresses.map(|address| Reference { name: address.to_string(), span: address.span.clone() }).collect();
    refuse_repeats(spec.reader, "address", &addresses);
    Some(Environment { services, ..Environment::empty(identity, span) })
}

fn service(field: Field, generation: Generation) -> Option<Service> {
    let table = field.table(&[&SERVICE])?;
    let id = table.required("id", values::service_id);
    let protocol =
        table.required("kind", |kind| kind.choice("a kind of service", &[("http", "http"), ("grpc", "grpc")]));
    let is_real = table.required("mode", |mode| mode.choice("a mode", &[("real", true), ("mocked", false)]));
    let placed = table.need_either(&["address", "e2engine_port"]);
    let address = placed.and_then(|(key, place)| match key {
        "address" => host_and_port(place),
        _ => place.whole::<u16>(1..=65535).and_then(|_| place.literal()),
    });
    let protocol = protocol?;
    let is_real = is_real?;
    let is_third_generation = placed.is_some_and(|(key, _)| key == "e2engine_port");
    let target = target(table, protocol, is_real, is_third_generation);
    check_defaults(table, protocol, is_third_generation);
    let proto = match protocol {
        "grpc" => table.required("proto", |proto| values::proto(proto, !is_real)),
        _ => {
            table.forbid("proto", "is for gRPC services");
            None
        }
    };
    let fixtures = match table.get("fixtures") {
        _ if !is_real => table.at_least_one("fixtures", |field| fixture(field, protocol, generation)),
        Some(listed) if !listed.list().is_empty() => {
            table.forbid("fixtures", "is for mocked services");
            Vec::new()
        }
        _ => Vec::new(),
    };
    Some(Service { address, proto, target, fixtures, ..Service::new(id?) })
}

fn target(table: Table, protocol: &str, is_real: bool, is_third_generation: bool) -> Option<Target> {
    let key = if is_third_generation { "target".to_owned() } else { format!("{protocol}_target") };
    let why = if is_real {
        format!("does not fit this service, whose target goes under `{key}`")
    } else {
        "is for real services".to_owned()
    };
    for other in ["http_target", "grpc_target", "target"].into_iter().filter(|other| !is_real || *other != key) {
        table.forbid(other, &why);
    }
    let read = if protocol == "grpc" { host_and_port } else { target_url };
    if !is_real {
        return None;
    }
    Some(Target { address: table.required(&key, read)?, tls: None })
}

/// `request_defaults` has no effect: E2Engine's first release never applies it, and a proxy must change nothing.
fn check_defaults(service: Table, protocol: &str, is_third_generation: bool) {
    let Some(table) = service.read("request_defaults", |defaults| defaults.table(&[&["headers", "metadata"]])) else {
        return;
    };
    table.or_empty("headers", pairs);
    table.or_empty("metadata", pairs);
    match protocol {
        "http" => table.forbid("metadata", "is for gRPC services"),
        _ if is_third_generation => table.forbid("headers", "is for HTTP services"),
        _ => {}
    }
}

fn fixture(field: Field, protocol: &str, generation: Generation) -> Option<Fixture> {
    let table = field.table(&[&["when", "then"]])?;
    let side = |key| {
        let side = table.need(key)?.table(&[&["http", "grpc"]])?;
        let other = if protocol == "grpc" { "http" } else { "grpc" };
        side.forbid(other, &format!("does not fit a service of kind `{protocol}`"));
        side.need(protocol)
    };
    let when = side("when");
    let then = side("then");
    let request = match when {
        Some(when) if protocol == "grpc" => generation.grpc_request(when, Place::Fixture, false),
        Some(when) => generation.http_request(when, Place::Fixture),
        None => None,
    };
    let reply = if protocol == "grpc" { grpc_reply(then?, generation) } else { http_reply(then?, generation) };
    Some(Fixture::new(request?, vec![reply?]))
}

fn http_reply(field: Field, generation: Generation) -> Option<Reply> {
    let table = field.table(&[&[generation.status_key(), "headers"], generation.body_keys()])?;
    let status = table.required(generation.status_key(), http_status);
    let content = match generation.body(table) {
        Some((text, Some(json))) if generation == Generation::First => {
            Content::Text(Template::literal(json.to_string(), &text.span))
        }
        Some((text, _)) => Content::Text(text),
        None => Content::None,
    };
    let headers = table.or_empty("headers", pairs);
    let status = Template::literal(status?.to_string(), field.span());
    Some(Reply { status: Some(status), headers, content, ..Reply::empty(field.span()) })
}

fn grpc_reply(field: Field, generation: Generation) -> Option<Reply> {
    let table = field.table(&[&["status", "message"], generation.later(&["metadata"])])?;
    let status = match table.get("status").filter(|status| status.node.as_text() != Some("")) {
        None if generation == Generation::First => Some("OK"),
        _ => table.required("status", grpc_status),
    };
    let headers = table.or_empty("metadata", values::metadata);
    let message = values::message(table);
    let status = Template::literal(status?, field.span());
    let content = if status.as_literal() == Some("OK") { message } else { Content::Text(status.clone()) };
    Some(Reply { status: Some(status), headers, content, ..Reply::empty(field.span()) })
}
