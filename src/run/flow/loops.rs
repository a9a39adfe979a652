//! `each` and `while`.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Holder, Interpreter, Setting};
use crate::judge::Deviation;
use crate::model::{Capture, EachLoop, NestingKind, Step, StepWalk, WhileLoop};
use crate::run::evidence;
use crate::source::Diagnostic;
use crate::template::{Variable, Variables};
use crate::value::{self, Value};

/// Of the rounds that passed, the evidence has this many first and this many last ones.
const SHOWN_ROUNDS: usize = 5;
/// Rounds that send nothing never wait, and must still let a time limit or Ctrl-C in.
const ROUNDS_BETWEEN_YIELDS: usize = 16;
/// A longer item is left out of a round's name. Cutting it could cut a secret.
const LONGEST_ITEM: usize = 80;

/// How far a loop has come, and which of its rounds the evidence has.
struct Rounds {
    count: usize,
    hidden: usize,
    /// The runs and the calls that stay, which are all before the recent rounds.
    kept: Extent,
    /// Each with the numbers of its steps.
    recent: VecDeque<(Extent, Range<usize>)>,
}

#[derive(Clone, Copy)]
struct Extent {
    runs: usize,
    calls: usize,
}

impl<'a> Interpreter<'a> {
    pub(super) async fn run_each(&mut self, each: &'a EachLoop, holder: &Holder) -> Result<bool, Diagnostic> {
        let items = match each.items.fill(&self.steps.scope)? {
            Value::Array(items) => items,
            other => {
                return Err(Diagnostic::error(format!(
                    "`each` needs a list, and this is {}",
                    value::type_name(&other)
                )));
            }
        };
        if items.is_empty() && !each.may_be_empty {
            let deviation = Deviation::EmptyLoop(self.runs[holder.index].step.span().clone());
            self.sequence().add_deviations(holder.number, vec![deviation]);
        }
        let name = &each.item_name.name;
        let outer_locals = self.steps.scope.locals();
        let mut rounds = self.begin_loop(holder);
        let mut have_passed = true;
        for item in items {
            let text = value::text(&item);
            let label = (text.len() <= LONGEST_ITEM).then(|| format!("{name} = {text}").into());
            self.steps.scope.add_local(name, Variable::constant(item));
            self.steps.has_new_variables = true;
            have_passed &= self.run_round(&each.body, label, holder.setting.runs_all, holder, &mut rounds).await;
            self.steps.scope.keep_locals(outer_locals);
            if !have_passed && !holder.setting.runs_all {
                break;
            }
        }
        self.steps.has_new_variables = true;
        Ok(have_passed)
    }

    pub(super) async fn run_while(&mut self, repeat: &'a WhileLoop, holder: &Holder) -> Result<bool, Diagnostic> {
        let mut rounds = self.begin_loop(holder);
        loop {
            let after_rounds = |problem: Diagnostic| match rounds.count {
                0 => problem,
                count => Diagnostic { message: format!("after round {count}, {}", problem.message), ..problem },
            };
            if !repeat.condition.findings(&self.steps.scope).map_err(after_rounds)?.is_empty() {
                return Ok(true);
            }
            if rounds.count == repeat.max {
                let in_words = |name| Some(format!("`{name}` is {}", self.steps.scope.value(name).ok()??));
                let values = repeat.condition.names().filter_map(in_words).collect();
                let deviation = Deviation::EndlessLoop { max: repeat.max, span: repeat.max_span.clone(), values };
                self.sequence().add_deviations(holder.number, vec![deviation]);
                return Ok(true);
            }
            // The next round builds on this one, also in a cleanup.
            if !self.run_round(&repeat.body, None, false, holder, &mut rounds).await {
                return Ok(false);
            }
        }
    }

    fn begin_loop(&mut self, holder: &Holder) -> Rounds {
        self.hand_over_calls();
        let rounds = Rounds { count: 0, hidden: 0, kept: self.extent(), recent: VecDeque::new() };
        self.runs[holder.index].outcome = Some(rounds.in_words());
        rounds
    }

    async fn run_round(
        &mut self,
        body: &'a [Step],
        item: Option<Box<str>>,
        runs_all: bool,
        holder: &Holder,
        rounds: &mut Rounds,
    ) -> bool {
        rounds.count += 1;
        if rounds.count.is_multiple_of(ROUNDS_BETWEEN_YIELDS) {
            tokio::task::yield_now().await;
        }
        self.runs[holder.index].outcome = Some(rounds.in_words());
        let before = self.extent();
        let first_number = self.sequence().next_number();
        let kind = NestingKind::Round { position: holder.position, round: rounds.count, item };
        let has_passed = self.run_list(body, &Setting { is_last: false, runs_all, ..holder.inside(kind) }, &[]).await;
        for name in StepWalk::in_scope(body).flat_map(Step::captures).flat_map(Capture::names) {
            self.steps.scope.forget_those_that_read(name);
        }

        self.hand_over_calls();
        let extent = Extent { runs: self.runs.len() - before.runs, calls: self.calls.len() - before.calls };
        rounds.recent.push_back((extent, first_number..self.sequence().next_number()));
        if rounds.count <= SHOWN_ROUNDS || rounds.recent.len() > SHOWN_ROUNDS {
            self.keep_or_forget_oldest(rounds);
            self.runs[holder.index].outcome = Some(rounds.in_words());
        }
        has_passed
    }

    fn keep_or_forget_oldest(&mut self, rounds: &mut Rounds) {
        let Some((Extent { runs, calls }, numbers)) = rounds.recent.pop_front() else { return };
        let kept = rounds.kept;
        if rounds.count <= SHOWN_ROUNDS || !self.sequence().forget_passed(numbers) {
            rounds.kept = Extent { runs: kept.runs + runs, calls: kept.calls + calls };
            return;
        }
        rounds.hidden += 1;
        let is_counting_all = self.is_counting_all_calls();
        let calls: Vec<_> = self.calls.drain(kept.calls..kept.calls + calls).collect();
        if !is_counting_all {
            self.steps.log.release(&calls);
        }
        // A later message can repeat the credentials that these had.
        let mut secrets = self.steps.engine.secrets.borrow_mut();
        evidence::collect_secrets(&mut secrets, &calls);
        for answered in self.runs.drain(kept.runs..kept.runs + runs).filter_map(|run| run.answered) {
            secrets.learn(&answered.response.headers);
        }
    }

    /// Whether an invariant, or `calls` at the top of the test, is yet to count them.
    fn is_counting_all_calls(&self) -> bool {
        let has_counts = !self.test.calls.is_empty() || !self.test.invariants.is_empty();
        has_counts && !self.is_cleaning_up
    }

    fn hand_over_calls(&mut self) {
        let keeps = self.is_counting_all_calls();
        let calls = self.sequence().calls.hand_over(keeps);
        self.calls.extend(calls);
    }

    fn extent(&self) -> Extent {
        Extent { runs: self.runs.len(), calls: self.calls.len() }
    }
}

impl Rounds {
    fn in_words(&self) -> String {
        match (self.count, self.hidden) {
            (1, _) => "1 round".to_owned(),
            (count, 0) => format!("{count} rounds"),
            (count, hidden) => format!("{count} rounds, {hidden} that passed not shown"),
        }
    }
}
