//! One attempt at one test: its steps and its cleanup. `setup` and `teardown` run the same way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::ended::EndedAttempt;
use super::secret_captures::SecretCaptures;
use super::summary::AttemptOutcome;
use crate::judge::{Observations, RunError, StepSequence, judge};
use crate::model::{ActionStep, Capture, Fixture, Test, new_tag};
use crate::net::CookieStore;
use crate::run::engine::Engine;
use crate::run::running::RunningEnvironment;
use crate::run::step::{Reusable, StepRun, StepRunner};
use crate::seam::{CallLog, Fixtures};
use crate::source::Diagnostic;
use crate::template::{Scope, root_of};
use crate::validate;

/// A process that crashes drops its connections a moment before its exit is known.
const NEWS_OF_DEATH: Duration = Duration::from_millis(50);

pub struct AttemptRunner<'a> {
    test: &'a Test,
    steps: StepRunner<'a>,
    runs: Vec<StepRun<'a>>,
    seen: Observations,
    notes: Vec<String>,
}

impl<'a> AttemptRunner<'a> {
    pub fn new(
        engine: &'a Engine<'a>,
        environment: &'a RunningEnvironment,
        test: &'a Test,
        scope: Scope,
        tag: String,
    ) -> Self {
        let started = Instant::now();
        let log = Arc::new(CallLog::new(test.identity.name.clone(), tag, Arc::default()));
        let of_steps = StepSequence::new(test.steps.len(), !test.calls.is_empty());
        Self {
            test,
            steps: StepRunner { engine, environment, scope, jar: CookieStore::default(), log, started },
            runs: Vec::with_capacity(test.steps.len()),
            seen: Observations::new(of_steps, StepSequence::new(test.cleanup.len(), false), started),
            notes: Vec::new(),
        }
    }

