//! What explains a count that was too low, and warnings of calls that a check may have overlooked.

use std::sync::Arc;

use super::counter::CallCounter;
use crate::model::Call;
use crate::source::{Diagnostic, Span};

/// One for each check.
pub fn add_warning(warnings: &mut Vec<Diagnostic>, problem: Diagnostic) {
    let place = |problem: &Diagnostic| problem.span.as_ref().map(|span| (Arc::as_ptr(&span.source), span.range()));
    if !warnings.iter().any(|known| place(known) == place(&problem)) {
        warnings.push(problem.into_warning());
    }
}

pub fn overlooked(call: &Call, bound: &Span, is_claimed: bool) -> Diagnostic {
    let what = call.headline();
    if is_claimed {
        let problem = bound.error(format!("this step caused a further {what}, which was counted for a later step"));
        return problem.help("if it is a duplicate, `quiet` on this step waits for it");
    }
    let problem = bound.error(format!("{what} came during a later step; if this step caused it, it breaks this check"));
    problem.help("`within` here waits for it; if the later step caused it, add it to that step's `calls`")
}

/// The first `before_send` of `calls` came too early to count.
pub fn why_missing(
    counter: &CallCounter,
    calls: &[Arc<Call>],
    before_send: usize,
    elsewhere: Option<String>,
) -> Vec<String> {
    let service = &counter.expected.service;
    let mut hints = Vec::new();
    if calls[..before_send].iter().any(|call| counter.matches(call)) {
        hints.push(
            "a matching call came during another step; `calls` at the top of the test counts over all".to_owned(),
        );
    }
    hints.extend(elsewhere);
    let failed_connection =
        calls.iter().rfind(|call| *call.service == **service && call.protocol.is_failed_connection());
    let cause = failed_connection.and_then(|call| call.outcome.get()?.fault.as_ref());
    hints.extend(cause.map(|cause| format!("a connection to `{service}` failed: {cause}")));
    let to_service = || calls.iter().filter(|call| call.counts_at(service));
    let others = to_service().filter(|call| !counter.matches(call));
    let measured = others.map(|call| (counter.expected.pattern.distance(&call.request()), call));
    if let Some(((_, differences), call)) = measured.min_by_key(|((distance, _), _)| *distance) {
        hints.push(format!("the nearest call is {}", call.headline()));
        hints.extend(differences);
    }
    if hints.is_empty() && to_service().next().is_none() {
        hints.push(format!("no call of this test had reached `{service}`"));
    }
    hints
}
