//! Feeds arbitrary bytes to the parsers that are written here, and to what first uses their results.

use std::sync::{Arc, LazyLock};

use futures_util::FutureExt;
use serde_json::json;

use crate::drivers::{MessageCodec, SchemaCache};
use crate::formats::{self, Resource};
use crate::import::{self, ForeignFormat};
use crate::markup::{self, XPath};
use crate::mask::Secrets;
use crate::message::{Body, Headers, Method, RequestHead, Response, Status, grpc};
use crate::model::{Case, Environment, Plan, Step, Test};
use crate::net::socket::ReadBuffer;
use crate::net::{self, http1};
use crate::pattern::{Check, Plain, View};
use crate::source::{Diagnostic, Source, Span};
use crate::template::{Layer, Scope, Template, Variable};
use crate::{report, schema, validate};

/// Any other `parser` than those named here reads the input as a YAML or JSON resource file.
pub fn feed(parser: &str, input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match parser {
        "template" => template(&text),
        "pattern" => pattern(&text),
        "markup" => markup_query(input),
        "grpc" => grpc_frames(input),
        "proto" => use_protos(schema::compile_source(&Source::new("/none/a.proto", text))),
        "descriptors" => use_protos(schema::decode_set(input)),
        "http" => http_message(input),
        "postgres" | "redis" | "amqp" | "mail" => crate::drivers::fuzz::feed(parser, input),
        "openapi" => openapi(&text),
        "hurl" => foreign_file(ForeignFormat::Hurl, input),
        "curl" => foreign_file(ForeignFormat::Curl, input),
        "wiremock" => foreign_file(ForeignFormat::Wiremock, input),
        "postman" => foreign_file(ForeignFormat::Postman, input),
        "script" => postman_script(&text),
        "rumour" => {
            for name in ["a.toml", "a.suite.toml", "a.env.toml", "a.config.toml"] {
                file(name, &text);
            }
        }
        _ => file(if text.starts_with('{') { "a.json" } else { "a.yaml" }, &text),
    }
}

fn show(problems: &[Diagnostic]) {
    report::problems(problems, &Secrets::default());
}

fn scope() -> Scope {
    Scope::new(vec![Arc::new([("x".to_owned(), Variable::constant(vec!["1", "é '"]))].into())], Layer::default())
}

fn template(text: &str) {
    let filled = Template::parse(text, &Span::of_argument(text))
        .and_then(|template| template.url(&scope()).and(template.shell(&scope())).and(template.value(&scope())));
    show(filled.err().as_slice());
}

fn answer(body: &[u8]) -> Response {
    let headers = Headers::new(|| [("content-type", &b"application/json"[..]), ("grpc-encoding", b"gzip")].into_iter());
    Response { status: Status::Http(200), headers, body: Body::whole(body.to_vec()), elapsed: Default::default() }
}

/// An `expect`, a zero byte, and a body.
fn pattern(text: &str) {
    let (expect, body) = text.split_once('\0').unwrap_or((text, "{}"));
    let test = format!("{{seamtest: 1, steps: [{{GET: 'http://a', expect: {expect}}}]}}");
    let (resources, _) = formats::read_text(&Source::new("/none/a.yaml", test));
    let response = answer(body.as_bytes());
    for check in resources
        .iter()
        .flat_map(Resource::test)
        .flat_map(|test| test.all_steps())
        .filter_map(Step::action)
        .flat_map(|step| &step.expect)
    {
        let Ok(check) = check.bind(Some(&scope())) else { continue };
        let whole = || View::of_response(&response, &Plain);
        let views =
            [whole(), whole().narrowed_to(&Check::keys_needed_by(std::slice::from_ref(&check)).unwrap_or_default())];
        for finding in views.iter().flat_map(|view| check.findings(view)).flatten() {
            drop(finding.lines());
        }
    }
}

