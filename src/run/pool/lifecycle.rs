//! Starts and stops one copy of an environment, with its `setup`, its `teardown`, and the calls that are the run's own.

use std::sync::Arc;
use std::time::Instant;

use super::incident::incident_of;
use super::{review, settle};
use crate::environment::{EnvironmentError, Instance};
use crate::judge::{Judgement, RunError, judge_calls};
use crate::model::{Call, Environment, Event, Strays, Summary, Test, Verdict, new_tag};
use crate::run::case::{AttemptOutcome, AttemptRunner, EndedAttempt};
use crate::run::engine::Engine;
use crate::run::running::RunningEnvironment;
use crate::seam::{CallLog, CallRouter};
use crate::template::Scope;

pub struct Lifecycle {
    pub running: RunningEnvironment,
    /// Gets the calls that come outside the tests.
    run_log: Arc<CallLog>,
    /// Whether every process got ready, so that `setup` began and `teardown` is due.
    has_started: bool,
    /// Of a `setup` that passed.
    setup: Option<EndedAttempt>,
    /// The tests that ran here, in the order of their ends, each with its case.
    tests: Vec<(usize, EndedAttempt)>,
}

impl Lifecycle {
    pub async fn open(
        engine: &Engine<'_>,
        environment: &Arc<Environment>,
        number: usize,
        router: CallRouter,
    ) -> Result<Self, Box<Summary>> {
        engine.hide(&Scope::new(vec![environment.variables.clone()], engine.plan.overrides.clone()).secrets());
        let run_log = router.current();
        let opened = Instance::open(environment, number, router, &engine.resources).await;
        let instance =
            opened.map_err(|problem| incident_of(engine, &Judgement::of_error(RunError::Stopped(problem)), &[]))?;
        engine.hide(&instance.scope.lock().secrets());
        engine.hide(&instance.passwords());
        for process in &instance.processes {
            engine.secrets.borrow_mut().learn(&(&process.headers).into());
        }
        Ok(Self {
            running: RunningEnvironment::new(instance, engine.plan),
            run_log,
            has_started: false,
            setup: None,
            tests: Vec::new(),
        })
    }

    /// Whatever comes of it, [`Self::stop`] must follow.
    pub async fn start(&mut self, engine: &Engine<'_>) -> Result<(), Box<Summary>> {
        tokio::select! {
            started = self.running.instance.start(&engine.resources) => {
                started.map_err(|error| self.startup_failure(engine, error))?;
            }
            () = engine.interrupted() => return Err(Box::default()),
        }
        self.running.layers = self.running.instance.layers();
        self.has_started = true;
        let setup = self.running.instance.environment.setup_as_test();
        if setup.steps.is_empty() {
            return Ok(());
        }
        let mut outcome = self.run_lifecycle_steps(engine, &setup).await;
        let summary = outcome.summary();
        let AttemptOutcome { ended, scope, .. } = outcome;
        self.running.layers.push(Arc::new(scope.settled()));
        if ended.verdict != Verdict::Passed {
            let cause = summary.error.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
            return Err(Box::new(Summary { error: Some(format!("the environment's setup failed{cause}")), ..summary }));
        }
        self.setup = Some(ended);
        Ok(())
    }

    /// When the last `within` of an upper bound in `setup` runs out.
    pub fn setup_deadline(&self) -> Option<Instant> {
        self.setup.as_ref()?.seen.last_deadline()
    }

    /// From now on, a call without the tag of an open test is the run's.
    fn take_over_calls(&self) {
        self.running.instance.router.make_current(&self.run_log);
    }

    /// Ends the wait for late calls. `unwatched_since` is when it was broken off, if it was.
    pub async fn end_tests(&mut self, mut tests: Vec<(usize, EndedAttempt)>, unwatched_since: Option<Instant>) {
        // A process that dies while no test runs is taken to have died of the last one.
        if let Some((_, last)) = tests.last_mut().filter(|(_, last)| last.verdict.is_judged()) {
            last.seen.halt = self.running.unreported_death().await;
        }
        for (_, attempt) in &mut tests {
            attempt.seen.unwatched_since = unwatched_since;
        }
        self.tests = tests;
        self.take_over_calls();
    }

