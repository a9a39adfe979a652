//! One step of a trial: send, judge, capture, and wait for its calls.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use http::header::COOKIE;
use jiff::Timestamp;
use url::Position;

use super::judge;
use super::ledger::{CallWindow, LogPosition};
use super::request::{Answered, Request, Unanswered};
use super::trial::AttemptRunner;
use crate::contract::Side;
use crate::message::grpc::Code;
use crate::message::{Body, Headers, RequestHead, Response, Status};
use crate::model::{Action, CallChecks, DeviationRecord, Interval, Process, Protocol, Step, Verdict};
use crate::pattern::{Check, Encoding, MatchResult, Subject, View};
use crate::source::Diagnostic;

/// Nothing tells us when a resource changes, so `until` asks again, at first soon.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// A step's request and checks, kept for the next iteration. `None` for a step whose placeholders can change.
pub type Reusable = Option<OnceCell<(Rc<Request>, Rc<[Check]>)>>;

/// What happened in a step, unmasked.
pub struct StepRun<'a> {
    pub step: &'a Step,
    pub is_cleanup: bool,
    pub status: Verdict,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub sends: usize,
    /// How long each send took that has ended, with an answer or without.
    pub latencies: Vec<Duration>,
    pub sent_at: Option<Timestamp>,
    pub answered_at: Option<Timestamp>,
    pub request: Option<Rc<Request>>,
    pub answered: Option<Answered>,
    /// `None` until they are bound.
    pub checks: Option<Rc<[Check]>>,
    pub deviations: Vec<DeviationRecord>,
    pub ledger: Option<CallWindow>,
}

impl<'a> StepRun<'a> {
    pub fn new(step: &'a Step, is_cleanup: bool) -> Self {
        Self {
            step,
            is_cleanup,
            status: Verdict::Error,
            started_at: Timestamp::now(),
            finished_at: None,
            sends: 0,
            latencies: Vec::new(),
            sent_at: None,
            answered_at: None,
            request: None,
            answered: None,
            checks: None,
            deviations: Vec::new(),
            ledger: None,
        }
    }

    pub fn has_deviated(&self) -> bool {
        !self.deviations.is_empty()
            || self.ledger.as_ref().is_some_and(|ledger| !ledger.deviations(|_| Vec::new()).is_empty())
    }
}

