//! One case: what it gets from its session, its attempts, and what it leaves for later cases.

mod attempt;
mod ended;
mod secret_captures;
mod session;
mod summary;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use attempt::{AttemptRunner, TrialObservations};
pub use ended::EndedAttempt;
use futures_util::future::join_all;
use jiff::Timestamp;
pub use session::Sessions;
use session::Skip;
pub use summary::AttemptOutcome;

use super::engine::Engine;
use super::evidence::EvidenceBuilder;
use super::running::RunningEnvironment;
use super::watched::WatchedAttempt;
use crate::environment::RunningProcess;
use crate::judge::RunError;
use crate::model::{Attempt, Event, Summary, Verdict, new_tag};
use crate::seam::CallLog;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// A case whose verdict is known, and whose evidence has yet to be made.
pub struct FinishedCase<'a> {
    pub index: usize,
    pub outcome: AttemptOutcome<'a>,
    earlier_attempts: Vec<Attempt>,
    /// Their counts no longer matter, but a late miss does.
    earlier_logs: Vec<Arc<CallLog>>,
}

/// `None` for one that is skipped or refused.
pub async fn run<'a>(
    engine: &'a Engine<'a>,
    sessions: &Sessions,
    environment: &'a RunningEnvironment,
    index: usize,
    not_before: Option<Instant>,
) -> Option<Box<FinishedCase<'a>>> {
    let case = &engine.plan.cases[index];
    let mut scope = environment.scope(engine.plan, &case.layers());
    let skip = sessions.reason_to_skip(engine.plan, case, &scope, |other| engine.verdict(other));
    if skip.is_some() || case.refusal.is_some() {
        // The case before it is told first.
        tokio::task::yield_now().await;
        finish_unrun(engine, sessions, index, skip);
        return None;
    }
    if let Some(start) = not_before {
        tokio::time::sleep_until(start.into()).await;
    }
    engine.emit(Event::Started(index, Timestamp::now()));
    let retries = case.test.retries.unwrap_or(engine.options.retries) as usize;
    let mut earlier_attempts = Vec::new();
    let mut earlier_logs = Vec::new();
    let mut tag = engine.execution_id(index).to_owned();
    let mut backoff = FIRST_BACKOFF;
    loop {
        let earlier_test = environment.last_test.lock().replace(case.test.identity.name.clone());
        let mut runner = AttemptRunner::of_test(engine, environment, &case.test, scope, tag);
        runner.join(sessions, case);
        let watch = engine.options.is_for_a_sweep.then(|| runner.probe(None));
        runner.run(&[]).await;
        let watched = watch.map(|watch| WatchedAttempt { case: index, watch, steps: runner.take_sent_steps() });
        let mut outcome = runner.into_outcome();
        outcome.ended.earlier_test = earlier_test;
        if outcome.has_met_a_server_error() {
            Box::pin(join_all(environment.instance.processes.iter().map(RunningProcess::finishes_printing))).await;
        } else if outcome.verdict().is_bad() {
            // What a process printed before it answered is read meanwhile.
            tokio::task::yield_now().await;
        }
        let verdict = outcome.verdict();
        let may_retry = earlier_attempts.len() < retries && !engine.is_interrupted() && environment.is_usable();
        if !(verdict.is_bad() && outcome.has_sent() && may_retry) {
            outcome.hand_over(sessions, case);
            if verdict == Verdict::Passed {
                engine.watched_attempts.borrow_mut().extend(watched);
                environment.instance.router.watch_untagged_until(outcome.ended.seen.last_deadline());
            } else {
                sessions.lose_captures(case, index, index);
            }
            engine.set_verdict(index, verdict);
            return Some(Box::new(FinishedCase { index, outcome, earlier_attempts, earlier_logs }));
        }
        earlier_attempts.push(outcome.take_attempt());
        earlier_logs.append(&mut outcome.ended.logs);
        tokio::time::sleep(backoff).await;
        backoff = LONGEST_BACKOFF.min(backoff * 2);
        scope = environment.scope(engine.plan, &case.layers());
        // A late call of this attempt must not count in the next.
        tag = new_tag();
    }
}

/// Ends a case as skipped, or else with the problem that validation found in it.
pub fn finish_unrun(engine: &Engine, sessions: &Sessions, index: usize, skip: Option<Skip>) {
    let case = &engine.plan.cases[index];
    sessions.lose_captures(case, index, skip.as_ref().map_or(index, |skip| skip.culprit));
    let summary = match (skip, case.refusal.as_deref()) {
        (Some(Skip { reason, culprit }), _) => {
            let skipped_for = vec![engine.execution_id(culprit).to_owned()];
            Summary { skip_reason: Some(reason), skipped_for, ..Summary::default() }
        }
        (None, refusal) => {
            let error = refusal.cloned().map_or(RunError::StepsNotRun, RunError::Stopped);
            EvidenceBuilder::new(&engine.secrets.borrow(), Verdict::Error).error(&error)
        }
    };
    engine.finish_unrun(index, summary);
}

impl FinishedCase<'_> {
    /// Makes the evidence, and gives what a late call could still count against.
    pub fn report(self, engine: &Engine) -> EndedAttempt {
        let Self { index, mut outcome, earlier_attempts: mut attempts, earlier_logs } = self;
        attempts.push(outcome.take_attempt());
        let is_provisional = outcome.ended.is_provisional();
        engine.emit(Event::Finished { case: index, attempts, is_provisional });
        outcome.ended.retried_logs = earlier_logs;
        outcome.ended
    }
}
