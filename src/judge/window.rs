//! What one `calls` list expects, a step's or the whole test's, and the calls that were counted against it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::counter::{CallCounter, ExpectedCalls};
use super::deviation::Deviation;
use super::error::RunError;
use crate::model::{Call, Effect};
use crate::pattern::MatchResult;
use crate::source::{Diagnostic, Span};

/// How long a call's body, or the end of its transaction, may take when a pattern needs it.
const PENDING_GRACE: Duration = Duration::from_secs(2);
const MOST_UNMENTIONED: usize = 20;

pub struct CallWindow {
    pub counters: Vec<CallCounter>,
    only: Option<Span>,
    /// The calls that `only` forbids.
    unmentioned: Vec<Arc<Call>>,
    /// The calls of which a pattern needs a part that has not come yet.
    pending: Vec<Charge>,
    /// For each counter of zero calls, the first call whose path is one slip from its own.
    near_misses: Vec<Option<String>>,
    opened: Instant,
    /// Whether each `within` had its chance. It has none in a step that failed or was stopped before.
    was_waited_for: bool,
}

#[derive(Debug, PartialEq)]
pub enum Progress {
    Met,
    Failed,
    /// Unless a call changes that.
    WaitUntil(Instant),
}

/// A call that counts in a window.
pub(super) struct Charge {
    pub position: usize,
    pub call: Arc<Call>,
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Everything,
    /// An earlier step has caused and expected it, so `only` has nothing against it.
    Entries,
    /// It came after the step, and does not tell who caused it.
    OpenBounds,
}

impl CallWindow {
    pub fn new(entries: Vec<ExpectedCalls>, only: Option<Span>, opened: Instant) -> Self {
        Self {
            near_misses: vec![None; entries.len()],
            counters: entries.into_iter().map(CallCounter::new).collect(),
            only,
            unmentioned: Vec::new(),
            pending: Vec::new(),
            opened,
            was_waited_for: false,
        }
    }

    pub(super) fn enter(&mut self, charge: Charge) {
        let Charge { position, call, reach } = &charge;
        let request = call.request();
        let is_reached = |counter: &CallCounter| {
            *reach != Reach::OpenBounds || counter.open_bound().is_some_and(|deadline| call.arrived <= deadline)
        };
        let test =
            |counter: &CallCounter| if is_reached(counter) { counter.test(call, &request) } else { MatchResult::No };
        let results: Vec<MatchResult> = self.counters.iter().map(test).collect();
        if call.is_pending() && results.iter().any(|result| matches!(result, MatchResult::Unknown(_))) {
            return self.pending.push(charge);
        }
        if *reach == Reach::Everything && !results.iter().any(MatchResult::stops_the_search) {
            self.note_unmentioned(call);
        }
        for (counter, result) in self.counters.iter_mut().zip(results) {
            counter.enter(*position, call, result);
        }
    }

    /// Counts only the calls that took effect. One of which that is not known may count or not.
    pub fn count_effects(&mut self, calls: &[Arc<Call>]) {
        for (position, call) in calls.iter().enumerate() {
            match call.effect() {
                Effect::Taken => self.enter(Charge { position, call: call.clone(), reach: Reach::Everything }),
                Effect::None => {}
                Effect::Unknown(cause) => {
                    for counter in self.counters.iter_mut().filter(|counter| counter.could_match(call)) {
                        counter.enter(position, call, MatchResult::Undecided(cause.clone()));
                    }
                }
            }
        }
    }

    /// No later call will count, so an upper bound waits out its `within`.
    pub fn progress_of_effects(&self, now: Instant) -> Progress {
        let bounds = self.bounds_with_deadlines().map(|(_, deadline)| deadline);
        let for_doubts = self.counters.iter().any(CallCounter::has_doubts).then_some(self.opened + PENDING_GRACE);
        match (self.progress(now, true), bounds.chain(for_doubts).max().filter(|end| *end > now)) {
            (Progress::Met | Progress::Failed, Some(end)) if !self.counters.iter().any(CallCounter::is_exceeded) => {
                Progress::WaitUntil(end)
            }
            (progress, _) => progress,
        }
    }

