//! Checks a step's request and what it expects of the answer.

use super::{headers, shell};
use crate::drivers::{self, AnswerShape, SchemaCache, Services};
use crate::model::{ActionStep, Environment, Step, Test};
use crate::pattern::{Check, Subject};
use crate::source::Diagnostic;

pub fn check(step: &ActionStep, services: &Services, schema_cache: &SchemaCache) -> Vec<Diagnostic> {
    let (shape, of_request) = drivers::answer_shape(step, services, schema_cache);
    let of_script = step.action.command_line().and_then(shell::unseen_failure);
    let mut problems: Vec<_> = of_script.into_iter().chain(of_request).collect();
    if let Some(shape) = &shape {
        problems.extend(step.expect.iter().filter_map(|check| refuse_unfit(check, shape).err()));
        problems.extend(step.expect.iter().filter_map(|check| negation_of_nothing(check, shape)));
    }
    problems
}

pub fn unknown_processes(test: &Test, environment: &Environment) -> Vec<Diagnostic> {
    let orders = test.all_steps().filter_map(Step::process_order);
    orders.filter_map(|order| environment.place_of_own_process(&order.process).err()).collect()
}

fn refuse_unfit(check: &Check, shape: &AnswerShape) -> Result<(), Diagnostic> {
    let bound = (shape.conform)(check.bind(None)?)?;
    headers::refuse_unfit_header(&bound)?;
    bound.vacuity(shape.statuses.clone()).map_or(Ok(()), |vacuity| Err(vacuity.into()))
}

/// A text that is always empty lacks everything.
fn negation_of_nothing(check: &Check, shape: &AnswerShape) -> Option<Diagnostic> {
    let help = shape.why_no_text.filter(|_| matches!(check.subject, Subject::Text) && check.pattern.is_negative())?;
    Some(check.pattern.span().error("this can never fail").help(help))
}
