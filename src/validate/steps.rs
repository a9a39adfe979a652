//! Checks a step's request and what it expects of the answer.

use super::{ServiceSchemas, requests, shell};
use crate::environment::{SchemaCache, payload};
use crate::message::Method;
use crate::model::{Action, Content, GrpcAction, Step};
use crate::pattern::{Check, Subject};
use crate::schema::MethodDescriptor;
use crate::source::Diagnostic;
use crate::template::Scope;

pub fn check(step: &Step, schemas: &ServiceSchemas, schema_cache: &SchemaCache) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut output = None;
    let statuses = match &step.action {
        Action::Http(_) => Some(100..=999),
        Action::Exec(exec) => {
            problems.extend(shell::unseen_failure(&exec.command));
            Some(0..=255)
        }
        Action::Grpc(grpc) => {
            match known_method(grpc, schemas, schema_cache) {
                Some(Ok(method)) => {
                    problems.extend(unfit_message(step, &grpc.content, &method));
                    output = Some(method.output());
                }
                unknown => return Vec::from_iter(unknown.and_then(Result::err)),
            }
            None
        }
    };
    let problem_of = |check: &Check| match check.bind(None, output.as_ref()) {
        Ok(bound) => {
            requests::refuse_unfit_header(&bound).err().or_else(|| bound.vacuity(statuses.clone()).map(Into::into))
        }
        Err(problem) => Some(problem),
    };
    problems.extend(step.expect.iter().filter_map(problem_of));
    problems.extend(step.expect.iter().filter_map(|check| negation_of_nothing(check, step)));
    problems
}

/// A text that is always empty lacks everything.
fn negation_of_nothing(check: &Check, step: &Step) -> Option<Diagnostic> {
    let expects_a_status = step.expect.iter().any(|other| matches!(other.subject, Subject::Status));
    let help = match &step.action {
        _ if !matches!(check.subject, Subject::Text) || !check.pattern.is_negative() => return None,
        Action::Http(http) if http.method == Method::HEAD => "the answer to a HEAD has no body",
        Action::Grpc(_) if !expects_a_status => "for gRPC, `text` is the message of an error's status; use `json`",
        _ => return None,
    };
    Some(check.pattern.span().error("this can never fail").help(help))
}

fn unfit_message(step: &Step, content: &Content, method: &MethodDescriptor) -> Option<Diagnostic> {
    let (Content::Json(messages) | Content::Messages(messages)) = content else { return None };
    if !messages.placeholders().is_empty() {
        return None;
    }
    payload::messages(content, &method.input(), method.is_client_streaming(), &Scope::default(), &step.span).err()
}

/// `None` when only the run can tell.
fn known_method(
    action: &GrpcAction,
    schemas: &ServiceSchemas,
    schema_cache: &SchemaCache,
) -> Option<Result<MethodDescriptor, Diagnostic>> {
    if let Some(proto) = &action.proto {
        let found = schema_cache.local(proto)?.and_then(|schema| schema.method(&action.method.name));
        return Some(found.map_err(|problem| problem.at(&action.method.span)));
    }
    let may_come_later = schemas.has_unknown() || (action.may_reflect && action.target.is_some());
    Some(schemas.method(&action.method)).filter(|found| found.is_ok() || !may_come_later)
}
