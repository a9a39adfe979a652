//! The faults of a sweep, what can come of one, and the report of it all.

use std::fmt;
use std::sync::Arc;

use clap::ValueEnum;
use serde::Serialize;

use super::{Summary, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SweepFault {
    /// The call gets 503, or the protocol's like, and has no effect
    Unavailable,
    /// The same, and so does every later one
    Outage,
    /// It loses its connection, and has no effect
    Reset,
    /// It takes effect, and loses its connection before the reply
    Lost,
    /// It is never answered or forwarded
    Hang,
}

/// A trial has the first that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum TrialOutcome {
    Unreached,
    Crashed,
    Storm,
    Duplicated,
    Broke,
    Hung,
    Recovered,
    Swallowed,
    Refused,
}

/// What tells a trial from others over many sweeps.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct TrialKey {
    /// The operation of the step itself.
    pub request: String,
    pub service: String,
    pub operation: String,
    pub fault: SweepFault,
}

/// All of it is masked.
#[derive(Clone, Debug, Serialize)]
pub struct TrialRecord {
    pub test: String,
    pub step: String,
    pub file: String,
    pub line: usize,
    #[serde(flatten)]
    pub key: TrialKey,
    /// `None` for one that has not run.
    pub outcome: Option<TrialOutcome>,
    /// What it means for the sweep.
    pub status: Verdict,
    /// The outcome that the approval file has for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved: Option<TrialOutcome>,
    /// What the fault was, and what came of it, in a sentence.
    pub explanation: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<String>,
    /// The calls of the step from the faulted one on, and then its answer.
    pub events: Vec<String>,
    pub events_in_baseline: Vec<String>,
    pub notes: Vec<String>,
    /// The one that repeats this trial alone.
    pub command: String,
    #[serde(skip)]
    pub evidence: Option<Box<Summary>>,
    #[serde(skip)]
    pub baseline: Option<Arc<Summary>>,
}

#[derive(Debug, Serialize)]
pub struct SweepReport {
    pub name: String,
    pub status: Verdict,
    pub interrupted: bool,
    pub duration_us: u64,
    pub trials: Vec<TrialRecord>,
    /// What went wrong outside the trials.
    pub incidents: Vec<Summary>,
    pub notes: Vec<String>,
}

impl SweepFault {
    pub const ALL: [Self; 5] = [Self::Unavailable, Self::Outage, Self::Reset, Self::Lost, Self::Hang];
}

impl TrialRecord {
    /// Whether a person should read why.
    pub fn is_finding(&self) -> bool {
        self.outcome.is_some() && self.status.is_bad() || self.is_warning()
    }

    pub fn is_warning(&self) -> bool {
        self.outcome == Some(TrialOutcome::Duplicated) && self.approved != self.outcome && !self.status.is_bad()
    }
}

fn write_name(value: &impl ValueEnum, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    value.to_possible_value().map_or(Ok(()), |name| f.pad(name.get_name()))
}

impl fmt::Display for SweepFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}

impl fmt::Display for TrialOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}
