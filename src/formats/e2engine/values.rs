//! The value types that E2Engine's keys share.

use std::ops::RangeInclusive;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use url::Url;

use super::Generation;
use crate::formats::reader::{Field, Table};
use crate::message::Method;
use crate::message::grpc::Code;
use crate::model::{Content, Pairs, Proto, ProtoSource, Reference};
use crate::schema::{FieldSpec, MethodSpec, SCALAR_TYPES, ServiceSpec};
use crate::source::working_directory;
use crate::template::{Expr, Template};
use crate::value::Value;

pub fn of_length<'a>(field: Field<'a>, allowed: RangeInclusive<usize>) -> Option<&'a str> {
    let text = field.text()?;
    match text.chars().count() {
        length if allowed.contains(&length) => Some(text),
        length => field.refuse(
            format!("this has a length of {length}"),
            format!("use {} to {} characters", allowed.start(), allowed.end()),
        ),
    }
}

pub fn short_name(field: Field) -> Option<Reference> {
    of_length(field, 1..=200).and_then(|_| field.reference())
}

pub fn service_id(field: Field) -> Option<Reference> {
    of_length(field, 3..=200).and_then(|_| field.reference())
}

pub fn filled<'a>(field: Field<'a>) -> Option<&'a str> {
    let text = field.text()?;
    if text.trim().is_empty() { field.refuse("this is empty", "give it a value") } else { Some(text) }
}

pub fn method(field: Field) -> Option<Method> {
    let methods =
        [Method::GET, Method::POST, Method::PUT, Method::DELETE, Method::PATCH, Method::OPTIONS, Method::HEAD];
    field.choice("an HTTP method", &methods.each_ref().map(|method| (method.as_str(), method.clone())))
}

pub fn http_status(field: Field) -> Option<u16> {
    field.whole(100..=599)
}

pub fn grpc_status(field: Field) -> Option<&'static str> {
    field.choice("a gRPC status", &Code::NAMES.map(|name| (name, name)))
}

pub fn path<'a>(field: Field<'a>) -> Option<&'a str> {
    let path = field.text()?;
    if path.starts_with('/') { Some(path) } else { field.refuse("a path starts with `/`", format!("write `/{path}`")) }
}

pub fn host_and_port(field: Field) -> Option<Template> {
    let is_host = |host: &str| {
        let bracketed = host.starts_with('[') && host.ends_with(']');
        !host.is_empty() && !host.contains([' ', '/']) && (bracketed || !host.contains(':'))
    };
    match field.text()?.rsplit_once(':') {
        Some((host, port)) if is_host(host) && matches!(port.parse::<u16>(), Ok(1..)) => field.literal(),
        _ => field.refuse("this is not a host and a port", "write it like 127.0.0.1:8081, with a port from 1 to 65535"),
    }
}

pub fn http_url(field: Field) -> Option<Url> {
    let text = field.text()?;
    // The parser would take the first word of the path in `http:///ok` for the host.
    let has_host = text.split_once("://").is_some_and(|(_, rest)| !rest.starts_with('/'));
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && has_host && url.port() != Some(0));
    url.or_else(|| {
        field.refuse(format!("`{text}` is not an HTTP URL with a host"), "write it like http://127.0.0.1:8080/path")
    })
}

pub fn target_url(field: Field) -> Option<Template> {
    let url = http_url(field)?;
    if url.query().is_some() || url.fragment().is_some() || !url.username().is_empty() || url.password().is_some() {
        return field.refuse("a target has no user, query or fragment", "keep the scheme, host, port and path");
    }
    field.literal()
}

pub fn multimap(field: Field) -> Vec<(String, Vec<String>)> {
    field.entries(|entry, values| Some((entry.key.clone(), values.each(Field::string))))
}

pub fn pairs(field: Field) -> Pairs {
    Pairs(multimap(field).into_iter().map(|(name, values)| (name, Expr::constant(values))).collect())
}

pub fn metadata(field: Field) -> Pairs {
    let pair = |(name, values): (String, Vec<String>)| {
        let values: Vec<_> = values.into_iter().map(|value| on_wire(&name, value)).collect();
        (name, Expr::constant(values))
    };
    Pairs(multimap(field).into_iter().map(pair).collect())
}

/// A file has binary metadata as it is, and it travels in base64.
pub fn on_wire(name: &str, value: String) -> String {
    if name.to_ascii_lowercase().ends_with("-bin") { BASE64_STANDARD_NO_PAD.encode(value) } else { value }
}

