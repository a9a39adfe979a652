use jiff::Timestamp;

use super::{Attempt, CallRecord, Summary, TestExecution, Verdict};

/// What the engine tells of a run. A number is a case's place in the plan.
#[derive(Debug)]
pub enum Event {
    /// What the run is waiting for, such as a build.
    Progress(String),
    Started(usize, Timestamp),
    /// Every attempt of a case. There is at least one.
    Finished(usize, Vec<Attempt>),
    Revised(usize, Box<Revision>),
    /// Why an environment did not start.
    Abandoned(String),
    /// Something went wrong outside the tests.
    Incident(Box<Summary>),
    Strays(Vec<CallRecord>),
    Note(String),
    Interrupted,
}

/// What came to light about a test after it had ended.
pub type Revision = Summary;

impl TestExecution {
    pub fn finish(&mut self, mut attempts: Vec<Attempt>) {
        self.started_at = attempts.first().map_or(self.started_at, |first| first.started_at);
        if let Some(last) = attempts.pop() {
            self.finished_at = last.finished_at;
            self.status = last.status;
            self.summary = Some(last.summary);
        }
        self.flaky = self.status == Verdict::Passed && !attempts.is_empty();
        self.attempts = attempts;
    }

    /// A revision only adds evidence, so it never turns a failure into a pass.
    pub fn revise(&mut self, revision: Revision) {
        let summary = self.summary.get_or_insert_default();
        // The calls that were still open come again, with their answers.
        summary.calls.retain(|call| call.duration_us.is_some());
        summary.calls.extend(revision.calls);
        for deviation in revision.deviations {
            let same = |known: &&mut super::DeviationRecord| {
                known.field == deviation.field
                    && known.source == deviation.source
                    && known.expected == deviation.expected
            };
            match summary.deviations.iter_mut().find(same).filter(|_| !deviation.expected.is_empty()) {
                Some(known) => known.hints.extend(deviation.hints),
                None => summary.deviations.push(deviation),
            }
        }
        if summary.error.is_none() {
            (summary.error, summary.error_source, summary.help) =
                (revision.error, revision.error_source, revision.help);
        }
        self.status = summary.verdict();
        self.flaky &= self.status == Verdict::Passed;
    }
}
