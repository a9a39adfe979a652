//! The protocols. Each driver sends a step's request and serves a seam. Outside this module, no code tells them apart.

mod amqp;
mod backend;
mod direct;
mod exchange;
mod exec;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod grpc;
mod hosts;
mod http;
pub mod payload;
mod postgres;
mod redis;
mod request;
mod service;
mod services;
mod smtp;
mod sockets;
mod websocket;

use std::rc::Rc;

#[cfg(feature = "fuzz")]
pub use self::grpc::MessageCodec;
pub use self::grpc::SchemaCache;
pub use self::http::Http;
pub use hosts::HostRouter;
pub use request::{AnswerShape, Answered, Request, StepContext, Surroundings, Unanswered};
pub use service::ServiceDriver;
pub use services::Services;
pub use sockets::Sockets;

use crate::model::{Action, ActionStep};
use crate::source::Diagnostic;
use crate::template::Scope;

/// Fills the placeholders of a step's action.
pub async fn prepare(
    step: &ActionStep,
    scope: &Scope,
    context: &StepContext<'_>,
    services: &Services,
    cache: &SchemaCache,
) -> Result<Rc<dyn Request>, Diagnostic> {
    Ok(match &step.action {
        Action::Http(action) => Rc::new(http::prepare(action, scope, &step.span, context)?),
        Action::Grpc(action) => {
            Rc::new(Box::pin(grpc::prepare(action, scope, &step.span, context, &services.schemas(), cache)).await?)
        }
        Action::WebSocket(action) => websocket::prepare(action, scope, &step.span, context)?,
        Action::Exec(action) => Rc::new(exec::prepare(action, scope)?),
        Action::Direct(action) => direct::prepare(action, scope, &step.span, context, services)?,
    })
}

/// What is known of a step's answer before anything runs, and what is wrong with its request. `None` if only the run can tell.
pub fn answer_shape(
    step: &ActionStep,
    services: &Services,
    cache: &SchemaCache,
) -> (Option<AnswerShape>, Option<Diagnostic>) {
    match &step.action {
        Action::Http(action) => (Some(http::answer_shape(action)), None),
        Action::Grpc(action) => grpc::answer_shape(action, step, &services.schemas(), cache),
        Action::WebSocket(_) => (Some(websocket::answer_shape()), None),
        Action::Exec(_) => (Some(exec::answer_shape()), None),
        Action::Direct(action) => {
            let (shape, problem) = direct::answer_shape(action, step, services);
            (Some(shape), problem)
        }
    }
}
