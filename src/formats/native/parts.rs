//! The value types that the format's keys share.

use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::formats::reader::{Field, Table};
use crate::formats::syntax::{Data, Entry};
use crate::message::Method;
use crate::model::{
    CommandLine, Content, EventToSend, FilePath, GraphqlRequest, Interval, Pairs, Part, Proto, ProtoSource, Reference,
    TlsSpec,
};
use crate::source::Diagnostic;
use crate::template::{Expr, Layer, Variable};

pub const ENVELOPE: [&str; 4] = ["seamtest", "kind", "name", "description"];
pub const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// Gives the `seamtest` key.
pub fn check_envelope(document: Field<'_>) -> Option<Field<'_>> {
    let version = Table(document).need("seamtest")?;
    if version.node.as_text() != Some("1") {
        return version.refuse("this version of the format is not known", "write `seamtest: 1`, or upgrade seamtest");
    }
    document.refuse_placeholders_in_keys();
    Some(version)
}

pub fn name(field: Field) -> Option<Reference> {
    if field.text()?.trim().is_empty() { field.refuse("this is empty", "give it a value") } else { field.reference() }
}

/// A key that placeholders will refer to, such as the id of a service.
pub fn identifier(entry: &Entry, field: Field) -> Reference {
    checked_name(Reference { name: entry.key.clone(), span: entry.key_span.clone() }, field)
}

/// The same where the name is a value.
pub fn variable_name(field: Field) -> Option<Reference> {
    Some(checked_name(field.reference()?, field))
}

fn checked_name(written: Reference, field: Field) -> Reference {
    let Reference { name, span } = &written;
    if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-')) {
        field.reader.report(span.error(format!("`{name}` cannot be a name")).help("use letters, digits, `_` and `-`"));
    }
    written
}

pub fn method(text: &str, field: Field) -> Option<Method> {
    let method = Method::from_bytes(text.to_uppercase().as_bytes()).ok();
    method.or_else(|| field.refuse(format!("`{text}` is not an HTTP method"), "write it like PROPFIND"))
}

pub fn interval(field: Field) -> Option<Interval> {
    let template = field.template()?;
    if template.as_literal().is_some() {
        field.duration().map(Interval::Fixed)
    } else {
        Some(Interval::Varying(template))
    }
}

pub fn file_path(field: Field) -> Option<FilePath> {
    field.template().map(FilePath)
}

/// For a file that is read at load.
pub fn path_read_at_load(field: Field) -> Option<PathBuf> {
    match name(field)?.name {
        path if path.contains("{{") => {
            field.refuse("this file is read at load, so its path has no placeholder", "write the path out")
        }
        url if url.contains("://") => {
            field.refuse("nothing is fetched from the network", "save the file, and name its path")
        }
        path => Some(field.span().source.folder().join(path)),
    }
}

/// `variables` and `secrets`. The placeholders in a value are needed only where that variable is used.
pub fn variables(table: Table) -> Layer {
    let declared = |key, secret| {
        let variable =
            |entry: &Entry, value: Field| Some((entry.key.clone(), Variable { value: value.expr()?, secret }));
        table.0.collecting(|| table.or_empty(key, |map| map.entries(variable))).0
    };
    Arc::new(declared("variables", false).into_iter().chain(declared("secrets", true)).collect())
}

/// Values travel as text, so a scalar keeps its spelling: `007` stays `007`.
pub fn pairs(field: Field) -> Pairs {
    Pairs(field.entries(|entry, value| {
        let texts = match value.node.data {
            Data::List(_) => Expr::List(value.each(|item| item.template().map(Expr::Text))),
            _ => value.template()?.into(),
        };
        Some((entry.key.clone(), texts))
    }))
}

pub fn headers(field: Field) -> Pairs {
    for entry in field.node.entries().iter().filter(|entry| http::HeaderName::from_bytes(entry.key.as_bytes()).is_err())
    {
        field.reader.report(entry.key_span.error(format!("`{}` is not a header name", entry.key)));
    }
    pairs(field)
}

pub fn command(field: Field) -> Option<CommandLine> {
    match &field.node.data {
        Data::List(words) if words.is_empty() => field.refuse("this command is empty", "start with the program"),
        Data::List(_) => Some(CommandLine::Words(field.each(Field::template), field.span().clone())),
        _ => name(field).and_then(|_| field.template()).map(CommandLine::Shell),
    }
}

