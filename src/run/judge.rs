//! Holds answers against expectations, and takes captures from them.

use std::sync::Arc;

use crate::contract::{Breach, Side};
use crate::message::grpc::Code;
use crate::message::{Response, Status, Unreadable};
use crate::model::{Call, Capture, Certainty, DeviationRecord, DifferenceRecord, MockError};
use crate::pattern::{Check, Finding, Subject, View};
use crate::source::{Diagnostic, Span};
use crate::template::{Scope, Variable};
use crate::value::{self, Value};

const MISS: &str = "mocked service received a request that did not match any fixture";
/// A service that retries can miss in the same way thousands of times.
const MOST_MISSES: usize = 100;

pub fn response(
    checks: &[Check],
    response: &Response,
    view: &View,
    step: &Span,
) -> Result<Vec<DeviationRecord>, Diagnostic> {
    let has_status = checks.iter().any(|check| matches!(check.subject, Subject::Status));
    let mut deviations = Vec::from_iter(unsuccessful(response.status, step).filter(|_| !has_status));
    for check in checks {
        deviations.extend(check.findings(view)?.into_iter().map(deviation));
    }
    Ok(deviations)
}

fn unsuccessful(status: Status, step: &Span) -> Option<DeviationRecord> {
    let (field, expected) = match status {
        Status::Http(200..400) | Status::Grpc(Code::OK) | Status::Exit(0) => return None,
        Status::Http(_) => ("status_code", "2xx or 3xx"),
        Status::Grpc(_) => ("status", "OK"),
        Status::Exit(_) => ("code", "0"),
    };
    Some(DeviationRecord {
        expected: expected.to_owned(),
        actual: status.to_string(),
        ..DeviationRecord::at(field, step)
    })
}

fn deviation(finding: Finding) -> DeviationRecord {
    let text = |value: Option<Value>| value.map(|value| value.to_string()).unwrap_or_default();
    let difference =
        |(path, expected, actual)| DifferenceRecord { path, expected: text(expected), actual: text(actual) };
    DeviationRecord {
        message: finding
            .note
            .or(finding.actual.is_none().then(|| "there is no such value".to_owned()))
            .unwrap_or_default(),
        expected: finding.expected,
        actual: finding.actual.unwrap_or_default(),
        path: finding.path,
        differences: finding.differences.into_iter().map(difference).collect(),
        ..DeviationRecord::at(finding.field, &finding.span)
    }
}

/// Sets the variable. A required one that finds nothing gives a deviation.
pub fn capture(
    capture: &Capture,
    view: Option<&View>,
    scope: &mut Scope,
) -> Result<Option<DeviationRecord>, Diagnostic> {
    let is_required = capture.certainty == Certainty::Required;
    let nothing = |why: String| {
        is_required.then(|| DeviationRecord {
            message: why,
            ..DeviationRecord::at(format!("capture.{}", capture.name), &capture.span)
        })
    };
    let value = match view.map(|view| capture.subject.read(view, false)) {
        Some(Ok(Some(value))) if is_required || !value.is_null() => value.into_owned(),
        Some(Err(Unreadable::Unknown(cause))) if is_required => {
            return Err(capture.span.error(format!("this cannot be read: {cause}")));
        }
        Some(Err(Unreadable::Malformed(cause))) => return Ok(nothing(cause)),
        None => return Ok(nothing("there is no such call, or it got no answer".to_owned())),
        _ => return Ok(nothing("there is no such value".to_owned())),
    };
    if is_required && matches!(&capture.subject, Subject::JsonPath(_)) && value.as_array().is_some_and(Vec::is_empty) {
        return Ok(nothing("the query selects nothing".to_owned()));
    }
    let value = match &capture.regex {
        None => value,
        Some(regex) => match regex.captures(&value::text(&value)).and_then(|groups| groups.get(1).or(groups.get(0))) {
            Some(found) => found.as_str().into(),
            None if capture.secret => return Ok(nothing(format!("the value does not match `{regex}`"))),
            None => return Ok(nothing(format!("{value} does not match `{regex}`"))),
        },
    };
    let variable = Variable { secret: capture.secret, ..Variable::constant(value) };
    capture.names().for_each(|name| scope.capture(name, variable.clone()));
    Ok(None)
}

pub fn misses<'a>(calls: impl IntoIterator<Item = &'a Arc<Call>>) -> Vec<DeviationRecord> {
    let miss = |call: &Arc<Call>| {
        let MockError::Miss(nearest, remedy) = call.mock_error.get()? else { return None };
        let mut hints = match nearest {
            None if remedy.is_some() => Vec::new(),
            None => vec![format!("`{}` has no fixture and no target", call.service)],
            Some(near) => [format!("the nearest fixture is {} ({})", near.route, near.fixture)]
                .into_iter()
                .chain(near.differences.clone())
                .collect(),
        };
        hints.extend(remedy.as_deref().map(str::to_owned));
        Some(DeviationRecord {
            field: format!("calls.{}", call.service),
            actual: call.headline(),
            message: MISS.to_owned(),
            source: nearest.as_ref().map(|near| near.fixture.location()),
            hints,
            ..DeviationRecord::default()
        })
    };
    calls.into_iter().filter_map(miss).take(MOST_MISSES).collect()
}

pub fn breaches<'a>(calls: impl IntoIterator<Item = &'a Arc<Call>>) -> Vec<DeviationRecord> {
    let of_call = |call: &'a Arc<Call>| {
        let (field, sides) = (format!("calls.{}.contract", call.service), (call.is_own, &*call.service));
        call.breaches().into_iter().map(move |it| breach(it, &field, &call.headline(), sides))
    };
    calls.into_iter().flat_map(of_call).take(MOST_MISSES).collect()
}

/// The last is whether the test itself asked, and who answered.
pub fn breach(breach: Breach, field: &str, request: &str, (is_own, server): (bool, &str)) -> DeviationRecord {
    let culprit = match breach.side {
        Side::Request if is_own => format!("the test's request {request}"),
        Side::Request => format!("the caller's request {request}"),
        Side::Response => format!("the answer of `{server}` to {request}"),
    };
    let remedy = "if it is wrong on purpose, give the step `breaks_contract: true`";
    let hints = Vec::from_iter((is_own && breach.side == Side::Request).then(|| remedy.to_owned()));
    DeviationRecord { message: format!("{culprit} breaks {breach}"), hints, ..DeviationRecord::at(field, &breach.span) }
}

/// The first call that a mock could not deal with.
pub fn breakage<'a>(calls: impl IntoIterator<Item = &'a Arc<Call>>) -> Option<Diagnostic> {
    calls.into_iter().find_map(|call| match call.mock_error.get()? {
        MockError::Broken(problem) => {
            let message = format!("`{}` could not answer {}: {}", call.service, call.headline(), problem.message);
            Some(Diagnostic { message, ..problem.clone() })
        }
        MockError::Miss(..) => None,
    })
}
