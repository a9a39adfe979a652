//! The fault sweep: fails each call of the passing tests in turn, and says what the service did.

mod approval;
mod causes;
mod explain;
mod outcome;
mod plan;
mod regression;
mod remote;
mod schedule;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use approval::Approvals;
use itertools::Itertools;
pub use plan::Narrowing;
use plan::PlannedTrial;
pub use remote::remote_places;

use crate::model::{SuiteExecution, SweepReport, TrialRecord, Verdict};
use crate::run::Engine;
use crate::source::Diagnostic;

pub struct SweepOptions<'a> {
    pub narrowing: Narrowing,
    pub patience: Duration,
    pub max_attempts: usize,
    pub is_dry_run: bool,
    /// Where each failing trial goes as a test.
    pub folder_for_tests: Option<PathBuf>,
    /// Gives the command of this sweep, narrowed by these further words.
    pub command: &'a dyn Fn(&[&str]) -> String,
}

/// `baseline` has passed on this `engine`. `show` gets a line on the progress. The status is for [`conclude`] to set.
pub async fn run(
    engine: &Engine<'_>,
    baseline: &SuiteExecution,
    options: &SweepOptions<'_>,
    approvals: &Approvals,
    show: &dyn Fn(String),
) -> Result<SweepReport, Diagnostic> {
    let started = Instant::now();
    let planned = plan::trials(engine, options)?;
    let summaries: Vec<_> =
        baseline.tests.iter().map(|test| test.summary.as_ref().map(|kept| Arc::new(kept.get().into_owned()))).collect();
    let unrun = |trial: &PlannedTrial| explain::unrun(engine, trial, &baseline.tests[trial.case], options);
    let mut trials: Vec<_> =
        planned.iter().map(|trial| TrialRecord { baseline: summaries[trial.case].clone(), ..unrun(trial) }).collect();
    // Only a shard can be empty: for any other sweep, that is an error.
    let mut notes = Vec::from_iter(planned.is_empty().then(|| "every trial is in another shard".to_owned()));
    let results = if options.is_dry_run { Vec::new() } else { schedule::run_all(engine, &planned, show).await };
    for (place, (ended, outcome)) in
        results.into_iter().enumerate().filter_map(|(place, result)| Some((place, result?)))
    {
        let (trial, record) = (&planned[place], &mut trials[place]);
        let answer = ended.seen.answer;
        explain::fill_in(record, engine, trial, ended, outcome);
        approvals.judge(record, trial.declares_its_writes);
        if let Some(folder) = options.folder_for_tests.as_ref().filter(|_| record.status == Verdict::Failed) {
            notes.push(regression::write(engine, trial, record, answer, folder)?);
        }
    }
    Ok(SweepReport {
        name: baseline.testsuite_name.clone(),
        status: Verdict::Error,
        interrupted: engine.is_interrupted(),
        duration_us: (baseline.duration() + started.elapsed()).as_micros() as u64,
        trials,
        incidents: Vec::new(),
        notes: notes.into_iter().unique().collect(),
    })
}

/// A trial that did not run keeps a sweep from passing, unless none was to.
pub fn conclude(report: &mut SweepReport, is_dry_run: bool) {
    let has = |status: Verdict| report.trials.iter().any(|trial| trial.status == status);
    let is_whole = !report.interrupted && report.incidents.is_empty() && (is_dry_run || !has(Verdict::Skipped));
    report.status = match is_whole && !has(Verdict::Error) {
        false => Verdict::Error,
        true if has(Verdict::Failed) => Verdict::Failed,
        true => Verdict::Passed,
    };
}
