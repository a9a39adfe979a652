//! `[extract]`, and the one value that is kept without being asked for: a login's token.

use crate::formats::reader::{Field, Table};
use crate::model::{Capture, Certainty};
use crate::pattern::Subject;
use crate::source::Span;
use crate::value::Path;

pub const TOKEN: &str = "accessToken";

pub fn read(top: Table, stem: &str) -> Vec<Capture> {
    let mut captures = top.or_empty("extract", |map| {
        map.entries(|entry, path| Some(capture(&entry.key, subject(path.text()?, path)?, stem, path.span())))
    });
    let is_login =
        ["login", "signin", "auth", "session", "token"].iter().any(|word| stem.to_lowercase().contains(word));
    if is_login && !captures.iter().any(|capture| capture.name == TOKEN) {
        // What `[extract]` names comes later, and so wins.
        captures.insert(0, token(stem, top.key_span("request")));
    }
    captures
}

/// The path as it is written, and only then without a prefix that says where to look.
pub fn subject(path: &str, field: Field) -> Option<Subject> {
    if path.starts_with("$.") || path.starts_with("$[") || path == "$" {
        return field.accept(Subject::json_path(path));
    }
    let in_body = |path| Path::dotted(path).map(Subject::Json);
    let unprefixed = ["json.", "json:", "body."].iter().find_map(|prefix| path.strip_prefix(prefix)).and_then(in_body);
    let header = path.strip_prefix("header.").map(|name| Subject::Header(name.to_owned()));
    match (in_body(path), unprefixed.or(header)) {
        (Some(literal), Some(other)) => Some(Subject::FirstOf(vec![literal, other])),
        (literal, other) => {
            literal.or(other).or_else(|| field.refuse(format!("`{path}` is not a path"), "write it like books.0.id"))
        }
    }
}

pub fn token(stem: &str, span: &Span) -> Capture {
    let places = ["token", "access_token", TOKEN].into_iter().flat_map(Path::dotted).map(Subject::Json);
    let mut capture = Capture { secret: true, ..capture(TOKEN, Subject::FirstOf(places.collect()), stem, span) };
    capture.aliases.push(format!("{stem}.token"));
    if stem.to_lowercase().contains("admin") {
        capture.aliases.extend(["adminaccessToken", "admin_accessToken"].map(str::to_owned));
    }
    capture
}

fn capture(name: &str, subject: Subject, stem: &str, span: &Span) -> Capture {
    let mut aliases = vec![format!("{stem}.{name}"), format!("{}.{name}", stem.replace(['_', '-', ' ', '.'], ""))];
    aliases.dedup();
    Capture { aliases, certainty: Certainty::Expected, ..Capture::new(name, subject, span) }
}
