//! Decides in which windows each call of a test counts.
//!
//! A call counts in the step during which it came, if that step mentions it. Otherwise it counts against the step that
//! its tag names. If it names none, it counts against each earlier upper bound whose `within` is still running, and
//! during `after_each` against the test's last step.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::counter::CallCounter;
use super::hints::{add_warning, overlooked, why_missing};
use super::window::{CallWindow, Charge, Reach};
use crate::model::{Call, Tag};
use crate::source::{Diagnostic, Span};

/// How many earlier steps are searched for a check that an untagged call might break. A loop can have very many.
const STEPS_TO_WARN_OF: usize = 64;

#[derive(Default)]
pub struct CallTally {
    /// In the order of their arrival. Those that no window will need are gone.
    calls: Vec<Arc<Call>>,
    /// The position of the first of them.
    forgotten: usize,
    /// The position of the first call that has not been handed over for the evidence.
    handed_over: usize,
    /// Whether any further call comes after the test.
    has_ended: bool,
    /// For each step that has sent something, in the order of their numbers.
    steps: Vec<StepCalls>,
    /// Once `after_each` has begun, how many of them are the test's own.
    own_steps: Option<usize>,
    /// For `calls` at the top of the test.
    overall: Option<Box<CallWindow>>,
    /// The position of the first call that the earlier steps have not been offered.
    offered: usize,
    /// The calls that have not ended or that went wrong, each with the step that it is laid to.
    unsettled: Vec<(usize, Arc<Call>)>,
    /// Whether a window may be waiting for a part of a call.
    may_have_pending_calls: bool,
    has_broken_an_earlier_step: bool,
    /// Of calls that break no check by these rules, and might by the user's.
    warnings: Vec<Diagnostic>,
}

struct StepCalls {
    number: usize,
    /// The position of the first call after its last send.
    start: usize,
    sent: Instant,
    window: Option<Box<CallWindow>>,
    /// When the last `within` of this or an earlier step runs out.
    last_deadline: Option<Instant>,
    /// Whether it will not send again, so that its window is the one that counts.
    has_ended: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WindowOf {
    /// The one that sent last.
    Step,
    Test,
}

impl CallTally {
    /// What an earlier send of the step caused no longer counts in it.
    pub(super) fn begin_send(&mut self, number: usize, sent: Instant) {
        match self.steps.pop_if(|last| last.number == number) {
            Some(resent) => self.warn_of_broken_ban(&resent),
            None => self.end_last_step(),
        }
        let last_deadline = self.steps.last().and_then(|earlier| earlier.last_deadline);
        let start = self.next_position();
        self.steps.push(StepCalls { number, start, sent, window: None, last_deadline, has_ended: false });
    }

    /// The steps from now on are those of `after_each`.
    pub fn end_own_steps(&mut self) {
        self.own_steps = Some(self.steps.len());
    }

    /// Counts the calls since the step's last send, and those to come.
    pub fn open_window(&mut self, window: CallWindow) {
        let Some(step) = self.steps.last_mut() else { return };
        step.last_deadline = step.last_deadline.max(window.counters.iter().filter_map(CallCounter::open_bound).max());
        step.window = Some(Box::new(window));
        for position in step.start..self.next_position() {
            self.charge_to_last_step(position);
        }
    }

    /// Counts all calls so far, and those to come.
    pub fn open_overall_window(&mut self, mut window: CallWindow) {
        for (position, call) in (self.forgotten..).zip(&self.calls) {
            window.enter(Charge { position, call: call.clone(), reach: Reach::Everything });
        }
        self.overall = Some(Box::new(window));
    }

    pub(super) fn end_step(&mut self, number: usize) {
        if self.steps.last().is_some_and(|last| last.number == number) {
            self.end_last_step();
        }
    }

    /// Also looks again at the calls of which a part was still to come.
    pub fn add(&mut self, calls: Vec<Arc<Call>>) {
        self.retry_pending_calls();
        for call in calls {
            let position = self.next_position();
            let current = self.steps.last().map_or(0, |last| last.number);
            self.unsettled.push((if let Tag::Step(step) = call.tag { step } else { current }, call.clone()));
            self.may_have_pending_calls |= call.is_pending();
            self.calls.push(call.clone());
            self.charge_to_last_step(position);
            if let Some(overall) = &mut self.overall {
                overall.enter(Charge { position, call, reach: Reach::Everything });
            }
        }
        if self.steps.last().is_none_or(|step| step.has_ended) {
            self.offer_to_earlier_steps();
        }
    }

    /// Lets go of the calls that ended well, so that no later judgement checks them again.
    pub fn settle(&mut self) {
        self.unsettled.retain(|(_, call)| {
            !call.has_ended()
                || call.protocol.is_pending()
                || call.mock_error.get().is_some()
                || !call.breaches().is_empty()
        });
    }

