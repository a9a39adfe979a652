//! What became of the steps of a test, or of its cleanup. Each step gets a number as it begins, in every round anew.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::deviation::{self, Deviation};
use super::error::{self, RunError};
use super::tally::CallTally;
use crate::model::{Call, Nesting, Verdict};
use crate::source::{Diagnostic, Span};

#[derive(Default)]
pub struct StepSequence {
    pub calls: CallTally,
    /// Whether calls were dropped, so that no count can be trusted.
    pub has_overflowed: bool,
    /// The test, until one of its own steps has checked something.
    pub unchecked: Option<Span>,
    /// Those of each list that was entered.
    planned: usize,
    begun: usize,
    /// Whether `calls` at the top of the test has yet to be judged.
    awaits_overall_calls: bool,
    has_failed: bool,
    /// In the order of their numbers.
    steps: Vec<StepResult>,
    /// Of the captures in `calls` at the top of the test.
    overall_deviations: Vec<Deviation>,
}

struct StepResult {
    number: usize,
    nesting: Option<Arc<Nesting>>,
    state: StepState,
    /// Of its answer, its captures or its condition.
    deviations: Vec<Deviation>,
    /// False for one that is kept only because a late call could still fail it.
    is_shown: bool,
}

enum StepState {
    Unfinished,
    Ended,
    Stopped(Box<Diagnostic>),
}

impl StepSequence {
    pub fn new(has_overall_calls: bool) -> Self {
        Self { awaits_overall_calls: has_overall_calls, ..Self::default() }
    }

    /// For each list of steps that is entered. No pass is possible until these have ended too.
    pub fn plan(&mut self, steps: usize) {
        self.planned += steps;
    }

    pub fn next_number(&self) -> usize {
        self.begun
    }

    /// Gives the step's number.
    pub fn begin_step(&mut self, nesting: Option<Arc<Nesting>>) -> usize {
        let number = self.begun;
        self.begun += 1;
        let state = StepState::Unfinished;
        self.steps.push(StepResult { number, nesting, state, deviations: Vec::new(), is_shown: true });
        number
    }

    /// For a cleanup step whose variable was never captured.
    pub fn exclude_step(&mut self) {
        self.begun += 1;
    }

    /// From now on, calls count in this step. Under `until`, only the last send counts.
    pub fn begin_send(&mut self, number: usize, now: Instant) {
        self.calls.begin_send(number, now);
        self.forget_deviations(number);
    }

    pub fn forget_deviations(&mut self, number: usize) {
        if let Some(step) = self.step_mut(number) {
            step.deviations.clear();
        }
    }

    pub fn add_deviations(&mut self, number: usize, deviations: Vec<Deviation>) {
        if let Some(step) = self.step_mut(number) {
            step.deviations.extend(deviations);
        }
    }

    /// Gives whether it has passed so far.
    pub fn end_step(&mut self, number: usize, result: Result<(), Diagnostic>) -> bool {
        self.calls.end_step(number);
        self.calls.settle();
        if let Some(step) = self.step_mut(number) {
            step.state = result.map_or_else(|problem| StepState::Stopped(Box::new(problem)), |()| StepState::Ended);
        }
        let has_passed = self.step(number).is_some_and(|step| self.verdict_of(step) == Verdict::Passed);
        self.has_failed |= !has_passed;
        has_passed
    }

    /// Ends the innermost step that is running.
    pub fn stop_step(&mut self, problem: Diagnostic) {
        if let Some(number) = self.last_unfinished().map(|step| step.number) {
            self.end_step(number, Err(problem));
        }
    }

    pub fn end_overall_calls(&mut self, of_captures: Vec<Deviation>) {
        self.awaits_overall_calls = false;
        self.overall_deviations = of_captures;
    }

    /// Lets go of the steps of a round, if all have passed. Those that a late call could fail are still judged.
    pub fn forget_passed(&mut self, numbers: Range<usize>) -> bool {
        let places = self.place_of(numbers.start)..self.place_of(numbers.end);
        if self.steps[places.clone()].iter().any(|step| self.verdict_of(step) != Verdict::Passed) {
            return false;
        }
        self.calls.forget_steps(numbers);
        for step in &mut self.steps[places.clone()] {
            step.is_shown = false;
        }
        self.steps.extract_if(places, |step| self.calls.window_of(step.number).is_none()).for_each(drop);
        true
    }

    /// Whether the step's answer or counts are not as expected.
    pub fn has_deviated(&self, number: usize) -> bool {
        self.step(number).is_some_and(|step| !step.deviations.is_empty())
            || self.calls.window_of(number).is_some_and(|window| window.is_broken())
    }

    /// Whether nothing has gone wrong so far, so that the next step may begin.
    pub fn may_go_on(&self) -> bool {
        !self.has_failed && !self.calls.has_broken_a_step() && !self.calls.unsettled().any(|(_, call)| is_bad(call))
    }

