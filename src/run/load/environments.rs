//! The environments of a plan under load, all running at once.

use std::sync::Arc;

use crate::model::{Environment, Event, Isolation};
use crate::run::engine::Engine;
use crate::run::pool::EnvironmentPool;
use crate::run::running::RunningEnvironment;

pub struct LoadEnvironments<'a>(Vec<EnvironmentPool<'a>>);

/// The copies of each environment. Threads can share them.
#[derive(Clone)]
pub struct Copies<'a>(pub(super) Vec<(&'a Arc<Environment>, Vec<&'a RunningEnvironment>)>);

impl<'a> LoadEnvironments<'a> {
    /// What keeps them from starting is told as an incident. Whatever comes of it, [`Self::stop`] must follow.
    pub async fn start(engine: &'a Engine<'a>) -> (Self, bool) {
        let workers = engine.options.jobs.unwrap_or(1);
        let mut pools = Vec::new();
        for environment in engine.plan.environments(&[]) {
            // One test at a time would be no load, and a stray is never guessed at.
            let isolation = match engine.isolation_of(environment) {
                Isolation::Serial if workers > 1 => Isolation::Trace,
                other => other,
            };
            if isolation == Isolation::Tagged {
                engine.emit(Event::Note("under `tagged`, a call without a tag is in no count".to_owned()));
            }
            let pool = pools.push_mut(EnvironmentPool::new(engine, environment, isolation, workers));
            if let Err(failure) = pool.start().await {
                engine.emit(if engine.is_interrupted() { Event::Interrupted } else { Event::Incident(failure) });
                return (Self(pools), false);
            }
        }
        (Self(pools), true)
    }

    pub fn copies(&self) -> Copies<'_> {
        Copies(self.0.iter().map(|pool| (pool.environment, pool.copies().collect())).collect())
    }

    pub(super) fn pools(&self) -> &[EnvironmentPool<'a>] {
        &self.0
    }

    pub async fn stop(self) {
        for pool in self.0 {
            pool.stop().await;
        }
    }
}

impl<'a> Copies<'a> {
    pub(super) fn all(&self) -> impl Iterator<Item = &'a RunningEnvironment> {
        self.0.iter().flat_map(|(_, copies)| copies).copied()
    }

    /// Whether a test stops or starts a process, which only the thread that owns the process may do.
    pub fn need_one_thread(&self) -> bool {
        self.all().any(RunningEnvironment::has_turns)
    }
}
