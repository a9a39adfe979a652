//! What is kept of an attempt, so that it can be judged again once no more calls can come.

use std::sync::Arc;

use super::secret_captures::SecretCaptures;
use crate::judge::{Judgement, Observations, judge, judge_calls};
use crate::model::{Call, Revision, Strays, Summary, Verdict};
use crate::run::engine::Engine;
use crate::run::evidence::{self, EvidenceBuilder};
use crate::seam::{CallLog, CallRouter};

pub struct EndedAttempt {
    pub seen: Box<Observations>,
    /// As it was last judged.
    pub verdict: Verdict,
    /// That of its steps, and then that of its cleanup.
    pub logs: Vec<Arc<CallLog>>,
    /// Those of the attempts before it.
    pub retried_logs: Vec<Arc<CallLog>>,
    /// The test that ran just before on the same copy of the environment.
    pub earlier_test: Option<String>,
    /// The values of its secret variables.
    pub(super) secrets: Vec<String>,
    secret_captures: SecretCaptures,
    /// The calls that had no answer yet when it ended.
    open_calls: Vec<Arc<Call>>,
}

/// An attempt's final judgement, and the calls that its evidence lacks.
pub struct Review {
    pub judgement: Judgement,
    pub late_calls: Vec<Arc<Call>>,
    /// Whether the evidence so far is out of date.
    pub has_news: bool,
}

impl EndedAttempt {
    pub(super) fn new(
        seen: Box<Observations>,
        verdict: Verdict,
        logs: Vec<Arc<CallLog>>,
        calls: &[Arc<Call>],
        secret_captures: SecretCaptures,
    ) -> Self {
        let open_calls = calls.iter().filter(|call| !call.has_ended()).cloned().collect();
        Self {
            seen,
            verdict,
            logs,
            retried_logs: Vec::new(),
            earlier_test: None,
            secrets: Vec::new(),
            secret_captures,
            open_calls,
        }
    }

    pub fn name(&self) -> &str {
        self.logs.first().map_or("", |log| &log.owner)
    }

    /// Whether its pass rests on calls that could still come.
    pub fn is_provisional(&self) -> bool {
        self.verdict == Verdict::Passed && self.seen.has_open_windows()
    }

    /// Judges it for the last time. From now on, its tags are foreign ones.
    pub fn review(&mut self, router: &CallRouter, strays: &Strays) -> Review {
        for log in self.logs.iter().chain(&self.retried_logs) {
            router.close(log);
        }
        let mut late_calls = Vec::new();
        for (log, sequence) in self.logs.iter().zip([&mut self.seen.steps, &mut self.seen.cleanup]) {
            sequence.calls.add(log.take());
            sequence.has_overflowed = log.has_overflowed();
            late_calls.extend(sequence.calls.take_calls());
        }
        if self.seen.last_deadline().is_some() {
            self.seen.calls_of_later_tests =
                router.watched_calls_outside(&[&self.logs[..], &self.retried_logs].concat());
        }
        let mut judgement = judge(&self.seen, strays);
        let of_retried: Vec<_> = self.retried_logs.iter().flat_map(|log| log.take()).collect();
        judgement.add(judge_calls(&of_retried));
        late_calls.extend(of_retried);
        let has_news = judgement.verdict() != self.verdict || !late_calls.is_empty() || !self.open_calls.is_empty();
        Review { judgement, late_calls, has_news }
    }

    pub fn revision(&self, engine: &Engine, review: &Review) -> Revision {
        self.collect_secrets(engine, &[&self.open_calls[..], &review.late_calls].concat());
        engine.warn(&review.judgement.warnings);
        let status = review.judgement.verdict();
        let secrets = engine.secrets.borrow();
        let evidence = EvidenceBuilder::new(&secrets, status);
        let open = self.open_calls.iter().map(|call| evidence.call(call, false));
        let calls = open.chain(review.late_calls.iter().map(|call| evidence.call(call, true))).collect();
        let findings = Summary { calls, ..evidence.judgement(&review.judgement, self.earlier_test.as_deref()) };
        Revision { status, step_statuses: self.seen.step_verdicts(), findings }
    }

    pub(super) fn collect_secrets(&self, engine: &Engine, calls: &[Arc<Call>]) {
        engine.hide(&self.secrets);
        engine.hide(&self.secret_captures.values_in(calls));
        evidence::collect_secrets(&mut engine.secrets.borrow_mut(), calls);
    }
}
