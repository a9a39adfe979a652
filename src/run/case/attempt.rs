//! One attempt at one test: `before_each`, its steps, `after_each` and its cleanup. `setup` and `teardown` run the same way.

mod trial;

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
pub use trial::TrialObservations;

use super::ended::EndedAttempt;
use super::secret_captures::SecretCaptures;
use super::session::Sessions;
use super::summary::AttemptOutcome;
use crate::judge::{Observations, RunError, StepSequence, judge};
use crate::model::{Case, Step, Test, new_tag};
use crate::run::engine::Engine;
use crate::run::flow::{Interpreter, NEWS_OF_DEATH};
use crate::run::running::RunningEnvironment;
use crate::run::step::{Phase, Reusable, StepRunner};
use crate::seam::CallLog;
use crate::source::Diagnostic;
use crate::template::Scope;
use crate::validate;

pub struct AttemptRunner<'a> {
    test: &'a Test,
    flow: Interpreter<'a>,
    before_each: &'a [Step],
    after_each: &'a [Step],
    /// The processes that were stopped before it. `None` where it leaves them alone, or where what it does stays.
    stopped_before: Option<Vec<usize>>,
    /// That of its steps, and then that of its cleanup.
    logs: Vec<Arc<CallLog>>,
    started_at: Timestamp,
    /// Where each process's log stood at its start.
    log_starts: Vec<usize>,
}

impl<'a> AttemptRunner<'a> {
    pub fn of_test(
        engine: &'a Engine<'a>,
        environment: &'a RunningEnvironment,
        test: &'a Test,
        scope: Scope,
        tag: String,
    ) -> Self {
        let mut runner = Self::of_lifecycle(engine, environment, test, scope, tag);
        runner.add_before_each();
        runner.after_each = &environment.instance.environment.after_each;
        // In a sweep, a process can be down for a restart that is not this attempt's to undo.
        let gives_orders = environment.has_turns() && environment.instance.environment.is_disturbed_by(test);
        runner.stopped_before = gives_orders.then(|| environment.instance.stopped_processes());
        runner.flow.seen.steps.unchecked = Some(test.span.clone());
        runner
    }

    /// For `setup` and `teardown`.
    pub fn of_lifecycle(
        engine: &'a Engine<'a>,
        environment: &'a RunningEnvironment,
        test: &'a Test,
        mut scope: Scope,
        tag: String,
    ) -> Self {
        let log = Arc::new(CallLog::new(test.identity.name.clone(), tag));
        scope.short_tag = Some(log.short_tag);
        let mut steps = StepRunner::new(engine, environment, scope, log.clone());
        steps.has_cleanup = !test.cleanup.is_empty();
        let of_steps = StepSequence::new(!test.calls.is_empty());
        let seen = Box::new(Observations::new(of_steps, StepSequence::default(), steps.started));
        Self {
            test,
            flow: Interpreter::new(test, steps, seen),
            before_each: &[],
            after_each: &[],
            stopped_before: None,
            logs: vec![log],
            started_at: Timestamp::now(),
            log_starts: environment.instance.processes.iter().map(|process| process.log_position()).collect(),
        }
    }

    /// Takes what the earlier cases of its session have left.
    pub fn join(&mut self, sessions: &Sessions, case: &Case) {
        sessions.copy_captures(&mut self.flow.steps.scope, case);
        if let Some(jar) = sessions.jar_for(case) {
            self.flow.steps.jar = jar.into();
        }
    }

    pub fn add_before_each(&mut self) {
        self.before_each = &self.flow.steps.environment.instance.environment.before_each;
    }

    pub fn keep_latencies(&mut self) {
        self.flow.steps.latencies = Some(Vec::new());
    }

    /// `reusable` is for its first steps, or none. Under load it spares filling the same placeholders again.
    pub async fn run(&mut self, reusable: &[Reusable]) {
        let environment = self.flow.steps.environment;
        self.open_log(&self.logs[0]);
        let has_steps = !self.test.steps.is_empty() || !self.before_each.is_empty();
        let have_passed = has_steps && self.run_steps_until_halted(reusable).await;
        self.flow.take_calls();
        let has_more =
            [self.after_each, &self.test.invariants, &self.test.cleanup].iter().any(|steps| !steps.is_empty());
        if has_more || !self.test.calls.is_empty() || self.has_changed_processes() {
            Box::pin(self.finish(have_passed)).await;
        }
        if !self.flow.steps.sockets.is_empty() {
            Box::pin(self.flow.steps.sockets.close_all()).await;
        }
        // A process that dies in a teardown may have been told to.
        if !self.test.steps.is_empty() && !environment.instance.processes.is_empty() {
            Box::pin(self.look_for_a_death()).await;
        }
    }

