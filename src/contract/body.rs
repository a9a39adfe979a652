//! Checks a body against what the document says of its media type.

use super::document::below;
use super::form::Form;
use super::media::closeness;
use super::operation::{Media, MediaContent, Operation};
use super::shape::ValueKind;
use super::style::{form_pairs, grouped};
use super::written::{Written, escaped};
use super::{Breach, Contract, Side};
use crate::message::multipart::{self, FormPart};
use crate::message::{Body, FORM_TYPE, Headers, Unreadable, essence, is_json};
use crate::source::listing;
use crate::value::Value;

#[derive(PartialEq)]
enum Syntax {
    Json,
    Form,
    Multipart,
    Text,
}

impl Contract {
    /// For a pattern's JSON, which need not list every member.
    pub fn check_part_of_request(&self, operation: &Operation, json: &Value) -> Vec<Breach> {
        let counts: fn(&str) -> bool =
            |rule| !matches!(rule, "required" | "anyOf" | "oneOf" | "not" | "minProperties" | "dependentRequired");
        let media = operation.body.iter().flat_map(|content| &content.media);
        let schemas =
            media.filter(|media| is_json(&essence(&media.range)) || media.range == "*/*").map(|media| media.schema);
        let checked = schemas.map(|schema| {
            let judged = schema.map(|schema| self.of_requests.violations(&self.document, schema, json.clone(), counts));
            self.breaches(judged.unwrap_or(Ok(Vec::new())), "the body", Side::Request)
        });
        checked.min_by_key(Vec::len).unwrap_or_default()
    }

    pub(super) fn check_body(&self, content: &MediaContent, headers: &Headers, body: &Body, side: Side) -> Vec<Breach> {
        let pointer = || below(&content.pointer, "content");
        let malformed = |what: String| vec![self.breach(side, "content", what, &pointer())];
        let unseen = |why: String| vec![self.undecided(side, "content", why, &pointer())];
        if body.bytes.is_empty() && side == Side::Request {
            let missing = || {
                self.breach(side, "required", "the body is missing".to_owned(), &below(&content.pointer, "required"))
            };
            return match body.complete() {
                Ok(_) => Vec::from_iter(content.is_required.then(missing)),
                Err(unreadable) => unseen(unreadable.into_cause()),
            };
        }
        let media_type = headers.in_head("content-type").next().unwrap_or_default();
        let ranked =
            content.media.iter().rev().filter_map(|media| Some((closeness(&media.range, &media_type)?, media)));
        let Some((_, media)) = ranked.max_by_key(|(closeness, _)| *closeness) else {
            let known = listing(content.media.iter().map(|media| &media.range));
            let actual = if media_type.is_empty() { "missing" } else { &media_type };
            return malformed(format!("the Content-Type is {actual}, not {known}"));
        };
        let Some(syntax) = self.syntax(content, media, &media_type, side) else { return Vec::new() };
        let bytes = match body.decoded(headers) {
            Ok(bytes) => bytes,
            Err(Unreadable::Malformed(cause)) => return malformed(cause),
            Err(Unreadable::Unknown(cause)) => return unseen(cause),
        };
        match (syntax, media.schema) {
            (Syntax::Form, _) => {
                let form = Form { pairs: form_pairs(&String::from_utf8_lossy(&bytes)), json_parts: [].into() };
                self.check_form(content, media, &form, side)
            }
            (Syntax::Multipart, _) => match multipart::parts(&bytes, &media_type) {
                Ok(parts) => self.check_parts(content, media, &parts, side),
                Err(cause) => malformed(format!("the body is not valid multipart: {cause}")),
            },
            (Syntax::Json, Some(schema)) => match json_in(&bytes, headers) {
                Ok(json) => self.breaches(
                    self.schemas(side).violations(&self.document, schema, json, |_| true),
                    "the body",
                    side,
                ),
                Err(cause) => malformed(format!("the body is not valid JSON: {cause}")),
            },
            (Syntax::Text, Some(schema)) => {
                let (text, ..) = headers.charset().decode(&bytes);
                let is_text = self.shape(Some(schema), side).has(ValueKind::Text);
                let written = Written::Text(escaped(if is_text { &text } else { text.trim() }));
                self.breaches(self.judge(&written, schema, side), "the body", side)
            }
            (_, None) => Vec::new(),
        }
    }

