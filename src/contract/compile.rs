//! From a document to its operations.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;

use super::document::{Document, below};
use super::operation::{Encoding, Media, MediaContent, Operation, Parameter, ParameterPlace, ResponseSpec};
use super::outline::Outline;
use super::path::PathTemplate;
use super::schemas::Schemas;
use super::security::Security;
use super::style::ParameterStyle;
use super::{Contract, Side, servers, swagger};
use crate::message::{essence, is_json};
use crate::source::Diagnostic;
use crate::value::{self, Value};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
const BESIDE_METHODS: [&str; 4] = ["summary", "description", "servers", "parameters"];
const OPERATION: [&str; 12] = [
    "tags",
    "summary",
    "description",
    "externalDocs",
    "operationId",
    "parameters",
    "requestBody",
    "responses",
    "callbacks",
    "deprecated",
    "security",
    "servers",
];
/// OpenAPI describes these elsewhere, and says to ignore a parameter of their name.
const RESERVED_HEADERS: [&str; 3] = ["accept", "content-type", "authorization"];

impl Contract {
    pub fn compile(document: Document) -> Result<Self, Vec<Diagnostic>> {
        let (key, versions) =
            if document.is_swagger() { ("swagger", &["2"][..]) } else { ("openapi", &["3.0", "3.1"][..]) };
        if !versions.iter().any(|known| value::text(&document.value[key]).starts_with(known)) {
            let problem = document.error(&below("", key), "this is not an OpenAPI 3.0, 3.1 or Swagger 2 document");
            return Err(vec![problem.help("it must say `openapi: 3.0.x`, `openapi: 3.1.x` or `swagger: \"2.0\"`")]);
        }
        let mut outline = Outline::new(&document);
        let operations = operations(&mut outline);
        let Outline { dialects, mut problems, mut flaws, .. } = outline;
        if operations.is_empty() && problems.is_empty() {
            problems.push(document.error("/paths", "the document has no operation"));
        }
        if !problems.is_empty() {
            return Err(problems.into_iter().unique_by(Diagnostic::to_string).collect());
        }
        let [of_requests, of_responses] =
            dialects.map(|dialect| Schemas::compile(dialect).map_err(|problem| vec![problem]));
        let (of_requests, of_responses) = (of_requests?, of_responses?);
        flaws.extend(of_requests.flaws.values().chain(of_responses.flaws.values()).cloned());
        flaws.extend(document.broken_references.iter().cloned());
        Ok(Self { operations, of_requests, of_responses, document, warnings: warnings(flaws) })
    }
}

fn warnings(flaws: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let warning = |flaw: Diagnostic| {
        let help = flaw.help.iter().map(String::as_str).chain(["a call that needs this ends as an error"]).join("; ");
        flaw.help(help).into_warning()
    };
    flaws
        .into_iter()
        .sorted_by_cached_key(Diagnostic::to_string)
        .unique_by(Diagnostic::to_string)
        .map(warning)
        .collect()
}

fn operations(outline: &mut Outline) -> Vec<Operation> {
    let mut operations = Vec::new();
    for (path, pointer) in outline.entries("", "paths") {
        if !path.starts_with('/') {
            outline.refuse(&pointer, "a path starts with `/`");
        }
        let Some((pointer, item)) = outline.object(&pointer, &[&METHODS, &BESIDE_METHODS]) else { continue };
        for method in item.keys().filter(|key| METHODS.contains(&key.as_str())) {
            operations.extend(operation(outline, method, path, &pointer));
        }
    }
    operations
}

fn operation(outline: &mut Outline, method: &str, path: &str, item: &str) -> Option<Operation> {
    let document = outline.document;
    let of_swagger: &[&str] = if document.is_swagger() { &["consumes", "produces", "schemes"] } else { &[] };
    let (pointer, written) = outline.object(&below(item, method), &[&OPERATION, of_swagger])?;

    // Its own come first, since they replace those of its path.
    let listed = [outline.items(&pointer, "parameters"), outline.items(item, "parameters")].concat();
    let mut parameters = Vec::<Parameter>::new();
    for at in &listed {
        if let Some(parameter) = parameter(outline, at, None, Side::Request)
            && !parameters.iter().any(|known| known.is_same_as(&parameter))
        {
            parameters.push(parameter);
        }
    }
    let (fields, parameters) = parameters.into_iter().partition(|parameter| parameter.place == ParameterPlace::Form);
    let mut responses = Vec::new();
    for (status, at) in outline.entries(&pointer, "responses") {
        if let Some(response) = response_spec(outline, &pointer, status, &at) {
            responses.push((status.to_uppercase(), response));
        }
    }
    let body = if written.contains_key("requestBody") {
        content(outline, &below(&pointer, "requestBody"), Side::Request)
    } else {
        swagger::request_body(outline, &pointer, &listed, fields)
    };
    Some(Operation {
        method: method.to_uppercase().parse().ok()?,
        path: PathTemplate(path.to_owned()),
        bases: servers::bases(document, [&pointer, item, ""]),
        security: Security::of(document, &pointer, &mut outline.flaws),
        parameters,
        responses,
        body,
        is_reached: AtomicBool::new(false),
        pointer,
    })
}

