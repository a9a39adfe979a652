//! One attempt at one test: its steps, its cleanup, and the summary of both.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::afterlife::Afterlife;
use super::case::root_of;
use super::ledger::{Ledger, Mark};
use super::record::Recorder;
use super::site::Site;
use super::step::Trace;
use super::{Engine, expected, judge};
use crate::environment::{Call, Failure, Fixtures, Journal};
use crate::mask::Secrets;
use crate::model::{Attempt, Capture, Deviation, Fixture, Step, Summary, Test, Verdict, new_id};
use crate::protocol::CookieStore;
use crate::source::Diagnostic;
use crate::template::Scope;

/// A process that crashes drops its connections a moment before its exit is known.
const NEWS_OF_DEATH: Duration = Duration::from_millis(50);

pub struct Trial<'a> {
    pub(super) engine: &'a Engine<'a>,
    pub(super) site: &'a Site,
    test: &'a Test,
    pub(super) scope: Scope,
    pub(super) jar: CookieStore,
    /// Both are replaced for the cleanup, whose calls count in no check.
    pub(super) tag: String,
    pub(super) journal: Arc<Journal>,
}

pub struct Ended {
    pub attempt: Attempt,
    pub scope: Scope,
    pub afterlife: Afterlife,
    pub secrets: Secrets,
}

/// What a trial has found so far, unmasked.
#[derive(Default)]
struct Findings<'a> {
    traces: Vec<Trace<'a>>,
    /// For `calls` at the top of the test.
    ledger: Option<Ledger>,
    deviations: Vec<Deviation>,
    failure: Option<Failure>,
    skip_reason: Option<String>,
    notes: Vec<String>,
    calls: Vec<Arc<Call>>,
}

impl<'a> Trial<'a> {
    pub fn new(engine: &'a Engine<'a>, site: &'a Site, test: &'a Test, scope: Scope, tag: String) -> Self {
        let journal = Arc::new(Journal::new(test.identity.name.clone(), Arc::default()));
        Self { engine, site, test, scope, jar: CookieStore::default(), tag, journal }
    }

    pub async fn run(mut self) -> Ended {
        let (started_at, mut found) = (Timestamp::now(), Findings::default());
        let logs: Vec<_> = self
            .site
            .instance
            .processes
            .iter()
            .map(|it| it.child.get().map_or(0, |child| child.log.position()))
            .collect();
        let mut afterlife = Afterlife::of_journal(&self.journal, &Secrets::default());
        self.announce();
        self.guard_steps(&mut found).await;
        self.judge_calls(&mut found);
        afterlife.ledgers =
            found.traces.iter_mut().flat_map(|trace| trace.ledger.take()).chain(found.ledger.take()).collect();
        if !self.test.cleanup.is_empty() {
            let own = Box::pin(self.clean_up(&mut found)).await;
            afterlife.journals.push(std::mem::replace(&mut self.journal, own));
            self.site.instance.switchboard.make_current(&self.journal);
        }
        afterlife.ended = Some(Instant::now());
        if found.failure.is_none() && !self.site.instance.services.is_empty() {
            found.failure = afterlife.doubt(&self.site.instance.switchboard.strays()).map(Failure::from);
        }
        afterlife.ledgers.iter_mut().flat_map(|ledger| &mut ledger.tallies).for_each(|tally| tally.first = None);
        let open = found.calls.iter().filter(|call| call.outcome.get().is_none());
        afterlife.open_calls = open.map(|call| (call.clone(), call.trouble.get().is_some())).collect();
        afterlife.secrets = self.secrets(&found);

        self.engine.secrets.borrow_mut().remember(&afterlife.secrets);
        let summary = Box::new(self.summary(found, &self.engine.secrets.borrow().with(&afterlife.secrets), &logs));
        let attempt = Attempt { started_at, finished_at: Timestamp::now(), status: summary.verdict(), summary };
        Ended { attempt, scope: self.scope, secrets: afterlife.secrets.clone(), afterlife }
    }

    fn announce(&self) {
        if !self.site.instance.services.is_empty() {
            self.site.instance.switchboard.open(&self.tag, &self.journal);
        }
    }

