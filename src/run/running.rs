//! A copy of an environment as tests use it.

use std::cell::{OnceCell, RefCell};

use crate::environment::{EnvironmentError, Instance};
use crate::judge::RunError;
use crate::model::{Plan, Strays};
use crate::template::{Layer, Scope};

pub struct RunningEnvironment {
    pub instance: Instance,
    /// The environment's variables, with what `setup` captured.
    pub layers: Vec<Layer>,
    /// The name of the test that started last.
    pub last_test: RefCell<Option<String>>,
    /// Set once a test has been blamed for a process's death.
    lost: OnceCell<String>,
}

impl RunningEnvironment {
    pub fn new(instance: Instance) -> Self {
        Self { instance, layers: Vec::new(), last_test: RefCell::default(), lost: OnceCell::new() }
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
        !self.instance.has_a_dead_process()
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
