//! The engine under load: the same trials, again and again, with evidence of only the first failure of each kind.

mod lookout;
mod score;

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use lookout::LateCallMonitor;
use score::LoadResults;

use super::Engine;
use super::case::Session;
use super::site::RunningEnvironment;
use super::stage::EnvironmentPool;
use super::step::Reusable;
use super::trial::AttemptRunner;
use crate::model::{Capture, Case, Cause, Counts, Event, Isolation, Step, Verdict, new_tag};
use crate::template::Scope;
use crate::template::root_of;

/// The environments of a plan, all running at once, and the plan's first pass as one iteration.
pub struct LoadRunner<'a> {
    engine: &'a Engine<'a>,
    stages: Vec<EnvironmentPool<'a>>,
    /// For each stage and each of its sites.
    lookouts: Vec<Vec<LateCallMonitor>>,
    /// For each case of a pass: its stage, and the number of its first step among [`Self::steps`].
    places: Vec<(usize, usize)>,
    /// The names that any test captures.
    captured: HashSet<&'a str>,
    /// By case and site.
    reusable: Vec<Vec<OnceCell<Vec<Reusable>>>>,
    score: RefCell<LoadResults>,
}

/// What one iteration took.
#[derive(Default)]
pub struct Iteration {
    /// Each with the number of its step.
    pub latencies: Vec<(usize, Duration)>,
    pub is_bad: bool,
}

impl<'a> LoadRunner<'a> {
    /// What keeps it from starting is told as an incident. Whatever comes of it, [`Self::finish`] must follow.
    pub async fn start(engine: &'a Engine<'a>) -> (Self, bool) {
        let (plan, workers) = (engine.plan, engine.options.jobs.unwrap_or(1));
        let (mut stages, mut is_ready) = (Vec::new(), true);
        for environment in plan.environments(&[]) {
            // One test at a time would be no load, and a stray is never guessed at.
            let isolation = match engine.isolation_of(environment) {
                Isolation::Serial if workers > 1 => Isolation::Trace,
                other => other,
            };
            let stage = stages.push_mut(EnvironmentPool::new(engine, environment, isolation, workers));
            if let Err(failure) = stage.start().await {
                engine.emit(if engine.is_interrupted() { Event::Interrupted } else { Event::Incident(failure) });
                is_ready = false;
                break;
            }
            stage.set_tests_on(true);
        }
        let (pass, mut first_steps, mut steps) = (Self::pass_of(engine, 0).1, HashMap::new(), 0);
        let place = |case: &Case| {
            let stage = stages.iter().position(|stage| Arc::ptr_eq(stage.environment, &case.environment));
            let first_step = first_steps.entry(case.place).or_insert_with(|| {
                steps += case.test.all_steps().count();
                steps - case.test.all_steps().count()
            });
            (stage.unwrap_or_default(), *first_step)
        };
        let captures = pass.iter().flat_map(|case| case.test.all_steps()).flat_map(Step::all_captures);
        let sites = stages.iter().map(|stage| stage.sites.len()).max().unwrap_or_default();
        let runner = Self {
            engine,
            places: pass.iter().map(place).collect(),
            lookouts: stages
                .iter()
                .map(|it| it.sites.iter().map(|site| LateCallMonitor::new(site, pass)).collect())
                .collect(),
            captured: captures.flat_map(Capture::names).map(String::as_str).collect(),
            reusable: vec![vec![OnceCell::new(); sites]; plan.cases.len()],
            score: RefCell::default(),
            stages,
        };
        (runner, is_ready)
    }

    /// The name of each step's test, and its own.
    pub fn steps(&self) -> Vec<(String, String)> {
        let mut names = Vec::new();
        for (case, &(stage, first_step)) in self.engine.plan.cases.iter().zip(&self.places) {
            if let Some(site) = self.stages[stage].sites.first().filter(|_| first_step == names.len()) {
                let mut secrets = site.secrets.clone();
                secrets.extend(site.scope(self.engine, &case.layers).secrets());
                let name = |step: &Step| (case.test.identity.name.clone(), secrets.text(step.to_string()));
                names.extend(case.test.all_steps().map(name));
            }
        }
        names
    }

    pub fn can_go_on(&self) -> bool {
        !self.engine.is_interrupted() && self.stages.iter().flat_map(|it| &it.sites).all(|it| it.why_lost().is_none())
    }

