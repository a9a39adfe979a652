//! The engine under load: the same attempts, again and again, with evidence of only the first failure of each kind.

mod environments;
mod late_calls;
mod results;

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use environments::Copies;
pub use environments::LoadEnvironments;
use itertools::Itertools;
use late_calls::LateCallMonitor;
pub use results::LoadResults;

use super::case::{AttemptOutcome, AttemptRunner, Sessions};
use super::engine::Engine;
use super::pool;
use super::running::RunningEnvironment;
use super::step::Reusable;
use crate::mask::Secrets;
use crate::model::{ActionStep, Case, Step, StepWalk, Verdict, new_tag};
use crate::template::{Scope, root_of};

/// Each iteration can bring new secrets. Past this many they are forgotten, and each attempt adds its own again.
const MOST_NEW_SECRETS: usize = 10_000;

/// Runs the plan's first pass as one iteration. Each thread has one.
pub struct LoadRunner<'a> {
    engine: &'a Engine<'a>,
    copies: Copies<'a>,
    /// For each environment and each of its copies.
    monitors: Vec<Vec<LateCallMonitor>>,
    /// For each case of a pass.
    places: Vec<Place<'a>>,
    /// The names that any test captures.
    captured: HashSet<&'a str>,
    /// By case and copy.
    reusable: Vec<Vec<OnceCell<Vec<Reusable>>>>,
    results: RefCell<LoadResults>,
    /// Those that were known when the environments had started.
    lasting_secrets: Secrets,
}

struct Place<'a> {
    environment: usize,
    /// The number of its first step among [`LoadRunner::steps`].
    first_step: usize,
    /// The steps that send, each once.
    actions: Vec<&'a ActionStep>,
}

/// What one iteration took.
#[derive(Default)]
pub struct Iteration {
    /// Each with the number of its step.
    pub latencies: Vec<(usize, Duration)>,
    pub is_bad: bool,
    /// Whether any of its requests got an answer.
    pub has_an_answer: bool,
}

impl<'a> LoadRunner<'a> {
    pub fn new(engine: &'a Engine<'a>, copies: Copies<'a>) -> Self {
        let (_, pass) = Self::pass_of(engine, 0);
        let steps = pass.iter().flat_map(|case| case.environment.steps_of(&case.test)).flat_map(StepWalk::in_scope);
        let most_copies = copies.0.iter().map(|(_, copies)| copies.len()).max().unwrap_or_default();
        let monitors_of = |copies: &[_]| copies.iter().map(|copy: &&_| LateCallMonitor::new(copy, pass)).collect();
        Self {
            engine,
            places: places_of(pass, &copies),
            monitors: copies.0.iter().map(|(_, copies)| monitors_of(copies)).collect(),
            captured: steps.flat_map(Step::sets).map(String::as_str).collect(),
            reusable: vec![vec![OnceCell::new(); most_copies]; engine.plan.cases.len()],
            results: RefCell::default(),
            lasting_secrets: engine.secrets.borrow().clone(),
            copies,
        }
    }

    pub async fn interrupted(&self) {
        self.engine.interrupted().await;
    }

    /// The name of each step's test, and its own.
    pub fn steps(&self) -> Vec<(String, String)> {
        let mut names = Vec::new();
        for (case, place) in self.engine.plan.cases.iter().zip(&self.places) {
            if place.first_step == names.len() {
                let name =
                    |step: &ActionStep| (case.test.identity.name.clone(), self.lasting_secrets.text(step.to_string()));
                names.extend(place.actions.iter().map(|step| name(step)));
            }
        }
        names
    }

    pub fn can_go_on(&self) -> bool {
        !self.engine.is_interrupted() && self.copies.all().all(RunningEnvironment::is_usable)
    }

