//! An environment in which all is watched and nothing is judged: while a person uses it, or while a test runs.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::case::AttemptRunner;
use super::engine::Engine;
use super::pool::Lifecycle;
use super::running::RunningEnvironment;
use super::step::Phase;
use crate::environment::Instance;
use crate::limits;
use crate::message::Response;
use crate::model::{Call, Environment, Isolation, Summary, Test, Verdict, new_tag};
use crate::seam::CallRouter;
use crate::template::{Layer, Scope};

/// Nothing in it is masked.
pub struct Observed {
    /// In the order of their arrival.
    pub calls: Vec<Arc<Call>>,
    /// The test's own that were answered.
    pub steps: Vec<AnsweredStep>,
    /// The test's variables at its end.
    pub scope: Scope,
}

pub struct AnsweredStep {
    pub response: Response,
    pub sent_at: Timestamp,
    pub answered_at: Timestamp,
    pub finished_at: Timestamp,
}

/// Starts the environment, runs `test` with the variables of `layers`, then runs `sequel`, and stops it.
pub async fn observe(
    engine: &Engine<'_>,
    environment: &Arc<Environment>,
    test: &Test,
    layers: &[Layer],
    sequel: impl AsyncFnOnce(&Instance, &Scope),
) -> Result<Observed, Box<Summary>> {
    let (observer, mut ended_calls) = mpsc::channel(limits::CALLS.get());
    let mut lifecycle =
        Lifecycle::open(engine, environment, 0, CallRouter::new(Isolation::Serial, true, Some(observer))).await?;
    let mut observed = match lifecycle.start(engine).await {
        Ok(()) => run_test(engine, &lifecycle.running, test, layers).await,
        Err(failure) => Err(failure),
    };
    if let Ok(observed) = &mut observed {
        let instance = &lifecycle.running.instance;
        tokio::select! {
            () = sequel(instance, &observed.scope) => {}
            () = engine.interrupted() => {}
            _ = instance.death() => {}
        }
        observed.calls.extend(std::iter::from_fn(|| ended_calls.try_recv().ok()));
        observed.calls.sort_by_key(|call| call.arrived);
    }
    lifecycle.forget_calls();
    lifecycle.stop(engine).await;
    observed
}

async fn run_test(
    engine: &Engine<'_>,
    running: &RunningEnvironment,
    test: &Test,
    layers: &[Layer],
) -> Result<Observed, Box<Summary>> {
    let mut runner = AttemptRunner::of_lifecycle(engine, running, test, running.scope(engine.plan, layers), new_tag());
    runner.add_before_each();
    runner.run(&[]).await;
    let mut outcome = runner.into_outcome();
    if outcome.verdict() != Verdict::Passed {
        return Err(Box::new(outcome.summary()));
    }
    let own = outcome.runs.into_iter().filter(|run| run.phase == Phase::Steps);
    let steps = own.filter_map(|run| {
        Some(AnsweredStep {
            sent_at: run.sent_at?,
            answered_at: run.answered_at?,
            finished_at: run.finished_at?,
            response: run.answered?.response,
        })
    });
    Ok(Observed { calls: Vec::new(), steps: steps.collect(), scope: outcome.scope })
}