/// A string that holds JSON. An empty one counts as left out.
pub fn json_text(field: Field) -> Option<Value> {
    if field.node.as_text().is_none() {
        return field.refuse("this must be JSON inside a string", r#"quote it, as in '{"id": 7}'"#);
    }
    let text = field.text().filter(|text| !text.is_empty())?;
    match serde_json::from_str(text) {
        Ok(value) => Some(value),
        Err(cause) => field.refuse(format!("this is not valid JSON: {cause}"), r#"write it like '{"id": 7}'"#),
    }
}

pub fn message_map(field: Field) -> Option<Value> {
    if field.node.is_map() {
        Some(field.node.to_value())
    } else {
        field.refuse("this message must be a map", "write it like `{id: 7}`")
    }
}

pub fn message(table: Table) -> Content {
    table.read("message", message_map).map_or(Content::None, |message| Content::Json(Expr::constant(message)))
}

impl Generation {
    pub fn status_key(self) -> &'static str {
        if self == Self::First { "status" } else { "status_code" }
    }

    pub fn body_keys(self) -> &'static [&'static str] {
        if self == Self::First { &["body"] } else { &["body", "body_json"] }
    }

    /// Keys that came after the first generation.
    pub fn later(self, keys: &'static [&'static str]) -> &'static [&'static str] {
        if self == Self::First { &[] } else { keys }
    }

    /// A body to send, with its value if it is JSON.
    pub fn body(self, table: Table) -> Option<(Template, Option<Value>)> {
        let (key, field) = table.either(self.body_keys())?;
        let json = if self == Self::First || key == "body_json" { Some(json_text(field)?) } else { None };
        Some((field.literal()?, json))
    }
}

pub fn proto(field: Field, may_be_inline: bool) -> Option<Proto> {
    let table = field.table(&[&["external", "internal"]])?;
    let (place, spec) = table.need_either(&["external", "internal"])?;
    let (source, service) = match place {
        "external" => external(spec)?,
        _ if may_be_inline => inline(spec)?,
        _ => return spec.refuse("a real service cannot have an `internal` proto", "use `external`"),
    };
    Some(Proto { source, service: Some(service), span: spec.span().clone() })
}

fn external(field: Field) -> Option<(ProtoSource, String)> {
    let table = field.table(&[&["service", "file", "buf_module"]])?;
    let service = table.required("service", filled);
    let (key, place) = table.need_either(&["file", "buf_module"])?;
    let text = filled(place)?;
    let source = if key == "file" {
        let folders = [field.span().source.folder(), working_directory()];
        let base = folders.into_iter().find(|folder| folder.join(text).exists()).unwrap_or(folders[0]);
        ProtoSource::Files { files: vec![base.join(text)], import_paths: vec![base.to_owned(), folders[1].to_owned()] }
    } else {
        let is_name = |name: &&str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
        };
        match text.split('/').collect::<Vec<_>>().as_slice() {
            ["buf.build", names @ ..] if names.len() == 2 && names.iter().all(is_name) => {
                ProtoSource::Buf(names.join("/"))
            }
            _ => return place.refuse("this is not a Buf module", "write it like buf.build/OWNER/MODULE"),
        }
    };
    Some((source, service?.to_owned()))
}

fn inline(field: Field) -> Option<(ProtoSource, String)> {
    let table = field.table(&[&["package", "service", "methods"]])?;
    let package = table.required("package", filled);
    let name = table.required("service", filled);
    let methods = table.at_least_one("methods", |method| {
        let table = method.table(&[&["name", "request", "response"]])?;
        let fields = |key| table.read(key, |message| Some(message.table(&[&["fields"]])?.each("fields", field_spec)));
        let request = fields("request").unwrap_or_default();
        let response = fields("response").unwrap_or_default();
        Some(MethodSpec { name: table.required("name", filled)?.to_owned(), request, response })
    });
    let service = ServiceSpec { package: package?.to_owned(), name: name?.to_owned(), methods };
    let full_name = format!("{}.{}", service.package, service.name);
    Some((ProtoSource::Inline(service), full_name))
}

fn field_spec(field: Field) -> Option<FieldSpec> {
    let table = field.table(&[&["name", "type", "repeated"]])?;
    let name = table.required("name", filled);
    let scalar = table.required("type", |scalar| scalar.choice("a field type", &SCALAR_TYPES.map(|name| (name, name))));
    Some(FieldSpec { repeated: table.flag("repeated"), name: name?.to_owned(), scalar: scalar? })
}
