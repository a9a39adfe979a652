//! The HTTP Archive that a browser saves.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::seen::{Requests, SeenRequest, TextPairs};
use crate::limits;
use crate::source::{Diagnostic, Source, shown};

const KINDS_OF_ASSETS: [&str; 8] = ["image", "script", "stylesheet", "font", "media", "manifest", "ping", "preflight"];

#[derive(Deserialize)]
struct Archive {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    request: Message,
    response: Message,
    #[serde(rename = "_resourceType")]
    kind: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    method: String,
    url: String,
    status: i32,
    headers: Vec<Named>,
    #[serde(alias = "postData")]
    content: Option<Payload>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Payload {
    mime_type: Option<String>,
    text: Option<String>,
    encoding: Option<String>,
    params: Vec<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Named {
    name: String,
    value: Option<String>,
    file_name: Option<String>,
}

pub fn read(path: &Path) -> Result<Requests, Diagnostic> {
    let archive: Archive = serde_json::from_str(&Source::read(path, &limits::DATA_SIZE)?.text)
        .map_err(|cause| Diagnostic::error(format!("{} is not a HAR file: {cause}", shown(path))))?;
    let (mut assets, mut unanswered, mut requests) = (0, 0, Vec::new());
    for (number, entry) in (1..).zip(archive.log.entries) {
        match entry {
            _ if is_asset(&entry) => assets += 1,
            _ if entry.response.status < 100 => unanswered += 1,
            _ => requests.push(request_of(entry, number)),
        }
    }
    let counts = [("static assets", assets), ("requests that got no answer", unanswered)]
        .into_iter()
        .filter(|(_, count)| *count > 0);
    Ok(Requests { requests, remarks: counts.map(|(what, count)| format!("{what} are passed over: {count}")).collect() })
}

fn is_asset(Entry { request, response, kind }: &Entry) -> bool {
    let media_type = response.content.as_ref().and_then(|content| content.mime_type.as_deref()).unwrap_or_default();
    let path = request.url.split(['?', '#']).next().unwrap_or_default();
    match kind.as_deref() {
        _ if !path.starts_with("http") && !path.starts_with("ws") => true,
        Some("xhr" | "fetch") => false,
        Some(kind) if KINDS_OF_ASSETS.contains(&kind) => true,
        _ => SeenRequest::looks_static(&request.method, &request.url, media_type),
    }
}

fn request_of(Entry { request, response, .. }: Entry, number: usize) -> SeenRequest {
    let place = format!("entry {number}");
    if response.status == 101 {
        return SeenRequest { place, gaps: vec!["write its WebSocket by hand".to_owned()], ..SeenRequest::default() };
    }

    let mut seen = SeenRequest {
        place,
        method: request.method,
        url: request.url,
        headers: pairs(request.headers),
        answer_headers: pairs(response.headers),
        answer_body: response.content.and_then(text_of).unwrap_or_default(),
        ..SeenRequest::default()
    };
    seen.note_status(response.status.unsigned_abs().into());
    if let Some(payload) = request.content {
        add_payload(&mut seen, payload);
    }
    seen
}

fn add_payload(seen: &mut SeenRequest, Payload { mime_type, text, params, .. }: Payload) {
    let is_multipart = mime_type.as_ref().is_some_and(|stated| stated.starts_with("multipart/"));
    if let Some(stated) = mime_type.filter(|stated| !stated.is_empty() && seen.header("content-type").is_none()) {
        seen.headers.push(("Content-Type".to_owned(), stated));
    }
    let has_a_file = params.iter().any(|part| part.file_name.is_some() || part.value.as_deref() == Some("(binary)"));
    match text.filter(|text| !text.is_empty()) {
        _ if is_multipart && (has_a_file || params.is_empty()) => {
            seen.gaps.push("give the next step its multipart body, which a HAR does not hold whole".to_owned())
        }
        _ if is_multipart => seen.parts = pairs(params),
        None if !params.is_empty() => {
            seen.body = Some(form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs(params)).finish())
        }
        text => seen.body = text,
    }
}

fn text_of(payload: Payload) -> Option<String> {
    match payload.encoding.as_deref() {
        Some("base64") => String::from_utf8(BASE64_STANDARD.decode(payload.text?).ok()?).ok(),
        _ => payload.text,
    }
}

fn pairs(list: Vec<Named>) -> TextPairs {
    list.into_iter().map(|named| (named.name, named.value.unwrap_or_default())).collect()
}