    /// Runs the cases of one pass in order. Iterations take the rows of `--data` in turn.
    pub async fn iterate(&self, worker: usize, number: u64, iteration: &mut Iteration) {
        let (first_case, cases) = Self::pass_of(self.engine, number);
        let (mut sessions, mut unpassed) = (HashMap::<usize, Session>::new(), Vec::<usize>::new());
        iteration.latencies.clear();
        for ((index, case), &(stage, first_step)) in (first_case..).zip(cases).zip(&self.places) {
            let shares_session = |other: usize| case.session.is_some_and(|it| cases[other].session == Some(it));
            if unpassed.iter().any(|other| case.needs.contains(other) || shares_session(other - first_case)) {
                self.score.borrow_mut().counts.skipped += 1;
                unpassed.push(index);
                continue;
            }
            let copy = worker % self.stages[stage].sites.len();
            let site = &self.stages[stage].sites[copy];
            let mut scope = site.scope(self.engine, &case.layers);
            let reusable = self.reusable[index][copy].get_or_init(|| self.reusable_steps(case, &scope));
            case.session
                .and_then(|it| sessions.get(&it))
                .into_iter()
                .for_each(|it| it.copy_captures(&mut scope, &case.test));
            let mut trial = AttemptRunner::new(self.engine, site, &case.test, scope, new_tag());
            trial.reusable = reusable;
            match (
                self.run_trial(&mut trial, case, &self.lookouts[stage][copy], first_step, iteration).await,
                case.session,
            ) {
                (Verdict::Passed, Some(session)) => sessions.entry(session).or_default().keep(&trial.scope),
                (Verdict::Passed, None) => {}
                _ => unpassed.push(index),
            }
        }
        iteration.is_bad = !unpassed.is_empty();
    }

    async fn run_trial(
        &self,
        trial: &mut AttemptRunner<'_>,
        case: &Case,
        lookout: &LateCallMonitor,
        first_step: usize,
        iteration: &mut Iteration,
    ) -> Verdict {
        let mut performed = trial.perform().await;
        let verdict = performed.found.verdict();
        if verdict.is_bad() && self.engine.is_interrupted() {
            return Verdict::Skipped;
        }
        for trace in &performed.found.traces {
            let step = case.test.all_steps().position(|step| std::ptr::eq(step, trace.step)).unwrap_or_default();
            iteration.latencies.extend(trace.latencies.iter().map(|latency| (first_step + step, *latency)));
        }
        let (site, score) = (trial.site, &mut *self.score.borrow_mut());
        *score.counts.of(verdict) += 1;
        if verdict.is_bad() || !site.instance.services.is_empty() {
            trial.learn_secrets(&mut performed);
        }
        if verdict.is_bad() {
            let key = score::key_of(&performed.found);
            score.blame(Some(&case.test.identity.name), key, || trial.summary(&mut performed));
        }
        if !site.instance.services.is_empty() {
            lookout.keep(performed.afterlife, verdict == Verdict::Passed);
            lookout.review(self.engine, site, score, false);
        }
        verdict
    }

    /// Waits for late calls, and stops the environments. Gives the verdicts and the causes.
    pub async fn finish(self) -> (Counts, Vec<Cause>) {
        let mut score = self.score.into_inner();
        for (stage, lookouts) in self.stages.into_iter().zip(self.lookouts) {
            stage.settle(lookouts.iter().flat_map(LateCallMonitor::window_end).max()).await;
            stage.set_tests_on(false);
            let watched = |(site, lookout): (&RunningEnvironment, LateCallMonitor)| {
                lookout.review(self.engine, site, &mut score, true)
            };
            stage.sites.iter().zip(lookouts).for_each(watched);
            stage.stop().await;
        }
        (score.counts, score.into_causes())
    }

    /// With the index of its first case.
    fn pass_of(engine: &'a Engine, iteration: u64) -> (usize, &'a [Case]) {
        let length = engine.plan.cases.len() / engine.plan.passes;
        let first = (iteration % engine.plan.passes as u64) as usize * length;
        (first, &engine.plan.cases[first..first + length])
    }

    fn reusable_steps(&self, case: &Case, scope: &Scope) -> Vec<Reusable> {
        let is_steady = |name: &str| {
            (scope.declared(name).is_some() || name.starts_with("env."))
                && !self.captured.contains(name)
                && !self.captured.contains(root_of(name))
        };
        let reusable = |step: &Step| scope.reach(&step.uses).iter().all(|it| is_steady(&it.name)).then(OnceCell::new);
        case.test.steps.iter().map(reusable).collect()
    }
}
