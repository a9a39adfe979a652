//! Holds fixtures and expected calls against a contract, as far as that can be done at load.

use itertools::Itertools;

use crate::contract::{Breach, Contract, Operation};
use crate::drivers::Http;
use crate::model::Fixture;
use crate::pattern::{RequestSpec, Subject};
use crate::seam::{Driver, Endpoint, PreparedReply};
use crate::source::{Diagnostic, Span};

/// `replies` are those of its replies that have no placeholder.
pub fn of_fixture(fixture: &Fixture, replies: &[PreparedReply], contract: &Contract) -> Option<Diagnostic> {
    if fixture.breaks_contract || fixture.background {
        return None;
    }
    let refusal = |span: &Span, culprit: &str, breach: Breach| {
        let help = format!("see {}; if it is wrong on purpose, give the fixture `breaks_contract: true`", breach.span);
        span.error(format!("this {culprit} breaks {breach}")).help(help)
    };
    let operations = match operations_of(&fixture.when, contract) {
        Ok(operations) => operations,
        Err(breach) => return Some(refusal(&fixture.when.span, "request", breach)),
    };
    // A fixture for several operations need suit only one. Its calls show which it answers.
    replies.iter().zip(&fixture.replies).filter(|(reply, _)| reply.fault.is_none() && !reply.passes_on).find_map(
        |(reply, written)| {
            let response = Http.response_of(reply);
            let checked = operations.iter().map(|operation| decided(contract.check_response(operation, &response)));
            let nearest = checked.min_by_key(Vec::len)?;
            Some(refusal(&written.span, "answer", nearest.into_iter().next()?))
        },
    )
}

pub fn of_expected_call(request: &RequestSpec, contract: &Contract) -> Option<Diagnostic> {
    let breach = operations_of(request, contract).err()?;
    Some(
        request
            .span
            .error(format!("a call that matches this would break {breach}"))
            .help(format!("see {}", breach.span)),
    )
}

/// What cannot be checked is an error only for a call that needs it.
fn decided(mut breaches: Vec<Breach>) -> Vec<Breach> {
    breaches.retain(|breach| !breach.is_undecided);
    breaches
}

/// Those whose requests can match.
fn operations_of<'a>(request: &RequestSpec, contract: &'a Contract) -> Result<Vec<&'a Operation>, Breach> {
    let route = Http.steady_route(request);
    let operations = contract.operations_on(route.method.as_ref(), route.path().as_deref())?;
    let whole = request.checks.iter().find(|check| matches!(&check.subject, Subject::Json(path) if path.0.is_empty()));
    let Some(json) = whole.and_then(|check| check.pattern.literal()) else { return Ok(operations) };
    let checked = |operation| {
        decided(contract.check_part_of_request(operation, &json)).into_iter().next().map_or(Ok(operation), Err)
    };
    let (fitting, breaches): (Vec<_>, Vec<_>) = operations.into_iter().map(checked).partition_result();
    breaches.into_iter().next().filter(|_| fitting.is_empty()).map_or(Ok(fitting), Err)
}
