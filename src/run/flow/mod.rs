//! The one interpreter of step trees, for tests, `before_each`, `after_each`, cleanup, `setup` and `teardown`.

mod fixtures;
mod group;
mod invariants;
mod loops;
mod probe;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
pub use probe::{FaultedAnswer, NEWS_OF_DEATH, SweepProbe, TrialOrder};

use super::step::{Phase, Reusable, StepRun, StepRunner};
use crate::judge::{Deviation, Observations, StepSequence};
use crate::model::{Call, Control, Nesting, NestingKind, ProcessOrder, Step, StepWalk, StopSignal, Test, Together};
use crate::source::Diagnostic;
use crate::template::{Scope, root_of};

pub struct Interpreter<'a> {
    pub test: &'a Test,
    pub steps: StepRunner<'a>,
    pub seen: Box<Observations>,
    /// For the evidence, which has only the first and the last rounds of a long loop.
    pub runs: Vec<StepRun<'a>>,
    pub calls: Vec<Arc<Call>>,
    pub notes: Vec<String>,
    /// Whether steps go into the cleanup's sequence.
    pub is_cleaning_up: bool,
    /// Set in a sweep.
    pub probe: Option<Box<SweepProbe>>,
    phase: Phase,
    /// Those that the groups which are running have set aside, the test's first.
    outer_scopes: Vec<Scope>,
}

/// Where a list of steps runs.
#[derive(Clone)]
struct Setting {
    nesting: Option<Arc<Nesting>>,
    /// Whether the test sends nothing after it.
    is_last: bool,
    /// Whether each step runs, whatever came of those before it.
    runs_all: bool,
}

/// A step that has begun and holds others.
struct Holder {
    /// Among the runs.
    index: usize,
    number: usize,
    /// In the list that it is written in, from 1.
    position: usize,
    setting: Setting,
}

