//! Makes evidence of what happened. Everything passes here on its way out: first masked, then cut to size.

mod expected;
mod messages;

use std::sync::Arc;

use jiff::Timestamp;

use super::step::{Phase, StepRun};
use crate::judge::{Deviation, Judgement, RunError};
use crate::limits;
use crate::mask::Secrets;
use crate::model::{self, Call, DeviationRecord, DifferenceRecord, LogExcerpt, StepRecord, Summary, Verdict};
use crate::value::{Map, Value};

pub struct EvidenceBuilder<'a> {
    secrets: &'a Secrets,
    /// Of each body.
    kept_bytes: usize,
}

/// Learns the credentials that `calls` carry. It must come before evidence is made of them.
pub fn collect_secrets<'a>(secrets: &mut Secrets, calls: impl IntoIterator<Item = &'a Arc<Call>>) {
    for call in calls {
        secrets.learn(&call.head.headers);
        if let Some(response) = call.response() {
            secrets.learn(&response.headers);
        }
    }
}

impl<'a> EvidenceBuilder<'a> {
    /// More is kept of what did not pass.
    pub fn new(secrets: &'a Secrets, verdict: Verdict) -> Self {
        let limit = if verdict.is_bad() { &limits::KEPT_OF_FAILURE } else { &limits::KEPT_OF_PASS };
        Self { secrets, kept_bytes: limit.get() }
    }

    /// `earlier_test` ran just before on the same copy of the environment.
    pub fn judgement(&self, judgement: &Judgement, earlier_test: Option<&str>) -> Summary {
        let record_of = |deviation: &Deviation| {
            let mut record = deviation.to_record();
            if let Some(name) = earlier_test.filter(|_| deviation.rests_on_untagged_call()) {
                record
                    .hints
                    .push(format!("this call had no tag, so it may be a late one of an earlier test, such as {name}"));
            }
            self.deviation(record)
        };
        let of_cleanup = judgement.of_cleanup.iter().flat_map(|cleanup| {
            let error = cleanup.error.iter().map(|error| error.to_diagnostic().message);
            error.chain(cleanup.deviations.iter().map(|deviation| deviation.to_record().in_one_line()))
        });
        let notes = of_cleanup.map(|cause| format!("the cleanup failed too: {cause}"));
        Summary {
            deviations: judgement.deviations.iter().map(record_of).collect(),
            notes: notes
                .chain(judgement.warnings.iter().map(ToString::to_string))
                .map(|note| self.text(note))
                .collect(),
            ..judgement.error.as_ref().map(|error| self.error(error)).unwrap_or_default()
        }
    }

    pub fn error(&self, error: &RunError) -> Summary {
        let problem = error.to_diagnostic();
        Summary {
            error: Some(self.text(problem.message)),
            error_source: problem.span.map(|span| self.secrets.location(span.location())),
            help: problem.help.map(|help| self.text(help)),
            error_during: error.trail().into_iter().map(|place| self.text(place)).collect(),
            logs: error.logs().iter().map(|excerpt| self.log(excerpt)).collect(),
            ..Summary::default()
        }
    }

    /// The process may be in the middle of printing a secret.
    pub fn log(&self, LogExcerpt { process, text }: &LogExcerpt) -> LogExcerpt {
        let is_cut_off = !text.ends_with('\n');
        LogExcerpt {
            process: process.clone(),
            text: self.secrets.start_of(text.trim_end(), self.kept_bytes, is_cut_off),
        }
    }

    pub fn deviation(&self, record: DeviationRecord) -> DeviationRecord {
        let difference = |DifferenceRecord { path, expected, actual }| DifferenceRecord {
            path: self.text(path),
            expected: self.text(expected),
            actual: self.text(actual),
        };
        DeviationRecord {
            expected: self.text(record.expected),
            actual: self.text(record.actual),
            message: self.text(record.message),
            path: record.path.map(|path| self.text(path)),
            source: record.source.map(|location| self.secrets.location(location)),
            during: record.during.into_iter().map(|place| self.text(place)).collect(),
            differences: record.differences.into_iter().map(difference).collect(),
            hints: record.hints.into_iter().map(|hint| self.text(hint)).collect(),
            ..record
        }
    }

    pub fn value(&self, value: Value) -> Value {
        let masked = self.secrets.value(value);
        let text = masked.to_string();
        if text.len() > self.kept_bytes { self.text(text).into() } else { masked }
    }

    /// What the step expected.
    pub fn expectations(&self, run: &StepRun) -> Map {
        let mut expected = expected::record(run);
        for value in expected.values_mut() {
            *value = self.secrets.value(value.take());
        }
        expected
    }

    pub fn step(&self, run: &StepRun, status: Verdict, with_messages: bool) -> StepRecord {
        let (request, response) = if with_messages { self.messages(run) } else { Default::default() };
        let elapsed = model::elapsed(run.started_at, run.finished_at.unwrap_or_else(Timestamp::now));
        StepRecord {
            name: self.text(run.step.to_string()),
            status,
            file: run.step.span().source.shown_path().to_owned(),
            line: run.step.span().line(),
            started_at: run.started_at,
            duration_us: elapsed.as_micros().try_into().unwrap_or_default(),
            sent_at: run.sent_at,
            answered_at: run.answered_at,
            sends: run.sends,
            cleanup: run.phase == Phase::Cleanup,
            hook: match run.phase {
                Phase::BeforeEach => Some("before_each".to_owned()),
                Phase::Invariants => Some("invariants".to_owned()),
                Phase::AfterEach => Some("after_each".to_owned()),
                Phase::Steps | Phase::Cleanup => None,
            },
            depth: run.depth(),
            round: run.nesting.as_ref().and_then(|nesting| nesting.round()).map(|round| self.text(round)),
            outcome: run.outcome.clone().map(|outcome| self.text(outcome)),
            request,
            response,
        }
    }

    pub fn text(&self, text: impl AsRef<str> + Into<String>) -> String {
        if text.as_ref().len() <= self.kept_bytes {
            return self.secrets.text(text);
        }
        self.secrets.start_of(text.as_ref(), self.kept_bytes, false)
    }
}