    /// Between two steps: gives the calls since the last time. It `keeps` them if a window is yet to count them all.
    pub fn hand_over(&mut self, keeps: bool) -> Vec<Arc<Call>> {
        let first = self.handed_over - self.forgotten;
        self.handed_over = self.next_position();
        if keeps {
            return self.calls[first..].to_vec();
        }
        self.forgotten = self.handed_over;
        let mut calls = std::mem::take(&mut self.calls);
        calls.drain(..first);
        calls
    }

    /// Hands over the remaining calls when the test has ended. The counts stay.
    pub fn take_calls(&mut self) -> Vec<Arc<Call>> {
        self.end_last_step();
        self.has_ended = true;
        if let Some(overall) = &mut self.overall {
            overall.forget_first_calls();
        }
        self.hand_over(false)
    }

    /// Of these steps, it keeps those that a late call could fail, and those whose calls cannot be judged.
    pub(super) fn forget_steps(&mut self, numbers: Range<usize>) {
        let end = self.place_of(numbers.end).min(self.steps.len().saturating_sub(1));
        let places = self.place_of(numbers.start).min(end)..end;
        let matters = |window: &CallWindow| window.can_be_broken() || window.error().is_some();
        self.steps.extract_if(places, |step| !step.window.as_deref().is_some_and(matters)).for_each(drop);
    }

    pub fn calls(&self) -> &[Arc<Call>] {
        &self.calls
    }

    pub fn window(&mut self, owner: WindowOf) -> Option<&mut CallWindow> {
        match owner {
            WindowOf::Step => self.steps.last_mut()?.window.as_deref_mut(),
            WindowOf::Test => self.overall.as_deref_mut(),
        }
    }

    /// Says, for each count of a window that is too low, what came nearest and where matching calls went.
    ///
    /// `elsewhere` knows of the calls that went to no step of this test.
    pub fn explain_missing_calls(&mut self, owner: WindowOf, elsewhere: impl Fn(&CallCounter) -> Option<String>) {
        let (window, before_send) = match (owner, self.steps.last_mut()) {
            (WindowOf::Step, Some(step)) => (step.window.as_deref_mut(), step.start.saturating_sub(self.forgotten)),
            _ => (self.overall.as_deref_mut(), 0),
        };
        let counters = window.into_iter().flat_map(|window| &mut window.counters);
        for counter in counters.filter(|counter| counter.has_too_few()) {
            counter.hints = why_missing(counter, &self.calls, before_send, elsewhere(counter));
        }
    }

    pub fn is_expected_by_last_step(&self, call: &Call) -> bool {
        let last_ones = self.own_steps.unwrap_or(self.steps.len()).saturating_sub(1);
        self.steps[last_ones..].iter().any(|step| step.mentions(call))
    }

    pub fn has_had_a_call(&self) -> bool {
        self.next_position() > 0
    }

    /// Whether a call has broken the window of a step that had ended.
    pub(super) fn has_broken_a_step(&self) -> bool {
        let last = self.steps.last().filter(|last| last.has_ended).and_then(|last| last.window.as_ref());
        self.has_broken_an_earlier_step || last.is_some_and(|window| window.is_broken())
    }

    /// Each with the number of its step. The whole test's comes last.
    pub(super) fn numbered_windows(&self) -> impl Iterator<Item = (Option<usize>, &CallWindow)> {
        let of_steps = self.steps.iter().filter_map(|step| Some((Some(step.number), step.window.as_deref()?)));
        of_steps.chain(self.overall.as_deref().map(|window| (None, window)))
    }

    pub(super) fn windows(&self) -> impl Iterator<Item = &CallWindow> {
        self.numbered_windows().map(|(_, window)| window)
    }

    pub(super) fn warnings(&self) -> Vec<Diagnostic> {
        let mut warnings = self.warnings.clone();
        for warning in self.windows().flat_map(CallWindow::warnings) {
            add_warning(&mut warnings, warning);
        }
        warnings
    }

    pub(super) fn window_of(&self, number: usize) -> Option<&CallWindow> {
        self.steps[self.places_of(number)].first()?.window.as_deref()
    }

    pub(super) fn unsettled(&self) -> impl Iterator<Item = (usize, &Arc<Call>)> + Clone {
        self.unsettled.iter().map(|(step, call)| (*step, call))
    }

    /// One of `strays` that could change a judgement if some step had caused it, and the check that it touches.
    pub(super) fn changed_by(&self, strays: &[&Arc<Call>]) -> Option<(Arc<Call>, Span)> {
        let of_steps = self.steps.iter().enumerate().find_map(|(place, step)| {
            let window = step.window.as_ref()?;
            let counts = |call: &&Arc<Call>| call.arrived >= step.sent && !self.is_claimed_after(place, call);
            window.changed_by(&strays.iter().copied().filter(counts).collect::<Vec<_>>())
        });
        of_steps.or_else(|| self.overall.as_ref()?.changed_by(strays))
    }

