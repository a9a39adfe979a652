use jiff::Timestamp;

use super::{Attempt, CallRecord, KeptSummary, Summary, TestExecution, Verdict};

/// What the engine tells of a run. A number is a case's place in the plan.
#[derive(Debug)]
pub enum Event {
    /// What the run is waiting for, such as a build.
    Progress(String),
    Started(usize, Timestamp),
    Finished {
        case: usize,
        /// There is at least one.
        attempts: Vec<Attempt>,
        /// Whether it has passed with windows still open. [`Event::Revised`] then gives the final verdict.
        is_provisional: bool,
    },
    Revised(usize, Box<Revision>),
    /// Why an environment did not start.
    Abandoned(String),
    /// Something went wrong outside the tests.
    Incident(Box<Summary>),
    Strays(Vec<CallRecord>),
    Note(String),
    /// A check that holds, but probably does not look where it was meant to.
    Warning(String),
    Interrupted,
}

/// A test as it is judged once no more calls can come.
#[derive(Debug)]
pub struct Revision {
    pub status: Verdict,
    pub step_statuses: Vec<Verdict>,
    /// The whole error and deviations, and the calls and notes that are new.
    pub findings: Summary,
}

impl TestExecution {
    pub fn finish(&mut self, mut attempts: Vec<Attempt>) {
        self.started_at = attempts.first().map_or(self.started_at, |first| first.started_at);
        if let Some(last) = attempts.pop() {
            self.finished_at = last.finished_at;
            self.status = last.status;
            self.summary = Some(KeptSummary::InMemory(last.summary));
        }
        self.flaky = self.status == Verdict::Passed && !attempts.is_empty();
        self.attempts = attempts;
    }

    pub fn revise(&mut self, Revision { status, step_statuses, findings }: Revision) {
        self.status = status;
        self.flaky &= status == Verdict::Passed;
        let mut summary = self.summary().into_owned();
        // The calls that were still open come again, with their answers.
        summary.calls.retain(|call| call.duration_us.is_some());
        summary.calls.extend(findings.calls);
        summary.deviations = findings.deviations;
        summary.error = findings.error;
        summary.error_source = findings.error_source;
        summary.error_during = findings.error_during;
        summary.help = findings.help;
        if !findings.logs.is_empty() {
            summary.logs = findings.logs;
        }
        for note in findings.notes {
            if !summary.notes.contains(&note) {
                summary.notes.push(note);
            }
        }
        for (step, status) in summary.steps.iter_mut().zip(step_statuses) {
            step.status = status;
        }
        self.summary = Some(summary.into());
    }
}
