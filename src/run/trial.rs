//! One attempt at one test: its steps and its cleanup.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Engine;
use super::afterlife::EndedAttempt;
use super::findings::Observations;
use super::ledger::{CallWindow, LogPosition};
use super::site::RunningEnvironment;
use super::step::{Reusable, StepRun};
use crate::environment::{CallLog, EnvironmentError, Fixtures};
use crate::model::{Attempt, Capture, Fixture, Recordings, Step, Summary, Test, Verdict, new_tag};
use crate::protocol::CookieStore;
use crate::source::Diagnostic;
use crate::template::Scope;
use crate::template::root_of;

/// A process that crashes drops its connections a moment before its exit is known.
const NEWS_OF_DEATH: Duration = Duration::from_millis(50);

pub struct AttemptRunner<'a> {
    pub(super) engine: &'a Engine<'a>,
    pub(super) site: &'a RunningEnvironment,
    test: &'a Test,
    pub(super) scope: Scope,
    pub(super) jar: CookieStore,
    /// Replaced for the cleanup, whose calls count in no check.
    pub(super) log: Arc<CallLog>,
    /// For its first steps, or none. Under load they spare filling the same placeholders again.
    pub(super) reusable: &'a [Reusable],
}

/// What a trial did, before any evidence is made of it.
pub struct AttemptOutcome<'a> {
    pub found: Observations<'a>,
    pub afterlife: EndedAttempt,
    started_at: Timestamp,
    finished_at: Timestamp,
    log_starts: Vec<usize>,
}

pub struct Ended {
    pub attempt: Attempt,
    pub scope: Scope,
    pub afterlife: EndedAttempt,
}

impl<'a> AttemptRunner<'a> {
    pub fn new(
        engine: &'a Engine<'a>,
        site: &'a RunningEnvironment,
        test: &'a Test,
        scope: Scope,
        tag: String,
    ) -> Self {
        let log = Arc::new(CallLog::new(test.identity.name.clone(), tag, Arc::default()));
        Self { engine, site, test, scope, jar: CookieStore::default(), log, reusable: &[] }
    }

    pub async fn run(mut self) -> Ended {
        let performed = self.judge().await;
        self.end(performed)
    }