    /// Whether `call` came during a later step than that at `place`, and that step mentions it.
    fn is_claimed_after(&self, place: usize, call: &Call) -> bool {
        let later = &self.steps[place + 1..];
        later[..later.partition_point(|step| step.sent <= call.arrived)].last().is_some_and(|step| step.mentions(call))
    }

    fn next_position(&self) -> usize {
        self.forgotten + self.calls.len()
    }

    fn place_of(&self, number: usize) -> usize {
        self.steps.partition_point(|step| step.number < number)
    }

    /// Empty for a step that has sent nothing, or is forgotten.
    fn places_of(&self, number: usize) -> Range<usize> {
        self.place_of(number)..self.place_of(number.saturating_add(1))
    }

    fn warn_of_broken_ban(&mut self, resent: &StepCalls) {
        if let Some(ban) = resent.window.as_ref().and_then(|window| window.broken_ban()) {
            let problem = ban.error("a call broke this, and the step was sent again");
            add_warning(&mut self.warnings, problem.help("`calls` at the top of the test counts over every send"));
        }
    }

    fn end_last_step(&mut self) {
        if let Some(step) = self.steps.last_mut() {
            step.has_ended = true;
            if let Some(window) = &mut step.window {
                window.close(false);
                window.forget_first_calls();
            }
        }
        self.offer_to_earlier_steps();
    }

    fn retry_pending_calls(&mut self) {
        if !self.may_have_pending_calls {
            return;
        }
        for window in
            self.steps.iter_mut().filter_map(|step| step.window.as_deref_mut()).chain(self.overall.as_deref_mut())
        {
            window.retry_pending_calls();
        }
        self.may_have_pending_calls =
            self.windows().any(CallWindow::has_pending_calls) || self.unsettled().any(|(_, call)| call.is_pending());
    }

    fn charge_to_last_step(&mut self, position: usize) {
        let call = &self.calls[position - self.forgotten];
        let Some(last) = self.steps.last().filter(|last| last.window.is_some()) else { return };
        let origin = if let Tag::Step(step) = call.tag { Some(step).filter(|step| *step < last.number) } else { None };
        let is_expected_there = origin.and_then(|step| self.window_of(step)).is_some_and(|own| own.mentions(call));
        let reach = if is_expected_there { Reach::Entries } else { Reach::Everything };
        let charge = Charge { position, call: call.clone(), reach };
        if let Some(window) = self.window(WindowOf::Step) {
            window.enter(charge);
        }
    }

    /// All the calls that are still to be offered came during the last step.
    fn offer_to_earlier_steps(&mut self) {
        let unoffered = self.offered..self.next_position();
        self.offered = unoffered.end;
        if self.steps.len() > 1 {
            for position in unoffered {
                self.offer(position, &self.calls[position - self.forgotten].clone());
            }
        }
    }

    fn offer(&mut self, position: usize, call: &Arc<Call>) {
        let last = self.steps.len() - 1;
        let last_own = self.own_steps.and_then(|own| own.checked_sub(1));
        let origins = match call.tag {
            Tag::Step(step) => self.places_of(step),
            Tag::Test | Tag::None => {
                let first_open = self.steps.partition_point(|step| step.last_deadline < Some(call.arrived));
                first_open.min(last.saturating_sub(STEPS_TO_WARN_OF)).min(last_own.unwrap_or(last))..last
            }
        };
        if origins.is_empty() || origins.start == last {
            return;
        }
        let is_claimed = self.steps[last].start <= position && self.steps[last].mentions(call);
        for place in origins {
            let Some(window) = &mut self.steps[place].window else { continue };
            let is_its_cause = matches!(call.tag, Tag::Step(_)) || Some(place) == last_own;
            if !is_claimed {
                let reach = if is_its_cause { Reach::Everything } else { Reach::OpenBounds };
                window.enter(Charge { position, call: call.clone(), reach });
                self.has_broken_an_earlier_step |= window.is_broken();
            }
            // It goes uncounted here if it is claimed in spite of its cause, or if it is unclaimed and names no step.
            let may_be_overlooked = is_claimed == is_its_cause && !call.is_own && !self.has_ended;
            if may_be_overlooked && let Some(bound) = window.bound_broken_by(call) {
                add_warning(&mut self.warnings, overlooked(call, bound, is_claimed));
            }
        }
    }
}

impl StepCalls {
    fn mentions(&self, call: &Call) -> bool {
        self.window.as_ref().is_some_and(|window| window.mentions(call))
    }
}
