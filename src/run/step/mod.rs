//! One step: send, check the answer, capture, and wait for its calls.

mod calls;
mod contract;

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use calls::message_for;
use jiff::Timestamp;

use super::engine::Engine;
use super::running::RunningEnvironment;
use crate::drivers::{self, Answered, Request, StepContext, Unanswered};
use crate::judge::answer::{self, Answer, Captured};
use crate::judge::{Deviation, StepSequence};
use crate::message::{Response, Status};
use crate::model::{ActionStep, Call, Capture, Interval};
use crate::net::CookieStore;
use crate::pattern::{Check, View};
use crate::seam::CallLog;
use crate::source::Diagnostic;
use crate::template::{Scope, Variable};

/// Nothing tells us when a resource changes, so `until` asks again, at first soon.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// A step's request and checks, kept for the next iteration. `None` for a step whose placeholders can change.
pub type Reusable = Option<OnceCell<Filled>>;

/// A step with its placeholders filled.
#[derive(Clone)]
pub struct Filled {
    request: Rc<dyn Request>,
    checks: Rc<[Check]>,
}

/// What the steps of one attempt share.
pub struct StepRunner<'a> {
    pub engine: &'a Engine<'a>,
    pub environment: &'a RunningEnvironment,
    pub scope: Scope,
    pub jar: CookieStore,
    /// Replaced for the cleanup, whose calls count in none of the test's checks.
    pub log: Arc<CallLog>,
    pub started: Instant,
}

/// What was sent and received in a step, unmasked. It is filled in as it goes, so that it tells how far a step came.
pub struct StepRun<'a> {
    pub step: &'a ActionStep,
    pub is_cleanup: bool,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub sends: usize,
    /// How long each send took that has ended, with an answer or without.
    pub latencies: Vec<Duration>,
    pub sent_at: Option<Timestamp>,
    pub answered_at: Option<Timestamp>,
    pub request: Option<Rc<dyn Request>>,
    pub answered: Option<Answered>,
    /// `None` until they are bound.
    pub checks: Option<Rc<[Check]>>,
    number: usize,
    /// Whether no step follows that could be charged with its late calls.
    is_last: bool,
}

impl<'a> StepRun<'a> {
    pub fn new(step: &'a ActionStep, number: usize, is_last: bool) -> Self {
        Self {
            step,
            is_cleanup: false,
            started_at: Timestamp::now(),
            finished_at: None,
            sends: 0,
            latencies: Vec::new(),
            sent_at: None,
            answered_at: None,
            request: None,
            answered: None,
            checks: None,
            number,
            is_last,
        }
    }
}

