use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::{fixture, parts, recording, step};
use crate::contract::Contract;
use crate::formats::openapi;
use crate::formats::reader::{Field, Table, refuse_repeats};
use crate::formats::reading::Reading;
use crate::formats::syntax::Entry;
use crate::model::{
    Attribution, Environment, HostPattern, Identity, Interval, Isolation, Launch, Probe, Process, ProcessAddress,
    ProtoSource, ProtocolName, Recording, Service, Target,
};
use crate::pattern::{Ignored, Subject};
use crate::source::Span;

pub const KEYS: [&str; 11] = [
    "processes",
    "services",
    "isolation",
    "default",
    "variables",
    "secrets",
    "setup",
    "teardown",
    "before_each",
    "after_each",
    "settle",
];
const PROCESS: [&str; 8] = ["command", "url", "port", "ports", "ready", "after", "headers", "openapi"];
const LAUNCH: [&str; 4] = ["build", "env", "cwd", "stop"];
const PROBES: [&str; 5] = ["GET", "log", "command", "grpc", "exit"];
const SERVICE: [&str; 14] = [
    "protocol",
    "background",
    "fixtures",
    "target",
    "proto",
    "address",
    "hosts",
    "tls",
    "attribution",
    "recording",
    "ignore",
    "openapi",
    "repeatable",
    "idempotency_key",
];
const READY_TIMEOUT: Duration = Duration::from_secs(30);

pub fn read(table: Table, identity: Identity, span: &Span, reading: Reading) -> Environment {
    let ((processes, services), uses) = table.0.collecting(|| {
        let processes = table.or_empty("processes", |map| map.entries(process));
        let services = table.or_empty("services", |map| map.entries(|entry, field| service(entry, field, reading)));
        (processes, services)
    });
    let ids = processes.iter().map(|process| &process.id).chain(services.iter().map(|service| &service.id));
    refuse_repeats(table.0.reader, "id", ids);
    for [one, other] in services.iter().array_combinations() {
        if one.hosts.iter().any(|host| other.hosts.contains(host)) {
            table.0.reader.report(other.id.span.error(format!("`{}` has one of these `hosts` too", one.id.name)));
        }
    }
    let isolations = [
        ("serial", Isolation::Serial),
        ("trace", Isolation::Trace),
        ("instance", Isolation::Instance),
        ("tagged", Isolation::Tagged),
    ];
    let usual = Environment::empty(identity, span);
    let environment = Environment {
        is_default: table.flag("default"),
        isolation: table.read("isolation", |isolation| isolation.choice("an isolation", &isolations)),
        settle: table.read("settle", Field::duration).unwrap_or(usual.settle),
        variables: parts::variables(table),
        processes,
        services,
        setup: table.each("setup", step::read),
        teardown: table.each("teardown", step::read),
        before_each: table.each("before_each", step::read),
        after_each: table.each("after_each", step::read),
        uses,
        ..usual
    };
    if let Err(problem) = environment.waves() {
        table.0.reader.report(problem);
    }
    environment
}

fn process(entry: &Entry, field: Field) -> Option<Process> {
    let id = parts::identifier(entry, field);
    let table = field.table(&[&PROCESS, &LAUNCH])?;
    let endpoint = match table.either(&["url", "port"]) {
        Some(("url", url)) => url.template().map(ProcessAddress::Url),
        Some((_, port)) => port.template().map(ProcessAddress::Port),
        None => Some(ProcessAddress::FreePort),
    };
    let launch = match table.get("command") {
        Some(command) => parts::command(command).map(|command| Launch {
            command,
            build: table.read("build", parts::command),
            stop: table.read("stop", parts::command),
            env: table.or_empty("env", parts::pairs),
            cwd: table.read("cwd", parts::file_path),
        }),
        None if table.get("url").is_none() => table.lacks(&["command", "url"]),
        None => {
            for key in LAUNCH {
                table.forbid(key, "needs a `command`");
            }
            None
        }
    };
    let (ready, timeout) = table.read("ready", readiness).unwrap_or((Probe::Port, None));
    if table.get("command").is_none() && matches!(ready, Probe::Log(_) | Probe::Exit) {
        table.forbid("ready", "of this kind needs a `command`");
    }
    Some(Process {
        id,
        ports: table.each("ports", Field::string),
        launch,
        ready,
        ready_timeout: timeout.unwrap_or(Interval::Fixed(READY_TIMEOUT)),
        after: table.or_empty("after", |ids| ids.one_or_each(Field::reference)),
        headers: table.or_empty("headers", parts::headers),
        contract: table.read("openapi", contract),
        endpoint: endpoint?,
    })
}

fn readiness(field: Field) -> Option<(Probe, Option<Interval>)> {
    if !field.node.is_map() {
        let words = [("port", Probe::Port), ("grpc", Probe::GrpcHealth), ("exit", Probe::Exit)];
        return Some((field.choice("a kind of readiness", &words)?, None));
    }
    let table = field.table(&[&PROBES, &["timeout"]])?;
    let probe = match table.either(&PROBES) {
        Some(("GET", path)) => Probe::Get(path.template()?),
        Some(("log", regex)) => {
            let template = regex.template()?;
            if let Some(literal) = template.as_literal() {
                regex.accept(crate::pattern::regex(literal));
            }
            Probe::Log(template)
        }
        Some(("command", command)) => Probe::Command(parts::command(command)?),
        Some(("grpc", flag)) if flag.flag()? => Probe::GrpcHealth,
        Some(("exit", flag)) if flag.flag()? => Probe::Exit,
        _ => Probe::Port,
    };
    Some((probe, table.read("timeout", parts::interval)))
}

