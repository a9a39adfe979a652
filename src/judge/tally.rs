//! Decides in which windows each call of a test counts.
//!
//! A call counts in the step during which it came, if that step mentions it. Otherwise it counts against the step that
//! its tag names. If it names none, it counts against each earlier upper bound whose `within` is still running.

use std::sync::Arc;
use std::time::Instant;

use super::counter::CallCounter;
use super::hints::{add_warning, overlooked, why_missing};
use super::window::{CallWindow, Charge, Reach};
use crate::model::{Call, Tag};
use crate::source::{Diagnostic, Span};

#[derive(Default)]
pub struct CallTally {
    /// In the order of their arrival. Those that were made into evidence are gone.
    calls: Vec<Arc<Call>>,
    /// The position of the first of them.
    forgotten: usize,
    /// Whether that has happened, so that any further call comes after the test.
    is_handed_over: bool,
    /// For each step that has begun.
    steps: Vec<StepCalls>,
    /// For `calls` at the top of the test.
    overall: Option<CallWindow>,
    /// The position of the first call that the earlier steps have not been offered.
    offered: usize,
    /// The calls that have not ended or that went wrong, each with the step that it is laid to.
    unsettled: Vec<(usize, Arc<Call>)>,
    /// Of calls that break no check by these rules, and might by the user's.
    warnings: Vec<Diagnostic>,
}

#[derive(Default)]
struct StepCalls {
    /// The position and the time of its last send.
    sent: Option<(usize, Instant)>,
    window: Option<CallWindow>,
    /// Whether it will not send again, so that its window is the one that counts.
    has_ended: bool,
}

impl CallTally {
    pub(super) fn begin_step(&mut self) {
        self.end_step();
        self.steps.push(StepCalls::default());
    }

    /// What an earlier send of the step caused no longer counts in it.
    pub(super) fn begin_send(&mut self, now: Instant) {
        let sent = Some((self.next_position(), now));
        let Some(step) = self.steps.last_mut() else { return };
        if let Some(ban) = step.window.as_ref().and_then(CallWindow::broken_ban) {
            let problem = ban.error("a call broke this, and the step was sent again");
            add_warning(&mut self.warnings, problem.help("`calls` at the top of the test counts over every send"));
        }
        *step = StepCalls { sent, ..StepCalls::default() };
    }

    /// Counts the calls since the step's last send, and those to come.
    pub fn open_window(&mut self, window: CallWindow) {
        let Some(step) = self.steps.last_mut() else { return };
        let start = step.sent.map_or(self.forgotten, |(position, _)| position);
        step.window = Some(window);
        for position in start..self.next_position() {
            self.charge_to_last_step(position);
        }
    }

    /// Counts all calls so far, and those to come.
    pub fn open_overall_window(&mut self, mut window: CallWindow) {
        for (position, call) in (self.forgotten..).zip(&self.calls) {
            window.enter(Charge { position, call: call.clone(), reach: Reach::Everything });
        }
        self.overall = Some(window);
    }

    pub(super) fn end_step(&mut self) {
        if let Some(step) = self.steps.last_mut() {
            step.has_ended = true;
            if let Some(window) = &mut step.window {
                window.close(false);
            }
        }
        self.offer_to_earlier_steps();
    }

    /// Also looks again at the calls whose body or answer was still to come.
    pub fn add(&mut self, calls: Vec<Arc<Call>>) {
        for window in self.windows_mut() {
            window.retry_those_awaiting_a_body();
        }
        for call in calls {
            let position = self.next_position();
            let step = if let Tag::Step(step) = call.tag { step } else { self.steps.len().saturating_sub(1) };
            self.unsettled.push((step, call.clone()));
            self.calls.push(call.clone());
            self.charge_to_last_step(position);
            if let Some(overall) = &mut self.overall {
                overall.enter(Charge { position, call, reach: Reach::Everything });
            }
        }
        if self.steps.last().is_some_and(|step| step.has_ended) {
            self.offer_to_earlier_steps();
        }
    }

    /// Lets go of the calls that ended well, so that no later judgement checks them again.
    pub fn settle(&mut self) {
        self.unsettled
            .retain(|(_, call)| !call.has_ended() || call.mock_error.get().is_some() || !call.breaches().is_empty());
    }

    /// Hands over the calls so far. The counts stay.
    pub fn take_calls(&mut self) -> Vec<Arc<Call>> {
        self.end_step();
        self.forgotten += self.calls.len();
        self.is_handed_over = true;
        for counter in self.windows_mut().flat_map(|window| &mut window.counters) {
            counter.first = None;
        }
        std::mem::take(&mut self.calls)
    }

    pub fn calls(&self) -> &[Arc<Call>] {
        &self.calls
    }

    /// The one that was opened last: the whole test's, or else the current step's.
    pub fn current_window(&mut self) -> Option<&mut CallWindow> {
        self.overall.as_mut().or(self.steps.last_mut()?.window.as_mut())
    }

