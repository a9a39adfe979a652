//! Events and parts as objects that patterns can match.

use super::View;
use crate::message::events::{EVENTS_TYPE, EventReader, ServerEvent};
use crate::message::multipart::{self, FormPart};
use crate::message::{Unreadable, essence};
use crate::value::{Map, Value};

pub const EVENT_KEYS: [&str; 4] = ["event", "id", "text", "json"];
pub const PART_KEYS: [&str; 4] = ["filename", "type", "text", "json"];

impl View<'_> {
    pub(in crate::pattern) fn events(&self) -> Result<Vec<Value>, Unreadable> {
        let bytes = self.bytes()?;
        let mut reader = EventReader::default();
        let events: Vec<Value> = std::iter::from_fn(|| reader.next(bytes)).map(of_event).collect();
        if events.is_empty() && !self.is_an_event_stream() {
            return Err(Unreadable::Malformed(format!("the body has no event, and its type is not {EVENTS_TYPE}")));
        }
        if events.is_empty() && (reader.has_seen_other_text || reader.has_a_rest(bytes) && self.body.gap.is_none()) {
            return Err(Unreadable::Malformed("the body has text, but no whole event".to_owned()));
        }
        Ok(events)
    }

    /// Not for a stream that was expected to break off.
    pub(in crate::pattern) fn ends_inside_an_event(&self) -> bool {
        let Ok(bytes) = self.bytes() else { return false };
        let mut reader = EventReader::default();
        while reader.next(bytes).is_some() {}
        self.body.gap.is_none() && reader.has_a_rest(bytes)
    }

    pub(super) fn is_an_event_stream(&self) -> bool {
        self.headers.first("content-type").is_some_and(|stated| essence(&stated) == EVENTS_TYPE)
    }

    pub(in crate::pattern) fn is_multipart(&self) -> bool {
        self.headers.first("content-type").is_some_and(|stated| essence(&stated).starts_with("multipart/"))
    }

    pub(in crate::pattern) fn form_parts(&self) -> Result<Vec<FormPart<'_>>, Unreadable> {
        let bytes = self.bytes()?;
        let media_type = self.headers.first("content-type").filter(|_| self.is_multipart());
        let media_type = media_type.ok_or_else(|| Unreadable::Malformed("the body is not multipart".to_owned()))?;
        multipart::parts(bytes, &media_type)
            .map_err(|cause| Unreadable::Malformed(format!("the body is not valid multipart: {cause}")))
    }

    pub(in crate::pattern) fn parts_named(&self, name: &str) -> Result<Vec<Value>, Unreadable> {
        Ok(self.form_parts()?.iter().filter(|part| part.name == name).map(of_part).collect())
    }
}

fn of_event(ServerEvent { name, id, data }: ServerEvent) -> Value {
    with_content([("event", name.or(Some("message".to_owned()))), ("id", id)], data)
}

fn of_part(part: &FormPart) -> Value {
    let media_type = part.headers.first("content-type").map(String::from);
    let (text, ..) = part.headers.charset().decode(part.content);
    with_content([("filename", part.filename()), ("type", media_type)], text.into_owned())
}

/// It has `json` only if its text is JSON.
fn with_content(labels: [(&str, Option<String>); 2], text: String) -> Value {
    let json = serde_json::from_str::<Value>(&text).ok();
    let labels = labels.into_iter().filter_map(|(key, label)| Some((key, Value::from(label?))));
    let members = labels.chain([("text", text.into())]).chain(json.map(|json| ("json", json)));
    members.map(|(key, member)| (key.to_owned(), member)).collect::<Map>().into()
}