    /// Runs the steps until they end, or the time, a process or the user's patience does.
    async fn guard_steps(&mut self, found: &mut Findings<'a>) {
        let (engine, site, test) = (self.engine, self.site, self.test);
        let limit = test.timeout.unwrap_or(engine.options.test_timeout);
        let (mut problem, mut death) = (None, None);
        tokio::select! {
            biased;
            () = std::future::ready(()), if test.steps.is_empty() => return,
            failure = site.instance.death() => death = Some(failure),
            () = engine.interrupted() => problem = Some(Diagnostic::error("the run was interrupted")),
            ended = self.run_steps(found) => problem = ended.err(),
            () = tokio::time::sleep(limit) => problem = Some(test.span.error(format!("the test took longer than {limit:?}"))),
        }
        let got_no_answer = found.traces.last().is_some_and(|trace| trace.sends > 0 && trace.answered.is_none());
        if got_no_answer && death.is_none() && !site.instance.processes.is_empty() {
            death = tokio::time::timeout(NEWS_OF_DEATH, site.instance.death()).await.ok();
        }
        match death {
            Some(failure) if !site.lose(&failure) => found.skip_reason = Some(failure.problem.message),
            death => found.failure = death.or(problem.map(Failure::from)),
        }
    }

    async fn run_steps(&mut self, found: &mut Findings<'a>) -> Result<(), Diagnostic> {
        let (test, start) = (self.test, Mark::now(&self.journal));
        self.site.seams.check_calls(test)?;
        for (number, step) in test.steps.iter().enumerate() {
            if number == 0 || test.steps[number - 1].all_captures().next().is_some() {
                self.bind_fixtures(&test.steps[number..])?;
            }
            if let Some(earlier) = found.traces.last_mut().and_then(|trace| trace.ledger.as_mut()) {
                earlier.close(Mark::now(&self.journal));
            }
            let trace = found.traces.push_mut(Trace::new(step, false));
            self.run_step(trace, number + 1 == test.steps.len()).await?;
            let has_failed =
                trace.has_deviated() || self.journal.since(0).iter().any(|call| call.trouble.get().is_some());
            (trace.status, trace.finished_at) =
                (if has_failed { Verdict::Failed } else { Verdict::Passed }, Some(Timestamp::now()));
            if has_failed {
                return Ok(());
            }
        }
        if !test.calls.is_empty() {
            let ledger = found.ledger.insert(Ledger::open(&test.calls, start, &self.scope, &self.site.seams)?);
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
            self.journal
                .script
                .set_own(&service.name, Fixtures::bind(ready, &self.scope, self.site.seams.schema(service)?)?);
        }
        Ok(())
    }

    /// Puts the deviations in their order: the answer's, the misses by service, and then the counts.
    fn judge_calls(&self, found: &mut Findings) {
        let (journal, instance) = (&self.journal, &self.site.instance);
        let of_answers: Vec<_> =
            found.traces.iter_mut().flat_map(|trace| std::mem::take(&mut trace.deviations)).collect();
        let is_broken_off = found.failure.is_some() || found.skip_reason.is_some();
        let (mut of_counts, mut blindness) = (Vec::new(), None);
        for ledger in found.traces.iter_mut().flat_map(|trace| &mut trace.ledger).chain(&mut found.ledger) {
            ledger.is_cut_short |= is_broken_off;
            ledger.read(journal);
            of_counts.extend(ledger.deviations(|tally| ledger.explain(tally, journal, &instance.switchboard)));
            blindness = blindness.or_else(|| ledger.blindness());
        }
        let calls = journal.drain();
        let by_service =
            instance.services.iter().flat_map(|service| calls.iter().filter(|call| *call.service == *service.id()));
        found.deviations.splice(..0, [of_answers, judge::misses(by_service), of_counts].concat());
        let problem = journal.overflow().map(Diagnostic::error).or_else(|| judge::breakage(&calls)).or(blindness);
        found.failure = found.failure.take().or(problem.map(Failure::from));
        found.calls.extend(calls);
    }