    /// What went wrong in the steps from `first` on, and `with_calls` in the calls that they expect.
    pub(super) fn findings_from(&self, first: usize, with_calls: bool) -> (Option<RunError>, Vec<Deviation>) {
        let steps = &self.steps[self.place_of(first)..];
        let windows = || steps.iter().filter(|_| with_calls).filter_map(|step| self.calls.window_of(step.number));
        let error = steps.iter().find_map(|step| match &step.state {
            StepState::Stopped(problem) => Some(RunError::Stopped((**problem).clone())),
            _ => None,
        });
        let of_steps = steps.iter().flat_map(|step| step.deviations.iter().cloned());
        let deviations = of_steps.chain(windows().flat_map(|window| window.deviations(None))).collect();
        (error.or_else(|| windows().find_map(|window| window.error())), deviations)
    }

    /// Whether it has neither steps nor calls, as the cleanup of most tests.
    pub(super) fn is_empty(&self) -> bool {
        self.planned == 0 && !self.calls.has_had_a_call()
    }

    pub(super) fn is_complete(&self) -> bool {
        let have_ended = self.steps.iter().all(|step| matches!(step.state, StepState::Ended));
        self.begun == self.planned && have_ended && !self.awaits_overall_calls
    }

    /// Those of the answers, then those of single calls, then those of the windows.
    pub(super) fn deviations(&self, ended: Option<Instant>) -> Vec<Deviation> {
        let mut all = Vec::new();
        for step in &self.steps {
            all.extend(step.deviations.iter().map(|deviation| deviation.clone().inside(step.nesting.as_ref())));
        }
        for deviation in deviation::of_calls(self.calls.unsettled().map(|(_, call)| call)) {
            let nesting = deviation.call().and_then(|call| self.nesting_of_call(call));
            all.push(deviation.inside(nesting));
        }
        for (number, window) in self.calls.numbered_windows() {
            let deviations = window.deviations(ended).into_iter();
            all.extend(deviations.map(|deviation| deviation.inside(self.nesting_of(number))));
        }
        all.extend(self.overall_deviations.iter().cloned());
        all
    }

    pub(super) fn error(&self) -> Option<RunError> {
        let of_step = self.steps.iter().find_map(|step| match &step.state {
            StepState::Stopped(problem) => Some(RunError::Stopped((**problem).clone()).inside(step.nesting.as_ref())),
            _ => None,
        });
        let of_calls = || {
            let mut unsettled = self.calls.unsettled();
            unsettled.find_map(|(step, call)| Some(error::of_call(call)?.inside(self.nesting_of(Some(step)))))
        };
        let of_windows = || {
            let mut windows = self.calls.numbered_windows();
            windows.find_map(|(number, window)| Some(window.error()?.inside(self.nesting_of(number))))
        };
        of_step.or(self.has_overflowed.then_some(RunError::TooManyCalls)).or_else(of_calls).or_else(of_windows)
    }

    /// That of the step that was running when the test was stopped.
    pub(super) fn nesting_of_unfinished(&self) -> Option<&Arc<Nesting>> {
        self.last_unfinished()?.nesting.as_ref()
    }

    /// Of the steps that are shown. One that holds others has the verdict of the first of them that went wrong.
    pub(super) fn verdicts(&self) -> Vec<Verdict> {
        let mut bad = HashMap::new();
        for step in &self.steps {
            let verdict = self.verdict_of(step);
            let holders = step.nesting.iter().flat_map(|nesting| nesting.outwards()).map(|nesting| nesting.holder);
            for number in holders.chain([step.number]).filter(|_| verdict.is_bad()) {
                bad.entry(number).or_insert(verdict);
            }
        }
        let shown = self.steps.iter().filter(|step| step.is_shown);
        shown.map(|step| bad.get(&step.number).copied().unwrap_or(Verdict::Passed)).collect()
    }

    fn verdict_of(&self, step: &StepResult) -> Verdict {
        let has_bad_call = || self.calls.unsettled().any(|(cause, call)| cause == step.number && is_bad(call));
        match step.state {
            StepState::Unfinished | StepState::Stopped(_) => Verdict::Error,
            StepState::Ended if self.has_deviated(step.number) || has_bad_call() => Verdict::Failed,
            StepState::Ended => Verdict::Passed,
        }
    }

    fn last_unfinished(&self) -> Option<&StepResult> {
        self.steps.iter().rfind(|step| matches!(step.state, StepState::Unfinished))
    }

    fn nesting_of(&self, number: Option<usize>) -> Option<&Arc<Nesting>> {
        self.step(number?)?.nesting.as_ref()
    }

    fn nesting_of_call(&self, call: &Arc<Call>) -> Option<&Arc<Nesting>> {
        self.nesting_of(self.calls.unsettled().find(|(_, other)| Arc::ptr_eq(call, other)).map(|(step, _)| step))
    }

    fn place_of(&self, number: usize) -> usize {
        self.steps.partition_point(|step| step.number < number)
    }

    fn step(&self, number: usize) -> Option<&StepResult> {
        self.steps.get(self.place_of(number)).filter(|step| step.number == number)
    }

    fn step_mut(&mut self, number: usize) -> Option<&mut StepResult> {
        let place = self.place_of(number);
        self.steps.get_mut(place).filter(|step| step.number == number)
    }
}

fn is_bad(call: &Call) -> bool {
    call.mock_error.get().is_some() || !call.breaches().is_empty()
}
