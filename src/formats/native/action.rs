//! The steps that send something.

use std::sync::LazyLock;

use super::parts::{self, METHODS};
use super::{direct, expect, implied, slips};
use crate::formats::reader::{Field, Table};
use crate::formats::syntax::Syntax;
use crate::model::{Action, ActionStep, Auth, ExecAction, GrpcAction, HttpAction, SocketAction, Url};

const OTHER_VERBS: [&str; 9] = ["url", "grpc", "exec", "websocket", "send", "receive", "sql", "redis", "publish"];
const ANY_STEP: [&str; 7] = ["name", "expect", "capture", "timeout", "until", "resend", "quiet"];
const HTTP: [&str; 9] = ["take", "method", "query", "headers", "auth", "redirects", "tls", "http2", "breaks_contract"];
const HTTP_CONTENT: [&str; 7] = ["json", "text", "base64", "form", "multipart", "file", "graphql"];
const GRPC: [&str; 6] = ["target", "proto", "headers", "auth", "tls", "gzip"];
const GRPC_CONTENT: [&str; 2] = ["json", "messages"];
const EXPECTATIONS: [&str; 7] = ["status", "paths", "calls", "only", "rows", "affected", "value"];
const WEBSOCKET: [&str; 5] = ["as", "query", "headers", "auth", "tls"];
const MESSAGE: [&str; 4] = ["json", "text", "base64", "file"];
const EXEC: [&str; 3] = ["stdin", "env", "cwd"];

pub fn verbs() -> &'static [&'static str] {
    static VERBS: LazyLock<Vec<&str>> = LazyLock::new(|| [&METHODS[..], &OTHER_VERBS].concat());
    &VERBS
}

/// `other_verbs` are those of the steps that send nothing, one of which a misspelt key may mean.
pub fn read(field: Field, other_verbs: &[&str]) -> Option<ActionStep> {
    let (step, uses) = field.collecting(|| step(field, other_verbs));
    Some(ActionStep { uses, ..step? })
}

fn step(field: Field, other_verbs: &[&str]) -> Option<ActionStep> {
    let verbs = verbs();
    let own_keys = match verbs.iter().find(|verb| field.node.get(verb).is_some()) {
        Some(&"grpc") => [&GRPC[..], &GRPC_CONTENT].concat(),
        Some(&"exec") => EXEC.to_vec(),
        Some(&"websocket") => WEBSOCKET.to_vec(),
        Some(&"send") => MESSAGE.to_vec(),
        Some(&"receive") => Vec::new(),
        Some(verb @ (&"sql" | &"redis" | &"publish")) => direct::keys_beside(verb),
        Some(_) => [&HTTP[..], &HTTP_CONTENT].concat(),
        None => [&HTTP[..], &HTTP_CONTENT, &GRPC, &GRPC_CONTENT, &EXEC, other_verbs].concat(),
    };
    let table = field.table(&[verbs, &own_keys, &ANY_STEP, &EXPECTATIONS])?;
    check_indentation(table);
    let no_verb = || if table.has_reported_slip_for(other_verbs) { None } else { table.lacks(verbs) };
    let (verb, subject) = table.either(verbs).or_else(no_verb)?;
    let action = match verb {
        "grpc" => grpc(table, subject).map(Box::new).map(Action::Grpc),
        "exec" => exec(table, subject).map(Box::new).map(Action::Exec),
        "websocket" | "send" | "receive" => on_socket(table, verb, subject).map(Box::new).map(Action::WebSocket),
        "sql" | "redis" | "publish" => direct::read(table, verb, subject).map(Box::new).map(Action::Direct),
        _ => http(table, verb, subject).map(Box::new).map(Action::Http),
    };
    let may_resend = table.flag("resend");
    if let Some(Action::Http(http)) = &action
        && table.get("until").is_some()
        && !may_resend
        && !http.method.is_safe()
    {
        let problem = table.key_span("until").error(format!("`until` would send this {} again and again", http.method));
        field.reader.report(problem.help("add `resend: true` if that does no harm"));
    }
    if verb == "send" && !may_resend {
        table.forbid("until", "would send this message again and again; it belongs on a `receive`");
    }
    let (mut checks, calls) = table.read("expect", |expected| expect::read(expected, verb)).unwrap_or_default();
    if let Some(action) = &action {
        checks.extend(implied::checks(table, action, &checks));
    }
    Some(ActionStep {
        name: table.read("name", Field::string),
        calls,
        captures: expect::captures(table, false),
        timeout: table.read("timeout", parts::interval),
        until: table.read("until", parts::interval),
        quiet: table.read("quiet", parts::interval),
        ..ActionStep::new(action?, checks, subject.span())
    })
}