    /// Performs it, and holds the strays so far against it.
    pub async fn judge(&mut self) -> AttemptOutcome<'a> {
        let (mut performed, instance) = (self.perform().await, &self.site.instance);
        if performed.found.failure.is_none() && !instance.services.is_empty() {
            performed.found.failure = performed.afterlife.doubt(&instance.router.strays()).map(EnvironmentError::from);
        }
        performed
    }

    pub fn end(self, mut performed: AttemptOutcome) -> Ended {
        self.learn_secrets(&mut performed);
        let summary = Box::new(self.summary(&mut performed));
        let AttemptOutcome { started_at, finished_at, afterlife, .. } = performed;
        Ended {
            attempt: Attempt { started_at, finished_at, status: summary.verdict(), summary },
            scope: self.scope,
            afterlife,
        }
    }

    pub async fn perform(&mut self) -> AttemptOutcome<'a> {
        let (started_at, mut found) = (Timestamp::now(), Observations::default());
        let log_starts = self.site.instance.processes.iter().map(|process| process.log_position()).collect();
        let mut afterlife = EndedAttempt::of_journal(&self.log, &self.site.secrets);
        self.announce();
        self.guard_steps(&mut found).await;
        found.judge_calls(&self.log, &self.site.instance);
        let has_ledger = |trace: &&StepRun| trace.ledger.is_some();
        afterlife.last_step =
            found.traces.last().filter(has_ledger).map(|_| found.traces.iter().filter(has_ledger).count() - 1);
        afterlife.ledgers =
            found.traces.iter_mut().flat_map(|trace| trace.ledger.take()).chain(found.ledger.take()).collect();
        if !self.test.cleanup.is_empty() {
            let own = Box::pin(self.clean_up(&mut found)).await;
            afterlife.logs.push(std::mem::replace(&mut self.log, own));
            self.site.instance.router.make_current(&self.log);
        }
        afterlife.ended = Some(Instant::now());
        afterlife.ledgers.iter_mut().flat_map(|ledger| &mut ledger.tallies).for_each(|tally| tally.first = None);
        let open = found.calls.iter().filter(|call| call.outcome.get().is_none());
        afterlife.open_calls = open.map(|call| (call.clone(), call.mock_error.get().is_some())).collect();
        AttemptOutcome { found, afterlife, started_at, finished_at: Timestamp::now(), log_starts }
    }

    /// It must come before any evidence is made, by [`Self::summary`] or by the afterlife.
    pub fn learn_secrets(&self, AttemptOutcome { found, afterlife, .. }: &mut AttemptOutcome) {
        afterlife.secrets.extend(self.scope.secrets());
        found.teach(&mut afterlife.secrets);
        // The jar also has the cookies that redirects set.
        self.jar.iter_any().for_each(|it| afterlife.secrets.learn_header("cookie", &format!("={}", it.value())));
        self.engine.secrets.borrow_mut().remember(&afterlife.secrets);
        if self.engine.plan.recordings != Recordings::Replay {
            self.engine.recording_writer.borrow_mut().hide(&afterlife.secrets);
        }
    }

    /// It takes the findings away.
    pub fn summary(&self, AttemptOutcome { found, afterlife, log_starts, .. }: &mut AttemptOutcome) -> Summary {
        let secrets = self.engine.secrets.borrow().with(&afterlife.secrets);
        let logs = self.site.instance.processes.iter().zip(log_starts).flat_map(|(it, start)| it.log_since(*start));
        std::mem::take(found).into_summary(&self.scope, &secrets, logs)
    }

    fn announce(&self) {
        if !self.site.instance.services.is_empty() {
            self.site.instance.router.open(&self.log);
        }
    }

    /// Runs the steps until they end, or the time, a process or the user's patience does.
    async fn guard_steps(&mut self, found: &mut Observations<'a>) {
        let (engine, site, test) = (self.engine, self.site, self.test);
        let limit = test.timeout.unwrap_or(engine.options.test_timeout);
        let too_slow = || {
            test.span
                .error(format!("the test took longer than {limit:?}"))
                .help("its `timeout`, or `test_timeout` in seamtest.toml, allows more")
        };
        let (mut problem, mut death) = (None, None);
        tokio::select! {
            biased;
            () = std::future::ready(()), if test.steps.is_empty() => return,
            failure = site.instance.death() => death = Some(failure),
            () = engine.interrupted() => problem = Some(Diagnostic::error("the run was interrupted")),
            ended = self.run_steps(found) => problem = ended.err(),
            () = tokio::time::sleep(limit) => problem = Some(too_slow()),
        }
        let got_no_answer = found.traces.last().is_some_and(|trace| trace.sends > 0 && trace.answered.is_none());
        if death.is_none() && got_no_answer && !site.instance.processes.is_empty() {
            death = tokio::time::timeout(NEWS_OF_DEATH, site.instance.death()).await.ok();
        }
        if death.is_none() && site.instance.has_a_dead_process() {
            death = Some(site.instance.death().await);
        }
        match death {
            Some(failure) if !site.lose(&failure) => found.skip_reason = Some(failure.problem.message),
            death => found.failure = death.or(problem.map(EnvironmentError::from)),
        }
    }

    async fn run_steps(&mut self, found: &mut Observations<'a>) -> Result<(), Diagnostic> {
        let (test, start, mut earlier_calls) = (self.test, LogPosition::now(&self.log), 0);
        self.site.seams.check_calls(test)?;
        found.traces.reserve_exact(test.steps.len());
        for (number, step) in test.steps.iter().enumerate() {
            if number == 0 || test.steps[number - 1].all_captures().next().is_some() {
                self.bind_fixtures(&test.steps[number..])?;
            }
            if let Some(earlier) = found.traces.last_mut().and_then(|trace| trace.ledger.as_mut()) {
                earlier.close(LogPosition::now(&self.log));
            }
            let trace = found.traces.push_mut(StepRun::new(step, false));
            self.run_step(trace, self.reusable.get(number), number + 1 == test.steps.len()).await?;
            let calls = self.log.since(0);
            let has_failed = trace.has_deviated()
                || calls.iter().any(|call| call.mock_error.get().is_some())
                || calls.iter().skip(earlier_calls).any(|call| !call.breaches().is_empty());
            earlier_calls = calls.len();
            (trace.status, trace.finished_at) =
                (if has_failed { Verdict::Failed } else { Verdict::Passed }, Some(Timestamp::now()));
            if has_failed {
                return Ok(());
            }
        }
        if !test.calls.is_empty() {
            let ledger = found.ledger.insert(CallWindow::open(&test.calls, start, &self.scope, &self.site.seams)?);
            self.await_calls(ledger, true).await;
            found.deviations =
                self.capture_from_calls(&test.calls, ledger, self.engine.options.request_timeout).await?;
        }
        Ok(())
    }

    /// A fixture that needs what one of the `coming` steps will capture joins when that is there.
    fn bind_fixtures(&self, coming: &[Step]) -> Result<(), Diagnostic> {
        let is_awaited = |name: &str| !self.scope.defines(name) && is_captured_by(coming, name);
        let is_ready = |fixture: &Fixture| {
            !self.scope.reach(fixture.uses.iter().chain(&fixture.when_uses)).iter().any(|it| is_awaited(&it.name))
        };
        for (service, fixtures) in &self.test.fixtures {
            let ready = fixtures.iter().enumerate().filter(|(_, fixture)| is_ready(fixture));
            self.log
                .mock_state
                .set_own(&service.name, Fixtures::bind(ready, &self.scope, self.site.seams.schema(service)?)?);
        }
        Ok(())
    }

    /// Every step runs, whatever came of those before it. Gives the test's own log back.
    async fn clean_up(&mut self, found: &mut Observations<'a>) -> Arc<CallLog> {
        let log = Arc::new(CallLog::new(self.log.owner.clone(), new_tag(), self.log.mock_state.clone()));
        let own = std::mem::replace(&mut self.log, log);
        self.announce();
        let (test, mut cleanup) = (self.test, Observations::default());
        let limit = test.timeout.unwrap_or(self.engine.options.test_timeout);
        let could_be_set = |name: &str| {
            [&test.steps, &test.cleanup, &self.site.instance.environment.setup]
                .iter()
                .any(|it| is_captured_by(it, name))
        };
        for step in &test.cleanup {
            if let Some(unset) = self.scope.unset(&step.uses).into_iter().find(|used| could_be_set(&used.name)) {
                found.notes.push(format!(
                    "the cleanup step at {} was passed over, since `{}` was never set",
                    step.span, unset.name
                ));
                continue;
            }
            let trace = cleanup.traces.push_mut(StepRun::new(step, true));
            let too_slow = |_| Err(step.span.error(format!("this step took longer than {limit:?}")));
            match tokio::time::timeout(limit, self.run_step(trace, None, false)).await.unwrap_or_else(too_slow) {
                Ok(()) => trace.status = if trace.has_deviated() { Verdict::Failed } else { Verdict::Passed },
                Err(problem) => _ = cleanup.failure.get_or_insert(problem.into()),
            }
            trace.finished_at = Some(Timestamp::now());
            trace.ledger.iter_mut().for_each(|ledger| ledger.close(LogPosition::now(&self.log)));
        }
        cleanup.judge_calls(&self.log, &self.site.instance);
        found.absorb(cleanup);
        own
    }
}

fn is_captured_by(steps: &[Step], name: &str) -> bool {
    steps
        .iter()
        .flat_map(Step::all_captures)
        .flat_map(Capture::names)
        .any(|captured| captured == name || captured == root_of(name))
}