    /// Runs the cases of one pass in order. Iterations take the rows of `--data` in turn.
    pub async fn iterate(&self, worker: usize, number: u64, is_warmup: bool, iteration: &mut Iteration) {
        let (first_case, cases) = Self::pass_of(self.engine, number);
        let sessions = Sessions::default();
        let mut unpassed: Vec<usize> = Vec::new();
        iteration.latencies.clear();
        iteration.has_an_answer = false;
        for ((index, case), place) in (first_case..).zip(cases).zip(&self.places) {
            let (_, copies) = &self.copies.0[place.environment];
            let copy_number = worker % copies.len();
            let copy = copies[copy_number];
            let _turn = if copy.has_turns() { Box::pin(pool::turn(self.engine, copy, &case.test)).await } else { None };
            let scope = copy.scope(self.engine.plan, &case.layers());
            let verdict_of = |other| if unpassed.contains(&other) { Verdict::Failed } else { Verdict::Passed };
            if !unpassed.is_empty() && sessions.reason_to_skip(self.engine.plan, case, &scope, verdict_of).is_some() {
                self.results.borrow_mut().count(Verdict::Skipped, None, is_warmup);
                sessions.lose_captures(case, index, index);
                unpassed.push(index);
                continue;
            }
            let reusable = self.reusable[index][copy_number].get_or_init(|| self.reusable_steps(case, &scope));

            let mut runner = AttemptRunner::of_test(self.engine, copy, &case.test, scope, new_tag());
            runner.join(&sessions, case);
            runner.keep_latencies();
            runner.run(reusable).await;
            let outcome = runner.into_outcome();
            outcome.hand_over(&sessions, case);
            if outcome.verdict() != Verdict::Passed {
                sessions.lose_captures(case, index, index);
                unpassed.push(index);
            }
            // An attempt that Ctrl-C cut off says nothing about the service.
            if !(outcome.verdict().is_bad() && self.engine.is_interrupted()) {
                add_latencies(iteration, &outcome, place);
                self.count(outcome, copy, &self.monitors[place.environment][copy_number], is_warmup);
            }
        }
        iteration.is_bad = !unpassed.is_empty();
    }

    fn count(
        &self,
        mut outcome: AttemptOutcome,
        copy: &RunningEnvironment,
        monitor: &LateCallMonitor,
        is_warmup: bool,
    ) {
        if self.engine.secrets.borrow().count() > self.lasting_secrets.count() + MOST_NEW_SECRETS {
            self.engine.secrets.replace(self.lasting_secrets.clone());
        }
        let results = &mut *self.results.borrow_mut();
        results.count(outcome.verdict(), None, is_warmup);
        self.engine.warn(&outcome.judgement.warnings);
        if outcome.verdict().is_bad()
            && let Some(cause) = results.blame(Some(outcome.ended.name()), &outcome.judgement)
        {
            results.add_evidence(cause, outcome.summary());
        }
        if !copy.instance.services.is_empty() {
            outcome.collect_secrets();
            monitor.keep(outcome.ended, is_warmup);
            monitor.review_those_due(self.engine, copy, results);
        }
    }

    /// Waits for the late calls of its own iterations. `environments` are given on the thread that owns them, which ends last.
    pub async fn finish(self, environments: Option<&LoadEnvironments<'_>>) -> LoadResults {
        let mut results = self.results.into_inner();
        for (place, ((_, copies), monitors)) in self.copies.0.iter().zip(self.monitors).enumerate() {
            let deadline = monitors.iter().filter_map(LateCallMonitor::last_deadline).max();
            let unwatched_since = match environments {
                Some(environments) => environments.pools()[place].settle(deadline).await,
                None => pool::wait_for_late_calls(self.engine, copies, deadline).await,
            };
            for (copy, monitor) in copies.iter().zip(monitors) {
                monitor.review_all(self.engine, copy, &mut results, unwatched_since);
            }
        }
        results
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
        let reusable =
            |step: &Step| scope.reach(step.uses()).iter().all(|used| is_steady(&used.name)).then(OnceCell::new);
        case.test.steps.iter().map(reusable).collect()
    }
}

/// The rows of one test share its steps.
fn places_of<'a>(pass: &'a [Case], copies: &Copies) -> Vec<Place<'a>> {
    let mut first_steps = HashMap::new();
    let mut steps = 0;
    let mut places = Vec::new();
    for case in pass {
        let first_step = *first_steps.entry(case.place).or_insert(steps);
        let all = case.environment.steps_of(&case.test).into_iter().flat_map(StepWalk::all);
        let actions: Vec<_> = all.filter_map(Step::action).unique_by(|step| std::ptr::from_ref(*step)).collect();
        if first_step == steps {
            steps += actions.len();
        }
        let environment = copies.0.iter().position(|(environment, _)| Arc::ptr_eq(environment, &case.environment));
        places.push(Place { environment: environment.unwrap_or_default(), first_step, actions });
    }
    places
}

fn add_latencies(iteration: &mut Iteration, outcome: &AttemptOutcome, place: &Place) {
    iteration.has_an_answer |= outcome.runs.iter().any(|run| run.answered.is_some());
    for &(sent, latency) in &outcome.latencies {
        let step = place.actions.iter().position(|step| std::ptr::eq(*step, sent)).unwrap_or_default();
        iteration.latencies.push((place.first_step + step, latency));
    }
}
