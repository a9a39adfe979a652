//! Tells a value that is not there from one that the message has in another shape than a check assumed.

use super::keys::has_key;
use super::query::Query;
use super::{Subject, View};
use crate::message::{FORM_TYPE, essence};
use crate::source::is_slip;
use crate::value::{self, Path, Segment, Value};

/// For a subject that found nothing: why that is no proof that nothing is there.
///
/// A check that `asks_for_existence` means its last name as it is spelt.
pub(super) fn conflict(subject: &Subject, view: &View, asks_for_existence: bool) -> Option<String> {
    match subject {
        Subject::Json(path) => in_path(path, path.0.len().saturating_sub(1), view)
            .or_else(|| slip_in_last_key(path, view).filter(|_| !asks_for_existence)),
        Subject::JsonPath(query) => in_query(query, view, asks_for_existence),
        Subject::Query(name) => in_names(name, view.request?.query().map(|(name, _)| name), asks_for_existence),
        Subject::Form(name) => in_form(name, view, asks_for_existence),
        Subject::XPath(query) => query.doubt(view.document().ok()?, asks_for_existence),
        Subject::Part(name, _) => {
            let parts = view.form_parts().ok()?;
            in_names(name, parts.iter().map(|part| &part.name), asks_for_existence)
        }
        Subject::FirstOf(choices) => conflict(choices.last()?, view, asks_for_existence),
        _ => None,
    }
}

/// For a capture that found nothing, and would take its default.
pub fn conflict_of_capture(subject: &Subject, view: &View) -> Option<String> {
    match subject {
        Subject::Header(name) => in_names(name, view.headers.iter().map(|(name, _)| name), false),
        _ => conflict(subject, view, false),
    }
}

/// The first `required` segments only lead the way, so a slip in one of them is a conflict too.
fn in_path(Path(segments): &Path, required: usize, view: &View) -> Option<String> {
    let root = view.json().ok()?;
    let start = |length: usize| Path(segments[..length].to_vec());
    let (length, reached) = (0..segments.len()).rev().find_map(|length| Some((length, start(length).find(root)?)))?;
    let place = start(length);
    match (&segments[length], &*reached) {
        (_, Value::Null) | (Segment::Index(_), Value::Array(_)) => None,
        (Segment::Word(word), Value::Array(_)) if word.parse::<usize>().is_ok() => None,
        (Segment::Key(key) | Segment::Word(key), Value::Object(_)) => {
            let is_on_the_way = length < required && !view.codec.has_schema();
            // `root` may have only the members that the checks name.
            let whole = is_on_the_way.then(|| view.whole_json())??;
            let members = place.find(&whole)?.as_object()?.clone();
            if members.contains_key(key) {
                return None;
            }
            match members.keys().find(|other| is_slip(key, other)) {
                Some(near) => Some(format!("${place} has no `{key}`, but `{near}`")),
                None => has_key(&whole, key).then(|| format!("`{key}` is not in ${place}, but elsewhere")),
            }
        }
        (_, other) => Some(format!("the types differ: ${place} is {}", value::type_name(other))),
    }
}

fn slip_in_last_key(Path(segments): &Path, view: &View) -> Option<String> {
    let (Segment::Key(key) | Segment::Word(key), way) = segments.split_last()? else { return None };
    let place = Path(way.to_vec());
    let whole = view.whole_json().filter(|_| !view.codec.has_schema())?;
    let parent = place.find(&whole)?;
    let near = parent.as_object()?.keys().find(|other| is_slip(key, other))?;
    Some(format!("${place} has no `{key}`, but `{near}`"))
}

fn in_query(query: &Query, view: &View, asks_for_existence: bool) -> Option<String> {
    let root = view.json().ok()?;
    let is_scalar = |value: &Value| matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_));
    let Some(start) = query.start.find(root) else { return in_path(&query.start, query.start.0.len(), view) };
    if is_scalar(&start) {
        return Some(format!("the types differ: ${} is {}", query.start, value::type_name(&start)));
    }
    let parents = query.parents_in(root);
    let mut keys = parents.iter().filter_map(|parent| parent.as_object()).flat_map(|members| members.keys());
    if let Some(near) = keys.find(|key| !asks_for_existence && is_slip(query.last_name(), key)) {
        return Some(format!("the query finds no `{}`, but there is `{near}`", query.last_name()));
    }
    let other =
        parents.iter().find(|parent| !parent.is_null()).filter(|_| !parents.iter().any(|one| one.is_object()))?;
    Some(format!("the types differ: the query asks {} for a member", value::type_name(other)))
}

fn in_form(name: &str, view: &View, asks_for_existence: bool) -> Option<String> {
    let bytes = view.bytes().ok().filter(|bytes| !bytes.is_empty())?;
    let media_type = view.headers.first("content-type").map(|stated| essence(&stated));
    match media_type.filter(|stated| stated != FORM_TYPE) {
        Some(other) => Some(format!("the body is {other}, and not a form")),
        None if view.json().is_ok() => Some("the body is JSON, and not a form".to_owned()),
        None => in_names(name, form_urlencoded::parse(bytes).map(|(name, _)| name), asks_for_existence),
    }
}

/// Many clients send a list as `id[]=5` or `id[0]=5`.
fn in_names(name: &str, mut names: impl Iterator<Item = impl AsRef<str>>, asks_for_existence: bool) -> Option<String> {
    let is_its_list = |other: &str| other.strip_prefix(name).is_some_and(|rest| rest.starts_with('['));
    let other =
        names.find(|other| is_its_list(other.as_ref()) || !asks_for_existence && is_slip(name, other.as_ref()))?;
    Some(format!("there is no `{name}`, but `{}`", other.as_ref()))
}
