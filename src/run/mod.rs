//! The engine: schedules the cases of a plan, runs their steps, judges them and tells of it in events.

mod afterlife;
mod case;
mod drift;
mod expected;
mod findings;
mod judge;
mod ledger;
mod load;
mod record;
mod recording_writer;
mod request;
mod schedule;
mod site;
mod stage;
mod step;
mod trial;
mod up;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use jiff::Timestamp;
pub use load::{Iteration, LoadRunner};
use tokio::sync::watch;
pub use up::{UpEvent, up};

use crate::environment::{RunResources, SchemaCache};
use crate::mask::RecentSecrets;
use crate::model::{Attempt, Environment, Event, Isolation, Plan, Recordings, Summary, Verdict};

#[derive(Clone, Debug)]
pub struct Options {
    pub jobs: Option<usize>,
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
}

pub struct Engine<'a> {
    plan: &'a Plan,
    options: &'a Options,
    resources: RunResources,
    events: Sender<Event>,
    interrupt: watch::Receiver<bool>,
    sessions: RefCell<HashMap<usize, case::Session>>,
    /// For each case, its execution's id and its verdict so far.
    executions: Vec<(String, Cell<Verdict>)>,
    secrets: RefCell<RecentSecrets>,
    recording_writer: RefCell<recording_writer::RecordingWriter>,
    /// Why no further test starts.
    halted: RefCell<Option<String>>,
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
        let resources =
            RunResources::new(plan, schema_cache, options.interface, options.record_command.clone(), move |what| {
                drop(progress.send(Event::Progress(what)))
            });
        let executions = ids.into_iter().map(|id| (id, Cell::new(Verdict::Scheduled))).collect();
        Self {
            plan,
            options,
            resources,
            events,
            interrupt,
            sessions: RefCell::default(),
            executions,
            secrets: RefCell::default(),
            recording_writer: RefCell::default(),
            halted: RefCell::default(),
        }
    }

    pub async fn run(self) {
        for cases in stages(self.plan) {
            stage::run(&self, &cases).await;
        }
        let verdicts = || self.executions.iter().map(|(_, verdict)| verdict.get());
        let is_whole = match self.plan.recordings {
            // A test that did not pass may have stopped before its last call.
            Recordings::Rewrite => verdicts().all(|it| it == Verdict::Passed),
            _ => verdicts().all(|it| it != Verdict::Skipped) && verdicts().any(Verdict::is_judged),
        };
        self.recording_writer.take().finish(&self, is_whole && !self.is_interrupted());
        if self.is_interrupted() {
            self.emit(Event::Interrupted);
        }
    }

    fn emit(&self, event: Event) {
        // Nobody listens only when the process is about to end.
        let _ = self.events.send(event);
    }

    fn isolation_of(&self, environment: &Environment) -> Isolation {
        self.options.isolation.or(environment.isolation).unwrap_or_default()
    }

    pub fn is_interrupted(&self) -> bool {
        *self.interrupt.borrow()
    }

    pub async fn interrupted(&self) {
        if self.interrupt.clone().wait_for(|is_set| *is_set).await.is_err() {
            std::future::pending().await
        }
    }

    fn why_halted(&self) -> Option<String> {
        self.halted.borrow().clone().or_else(|| self.is_interrupted().then(|| "the run was interrupted".to_owned()))
    }

    fn verdict(&self, case: usize) -> Verdict {
        self.executions[case].1.get()
    }

    fn decide(&self, case: usize, verdict: Verdict) {
        self.executions[case].1.set(verdict);
        if verdict.is_bad() && self.options.stop_on_fail {
            let name = &self.plan.cases[case].test.identity.name;
            self.halted.borrow_mut().get_or_insert_with(|| format!("--stop-on-fail stopped the run at {name}"));
        }
    }

    /// Ends a case that sent nothing.
    fn finish_unrun(&self, case: usize, summary: Summary) {
        let (now, status) = (Timestamp::now(), summary.verdict());
        self.decide(case, status);
        self.emit(Event::Finished(
            case,
            vec![Attempt { started_at: now, finished_at: now, status, summary: summary.into() }],
        ));
    }

    fn skip(&self, case: usize, reason: String) {
        self.finish_unrun(case, Summary { skip_reason: Some(reason), ..Summary::default() });
    }
}

/// One environment runs at a time. It starts again only if one of its cases must follow a case of a later one.
fn stages(plan: &Plan) -> Vec<Vec<usize>> {
    let (mut stages, mut stage_of, mut latest) = (Vec::<Vec<usize>>::new(), Vec::<usize>::new(), HashMap::new());
    for (index, case) in plan.cases.iter().enumerate() {
        let earliest = case.after.iter().map(|&earlier| stage_of[earlier]).max().unwrap_or_default();
        let stage = latest.entry(Arc::as_ptr(&case.environment)).or_insert(stages.len());
        if *stage < earliest {
            *stage = stages.len();
        }
        stages.resize_with(stages.len().max(*stage + 1), Vec::new);
        stages[*stage].push(index);
        stage_of.push(*stage);
    }
    stages
}
