//! The life of one environment within a run: start, tests, the wait for late calls, stop.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::afterlife::EndedAttempt;
use super::case::FinishedCase;
use super::schedule::Schedule;
use super::site::RunningEnvironment;
use super::{Engine, case, drift};
use crate::environment::CallRouter;
use crate::model::{Environment, Event, Isolation, Summary, Verdict};

/// How long past `settle` a run waits for services that never fall silent.
const LONGEST_CHATTER: Duration = Duration::from_secs(5);
const SHORTEST_WAIT: Duration = Duration::from_millis(10);

pub struct EnvironmentPool<'a> {
    engine: &'a Engine<'a>,
    pub environment: &'a Arc<Environment>,
    isolation: Isolation,
    pub sites: Vec<RunningEnvironment>,
    copies: usize,
    jobs_a_site: usize,
}

pub async fn run(engine: &Engine<'_>, cases: &[usize]) {
    let mut unrun_because = engine.why_halted();
    if let (None, Some(&first)) = (&unrun_because, cases.first()) {
        let environment = &engine.plan.cases[first].environment;
        let mut stage = EnvironmentPool::new(engine, environment, engine.isolation_of(environment), cases.len());
        match stage.start().await {
            Ok(()) => stage.run_tests(cases).await,
            Err(_) if engine.is_interrupted() => {}
            Err(failure) => {
                unrun_because = Some(format!("the environment {} did not start", stage.environment.identity.name));
                engine.emit(Event::Abandoned(failure.error.clone().unwrap_or_default()));
                engine.finish_unrun(first, *failure);
            }
        }
        unrun_because = unrun_because
            .or_else(|| stage.sites.iter().find_map(RunningEnvironment::why_lost))
            .or_else(|| engine.why_halted());
        stage.stop().await;
    }
    for &case in cases.iter().filter(|&&case| engine.verdict(case) == Verdict::Scheduled) {
        engine.skip(case, unrun_because.clone().unwrap_or_default());
    }
}

