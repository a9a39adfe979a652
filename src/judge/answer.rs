//! Holds a step's answer against what it expects, and reads captures.

use super::deviation::{CaptureMiss, Deviation, Mismatched};
use crate::message::{Status, Unreadable};
use crate::model::{Capture, Certainty};
use crate::pattern::{self, Check, Subject, View};
use crate::source::{Diagnostic, Span};
use crate::value::{self, Value};

pub struct Answer<'a> {
    pub status: Status,
    pub view: &'a View<'a>,
    pub is_after_redirect: bool,
}

/// An error when a check cannot see what it is about.
pub fn deviations(checks: &[Check], answer: &Answer, step: &Span) -> Result<Vec<Deviation>, Diagnostic> {
    let is_of_status = |check: &Check| matches!(check.subject, Subject::Status);
    let mut deviations = Vec::new();
    if !answer.status.is_successful() && !checks.iter().any(is_of_status) {
        let Answer { status, is_after_redirect, .. } = *answer;
        deviations.push(Deviation::Unsuccessful { status, step: step.clone(), is_after_redirect });
    }
    for check in checks {
        for finding in check.findings(answer.view)? {
            let is_after_redirect = answer.is_after_redirect && deviations.is_empty();
            deviations.push(Deviation::Mismatch(Mismatched {
                finding,
                is_of_status: is_of_status(check),
                is_after_redirect,
            }));
        }
    }
    Ok(deviations)
}

/// Whether the step asks for this very status. One that stands for "no answer came" satisfies no negation or bound.
pub fn names_status(checks: &[Check], status: Status) -> bool {
    checks.iter().any(|check| matches!(check.subject, Subject::Status) && check.pattern.lists(&status.to_string()))
}

pub enum Captured {
    Value(Value),
    /// There is none, and none is required.
    Nothing,
    /// The message clearly has none, and the capture has a default or a list that needs no more.
    Absent,
    Missed(Box<Deviation>),
}

/// `message` is `None` for a call that did not come, or got no answer.
pub fn capture(capture: &Capture, message: Option<&View>) -> Result<Captured, Diagnostic> {
    let is_required = capture.certainty == Certainty::Required;
    let found = match message.map(|message| capture.subject.read(message, false)) {
        Some(Ok(Some(value))) if is_required || !value.is_null() => narrowed(capture, value.into_owned()),
        Some(Err(Unreadable::Unknown(cause))) if is_required => {
            return Err(capture.span.error(format!("this cannot be read: {cause}")));
        }
        Some(Err(Unreadable::Malformed(cause))) => Err(CaptureMiss::Malformed(cause)),
        Some(_) if matches!(capture.subject, Subject::XPath(_)) => Err(CaptureMiss::NoHit),
        Some(_) => Err(CaptureMiss::NoValue),
        None => Err(CaptureMiss::NoMessage),
    };
    let found = found.map_err(|miss| message.and_then(|message| doubt_of(capture, &miss, message)).unwrap_or(miss));
    Ok(match found {
        Ok(value) => Captured::Value(value),
        Err(miss) if is_optional(capture, &miss) => Captured::Absent,
        Err(_) if !is_required => Captured::Nothing,
        Err(cause) => Captured::Missed(Box::new(Deviation::Capture {
            name: capture.name.clone(),
            span: capture.span.clone(),
            cause,
        })),
    })
}

fn is_optional(capture: &Capture, miss: &CaptureMiss) -> bool {
    match miss {
        CaptureMiss::NoHit => capture.appends || capture.default.is_some(),
        CaptureMiss::NoValue | CaptureMiss::NoMatch { .. } => capture.default.is_some(),
        CaptureMiss::NoMessage | CaptureMiss::Malformed(_) => false,
    }
}

/// A misspelt name must not take the default, or a loop would end after one page.
fn doubt_of(capture: &Capture, miss: &CaptureMiss, message: &View) -> Option<CaptureMiss> {
    let found_nothing = matches!(miss, CaptureMiss::NoHit | CaptureMiss::NoValue) && is_optional(capture, miss);
    found_nothing.then(|| pattern::conflict_of_capture(&capture.subject, message))?.map(CaptureMiss::Malformed)
}

fn narrowed(capture: &Capture, value: Value) -> Result<Value, CaptureMiss> {
    let is_empty_selection =
        matches!(capture.subject, Subject::JsonPath(_)) && value.as_array().is_some_and(Vec::is_empty);
    if is_empty_selection && capture.certainty == Certainty::Required {
        return Err(CaptureMiss::NoHit);
    }
    let Some(regex) = &capture.regex else { return Ok(value) };
    let text = value::text(&value);
    let found = regex.captures_iter(&text).find(|groups| !groups.get_match().is_empty());
    let found = found.and_then(|groups| groups.get(1).or(groups.get(0)));
    let shown = || if capture.secret { "the value".to_owned() } else { value.to_string() };
    found
        .map(|piece| piece.as_str().into())
        .ok_or_else(|| CaptureMiss::NoMatch { value: shown(), regex: regex.to_string() })
}