impl AttemptRunner<'_> {
    /// The trace is filled in as it goes, so that it tells how far a step came that was cut off.
    pub(super) async fn run_step(
        &mut self,
        trace: &mut StepRun<'_>,
        reusable: Option<&Reusable>,
        is_last: bool,
    ) -> Result<(), Diagnostic> {
        let (step, kept) = (trace.step, reusable.and_then(Option::as_ref));
        if let Some((request, checks)) = kept.and_then(OnceCell::get).cloned() {
            (trace.request, trace.checks) = (Some(request), Some(checks));
        } else {
            let request = self.site.sender(self.engine, &self.log.tag).prepare(step, &self.scope).await?;
            let request = trace.request.insert(request.into());
            let output = request.protocol().method().map(|method| method.output());
            let checks = step.expect.iter().map(|check| check.bind(Some(&self.scope), output.as_ref()));
            let checks = trace.checks.insert(checks.collect::<Result<_, _>>()?);
            kept.into_iter().for_each(|kept| _ = kept.set((request.clone(), checks.clone())));
        }
        let timeout = Interval::fill_if_set(&step.timeout, &self.scope)?.unwrap_or(self.engine.options.request_timeout);
        let deadline = Interval::fill_if_set(&step.until, &self.scope)?.map(|until| Instant::now() + until);
        let mut pause = FIRST_PAUSE;
        loop {
            let result = self.send_once(trace, timeout, is_last).await;
            let is_over = result.is_ok() && !trace.has_deviated();
            let Some(deadline) = deadline.filter(|deadline| !is_over && Instant::now() < *deadline) else {
                return result;
            };
            tokio::time::sleep_until(deadline.min(Instant::now() + pause).into()).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn send_once(&mut self, trace: &mut StepRun<'_>, timeout: Duration, is_last: bool) -> Result<(), Diagnostic> {
        let (step, start) = (trace.step, LogPosition::now(&self.log));
        let (Some(request), Some(checks)) = (&trace.request, &trace.checks) else { return Ok(()) };
        (trace.sends, trace.answered, trace.ledger, trace.deviations) = (trace.sends + 1, None, None, Vec::new());
        (trace.sent_at, trace.answered_at) = (Some(Timestamp::now()), None);
        let sent = self.site.sender(self.engine, &self.log.tag).send(request, &mut self.jar, timeout).await;
        trace.latencies.push(start.at.elapsed());
        let answered = sent.or_else(|unanswered| stand_in(step, checks, request.protocol(), unanswered))?;
        trace.answered_at = Some(Timestamp::now());
        let Answered { response, was_redirected, .. } = &*trace.answered.insert(answered);
        let view = View::of_response(response, request.protocol().of_response());
        let keys = Check::keys_needed_by(checks).filter(|_| step.captures.is_empty());
        let view = view.narrowed_to(&keys.unwrap_or_default());
        trace.deviations = judge::response(checks, response, &view, &step.span)?;
        if let (Some(first), true) = (trace.deviations.first_mut(), was_redirected) {
            first.hints.push("this is the answer after a redirect; `redirects: false` stops before it".to_owned());
        }
        trace.deviations.extend(self.breaches(request, (!was_redirected).then_some(response)));
        // A failed step captures too, since cleanup may need what it made.
        let has_failed = !trace.deviations.is_empty();
        for capture in &step.captures {
            match judge::capture(capture, Some(&view), &mut self.scope) {
                _ if has_failed => {}
                captured => trace.deviations.extend(captured?),
            }
        }
        let quiet = Interval::fill_if_set(&step.quiet, &self.scope)?;
        if step.calls.is_empty() {
            self.stay_for_quiet(quiet).await;
            return Ok(());
        }
        match CallWindow::open(&step.calls, start, &self.scope, &self.site.seams) {
            // It may lack a variable that the failure kept from being captured.
            Err(_) if !trace.deviations.is_empty() => Ok(()),
            Ok(mut ledger) if !trace.deviations.is_empty() => {
                ledger.is_cut_short = true;
                trace.ledger.insert(ledger).read(&self.log);
                Ok(())
            }
            opened => {
                let ledger = trace.ledger.insert(opened?);
                self.await_calls(ledger, is_last).await;
                self.stay_for_quiet(quiet).await;
                ledger.read(&self.log);
                trace.deviations = self.capture_from_calls(&step.calls, ledger, timeout).await?;
                Ok(())
            }
        }
    }

    /// Those of an exchange with a process that has a contract.
    fn breaches(&self, request: &Request, response: Option<&Response>) -> Vec<DeviationRecord> {
        let Request::Http { outgoing, breaks_contract, .. } = request else { return Vec::new() };
        let mut processes = self.site.instance.processes.iter().filter(|it| it.spec.contract.is_some());
        let Some(Process { id, contract: Some(contract), .. }) =
            processes.find(|it| it.is_at(&outgoing.url)).map(|it| &it.spec)
        else {
            return Vec::new();
        };
        let mut headers = outgoing.headers.clone();
        self.site.instance.add_headers(&outgoing.url, &mut headers, false);
        let cookies =
            self.jar.get_request_values(&outgoing.url).flat_map(|(name, it)| format!("{name}={it}").try_into());
        cookies.for_each(|cookie| _ = headers.append(COOKIE, cookie));
        let head = RequestHead::new(
            outgoing.method.clone(),
            &outgoing.url[Position::BeforePath..Position::AfterQuery],
            (&headers).into(),
        );
        let (field, headline) = (format!("{}.contract", id.name), format!("{} {}", head.method, head.path()));
        let breaches = contract.check(&head, &Body::whole(outgoing.body.clone()), response).into_iter();
        let unexcused = breaches.filter(|breach| !(*breaks_contract && breach.side == Side::Request));
        unexcused.map(|breach| judge::breach(breach, &field, &headline, (true, &id.name))).collect()
    }

    pub(super) async fn await_calls(&self, ledger: &mut CallWindow, is_last: bool) {
        let instance = &self.site.instance;
        let goes_by_time = |id: &str| {
            instance.router.goes_by_time()
                || instance.environment.services.iter().any(|it| it.id.name == id && it.attributes_by_time)
        };
        loop {
            let changed = self.log.changed();
            ledger.read(&self.log);
            let Some(end) = ledger.open_until(goes_by_time, is_last) else { return };
            let _ = tokio::time::timeout_at(end.into(), changed).await;
        }
    }

    async fn stay_for_quiet(&self, quiet: Option<Duration>) {
        while let Some(quiet) = quiet
            && (tokio::time::timeout(quiet, self.log.changed()).await.is_ok()
                || self.log.since(0).iter().any(|call| call.released.get().is_none()))
        {}
    }

    /// Each entry's captures read the first call that matched it.
    pub(super) async fn capture_from_calls(
        &mut self,
        checks: &CallChecks,
        ledger: &CallWindow,
        timeout: Duration,
    ) -> Result<Vec<DeviationRecord>, Diagnostic> {
        let (mut deviations, deadline) = (Vec::new(), Instant::now() + timeout);
        for (entry, tally) in checks.entries.iter().zip(&ledger.tallies).filter(|(_, tally)| tally.is_met()) {
            for capture in &entry.captures {
                while let Some(call) = &tally.first
                    && if capture.from_request { call.body.get().is_none() } else { call.outcome.get().is_none() }
                    && tokio::time::timeout_at(deadline.into(), self.log.changed()).await.is_ok()
                {}
                let view = tally.first.as_ref().and_then(|call| match capture.from_request {
                    true => Some(call.request().matched_by(&tally.pattern.route)),
                    false => Some(View::of_response(call.response()?, call.protocol.of_response())),
                });
                deviations.extend(judge::capture(capture, view.as_ref(), &mut self.scope)?);
            }
        }
        Ok(deviations)
    }
}

/// A gRPC call without an answer has a status too, but that counts as an answer only for a step that expects it.
fn stand_in(
    step: &Step,
    checks: &[Check],
    protocol: Protocol,
    Unanswered { cause, code }: Unanswered,
) -> Result<Answered, Diagnostic> {
    let headers = Headers::from(&crate::protocol::grpc::status(code, &cause));
    let response = Response { status: Status::Grpc(code), headers, body: Body::default(), elapsed: Duration::ZERO };
    let view = View::of_response(&response, Encoding::Grpc(protocol.method().map(|method| method.output())));
    let is_expected =
        checks.iter().any(|check| matches!(check.subject, Subject::Status) && check.answer(&view) == MatchResult::Yes);
    match &step.action {
        Action::Grpc(_) if is_expected => {}
        Action::Grpc(grpc) if grpc.unreachable_is_status && code == Code::UNAVAILABLE => {}
        _ if code == Code::DEADLINE_EXCEEDED => {
            return Err(step
                .span
                .error(cause)
                .help("its `timeout`, or `request_timeout` in seamtest.toml, allows more"));
        }
        _ => return Err(step.span.error(cause)),
    }
    Ok(Answered { response, stderr: Body::default(), was_redirected: false })
}