fn response_spec(outline: &mut Outline, operation: &str, status: &str, pointer: &str) -> Option<ResponseSpec> {
    if !matches!(
        status.as_bytes(),
        b"default" | [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'] | [b'1'..=b'5', b'X' | b'x', b'X' | b'x']
    ) {
        outline.refuse(pointer, &format!("`{status}` is not a status such as 200, 4XX or default"));
    }
    let is_swagger = outline.document.is_swagger();
    let own_keys = if is_swagger { ["schema", "examples"] } else { ["content", "links"] };
    let (pointer, _) = outline.object(pointer, &[&["description", "summary", "headers"], &own_keys])?;
    let headers = headers(outline, &pointer, Side::Response);
    let body = if is_swagger {
        swagger::response_body(outline, operation, pointer)
    } else {
        content(outline, &pointer, Side::Response)
    };
    Some(ResponseSpec { headers, body })
}

/// Of a response or a part. Its `Content-Type` is described elsewhere.
fn headers(outline: &mut Outline, holder: &str, side: Side) -> Vec<Parameter> {
    let mut headers = Vec::new();
    for (name, at) in outline.entries(holder, "headers") {
        if !name.eq_ignore_ascii_case("content-type") {
            headers.extend(parameter(outline, &at, Some(name), side));
        }
    }
    headers
}

/// `header` is the name of a header that is written like a parameter but has no `name` or `in`.
fn parameter(outline: &mut Outline, pointer: &str, header: Option<&str>, side: Side) -> Option<Parameter> {
    if outline.document.is_swagger() {
        return swagger::parameter(outline, pointer, header);
    }
    let (pointer, written) = outline.object(pointer, &[])?;
    let text = |key| written.get(key).and_then(Value::as_str);
    let (name, place) = match (header, text("name"), text("in")) {
        (Some(name), ..) => (name, ParameterPlace::Header),
        (_, Some(name), Some("path")) => (name, ParameterPlace::Path),
        (_, Some(name), Some("query")) => (name, ParameterPlace::Query),
        (_, Some(name), Some("cookie")) => (name, ParameterPlace::Cookie),
        (_, Some(name), Some("header")) if RESERVED_HEADERS.contains(&&*name.to_lowercase()) => return None,
        (_, Some(name), Some("header")) => (name, ParameterPlace::Header),
        _ => {
            outline.refuse(&pointer, "a parameter has a `name`, and is `in` the path, query, header or cookie");
            return None;
        }
    };
    let usual_style = if matches!(place, ParameterPlace::Query | ParameterPlace::Cookie) { "form" } else { "simple" };
    let (style, holder) = match outline.entries(&pointer, "content").pop() {
        Some((media_type, at)) => {
            (Some(if is_json(&essence(media_type)) { ParameterStyle::Json } else { ParameterStyle::Whole }), at)
        }
        None => (style(outline, &pointer, usual_style), pointer.clone()),
    };
    let is_set = |key| written.get(key) == Some(&Value::Bool(true));
    Some(Parameter {
        name: name.to_owned(),
        place,
        is_required: is_set("required"),
        may_be_empty: is_set("allowEmptyValue"),
        style,
        schema: outline.schema(below(&holder, "schema"), side),
        pointer,
    })
}

fn style(outline: &mut Outline, holder: &str, usual: &str) -> Option<ParameterStyle> {
    let written = outline.document.at(holder);
    let name = written["style"].as_str().unwrap_or(usual);
    let style = ParameterStyle::named(name, written["explode"].as_bool());
    if style.is_none() {
        outline.flaws.push(outline.document.error(&below(holder, "style"), format!("`{name}` is not a style")));
    }
    style
}

/// `None` where it says nothing of the body.
fn content(outline: &mut Outline, holder: &str, side: Side) -> Option<MediaContent> {
    let (pointer, holder) = outline.object(holder, &[])?;
    let mut media = Vec::new();
    for (range, at) in outline.entries(&pointer, "content") {
        let Some((at, _)) = outline.object(&at, &[&["schema", "example", "examples", "encoding"]]) else { continue };
        let mut encodings = Vec::new();
        for (name, at) in outline.entries(&at, "encoding") {
            encodings.push(encoding(outline, name, at, side));
        }
        media.push(Media { range: range.to_owned(), schema: outline.schema(below(&at, "schema"), side), encodings });
    }
    let is_required = side == Side::Response || holder.get("required") == Some(&Value::Bool(true));
    (!media.is_empty()).then_some(MediaContent { is_required, media, fields: Vec::new(), pointer })
}

fn encoding(outline: &mut Outline, name: &str, pointer: String, side: Side) -> Encoding {
    let written = outline.document.at(&pointer);
    let has_style = ["style", "explode", "allowReserved"].iter().any(|key| written.get(key).is_some());
    let ranges = written["contentType"].as_str().filter(|_| !has_style).into_iter().flat_map(|list| list.split(','));
    Encoding {
        name: name.to_owned(),
        style: if has_style { style(outline, &pointer, "form") } else { None },
        ranges: ranges.map(|range| range.trim().to_owned()).collect(),
        headers: headers(outline, &pointer, side),
        pointer,
    }
}
