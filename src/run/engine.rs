//! What all parts of one run share. It holds the only copy of each verdict.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::mpsc::Sender;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;

use super::declared_secrets;
use super::watched::WatchedAttempt;
use crate::drivers::SchemaCache;
use crate::environment::RunResources;
use crate::mask::Secrets;
use crate::model::{Attempt, Environment, Event, Isolation, Plan, Summary, Verdict};
use crate::recording::{DriftCheck, RecordingWriter};
use crate::source::Diagnostic;

#[derive(Clone, Debug)]
pub struct Options {
    pub jobs: Option<usize>,
    /// How many threads serve calls. Under load, as many run iterations.
    pub threads: usize,
    /// It outranks the environment's.
    pub isolation: Option<Isolation>,
    /// For the tests that do not say.
    pub retries: u32,
    pub stop_on_fail: bool,
    /// Between one test and the next.
    pub delay: Duration,
    pub request_timeout: Duration,
    pub test_timeout: Duration,
    pub jobs_when_tagged: usize,
    pub interface: IpAddr,
    /// What a miss suggests where there is a recording.
    pub record_command: String,
    /// Whether the calls of each test are kept, to plan trials from.
    pub is_for_a_sweep: bool,
}

pub struct Engine<'a> {
    pub(super) plan: &'a Plan,
    pub(super) options: &'a Options,
    pub(super) resources: RunResources,
    /// Those of all tests, since a service can echo or log one test's secret during another.
    pub(super) secrets: RefCell<Secrets>,
    pub(super) recording_writer: RefCell<RecordingWriter>,
    pub(super) drift_check: DriftCheck,
    pub(super) watched_attempts: RefCell<Vec<WatchedAttempt>>,
    events: Sender<Event>,
    interrupt: watch::Receiver<bool>,
    /// For each case, its execution's id and its verdict so far.
    executions: Vec<(String, Cell<Verdict>)>,
    /// Why no further test starts.
    halted: RefCell<Option<String>>,
    has_had_an_incident: Cell<bool>,
    warnings: RefCell<HashSet<String>>,
}

impl<'a> Engine<'a> {
    /// `ids` are those of the cases' executions. The run winds down once `interrupt` is true.
    pub fn new(
        plan: &'a Plan,
        ids: Vec<String>,
        options: &'a Options,
        schema_cache: SchemaCache,
        events: Sender<Event>,
        interrupt: watch::Receiver<bool>,
    ) -> Self {
        let progress = events.clone();
        let show_progress = move |what| drop(progress.send(Event::Progress(what)));
        Self {
            plan,
            options,
            resources: RunResources::new(
                plan,
                schema_cache,
                options.interface,
                options.record_command.clone(),
                show_progress,
            ),
            secrets: RefCell::new(declared_secrets(plan)),
            recording_writer: RefCell::default(),
            drift_check: DriftCheck::new(options.request_timeout, options.record_command.clone()),
            watched_attempts: RefCell::default(),
            events,
            interrupt,
            executions: ids.into_iter().map(|id| (id, Cell::new(Verdict::Scheduled))).collect(),
            halted: RefCell::default(),
            has_had_an_incident: Cell::new(false),
            warnings: RefCell::default(),
        }
    }

    /// Makes an engine for the same run, which knows the secrets and schemas that this one knows now.
    pub fn for_another_thread(&self) -> impl FnOnce() -> Engine<'a> + Send + use<'a> {
        let (plan, options, secrets) = (self.plan, self.options, self.known_secrets());
        let (schemas, events, interrupt) =
            (self.resources.schema_cache.clone(), self.events.clone(), self.interrupt.clone());
        move || {
            let engine = Engine::new(plan, Vec::new(), options, schemas, events, interrupt);
            engine.secrets.replace(secrets);
            engine
        }
    }

    pub fn threads(&self) -> usize {
        self.options.threads
    }

    pub fn plan(&self) -> &'a Plan {
        self.plan
    }

    pub fn masked(&self, text: &str) -> String {
        self.secrets.borrow().text(text)
    }

    pub fn known_secrets(&self) -> Secrets {
        self.secrets.borrow().clone()
    }

    pub fn take_watched_attempts(&self) -> Vec<WatchedAttempt> {
        self.watched_attempts.take()
    }

    pub fn is_interrupted(&self) -> bool {
        *self.interrupt.borrow()
    }

    pub async fn interrupted(&self) {
        if self.interrupt.clone().wait_for(|is_set| *is_set).await.is_err() {
            std::future::pending().await
        }
    }

    pub(super) fn emit(&self, event: Event) {
        if matches!(event, Event::Incident(_)) {
            self.has_had_an_incident.set(true);
        }
        // Nobody listens only when the process is about to end.
        let _ = self.events.send(event);
    }

    /// Each is told once, however many rows, rounds or iterations give it.
    pub(super) fn warn(&self, warnings: &[Diagnostic]) {
        for warning in warnings {
            let place = warning.span.as_ref().map(ToString::to_string).unwrap_or_default();
            if self.warnings.borrow_mut().insert(place) {
                self.emit(Event::Warning(self.secrets.borrow().text(warning.to_string())));
            }
        }
    }

    pub(super) fn hide(&self, secrets: &[String]) {
        self.secrets.borrow_mut().extend(secrets);
    }

    pub(super) fn isolation_of(&self, environment: &Environment) -> Isolation {
        self.options.isolation.or(environment.isolation).unwrap_or_default()
    }

    pub(super) fn why_halted(&self) -> Option<String> {
        self.halted.borrow().clone().or_else(|| self.is_interrupted().then(|| "the run was interrupted".to_owned()))
    }

    pub(super) fn has_had_an_incident(&self) -> bool {
        self.has_had_an_incident.get()
    }

    pub(super) fn execution_id(&self, case: usize) -> &str {
        &self.executions[case].0
    }

    pub(super) fn verdict(&self, case: usize) -> Verdict {
        self.executions[case].1.get()
    }

    pub(super) fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.executions.iter().map(|(_, verdict)| verdict.get())
    }

    pub(super) fn set_verdict(&self, case: usize, verdict: Verdict) {
        self.executions[case].1.set(verdict);
        if verdict.is_bad() && self.options.stop_on_fail {
            let name = &self.plan.cases[case].test.identity.name;
            self.halted.borrow_mut().get_or_insert_with(|| format!("--stop-on-fail stopped the run at {name}"));
        }
    }

    /// Ends a case that sent nothing, as skipped or as an error.
    pub(super) fn finish_unrun(&self, case: usize, summary: Summary) {
        let status = if summary.skip_reason.is_some() { Verdict::Skipped } else { Verdict::Error };
        self.set_verdict(case, status);
        let now = Timestamp::now();
        let attempt = Attempt { started_at: now, finished_at: now, status, summary: summary.into() };
        self.emit(Event::Finished { case, attempts: vec![attempt], is_provisional: false });
    }

    /// Only a run that `is_whole` writes a recording afresh, since a part of one would lose fixtures.
    pub(super) fn finish_recordings(&self, is_whole: bool) {
        if let Some(cause) = self.drift_check.why_it_checked_nothing(self.plan.recordings).filter(|_| is_whole) {
            self.emit(Event::Incident(Box::new(Summary::of_error(cause))));
        }
        let events = self.recording_writer.take().write(self.plan, is_whole, &mut self.secrets.borrow_mut());
        for event in events {
            self.emit(event);
        }
    }
}