    /// Says, for each count of the current window that is too low, what came nearest and where matching calls went.
    ///
    /// `elsewhere` knows of the calls that went to no step of this test.
    pub fn explain_missing_calls(&mut self, elsewhere: impl Fn(&CallCounter) -> Option<String>) {
        let sent = self.steps.last().and_then(|step| step.sent).filter(|_| self.overall.is_none());
        let before_send = sent.map_or(0, |(position, _)| position.saturating_sub(self.forgotten));
        let window = self.overall.as_mut().or(self.steps.last_mut().and_then(|step| step.window.as_mut()));
        for counter in
            window.into_iter().flat_map(|window| &mut window.counters).filter(|counter| counter.has_too_few())
        {
            counter.hints = why_missing(counter, &self.calls, before_send, elsewhere(counter));
        }
    }

    pub fn is_expected_by_last_step(&self, call: &Call) -> bool {
        self.steps.last().and_then(|step| step.window.as_ref()).is_some_and(|window| window.mentions(call))
    }

    pub(super) fn windows(&self) -> impl Iterator<Item = &CallWindow> {
        self.steps.iter().filter_map(|step| step.window.as_ref()).chain(&self.overall)
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.warnings.iter().cloned().chain(self.windows().flat_map(CallWindow::warnings))
    }

    pub fn has_had_a_call(&self) -> bool {
        self.next_position() > 0
    }

    pub(super) fn window_of(&self, step: usize) -> Option<&CallWindow> {
        self.steps.get(step)?.window.as_ref()
    }

    pub(super) fn unsettled(&self) -> impl Iterator<Item = (usize, &Arc<Call>)> + Clone {
        self.unsettled.iter().map(|(step, call)| (*step, call))
    }

    /// One of `strays` that could change a judgement if some step had caused it, and the check that it touches.
    pub(super) fn changed_by(&self, strays: &[&Arc<Call>]) -> Option<(Arc<Call>, Span)> {
        let of_steps = self.steps.iter().enumerate().find_map(|(number, step)| {
            let (window, (_, sent)) = step.window.as_ref().zip(step.sent)?;
            let counts = |call: &&Arc<Call>| call.arrived >= sent && !self.is_claimed_after(number, call);
            window.changed_by(&strays.iter().copied().filter(counts).collect::<Vec<_>>())
        });
        of_steps.or_else(|| self.overall.as_ref()?.changed_by(strays))
    }

    /// Whether `call` came during a step after `number` that mentions it.
    fn is_claimed_after(&self, number: usize, call: &Call) -> bool {
        let during = self.steps[number + 1..].iter().rfind(|step| step.sent.is_some_and(|(_, at)| at <= call.arrived));
        during.and_then(|step| step.window.as_ref()).is_some_and(|window| window.mentions(call))
    }

    fn next_position(&self) -> usize {
        self.forgotten + self.calls.len()
    }

    fn windows_mut(&mut self) -> impl Iterator<Item = &mut CallWindow> {
        self.steps.iter_mut().filter_map(|step| step.window.as_mut()).chain(&mut self.overall)
    }

    fn charge_to_last_step(&mut self, position: usize) {
        let call = &self.calls[position - self.forgotten];
        let Some((StepCalls { window: Some(window), .. }, earlier)) = self.steps.split_last_mut() else { return };
        let origin = if let Tag::Step(step) = call.tag { earlier.get(step) } else { None };
        let is_expected_there = origin.and_then(|step| step.window.as_ref()).is_some_and(|own| own.mentions(call));
        let reach = if is_expected_there { Reach::Entries } else { Reach::Everything };
        window.enter(Charge { position, call: call.clone(), reach });
    }

    /// All the calls that are still to be offered came during the last step.
    fn offer_to_earlier_steps(&mut self) {
        let unoffered = self.offered..self.next_position();
        self.offered = unoffered.end;
        let Some((last, earlier)) = self.steps.split_last_mut() else { return };
        for position in unoffered {
            let call = &self.calls[position - self.forgotten];
            let (origins, reach) = match call.tag {
                Tag::Step(step) => (earlier.get_mut(step..=step).unwrap_or_default(), Reach::Everything),
                Tag::Test | Tag::None => (&mut *earlier, Reach::OpenBounds),
            };
            let is_in_window = last.sent.is_some_and(|(start, _)| start <= position);
            if origins.is_empty() {
                continue;
            }
            let is_claimed = is_in_window && last.window.as_ref().is_some_and(|window| window.mentions(call));
            for window in origins.iter_mut().filter_map(|step| step.window.as_mut()) {
                // It goes uncounted here if it is claimed in spite of its tag, or if it is unclaimed and names no step.
                let may_be_overlooked =
                    is_claimed == (reach == Reach::Everything) && !call.is_own && !self.is_handed_over;
                if !is_claimed {
                    window.enter(Charge { position, call: call.clone(), reach });
                }
                if may_be_overlooked && let Some(bound) = window.bound_broken_by(call) {
                    add_warning(&mut self.warnings, overlooked(call, bound, is_claimed));
                }
            }
        }
    }
}
