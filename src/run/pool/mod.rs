//! The copies of one environment within a run: their start, their tests, the wait for late calls, and their stop.

mod incident;
mod lifecycle;
mod review;
mod schedule;
mod settle;

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
pub use incident::incident_of;
pub use lifecycle::Lifecycle;
use schedule::Schedule;
pub use settle::{turn, wait as wait_for_late_calls};

use super::case::{self, EndedAttempt, FinishedCase, Sessions};
use super::engine::Engine;
use super::evidence::EvidenceBuilder;
use super::running::RunningEnvironment;
use crate::judge::RunError;
use crate::model::{Environment, Event, Isolation, Recordings, Summary, Verdict};
use crate::seam::CallRouter;

pub struct EnvironmentPool<'a> {
    engine: &'a Engine<'a>,
    pub environment: &'a Arc<Environment>,
    isolation: Isolation,
    lifecycles: Vec<Lifecycle>,
    wanted_copies: usize,
    pub jobs_a_copy: usize,
}

/// All `cases` have one environment.
pub async fn run(engine: &Engine<'_>, sessions: &Sessions, cases: &[usize]) {
    let is_refused = |case: usize| engine.plan.cases[case].refusal.is_some();
    let mut unrun_because = engine.why_halted();
    if let (None, Some(&first)) = (&unrun_because, cases.iter().find(|&&case| !is_refused(case))) {
        let environment = &engine.plan.cases[first].environment;
        let mut pool = EnvironmentPool::new(engine, environment, engine.isolation_of(environment), cases.len());
        match pool.start().await {
            Ok(()) => pool.run_tests(sessions, cases).await,
            Err(_) if engine.is_interrupted() => {}
            Err(failure) => {
                unrun_because = Some(format!("the environment {} did not start", environment.identity.name));
                engine.emit(Event::Abandoned(failure.error.clone().unwrap_or_default()));
                engine.finish_unrun(first, *failure);
            }
        }
        let lost = pool.copies().find_map(RunningEnvironment::why_lost).map(str::to_owned);
        unrun_because = unrun_because.or(lost).or_else(|| engine.why_halted());
        pool.stop().await;
    }
    for &case in cases.iter().filter(|&&case| engine.verdict(case) == Verdict::Scheduled) {
        if is_refused(case) {
            case::finish_unrun(engine, sessions, case, None);
        } else {
            let reason = unrun_because.clone().unwrap_or_else(|| "a process has ended".to_owned());
            engine.finish_unrun(case, Summary { skip_reason: Some(reason), ..Summary::default() });
        }
    }
}

/// `None` for a case that did not run.
async fn run_in_turn<'a>(
    engine: &'a Engine<'a>,
    sessions: &Sessions,
    copy: &'a RunningEnvironment,
    case: usize,
    not_before: Option<Instant>,
) -> Option<Box<FinishedCase<'a>>> {
    let turn = settle::turn(engine, copy, &engine.plan.cases[case].test).await;
    if turn.is_some() && (engine.why_halted().is_some() || !copy.is_usable()) {
        return None;
    }
    case::run(engine, sessions, copy, case, not_before).await
}

impl<'a> EnvironmentPool<'a> {
    pub fn new(engine: &'a Engine<'a>, environment: &'a Arc<Environment>, isolation: Isolation, cases: usize) -> Self {
        let usual_jobs = if isolation == Isolation::Tagged { engine.options.jobs_when_tagged } else { 1 };
        let jobs = engine.options.jobs.unwrap_or(usual_jobs);
        let (wanted_copies, jobs_a_copy) = match isolation {
            Isolation::Instance => (jobs.min(cases), 1),
            Isolation::Serial if jobs > 1 && !environment.services.is_empty() => {
                let name = &environment.identity.name;
                engine.emit(Event::Note(format!(
                    "{name} ran one test at a time, since its isolation is `serial`; `trace` and `instance` take jobs"
                )));
                (1, 1)
            }
            _ => (1, jobs),
        };
        Self { engine, environment, isolation, lifecycles: Vec::new(), wanted_copies, jobs_a_copy }
    }

    pub fn copies(&self) -> impl ExactSizeIterator<Item = &RunningEnvironment> {
        self.lifecycles.iter().map(|lifecycle| &lifecycle.running)
    }

    pub fn copy(&self, number: usize) -> &RunningEnvironment {
        &self.lifecycles[number].running
    }

    /// Whatever comes of it, [`Self::stop`] must follow.
    pub async fn start(&mut self) -> Result<(), Box<Summary>> {
        for number in 0..self.wanted_copies {
            let router = CallRouter::new(self.isolation, self.jobs_a_copy == 1, None);
            self.lifecycles.push(Lifecycle::open(self.engine, self.environment, number, router).await?);
        }
        let results = join_all(self.lifecycles.iter_mut().map(|lifecycle| lifecycle.start(self.engine))).await;
        results.into_iter().collect::<Result<(), _>>()?;
        self.set_tests_on(true);
        Ok(())
    }