    /// `None` if there is nothing to check in the bytes.
    fn syntax(&self, content: &MediaContent, media: &Media, media_type: &str, side: Side) -> Option<Syntax> {
        let shape = || self.shape(media.schema, side);
        let syntax = match essence(media_type).as_str() {
            FORM_TYPE => Syntax::Form,
            "multipart/form-data" => Syntax::Multipart,
            "text/plain" if shape().has_scalar() && !shape().is_file() => Syntax::Text,
            // These types have no notation of their own for an object or a list.
            "text/plain" if shape().is_structured() => Syntax::Json,
            "" | "text/html" if media.range.contains('*') && shape().is_structured() => Syntax::Json,
            other if is_json(other) && !(shape().is_file() && media.range.contains('*')) => Syntax::Json,
            _ => return None,
        };
        (media.schema.is_some() || !content.fields.is_empty() || !media.encodings.is_empty()).then_some(syntax)
    }

    fn check_parts(&self, content: &MediaContent, media: &Media, parts: &[FormPart], side: Side) -> Vec<Breach> {
        let mut breaches = Vec::new();
        for encoding in &media.encodings {
            for part in parts.iter().filter(|part| part.name == encoding.name) {
                let (ranges, actual) = (&encoding.ranges, part.media_type());
                if !ranges.is_empty() && ranges.iter().all(|range| closeness(range, &actual).is_none()) {
                    let what = format!("the part `{}` is {actual}, not {}", part.name, listing(ranges));
                    breaches.push(self.breach(side, "contentType", what, &below(&encoding.pointer, "contentType")));
                }
                breaches
                    .extend(encoding.headers.iter().flat_map(|header| self.check_header(header, &part.headers, side)));
            }
        }
        let shape = self.shape(media.schema, side);
        let is_binary = |name: &str| shape.member(name).is_file() || shape.member(name).item(0).is_file();
        let json_parts = parts.iter().filter(|part| is_json(&essence(&part.media_type())) && !part.is_file());
        let form = Form {
            pairs: grouped(parts.iter().map(|part| (part.name.clone(), escaped(&part.text(is_binary(&part.name)))))),
            json_parts: json_parts.map(|part| part.name.clone()).collect(),
        };
        breaches.extend(self.check_form(content, media, &form, side));
        breaches
    }

    fn check_form(&self, content: &MediaContent, media: &Media, form: &Form, side: Side) -> Vec<Breach> {
        let Some(schema) = media.schema else {
            return content
                .fields
                .iter()
                .flat_map(|field| self.check_parameter(field, &form.pairs, &|_| false, side))
                .collect();
        };
        match form.object(&self.shape(Some(schema), side), &media.encodings) {
            Ok(written) => self.breaches(self.judge(&written, schema, side), "the body", side),
            Err((name, cause)) => {
                let encoding = media.encodings.iter().find(|encoding| encoding.name == name);
                let pointer = encoding.map_or(&content.pointer, |encoding| &encoding.pointer);
                vec![self.breach(side, "encoding", format!("the form field `{name}` {cause}"), pointer)]
            }
        }
    }
}

/// JSON is UTF-8 whatever its header says, unless it cannot be.
fn json_in(bytes: &[u8], headers: &Headers) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).or_else(|cause| match headers.charset() {
        charset if charset == encoding_rs::UTF_8 => Err(cause),
        charset => serde_json::from_str(&charset.decode(bytes).0),
    })
}