    pub fn judge_effects(&mut self) -> Result<Vec<Deviation>, Diagnostic> {
        self.close(true);
        for counter in &mut self.counters {
            counter.hints.push("only the calls that took effect count here".to_owned());
        }
        self.error().map_or_else(|| Ok(self.deviations(None)), |error| Err(error.to_diagnostic()))
    }

    fn note_unmentioned(&mut self, call: &Arc<Call>) {
        if self.only.is_some()
            && !call.is_own
            && !call.protocol.is_failed_connection()
            && self.unmentioned.len() < MOST_UNMENTIONED
        {
            self.unmentioned.push(call.clone());
        }
        for (CallCounter { expected, .. }, near_miss) in self.counters.iter().zip(&mut self.near_misses) {
            let is_watching = near_miss.is_none() && *expected.service == *call.service && expected.count.is_zero();
            if is_watching && expected.pattern.route.is_one_slip_from(&call.head) {
                *near_miss = Some(call.headline());
            }
        }
    }

    pub(super) fn retry_pending_calls(&mut self) {
        for charge in std::mem::take(&mut self.pending) {
            self.enter(charge);
        }
    }

    pub(super) fn has_pending_calls(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Once the captures have read them.
    pub(super) fn forget_first_calls(&mut self) {
        for counter in &mut self.counters {
            counter.first = None;
        }
    }

    /// Ends the wait for calls.
    pub fn close(&mut self, was_waited_for: bool) {
        self.was_waited_for |= was_waited_for;
        for counter in &mut self.counters {
            counter.close();
        }
    }

    /// An upper bound holds the window open only where a later call would be charged to something else.
    pub fn progress(&self, now: Instant, is_last_step: bool) -> Progress {
        let is_lost = !self.unmentioned.is_empty() || self.counters.iter().any(CallCounter::is_exceeded);
        let needs_time = |counter: &&CallCounter| {
            !counter.is_met() || counter.expected.count.has_upper_bound && counter.would_lose_calls(is_last_step)
        };
        let deadlines = self.counters.iter().filter(needs_time).filter_map(|counter| counter.expected.deadline);
        let for_pending = self.has_pending_calls().then_some(self.opened + PENDING_GRACE);
        match deadlines.chain(for_pending).max().filter(|end| *end > now) {
            _ if is_lost => Progress::Failed,
            Some(end) => Progress::WaitUntil(end),
            None if self.counters.iter().all(CallCounter::is_met) => Progress::Met,
            None => Progress::Failed,
        }
    }

    pub(super) fn mentions(&self, call: &Call) -> bool {
        let request = call.request();
        self.counters.iter().any(|counter| counter.test(call, &request) == MatchResult::Yes)
    }

    pub fn can_be_broken(&self) -> bool {
        let is_bounded =
            |counter: &CallCounter| counter.expected.count.has_upper_bound || !counter.expected.after.is_empty();
        self.only.is_some() || self.counters.iter().any(is_bounded)
    }

    /// The entries whose `within` says how long a call can still break something: their count, an order, or the `only`.
    pub(super) fn bounds_with_deadlines(&self) -> impl Iterator<Item = (&CallCounter, Instant)> {
        self.counters.iter().enumerate().filter_map(|(place, counter)| {
            let is_breakable = counter.expected.count.has_upper_bound || self.only.is_some() || self.is_ordered(place);
            Some((counter, counter.expected.deadline.filter(|_| is_breakable)?))
        })
    }

    /// The upper bound that `call` would break if it counted here.
    pub(super) fn bound_broken_by(&self, call: &Call) -> Option<&Span> {
        let breaks = |counter: &&CallCounter| counter.is_met() && counter.could_change_with(1) && counter.matches(call);
        self.counters.iter().find(breaks).map(|counter| &counter.expected.pattern.span)
    }

    /// A zero or an `only` that a call has broken.
    pub(super) fn broken_ban(&self) -> Option<&Span> {
        let zero = self.counters.iter().find(|counter| counter.expected.count.is_zero() && counter.is_exceeded());
        let only = self.only.as_ref().filter(|_| !self.unmentioned.is_empty());
        zero.map(|counter| &counter.expected.pattern.span).or(only)
    }

    pub(super) fn is_broken(&self) -> bool {
        !self.deviations(None).is_empty()
    }

    /// `ended` is when the test did.
    pub(super) fn deviations(&self, ended: Option<Instant>) -> Vec<Deviation> {
        let was_denied_its_time = |counter: &CallCounter| {
            !self.was_waited_for && counter.expected.deadline.is_some() && !counter.is_exceeded()
        };
        let unmet = self.counters.iter().filter(|counter| !counter.is_met() && !was_denied_its_time(counter));
        let mut deviations: Vec<_> = unmet.map(|counter| counter.count_miss(ended)).collect();
        for counter in &self.counters {
            let orders = counter.expected.after.iter();
            deviations.extend(orders.filter_map(|(earlier, span)| counter.order_miss(&self.counters[*earlier], span)));
        }
        if let Some(span) = &self.only {
            let unexpected = |call: &Arc<Call>| Deviation::Unexpected { call: call.clone(), span: span.clone() };
            deviations.extend(self.unmentioned.iter().map(unexpected));
        }
        deviations
    }

    /// Why the calls cannot be judged.
    pub(super) fn error(&self) -> Option<RunError> {
        let never_ended = |counter: &CallCounter| {
            let call = self.pending.iter().map(|charge| &charge.call).find(|call| counter.could_match(call))?;
            let cause = match counter.test(call, &call.request()) {
                MatchResult::Unknown(cause) if call.body.get().is_some() => cause,
                _ => "the body of a call never ended".to_owned(),
            };
            Some(RunError::UnreadableCall { span: counter.expected.pattern.span.clone(), cause })
        };
        let mut counters = self.counters.iter().enumerate();
        counters.find_map(|(place, counter)| counter.error(self.is_ordered(place)).or_else(|| never_ended(counter)))
    }

    pub(super) fn warnings(&self) -> Vec<Diagnostic> {
        let warning = |(counter, near_miss): (&CallCounter, &Option<String>)| {
            let pattern = &counter.expected.pattern;
            let message =
                format!("no call matched {}, but {} came; is the path misspelt?", pattern.route, near_miss.as_ref()?);
            Some(pattern.span.error(message).into_warning())
        };
        self.counters
            .iter()
            .zip(&self.near_misses)
            .filter(|(counter, _)| counter.is_met())
            .filter_map(warning)
            .collect()
    }

    /// One of `calls` that could change the judgement if it counted here, and the check that it touches.
    pub(super) fn changed_by(&self, calls: &[&Arc<Call>]) -> Option<(Arc<Call>, Span)> {
        let counted = self.counters.iter().enumerate().find_map(|(place, counter)| {
            let matching: Vec<_> = calls.iter().filter(|call| counter.could_match(call)).collect();
            let matters = self.is_ordered(place) || counter.could_change_with(matching.len());
            matching.first().filter(|_| matters).map(|call| (Arc::clone(call), counter.expected.pattern.span.clone()))
        });
        let unmentioned =
            |only: &Span| Some((Arc::clone(calls.iter().find(|call| !self.mentions(call))?), only.clone()));
        counted.or_else(|| self.only.as_ref().and_then(unmentioned))
    }

    fn is_ordered(&self, place: usize) -> bool {
        let mut orders = self.counters.iter().flat_map(|counter| &counter.expected.after);
        !self.counters[place].expected.after.is_empty() || orders.any(|(earlier, _)| *earlier == place)
    }
}
