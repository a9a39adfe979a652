//! Counts the calls of one window, a step's or a whole test's, against what `calls` expects.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::environment::{CallLog, CallRouter, Owner};
use crate::model::{Call, CallCheck, CallChecks, DeviationRecord, Interval};
use crate::pattern::{Count, MatchResult, RequestPattern};
use crate::source::{Diagnostic, Span};
use crate::template::Scope;
use crate::validate::ServiceSchemas;

/// How long the body of a call may take to arrive, when a pattern needs it.
const BODY_GRACE: Duration = Duration::from_secs(2);
const MOST_UNMENTIONED: usize = 20;

/// Where a window starts.
#[derive(Clone, Copy)]
pub struct LogPosition {
    position: usize,
    pub at: Instant,
}

pub struct CallWindow {
    pub tallies: Vec<CallCounter>,
    only: Option<Span>,
    /// The services and headlines of calls that `only` forbids.
    unmentioned: Vec<(Arc<str>, String)>,
    start: LogPosition,
    end: Option<LogPosition>,
    /// The position of the first call that has not been read.
    cursor: usize,
    /// Calls whose body a pattern needs and has not got yet, with their positions.
    undecided: Vec<(usize, Arc<Call>)>,
    opened: Instant,
    /// Whether a failure ended the step before `within` was waited out.
    pub is_cut_short: bool,
}

pub struct CallCounter {
    pub service: String,
    pub pattern: RequestPattern,
    pub count: Count,
    name: Option<String>,
    /// The tallies whose calls must all come before this one's.
    after: Vec<(usize, Span)>,
    deadline: Option<Instant>,
    matched: usize,
    pub first: Option<Arc<Call>>,
    /// Those of its first and last call.
    positions: Option<(usize, usize)>,
    has_untagged: bool,
    /// Why it is not known whether some call matches.
    blind: Option<String>,
}

impl LogPosition {
    pub fn now(log: &CallLog) -> Self {
        Self { position: log.position(), at: Instant::now() }
    }
}

impl CallWindow {
    pub fn open(
        checks: &CallChecks,
        start: LogPosition,
        scope: &Scope,
        seams: &ServiceSchemas,
    ) -> Result<Self, Diagnostic> {
        let tallies = checks.entries.iter().map(|entry| CallCounter::new(entry, checks, scope, seams));
        Ok(Self {
            tallies: tallies.collect::<Result<_, _>>()?,
            only: checks.only.clone(),
            unmentioned: Vec::new(),
            start,
            end: None,
            cursor: start.position,
            undecided: Vec::new(),
            opened: Instant::now(),
            is_cut_short: false,
        })
    }

    pub fn read(&mut self, log: &CallLog) {
        let end = self.end.map_or(usize::MAX, |end| end.position);
        let new: Vec<_> = (self.cursor..end).zip(log.since(self.cursor)).collect();
        self.cursor += new.len();
        for (position, call) in std::mem::take(&mut self.undecided).into_iter().chain(new) {
            self.enter(position, call);
        }
    }

    /// Counts a call that came after the test's end against the upper bounds whose `within` was still running.
    pub fn charge_late(&mut self, call: &Call) {
        let is_still_open = |tally: &&mut CallCounter| {
            tally.count.has_upper_bound && tally.deadline.is_some_and(|end| call.arrived <= end)
        };
        for tally in self.tallies.iter_mut().filter(|_| self.end.is_some()).filter(is_still_open) {
            tally.matched += usize::from(call.could_match(&tally.service, &tally.pattern));
        }
    }

    pub fn mentions(&self, call: &Call) -> bool {
        let request = call.request();
        self.tallies.iter().any(|it| *it.service == *call.service && it.pattern.answer(&request) == MatchResult::Yes)
    }

    pub fn close(&mut self, end: LogPosition) {
        self.end.get_or_insert(end);
    }