    /// Waits for the late calls of `setup` and of the tests, whose last `within` runs out at `deadline`.
    ///
    /// If the wait is broken off, it gives that moment.
    pub async fn settle(&self, deadline: Option<Instant>) -> Option<Instant> {
        let deadline = self.lifecycles.iter().filter_map(Lifecycle::setup_deadline).chain(deadline).max();
        let unwatched_since = settle::wait(self.engine, &self.copies().collect::<Vec<_>>(), deadline).await;
        self.set_tests_on(false);
        unwatched_since
    }

    pub async fn stop(self) {
        join_all(self.lifecycles.into_iter().map(|lifecycle| lifecycle.stop(self.engine))).await;
    }

    fn set_tests_on(&self, are_on: bool) {
        for copy in self.copies() {
            copy.instance.router.set_tests_on(are_on);
        }
    }

    async fn run_tests(&mut self, sessions: &Sessions, cases: &[usize]) {
        let ended = self.run_cases(sessions, cases).await;
        // A test that has failed already is not worth the wait.
        let passed =
            ended.iter().flatten().map(|(_, attempt)| attempt).filter(|attempt| attempt.verdict == Verdict::Passed);
        let unwatched_since = self.settle(passed.filter_map(|attempt| attempt.seen.last_deadline()).max()).await;
        for (lifecycle, ended) in self.lifecycles.iter_mut().zip(ended) {
            lifecycle.end_tests(ended, unwatched_since).await;
        }
        if self.engine.plan.recordings == Recordings::Check {
            self.check_drift().await;
        }
        let could_be_parallel =
            self.isolation == Isolation::Serial && self.environment.isolation.is_none() && cases.len() > 1;
        if could_be_parallel
            && self.engine.options.jobs.is_none()
            && self.copies().all(|copy| copy.instance.router.were_all_tagged())
        {
            let hint = "every call was tagged, so these tests could run together: try --isolation trace --jobs 8";
            self.engine.emit(Event::Note(hint.to_owned()));
        }
    }

    /// Gives, for each copy, the cases that something could still happen to, in the order of their ends.
    async fn run_cases(&self, sessions: &Sessions, cases: &[usize]) -> Vec<Vec<(usize, EndedAttempt)>> {
        let engine = self.engine;
        let mut schedule = Schedule::new(engine.plan, cases);
        let mut running = FuturesUnordered::new();
        let mut jobs_on = vec![0; self.lifecycles.len()];
        let mut ended: Vec<Vec<_>> = self.copies().map(|_| Vec::new()).collect();
        let mut next_start = Instant::now();
        let mut unreported: Option<(usize, Box<FinishedCase>)> = None;
        let mut report = |(number, finished): (usize, Box<FinishedCase>)| {
            let case = finished.index;
            let attempt = finished.report(engine);
            if self.copy(number).needs_watching() {
                ended[number].push((case, attempt));
            }
        };
        loop {
            let goes_on = engine.why_halted().is_none() && self.copies().all(RunningEnvironment::is_usable);
            for (number, copy) in self.copies().enumerate().filter(|_| goes_on) {
                while jobs_on[number] < self.jobs_a_copy
                    && let Some(case) = schedule.next_for(number)
                {
                    jobs_on[number] += 1;
                    let start = (!engine.options.delay.is_zero()).then_some(next_start);
                    next_start = next_start.max(Instant::now()) + engine.options.delay;
                    running.push(async move { (case, number, run_in_turn(engine, sessions, copy, case, start).await) });
                }
            }
            // The evidence of one test is made while the next one's request is under way.
            let early = running.next().now_or_never();
            if let Some(previous) = unreported.take() {
                report(previous);
            }
            let next = if let Some(early) = early { early } else { running.next().await };
            let Some((case, number, finished)) = next else { return ended };
            jobs_on[number] -= 1;
            schedule.ended(case);
            match finished {
                Some(finished) if finished.outcome.is_brief() => unreported = Some((number, finished)),
                Some(finished) => report((number, finished)),
                None => {}
            }
            if self.jobs_a_copy == 1 {
                next_start = Instant::now() + engine.options.delay;
            }
        }
    }

    async fn check_drift(&self) {
        let engine = self.engine;
        let instance = &self.copy(0).instance;
        for (service, running) in self.environment.services.iter().zip(&instance.services) {
            let checked = engine.drift_check.check(service, running, &engine.secrets, || engine.is_interrupted()).await;
            let Some(drift) = checked else { continue };
            engine.emit(Event::Note(drift.tally));
            if drift.error.is_some() || !drift.deviations.is_empty() {
                let secrets = engine.secrets.borrow();
                let evidence = EvidenceBuilder::new(&secrets, Verdict::Failed);
                let deviations = drift.deviations.into_iter().map(|record| evidence.deviation(record)).collect();
                let error = drift.error.map(|problem| evidence.error(&RunError::Stopped(problem))).unwrap_or_default();
                engine.emit(Event::Incident(Box::new(Summary { deviations, ..error })));
            }
        }
    }
}