/// The body under whichever of `keys` is there.
pub fn content(table: Table, keys: &[&str]) -> Content {
    let read = |(key, field): (&str, Field)| match key {
        "json" => field.expr().map(Content::Json),
        "text" => field.template().map(Content::Text),
        "form" => Some(Content::Form(pairs(field))),
        "base64" => match BASE64_STANDARD.decode(field.text()?.split_whitespace().collect::<String>()) {
            Ok(bytes) => Some(Content::Bytes(bytes.into())),
            Err(cause) => field.reject(Diagnostic::error(format!("this is not base64: {cause}"))),
        },
        "file" => file_path(field).map(Content::File),
        "multipart" => Some(Content::Multipart(multipart(field))),
        "graphql" => graphql(field).map(Box::new).map(Content::Graphql),
        "events" => Some(Content::Events(field.each(event))),
        _ if matches!(field.node.data, Data::List(_) | Data::Text(_)) => field.expr().map(Content::Messages),
        _ => field.refuse("`messages` must be a list", "write it like `[{id: 1}, {id: 2}]`"),
    };
    table.either(keys).and_then(read).unwrap_or_default()
}

fn graphql(field: Field) -> Option<GraphqlRequest> {
    let table = field.table(&[&["query", "variables", "operation"]])?;
    let variables = table.read("variables", Field::expr);
    let operation = table.read("operation", Field::template);
    Some(GraphqlRequest { query: table.required("query", Field::template)?, variables, operation })
}

fn event(field: Field) -> Option<EventToSend> {
    const DATA: [&str; 2] = ["text", "json"];
    let table = field.table(&[&DATA, &["event", "id", "delay"]])?;
    Some(EventToSend {
        name: table.read("event", Field::template),
        id: table.read("id", Field::template),
        data: content(table, &DATA),
        delay: table.read("delay", interval),
    })
}

fn multipart(field: Field) -> Vec<Part> {
    const CONTENT: [&str; 3] = ["file", "text", "json"];
    let part = |name: &str, value: Field| {
        let name = name.to_owned();
        if !value.node.is_map() {
            return Some(Part { name, content: Content::Text(value.template()?), filename: None, content_type: None });
        }
        let table = value.table(&[&CONTENT, &["filename", "type"]])?;
        if CONTENT.iter().all(|key| table.get(key).is_none()) {
            return table.lacks(&CONTENT);
        }
        let filename = table.read("filename", Field::template);
        let content_type = table.read("type", Field::template);
        Some(Part { name, content: content(table, &CONTENT), filename, content_type })
    };
    field.entries(|entry, values| Some(values.one_or_each(|value| part(&entry.key, value)))).concat()
}

/// `true` stands for the usual settings and `false` for no TLS.
pub fn tls(field: Field) -> Option<TlsSpec> {
    if !field.node.is_map() {
        return field.flag()?.then(TlsSpec::default);
    }
    let table = field.table(&[&["ca", "cert", "key", "insecure"]])?;
    let identity = match (table.get("cert"), table.get("key")) {
        (None, None) => None,
        _ => table.required("cert", file_path).zip(table.required("key", file_path)),
    };
    Some(TlsSpec { ca: table.read("ca", file_path), identity, insecure: table.flag("insecure") })
}

pub fn proto(field: Field) -> Option<Proto> {
    let folder = field.span().source.folder();
    let paths = |list: Field| list.one_or_each(|path| Some(folder.join(path.text()?)));
    let (files, import_paths, service) = if field.node.is_map() {
        let table = field.table(&[&["files", "import_paths", "service"]])?;
        let files = paths(table.need("files")?);
        let import_paths = table.read("import_paths", |list| Some(paths(list)));
        (files, import_paths, table.read("service", Field::string))
    } else {
        (paths(field), None, None)
    };
    let source = match files.as_slice() {
        [] => return field.refuse("there is no file here", "name a .proto file, a descriptor set, or `reflection`"),
        _ if field.node.as_text() == Some("reflection") => ProtoSource::Reflection,
        [only] if only.extension().is_none_or(|extension| extension != "proto") => {
            ProtoSource::DescriptorSet(only.clone())
        }
        _ => {
            let beside_them =
                || files.iter().flat_map(|file| file.parent()).chain([folder]).map(PathBuf::from).collect();
            ProtoSource::Files { import_paths: import_paths.unwrap_or_else(beside_them), files }
        }
    };
    Some(Proto { source, service, span: field.span().clone() })
}