    fn enter(&mut self, position: usize, call: Arc<Call>) {
        let request = call.request();
        let answer = |tally: &CallCounter| {
            if *tally.service == *call.service { tally.pattern.answer(&request) } else { MatchResult::No }
        };
        let answers: Vec<MatchResult> = self.tallies.iter().map(answer).collect();
        if call.body.get().is_none() && answers.iter().any(|answer| matches!(answer, MatchResult::Unknown(_))) {
            return self.undecided.push((position, call.clone()));
        }
        if self.only.is_some()
            && !call.is_own
            && answers.iter().all(|it| *it == MatchResult::No)
            && self.unmentioned.len() < MOST_UNMENTIONED
        {
            self.unmentioned.push((call.service.clone(), call.headline()));
        }
        for (tally, answer) in self.tallies.iter_mut().zip(answers) {
            match answer {
                MatchResult::No | MatchResult::Undecided(_) => {}
                MatchResult::Unknown(cause) => tally.blind = Some(cause),
                MatchResult::Yes => {
                    tally.matched += 1;
                    tally.has_untagged |= !call.is_tagged;
                    tally.first.get_or_insert_with(|| call.clone());
                    let (first, last) = tally.positions.unwrap_or((position, position));
                    tally.positions = Some((first.min(position), last.max(position)));
                }
            }
        }
    }

    /// Until when the window must stay open, unless a call changes that.
    ///
    /// An upper bound holds it open only where a later call would be charged to something else.
    pub fn open_until(&self, goes_by_time: impl Fn(&str) -> bool, is_last: bool) -> Option<Instant> {
        if !self.unmentioned.is_empty() || self.tallies.iter().any(CallCounter::is_beyond_hope) {
            return None;
        }
        let holds = |tally: &&CallCounter| {
            let would_lose_calls = (goes_by_time(&tally.service) && (tally.matched == 0 || tally.has_untagged))
                || (!is_last && tally.matched == 0);
            !tally.is_met() || (tally.count.has_upper_bound && would_lose_calls)
        };
        let bodies = (!self.undecided.is_empty()).then_some(self.opened + BODY_GRACE);
        self.tallies
            .iter()
            .filter(holds)
            .flat_map(|tally| tally.deadline)
            .chain(bodies)
            .max()
            .filter(|end| *end > Instant::now())
    }

    /// When the last `within` of an upper bound runs out.
    pub fn window_end(&self) -> Option<Instant> {
        self.tallies.iter().filter(|tally| tally.count.has_upper_bound).flat_map(|tally| tally.deadline).max()
    }

    /// Why the calls cannot be judged.
    pub fn blindness(&self) -> Option<Diagnostic> {
        let unseen = |tally: &CallCounter| {
            let waits = self.undecided.iter().any(|(_, call)| call.could_match(&tally.service, &tally.pattern));
            let cause = tally.blind.as_deref().or(waits.then_some("the body of a call never ended"))?;
            Some(tally.pattern.span.error(format!("this cannot be checked: {cause}")))
        };
        self.tallies.iter().find_map(unseen)
    }

    /// `explain` gives the hints for a tally that is not met.
    pub fn deviations(&self, explain: impl Fn(&CallCounter) -> Vec<String>) -> Vec<DeviationRecord> {
        let is_excused = |tally: &CallCounter| self.is_cut_short && tally.deadline.is_some() && !tally.is_beyond_hope();
        let unmet = self.tallies.iter().filter(|tally| !tally.is_met() && !is_excused(tally));
        let counts = unmet.map(|tally| DeviationRecord { hints: explain(tally), ..tally.deviation() });
        let order = self.tallies.iter().flat_map(|tally| {
            tally.after.iter().flat_map(|(earlier, span)| tally.disorder(&self.tallies[*earlier], span))
        });
        let unmentioned = self.only.iter().flat_map(|span| {
            self.unmentioned.iter().map(|(service, headline)| DeviationRecord {
                actual: headline.clone(),
                message: "no entry of `calls` mentions this call".to_owned(),
                ..DeviationRecord::at(format!("calls.{service}"), span)
            })
        });
        counts.chain(order).chain(unmentioned).collect()
    }

