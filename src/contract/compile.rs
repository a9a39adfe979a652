//! From a document to its operations.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;

use super::dialect::Dialect;
use super::path::PathTemplate;
use super::schemas::{SchemaId, Schemas};
use super::{
    CIRCULAR_REFERENCES, Content, Contract, Document, Operation, Parameter, Place, ResponseSpec, Side, Style, below,
};
use crate::message::essence;
use crate::source::Diagnostic;
use crate::value::{self, Map, Value};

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

struct Compiler<'a> {
    document: &'a Document,
    /// By side.
    dialects: [Dialect<'a>; 2],
    problems: Vec<Diagnostic>,
}

impl Contract {
    pub fn compile(document: Document) -> Result<Self, Vec<Diagnostic>> {
        let version = value::text(&document.value["openapi"]);
        if !["3.0", "3.1"].iter().any(|known| version.starts_with(known)) {
            let problem = (document.locate)("/openapi").error("this is not an OpenAPI 3.0 or 3.1 document");
            return Err(vec![problem.help("it must say `openapi: 3.0.x` or `openapi: 3.1.x`")]);
        }
        let dialects =
            [Side::Request, Side::Response].map(|side| Dialect { document: &document, side, needed: [].into() });
        let mut compiler = Compiler { document: &document, dialects, problems: Vec::new() };
        let operations = compiler.operations();
        let Compiler { dialects, mut problems, .. } = compiler;
        if operations.is_empty() && problems.is_empty() {
            problems.push((document.locate)("/paths").error("the document has no operation"));
        }
        match dialects.map(Schemas::compile) {
            [Ok(of_requests), Ok(of_responses)] if problems.is_empty() => {
                Ok(Self { operations, of_requests, of_responses, locate: document.locate })
            }
            compiled => Err(problems.into_iter().chain(compiled.into_iter().find_map(Result::err)).collect()),
        }
    }
}

impl<'a> Compiler<'a> {
    fn operations(&mut self) -> Vec<Operation> {
        let mut operations = Vec::new();
        for (path, pointer) in self.entries("", "paths") {
            if !path.starts_with('/') {
                self.refuse(&pointer, "a path starts with `/`");
            }
            let Some((pointer, item)) = self.object(&pointer, &[&METHODS, &BESIDE_METHODS]) else { continue };

            for method in item.keys().filter(|key| METHODS.contains(&key.as_str())) {
                if let Some(operation) = self.operation(method, path, &pointer) {
                    operations.push(operation);
                }
            }
        }
        operations
    }

    fn operation(&mut self, method: &str, path: &str, item: &str) -> Option<Operation> {
        let (pointer, operation) = self.object(&below(item, method), &[&OPERATION])?;

        // Its own come first, since they replace those of its path.
        let mut parameters = Vec::<Parameter>::new();
        for listed in [self.items(&pointer, "parameters"), self.items(item, "parameters")].concat() {
            if let Some(parameter) = self.parameter(&listed, None)
                && !parameters.iter().any(|known| known.name == parameter.name && known.place == parameter.place)
            {
                parameters.push(parameter);
            }
        }
        let mut responses = Vec::new();
        for (status, at) in self.entries(&pointer, "responses") {
            if let Some(response) = self.response_spec(status, &at) {
                responses.push((status.to_uppercase(), response));
            }
        }
        let body = if operation.contains_key("requestBody") {
            self.content(&below(&pointer, "requestBody"), Side::Request)
        } else {
            None
        };
        Some(Operation {
            method: method.to_uppercase().parse().ok()?,
            path: PathTemplate(path.to_owned()),
            bases: self.bases([&pointer, item, ""]),
            parameters,
            responses,
            body,
            is_reached: AtomicBool::new(false),
            pointer,
        })
    }

