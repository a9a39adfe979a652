//! Sends a step's request, checks the answer, and captures.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::HeaderValue;
use jiff::Timestamp;

use super::calls::Watch;
use super::{Filled, Reusable, StepRun, StepRunner, contract};
use crate::drivers::{self, Answered, Unanswered};
use crate::judge::answer::{self, Answer};
use crate::judge::{Deviation, StepSequence};
use crate::message::{Gap, Response, Status};
use crate::model::{ActionStep, Call, Interval};
use crate::net::Gate;
use crate::pattern::{Check, View};
use crate::source::Diagnostic;

/// A step that is ready to be sent.
pub(super) struct ReadyAction<'a> {
    pub step: &'a ActionStep,
    pub filled: Filled,
    pub timeout: Duration,
    /// The number of the step that its calls count in.
    pub tagged_as: usize,
}

/// One send that has ended.
pub(super) struct Sent {
    at: Instant,
    latency: Duration,
    cookies: Vec<HeaderValue>,
    pub answer: Result<Answered, Unanswered>,
}

impl<'a> StepRunner<'a> {
    /// What comes of it goes into `seen`. An error means that it could not be run or checked.
    pub async fn run_action(
        &mut self,
        step: &'a ActionStep,
        run: &mut StepRun<'_>,
        seen: &mut StepSequence,
        reusable: &Reusable,
    ) -> Result<(), Diagnostic> {
        let filled = match reusable.as_ref().and_then(OnceCell::get) {
            Some(kept) => kept.clone(),
            // Boxed, so that an iteration that reuses its request does not copy a future of this size.
            None => Box::pin(self.fill(step, run)).await?,
        };
        if let Some(kept) = reusable {
            kept.get_or_init(|| filled.clone());
        }
        let action = self.ready(step, filled, run)?;
        match Interval::fill_if_set(&step.until, &self.scope)? {
            None => self.send_once(&action, run, seen).await,
            Some(until) if action.filled.request.takes_the_next() => {
                Box::pin(self.receive_until(action, until, run, seen)).await
            }
            Some(until) => Box::pin(self.send_until(&action, Instant::now() + until, run, seen)).await,
        }
    }

    pub(super) async fn fill(&self, step: &ActionStep, run: &mut StepRun<'_>) -> Result<Filled, Diagnostic> {
        let context = self.context(run.number);
        let services = &self.environment.instance.drivers;
        let request =
            drivers::prepare(step, &self.scope, &context, services, &self.engine.resources.schema_cache).await?;
        run.request = Some(request.clone());
        // The service may log them while another test takes its evidence.
        self.engine.hide(&self.scope.secrets_so_far());
        for (name, value) in request.headers_and_body().into_iter().flat_map(|(headers, _)| headers) {
            self.engine.secrets.borrow_mut().learn_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        let checks = step.expect.iter().map(|check| request.conform(check.bind(Some(&self.scope))?));
        Ok(Filled { checks: checks.collect::<Result<_, _>>()?, request })
    }

    pub(super) fn ready(
        &self,
        step: &'a ActionStep,
        filled: Filled,
        run: &mut StepRun<'_>,
    ) -> Result<ReadyAction<'a>, Diagnostic> {
        run.request = Some(filled.request.clone());
        run.checks = Some(filled.checks.clone());
        let timeout = Interval::fill_if_set(&step.timeout, &self.scope)?.unwrap_or(self.engine.options.request_timeout);
        Ok(ReadyAction { step, filled, timeout, tagged_as: run.number })
    }

    pub(super) async fn send_once(
        &mut self,
        action: &ReadyAction<'a>,
        run: &mut StepRun<'_>,
        seen: &mut StepSequence,
    ) -> Result<(), Diagnostic> {
        let now = self.begin_send(run.number, seen);
        let sent = self.send(action, now, run, None).await;
        let was_answer_right = self.take_answer(action, sent, run, seen)?;
        let ActionStep { calls, quiet, .. } = action.step;
        if calls.is_empty() && quiet.is_none() {
            return Ok(());
        }
        Box::pin(self.watch_calls_of_step(Watch { calls, quiet, was_answer_right, timeout: action.timeout }, run, seen))
            .await
    }

    /// From now on, calls count in this step.
    pub fn begin_send(&self, number: usize, seen: &mut StepSequence) -> Instant {
        self.take_calls(seen);
        let now = Instant::now();
        seen.begin_send(number, now);
        now
    }