    /// The nearest miss, and where matching calls went.
    pub fn explain(&self, tally: &CallCounter, log: &Arc<CallLog>, router: &CallRouter) -> Vec<String> {
        if tally.matched > tally.count.least {
            return Vec::new();
        }
        let calls = log.since(0);
        let to_service = || calls.iter().enumerate().filter(|(_, call)| *call.service == *tally.service);
        let matches = |call: &Call| call.could_match(&tally.service, &tally.pattern);
        let window = self.start.position..self.end.map_or(usize::MAX, |end| end.position);
        let mut hints = Vec::new();
        if to_service().any(|(position, call)| !window.contains(&position) && matches(call)) {
            hints.push(
                "a matching call came during another step; `calls` at the top of the test counts over all".to_owned(),
            );
        }
        let elsewhere =
            router.recent().into_iter().rev().filter(|(call, _)| call.arrived >= self.start.at && matches(call));
        hints.extend(elsewhere.into_iter().find_map(|(_, owner)| match owner {
            Owner::CallLog(other) if Arc::ptr_eq(&other, log) => None,
            Owner::CallLog(other) => Some(format!("a matching call had the tag of another test, {}", other.owner)),
            Owner::Unknown | Owner::Nobody => {
                Some("a matching call came without a tag, so it is among the strays".to_owned())
            }
        }));
        let others = to_service()
            .filter(|(_, call)| !matches(call))
            .map(|(_, call)| (tally.pattern.distance(&call.request()), call));
        match others.min_by_key(|((distance, _), _)| *distance) {
            Some(((_, differences), call)) => {
                hints.extend([format!("the nearest call is {}", call.headline())].into_iter().chain(differences))
            }
            None if hints.is_empty() && tally.matched == 0 => {
                hints.push(format!("no call of this test had reached `{}`", tally.service))
            }
            None => {}
        }
        hints
    }

    /// One of `strays` that could change the judgement if it were this test's, and the check that it touches.
    pub fn doubt<'a>(&'a self, strays: &[&'a Arc<Call>]) -> Option<(&'a Arc<Call>, &'a Span)> {
        let in_window = || {
            strays.iter().copied().filter(|call| {
                call.arrived >= self.start.at
                    && self.end.is_none_or(|end| Some(call.arrived) <= self.window_end().max(Some(end.at)))
            })
        };
        let counted = self.tallies.iter().enumerate().find_map(|(place, tally)| {
            let matching: Vec<_> =
                in_window().filter(|call| call.could_match(&tally.service, &tally.pattern)).collect();
            let is_ordered = !tally.after.is_empty()
                || self.tallies.iter().flat_map(|it| &it.after).any(|(earlier, _)| *earlier == place);
            let matters = is_ordered || !tally.count.is_steady_over(tally.matched..=tally.matched + matching.len());
            matching.first().filter(|_| matters).map(|call| (*call, &tally.pattern.span))
        });
        counted.or_else(|| in_window().find(|call| !self.mentions(call)).zip(self.only.as_ref()))
    }
}

impl CallCounter {
    fn new(entry: &CallCheck, all: &CallChecks, scope: &Scope, seams: &ServiceSchemas) -> Result<Self, Diagnostic> {
        let pattern = entry.request.bind(Some(scope), seams.schema(&entry.service)?)?;
        let count =
            entry.count.as_ref().map_or_else(|| Ok(Count::at_least_one(&pattern.span)), |count| count.bind(scope))?;
        let place_of = |name: &String| all.entries.iter().position(|other| other.name.as_ref() == Some(name));
        Ok(Self {
            service: entry.service.name.clone(),
            count: Count::new(count)?,
            name: entry.name.clone(),
            after: entry.after.iter().flat_map(|it| Some((place_of(&it.name)?, it.span.clone()))).collect(),
            deadline: Interval::fill_if_set(&entry.within, scope)?.map(|within| Instant::now() + within),
            pattern,
            matched: 0,
            first: None,
            positions: None,
            has_untagged: false,
            blind: None,
        })
    }

    pub fn matched(&self) -> usize {
        self.matched
    }

    pub fn is_met(&self) -> bool {
        self.count.allows(self.matched)
    }

    /// Whether further calls could not help.
    fn is_beyond_hope(&self) -> bool {
        self.matched > self.count.least && !(self.matched..self.matched + 100).any(|count| self.count.allows(count))
    }

    pub fn deviation(&self) -> DeviationRecord {
        DeviationRecord {
            expected: format!("{:#}", self.count.pattern),
            actual: self.matched.to_string(),
            ..DeviationRecord::at(format!("calls.{}.count", self.service), self.count.pattern.span())
        }
    }

    fn disorder(&self, earlier: &Self, span: &Span) -> Option<DeviationRecord> {
        let ((first, _), (_, last_of_earlier)) = self.positions.zip(earlier.positions)?;
        (first < last_of_earlier).then(|| DeviationRecord {
            expected: format!("after `{}`", earlier.name.as_deref().unwrap_or_default()),
            actual: "before it".to_owned(),
            ..DeviationRecord::at(format!("calls.{}.after", self.service), span)
        })
    }
}
