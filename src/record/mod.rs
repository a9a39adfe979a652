//! Makes a test of what a person or a script does with a service.
//!
//! The requests give the steps. Two replays of those then show what the answers and the calls have in common.

mod calls;
mod common;
mod front;

use std::sync::Arc;
use std::time::Duration;

use common::{Generaliser, RunValues};
pub use front::{FRONT, with_front};
use serde_json::json;

use crate::import::TestBuilder;
use crate::mask::Secrets;
use crate::model::{Call, Environment};
use crate::pattern::{Plain, View};
use crate::run::Observed;
use crate::source::Diagnostic;
use crate::template::{Layer, TAG_VARIABLE, Variable, Variables};
use crate::value::{self, Value};

/// After each answer of a replay, the services must be silent this long, so that a worker's calls stay with their step.
const LEAST_QUIET: Duration = Duration::from_millis(500);
/// A longer text is not worth reading in a test.
const LONGEST_TEXT: usize = 2000;

pub struct Draft {
    pub test: Value,
    /// The values of its `secrets`, which its file does not have.
    pub secrets: Layer,
    pub notes: Vec<String>,
    /// For each step, the call to the front.
    exchanges: Vec<Arc<Call>>,
    /// Each with the place of the step that captures it, and its value while the requests were made.
    captures: Vec<(usize, String, Value)>,
    tag: Value,
}

impl Draft {
    /// A test that sends the requests which came through the front, and checks their status.
    pub fn of(used: &Observed, process: &str) -> Result<Self, Diagnostic> {
        let (mut builder, mut exchanges) = (TestBuilder::with_base(format!("{process}.url")), Vec::new());
        for call in used.calls.iter().filter(|call| *call.service == *FRONT) {
            if let Some(request) = front::request_of(call)? {
                builder.add(request);
                exchanges.push(call.clone());
            }
        }
        if exchanges.is_empty() {
            return Err(Diagnostic::error("no request came through the front, so nothing was written"));
        }
        let tag = used.scope.value(TAG_VARIABLE)?.unwrap_or_default();
        builder.use_variable(TAG_VARIABLE, &value::text(&tag));
        let secret = |(text, name): (&String, &String)| {
            (name.clone(), Variable { secret: true, ..Variable::constant(text.as_str()) })
        };
        let (secrets, captures) = (Arc::new(builder.secrets().iter().map(secret).collect()), builder.captured_values());
        let (test, sources) = builder.finish();
        let notes = Vec::from_iter(
            (!sources.is_empty())
                .then(|| format!("its credentials come from the environment: set {}", sources.join(", "))),
        );
        Ok(Self { test, secrets, notes, exchanges, captures, tag })
    }

    pub fn steps(&self) -> usize {
        self.exchanges.len()
    }

    /// The test as it is replayed.
    pub fn patient(&self, environment: &Environment) -> Value {
        let mut test = self.test.clone();
        for step in test["steps"].as_array_mut().into_iter().flatten().filter(|_| !environment.services.is_empty()) {
            step["quiet"] = format!("{}ms", environment.settle.max(LEAST_QUIET).as_millis()).into();
        }
        test["timeout"] = "1h".into();
        test
    }

    /// Adds what the replays have in common with each other, and their answers with the first ones.
    pub fn add_expectations(&mut self, environment: &Environment, replays: &[Observed], secrets: &Secrets) {
        let first = RunValues { tag: self.tag.clone(), captures: self.captures.clone() };
        let runs: Vec<_> = replays.iter().map(|replay| first.in_scope(&replay.scope)).collect();
        let sent = self.test.to_string();
        for (place, exchange) in self.exchanges.iter().enumerate() {
            let mut generaliser = Generaliser { place, secrets, sent: &sent, loosened: Vec::new() };
            // A browser's cache may have kept the first body away.
            let original = exchange
                .response()
                .filter(|response| response.status.to_value() != 304)
                .map(|response| (response, &first));
            let replayed =
                replays.iter().zip(&runs).filter_map(|(replay, run)| Some((&replay.steps.get(place)?.response, run)));
            let bodies: Vec<_> = original
                .into_iter()
                .chain(replayed)
                .map(|(response, run)| (body_of(&View::of_response(response, &Plain)), run))
                .collect();
            let mut expect = generaliser.of_answers(&bodies);
            if !environment.services.is_empty() {
                expect.insert("calls".to_owned(), calls::entries(replays, &runs, &mut generaliser).into());
                expect.insert("only".to_owned(), true.into());
            }
            self.test["steps"][place]["expect"].as_object_mut().into_iter().for_each(|own| own.append(&mut expect));
            if !generaliser.loosened.is_empty() {
                self.notes.push(format!(
                    "step {}: these vary, so they are loosened: {}",
                    place + 1,
                    generaliser.loosened.join(", ")
                ));
            }
        }
    }
}

/// Under its key in `expect`.
fn body_of(answer: &View) -> Value {
    match (answer.json(), answer.text()) {
        (Ok(json), _) => json!({"json": json}),
        (_, Ok(text)) if (1..=LONGEST_TEXT).contains(&text.len()) && !text.contains(char::REPLACEMENT_CHARACTER) => {
            json!({"text": text})
        }
        _ => json!({}),
    }
}
