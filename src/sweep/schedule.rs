//! Runs the trials: together where the isolation allows, and alone where another trial may have changed the outcome.

use std::cell::RefCell;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc;

use super::outcome;
use super::plan::PlannedTrial;
use crate::model::{Environment, SweepFault, Tag, TrialOutcome};
use crate::run::{EndedTrial, Engine, TrialRunner};
use crate::seam::WatchedCall;

/// Of the trials that wait out a hang on one copy.
const MOST_HANGING: usize = 64;

pub type TrialResult = Option<(EndedTrial, TrialOutcome)>;

struct Schedule<'a> {
    engine: &'a Engine<'a>,
    trials: &'a [PlannedTrial],
    results: RefCell<Vec<TrialResult>>,
    show: &'a dyn Fn(String),
}

/// One result for each trial. It is `None` for one that did not come to its end.
pub async fn run_all<'a>(
    engine: &'a Engine<'a>,
    trials: &'a [PlannedTrial],
    show: &'a dyn Fn(String),
) -> Vec<TrialResult> {
    let schedule = Schedule { engine, trials, results: RefCell::new(trials.iter().map(|_| None).collect()), show };
    for environment in engine.plan().environments(&[]) {
        let is_own = |place: &usize| Arc::ptr_eq(&engine.plan().cases[trials[*place].case].environment, environment);
        let places: Vec<usize> = (0..trials.len()).filter(is_own).collect();
        if !places.is_empty() && !engine.is_interrupted() {
            schedule.run_in(environment, &places).await;
        }
    }
    schedule.results.into_inner()
}

impl<'a> Schedule<'a> {
    async fn run_in(&self, environment: &'a Arc<Environment>, places: &[usize]) {
        let runner = TrialRunner::start(self.engine, environment, places.len()).await;
        let (_, jobs) = runner.capacity();
        let shares_copies = jobs > 1 || runner.tells_trials_apart();
        let (mut alone, together): (Vec<usize>, Vec<usize>) =
            places.iter().partition(|&&place| shares_copies && self.trials[place].needs_to_be_alone);
        // A hang can block a service, so it comes after the other faults.
        let (hangs, others): (Vec<usize>, Vec<usize>) =
            together.iter().partition(|&&place| self.trials[place].key.fault == SweepFault::Hang);
        alone.extend(self.run_together(&runner, &others).await);
        alone.extend(self.run_together(&runner, &hangs).await);
        for place in alone {
            self.run_one(&runner, 0, place, || {}).await;
        }
        let can_start_afresh =
            runner.can_go_on() && environment.processes.iter().any(|process| process.launch.is_some());
        runner.stop().await;
        if can_start_afresh {
            self.repeat_doubtful(environment, places).await;
        }
    }

    /// Earlier faults may have opened a circuit breaker or left a retry to come, and a restart may have undone `setup`. An
    /// outcome that these can explain stands only if it comes as the first in a fresh environment.
    async fn repeat_doubtful(&self, environment: &'a Arc<Environment>, places: &[usize]) {
        let has_late_calls = places.iter().any(|&place| self.trials[place].order.is_late);
        let is_doubtful = |place: &usize| match &self.results.borrow()[*place] {
            Some((_, TrialOutcome::Unreached)) => true,
            Some((ended, TrialOutcome::Storm | TrialOutcome::Duplicated | TrialOutcome::Broke)) => {
                has_late_calls && ended.seen.calls.iter().any(|watched| watched.call.tag == Tag::None)
            }
            _ => false,
        };
        let mut doubtful: Vec<usize> = places.iter().copied().filter(is_doubtful).rev().collect();
        let mut can_go_on = true;
        while can_go_on && !doubtful.is_empty() {
            let runner = TrialRunner::start(self.engine, environment, 1).await;
            let mut is_fresh = true;
            while !runner.has_restarted()
                && let Some(place) = doubtful.pop()
            {
                self.run_one(&runner, 0, place, || {}).await;
                if is_doubtful(&place) {
                    doubtful.extend((!is_fresh).then_some(place));
                    break;
                }
                is_fresh = false;
            }
            can_go_on = runner.can_go_on();
            runner.stop().await;
        }
    }

    /// Gives those that must be repeated alone.
    async fn run_together(&self, runner: &TrialRunner<'a>, places: &[usize]) -> Vec<usize> {
        let (copies, jobs) = runner.capacity();
        // Each free job is the number of its copy.
        let (give_back, mut free_jobs) = mpsc::unbounded_channel();
        for copy in (0..jobs).flat_map(|_| 0..copies) {
            let _ = give_back.send(copy);
        }
        let mut waiting = places.iter().copied().peekable();
        let mut running = FuturesUnordered::new();
        let mut to_repeat = Vec::new();
        loop {
            let may_start =
                runner.can_go_on() && waiting.peek().is_some() && running.len() < copies * jobs + MOST_HANGING;
            tokio::select! {
                biased;
                Some(repeat) = running.next() => to_repeat.extend(repeat),
                Some(copy) = free_jobs.recv(), if may_start => {
                    let Some(place) = waiting.next() else { continue };
                    let job = RefCell::new(Some(Job { copy, give_back: &give_back }));
                    running.push(async move {
                        let on_hang = || drop(job.borrow_mut().take_if(|_| runner.tells_trials_apart()));
                        let is_final = self.run_one(runner, copy, place, on_hang).await;
                        (!is_final).then_some(place)
                    });
                }
                else => return to_repeat,
            }
        }
    }

    /// Gives whether its result stands.
    async fn run_one(&self, runner: &TrialRunner<'a>, copy: usize, place: usize, on_hang: impl FnOnce()) -> bool {
        if !runner.can_go_on() {
            return true;
        }
        let trial = &self.trials[place];
        let done = self.results.borrow().iter().flatten().count();
        (self.show)(format!(
            "trial {} of {}: {} {}, {}",
            done + 1,
            self.trials.len(),
            trial.key.service,
            trial.key.operation,
            trial.key.fault
        ));
        let ended = Box::pin(runner.run(copy, trial.case, trial.order.clone(), on_hang)).await;
        let outcome = outcome::judge(trial, &ended.seen);
        let is_final = !ended.had_company || !may_be_anothers(&ended, outcome, trial.key.fault);
        if is_final && !ended.seen.was_interrupted {
            self.results.borrow_mut()[place] = Some((ended, outcome));
        }
        is_final
    }
}

/// Whether a trial beside it may have caused the outcome. One that fails the sweep is never left in doubt.
fn may_be_anothers(ended: &EndedTrial, outcome: TrialOutcome, fault: SweepFault) -> bool {
    let has_lost_its_connection = |watched: &WatchedCall| !watched.is_faulted && watched.call.response().is_none();
    let is_blocked_without_cause = outcome == TrialOutcome::Hung && fault != SweepFault::Hang;
    outcome <= TrialOutcome::Broke
        || is_blocked_without_cause
        || ended.met_a_restart
        || ended.seen.calls.iter().any(has_lost_its_connection)
}

/// Dropping it lets another trial start on its copy.
struct Job<'a> {
    copy: usize,
    give_back: &'a mpsc::UnboundedSender<usize>,
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let _ = self.give_back.send(self.copy);
    }
}
