//! One step that sends: its request, its answer, its captures and its calls.

mod action;
mod calls;
mod contract;
mod together;
mod until;
mod variables;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use calls::message_for;
use jiff::Timestamp;

use super::engine::Engine;
use super::running::RunningEnvironment;
use crate::drivers::{Answered, Request, Sockets, StepContext};
use crate::model::{ActionStep, Nesting, Step};
use crate::net::CookieStore;
use crate::pattern::Check;
use crate::seam::CallLog;
use crate::template::Scope;

/// A step's request and checks, kept for the next iteration. `None` for a step whose placeholders can change.
pub type Reusable = Option<OnceCell<Filled>>;

/// A step with its placeholders filled.
#[derive(Clone)]
pub struct Filled {
    request: Rc<dyn Request>,
    checks: Rc<[Check]>,
}

/// What the steps of one attempt share.
pub struct StepRunner<'a> {
    pub engine: &'a Engine<'a>,
    pub environment: &'a RunningEnvironment,
    /// Inside a group, the group's.
    pub scope: Scope,
    /// Whether a variable has changed since the test's fixtures were filled.
    pub has_new_variables: bool,
    pub jar: RefCell<CookieStore>,
    pub sockets: Sockets,
    /// Replaced for the cleanup, whose calls count in none of the test's checks.
    pub log: Arc<CallLog>,
    pub has_cleanup: bool,
    pub started: Instant,
    /// Under load: how long each send took that has ended, with an answer or without.
    pub latencies: Option<Vec<(&'a ActionStep, Duration)>>,
}

/// The list that a step belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    BeforeEach,
    Steps,
    Invariants,
    AfterEach,
    Cleanup,
}

/// What happened in a step, unmasked. It is filled in as it goes, so that it tells how far a step came.
pub struct StepRun<'a> {
    pub step: &'a Step,
    pub phase: Phase,
    pub nesting: Option<Arc<Nesting>>,
    pub number: usize,
    /// Whether no step follows that could be charged with its late calls.
    pub is_last: bool,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// Such as the branch that it took.
    pub outcome: Option<String>,
    pub sends: usize,
    /// Whether its last send ran out of time.
    pub has_timed_out: bool,
    pub sent_at: Option<Timestamp>,
    pub answered_at: Option<Timestamp>,
    pub request: Option<Rc<dyn Request>>,
    pub answered: Option<Answered>,
    /// `None` until they are bound.
    pub checks: Option<Rc<[Check]>>,
}

impl<'a> StepRun<'a> {
    pub fn new(step: &'a Step, phase: Phase, nesting: Option<Arc<Nesting>>, number: usize) -> Self {
        Self {
            step,
            phase,
            nesting,
            number,
            is_last: false,
            started_at: Timestamp::now(),
            finished_at: None,
            outcome: None,
            sends: 0,
            has_timed_out: false,
            sent_at: None,
            answered_at: None,
            request: None,
            answered: None,
            checks: None,
        }
    }

    pub fn depth(&self) -> usize {
        self.nesting.as_ref().map_or(0, |nesting| nesting.outwards().count())
    }
}

impl<'a> StepRunner<'a> {
    pub fn new(engine: &'a Engine<'a>, environment: &'a RunningEnvironment, scope: Scope, log: Arc<CallLog>) -> Self {
        Self {
            engine,
            environment,
            scope,
            has_new_variables: true,
            jar: RefCell::default(),
            sockets: Sockets::default(),
            log,
            has_cleanup: false,
            started: Instant::now(),
            latencies: None,
        }
    }

    /// `step` is the number that the request's tag gets.
    fn context(&self, step: usize) -> StepContext<'_> {
        let client = &self.engine.resources.client;
        StepContext {
            client,
            surroundings: &self.environment.instance,
            jar: &self.jar,
            sockets: &self.sockets,
            tag: &self.log.tag,
            step,
        }
    }
}
