//! What a trial has found so far, unmasked, and the summary that is made of it.

use std::sync::Arc;
use std::time::Instant;

use super::ledger::CallWindow;
use super::record::EvidenceBuilder;
use super::step::StepRun;
use super::{expected, judge};
use crate::environment::{CallLog, EnvironmentError, Instance};
use crate::mask::Secrets;
use crate::model::{Call, DeviationRecord, LogExcerpt, Step, Summary, Verdict};
use crate::source::Diagnostic;
use crate::template::Scope;

#[derive(Default)]
pub struct Observations<'a> {
    pub traces: Vec<StepRun<'a>>,
    /// For `calls` at the top of the test.
    pub ledger: Option<CallWindow>,
    pub deviations: Vec<DeviationRecord>,
    pub failure: Option<EnvironmentError>,
    pub skip_reason: Option<String>,
    pub notes: Vec<String>,
    pub calls: Vec<Arc<Call>>,
}

impl Observations<'_> {
    /// Takes the log's calls, and orders the deviations: the answers', the misses by service, then the counts.
    pub fn judge_calls(&mut self, log: &Arc<CallLog>, instance: &Instance) {
        let mut deviations: Vec<_> = self.traces.iter_mut().flat_map(|trace| trace.deviations.drain(..)).collect();
        let is_broken_off = self.failure.is_some() || self.skip_reason.is_some();
        let (mut of_counts, mut blindness) = (Vec::new(), None);
        for ledger in self.traces.iter_mut().flat_map(|trace| &mut trace.ledger).chain(&mut self.ledger) {
            ledger.is_cut_short |= is_broken_off;
            ledger.read(log);
            of_counts.extend(ledger.deviations(|tally| ledger.explain(tally, log, &instance.router)));
            blindness = blindness.or_else(|| ledger.blindness());
        }
        let calls = log.drain();
        let by_service =
            instance.services.iter().flat_map(|service| calls.iter().filter(|call| *call.service == *service.id()));
        deviations.extend(
            judge::misses(by_service)
                .into_iter()
                .chain(judge::breaches(&calls))
                .chain(of_counts)
                .chain(self.deviations.drain(..)),
        );
        self.deviations = deviations;
        let problem = log.overflow().map(Diagnostic::error).or_else(|| judge::breakage(&calls)).or(blindness);
        self.failure = self.failure.take().or(problem.map(EnvironmentError::from));
        self.calls.extend(calls);
    }

    /// A failed cleanup fails a test that had passed. Otherwise it is only noted, so that the cause stays first.
    pub fn absorb(&mut self, cleanup: Self) {
        if self.verdict() == Verdict::Passed {
            (self.failure, self.deviations) = (cleanup.failure, cleanup.deviations);
        } else {
            let deviations = cleanup.deviations.iter().map(DeviationRecord::in_one_line);
            let causes = cleanup.failure.into_iter().map(|failure| failure.problem.message).chain(deviations);
            self.notes.extend(causes.map(|cause| format!("the cleanup failed too: {cause}")));
        }
        self.traces.extend(cleanup.traces);
        self.calls.extend(cleanup.calls);
    }

    /// Shows `secrets` the credentials that went by.
    pub fn teach(&self, secrets: &mut Secrets) {
        for trace in &self.traces {
            let sent = trace.request.iter().flat_map(|request| request.headers()).flatten();
            sent.for_each(|(name, value)| {
                secrets.learn_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()))
            });
            trace.answered.iter().for_each(|answered| secrets.learn(&answered.response.headers));
        }
        for call in &self.calls {
            secrets.learn(&call.head.headers);
            call.response().into_iter().for_each(|response| secrets.learn(&response.headers));
        }
    }

    /// `logs` are those of its span. A failure that brings a log of its own keeps that.
    pub fn into_summary(mut self, scope: &Scope, secrets: &Secrets, logs: impl Iterator<Item = LogExcerpt>) -> Summary {
        let is_bad = self.verdict().is_bad();
        let recorder = if is_bad { EvidenceBuilder::of_failure(secrets) } else { EvidenceBuilder::of_pass(secrets) };
        let mut summary = self.failure.map(|failure| recorder.failure(failure)).unwrap_or_default();
        if summary.logs.is_empty() {
            summary.logs = logs.map(|excerpt| recorder.log(excerpt)).collect();
        }
        let unpassed = self.traces.iter().find(|trace| trace.status != Verdict::Passed && is_bad);
        if let Some(decisive) = unpassed.or_else(|| self.traces.iter().rfind(|trace| !trace.is_cleanup)) {
            (summary.request, summary.response) = recorder.messages(decisive);
            summary.expect = recorder.map(expected::record(decisive));
        }
        let now = Instant::now();
        self.calls.sort_by_key(|call| call.outcome.get().map_or(now, |outcome| call.arrived + outcome.elapsed));
        let captured = self.traces.iter().map(|trace| trace.step).flat_map(Step::all_captures).flat_map(|capture| {
            Some((capture.name.clone(), recorder.value(scope.captured().get(&capture.name)?.value.as_constant()?)))
        });
        Summary {
            calls: self.calls.iter().map(|call| recorder.call(call, false)).collect(),
            deviations: self.deviations.into_iter().map(|deviation| recorder.deviation(deviation)).collect(),
            skip_reason: self.skip_reason,
            steps: self.traces.iter().map(|trace| recorder.step(trace, self.traces.len() > 1)).collect(),
            captures: captured.collect(),
            notes: self.notes.into_iter().map(|note| secrets.text(note)).collect(),
            ..summary
        }
    }

    /// Of the bodies that evidence will be made of.
    pub fn size(&self) -> usize {
        let answers = self.traces.iter().flat_map(|trace| &trace.answered).map(|it| it.response.body.bytes.len());
        let requests = self.traces.iter().flat_map(|trace| &trace.request).map(|request| request.size());
        answers.chain(requests).chain(self.calls.iter().map(|call| call.size())).sum()
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self { failure: Some(_), .. } => Verdict::Error,
            Self { skip_reason: Some(_), .. } => Verdict::Skipped,
            _ if self.deviations.is_empty() => Verdict::Passed,
            _ => Verdict::Failed,
        }
    }
}
