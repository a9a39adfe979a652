//! How the steps of a sweep run: watched in the baseline, and up to one fault in a trial.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Holder, Interpreter};
use crate::judge::judge_steps_from;
use crate::model::{Control, Interval, Step, Verdict};
use crate::run::step::Phase;
use crate::run::watched::SentStep;
use crate::seam::{CallWatch, FaultPlan};
use crate::source::Diagnostic;

/// A process that crashes drops its connections a moment before its exit is known.
pub const NEWS_OF_DEATH: Duration = Duration::from_millis(50);
/// The same for a large process on a busy machine. A trial must not miss its crash.
const SLOWEST_EXIT: Duration = Duration::from_secs(1);
/// What a worker is given where no `within` says how long it takes.
const PAUSE_BEFORE_A_RETRY: Duration = Duration::from_secs(1);
/// How long the services may take to fall silent between two steps.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub struct SweepProbe {
    pub watch: Arc<CallWatch>,
    /// Whether a call may not tell its step. Each step is then followed by a wait for silence.
    waits_for_silence: bool,
    /// `None` in the baseline.
    trial: Option<TrialOrder>,
    pub steps: Vec<SentStep>,
    /// `None` until the faulted step has begun.
    pub answer: Option<FaultedAnswer>,
}

#[derive(Clone)]
pub struct TrialOrder {
    pub plan: FaultPlan,
    pub patience: Duration,
    /// Whether its call came after the step's answer in the baseline.
    pub is_late: bool,
    /// Of the operation, for each send of the step in the baseline.
    pub usual_attempts: usize,
    pub most_further_attempts: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FaultedAnswer {
    AsExpected,
    Different,
    /// None came within the patience.
    Overdue,
    /// The trial ended before one came.
    Awaited,
}

impl TrialOrder {
    pub fn most_attempts(&self, sends: usize) -> usize {
        self.usual_attempts * sends.max(1) + self.most_further_attempts
    }
}

impl SweepProbe {
    pub fn new(trial: Option<TrialOrder>, waits_for_silence: bool) -> Self {
        let watch = Arc::new(CallWatch::new(trial.as_ref().map(|trial| trial.plan.clone())));
        Self { watch, waits_for_silence, trial, steps: Vec::new(), answer: None }
    }
}

impl<'a> Interpreter<'a> {
    pub(super) fn is_a_trial(&self) -> bool {
        self.probe.as_ref().is_some_and(|probe| probe.trial.is_some())
    }

    pub(super) fn is_probed(&self, step: &Step) -> bool {
        self.probe.is_some()
            && matches!(self.phase, Phase::BeforeEach | Phase::Steps)
            && (step.action().is_some() || matches!(step.control(), Some(Control::Together(_) | Control::Process(_))))
    }

    /// After the faulted step it gives false, so that no further step runs.
    pub(super) async fn run_probed(&mut self, step: &'a Step, holder: &Holder) -> Result<bool, Diagnostic> {
        let Some(SweepProbe { watch, waits_for_silence, trial, .. }) = self.probe.as_deref() else { return Ok(true) };
        let watch = watch.clone();
        let waits_for_silence = *waits_for_silence;
        let trial = trial.clone().filter(|trial| trial.plan.step == holder.number);
        // A query that is repeated waits for what an earlier step has set off.
        if !step.action().is_some_and(|step| step.action.is_direct() && step.until.is_some()) {
            watch.begin_step(holder.number);
        }
        if let Some(trial) = trial {
            return self.run_faulted(step, holder, &watch, &trial).await.map(|()| false);
        }
        let result = self.run_content(step, holder, &None).await;
        self.note_sent(holder);
        if waits_for_silence && result.is_ok() {
            let _ = tokio::time::timeout(LONGEST_PAUSE, watch.silence(self.settle())).await;
        }
        result
    }