fn service(entry: &Entry, field: Field, reading: Reading) -> Option<Service> {
    let id = parts::identifier(entry, field);
    let table = field.table(&[&SERVICE])?;
    let protocol = protocol(table);
    let proto = table.read("proto", parts::proto);
    if proto.as_ref().is_some_and(|proto| proto.source == ProtoSource::Reflection) {
        table.forbid("recording", "needs a proto file, since it is replayed without the target that reflection asks");
        if table.get("target").is_none() {
            table.forbid("proto", "can be `reflection` only where there is a `target` to ask");
        }
    }
    if table.get("proto").is_some() {
        table.forbid("openapi", "is for HTTP, and `proto` makes this service gRPC");
    }
    if table.get("target").is_none() {
        table.forbid("recording", "needs a `target` to record");
    }
    let mut ignored = Ignored::default();
    table.or_empty("ignore", |parts| parts.one_or_each(|part| part.accept(ignored.add(part.text()?))));
    let ignored = Arc::new(ignored);
    let mut fixtures = table.each("fixtures", |field| fixture::read(field, &ignored));
    let mut recording = None;
    if let Some(file) = table.get("recording")
        && let Some(path) = parts::path_read_at_load(file)
    {
        let declared = Recording { path, ignored: ignored.clone(), first: fixtures.len() };
        if !reading.skips_recordings {
            fixtures.extend(recording::read(&declared, file));
        }
        recording = Some(declared);
    }
    // A replay does not fill the target's placeholders, so they need no values.
    let (target, used) = field.collecting(|| table.read("target", target));
    if recording.is_none() {
        field.also_uses(used);
    }
    if target.as_ref().is_some_and(Target::is_origin) {
        if table.get("hosts").is_none() {
            table.forbid("target", "can be `origin` only beside `hosts`");
        }
        if proto.as_ref().is_some_and(|proto| proto.source == ProtoSource::Reflection) {
            table.forbid("proto", "can be `reflection` only with one target to ask");
        }
    }
    let attributions = [("tag", Attribution::Tag), ("time", Attribution::Time), ("content", Attribution::Content)];
    Some(Service {
        address: table.read("address", Field::template),
        hosts: table.or_empty("hosts", |hosts| hosts.one_or_each(|host| host.accept(HostPattern::parse(host.text()?)))),
        protocol,
        proto,
        target,
        fixtures,
        recording,
        contract: table.read("openapi", contract),
        attribution: table.read("attribution", |word| word.choice("an attribution", &attributions)).unwrap_or_default(),
        background: table.or_empty("background", |patterns| {
            patterns.one_or_each(|field| fixture::listed_pattern(field, "background"))
        }),
        repeatable: table
            .get("repeatable")
            .map(|patterns| patterns.one_or_each(|field| fixture::listed_pattern(field, "repeatable"))),
        idempotency_key: table.read("idempotency_key", |place| {
            place.accept(Subject::parse(place.text()?, true))?;
            place.string()
        }),
        tls: table.flag("tls"),
        ..Service::new(id)
    })
}

fn protocol(service: Table) -> ProtocolName {
    use ProtocolName::{Amqp, Grpc, Http, Postgres, Redis, Smtp};
    let implied = if service.get("proto").is_some() { Grpc } else { Http };
    let names = [Http, Grpc, Postgres, Redis, Smtp, Amqp].map(|protocol| (protocol.key(), protocol));
    let protocol = service.read("protocol", |name| name.choice("a protocol", &names)).unwrap_or(implied);
    let (needed, foreign): (Option<&str>, &[&str]) = match protocol {
        Http => (None, &["proto"]),
        Grpc => (Some("proto"), &[]),
        _ => ((protocol != Smtp).then_some("target"), &["proto", "openapi", "recording", "ignore", "hosts"]),
    };
    if let Some(key) = needed {
        service.need(key);
    }
    for key in foreign {
        service.forbid(key, &format!("is not for the protocol `{}`", protocol.key()));
    }
    protocol
}

fn contract(file: Field) -> Option<Arc<Contract>> {
    match openapi::read(&parts::path_read_at_load(file)?) {
        Ok(contract) => {
            for warning in &contract.warnings {
                file.reader.report(warning.clone().at(file.span()));
            }
            Some(Arc::new(contract))
        }
        Err(problems) => {
            for problem in problems {
                file.reject::<()>(problem);
            }
            None
        }
    }
}

fn target(field: Field) -> Option<Target> {
    if !field.node.is_map() {
        return Some(Target { address: field.template()?, tls: None });
    }
    let table = field.table(&[&["url", "tls"]])?;
    Some(Target { tls: table.read("tls", parts::tls), address: table.required("url", Field::template)? })
}