fn file(name: &str, text: &str) {
    let (resources, problems) = formats::read_text(&Source::new(format!("/none/{name}"), text));
    show(&problems);
    if !problems.iter().any(Diagnostic::is_error) {
        let environment =
            resources.iter().find_map(Resource::environment).cloned().unwrap_or_else(|| Environment::none().into());
        let case =
            |(place, test): (usize, &Arc<Test>)| Case::new(test.clone(), environment.clone(), Arc::default(), place);
        let plan = Plan {
            cases: resources.iter().flat_map(Resource::test).enumerate().map(case).collect(),
            ..Plan::default()
        };
        show(&Vec::from_iter(
            validate::check_plan(&plan, std::slice::from_ref(&environment), &SchemaCache::default())
                .into_iter()
                .map(|problem| problem.diagnostic),
        ));
        show(&validate::undefined_variables(&plan, &[environment]));
    }
}

/// The importers read from files only.
fn foreign_file(format: ForeignFormat, input: &[u8]) {
    let Ok(folder) = tempfile::tempdir() else { return };
    let path = folder.path().join("a.json");
    if std::fs::write(&path, input).is_ok() {
        show(import::convert(&[path], Some(format), folder.path()).err().as_slice());
    }
}

fn postman_script(text: &str) {
    let events = ["prerequest", "test"].map(|listen| json!({"listen": listen, "script": {"exec": [text]}}));
    let collection =
        json!({"info": {"name": "a"}, "item": [{"name": "b", "request": "http://a.test", "event": events}]});
    foreign_file(ForeignFormat::Postman, collection.to_string().as_bytes());
}

/// An XPath, a zero byte, and a document.
fn markup_query(input: &[u8]) {
    let (query, body) = input.split_at(input.iter().position(|byte| *byte == 0).unwrap_or_default());
    let query = XPath::parse(&String::from_utf8_lossy(query));
    for media_type in ["text/xml", "text/html"] {
        let headers = Headers::new(|| [("content-type", media_type.as_bytes())].into_iter());
        if let (Ok(query), Ok(document)) = (&query, markup::parse(body.get(1..).unwrap_or_default(), &headers)) {
            drop((query.texts(&document), query.doubt(&document, false)));
        }
    }
}

fn grpc_frames(input: &[u8]) {
    static POOL: LazyLock<Option<schema::DescriptorPool>> = LazyLock::new(|| schema::link_files(Vec::new()).ok());
    let message = POOL.as_ref().and_then(|pool| pool.get_message_by_name("google.protobuf.Type"));
    let response = answer(input);
    drop(View::of_response(&response, &MessageCodec { message, is_stream: true }).messages(schema::Spelling::Full));
    let mut messages = net::grpc::Messages::new(net::whole(input.to_vec()));
    while let Some(framed) = messages.next().now_or_never().flatten() {
        drop(grpc::unframe(&framed, &response.headers));
    }
}

/// Publishes each file, and converts a few messages of each type.
fn use_protos(pool: Result<schema::DescriptorPool, Diagnostic>) {
    const MESSAGES: [&[u8]; 5] =
        [b"", b"\x08\x07\x10\x00", b"\x0a\x02\x08\x01\x12\x00", b"\x0b\x0c\x1a\x00", b"\x50\x01"];
    let pool = match pool {
        Ok(pool) => pool,
        Err(problem) => return show(&[problem]),
    };
    for file in pool.files() {
        drop(schema::decode_file(&schema::published(&file)));
    }
    for message in pool.all_messages() {
        for value in MESSAGES.iter().flat_map(|bytes| schema::decode(&message, bytes, schema::Spelling::Full)) {
            drop(schema::encode(&message, &value));
        }
    }
}

/// As a request, and as a response with its body.
fn http_message(input: &[u8]) {
    drop(http1::read_request(&mut ReadBuffer::new(input), true).now_or_never());
    let mut reader = ReadBuffer::new(input);
    if let Some(Ok(mut head)) = http1::read_response(&mut reader, false, true).now_or_never() {
        while head.decoder.next(&mut reader).now_or_never().flatten().is_some() {}
    }
}

fn openapi(text: &str) {
    match formats::contract_in(&Source::new("/none/a.yaml", text)) {
        Err(problems) => show(&problems),
        Ok(contract) => {
            let response = answer(br#"{"id": 1, "price": "a", "part": [null]}"#);
            for (method, target) in [
                (Method::GET, "/items/7?limit=1&ids=1,a&price[a]=1"),
                (Method::POST, "/items"),
                (Method::POST, "/check"),
            ] {
                contract.check(
                    &RequestHead::new(method, target, response.headers.clone()),
                    &response.body,
                    Some(&response),
                );
            }
        }
    }
}