    /// Judges what [`Self::run`] has observed.
    pub fn into_outcome(self) -> AttemptOutcome<'a> {
        let Interpreter { mut seen, runs, mut calls, notes, .. } = self.flow;
        let StepRunner { engine, environment, scope, jar, latencies, .. } = self.flow.steps;
        seen.ended = Some(Instant::now());
        let secret_captures = SecretCaptures::of(self.test, &scope, &environment.instance);
        calls.extend(seen.steps.calls.take_calls());
        calls.extend(seen.cleanup.calls.take_calls());
        let judgement = judge(&seen, &environment.strays_so_far());
        AttemptOutcome {
            engine,
            environment,
            ended: EndedAttempt::new(seen, judgement.verdict(), self.logs, &calls, secret_captures),
            judgement,
            scope,
            jar: jar.into_inner(),
            runs,
            latencies: latencies.unwrap_or_default(),
            calls,
            notes,
            started_at: self.started_at,
            finished_at: Timestamp::now(),
            log_starts: self.log_starts,
        }
    }

    /// From now on it gets the calls that have its tag, or none.
    fn open_log(&self, log: &Arc<CallLog>) {
        let instance = &self.flow.steps.environment.instance;
        if !instance.services.is_empty() {
            instance.router.open(log);
        }
    }

    fn open_cleanup_log(&mut self) -> Arc<CallLog> {
        if let [own] = &self.logs[..] {
            self.logs.push(Arc::new(own.for_cleanup(new_tag())));
        }
        self.open_log(&self.logs[1]);
        self.logs[1].clone()
    }

    fn time_limit(&self) -> Duration {
        self.test.timeout.unwrap_or(self.flow.steps.engine.options.test_timeout)
    }

    /// Gives whether they have passed.
    async fn run_steps_until_halted(&mut self, reusable: &[Reusable]) -> bool {
        let StepRunner { engine, environment, .. } = self.flow.steps;
        let limit = self.time_limit();
        let span = &self.test.span;
        let too_slow = || {
            span.error(format!("the test took longer than {limit:?}"))
                .help("its `timeout`, or `test_timeout` in seamtest.toml, allows more")
        };
        let halt = {
            // Pinned here, since `select!` would copy a future of this size twice.
            let steps = pin!(self.run_steps(reusable));
            tokio::select! {
                biased;
                death = environment.instance.death() => environment.blame(death),
                () = engine.interrupted() => RunError::Stopped(Diagnostic::error("the run was interrupted")),
                ended = steps => match ended {
                    Ok(have_passed) => return have_passed,
                    Err(problem) => RunError::Stopped(problem),
                },
                () = tokio::time::sleep(limit) => RunError::Stopped(too_slow()),
            }
        };
        self.flow.seen.halt = Some(halt);
        self.flow.leave_all_steps();
        false
    }

    async fn run_steps(&mut self, reusable: &[Reusable]) -> Result<bool, Diagnostic> {
        self.check_against_fetched_schemas()?;
        self.flow.bind_fixtures()?;
        if !self.before_each.is_empty() && !Box::pin(self.flow.run(Phase::BeforeEach, self.before_each, &[])).await {
            return Ok(false);
        }
        let have_passed = self.flow.run(Phase::Steps, &self.test.steps, reusable).await;
        if have_passed && !self.test.calls.is_empty() {
            Box::pin(self.flow.steps.wait_for_overall_calls(&self.test.calls, &mut self.flow.seen.steps)).await?;
        }
        Ok(have_passed)
    }

    /// All that follows the test's own steps.
    async fn finish(&mut self, have_passed: bool) {
        let limit = self.time_limit();
        self.restore_processes().await;
        if have_passed {
            self.flow.seen.steps.calls.end_own_steps();
            if !self.test.invariants.is_empty() {
                self.flow.run_invariants(true, limit).await;
            }
            self.flow.run_all(Phase::AfterEach, self.after_each, limit).await;
        }
        if have_passed
            && !self.test.calls.is_empty()
            && let Err(problem) = self.flow.steps.end_overall_calls(&self.test.calls, &mut self.flow.seen.steps).await
        {
            self.flow.seen.halt.get_or_insert(RunError::Stopped(problem));
        }
        // After a failure, `after_each` counts as cleanup, so that the first cause stays first.
        let after_each = if have_passed { &[] } else { self.after_each };
        if !after_each.is_empty() || !self.test.cleanup.is_empty() {
            self.flow.steps.log = self.open_cleanup_log();
            self.flow.is_cleaning_up = true;
            self.flow.run_all(Phase::AfterEach, after_each, limit).await;
            self.flow.run_all(Phase::Cleanup, &self.test.cleanup, limit).await;
        }
        self.restore_processes().await;
        self.flow.steps.environment.instance.router.make_current(&self.logs[0]);
    }

    fn has_changed_processes(&self) -> bool {
        let instance = &self.flow.steps.environment.instance;
        self.stopped_before.as_ref().is_some_and(|before| *before != instance.stopped_processes())
    }

    /// The calls of a process that starts again count in none of the test's checks.
    async fn restore_processes(&mut self) {
        let StepRunner { engine, environment, .. } = self.flow.steps;
        if !self.has_changed_processes() || !environment.is_usable() {
            return;
        }
        self.open_cleanup_log();
        let stopped = self.stopped_before.as_deref().unwrap_or_default();
        if let Err(failure) = environment.instance.restore(stopped, &engine.resources).await {
            self.flow.seen.halt = Some(environment.blame(failure));
        }
        environment.instance.router.make_current(&self.flow.steps.log);
    }

    /// Every test during which a process has died is an error, with the death as its cause.
    async fn look_for_a_death(&mut self) {
        let environment = self.flow.steps.environment;
        let got_no_answer = self.flow.runs.iter().any(|run| run.sends > 0 && run.answered.is_none());
        let death = match environment.instance.has_a_dead_process() {
            true => Some(environment.instance.death().await),
            false if got_no_answer && environment.instance.has_own_processes() => {
                tokio::time::timeout(NEWS_OF_DEATH, environment.instance.death()).await.ok()
            }
            false => None,
        };
        if let Some(death) = death {
            self.flow.seen.halt = Some(environment.blame(death));
        }
    }

    /// Validation could not hold the test against a schema that comes over the network.
    fn check_against_fetched_schemas(&self) -> Result<(), Diagnostic> {
        let instance = &self.flow.steps.environment.instance;
        if !instance
            .environment
            .services
            .iter()
            .flat_map(|service| &service.proto)
            .any(|proto| proto.source.is_fetched())
        {
            return Ok(());
        }
        let problems =
            validate::check_test(self.test, &instance.drivers, &self.flow.steps.engine.resources.schema_cache);
        problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)
    }
}