impl Holder {
    fn inside(&self, kind: NestingKind) -> Setting {
        let nesting = Nesting { outer: self.setting.nesting.clone(), holder: self.number, kind };
        Setting { nesting: Some(Arc::new(nesting)), ..self.setting }
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(test: &'a Test, steps: StepRunner<'a>, seen: Box<Observations>) -> Self {
        Self {
            test,
            steps,
            seen,
            runs: Vec::with_capacity(test.steps.len()),
            calls: Vec::new(),
            notes: Vec::new(),
            is_cleaning_up: false,
            probe: None,
            phase: Phase::Steps,
            outer_scopes: Vec::new(),
        }
    }

    /// Stops at the first step that goes wrong. Gives whether none did. `reusable` is for the first steps, or none.
    pub async fn run(&mut self, phase: Phase, steps: &'a [Step], reusable: &[Reusable]) -> bool {
        self.phase = phase;
        let setting = Setting { nesting: None, is_last: phase == Phase::Steps, runs_all: false };
        self.run_list(steps, &setting, reusable).await
    }

    /// Runs every step, whatever came of those before it. Each may take `limit`.
    pub async fn run_all(&mut self, phase: Phase, steps: &'a [Step], limit: Duration) {
        self.phase = phase;
        if let Some(probe) = self.probe.as_ref().filter(|_| !steps.is_empty()) {
            probe.watch.end_steps();
        }
        self.sequence().plan(steps.len());
        for (position, step) in (1..).zip(steps) {
            if self.passes_over(step) {
                continue;
            }
            let setting = Setting { nesting: None, is_last: false, runs_all: true };
            if tokio::time::timeout(limit, self.run_step(step, position, setting, &None)).await.is_err() {
                self.sequence().stop_step(step.span().error(format!("this step took longer than {limit:?}")));
                self.leave_all_steps();
            }
        }
    }

    /// After steps were stopped from outside, it brings the test's own variables back.
    pub fn leave_all_steps(&mut self) {
        while !self.outer_scopes.is_empty() {
            self.leave_group();
        }
        self.steps.scope.keep_locals(0);
        for run in self.runs.iter_mut().filter(|run| run.finished_at.is_none()) {
            run.finished_at = Some(Timestamp::now());
        }
    }

    pub fn take_calls(&mut self) {
        self.steps.take_calls(sequence_in(&mut self.seen, self.is_cleaning_up));
    }

    fn sequence(&mut self) -> &mut StepSequence {
        sequence_in(&mut self.seen, self.is_cleaning_up)
    }

    async fn run_list(&mut self, steps: &'a [Step], setting: &Setting, reusable: &[Reusable]) -> bool {
        self.sequence().plan(steps.len());
        let last_to_send = steps.iter().rposition(causes_calls).filter(|_| setting.is_last);
        let mut have_passed = true;
        for (place, step) in steps.iter().enumerate() {
            if setting.runs_all && self.passes_over(step) {
                continue;
            }
            let setting = Setting { is_last: last_to_send == Some(place), ..setting.clone() };
            let runs_all = setting.runs_all;
            have_passed &= self.run_step(step, place + 1, setting, reusable.get(place).unwrap_or(&None)).await;
            // A late call can have failed an earlier step.
            let is_of_test = matches!(self.phase, Phase::BeforeEach | Phase::Steps);
            if !runs_all && (!have_passed || is_of_test && !self.sequence().may_go_on()) {
                return false;
            }
        }
        have_passed
    }

    /// Gives whether it has passed, with all the steps that it holds.
    async fn run_step(&mut self, step: &'a Step, position: usize, setting: Setting, reusable: &Reusable) -> bool {
        let index = self.begin(step, &setting);
        let number = self.runs[index].number;
        let holder = Holder { index, number, position, setting };
        let result = match self.bind_fixtures() {
            Err(problem) => Err(problem),
            Ok(()) if self.is_probed(step) => Box::pin(self.run_probed(step, &holder)).await,
            Ok(()) => self.run_content(step, &holder, reusable).await,
        };
        self.runs[index].finished_at = Some(Timestamp::now());
        self.take_calls();
        let have_inner_passed = result.as_ref().is_ok_and(|have_passed| *have_passed);
        self.sequence().end_step(number, result.map(drop)) && have_inner_passed
    }

    /// Gives whether the steps that it holds have passed.
    async fn run_content(&mut self, step: &'a Step, holder: &Holder, reusable: &Reusable) -> Result<bool, Diagnostic> {
        match step {
            Step::Action(action) => {
                self.note_a_check();
                let seen = sequence_in(&mut self.seen, self.is_cleaning_up);
                self.steps.run_action(action, &mut self.runs[holder.index], seen, reusable).await.map(|()| true)
            }
            Step::Control(step) => {
                Box::pin(self.run_control(&step.control, holder)).await.map_err(|problem| problem.at(&step.span))
            }
        }
    }

    /// Gives its index among the runs.
    fn begin(&mut self, step: &'a Step, setting: &Setting) -> usize {
        let number = self.sequence().begin_step(setting.nesting.clone());
        let run = StepRun::new(step, self.phase, setting.nesting.clone(), number);
        self.runs.push(StepRun { is_last: setting.is_last, ..run });
        self.runs.len() - 1
    }

    /// Gives whether the steps that it holds have passed.
    async fn run_control(&mut self, control: &'a Control, holder: &Holder) -> Result<bool, Diagnostic> {
        match control {
            Control::Set(values) => {
                for (variable, value) in values {
                    self.steps.assign(&variable.name, value.fill(&self.steps.scope)?, &variable.span)?;
                }
                Ok(true)
            }
            Control::Check(condition) => {
                self.note_a_check();
                let deviations = condition.findings(&self.steps.scope)?.into_iter().map(Deviation::from).collect();
                self.sequence().add_deviations(holder.number, deviations);
                Ok(true)
            }
            Control::Todo(text) => Err(Diagnostic::error(format!("to do: {text}"))),
            Control::If { condition, then, otherwise } => {
                let (outcome, branch) = match condition.findings(&self.steps.scope)?.is_empty() {
                    true => ("then", then),
                    false => (if otherwise.is_empty() { "not taken" } else { "else" }, otherwise),
                };
                self.runs[holder.index].outcome = Some(outcome.to_owned());
                Ok(self.run_list(branch, &holder.inside(NestingKind::Part), &[]).await)
            }
            Control::Each(each) => self.run_each(each, holder).await,
            Control::While(repeat) => self.run_while(repeat, holder).await,
            Control::Together(together) => self.run_together(together, holder).await,
            Control::Use(used) => self.run_group(used, holder).await,
            Control::Calls(checks) => self.count_effects(checks, holder).await.map(|()| true),
            Control::Process(order) => self.order_process(order, holder).await.map(|()| true),
        }
    }

    async fn run_together(&mut self, together: &'a Together, holder: &Holder) -> Result<bool, Diagnostic> {
        self.note_a_check();
        self.sequence().plan(together.members.len());
        let setting = holder.inside(NestingKind::Part);
        for member in &together.members {
            self.begin(member, &setting);
        }
        let (earlier, members) = self.runs.split_at_mut(holder.index + 1);
        let seen = sequence_in(&mut self.seen, self.is_cleaning_up);
        self.steps.run_together(together, &earlier[holder.index], members, seen).await
    }

    async fn order_process(&mut self, order: &ProcessOrder, holder: &Holder) -> Result<(), Diagnostic> {
        // A process that is gone could not make the call that an earlier step forbids.
        if let Some(deadline) = self.seen.last_deadline().filter(|_| order.stops == Some(StopSignal::Term)) {
            tokio::time::sleep_until(deadline.into()).await;
        }
        // The calls that a process makes as it starts or stops are not the previous step's.
        self.steps.begin_send(holder.number, sequence_in(&mut self.seen, self.is_cleaning_up));
        let StepRunner { engine, environment, .. } = self.steps;
        environment.instance.carry_out(order, &engine.resources).await.map_err(|error| error.problem)
    }

    fn note_a_check(&mut self) {
        if self.phase == Phase::Steps {
            self.sequence().unchecked = None;
        }
    }

    fn has_passed_so_far(&self) -> bool {
        self.seen.halt.is_none() && self.seen.steps.may_go_on() && self.seen.cleanup.may_go_on()
    }

    /// A step that always runs is left out if it needs what an earlier step was to set, and did not.
    fn passes_over(&mut self, step: &Step) -> bool {
        let is_a_check = self.phase == Phase::AfterEach || matches!(step.control(), Some(Control::Check(_)));
        let must_run =
            if self.phase == Phase::Invariants { !self.is_a_trial() } else { is_a_check && self.has_passed_so_far() };
        if must_run {
            return false;
        }
        let environment = &self.steps.environment.instance.environment;
        let lists = environment.steps_of(self.test).into_iter().chain([environment.setup.as_slice()]);
        let could_be_set = |name: &str| lists.clone().any(|steps| is_set_by(steps, name));
        let members = matches!(step.control(), Some(Control::Together(_))).then(|| step.inner()[0]).unwrap_or_default();
        let used = step.uses().iter().chain(members.iter().flat_map(Step::uses));
        let is_its_own = |name: &str| step.sets().any(|own| own == root_of(name)) && step.control().is_some();
        let mut unset = self.steps.scope.unset(used).into_iter().map(|used| &used.name);
        let unset = unset.find(|name| could_be_set(name) && !is_its_own(name));
        let Some(name) = unset.or_else(|| self.part_that_reply_lacks(step)) else { return false };
        let list = match self.phase {
            Phase::Invariants => "invariant",
            Phase::AfterEach => "`after_each` step",
            _ => "cleanup step",
        };
        let note = format!("the {list} at {} was passed over, since `{name}` was never set", step.span());
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
        self.sequence().exclude_step();
        true
    }
}

/// It borrows less than [`Interpreter::sequence`].
fn sequence_in(seen: &mut Observations, is_cleaning_up: bool) -> &mut StepSequence {
    if is_cleaning_up { &mut seen.cleanup } else { &mut seen.steps }
}

fn causes_calls(step: &Step) -> bool {
    StepWalk::all(std::slice::from_ref(step)).any(|step| step.action().is_some() || step.process_order().is_some())
}

fn is_set_by(steps: &[Step], name: &str) -> bool {
    StepWalk::in_scope(steps).flat_map(Step::sets).any(|set| set == name || set == root_of(name))
}