    async fn run_faulted(
        &mut self,
        step: &'a Step,
        holder: &Holder,
        watch: &CallWatch,
        trial: &TrialOrder,
    ) -> Result<(), Diagnostic> {
        self.note_answer(FaultedAnswer::Awaited);
        let storm = || watch.storm(|sends| trial.most_attempts(sends));
        let (result, is_overdue) = tokio::select! {
            biased;
            result = self.run_content(step, holder, &None) => (result, false),
            () = storm() => (Err(step.span().error("the sweep gave up on a storm of calls")), false),
            () = watch.no_answer_for(trial.patience) => (Err(step.span().error(format!("no answer within {:?}", trial.patience))), true),
        };
        let within = self.note_sent(holder).and_then(|sent| sent.within_for(&trial.plan.service));
        // The step's own `timeout` can be shorter than the patience.
        if is_overdue || self.runs[holder.index..].iter().any(|run| run.has_timed_out) {
            self.note_answer(FaultedAnswer::Overdue);
            return result.map(drop);
        }
        let is_as_expected =
            result.is_ok() && judge_steps_from(&self.seen.steps, holder.number, false).verdict() == Verdict::Passed;
        self.note_answer(if is_as_expected { FaultedAnswer::AsExpected } else { FaultedAnswer::Different });
        let answered = self.runs[holder.index..].iter().filter_map(|run| run.answered_at).max();
        let since_answer =
            answered.map_or(Duration::ZERO, |moment| crate::model::elapsed(moment, jiff::Timestamp::now()));
        let end_of_within = Instant::now() + within.unwrap_or_default().saturating_sub(since_answer);
        let has_lost_its_answer = answered.is_none() && self.steps.environment.instance.has_own_processes();
        let settle = self.settle().max(match within {
            _ if has_lost_its_answer => SLOWEST_EXIT,
            None if trial.is_late => PAUSE_BEFORE_A_RETRY,
            _ => NEWS_OF_DEATH,
        });
        let late_calls = async {
            if answered.is_some() {
                let _ = tokio::time::timeout(trial.patience, watch.fault_fired()).await;
            }
            tokio::time::sleep_until(end_of_within.into()).await;
            let _ = tokio::time::timeout(settle + trial.patience, watch.silence(settle)).await;
        };
        tokio::select! {
            () = storm() => {}
            () = late_calls => {}
        }
        result.map(drop)
    }

    fn settle(&self) -> Duration {
        self.steps.environment.instance.environment.settle
    }

    fn note_answer(&mut self, answer: FaultedAnswer) {
        if let Some(probe) = &mut self.probe {
            probe.answer = Some(answer);
        }
    }

    /// Of steps that are sent together, the first names the operation.
    fn note_sent(&mut self, holder: &Holder) -> Option<&SentStep> {
        let runs = &self.runs[holder.index..];
        let own = runs.first().filter(|run| run.phase == Phase::Steps)?;
        let (first, action) = runs.iter().find_map(|run| Some((run, run.step.action()?)))?;
        let entries = own.step.calls().into_iter().flat_map(|calls| &calls.entries).chain(&self.test.calls.entries);
        let withins = entries.filter_map(|entry| {
            Some((entry.service.name.clone(), Interval::fill_if_set(&entry.within, &self.steps.scope).ok()??))
        });
        let sent = SentStep {
            number: holder.number,
            request: first.request.as_ref()?.operation().unwrap_or_else(|| action.action.to_string()),
            name: own.step.to_string(),
            span: own.step.span().clone(),
            place: (own.nesting.is_none() && own.step.action().is_some()).then_some(holder.position - 1),
            sends: runs.iter().map(|run| run.sends).sum(),
            status: first.answered.as_ref().map(|answered| answered.response.status.to_string()),
            answered: first.answered_at,
            took: first.answered.as_ref().map_or(Duration::ZERO, |answered| answered.response.elapsed),
            withins: withins.collect(),
        };
        Some(self.probe.as_mut()?.steps.push_mut(sent))
    }
}
