//! From what was observed to a verdict. Nothing here reads a clock, takes a lock or does any I/O.
//!
//! The engine enters steps and calls into [`Observations`], and asks [`judge`] when an attempt ends. It asks again once
//! no more calls can come. Whatever is entered in between can only make the verdict worse.

pub mod answer;
mod counter;
mod deviation;
mod error;
mod hints;
mod sequence;
mod stray;
mod tally;
#[cfg(test)]
mod tests;
mod window;

use std::sync::Arc;
use std::time::Instant;

pub use counter::{CallCounter, ExpectedCalls};
pub use deviation::{ContractBreach, Deviation};
pub use error::RunError;
pub use sequence::StepSequence;
pub use stray::WatchedRoutes;
pub use tally::WindowOf;
pub use window::{CallWindow, Progress};

use crate::model::{Call, Strays, Verdict};
use crate::pattern::RequestPattern;
use crate::source::Diagnostic;

/// All that is known of one attempt at a test, at `setup` or at `teardown`.
pub struct Observations {
    pub steps: StepSequence,
    pub cleanup: StepSequence,
    /// What its own fixtures answer, each with its service.
    pub own_fixtures: Vec<(String, RequestPattern)>,
    pub started: Instant,
    pub ended: Option<Instant>,
    /// What stopped it from outside: its time limit, Ctrl-C, or the end of a process.
    pub halt: Option<RunError>,
    /// When the watch for late calls was given up early.
    pub unwatched_since: Option<Instant>,
    /// Calls without a tag that went to later tests, since those were running.
    pub calls_of_later_tests: Vec<Arc<Call>>,
}

#[derive(Default)]
pub struct Judgement {
    /// Why it could not be run or judged. It outranks the deviations.
    pub error: Option<RunError>,
    pub deviations: Vec<Deviation>,
    /// Of a cleanup that went wrong after the steps had. It is only noted, so that the first cause stays first.
    pub of_cleanup: Option<Box<Judgement>>,
    pub warnings: Vec<Diagnostic>,
}

pub fn judge(seen: &Observations, strays: &Strays) -> Judgement {
    let mut judgement = judge_sequence(&seen.steps, seen.ended, seen.halt.clone());
    if !seen.cleanup.is_empty() {
        judgement = judgement.with_cleanup(judge_sequence(&seen.cleanup, seen.ended, None));
    }
    if judgement.error.is_none() {
        judgement.error = stray::ambiguous_for(seen, strays);
    }
    if judgement.verdict() == Verdict::Passed {
        judgement.error = seen.unwatched_since.and_then(|since| seen.bound_open_at(since));
    }
    judgement
}

/// Calls that no test expects anything of: those during start-up and shutdown, and those that `up` shows.
pub fn judge_calls(calls: &[Arc<Call>]) -> Judgement {
    let deviations = deviation::of_calls(calls.iter());
    Judgement { error: calls.iter().find_map(error::of_call), deviations, ..Judgement::default() }
        .with_undecided_as_error()
}

/// A stray that misses every fixture is held against the tests. Its breach of a contract is held against the run.
pub fn judge_strays(strays: &Strays) -> Judgement {
    Judgement { deviations: deviation::breaches_of(strays.all()), ..Judgement::default() }
}

/// For a trial of a sweep, which has no verdict as a whole: the steps from `first` on, and `with_calls` their `calls`.
pub fn judge_steps_from(sequence: &StepSequence, first: usize, with_calls: bool) -> Judgement {
    let (error, deviations) = sequence.findings_from(first, with_calls);
    Judgement { error, deviations, ..Judgement::default() }.with_undecided_as_error()
}

/// A sequence passes only if each of its steps has ended well or was excluded.
fn judge_sequence(sequence: &StepSequence, ended: Option<Instant>, halt: Option<RunError>) -> Judgement {
    let deviations = sequence.deviations(ended);
    let error = halt.map(|halt| halt.inside(sequence.nesting_of_unfinished())).or_else(|| sequence.error());
    let why_no_pass = || match sequence.is_complete() {
        true => sequence.unchecked.clone().map(RunError::NothingChecked),
        false => Some(RunError::StepsNotRun),
    };
    Judgement {
        error: error.or_else(|| deviations.is_empty().then(why_no_pass).flatten()),
        deviations,
        of_cleanup: None,
        warnings: sequence.calls.warnings(),
    }
    .with_undecided_as_error()
}

impl Observations {
    pub fn new(steps: StepSequence, cleanup: StepSequence, started: Instant) -> Self {
        Self {
            steps,
            cleanup,
            own_fixtures: Vec::new(),
            started,
            ended: None,
            halt: None,
            unwatched_since: None,
            calls_of_later_tests: Vec::new(),
        }
    }

    /// Whether a call that has yet to come could break a count, an order or an `only`.
    pub fn has_open_windows(&self) -> bool {
        self.windows().any(CallWindow::can_be_broken)
    }

    /// When the last `within` runs out during which a call could break something.
    pub fn last_deadline(&self) -> Option<Instant> {
        self.windows().flat_map(CallWindow::bounds_with_deadlines).map(|(_, deadline)| deadline).max()
    }

    /// One for each step that has begun and was not forgotten, those of the cleanup last.
    pub fn step_verdicts(&self) -> Vec<Verdict> {
        [self.steps.verdicts(), self.cleanup.verdicts()].concat()
    }

    fn windows(&self) -> impl Iterator<Item = &CallWindow> {
        self.steps.calls.windows().chain(self.cleanup.calls.windows())
    }

    fn bound_open_at(&self, moment: Instant) -> Option<RunError> {
        let (counter, _) = self.windows().flat_map(CallWindow::bounds_with_deadlines).find(|(_, end)| *end > moment)?;
        Some(RunError::WindowLeftOpen(counter.expected.pattern.span.clone()))
    }
}

impl Judgement {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self { error: Some(_), .. } => Verdict::Error,
            _ if self.deviations.is_empty() => Verdict::Passed,
            _ => Verdict::Failed,
        }
    }

    fn with_cleanup(self, of_cleanup: Self) -> Self {
        if self.verdict() == Verdict::Passed {
            Self { warnings: [self.warnings, of_cleanup.warnings.clone()].concat(), ..of_cleanup }
        } else {
            Self { of_cleanup: of_cleanup.verdict().is_bad().then(|| Box::new(of_cleanup)), ..self }
        }
    }

    fn with_undecided_as_error(mut self) -> Self {
        if self.deviations.is_empty() {
            return self;
        }
        let undecided: Vec<_> = self.deviations.extract_if(.., |deviation| deviation.undecided().is_some()).collect();
        let error = |first: &Deviation| {
            Some(RunError::Stopped(first.undecided()?.span.error(first.to_record().message)).inside(first.nesting()))
        };
        Self { error: self.error.or_else(|| error(undecided.first()?)), ..self }
    }

    pub fn of_error(error: RunError) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn add(&mut self, other: Self) {
        self.error = self.error.take().or(other.error);
        self.deviations.extend(other.deviations);
    }
}
