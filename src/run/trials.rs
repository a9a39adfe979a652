//! The engine in a sweep: the same attempts with one fault each, and processes that are started again.

use std::cell::Cell;
use std::sync::Arc;

use super::case::{AttemptRunner, Sessions, TrialObservations};
use super::engine::Engine;
use super::flow::{FaultedAnswer, TrialOrder};
use super::pool::{EnvironmentPool, incident_of};
use super::running::RunningEnvironment;
use crate::environment::EnvironmentError;
use crate::judge::{Judgement, RunError};
use crate::model::{Attribution, Environment, Event, Isolation, Summary, SweepFault, new_tag};
use crate::seam::WatchedCall;

/// One environment, running.
pub struct TrialRunner<'a> {
    engine: &'a Engine<'a>,
    pool: EnvironmentPool<'a>,
    copies: Vec<CopyState>,
    /// Whether a process did not start again, so that no further trial can run.
    is_lost: Cell<bool>,
}

#[derive(Default)]
struct CopyState {
    running: Cell<usize>,
    begun: Cell<usize>,
    restarts: Cell<usize>,
    /// Whether a process may still be at work on an earlier trial.
    is_busy: Cell<bool>,
    /// Held while processes are started again.
    restarting: tokio::sync::Mutex<()>,
}

pub struct EndedTrial {
    pub seen: TrialObservations,
    pub evidence: Summary,
    /// Whether another trial ran on its copy during it.
    pub had_company: bool,
    /// Whether a process was started again before it had been judged.
    pub met_a_restart: bool,
}

impl<'a> TrialRunner<'a> {
    /// What keeps it from starting is told as an incident. Whatever comes of it, [`Self::stop`] must follow.
    pub async fn start(engine: &'a Engine<'a>, environment: &'a Arc<Environment>, trials: usize) -> Self {
        let mut pool = EnvironmentPool::new(engine, environment, engine.isolation_of(environment), trials);
        let started = pool.start().await;
        let is_lost = Cell::new(started.is_err());
        if let Some(failure) = started.err().filter(|_| !engine.is_interrupted()) {
            engine.emit(Event::Incident(failure));
        }
        Self { engine, copies: pool.copies().map(|_| CopyState::default()).collect(), pool, is_lost }
    }

    /// How many copies there are, and how many trials each takes at once.
    pub fn capacity(&self) -> (usize, usize) {
        (self.copies.len(), self.pool.jobs_a_copy)
    }

    /// Whether the calls of trials that run at once on one copy can be told apart.
    pub fn tells_trials_apart(&self) -> bool {
        let environment = self.pool.environment;
        matches!(self.engine.isolation_of(environment), Isolation::Trace | Isolation::Tagged)
            && environment.services.iter().all(|service| service.attribution != Attribution::Time)
    }

    pub fn can_go_on(&self) -> bool {
        !self.is_lost.get() && !self.engine.is_interrupted()
    }

    pub fn has_restarted(&self) -> bool {
        self.copies.iter().any(|copy| copy.restarts.get() > 0)
    }