impl StepRunner<'_> {
    /// What comes of it goes into `seen`. An error means that it could not be run or checked.
    pub async fn run(
        &mut self,
        run: &mut StepRun<'_>,
        seen: &mut StepSequence,
        reusable: &Reusable,
    ) -> Result<(), Diagnostic> {
        let filled = match reusable.as_ref().and_then(OnceCell::get) {
            Some(kept) => kept.clone(),
            // Boxed, so that an iteration that reuses its request does not copy a future of this size.
            None => Box::pin(self.fill(run)).await?,
        };
        if let Some(kept) = reusable {
            kept.get_or_init(|| filled.clone());
        }
        run.request = Some(filled.request.clone());
        run.checks = Some(filled.checks.clone());
        let timeout =
            Interval::fill_if_set(&run.step.timeout, &self.scope)?.unwrap_or(self.engine.options.request_timeout);
        let deadline = Interval::fill_if_set(&run.step.until, &self.scope)?.map(|until| Instant::now() + until);
        let mut pause = FIRST_PAUSE;
        loop {
            let result = self.send_once(run, &filled, seen, timeout).await;
            let may_send_again =
                |deadline: &Instant| (result.is_err() || seen.has_deviated(run.number)) && Instant::now() < *deadline;
            let Some(deadline) = deadline.filter(may_send_again) else { return result };
            tokio::time::sleep_until(deadline.min(Instant::now() + pause).into()).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn fill(&self, run: &mut StepRun<'_>) -> Result<Filled, Diagnostic> {
        let context = context(self.engine, self.environment, &self.log, run.number);
        let services = &self.environment.instance.drivers;
        let request =
            drivers::prepare(run.step, &self.scope, &context, services, &self.engine.resources.schema_cache).await?;
        run.request = Some(request.clone());
        // The service may log them while another test takes its evidence.
        self.engine.hide(&self.scope.secrets_so_far());
        for (name, value) in request.headers_and_body().into_iter().flat_map(|(headers, _)| headers) {
            self.engine.secrets.borrow_mut().learn_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        let checks = run.step.expect.iter().map(|check| request.conform(check.bind(Some(&self.scope))?));
        Ok(Filled { checks: checks.collect::<Result<_, _>>()?, request })
    }

    async fn send_once(
        &mut self,
        run: &mut StepRun<'_>,
        filled: &Filled,
        seen: &mut StepSequence,
        timeout: Duration,
    ) -> Result<(), Diagnostic> {
        let step = run.step;
        self.take_calls(seen);
        let cookies = contract::cookies_for(&*filled.request, &self.jar);
        let sent_at = Instant::now();
        seen.begin_send(run.number, sent_at);
        run.sends += 1;
        run.sent_at = Some(Timestamp::now());
        run.answered = None;
        run.answered_at = None;

        let context = context(self.engine, self.environment, &self.log, run.number);
        let sent = context.send(&*filled.request, &mut self.jar, timeout).await;
        let latency = sent_at.elapsed();
        run.latencies.push(latency);
        let answered = sent.or_else(|unanswered| stand_in(step, filled, &unanswered, latency))?;
        run.answered_at = run.sent_at.and_then(|moment| moment.checked_add(latency).ok());
        let answered = run.answered.insert(answered);

        let deviations = self.check_answer(step, filled, &cookies, answered)?;
        let is_right = deviations.is_empty();
        seen.add_deviations(run.number, deviations);
        self.take_calls(seen);
        let own_calls =
            seen.calls.calls().iter().rev().take_while(|call| call.arrived >= sent_at).filter(|call| call.is_own);
        let status = answered.response.status;
        if let Some(cause) =
            filled.request.why_no_real_answer(status).or_else(|| why_target_gave_none(status, own_calls))
            && is_right
            && !answer::names_status(&filled.checks, status)
        {
            return Err(step.span.error(cause).help("to expect just that, name its status"));
        }
        if step.calls.is_empty() && step.quiet.is_none() {
            return Ok(());
        }
        Box::pin(self.watch_calls_of_step(step, run.number, seen, is_right, run.is_last, timeout)).await
    }

    fn check_answer(
        &mut self,
        step: &ActionStep,
        filled: &Filled,
        cookies: &[http::HeaderValue],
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
        let unredirected = (!was_redirected).then_some(response);
        deviations.extend(contract::breaches(&self.environment.instance, cookies, &*filled.request, unredirected));
        if deviations.is_empty() {
            for miss in captured {
                deviations.extend(miss?);
            }
        }
        Ok(deviations)
    }

    /// Sets the variable. A required one that finds nothing gives a deviation.
    fn capture(&mut self, capture: &Capture, message: Option<&View>) -> Result<Option<Deviation>, Diagnostic> {
        let value = match answer::capture(capture, message)? {
            Captured::Value(value) => value,
            Captured::Nothing => return Ok(None),
            Captured::Missed(deviation) => return Ok(Some(*deviation)),
        };
        let variable = Variable { secret: capture.secret, ..Variable::constant(value) };
        for name in capture.names() {
            self.scope.capture(name, variable.clone());
        }
        if capture.secret {
            self.engine.hide(&self.scope.secrets_so_far());
        }
        Ok(None)
    }
}

fn context<'a>(
    engine: &'a Engine,
    environment: &'a RunningEnvironment,
    log: &'a CallLog,
    step: usize,
) -> StepContext<'a> {
    StepContext { client: &engine.resources.client, surroundings: &environment.instance, tag: &log.tag, step }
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