impl<'a> EnvironmentPool<'a> {
    pub fn new(engine: &'a Engine<'a>, environment: &'a Arc<Environment>, isolation: Isolation, cases: usize) -> Self {
        let jobs = engine.options.jobs.unwrap_or(if isolation == Isolation::Tagged {
            engine.options.jobs_when_tagged
        } else {
            1
        });
        let (copies, jobs_a_site) = match isolation {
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
        Self { engine, environment, isolation, sites: Vec::new(), copies, jobs_a_site }
    }

    /// Whatever comes of it, [`Self::stop`] must follow.
    pub async fn start(&mut self) -> Result<(), Box<Summary>> {
        for number in 0..self.copies {
            let router = CallRouter::new(self.isolation, self.jobs_a_site == 1, None);
            self.sites.push(RunningEnvironment::open(self.engine, self.environment, number, router).await?);
        }
        join_all(self.sites.iter_mut().map(|site| site.start(self.engine))).await.into_iter().collect()
    }

    pub async fn stop(self) {
        join_all(self.sites.into_iter().map(|site| site.stop(self.engine))).await;
    }

    pub fn set_tests_on(&self, are_on: bool) {
        self.sites.iter().for_each(|site| site.instance.router.set_tests_on(are_on));
    }

    async fn run_tests(&self, cases: &[usize]) {
        self.set_tests_on(true);
        let afterlives = self.run_cases(cases).await;
        // A test that has failed already is not worth the wait.
        let passed = afterlives.iter().filter(|(case, ..)| self.engine.verdict(*case) == Verdict::Passed);
        self.settle(passed.flat_map(|(.., afterlife)| afterlife.window_end()).max()).await;
        self.set_tests_on(false);
        let strays: Vec<_> = self.sites.iter().map(|site| site.instance.router.strays()).collect();
        for (case, site, mut afterlife) in afterlives {
            if let Some(revision) = afterlife.revision(&strays[site]) {
                self.engine.emit(Event::Revised(case, Box::new(revision)));
            }
        }
        self.sites.iter().zip(&strays).for_each(|(site, strays)| site.report_strays(self.engine, strays));
        drift::check(self.engine, &self.sites[0]).await;
        let could_be_parallel =
            self.isolation == Isolation::Serial && self.environment.isolation.is_none() && cases.len() > 1;
        if could_be_parallel
            && self.engine.options.jobs.is_none()
            && self.sites.iter().all(|it| it.instance.router.were_all_tagged())
        {
            let hint = "every call was tagged, so these tests could run together: try --isolation trace --jobs 8";
            self.engine.emit(Event::Note(hint.to_owned()));
        }
    }

    /// Gives each ended case that late calls could still change, with its site.
    async fn run_cases(&self, cases: &[usize]) -> Vec<(usize, usize, EndedAttempt)> {
        let (engine, mut schedule) = (self.engine, Schedule::new(self.engine.plan, cases));
        let (mut running, mut load, mut afterlives) = (FuturesUnordered::new(), vec![0; self.sites.len()], Vec::new());
        let (mut next_start, mut deferred) = (Instant::now(), None);
        let mut conclude = |(case, number, epilogue): (usize, usize, Box<FinishedCase>)| {
            let open = epilogue.emit(engine).into_iter().filter(|_| !self.environment.services.is_empty());
            afterlives.extend(open.map(|afterlife| (case, number, afterlife)));
        };
        loop {
            let goes_on = engine.why_halted().is_none() && self.sites.iter().all(|site| site.why_lost().is_none());
            for (number, site) in self.sites.iter().enumerate().filter(|_| goes_on) {
                while load[number] < self.jobs_a_site
                    && let Some(case) = schedule.next_for(number)
                {
                    load[number] += 1;
                    let start = (!engine.options.delay.is_zero()).then_some(next_start);
                    next_start = next_start.max(Instant::now()) + engine.options.delay;
                    running.push(async move { (case, number, case::run(engine, site, case, start).await) });
                }
            }
            // The evidence of one test is made while the next one's request is under way.
            let early = running.next().now_or_never();
            deferred.take().into_iter().for_each(&mut conclude);
            let Some((case, number, epilogue)) = (if let Some(early) = early { early } else { running.next().await })
            else {
                return afterlives;
            };
            load[number] -= 1;
            schedule.ended(case);
            deferred = epilogue.map(|epilogue| (case, number, epilogue));
            deferred.take_if(|(.., epilogue)| !epilogue.is_brief()).into_iter().for_each(&mut conclude);
            if self.jobs_a_site == 1 {
                next_start = Instant::now() + engine.options.delay;
            }
        }
    }

    /// Waits until the last `within` window of an upper bound has closed, and the services have been silent.
    pub async fn settle(&self, window_end: Option<Instant>) {
        if self.environment.services.is_empty() {
            return;
        }
        let (settle, tests_ended) = (self.environment.settle, Instant::now());
        let earliest = (tests_ended + settle).max(window_end.unwrap_or(tests_ended));
        self.engine.emit(Event::Progress("waiting for late calls".to_owned()));
        loop {
            let last_calls = self.sites.iter().map(|site| site.instance.router.silent_since());
            let last_calls = last_calls
                .map(|since| since.map_or_else(|| Instant::now() + settle.max(SHORTEST_WAIT), |since| since + settle));
            let silent_at = last_calls.fold(earliest, Instant::max);
            if silent_at <= Instant::now() {
                return;
            }
            if silent_at > earliest + settle + LONGEST_CHATTER {
                let note = "the services never fell silent; mark the fixtures of regular calls with `background: true`";
                return self.engine.emit(Event::Note(note.to_owned()));
            }
            tokio::select! {
                () = tokio::time::sleep_until(silent_at.into()) => {}
                () = self.engine.interrupted() => return,
            }
        }
    }
}
