//! Sends several requests at the same moment.

use futures_util::future::join_all;
use jiff::Timestamp;

use super::action::ReadyAction;
use super::calls::Watch;
use super::{StepRun, StepRunner};
use crate::judge::StepSequence;
use crate::model::{Step, Together};
use crate::net::Gate;
use crate::source::Diagnostic;

impl<'a> StepRunner<'a> {
    /// `members` have begun, and it ends them. Gives whether all have passed.
    pub async fn run_together(
        &mut self,
        together: &'a Together,
        run: &StepRun<'_>,
        members: &mut [StepRun<'_>],
        seen: &mut StepSequence,
    ) -> Result<bool, Diagnostic> {
        let mut actions = Vec::new();
        for (step, member) in together.members.iter().filter_map(Step::action).zip(&mut *members) {
            let filled = self.fill(step, member).await?;
            actions.push(ReadyAction { tagged_as: run.number, ..self.ready(step, filled, member)? });
        }

        let now = self.begin_send(run.number, seen);
        let sends = actions.iter().zip(&mut *members).zip(Gate::for_all(actions.len()));
        let all_sent = join_all(sends.map(|((action, member), gate)| self.send(action, now, member, Some(gate)))).await;

        // In the order in which they are written, so that what they append does not depend on the race.
        let mut was_answer_right = true;
        for ((action, member), sent) in actions.iter().zip(members).zip(all_sent) {
            let result = self.take_answer(action, sent, member, seen);
            member.finished_at = member.answered_at.or_else(|| Some(Timestamp::now()));
            was_answer_right &= seen.end_step(member.number, result.map(drop));
        }
        let Together { calls, quiet, .. } = together;
        let timeout = self.engine.options.request_timeout;
        self.watch_calls_of_step(Watch { calls, quiet, was_answer_right, timeout }, run, seen).await?;
        Ok(was_answer_right)
    }
}