    /// For `up`, where a call that no fixture answers is shown and fails nothing.
    pub fn forget_calls(&mut self) {
        self.run_log = Arc::default();
    }

    pub async fn stop(mut self, engine: &Engine<'_>) {
        if self.has_started {
            if let Some(death) = self.running.unreported_death().await {
                engine.emit(Event::Incident(incident_of(engine, &Judgement::of_error(death), &[])));
            }
            self.tear_down(engine).await;
            if let Some(death) = self.running.unreported_death().await {
                engine.emit(Event::Note(format!("during the teardown, {}", death.to_diagnostic().message)));
            }
        }
        let instance = &self.running.instance;
        self.take_over_calls();
        if instance.has_own_processes() {
            engine.emit(Event::Progress("stopping the environment".to_owned()));
        }
        for failure in instance.stop().await {
            engine.emit(Event::Note(failure.to_string()));
        }
        // Until now, a call could come with the tag of `setup` or of a test.
        let calls_of_setup = self.setup.take().map(|setup| self.review(engine, setup, "setup")).unwrap_or_default();
        review::finalise(engine, &self.running, std::mem::take(&mut self.tests), &calls_of_setup);
        // After a failed start, the failure has these calls already.
        let calls = if self.has_started { self.run_log.take() } else { Vec::new() };
        let judgement = judge_calls(&calls);
        if judgement.verdict().is_bad() {
            engine.emit(Event::Incident(incident_of(engine, &judgement, &calls)));
        }
        engine.recording_writer.borrow_mut().collect(instance);
        self.running.instance.close().await;
    }

    async fn tear_down(&self, engine: &Engine<'_>) {
        let teardown = self.running.instance.environment.teardown_as_test();
        if teardown.cleanup.is_empty() {
            return;
        }
        let mut outcome = self.run_lifecycle_steps(engine, &teardown).await;
        let mut summary = outcome.summary();
        if outcome.verdict().is_bad() {
            summary.notes.push("this is the environment's teardown".to_owned());
            return engine.emit(Event::Incident(Box::new(summary)));
        }
        for note in summary.notes {
            engine.emit(Event::Note(note));
        }
        let mut ended = outcome.ended;
        if ended.is_provisional() {
            ended.seen.unwatched_since = settle::wait(engine, &[&self.running], ended.seen.last_deadline()).await;
        }
        self.review(engine, ended, "teardown");
    }

    /// Judges `setup` or `teardown` again, with the calls that came after it had passed. Gives those.
    fn review(&self, engine: &Engine<'_>, mut ended: EndedAttempt, name: &str) -> Vec<Arc<Call>> {
        let review = ended.review(&self.running.instance.router, &Strays::default());
        if review.judgement.verdict().is_bad() {
            let mut findings = ended.revision(engine, &review).findings;
            findings.notes.push(format!("this is the environment's {name}"));
            engine.emit(Event::Incident(Box::new(findings)));
        }
        review.late_calls
    }

    async fn run_lifecycle_steps<'a>(&'a self, engine: &'a Engine<'a>, test: &'a Test) -> AttemptOutcome<'a> {
        let scope = self.running.scope(engine.plan, &engine.plan.env_files);
        let mut runner = AttemptRunner::of_lifecycle(engine, &self.running, test, scope, new_tag());
        runner.run(&[]).await;
        let outcome = runner.into_outcome();
        self.take_over_calls();
        outcome
    }

    /// A miss during start-up is often why a process did not get ready.
    fn startup_failure(&self, engine: &Engine, EnvironmentError { problem, logs }: EnvironmentError) -> Box<Summary> {
        let calls = self.run_log.take();
        let judgement = Judgement { error: Some(RunError::Environment(problem, logs)), ..judge_calls(&calls) };
        incident_of(engine, &judgement, &calls)
    }
}
