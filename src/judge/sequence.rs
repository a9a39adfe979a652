//! What became of a list of steps: a test's, or its cleanup's.

use std::time::Instant;

use super::deviation::{self, Deviation};
use super::error::{self, RunError};
use super::tally::CallTally;
use super::window::CallWindow;
use crate::model::Verdict;
use crate::source::Diagnostic;

#[derive(Default)]
pub struct StepSequence {
    pub calls: CallTally,
    /// Whether calls were dropped, so that no count can be trusted.
    pub has_overflowed: bool,
    planned: usize,
    /// Whether `calls` at the top of the test has yet to be judged.
    awaits_overall_calls: bool,
    steps: Vec<StepResult>,
    /// Of the captures in `calls` at the top of the test.
    overall_deviations: Vec<Deviation>,
}

struct StepResult {
    state: StepState,
    /// Of its answer and its captures.
    deviations: Vec<Deviation>,
}

enum StepState {
    Unfinished,
    /// A cleanup step whose variable was never captured.
    Excluded,
    Ended,
    Stopped(Box<Diagnostic>),
}

impl StepSequence {
    pub fn new(planned: usize, has_overall_calls: bool) -> Self {
        Self { planned, awaits_overall_calls: has_overall_calls, steps: Vec::with_capacity(planned), ..Self::default() }
    }

    /// Gives the step's number.
    pub fn begin_step(&mut self) -> usize {
        self.calls.begin_step();
        self.steps.push(StepResult { state: StepState::Unfinished, deviations: Vec::new() });
        self.steps.len() - 1
    }

    pub fn exclude_step(&mut self) {
        self.begin_step();
        self.set_state(StepState::Excluded);
    }

    /// Under `until`, only the last send counts.
    pub fn begin_send(&mut self, now: Instant) {
        self.calls.begin_send(now);
        if let Some(step) = self.steps.last_mut() {
            step.deviations.clear();
        }
    }

    pub fn add_deviations(&mut self, deviations: Vec<Deviation>) {
        if let Some(step) = self.steps.last_mut() {
            step.deviations.extend(deviations);
        }
    }

    pub fn end_step(&mut self, result: Result<(), Diagnostic>) {
        self.set_state(result.map_or_else(|problem| StepState::Stopped(Box::new(problem)), |()| StepState::Ended));
    }

    pub fn end_overall_calls(&mut self, of_captures: Vec<Deviation>) {
        self.awaits_overall_calls = false;
        self.overall_deviations = of_captures;
    }

    /// Whether the current step's answer or counts are not yet as expected.
    pub fn has_last_send_deviated(&self) -> bool {
        self.steps.len().checked_sub(1).is_some_and(|last| self.has_deviated(last))
    }

    /// Whether nothing has gone wrong so far, so that the next step may begin.
    pub fn may_go_on(&self) -> bool {
        self.verdicts().all(|verdict| verdict == Verdict::Passed)
    }

    pub(super) fn is_complete(&self) -> bool {
        let is_over = |step: &StepResult| matches!(step.state, StepState::Ended | StepState::Excluded);
        self.steps.len() == self.planned && self.steps.iter().all(is_over) && !self.awaits_overall_calls
    }

    /// Those of the answers, then those of single calls, then those of the windows.
    pub(super) fn deviations(&self, ended: Option<Instant>) -> Vec<Deviation> {
        let of_answers = self.steps.iter().flat_map(|step| step.deviations.iter().cloned());
        let of_calls = deviation::of_calls(self.calls.unsettled().map(|(_, call)| call));
        let of_windows = self.calls.windows().flat_map(|window| window.deviations(ended));
        of_answers.chain(of_calls).chain(of_windows).chain(self.overall_deviations.iter().cloned()).collect()
    }

    pub(super) fn error(&self) -> Option<RunError> {
        let of_step = self.steps.iter().find_map(|step| match &step.state {
            StepState::Stopped(problem) => Some(RunError::Stopped((**problem).clone())),
            _ => None,
        });
        of_step
            .or(self.has_overflowed.then_some(RunError::TooManyCalls))
            .or_else(|| error::of_calls(self.calls.unsettled().map(|(_, call)| call)))
            .or_else(|| self.calls.windows().find_map(CallWindow::error))
    }

    /// Of the steps that were not excluded.
    pub(super) fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.steps.iter().enumerate().filter_map(|(number, step)| match step.state {
            StepState::Excluded => None,
            StepState::Unfinished | StepState::Stopped(_) => Some(Verdict::Error),
            StepState::Ended if self.has_deviated(number) || self.has_bad_call(number) => Some(Verdict::Failed),
            StepState::Ended => Some(Verdict::Passed),
        })
    }

    fn set_state(&mut self, state: StepState) {
        self.calls.end_step();
        self.calls.settle();
        if let Some(step) = self.steps.last_mut() {
            step.state = state;
        }
    }

    fn has_deviated(&self, step: usize) -> bool {
        !self.steps[step].deviations.is_empty()
            || self.calls.window_of(step).is_some_and(|window| !window.deviations(None).is_empty())
    }

    fn has_bad_call(&self, step: usize) -> bool {
        let mut own = self.calls.unsettled().filter(|(cause, _)| *cause == step);
        own.any(|(_, call)| call.mock_error.get().is_some() || !call.breaches().is_empty())
    }
}
