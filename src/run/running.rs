//! A copy of an environment as tests use it.

use std::sync::{Arc, OnceLock};

use itertools::Either;
use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::environment::{EnvironmentError, Instance};
use crate::judge::RunError;
use crate::model::{Plan, Strays, Test};
use crate::template::{Layer, Scope};

/// Shared with other tests, or alone.
pub type Admission<'a> = Either<RwLockReadGuard<'a, ()>, RwLockWriteGuard<'a, ()>>;

pub struct RunningEnvironment {
    pub instance: Instance,
    /// The environment's variables, with what `setup` captured.
    pub layers: Vec<Layer>,
    /// The name of the test that started last.
    pub last_test: Mutex<Option<String>>,
    /// Set once a test has been blamed for a process's death.
    lost: OnceLock<String>,
    /// Tests share it, except one that stops or starts a process. `None` if there is no such test.
    turns: Option<RwLock<()>>,
}

impl RunningEnvironment {
    pub fn new(instance: Instance, plan: &Plan) -> Self {
        let mut own_cases = plan.cases.iter().filter(|case| Arc::ptr_eq(&case.environment, &instance.environment));
        let turns = own_cases.any(|case| case.environment.is_disturbed_by(&case.test)).then(RwLock::default);
        Self { instance, layers: Vec::new(), last_test: Mutex::default(), lost: OnceLock::new(), turns }
    }

    /// The environment's variables, with `layers` on top.
    pub fn scope(&self, plan: &Plan, layers: &[Layer]) -> Scope {
        Scope::new([&self.layers, layers].concat(), plan.overrides.clone())
    }

    /// Whether anything can happen in it after a test has ended: a late call, or a process's death.
    pub fn needs_watching(&self) -> bool {
        !self.instance.services.is_empty() || self.instance.has_own_processes()
    }

    pub fn strays_so_far(&self) -> Strays {
        if self.instance.services.is_empty() { Strays::default() } else { self.instance.router.strays() }
    }

    pub fn is_usable(&self) -> bool {
        self.lost.get().is_none() && !self.instance.has_a_dead_process()
    }

    /// Waits until `test` may run. It may for as long as the result is held.
    pub async fn turn_for(&self, test: &Test) -> Option<Admission<'_>> {
        let turns = self.turns.as_ref()?;
        Some(match self.instance.environment.is_disturbed_by(test) {
            true => Admission::Right(turns.write().await),
            false => Admission::Left(turns.read().await),
        })
    }

    pub fn has_turns(&self) -> bool {
        self.turns.is_some()
    }

    pub fn why_lost(&self) -> Option<&str> {
        self.lost.get().map(String::as_str)
    }

    /// The error for a test that a process's death is laid to.
    pub fn blame(&self, EnvironmentError { problem, logs }: EnvironmentError) -> RunError {
        self.lost.get_or_init(|| problem.message.clone());
        RunError::Environment(problem, logs)
    }

    /// A death that no test has been blamed for.
    pub async fn unreported_death(&self) -> Option<RunError> {
        if self.is_usable() || self.lost.get().is_some() {
            return None;
        }
        Some(self.blame(self.instance.death().await))
    }
}