    /// `on_hang` is called when a call has begun to hang, after which the trial only waits.
    pub async fn run(&self, copy_number: usize, index: usize, order: TrialOrder, on_hang: impl FnOnce()) -> EndedTrial {
        let copy = self.pool.copy(copy_number);
        let state = &self.copies[copy_number];
        let case = &self.engine.plan.cases[index];
        let _turn = copy.turn_for(&case.test).await;
        let others = state.running.replace(state.running.get() + 1);
        let begun = state.begun.replace(state.begun.get() + 1) + 1;
        if others == 0 {
            self.report_unclaimed_death(copy).await;
        }
        self.restart(copy, state, others == 0 && state.is_busy.take()).await;
        let restarts = state.restarts.get();

        let scope = copy.scope(self.engine.plan, &case.layers());
        let sessions = self.run_earlier_cases(copy, index).await;
        let mut runner = AttemptRunner::of_test(self.engine, copy, &case.test, scope, new_tag());
        runner.join(&sessions, case);
        let fault = order.plan.fault;
        let watch = runner.probe(Some(order.clone()));
        let hang = async {
            watch.fault_fired().await;
            if fault == SweepFault::Hang {
                on_hang();
            }
            std::future::pending().await
        };
        let mut seen = tokio::select! {
            seen = Box::pin(runner.run_trial(&order)) => seen,
            never = hang => never,
        };
        let had_company = others > 0 || state.begun.get() > begun;
        let met_a_restart = state.restarts.get() != restarts;

        let attempts = seen.calls.iter().filter(|watched| order.plan.is_for(watched)).count();
        let is_busy = seen.answer == Some(FaultedAnswer::Overdue)
            || seen.calls.iter().any(WatchedCall::is_hanging)
            || attempts > order.most_attempts(1) && !runner.falls_silent().await;
        state.is_busy.update(|was_busy| was_busy || is_busy && seen.death.is_none());
        if !self.engine.is_interrupted() {
            self.restart(copy, state, state.running.get() == 1 && state.is_busy.take()).await;
        }
        runner.release_trial().await;
        self.restart(copy, state, false).await;
        let (evidence, failure) = Box::pin(runner.clean_up_trial()).await;
        seen.notes.extend(failure.map(|cause| format!("its cleanup failed, which later trials may feel: {cause}")));
        state.running.update(|count| count - 1);
        EndedTrial { seen, evidence, had_company, met_a_restart }
    }

    pub async fn stop(self) {
        for copy in self.pool.copies() {
            copy.instance.router.take_strays();
            copy.instance.router.set_tests_on(false);
        }
        self.pool.stop().await;
    }

    /// Those of its session come again before each trial, since it needs what they make.
    async fn run_earlier_cases(&self, copy: &RunningEnvironment, index: usize) -> Sessions {
        let cases = &self.engine.plan.cases;
        let own = &cases[index];
        let sessions = Sessions::default();
        for (place, case) in cases[..index].iter().enumerate() {
            let is_needed = own.needs.contains(&place) || own.session.is_some() && case.session == own.session;
            if !is_needed || !Arc::ptr_eq(&case.environment, &own.environment) {
                continue;
            }
            let scope = copy.scope(self.engine.plan, &case.layers());
            let mut runner = AttemptRunner::of_test(self.engine, copy, &case.test, scope, new_tag());
            runner.join(&sessions, case);
            Box::pin(runner.run(&[])).await;
            let mut outcome = runner.into_outcome();
            outcome.collect_secrets();
            for log in &outcome.ended.logs {
                copy.instance.router.close(log);
            }
            outcome.hand_over(&sessions, case);
        }
        sessions
    }

    /// One that no trial saw may be the late work of any.
    async fn report_unclaimed_death(&self, copy: &RunningEnvironment) {
        if copy.instance.has_a_dead_process() {
            let mut death = copy.instance.death().await;
            death.problem.message += " between two trials; a longer `settle` would tell which caused it";
            self.report(death);
        }
    }

    /// Starts the processes again that have died. With `is_busy`, also those that can be callers.
    async fn restart(&self, copy: &RunningEnvironment, state: &CopyState, is_busy: bool) {
        let _alone = state.restarting.lock().await;
        let is_needed = copy.instance.has_a_dead_process() || is_busy && copy.instance.has_own_processes();
        if self.is_lost.get() || !is_needed {
            return;
        }
        state.restarts.update(|count| count + 1);
        if let Err(failure) = copy.instance.restart(is_busy, &self.engine.resources).await {
            self.is_lost.set(true);
            self.report(failure);
        }
    }

    fn report(&self, EnvironmentError { problem, logs }: EnvironmentError) {
        let judgement = Judgement::of_error(RunError::Environment(problem, logs));
        self.engine.emit(Event::Incident(incident_of(self.engine, &judgement, &[])));
    }
}