    pub(super) async fn send(
        &self,
        action: &ReadyAction<'_>,
        at: Instant,
        run: &mut StepRun<'_>,
        gate: Option<Gate>,
    ) -> Sent {
        let request = &*action.filled.request;
        let cookies = contract::cookies_for(request, &self.jar.borrow());
        run.sends += 1;
        run.sent_at = Some(Timestamp::now());
        run.answered = None;
        run.answered_at = None;
        let watch = self.log.watch.get();
        if let Some(watch) = watch {
            watch.begin_send(at);
        }
        let answer = self.context(action.tagged_as).send(request, action.timeout, gate).await;
        if let Some(watch) = watch {
            watch.end_send();
        }
        run.has_timed_out = answer.as_ref().is_err_and(Unanswered::is_timeout);
        Sent { at, latency: at.elapsed(), cookies, answer }
    }

    /// Checks it and captures. Gives whether it is as expected.
    pub(super) fn take_answer(
        &mut self,
        ReadyAction { step, filled, .. }: &ReadyAction<'a>,
        Sent { at, latency, cookies, answer }: Sent,
        run: &mut StepRun<'_>,
        seen: &mut StepSequence,
    ) -> Result<bool, Diagnostic> {
        if let Some(latencies) = &mut self.latencies {
            latencies.push((step, latency));
        }
        let answered = answer.or_else(|unanswered| stand_in(step, filled, &unanswered, latency))?;
        run.answered_at = run.sent_at.and_then(|moment| moment.checked_add(latency).ok());
        let answered = run.answered.insert(answered);

        let deviations = self.check_answer(step, filled, &cookies, answered)?;
        let is_right = deviations.is_empty();
        seen.add_deviations(run.number, deviations);
        self.take_calls(seen);
        let own_calls =
            seen.calls.calls().iter().rev().take_while(|call| call.arrived >= at).filter(|call| call.is_own);
        let own_calls = own_calls.filter(|_| answered.response.body.gap != Some(Gap::BrokenAsExpected));
        let status = answered.response.status;
        if let Some(cause) =
            filled.request.why_no_real_answer(status).or_else(|| why_target_gave_none(status, own_calls))
            && is_right
            && !answer::names_status(&filled.checks, status)
        {
            return Err(step.span.error(cause).help("to expect just that, name its status"));
        }
        Ok(is_right)
    }

    fn check_answer(
        &mut self,
        step: &ActionStep,
        filled: &Filled,
        cookies: &[HeaderValue],
        answered: &Answered,
    ) -> Result<Vec<Deviation>, Diagnostic> {
        let Answered { response, was_redirected, .. } = answered;
        let keys = Check::keys_needed_by(&filled.checks).filter(|_| step.captures.is_empty()).unwrap_or_default();
        let view = View::of_response(response, filled.request.protocol().of_response()).narrowed_to(&keys);
        // A step that fails captures too, since the cleanup may need what it made, and a secret must be known.
        let mut captured = Vec::new();
        for capture in &step.captures {
            captured.push(self.capture(capture, Some(&view)));
        }
        let answer = Answer { status: response.status, view: &view, is_after_redirect: *was_redirected };
        let mut deviations = answer::deviations(&filled.checks, &answer, &step.span)?;
        let is_whole = response.body.gap != Some(Gap::BrokenAsExpected);
        let under_contract = (!was_redirected && is_whole).then_some(response);
        deviations.extend(contract::breaches(&self.environment.instance, cookies, &*filled.request, under_contract));
        if deviations.is_empty() {
            for miss in captured {
                deviations.extend(miss?);
            }
        }
        Ok(deviations)
    }
}

/// Some protocols have a status for the lack of an answer. That counts as an answer only for a step that names it.
fn stand_in(
    step: &ActionStep,
    filled: &Filled,
    unanswered: &Unanswered,
    elapsed: Duration,
) -> Result<Answered, Diagnostic> {
    match filled.request.stand_in(unanswered) {
        Some((response, needs_no_name)) if needs_no_name || answer::names_status(&filled.checks, response.status) => {
            Ok(Answered::with(Response { elapsed, ..response }))
        }
        _ if unanswered.is_timeout() => {
            Err(step.span.error(unanswered).help("its `timeout`, or `request_timeout` in seamtest.toml, allows more"))
        }
        _ => Err(step.span.error(unanswered)),
    }
}

/// For a status that one of our proxies gave in the place of its target.
fn why_target_gave_none<'a>(status: Status, own_calls: impl Iterator<Item = &'a Arc<Call>>) -> Option<String> {
    let mut outcomes = own_calls.filter_map(|call| call.outcome.get());
    outcomes.find_map(|outcome| {
        outcome.fault.clone().filter(|_| outcome.response.as_ref().is_some_and(|own| own.status == status))
    })
}