    fn response_spec(&mut self, status: &str, pointer: &str) -> Option<ResponseSpec> {
        if !matches!(
            status.as_bytes(),
            b"default" | [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'] | [b'1'..=b'5', b'X' | b'x', b'X' | b'x']
        ) {
            self.refuse(pointer, &format!("`{status}` is not a status such as 200, 4XX or default"));
        }
        let (pointer, _) = self.object(pointer, &[&["description", "summary", "headers", "content", "links"]])?;
        let mut headers = Vec::new();
        for (name, at) in self.entries(&pointer, "headers") {
            if let Some(header) = self.parameter(&at, Some(name)) {
                headers.push(header);
            }
        }
        let body = self.content(&pointer, Side::Response);
        Some(ResponseSpec { headers, body })
    }

    /// `header` is the name of a response's header, which is written like a parameter but has no `name` or `in`.
    fn parameter(&mut self, pointer: &str, header: Option<&str>) -> Option<Parameter> {
        let (pointer, parameter) = self.object(pointer, &[])?;
        let text = |key| parameter.get(key).and_then(Value::as_str);
        let (name, place) = match (header.or(text("name")), header.and(Some("header")).or(text("in"))) {
            (Some(name), Some("path")) => (name, Place::Path),
            (Some(name), Some("query")) => (name, Place::Query),
            (Some(name), Some("cookie")) => (name, Place::Cookie),
            (Some(name), Some("header")) if RESERVED_HEADERS.contains(&&*name.to_lowercase()) => return None,
            (Some(name), Some("header")) => (name, Place::Header),
            _ => {
                self.refuse(&pointer, "a parameter has a `name`, and is `in` the path, query, header or cookie");
                return None;
            }
        };
        let side = if header.is_some() { Side::Response } else { Side::Request };
        let usual_style = if matches!(place, Place::Query | Place::Cookie) { "form" } else { "simple" };
        let style_name = text("style").unwrap_or(usual_style);
        let explodes = parameter.get("explode").and_then(Value::as_bool).unwrap_or(style_name == "form");
        let is_object =
            self.document.resolve(&below(&pointer, "schema")).is_some_and(|(_, schema)| schema["type"] == "object");
        let media = self.entries(&pointer, "content").pop();
        let (style, is_understood) = match style_name {
            _ if let Some((media_type, _)) = media => (Style::Json, media_type.contains("json")),
            "deepObject" => (Style::Deep, true),
            "form" if is_object && explodes => (Style::Spread, true),
            "simple" => (Style::Plain(Some(',')), !is_object),
            "form" => (Style::Plain((!explodes).then_some(',')), !is_object),
            "spaceDelimited" => (Style::Plain((!explodes).then_some(' ')), !is_object),
            "pipeDelimited" => (Style::Plain((!explodes).then_some('|')), !is_object),
            _ => (Style::Plain(None), false),
        };
        let schema = self.schema(media.as_ref().map_or(&pointer, |(_, at)| at), side).filter(|_| is_understood);
        let is_required = parameter.get("required") == Some(&Value::Bool(true));
        Some(Parameter { name: name.to_owned(), place, is_required, style, schema, pointer })
    }

    /// `None` where it says nothing of the body.
    fn content(&mut self, holder: &str, side: Side) -> Option<Content> {
        let (pointer, holder) = self.object(holder, &[])?;
        let mut schemas = Vec::new();
        for (media_type, at) in self.entries(&pointer, "content") {
            self.object(&at, &[&["schema", "example", "examples", "encoding"]]);
            schemas.push((essence(media_type), self.schema(&at, side)));
        }
        let is_required = side == Side::Response || holder.get("required") == Some(&Value::Bool(true));
        (!schemas.is_empty()).then_some(Content { is_required, schemas, pointer })
    }

    fn schema(&mut self, holder: &str, side: Side) -> Option<SchemaId> {
        let pointer = below(holder, "schema");
        self.document.value.pointer(&pointer)?;
        let (number, _) = self.dialects[side as usize].needed.insert_full(pointer);
        Some(SchemaId(number))
    }

    /// The first of `holders` that has servers decides.
    fn bases(&self, holders: [&str; 3]) -> Vec<String> {
        let servers =
            holders.iter().find_map(|holder| self.document.value.pointer(&below(holder, "servers"))?.as_array());
        let base = |server: &Value| {
            let variables = server["variables"].as_object().into_iter().flatten();
            let url = variables.fold(value::text(&server["url"]).into_owned(), |url, (name, variable)| {
                url.replace(&format!("{{{name}}}"), &value::text(&variable["default"]))
            });
            let path = url.split_once("//").map_or(&*url, |(_, rest)| rest.find('/').map_or("", |at| &rest[at..]));
            path.trim_end_matches('/').to_owned()
        };
        servers.into_iter().flatten().map(base).chain([String::new()]).sorted().rev().dedup().collect()
    }

    /// Follows references. Unless `known` is empty, any other key is refused, since a misspelt one would drop checks.
    fn object(&mut self, pointer: &str, known: &[&[&str]]) -> Option<(String, &'a Map)> {
        let Some((pointer, value)) = self.document.resolve(pointer) else {
            self.refuse(pointer, CIRCULAR_REFERENCES);
            return None;
        };
        let Value::Object(object) = value else {
            self.refuse(&pointer, "this must be a map");
            return None;
        };
        let known = known.concat();
        for key in
            object.keys().filter(|key| !known.is_empty() && !key.starts_with("x-") && !known.contains(&key.as_str()))
        {
            let problem = (self.document.locate)(&below(&pointer, key)).error(format!("unknown key `{key}`"));
            self.problems.push(problem.suggest(key, &known));
        }
        Some((pointer, object))
    }

    /// The keys of a map that may be left out, each with its pointer.
    fn entries(&mut self, holder: &str, key: &str) -> Vec<(&'a str, String)> {
        let pointer = below(holder, key);
        if self.document.value.pointer(&pointer).is_none() {
            return Vec::new();
        }
        let Some((pointer, map)) = self.object(&pointer, &[]) else { return Vec::new() };
        let is_entry = |name: &&String| key == "headers" || !name.starts_with("x-");
        map.keys().filter(is_entry).map(|name| (name.as_str(), below(&pointer, name))).collect()
    }

    fn items(&mut self, holder: &str, key: &str) -> Vec<String> {
        let pointer = below(holder, key);
        match self.document.value.pointer(&pointer) {
            Some(Value::Array(items)) => (0..items.len()).map(|place| format!("{pointer}/{place}")).collect(),
            Some(_) => {
                self.refuse(&pointer, "this must be a list");
                Vec::new()
            }
            None => Vec::new(),
        }
    }

    fn refuse(&mut self, pointer: &str, message: &str) {
        self.problems.push((self.document.locate)(pointer).error(message));
    }
}