    /// `reusable` is for its first steps, or none. Under load it spares filling the same placeholders again.
    pub async fn run(mut self, reusable: &[Reusable]) -> AttemptOutcome<'a> {
        let started_at = Timestamp::now();
        let environment = self.steps.environment;
        let log_starts = environment.instance.processes.iter().map(|process| process.log_position()).collect();
        let mut logs = vec![self.steps.log.clone()];
        self.open_log();
        if !self.test.steps.is_empty() {
            self.seen.halt = self.run_steps_until_halted(reusable).await;
        }
        self.steps.take_calls(&mut self.seen.steps);
        if !self.test.cleanup.is_empty() {
            logs.push(Box::pin(self.clean_up()).await);
        }
        // A process that dies in a teardown may have been told to.
        if !self.test.steps.is_empty() && !environment.instance.processes.is_empty() {
            Box::pin(self.look_for_a_death()).await;
        }
        self.seen.ended = Some(Instant::now());
        let StepRunner { engine, scope, jar, .. } = self.steps;
        let secret_captures = SecretCaptures::of(self.test, &scope, &environment.instance.drivers);
        let calls = [self.seen.steps.calls.take_calls(), self.seen.cleanup.calls.take_calls()].concat();
        let judgement = judge(&self.seen, &environment.strays_so_far());
        AttemptOutcome {
            engine,
            environment,
            ended: EndedAttempt::new(self.seen, judgement.verdict(), logs, &calls, secret_captures),
            judgement,
            scope,
            jar,
            runs: self.runs,
            calls,
            notes: self.notes,
            started_at,
            finished_at: Timestamp::now(),
            log_starts,
        }
    }

    fn open_log(&self) {
        let instance = &self.steps.environment.instance;
        if !instance.services.is_empty() {
            instance.router.open(&self.steps.log);
        }
    }

    fn time_limit(&self) -> Duration {
        self.test.timeout.unwrap_or(self.steps.engine.options.test_timeout)
    }

    /// Gives what stopped them from outside, if anything did.
    async fn run_steps_until_halted(&mut self, reusable: &[Reusable]) -> Option<RunError> {
        let StepRunner { engine, environment, .. } = self.steps;
        let limit = self.time_limit();
        let span = &self.test.span;
        let too_slow = || {
            span.error(format!("the test took longer than {limit:?}"))
                .help("its `timeout`, or `test_timeout` in seamtest.toml, allows more")
        };
        tokio::select! {
            biased;
            death = environment.instance.death() => Some(environment.blame(death)),
            () = engine.interrupted() => Some(RunError::Stopped(Diagnostic::error("the run was interrupted"))),
            ended = self.run_steps(reusable) => ended.err().map(RunError::Stopped),
            () = tokio::time::sleep(limit) => Some(RunError::Stopped(too_slow())),
        }
    }

    /// Every test during which a process has died is an error, with the death as its cause.
    async fn look_for_a_death(&mut self) {
        let environment = self.steps.environment;
        let got_no_answer = self.runs.iter().any(|run| run.sends > 0 && run.answered.is_none());
        let death = match environment.is_usable() {
            false => Some(environment.instance.death().await),
            true if got_no_answer && environment.instance.has_own_processes() => {
                tokio::time::timeout(NEWS_OF_DEATH, environment.instance.death()).await.ok()
            }
            true => None,
        };
        if let Some(death) = death {
            self.seen.halt = Some(environment.blame(death));
        }
    }

    async fn run_steps(&mut self, reusable: &[Reusable]) -> Result<(), Diagnostic> {
        let test = self.test;
        self.check_against_fetched_schemas()?;
        for (number, step) in test.steps.iter().enumerate() {
            if number == 0 || test.steps[number - 1].all_captures().next().is_some() {
                self.bind_fixtures(&test.steps[number..])?;
            }
            let seen = &mut self.seen.steps;
            seen.begin_step(None);
            let run = self.runs.push_mut(StepRun::new(step, number, number + 1 == test.steps.len()));
            let result = self.steps.run(run, seen, reusable.get(number).unwrap_or(&None)).await;
            run.finished_at = Some(Timestamp::now());
            self.steps.take_calls(seen);
            seen.end_step(number, result);
            if !seen.may_go_on() {
                return Ok(());
            }
        }
        if !test.calls.is_empty() {
            Box::pin(self.steps.watch_overall_calls(&test.calls, &mut self.seen.steps)).await?;
        }
        Ok(())
    }

    /// Validation could not hold the test against a schema that comes over the network.
    fn check_against_fetched_schemas(&self) -> Result<(), Diagnostic> {
        let instance = &self.steps.environment.instance;
        if !instance
            .environment
            .services
            .iter()
            .flat_map(|service| &service.proto)
            .any(|proto| proto.source.is_fetched())
        {
            return Ok(());
        }
        let problems = validate::check_test(self.test, &instance.drivers, &self.steps.engine.resources.schema_cache);
        problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)
    }

    /// A fixture that needs what one of the `coming` steps will capture joins when that is there.
    fn bind_fixtures(&mut self, coming: &[ActionStep]) -> Result<(), Diagnostic> {
        let StepRunner { scope, environment, log, .. } = &self.steps;
        let is_awaited = |name: &str| !scope.defines(name) && is_captured_by(coming, name);
        let is_ready = |fixture: &Fixture| {
            !scope.reach(fixture.uses.iter().chain(&fixture.when_uses)).iter().any(|used| is_awaited(&used.name))
        };
        self.seen.own_fixtures.clear();
        for (service, fixtures) in &self.test.fixtures {
            let ready = fixtures.iter().enumerate().filter(|(_, fixture)| is_ready(fixture));
            let bound = Fixtures::bind(ready, scope, environment.instance.drivers.driver(service)?)?;
            self.seen.own_fixtures.extend(bound.patterns().map(|when| (service.name.clone(), when.clone())));
            log.mock_state.set_own(&service.name, bound);
        }
        Ok(())
    }

    /// Every step runs, whatever came of those before it. Gives the log of its calls.
    async fn clean_up(&mut self) -> Arc<CallLog> {
        let test = self.test;
        let own_log = self.steps.log.clone();
        self.steps.log = Arc::new(CallLog::new(own_log.owner.clone(), new_tag(), own_log.mock_state.clone()));
        self.open_log();
        let limit = self.time_limit();
        let setup = &self.steps.environment.instance.environment.setup;
        let could_be_set =
            |name: &str| [&test.steps, &test.cleanup, setup].iter().any(|steps| is_captured_by(steps, name));
        let seen = &mut self.seen.cleanup;
        for (number, step) in test.cleanup.iter().enumerate() {
            if let Some(unset) = self.steps.scope.unset(&step.uses).into_iter().find(|used| could_be_set(&used.name)) {
                self.notes.push(format!(
                    "the cleanup step at {} was passed over, since `{}` was never set",
                    step.span, unset.name
                ));
                seen.exclude_step();
                continue;
            }
            seen.begin_step(None);
            let run = self.runs.push_mut(StepRun::new(step, number, false));
            run.is_cleanup = true;
            let result = tokio::time::timeout(limit, self.steps.run(run, seen, &None)).await;
            run.finished_at = Some(Timestamp::now());
            self.steps.take_calls(seen);
            seen.end_step(
                number,
                result.unwrap_or_else(|_| Err(step.span.error(format!("this step took longer than {limit:?}")))),
            );
        }
        let cleanup_log = std::mem::replace(&mut self.steps.log, own_log);
        self.steps.environment.instance.router.make_current(&self.steps.log);
        cleanup_log
    }
}

fn is_captured_by(steps: &[ActionStep], name: &str) -> bool {
    let mut captured = steps.iter().flat_map(ActionStep::all_captures).flat_map(Capture::names);
    captured.any(|captured| captured == name || captured == root_of(name))
}
