//! A copy of an environment as the engine uses it: with `setup` and `teardown`, and the calls that are the run's own.

use std::cell::OnceCell;
use std::sync::Arc;

use super::afterlife::EndedAttempt;
use super::record::EvidenceBuilder;
use super::request::Sender;
use super::trial::{AttemptRunner, Ended};
use super::{Engine, judge};
use crate::environment::{CallLog, CallRouter, EnvironmentError, Instance, Strays};
use crate::mask::Secrets;
use crate::model::{Environment, Event, Identity, Kind, Summary, Test, Verdict, new_tag};
use crate::template::{Layer, Scope};
use crate::validate::ServiceSchemas;

pub struct RunningEnvironment {
    pub instance: Instance,
    /// The environment's variables, with what `setup` captured.
    pub layers: Vec<Layer>,
    pub secrets: Secrets,
    pub seams: ServiceSchemas,
    /// Gets the calls that come outside the tests.
    run_log: Arc<CallLog>,
    /// Set once a test has told of a process's death.
    lost: OnceCell<String>,
    /// Whether every process got ready, so that `setup` began and `teardown` is due.
    has_started: bool,
    /// Of a `setup` that passed.
    setup: Option<EndedAttempt>,
}

impl RunningEnvironment {
    pub async fn open(
        engine: &Engine<'_>,
        environment: &Arc<Environment>,
        number: usize,
        router: CallRouter,
    ) -> Result<Self, Box<Summary>> {
        let run_log = router.current();
        let mut secrets = Secrets::default();
        match Instance::open(environment, number, router, &engine.resources).await {
            Ok(instance) => {
                secrets.extend(instance.scope.secrets());
                instance.processes.iter().for_each(|process| secrets.learn(&(&process.headers).into()));
                Ok(Self {
                    instance,
                    layers: Vec::new(),
                    secrets,
                    seams: ServiceSchemas::default(),
                    run_log,
                    lost: OnceCell::new(),
                    has_started: false,
                    setup: None,
                })
            }
            Err(problem) => {
                secrets
                    .extend(Scope::new(vec![environment.variables.clone()], engine.plan.overrides.clone()).secrets());
                Err(Box::new(EvidenceBuilder::of_failure(&secrets).failure(problem.into())))
            }
        }
    }

    /// Whatever comes of it, [`Self::stop`] must follow.
    pub async fn start(&mut self, engine: &Engine<'_>) -> Result<(), Box<Summary>> {
        tokio::select! {
            started = self.instance.start(&engine.resources) => started.map_err(|failure| self.startup_failure(failure))?,
            () = engine.interrupted() => return Err(Box::default()),
        }
        (self.layers, self.seams, self.has_started) =
            (self.instance.layers(), ServiceSchemas::of(&self.instance), true);
        let environment = self.instance.environment.clone();
        if environment.setup.is_empty() {
            return Ok(());
        }
        let Ended { attempt, scope, afterlife } =
            self.chore(engine, Test { steps: environment.setup.clone(), ..self.chore_named("setup") }).await;
        self.layers.push(Arc::new(scope.settled()));
        self.secrets = afterlife.secrets.clone();
        if attempt.status != Verdict::Passed {
            let cause = attempt.summary.error.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
            let error = format!("the environment's setup failed{cause}");
            return Err(Box::new(Summary { error: Some(error), ..*attempt.summary }));
        }
        self.setup = Some(afterlife);
        Ok(())
    }

    pub async fn stop(mut self, engine: &Engine<'_>) {
        self.secrets = engine.secrets.borrow().with(&self.secrets);
        let incident = |summary| engine.emit(Event::Incident(Box::new(summary)));
        if self.instance.has_a_dead_process() && self.lost.get().is_none() && self.has_started {
            incident(EvidenceBuilder::of_failure(&self.secrets).failure(self.instance.death().await));
        }
        let cleanup = self.instance.environment.teardown.clone();
        if self.has_started && !cleanup.is_empty() {
            let summary = *self.chore(engine, Test { cleanup, ..self.chore_named("teardown") }).await.attempt.summary;
            if summary.verdict().is_bad() {
                let notes = [&summary.notes[..], &["this is the environment's teardown".to_owned()]].concat();
                incident(Summary { notes, ..summary });
            }
        }
        self.instance.router.make_current(&self.run_log);
        if self.instance.processes.iter().any(|process| process.child.get().is_some()) {
            engine.emit(Event::Progress("stopping the environment".to_owned()));
        }
        self.instance.stop().await.into_iter().for_each(|complaint| engine.emit(Event::Note(complaint)));
        // After a failed start, the failure has these calls already.
        if self.has_started {
            let own = [EndedAttempt::of_journal(&self.run_log, &self.secrets)].into_iter().chain(self.setup.take());
            own.flat_map(|mut it| it.revision(&Strays::default()))
                .filter(|it| it.verdict().is_bad())
                .for_each(incident);
        }
        engine.recording_writer.borrow_mut().collect(&self);
        self.instance.close().await;
    }

    /// For `up`, where a call that no fixture answers is shown and fails nothing.
    pub fn forget_calls(&mut self) {
        self.run_log = Arc::default();
    }

    pub fn why_lost(&self) -> Option<String> {
        self.lost.get().cloned()
    }

    /// Whether this is the first word of the death. Only that one becomes an error.
    pub fn lose(&self, failure: &EnvironmentError) -> bool {
        self.lost.set(failure.problem.message.clone()).is_ok()
    }

    pub fn report_strays(&self, engine: &Engine<'_>, strays: &Strays) {
        let secrets = engine.secrets.borrow().with(&self.secrets);
        let recorder = EvidenceBuilder::of_pass(&secrets);
        let deviations = judge::breaches(strays.calls.iter().map(|(call, _)| call));
        if !deviations.is_empty() {
            let deviations = deviations.into_iter().map(|it| recorder.deviation(it)).collect();
            engine.emit(Event::Incident(Box::new(Summary { deviations, ..Summary::default() })));
        }
        if !strays.calls.is_empty() {
            engine.emit(Event::Strays(strays.calls.iter().map(|(call, _)| recorder.call(call, false)).collect()));
        }
    }

    /// A miss during start-up is often why a process did not get ready.
    fn startup_failure(&self, failure: EnvironmentError) -> Box<Summary> {
        let calls =
            EndedAttempt::of_journal(&self.run_log, &self.secrets).revision(&Strays::default()).unwrap_or_default();
        let failure = EvidenceBuilder::of_failure(&self.secrets).failure(failure);
        Box::new(Summary { calls: calls.calls, deviations: calls.deviations, ..failure })
    }

    fn chore_named(&self, name: &str) -> Test {
        Test::empty(Identity::of(Kind::Test, name), &self.instance.environment.span)
    }

    pub fn sender<'a>(&'a self, engine: &'a Engine, tag: &'a str) -> Sender<'a> {
        Sender { resources: &engine.resources, instance: &self.instance, seams: &self.seams, tag }
    }

    /// The site's variables, with `layers` on top.
    pub fn scope(&self, engine: &Engine, layers: &[Layer]) -> Scope {
        Scope::new([&self.layers, layers].concat(), engine.plan.overrides.clone())
    }

    async fn chore(&self, engine: &Engine<'_>, test: Test) -> Ended {
        let scope = self.scope(engine, &engine.plan.env_files);
        let ended = AttemptRunner::new(engine, self, &test, scope, new_tag()).run().await;
        self.instance.router.make_current(&self.run_log);
        ended
    }
}
