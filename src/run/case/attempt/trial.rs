//! An attempt with one fault: up to the faulted step, and then its invariants and its cleanup.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use super::AttemptRunner;

use crate::judge::{Judgement, RunError, judge_steps_from};
use crate::model::{Attribution, Isolation, Summary};
use crate::run::flow::{FaultedAnswer, SweepProbe, TrialOrder};
use crate::run::step::Phase;
use crate::run::watched::SentStep;
use crate::seam::{CallWatch, WatchedCall};
use crate::source::Diagnostic;

/// What a trial saw until its invariants had run. Its texts are not masked.
#[derive(Default)]
pub struct TrialObservations {
    pub calls: Vec<WatchedCall>,
    pub step: Option<SentStep>,
    /// `None` if the faulted step did not begin.
    pub answer: Option<FaultedAnswer>,
    /// Why the trial ended before that step.
    pub obstacle: Option<String>,
    /// How a process ended.
    pub death: Option<String>,
    pub broken_invariants: Vec<String>,
    pub notes: Vec<String>,
    pub was_interrupted: bool,
}

impl AttemptRunner<'_> {
    /// Lets the sweep see its calls. With an `order`, one of them gets a fault.
    pub fn probe(&mut self, order: Option<TrialOrder>) -> Arc<CallWatch> {
        let environment = &self.flow.steps.environment.instance.environment;
        let calls_tell_their_steps =
            matches!(self.flow.steps.engine.isolation_of(environment), Isolation::Trace | Isolation::Tagged)
                && environment.services.iter().all(|service| service.attribution == Attribution::Tag);
        let probe = SweepProbe::new(order, !calls_tell_their_steps && !environment.services.is_empty());
        let watch = self.logs[0].watch.get_or_init(|| probe.watch.clone()).clone();
        self.flow.probe = Some(Box::new(probe));
        watch
    }

    /// What the probe has noted of the steps.
    pub fn take_sent_steps(&mut self) -> Vec<SentStep> {
        self.flow.probe.take().map(|probe| probe.steps).unwrap_or_default()
    }

    /// After [`Self::probe`]. Whatever comes of it, [`Self::clean_up_trial`] must follow.
    pub async fn run_trial(&mut self, order: &TrialOrder) -> TrialObservations {
        let patience = order.patience;
        let faulted_step = order.plan.step;

        self.open_log(&self.logs[0]);
        let mut seen = TrialObservations::default();
        let environment = self.flow.steps.environment;
        let engine = self.flow.steps.engine;
        // The faulted step waits for its answer, for its fault and for silence.
        let limit = self.time_limit() + 3 * patience;
        let halt = {
            let steps = pin!(self.run_to_the_fault(patience, &mut seen));
            tokio::select! {
                biased;
                // Without logs of its own, the evidence has what was printed during this trial.
                death = environment.instance.death() => Some(RunError::Environment(death.problem, Vec::new())),
                () = engine.interrupted() => Some(RunError::Stopped(Diagnostic::error("the sweep was interrupted"))),
                ended = tokio::time::timeout(limit, steps) => match ended {
                    Ok(ended) => ended.err().map(RunError::Stopped),
                    Err(_) => Some(RunError::Stopped(Diagnostic::error(format!("the trial took longer than {limit:?}")))),
                },
            }
        };
        self.flow.leave_all_steps();
        match &halt {
            Some(RunError::Environment(problem, _)) => seen.death = Some(problem.message.clone()),
            Some(other) => seen.obstacle = Some(other.to_diagnostic().message),
            None => {}
        }
        seen.was_interrupted = engine.is_interrupted();
        self.flow.seen.halt = halt;
        if let Some(probe) = &mut self.flow.probe {
            probe.watch.end();
            seen.calls = probe.watch.calls();
            seen.answer = probe.answer;
            seen.step = probe.steps.pop_if(|last| last.number == faulted_step);
        }
        seen.notes.splice(..0, self.flow.notes.iter().cloned());
        seen
    }

    async fn run_to_the_fault(&mut self, patience: Duration, seen: &mut TrialObservations) -> Result<(), Diagnostic> {
        self.run_steps(&[]).await?;
        let Some(SweepProbe { watch, answer: Some(answer), .. }) = self.flow.probe.as_deref() else {
            let cause = causes_of(&judge_steps_from(&self.flow.seen.steps, 0, true)).into_iter().next();
            seen.obstacle =
                Some(format!("an earlier step did not pass: {}", cause.as_deref().unwrap_or("a call had no fixture")));
            return Ok(());
        };
        let is_blocked = *answer == FaultedAnswer::Overdue;
        watch.end();
        self.restore_processes().await;
        let first = self.flow.seen.steps.next_number();
        let first_run = self.flow.runs.len();
        self.flow.run_invariants(false, if is_blocked { patience } else { self.time_limit() }).await;
        let mut judgement = judge_steps_from(&self.flow.seen.steps, first, true);
        let has_no_answer = self.flow.runs[first_run..].iter().any(|run| run.sends > 0 && run.answered.is_none());
        if is_blocked && has_no_answer && judgement.error.take().is_some() {
            seen.notes.push("an invariant did not run, since the service was still blocked".to_owned());
        }
        seen.broken_invariants = causes_of(&judgement);
        Ok(())
    }

    /// Lets the calls that hang go, so that the service can do the cleanup.
    pub async fn release_trial(&self) {
        let Some(probe) = &self.flow.probe else { return };
        probe.watch.end_hangs();
        if probe.watch.calls().iter().any(WatchedCall::is_hanging) {
            self.falls_silent().await;
        }
    }

    /// Whether the test's calls stop within a second.
    pub async fn falls_silent(&self) -> bool {
        let settle = self.flow.steps.environment.instance.environment.settle;
        let silence = async { while tokio::time::timeout(settle, self.logs[0].changed()).await.is_ok() {} };
        tokio::time::timeout(settle + Duration::from_secs(1), silence).await.is_ok()
    }

    /// Gives the evidence, and why the cleanup went wrong, if it did.
    pub async fn clean_up_trial(mut self) -> (Summary, Option<String>) {
        self.flow.take_calls();
        self.finish(false).await;
        self.flow.steps.sockets.close_all().await;
        let has_cleanup = self.flow.runs.iter().any(|run| matches!(run.phase, Phase::AfterEach | Phase::Cleanup));
        let failure =
            has_cleanup.then(|| causes_of(&judge_steps_from(&self.flow.seen.cleanup, 0, true)).into_iter().next());
        let router = &self.flow.steps.environment.instance.router;
        for log in &self.logs {
            router.close(log);
        }
        // A stray says nothing of what the fault did.
        router.take_strays();
        (self.into_outcome().summary(), failure.flatten())
    }
}

fn causes_of(judgement: &Judgement) -> Vec<String> {
    let of_deviations = judgement.deviations.iter().map(|deviation| {
        let record = deviation.to_record();
        let place = record.source.as_ref().map(|source| format!("{}:{}: ", source.file, source.line));
        place.unwrap_or_default() + &record.in_one_line()
    });
    judgement.error.iter().map(|error| error.to_diagnostic().to_string()).chain(of_deviations).collect()
}