    /// Every step runs, whatever came of those before it. Gives the test's own journal back.
    async fn clean_up(&mut self, found: &mut Findings<'a>) -> Arc<Journal> {
        let journal = Arc::new(Journal::new(self.journal.owner.clone(), self.journal.script.clone()));
        let own = std::mem::replace(&mut self.journal, journal);
        self.tag = new_id();
        self.announce();
        let (test, mut cleanup) = (self.test, Findings::default());
        let could_be_set = |name: &str| {
            [&test.steps, &test.cleanup, &self.site.instance.environment.setup]
                .iter()
                .any(|it| is_captured_by(it, name))
        };
        for step in &test.cleanup {
            let used = self
                .scope
                .reach(&step.uses)
                .into_iter()
                .filter(|used| !used.has_default() && !self.scope.defines(&used.name));
            if let Some(unset) = used.into_iter().find(|used| could_be_set(&used.name)) {
                found.notes.push(format!(
                    "the cleanup step at {} was passed over, since `{}` was never set",
                    step.span, unset.name
                ));
                continue;
            }
            let trace = cleanup.traces.push_mut(Trace::new(step, true));
            match self.run_step(trace, false).await {
                Ok(()) => trace.status = if trace.has_deviated() { Verdict::Failed } else { Verdict::Passed },
                Err(problem) => _ = cleanup.failure.get_or_insert(problem.into()),
            }
            trace.finished_at = Some(Timestamp::now());
            trace.ledger.iter_mut().for_each(|ledger| ledger.close(Mark::now(&self.journal)));
        }
        self.judge_calls(&mut cleanup);
        found.absorb(cleanup);
        own
    }

    fn secrets(&self, found: &Findings) -> Secrets {
        let mut secrets = self.site.secrets.clone();
        secrets.extend(self.scope.secrets());
        found.traces.iter().for_each(|trace| trace.teach(&mut secrets));
        for call in &found.calls {
            secrets.learn(&call.head.headers);
            call.response().into_iter().for_each(|response| secrets.learn(&response.headers));
        }
        secrets
    }

    /// `logs` are the positions that the processes' logs had at the start.
    fn summary(&self, mut found: Findings, secrets: &Secrets, logs: &[usize]) -> Summary {
        let is_bad = found.failure.is_some() || !found.deviations.is_empty();
        let recorder = if is_bad { Recorder::of_failure(secrets) } else { Recorder::of_pass(secrets) };
        let mut summary = found.failure.map(|failure| recorder.failure(failure)).unwrap_or_default();
        if is_bad && summary.logs.is_empty() {
            let excerpts =
                self.site.instance.processes.iter().zip(logs).flat_map(|(process, &start)| process.log_since(start));
            summary.logs = excerpts.map(|excerpt| recorder.log(excerpt)).collect();
        }
        let unpassed = found.traces.iter().find(|trace| trace.status != Verdict::Passed && is_bad);
        if let Some(decisive) = unpassed.or_else(|| found.traces.iter().rfind(|trace| !trace.is_cleanup)) {
            (summary.request, summary.response) = recorder.messages(decisive);
            summary.expect = recorder.map(expected::record(decisive));
        }
        found
            .calls
            .sort_by_key(|call| call.outcome.get().map_or(Instant::now(), |outcome| call.arrived + outcome.elapsed));
        let has_several_steps = found.traces.len() > 1;
        let own =
            self.test.steps.iter().chain(&self.test.cleanup).flat_map(Step::all_captures).map(|capture| &capture.name);
        let captures = own.flat_map(|name| {
            Some((name.clone(), recorder.value(self.scope.captured().get(name)?.value.as_constant()?)))
        });
        Summary {
            calls: found.calls.iter().map(|call| recorder.call(call, false)).collect(),
            deviations: found.deviations.into_iter().map(|deviation| recorder.deviation(deviation)).collect(),
            skip_reason: found.skip_reason,
            steps: found.traces.iter().map(|trace| recorder.step(trace, has_several_steps)).collect(),
            captures: captures.collect(),
            notes: found.notes.into_iter().map(|note| secrets.text(note)).collect(),
            ..summary
        }
    }
}

impl Findings<'_> {
    /// A failed cleanup fails a test that had passed. After any other end it is only noted, so that the cause stays first.
    fn absorb(&mut self, cleanup: Self) {
        if self.failure.is_none() && self.deviations.is_empty() && self.skip_reason.is_none() {
            (self.failure, self.deviations) = (cleanup.failure, cleanup.deviations);
        } else {
            let deviations = cleanup.deviations.iter().map(Deviation::in_one_line);
            let causes = cleanup.failure.into_iter().map(|failure| failure.problem.message).chain(deviations);
            self.notes.extend(causes.map(|cause| format!("the cleanup failed too: {cause}")));
        }
        self.traces.extend(cleanup.traces);
        self.calls.extend(cleanup.calls);
    }
}

fn is_captured_by(steps: &[Step], name: &str) -> bool {
    steps
        .iter()
        .flat_map(Step::all_captures)
        .flat_map(Capture::names)
        .any(|captured| captured == name || captured == root_of(name))
}
