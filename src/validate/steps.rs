//! Checks a step's request and what it expects of the answer.

use super::{headers, shell};
use crate::drivers::{self, AnswerShape, SchemaCache, Services};
use crate::model::{ActionStep, Control, Environment, Reference, SocketAction, Step, StepWalk, Test};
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

/// The processes and the WebSockets that its steps name, and that do not exist.
pub fn unknown_names(test: &Test, environment: &Environment) -> Vec<Diagnostic> {
    let orders = test.all_steps().filter_map(Step::process_order);
    let of_processes = orders.filter_map(|order| environment.place_of_own_process(&order.process).err());

    let on_socket = |step| Step::action(step)?.action.on_socket();
    let all = environment.steps_of(test).into_iter().flat_map(StepWalk::all).filter_map(on_socket);
    let opened = all.filter(|action| matches!(action, SocketAction::Open { .. })).map(|action| &action.socket().name);
    let named = test.all_steps().filter_map(on_socket).map(SocketAction::socket);
    let of_sockets =
        named.filter(|socket| !opened.clone().any(|name| *name == socket.name)).map(|Reference { name, span }| {
            let problem = span.error(format!("no step opens a WebSocket as `{name}`"));
            problem.help("open it with `websocket: URL` and `as`").suggest(name, opened.clone())
        });
    of_processes.chain(of_sockets).collect()
}

/// A step that is only `calls` counts over the whole test, so it belongs after all its steps.
pub fn misplaced_counts(test: &Test) -> impl Iterator<Item = Diagnostic> {
    let steps = StepWalk::all(&test.steps).chain(StepWalk::all(&test.cleanup));
    steps.filter(|step| matches!(step.control(), Some(Control::Calls(_)))).map(|step| {
        let problem = step.span().error("only among `invariants` is `calls` a step of its own");
        problem.help("put it under a step's `expect`, or at the top of the test")
    })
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
