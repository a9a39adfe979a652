//! The steps that go straight to the target of a service.

use std::rc::Rc;

use super::backend::{Dialer, DirectRequest};
use super::request::{AnswerShape, Request, StepContext};
use super::services::Services;
use super::{amqp, postgres, redis};
use crate::model::{ActionStep, DirectAction, DirectOrder};
use crate::source::{Diagnostic, Span};
use crate::template::Scope;

pub fn prepare(
    action: &DirectAction,
    scope: &Scope,
    span: &Span,
    context: &StepContext,
    services: &Services,
) -> Result<Rc<dyn Request>, Diagnostic> {
    let id = services.addressed_by(action, span)?;
    let target =
        context.surroundings.target_of_service(id).ok_or_else(|| span.error(format!("`{id}` has no target")))?;
    let dialer = Dialer::new(target.clone());
    Ok(match &action.order {
        DirectOrder::Sql { text, params } => {
            Rc::new(DirectRequest::new(postgres::SqlToSend::fill(text, params.as_ref(), scope, span)?, id, dialer))
        }
        DirectOrder::Redis(words) => Rc::new(DirectRequest::new(redis::CommandToSend::fill(words, scope)?, id, dialer)),
        DirectOrder::Publish(message) => {
            Rc::new(DirectRequest::new(amqp::PublishToSend::fill(message, scope, span)?, id, dialer))
        }
    })
}

pub fn answer_shape(
    action: &DirectAction,
    step: &ActionStep,
    services: &Services,
) -> (AnswerShape, Option<Diagnostic>) {
    let only_reads = match &action.order {
        DirectOrder::Sql { text, .. } => postgres::only_reads(text),
        DirectOrder::Redis(words) => words.first().and_then(|name| name.as_literal()).is_some_and(redis::only_reads),
        DirectOrder::Publish(_) => false,
    };
    let repeats_a_change = (step.until.is_some() && !only_reads && !action.may_resend).then(|| {
        step.span.error("`until` would send this again and again").help("add `resend: true` if that does no harm")
    });
    let problem = services.addressed_by(action, &step.span).err().or(repeats_a_change);
    (AnswerShape { statuses: None, why_no_text: None, conform: Box::new(Ok) }, problem)
}
