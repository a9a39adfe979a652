//! How a request tells its test and its step, and how a call gives them back.
//!
//! A test's tag has 64 hex digits, and travels whole as the execution's id. The first 32 are the trace id of its first
//! step. A service passes on nothing else of a `traceparent`, so the step's number is mixed into the last eight of those.

use std::borrow::Cow;

use crate::message::{EXECUTION_HEADER, Headers};
use crate::pattern::View;
use crate::template::ShortTag;

const TEST_DIGITS: usize = 24;
const TRACE_ID_DIGITS: usize = 32;
const SPAN_ID_DIGITS: usize = 16;

/// The start of a tag or of a trace id, which all steps of a test share.
pub(super) fn test_key(id: &str) -> Option<&str> {
    id.get(..TEST_DIGITS)
}

pub fn traceparent(tag: &str, step: usize) -> String {
    let span_id = &tag[TRACE_ID_DIGITS..TRACE_ID_DIGITS + SPAN_ID_DIGITS];
    let mixed = step_digits(tag).unwrap_or_default() ^ step as u32;
    let mut digits = [0; TRACE_ID_DIGITS - TEST_DIGITS];
    // The lengths fit.
    let _ = hex::encode_to_slice(mixed.to_be_bytes(), &mut digits);
    ["00-", &tag[..TEST_DIGITS], str::from_utf8(&digits).unwrap_or_default(), "-", span_id, "-01"].concat()
}

/// The ids by which a call may name a test.
pub(super) fn ids_in(headers: &Headers) -> impl Iterator<Item = Cow<'_, str>> {
    headers.all(EXECUTION_HEADER.as_str()).chain(trace_ids_in(headers))
}

/// The step that a call names, of the test that has `tag`.
pub(super) fn step_in(headers: &Headers, tag: &str) -> Option<usize> {
    let trace_id = trace_ids_in(headers).find(|id| test_key(id) == test_key(tag))?;
    Some((step_digits(&trace_id)? ^ step_digits(tag)?) as usize)
}

/// Anywhere in the decoded request.
pub(super) fn short_tags_in(request: &View) -> Vec<ShortTag> {
    let mut tags = Vec::new();
    let mut search = |bytes: &[u8]| tags.extend(ShortTag::all_in(bytes));
    search(request.request.map_or("", |head| head.target()).as_bytes());
    for (_, value) in request.headers.pairs() {
        search(value);
    }
    search(request.bytes().unwrap_or(&request.body.bytes));
    for (_, field) in request.field_values() {
        search(field.to_string().as_bytes());
    }
    tags
}

fn trace_ids_in(headers: &Headers) -> impl Iterator<Item = Cow<'_, str>> {
    headers.pairs().filter_map(|(name, value)| {
        let piece = |place| str::from_utf8(value).ok()?.split('-').nth(place).map(Cow::from);
        match name {
            b"traceparent" => piece(1),
            b"b3" | b"x-b3-traceid" => piece(0),
            b"x-amzn-trace-id" => {
                let root =
                    str::from_utf8(value).ok()?.split(';').find_map(|part| part.trim().strip_prefix("Root=1-"))?;
                Some(root.replace('-', "").into())
            }
            _ => None,
        }
    })
}

fn step_digits(id: &str) -> Option<u32> {
    u32::from_str_radix(id.get(TEST_DIGITS..TRACE_ID_DIGITS)?, 16).ok()
}
