//! Repeats a step until its answer is the one expected.

use std::time::{Duration, Instant};

use super::action::ReadyAction;
use super::calls::Watch;
use super::{StepRun, StepRunner};
use crate::drivers::Unanswered;
use crate::judge::StepSequence;
use crate::model::ActionStep;
use crate::source::Diagnostic;

/// Nothing tells us when a resource changes, so `until` asks again, at first soon.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

impl<'a> StepRunner<'a> {
    pub(super) async fn send_until(
        &mut self,
        action: &ReadyAction<'a>,
        deadline: Instant,
        run: &mut StepRun<'_>,
        seen: &mut StepSequence,
    ) -> Result<(), Diagnostic> {
        let lengths = self.list_lengths(action.step.all_captures())?;
        let mut pause = FIRST_PAUSE;
        loop {
            let result = self.send_once(action, run, seen).await;
            if result.is_ok() && !seen.has_deviated(run.number) || Instant::now() >= deadline {
                return result;
            }
            tokio::time::sleep_until(deadline.min(Instant::now() + pause).into()).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            self.take_back_appends(&lengths)?;
        }
    }

    /// Takes messages until one matches. If none does, the last one's deviations stay.
    pub(super) async fn receive_until(
        &mut self,
        mut action: ReadyAction<'a>,
        until: Duration,
        run: &mut StepRun<'_>,
        seen: &mut StepSequence,
    ) -> Result<(), Diagnostic> {
        let ActionStep { calls, quiet, .. } = action.step;
        let lengths = self.list_lengths(action.step.all_captures())?;
        let timeout = std::mem::replace(&mut action.timeout, until);
        let started = self.begin_send(run.number, seen);
        let mut messages = 0;
        let was_answer_right = loop {
            let last_answer = run.answered.take();
            let last_answered_at = run.answered_at;
            let sent = self.send(&action, Instant::now(), run, None).await;
            run.sends = 1;
            if let (Err(cause), Some(_)) = (&sent.answer, &last_answer) {
                let ending = if cause.is_timeout() { format!("no more within {until:?}") } else { cause.to_string() };
                run.outcome = Some(format!("read {messages}, and {ending}"));
                run.answered = last_answer;
                run.answered_at = last_answered_at;
                break false;
            }
            if sent.answer.as_ref().is_err_and(Unanswered::is_timeout) {
                return Err(action.step.span.error(format!("no message came within {until:?}")));
            }
            messages += 1;
            run.outcome = (messages > 1).then(|| format!("read {messages}"));
            seen.forget_deviations(run.number);
            self.take_back_appends(&lengths)?;
            let is_right = self.take_answer(&action, sent, run, seen)?;
            action.timeout = until.saturating_sub(started.elapsed());
            if is_right || action.timeout.is_zero() {
                break is_right;
            }
        };
        self.watch_calls_of_step(Watch { calls, quiet, was_answer_right, timeout }, run, seen).await
    }
}
