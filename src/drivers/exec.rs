//! Steps that run a command.

use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::payload;
use super::request::{AnswerShape, Answered, Request, Sending, StepContext, Unanswered, without_schema};
use crate::message::{Headers, Response, Status};
use crate::model::{ExecAction, MessageRecord, Protocol, ProtocolName};
use crate::process::{self, Command};
use crate::source::Diagnostic;
use crate::template::Scope;

#[derive(Debug)]
struct Exec;

pub struct ExecRequest {
    command: Command,
    stdin: Option<String>,
}

pub fn prepare(action: &ExecAction, scope: &Scope) -> Result<ExecRequest, Diagnostic> {
    Ok(ExecRequest {
        command: payload::command(&action.command, &action.env, action.cwd.as_ref(), scope)?,
        stdin: action.stdin.as_ref().map(|text| text.text(scope)).transpose()?,
    })
}

pub fn answer_shape() -> AnswerShape {
    AnswerShape { statuses: Some(0..=255), why_no_text: None, conform: Box::new(without_schema) }
}

impl Protocol for Exec {
    fn name(&self) -> ProtocolName {
        ProtocolName::Exec
    }
}

impl Request for ExecRequest {
    fn protocol(&self) -> &dyn Protocol {
        &Exec
    }

    fn send<'a>(
        &'a self,
        context: &'a StepContext,
        mut sending: Sending<'a>,
    ) -> LocalBoxFuture<'a, Result<Answered, Unanswered>> {
        let mut command = self.command.clone();
        let tags = [("E2ENGINE_TEST_EXECUTION_ID", context.tag.to_owned()), ("TRACEPARENT", context.traceparent())];
        command.env.splice(..0, tags.map(|(name, value)| (name.to_owned(), value)));
        async move {
            sending.pass_gate().await;
            let started = Instant::now();
            let output = command.output(self.stdin.clone()).await;
            let output = output.map_err(|cause| Unanswered::CannotStart { program: command.program, cause })?;
            let status = Status::Exit(process::exit_code(output.status));
            let response =
                Response { status, headers: Headers::default(), body: output.stdout, elapsed: started.elapsed() };
            Ok(Answered { stderr: output.stderr, ..Answered::with(response) })
        }
        .boxed_local()
    }

    fn record(&self) -> MessageRecord {
        MessageRecord { command: self.command.shown.clone(), ..MessageRecord::default() }
    }

    fn why_no_real_answer(&self, status: Status) -> Option<String> {
        let what = match status {
            Status::Exit(126) => "could not be run",
            Status::Exit(127) => "was not found",
            Status::Exit(134 | 139) => "crashed",
            _ => return None,
        };
        Some(format!("the command {what} (exit code {status})"))
    }
}
