//! Counts the calls that match one entry of `calls`.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Instant;

use super::deviation::{CountMiss, Deviation};
use super::error::RunError;
use crate::model::{Call, Tag};
use crate::pattern::{Count, MatchResult, RequestPattern, View};
use crate::source::Span;

/// An entry of `calls`, with its placeholders filled.
pub struct ExpectedCalls {
    pub service: String,
    pub pattern: RequestPattern,
    pub count: Count,
    pub name: Option<String>,
    /// The places of the entries whose calls must all come before this one's.
    pub after: Vec<(usize, Span)>,
    /// When its `within` runs out.
    pub deadline: Option<Instant>,
    /// Whether an untagged call to its service goes to the test that happens to run.
    pub goes_by_time: bool,
    /// Whether a call that only its content ties to the test would count in the cleanup, if it came during that.
    pub loses_calls_to_cleanup: bool,
}

pub struct CallCounter {
    pub expected: ExpectedCalls,
    /// The first call that matched, for captures.
    pub first: Option<Arc<Call>>,
    /// What explains a count that was too low.
    pub hints: Vec<String>,
    matched: usize,
    /// Of those, how many came before the deadline.
    in_time: usize,
    /// How many had matched when the window was closed.
    at_close: Option<usize>,
    /// When the first and the last that matched happened. Their positions break a tie.
    moments: Option<RangeInclusive<(Instant, usize)>>,
    last_arrival: Option<Instant>,
    has_untagged: bool,
    lacks_a_step: bool,
    /// How many may or may not match, and why the first does.
    doubted: Option<(usize, String)>,
    unreadable: Option<String>,
}

impl CallCounter {
    pub(super) fn new(expected: ExpectedCalls) -> Self {
        Self {
            expected,
            first: None,
            hints: Vec::new(),
            matched: 0,
            in_time: 0,
            at_close: None,
            moments: None,
            last_arrival: None,
            has_untagged: false,
            lacks_a_step: false,
            doubted: None,
            unreadable: None,
        }
    }

    pub(super) fn test(&self, call: &Call, request: &View) -> MatchResult {
        if call.counts_at(&self.expected.service) { self.expected.pattern.answer(request) } else { MatchResult::No }
    }

    pub fn matches(&self, call: &Call) -> bool {
        self.test(call, &call.request()).stops_the_search()
    }

    pub(super) fn could_match(&self, call: &Call) -> bool {
        call.could_match(&self.expected.service, &self.expected.pattern)
    }

    pub(super) fn enter(&mut self, position: usize, call: &Arc<Call>, result: MatchResult) {
        match result {
            MatchResult::No => {}
            MatchResult::Unknown(cause) => self.unreadable = Some(cause),
            MatchResult::Undecided(cause) => {
                let (count, _) =
                    self.doubted.get_or_insert_with(|| (0, format!("{} may match: {cause}", call.headline())));
                *count += 1;
            }
            MatchResult::Yes => {
                self.matched += 1;
                self.in_time += usize::from(self.expected.deadline.is_none_or(|deadline| call.arrived <= deadline));
                self.has_untagged |= call.tag == Tag::None;
                self.lacks_a_step |= !matches!(call.tag, Tag::Step(_));
                self.last_arrival = self.last_arrival.max(Some(call.arrived));
                let moment = (call.protocol.moment_for(&self.expected.pattern).unwrap_or(call.arrived), position);
                let (first, last) = self.moments.take().map_or((moment, moment), RangeInclusive::into_inner);
                self.moments = Some(first.min(moment)..=last.max(moment));
                if moment <= first && self.at_close.is_none() {
                    self.first = Some(call.clone());
                }
            }
        }
    }

    /// From now on, a call can break the count, but not mend it.
    pub(super) fn close(&mut self) {
        self.at_close.get_or_insert(self.matched);
    }

    /// How many count towards the least that is demanded.
    fn timely(&self) -> usize {
        self.at_close.unwrap_or(self.matched).min(self.in_time)
    }

    pub fn has_too_few(&self) -> bool {
        self.timely() < self.expected.count.least
    }

    pub fn is_met(&self) -> bool {
        let mut counts = self.at_close.unwrap_or(self.matched)..=self.matched;
        !self.has_too_few() && counts.all(|count| self.expected.count.allows(count))
    }

    pub(super) fn has_doubts(&self) -> bool {
        self.doubted.is_some()
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.expected.count.is_exceeded_by(self.matched)
    }

    /// Whether a call that comes after the step would be charged to something else.
    pub(super) fn would_lose_calls(&self, is_last_step: bool) -> bool {
        let is_unproven = self.matched == 0;
        let has_a_follower = !is_last_step || self.expected.loses_calls_to_cleanup;
        self.expected.goes_by_time && (is_unproven || self.has_untagged)
            || has_a_follower && (is_unproven || self.lacks_a_step)
    }

    pub(super) fn open_bound(&self) -> Option<Instant> {
        self.expected.deadline.filter(|_| self.expected.count.has_upper_bound)
    }

    /// Whether `more` further calls could change whether the count holds.
    pub(super) fn could_change_with(&self, more: usize) -> bool {
        !self.expected.count.is_steady_over(self.matched..=self.matched + more)
    }

    /// `is_ordered` says whether an `after` is about it, for which any one call can matter.
    pub(super) fn error(&self, is_ordered: bool) -> Option<RunError> {
        let matters = |(count, _): &&(usize, String)| self.is_met() && (is_ordered || self.could_change_with(*count));
        let cause = self.unreadable.as_ref().or(self.doubted.as_ref().filter(matters).map(|(_, cause)| cause))?;
        Some(RunError::UnreadableCall { span: self.expected.pattern.span.clone(), cause: cause.clone() })
    }

    /// `ended` is when the test did.
    pub(super) fn count_miss(&self, ended: Option<Instant>) -> Deviation {
        let is_after = |moment: Option<Instant>| moment.is_some() && self.last_arrival > moment;
        let late = match self.at_close.is_some_and(|closed| closed < self.matched) {
            _ if self.has_too_few() && is_after(self.expected.deadline) => Some("`within` had run out"),
            true if is_after(ended) => Some("the test had ended"),
            true => Some("its step had been judged"),
            false => None,
        };
        let remedy =
            if self.has_too_few() && self.expected.deadline.is_none() { "; `within` waits for it" } else { "" };
        let hints =
            self.hints.iter().cloned().chain(late.map(|moment| format!("a matching call came after {moment}{remedy}")));
        Deviation::Count(CountMiss {
            service: self.expected.service.clone(),
            expected: self.expected.count.pattern.clone(),
            actual: if self.has_too_few() { self.timely() } else { self.matched },
            has_untagged_excess: self.has_untagged && !self.has_too_few(),
            hints: hints.collect(),
        })
    }

    /// A call that matches both entries is not after itself.
    pub(super) fn order_miss(&self, earlier: &Self, span: &Span) -> Option<Deviation> {
        let (own, others) = self.moments.as_ref().zip(earlier.moments.as_ref())?;
        (own.start() <= others.end()).then(|| Deviation::Order {
            service: self.expected.service.clone(),
            earlier: earlier.expected.name.clone().unwrap_or_default(),
            span: span.clone(),
            has_untagged: self.has_untagged || earlier.has_untagged,
        })
    }
}
