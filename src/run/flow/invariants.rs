//! The steps that must hold whatever went wrong.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Holder, Interpreter};
use crate::judge::Progress;
use crate::model::{Call, CallChecks, Effect, REPLY, Step};
use crate::pattern::View;
use crate::run::step::{Phase, StepRun};
use crate::source::Diagnostic;
use crate::template::{Variable, Variables, root_of};
use crate::value::{Map, Value};

impl Interpreter<'_> {
    /// Each may take `limit`. Without `have_steps_ended`, the test's last step may not have been sent.
    pub async fn run_invariants(&mut self, have_steps_ended: bool, limit: Duration) {
        let is_the_last = |run: &&StepRun| have_steps_ended || run.is_last;
        let last = self.runs.iter().rfind(|run| run.phase == Phase::Steps && run.step.action().is_some());
        let reply = last.filter(is_the_last).and_then(reply_of);
        let reply = reply.unwrap_or_else(|| Map::from_iter([("status".to_owned(), Value::Null)]));
        self.steps.scope.capture(REPLY, Variable::constant(reply));
        self.run_all(Phase::Invariants, &self.test.invariants, limit).await;
    }

    /// A part of `reply` that an invariant needs, and that the answer under a fault does not have.
    pub(super) fn part_that_reply_lacks<'s>(&self, step: &'s Step) -> Option<&'s String> {
        let needed = step.uses().iter().filter(|used| self.phase == Phase::Invariants && !used.has_default());
        needed
            .map(|used| &used.name)
            .find(|name| root_of(name) == REPLY && !matches!(self.steps.scope.value(name), Ok(Some(_))))
    }

    /// A dependency does nothing for a call whose idempotency key it has acted on.
    fn calls_without_repeats(&self) -> Vec<Arc<Call>> {
        let services = &self.steps.environment.instance.environment.services;
        let mut acted_on = HashSet::new();
        let is_new = |call: &&Arc<Call>| {
            let own_place = services.get(call.service_place).and_then(|service| service.idempotency_key.as_deref());
            let key = call.idempotency_key(own_place).filter(|_| call.effect() == Effect::Taken);
            key.is_none_or(|key| acted_on.insert((call.service_place, call.headline(), key)))
        };
        self.seen.steps.calls.calls().iter().filter(is_new).cloned().collect()
    }

    /// Counts the calls of the whole test that took effect.
    pub(super) async fn count_effects(&mut self, checks: &CallChecks, holder: &Holder) -> Result<(), Diagnostic> {
        // A trial has waited for the late calls already, and load cannot.
        if !self.is_a_trial()
            && self.steps.latencies.is_none()
            && self.steps.window_for(checks, Instant::now())?.can_be_broken()
        {
            let settle = self.steps.environment.instance.environment.settle;
            self.steps.wait_for_quiet(Some(settle), &mut self.seen.steps).await;
        }
        let opened = Instant::now();
        let log = self.steps.log.clone();
        let mut window = loop {
            let changed = log.changed();
            self.take_calls();
            let mut window = self.steps.window_for(checks, opened)?;
            window.count_effects(&self.calls_without_repeats());
            match window.progress_of_effects(Instant::now()) {
                Progress::WaitUntil(end) => _ = tokio::time::timeout_at(end.into(), changed).await,
                Progress::Met | Progress::Failed => break window,
            }
        };
        let mut deviations = window.judge_effects()?;
        let timeout = self.steps.engine.options.request_timeout;
        deviations.extend(self.steps.capture_from_calls(checks, Some(&window), timeout).await?);
        self.sequence().add_deviations(holder.number, deviations);
        Ok(())
    }
}

/// `None` if it has no answer.
fn reply_of(run: &StepRun) -> Option<Map> {
    let response = &run.answered.as_ref()?.response;
    let view = View::of_response(response, run.request.as_ref()?.protocol().of_response());
    let headers: Value = response.headers.iter().map(|(name, value)| (name.to_owned(), value.into_owned())).collect();
    let parts = [
        ("status", Some(response.status.to_value())),
        ("headers", Some(headers)),
        ("text", view.text().ok().map(Value::from)),
        ("json", view.json().ok().cloned()),
    ];
    let parts = parts.into_iter().filter_map(|(name, part)| Some((name, part?))).chain(view.field_values());
    Some(parts.map(|(name, part)| (name.to_owned(), part)).collect())
}
