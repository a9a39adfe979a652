use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::Regex;

use super::{assertions, extract, pairs, refuse_unsupported, text, variables, wiring};
use crate::formats::reader::{Field, Table};
use crate::formats::resource::{Definition, Resource};
use crate::message::Method;
use crate::model::{Action, ActionStep, Content, FilePath, HttpAction, Identity, Interval, Part, Test, Url};
use crate::template::Template;

const TABLES: [&str; 10] =
    ["request", "name", "headers", "params", "body", "assert", "assertions", "extract", "variables", "dependencies"];
const SCRIPTS: [&str; 2] = ["pre_request", "post_request"];

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static PATH_PARAMETER: LazyLock<Regex> = LazyLock::new(|| Regex::new("/:([A-Za-z_][A-Za-z0-9_]*)").unwrap());

pub fn read(document: Field, identity: Identity) -> Option<Resource> {
    let top = document.table(&[&TABLES, &["scripts"]])?;
    let request = top.need("request")?.table(&[&["method", "url", "timeout", "retries", "id", "body"], &SCRIPTS])?;
    document.refuse_placeholders_in_keys();
    let instead = "write the test in seamtest's own format, where an `exec` step can prepare or check a request";
    refuse_unsupported(top, "scripts", instead);
    for key in SCRIPTS {
        refuse_unsupported(request, key, instead);
    }

    let stem = document.span().source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let (step, uses) = document.collecting(|| step(top, request, &stem));
    let producers = wiring::producers(top);
    let variables = top.or_empty("variables", variables);
    let retries = request.read("retries", |retries| retries.whole(0..=100));
    let label = top.read("name", Field::string);
    let step = ActionStep { uses, ..step? };
    let dependencies = wiring::dependencies(producers, &stem, &step);
    let test = Test { variables, retries, ..Test::of_one_step(identity.clone(), &step.span.clone(), step) };
    let definition = Definition::Test(Arc::new(test), Some(Arc::new(dependencies)));
    Some(Resource { identity, description: label, span: document.span().clone(), definition })
}

fn step(top: Table, request: Table, stem: &str) -> Option<ActionStep> {
    let method = match request.get("method") {
        Some(field) => method(field),
        None => Some(Method::GET),
    };
    let url = request.required("url", url);
    let query = top.or_empty("params", pairs);
    let headers = top.or_empty("headers", pairs);
    if top.get("body").is_some() {
        request.forbid("body", "cannot stand beside `[body]`");
    }
    let (content, media_type) = top.get("body").or(request.get("body")).and_then(body).unwrap_or_default();
    let mut checks = top.or_empty("assert", assertions::read);
    checks.extend(top.or_empty("assertions", assertions::read));
    let captures = extract::read(top, stem);
    let timeout = request
        .read("timeout", |timeout| timeout.whole(1..=86_400_000))
        .map(Duration::from_millis)
        .map(Interval::Fixed);
    let url = url?;
    let span = url.span.clone();
    let action = HttpAction {
        query,
        headers,
        content,
        media_type,
        ..HttpAction::new(method?, Url { template: url, skips_repeats: true })
    };
    Some(ActionStep { captures, timeout, ..ActionStep::new(Action::Http(Box::new(action)), checks, &span) })
}

fn method(field: Field) -> Option<Method> {
    let parsed = Method::from_bytes(field.text()?.to_uppercase().as_bytes()).ok();
    parsed.or_else(|| field.refuse("this is not an HTTP method", "write it like GET"))
}

fn url(field: Field) -> Option<Template> {
    let written = field.text()?;
    let (path, query) = written.split_at(written.find('?').unwrap_or(written.len()));
    field.template_of(&(PATH_PARAMETER.replace_all(path, "/{{$1}}") + query)).map(Template::into_raw)
}

/// Also gives the media type.
fn body(field: Field) -> Option<(Content, Option<&'static str>)> {
    const JSON: Option<&str> = Some("application/json");
    const BYTES: Option<&str> = Some("application/octet-stream");
    const TYPES: [(&str, Option<&str>); 6] = [
        ("json", JSON),
        ("form-data", None),
        ("form", Some("application/x-www-form-urlencoded")),
        ("text", Some("text/plain")),
        ("binary", BYTES),
        ("raw", BYTES),
    ];
    let (media_type, raw) = if field.node.is_map() {
        let table = field.table(&[&["type", "raw"]])?;
        let media_type = match table.get("type") {
            Some(name) => name.choice("a type of body", &TYPES)?,
            None => JSON,
        };
        (media_type, table.need("raw")?)
    } else {
        (JSON, field)
    };
    let content = if media_type.is_some() { text(raw).map(Content::Text) } else { form_data(raw) };
    Some((content?, media_type))
}

fn form_data(raw: Field) -> Option<Content> {
    let part = |line: &str| {
        let Some((name, value)) = line.split_once('=') else {
            return raw
                .reject(raw.span().narrowed_to(line).error("a line of `form-data` is `name=value` or `name=@path`"));
        };
        let content = match value.strip_prefix('@') {
            Some(path) => Content::File(FilePath(raw.template_of(path)?)),
            None => Content::Text(raw.template_of(value)?),
        };
        Some(Part { name: name.trim().to_owned(), content, filename: None, content_type: None })
    };
    Some(Content::Multipart(
        raw.text()?.lines().map(str::trim).filter(|line| !line.is_empty()).filter_map(part).collect(),
    ))
}