/// A check that is indented too little would be lost, or would become a part of the request.
fn check_indentation(step: Table) {
    for key in EXPECTATIONS.into_iter().filter(|key| step.get(key).is_some()) {
        step.0.reader.report(step.key_span(key).error(format!("`{key}` belongs under `expect`")));
    }
    for key in ["json", "headers", "query", "form", "env"] {
        step.or_empty(key, slips::in_data);
    }
    // At this level a key that starts with `x-` is free, so only its neighbour gives it away.
    for pair in step
        .0
        .node
        .entries()
        .windows(2)
        .filter(|pair| matches!(&*pair[0].key, "headers" | "expect") && pair[1].key.starts_with("x-"))
    {
        let problem = pair[1].key_span.error(format!("`{}` is neither sent nor checked", pair[1].key));
        step.0
            .reader
            .report(problem.help("indent it to put it under `headers`, or move it away from there").into_warning());
    }
    let Some(expect) = step.get("expect").filter(|_| Syntax::of(&step.span().source.path) == Some(Syntax::Yaml)) else {
        return;
    };
    let follows = |key: &&str| step.get(key).is_some() && step.key_span(key).line() > expect.span().line();
    for key in ["json", "text", "headers", "messages", "multipart", "graphql"].into_iter().filter(follows) {
        let problem = step.key_span(key).error(format!("this `{key}` is sent, and not checked"));
        step.0.reader.report(problem.help("indent it to put it under `expect`, or move it above").into_warning());
    }
}

fn http(table: Table, verb: &str, url: Field) -> Option<HttpAction> {
    let method = if verb == "url" {
        table.required("method", |method| parts::method(method.text()?, method))
    } else {
        table.forbid("method", &format!("cannot stand beside `{verb}`"));
        parts::method(verb, url)
    };
    if url.node.as_text().is_some_and(|text| !text.contains("://") && !text.trim_start().starts_with("{{")) {
        url.refuse::<()>("this is not a whole URL", "start it with http://, or with {{ID.url}}");
    }
    let redirects = |limit: Field| match limit.node.to_value().as_bool() {
        Some(follows) => Some(if follows { HttpAction::USUAL_REDIRECTS } else { 0 }),
        None => limit.whole(0..=100),
    };
    Some(HttpAction {
        query: table.or_empty("query", parts::pairs),
        headers: table.or_empty("headers", parts::headers),
        auth: table.read("auth", auth),
        content: parts::content(table, &HTTP_CONTENT),
        max_redirects: table.read("redirects", redirects).unwrap_or(HttpAction::USUAL_REDIRECTS),
        keeps_cookies: true,
        http2: table.flag("http2"),
        breaks_contract: table.flag("breaks_contract"),
        may_break_off: table.get("expect").is_some_and(|expect| expect.node.get("broken").is_some()),
        events_to_take: table.read("take", |count| count.whole(1..=1_000_000)),
        tls: table.read("tls", parts::tls).unwrap_or_default(),
        ..HttpAction::new(method?, Url { template: url.template()?, skips_repeats: false })
    })
}

fn on_socket(table: Table, verb: &str, subject: Field) -> Option<SocketAction> {
    Some(match verb {
        "websocket" => {
            let socket = table.required("as", parts::variable_name);
            SocketAction::Open { handshake: Box::new(http(table, "GET", subject)?), socket: socket? }
        }
        "send" if MESSAGE.iter().all(|key| table.get(key).is_none()) => return table.lacks(&MESSAGE),
        "send" => SocketAction::Send { content: parts::content(table, &MESSAGE), socket: parts::name(subject)? },
        _ => SocketAction::Receive { socket: parts::name(subject)? },
    })
}

fn grpc(table: Table, method: Field) -> Option<GrpcAction> {
    Some(GrpcAction {
        target: table.read("target", Field::template),
        proto: table.read("proto", parts::proto),
        metadata: table.or_empty("headers", parts::headers),
        auth: table.read("auth", auth),
        content: parts::content(table, &GRPC_CONTENT),
        gzip: table.flag("gzip"),
        tls: table.read("tls", parts::tls),
        unreachable_is_status: false,
        may_reflect: true,
        method: parts::name(method)?,
    })
}

fn exec(table: Table, command: Field) -> Option<ExecAction> {
    Some(ExecAction {
        stdin: table.read("stdin", Field::template),
        env: table.or_empty("env", parts::pairs),
        cwd: table.read("cwd", parts::file_path),
        command: parts::command(command)?,
    })
}

fn auth(field: Field) -> Option<Auth> {
    const SCHEMES: [&str; 2] = ["basic", "bearer"];
    match field.table(&[&SCHEMES])?.need_either(&SCHEMES)? {
        ("bearer", token) => token.template().map(Auth::Bearer),
        (_, basic) if let Some((user, password)) = basic.node.as_text().and_then(|text| text.split_once(':')) => {
            Some(Auth::Basic { user: basic.template_of(user)?, password: basic.template_of(password)? })
        }
        (_, basic) => {
            let table = basic.table(&[&["user", "password"]])?;
            let user = table.required("user", Field::template);
            let password = table.required("password", Field::template);
            Some(Auth::Basic { user: user?, password: password? })
        }
    }
}
