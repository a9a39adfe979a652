//! The parts of an operation that Swagger 2 writes in its own way.

use super::Side;
use super::document::{below, items_of};
use super::operation::{Media, MediaContent, Parameter, ParameterPlace};
use super::outline::Outline;
use super::shape::separator_of_collection;
use super::style::ParameterStyle;
use crate::message::FORM_TYPE;
use crate::value::Value;

/// `None` for the body. `header` is the name of a response's header.
pub fn parameter(outline: &mut Outline, pointer: &str, header: Option<&str>) -> Option<Parameter> {
    let (pointer, written) = outline.object(pointer, &[])?;
    let text = |key| written.get(key).and_then(Value::as_str);
    let (name, place) = match (header.or(text("name")), header.and(Some("header")).or(text("in"))) {
        (_, Some("body")) => return None,
        (Some(name), Some("path")) => (name, ParameterPlace::Path),
        (Some(name), Some("query")) => (name, ParameterPlace::Query),
        (Some(name), Some("header")) => (name, ParameterPlace::Header),
        (Some(name), Some("formData")) => (name, ParameterPlace::Form),
        _ => {
            outline.refuse(&pointer, "a parameter has a `name`, and is `in` the path, query, header, formData or body");
            return None;
        }
    };
    let style = match text("collectionFormat") {
        _ if text("type") != Some("array") => Some(ParameterStyle::Whole),
        Some("multi") => Some(ParameterStyle::Exploded),
        format @ (None | Some("csv" | "ssv" | "tsv" | "pipes")) => {
            Some(ParameterStyle::Delimited(separator_of_collection(format)))
        }
        Some(unknown) => {
            let message = format!("`{unknown}` is not a collection format");
            outline.flaws.push(outline.document.error(&below(&pointer, "collectionFormat"), message));
            None
        }
    };
    let side = if header.is_some() { Side::Response } else { Side::Request };
    let is_set = |key| written.get(key) == Some(&Value::Bool(true));
    Some(Parameter {
        name: name.to_owned(),
        place,
        is_required: is_set("required"),
        may_be_empty: is_set("allowEmptyValue"),
        style,
        schema: outline
            .schema(if written.contains_key("schema") { below(&pointer, "schema") } else { pointer.clone() }, side),
        pointer,
    })
}

/// `listed` are the pointers of all the operation's parameters, and `fields` those in `formData`.
pub fn request_body(
    outline: &mut Outline,
    operation: &str,
    listed: &[String],
    fields: Vec<Parameter>,
) -> Option<MediaContent> {
    let document = outline.document;
    let mut parameters = listed.iter().filter_map(|pointer| document.resolve(pointer).ok());
    if let Some((pointer, body)) = parameters.find(|(_, parameter)| parameter["in"] == "body") {
        let media = media(outline, operation, &pointer, Side::Request, &["*/*"]);
        return Some(MediaContent { is_required: body["required"] == true, media, fields, pointer });
    }
    let pointer = fields.iter().find(|field| field.is_required).or(fields.first())?.pointer.clone();
    let media = media(outline, operation, operation, Side::Request, &[FORM_TYPE, "multipart/form-data"]);
    Some(MediaContent { is_required: fields.iter().any(|field| field.is_required), media, fields, pointer })
}

pub fn response_body(outline: &mut Outline, operation: &str, response: String) -> Option<MediaContent> {
    outline.document.at(&response).get("schema")?;
    let media = media(outline, operation, &response, Side::Response, &["*/*"]);
    Some(MediaContent { is_required: true, media, fields: Vec::new(), pointer: response })
}

/// The schema of `holder` under each media type. The operation's list replaces the document's.
fn media(outline: &mut Outline, operation: &str, holder: &str, side: Side, usual: &[&str]) -> Vec<Media> {
    let document = outline.document;
    let key = if side == Side::Request { "consumes" } else { "produces" };
    let listed = document.at(operation).get(key).unwrap_or(&document.value[key]);
    let mut ranges: Vec<_> = items_of(listed).iter().filter_map(Value::as_str).collect();
    if ranges.is_empty() {
        ranges = usual.to_vec();
    }
    let schema = outline.schema(below(holder, "schema"), side);
    ranges.into_iter().map(|range| Media { range: range.to_owned(), schema, encodings: Vec::new() }).collect()
}
