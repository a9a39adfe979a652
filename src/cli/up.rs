use clap::Args;

use super::output::{say, say_on_stderr};
use super::recordings::{Updating, record_command};
use super::selecting::{VariableFlags, thread_count};
use super::{CommandResult, Context, Exit, Refusal};
use crate::invocation::{self, Loaded, Options};
use crate::model::Event;
use crate::report::{self, inert};
use crate::run::{self, UpEvent};
use crate::select::SelectionRequest;

#[derive(Args)]
pub struct Up {
    /// A file or a name [default: the nearest in or above the current folder, else the only one below]
    #[arg(value_name = "ENV")]
    environment: Option<String>,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    updating: Updating,
    /// Serve the mocks and proxies on N threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = thread_count())]
    threads: usize,
}

impl Up {
    pub fn run(&self, context: &Context) -> CommandResult {
        let request = SelectionRequest {
            environment: self.environment.clone(),
            recordings: self.updating.recordings(),
            ..self.variables.request(context)
        };
        let loaded = context.accept(Loaded::environment(&request, &context.settings))?;
        let environment = loaded.selection.environments.first().cloned().ok_or_else(Refusal::already_reported)?;
        let body_chars = if context.globals.verbose { usize::MAX } else { 100 };
        let show = |event| match event {
            UpEvent::Ready(places) => {
                say(&report::table(&[], places.into_iter().map(|(id, url)| vec![id, url])));
                say(&format!("{} is up; Ctrl-C stops it\n", inert(&environment.identity.name)));
            }
            UpEvent::Call(call, hints) => {
                let hints: String = hints.iter().map(|hint| format!("  {}\n", inert(hint))).collect();
                say(&format!("{}\n{hints}", report::call_line(&call, body_chars)));
            }
        };
        let mut exit = Exit::Passed;
        let record_command = record_command(["up".to_owned()].into_iter().chain(self.environment.clone()));
        let events = invocation::with_engine(
            loaded,
            &Options { record_command, threads: self.threads, ..context.options() },
            async |engine, events| {
                run::up(engine, &environment, !context.globals.quiet, show).await;
                events.try_iter().collect::<Vec<_>>()
            },
        );
        for event in events.map_err(Refusal::fault)? {
            match event {
                Event::Incident(incident) => {
                    say_on_stderr(&report::incident(&incident));
                    exit = Exit::Error;
                }
                Event::Note(note) | Event::Warning(note) => say_on_stderr(&format!("note: {}\n", inert(&note))),
                _ => {}
            }
        }
        Ok(exit)
    }
}
