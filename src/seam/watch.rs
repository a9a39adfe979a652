//! The sweep's view of one attempt: each call with its operation and its step, and the one fault of a trial.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::model::{Call, CallOperation, SweepFault, Tag};

/// How often a caller that waits for its answer is asked about.
const SHORTEST_WAIT: Duration = Duration::from_millis(10);

#[derive(Clone, Debug)]
pub struct FaultPlan {
    /// The number of the step whose calls it is for.
    pub step: usize,
    pub service: String,
    pub operation: String,
    pub fault: SweepFault,
}

#[derive(Clone)]
pub struct WatchedCall {
    pub call: Arc<Call>,
    pub operation: CallOperation,
    pub step: usize,
    pub is_faulted: bool,
    /// Whether its service says that it may be sent twice.
    pub is_repeatable: bool,
    /// Its idempotency key.
    pub key: Option<String>,
}

#[derive(Default)]
pub struct CallWatch {
    plan: Option<FaultPlan>,
    state: Mutex<State>,
    changed: Notify,
    pub(super) end_of_hangs: CancellationToken,
}

#[derive(Default)]
struct State {
    calls: Vec<WatchedCall>,
    /// A call whose tag names no step is this one's.
    step: usize,
    /// Of the planned operation, in the planned step.
    attempts: usize,
    /// When each of the step's sends began that has not ended.
    unanswered: Vec<Instant>,
    sends: usize,
    is_over: bool,
}

impl WatchedCall {
    pub fn is_hanging(&self) -> bool {
        self.is_faulted && !self.call.has_ended()
    }
}

impl FaultPlan {
    pub fn is_for(&self, watched: &WatchedCall) -> bool {
        self.step == watched.step && *self.service == *watched.call.service && self.operation == watched.operation.name
    }
}

impl CallWatch {
    pub fn new(plan: Option<FaultPlan>) -> Self {
        Self { plan, ..Self::default() }
    }

    pub fn begin_step(&self, number: usize) {
        let mut state = self.state.lock();
        state.step = number;
        state.sends = 0;
    }

    /// From now on, a call whose tag names no step is nobody's.
    pub fn end_steps(&self) {
        self.begin_step(usize::MAX);
    }

    pub fn begin_send(&self, at: Instant) {
        let mut state = self.state.lock();
        state.unanswered.push(at);
        state.sends += 1;
        self.changed.notify_waiters();
    }

    pub fn end_send(&self) {
        self.state.lock().unanswered.pop();
    }

    /// From now on, no call is faulted or kept. One that hangs goes on hanging.
    pub fn end(&self) {
        self.state.lock().is_over = true;
    }

    /// Resets the connections of the calls that hang.
    pub fn end_hangs(&self) {
        self.end_of_hangs.cancel();
    }

    pub fn calls(&self) -> Vec<WatchedCall> {
        self.state.lock().calls.clone()
    }

    /// Keeps the call, with its step, and gives its fault.
    pub(super) fn add(&self, mut watched: WatchedCall) -> Option<SweepFault> {
        let mut state = self.state.lock();
        if state.is_over {
            return None;
        }
        watched.step = if let Tag::Step(step) = watched.call.tag { step } else { state.step };
        let planned = self.plan.as_ref().filter(|plan| plan.is_for(&watched)).map(|plan| plan.fault);
        state.attempts += usize::from(planned.is_some());
        let fault = planned.filter(|fault| state.attempts == 1 || *fault == SweepFault::Outage);
        state.calls.push(WatchedCall { is_faulted: fault.is_some(), ..watched });
        self.changed.notify_waiters();
        fault
    }

    pub async fn fault_fired(&self) {
        self.until(|state| (state.attempts > 0).then_some(())).await;
    }

    /// Ready when the planned operation has had more attempts than `most` gives for the step's number of sends.
    pub async fn storm(&self, most: impl Fn(usize) -> usize) {
        self.until(|state| (state.attempts > most(state.sends)).then_some(())).await;
    }

    /// Ready when a send has had no answer for `patience`.
    pub async fn no_answer_for(&self, patience: Duration) {
        loop {
            let since = self.until(|state| state.unanswered.first().copied()).await;
            if since.elapsed() >= patience {
                return;
            }
            tokio::time::sleep_until((since + patience).into()).await;
        }
    }

    /// Ready when no call has come or ended for `settle`, and no caller waits for an answer.
    pub async fn silence(&self, settle: Duration) {
        let start = Instant::now();
        loop {
            let now = Instant::now();
            let busy_until = |WatchedCall { call, .. }: &WatchedCall| match (call.released.get(), call.outcome.get()) {
                (None, _) => now + SHORTEST_WAIT,
                (_, outcome) => call.arrived + outcome.map_or(Duration::ZERO, |outcome| outcome.elapsed),
            };
            let silent_at = self.state.lock().calls.iter().map(busy_until).fold(start, Instant::max) + settle;
            if silent_at <= now {
                return;
            }
            tokio::time::sleep_until(silent_at.into()).await;
        }
    }

    async fn until<T>(&self, look: impl Fn(&State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&self.state.lock()) {
                return found;
            }
            changed.await;
        }
    }
}
