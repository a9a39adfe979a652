//! The engine: schedules the cases of a plan, runs their steps, has them judged and tells of it in events.

mod case;
mod engine;
mod evidence;
mod flow;
mod load;
mod observe;
mod pool;
mod running;
mod secrets;
mod step;
mod trials;
mod up;
mod watched;

use std::collections::HashMap;
use std::sync::Arc;

pub use case::TrialObservations;
pub use engine::{Engine, Options};
pub use flow::{FaultedAnswer, TrialOrder};
pub use load::{Iteration, LoadEnvironments, LoadRunner};
pub use observe::{Observed, observe};
pub use secrets::declared_secrets;
pub use trials::{EndedTrial, TrialRunner};
pub use up::{UpEvent, up};
pub use watched::{SentStep, WatchedAttempt};

use crate::model::{Event, Plan, Recordings, Verdict};

pub async fn run_plan(engine: &Engine<'_>) {
    let sessions = case::Sessions::default();
    for cases in batches(engine.plan) {
        pool::run(engine, &sessions, &cases).await;
    }
    let is_whole = match engine.plan.recordings {
        // A test that did not pass may have stopped before its last call.
        Recordings::Rewrite => {
            engine.verdicts().all(|verdict| verdict == Verdict::Passed) && !engine.has_had_an_incident()
        }
        _ => engine.verdicts().all(|verdict| verdict != Verdict::Skipped) && engine.verdicts().any(Verdict::is_judged),
    };
    engine.finish_recordings(is_whole && !engine.is_interrupted());
    if engine.is_interrupted() {
        engine.emit(Event::Interrupted);
    }
}

/// One environment runs at a time. It starts again only if one of its cases must follow a case of a later one.
fn batches(plan: &Plan) -> Vec<Vec<usize>> {
    let mut batches: Vec<Vec<usize>> = Vec::new();
    let mut batch_of_case: Vec<usize> = Vec::new();
    let mut latest_of_environment = HashMap::new();
    for (index, case) in plan.cases.iter().enumerate() {
        let earliest = case.after.iter().map(|&earlier| batch_of_case[earlier]).max().unwrap_or_default();
        let batch = latest_of_environment.entry(Arc::as_ptr(&case.environment)).or_insert(batches.len());
        if *batch < earliest {
            *batch = batches.len();
        }
        batches.resize_with(batches.len().max(*batch + 1), Vec::new);
        batches[*batch].push(index);
        batch_of_case.push(*batch);
    }
    batches
}
