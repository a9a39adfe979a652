//! Folds the engine's events into an execution, and keeps the terminal and the store up to date with it.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::Duration;

use jiff::Timestamp;

use super::{Outputs, RunOutcome, coverage};
use crate::model::{
    Attempt, Counts, Event, Plan, Revision, Spool, SuiteExecution, SuiteMembers, SuiteSummary, Totals, Verdict,
};
use crate::source::Diagnostic;
use crate::store;

/// Results are written in batches, since a commit costs as much as many tests do. The run's end waits for the last.
const BATCH: Duration = Duration::from_millis(3);
/// The evidence of further tests goes to a temporary file.
const KEPT_IN_MEMORY: usize = 1000;

pub struct EventCollector<'a> {
    run: SuiteExecution,
    summary: SuiteSummary,
    outputs: Outputs<'a>,
    /// The tests that the store has an older state of.
    changed: BTreeSet<usize>,
    store_failure: Option<Diagnostic>,
    /// How many tests have ended.
    ended: usize,
    spool: Option<Arc<Spool>>,
}

impl<'a> EventCollector<'a> {
    /// Ends when the engine has dropped its end of `events`. Unparking the thread then spares it the last wait.
    ///
    /// It does not wait on `events`, because waking it for each would cost the engine more than a request does.
    pub fn collect(run: SuiteExecution, plan: &Plan, outputs: Outputs<'a>, events: Receiver<Event>) -> RunOutcome {
        let mut collector = Self::new(run, outputs);
        loop {
            match events.try_recv() {
                Ok(event) => {
                    collector.note(event);
                    if collector.changed.len() >= KEPT_IN_MEMORY {
                        collector.flush();
                    }
                }
                Err(TryRecvError::Disconnected) => return collector.end(plan),
                Err(TryRecvError::Empty) => {
                    if !collector.changed.is_empty() {
                        collector.flush();
                    }
                    std::thread::park_timeout(BATCH);
                }
            }
        }
    }

    pub fn new(run: SuiteExecution, outputs: Outputs<'a>) -> Self {
        let mut collector = Self {
            run,
            summary: SuiteSummary::default(),
            outputs,
            changed: BTreeSet::new(),
            store_failure: None,
            ended: 0,
            spool: None,
        };
        collector.begin();
        collector
    }

    fn begin(&mut self) {
        self.run.started_at = Timestamp::now();
        self.run.status = Verdict::Running;
        if let Some(terminal) = &mut self.outputs.terminal {
            terminal.begin(self.run.tests.len());
        }
        let Some(store) = &mut self.outputs.store else { return };
        match (store.begin(&mut self.run, !self.outputs.is_unlisted), self.outputs.on_stored) {
            (Err(cause), _) => self.give_up_store(cause),
            (Ok(()), Some(announce)) => announce(&self.run),
            (Ok(()), None) => {}
        }
    }

    pub fn note(&mut self, event: Event) {
        match event {
            Event::Progress(what) => self.show_progress(&what),
            Event::Started(case, at) => {
                let test = &mut self.run.tests[case];
                test.status = Verdict::Running;
                test.started_at = at;
                self.show_progress(&self.run.tests[case].test_name);
                self.changed.insert(case);
            }
            Event::Finished { case, attempts, is_provisional } => self.finish(case, attempts, is_provisional),
            Event::Revised(case, revision) => self.revise(case, *revision),
            Event::Abandoned(cause) => _ = self.summary.error.get_or_insert(cause),
            Event::Incident(incident) => {
                self.summary.error = self.summary.error.take().or(incident.error.clone());
                self.summary.incidents.push(*incident);
            }
            Event::Strays(calls) => self.summary.strays.extend(calls),
            Event::Note(note) => self.summary.notes.push(note),
            Event::Warning(warning) => self.summary.warnings.push(warning),
            Event::Interrupted => {
                self.summary.interrupted = true;
                self.summary.error = Some("the run was interrupted".to_owned());
            }
        }
    }

    fn show_progress(&self, what: &str) {
        if let Some(terminal) = &self.outputs.terminal {
            terminal.progress(what);
        }
    }

    /// A provisional pass is shown at once, but stored as running. If the run is killed, it thus never reads as a pass.
    fn finish(&mut self, case: usize, attempts: Vec<Attempt>, is_provisional: bool) {
        let test = &mut self.run.tests[case];
        test.finish(attempts);
        self.ended += 1;
        if let Some(terminal) = &mut self.outputs.terminal {
            terminal.finished(test);
        }
        if is_provisional {
            test.status = Verdict::Running;
        }
        self.changed.insert(case);
    }

    fn revise(&mut self, case: usize, revision: Revision) {
        let test = &mut self.run.tests[case];
        let shown = if test.status.is_final() { test.status } else { Verdict::Passed };
        test.revise(revision);
        if let Some(terminal) = self.outputs.terminal.as_mut().filter(|_| test.status != shown) {
            terminal.revised(test);
        }
        self.changed.insert(case);
    }

    fn flush(&mut self) {
        let changed = std::mem::take(&mut self.changed);
        if let Some(store) = &self.outputs.store
            && let Err(cause) = store.update(&mut self.run, changed.iter().copied())
        {
            self.give_up_store(cause);
        }
        // Last, so that a result that was shown is in the store.
        if let Some(terminal) = &mut self.outputs.terminal {
            terminal.flush();
        }
        if self.ended > KEPT_IN_MEMORY {
            // Without room for a temporary file, the evidence stays in memory.
            _ = self.spool(&changed);
        }
    }

    fn spool(&mut self, cases: &BTreeSet<usize>) -> io::Result<()> {
        let spool = self.spool.insert(self.spool.clone().map_or_else(Spool::new, Ok)?);
        for case in cases {
            self.run.tests[*case].summary.iter_mut().try_for_each(|summary| summary.move_to(spool))?;
        }
        Ok(())
    }

    /// The run goes on without a store that has failed, so that its results are at least shown.
    fn give_up_store(&mut self, cause: store::Error) {
        self.outputs.store = None;
        self.store_failure = Some(cause.into());
    }

    pub fn end(mut self, plan: &Plan) -> RunOutcome {
        for (case, test) in self.run.tests.iter_mut().enumerate().filter(|(_, test)| !test.status.is_final()) {
            test.abandon("the run ended before this test did");
            self.changed.insert(case);
        }
        let suites = suite_totals(plan, &self.run);
        let coverage = coverage::of_run(plan, &self.run);
        let summary = std::mem::take(&mut self.summary);
        self.run.conclude(SuiteSummary { suites, coverage, ..summary });
        self.flush();
        if let Some(terminal) = self.outputs.terminal {
            terminal.end(&self.run, self.outputs.store.is_some());
        }
        RunOutcome { run: self.run, store_failure: self.store_failure }
    }
}

/// Running sums over the places make each suite's count independent of its size.
fn suite_totals(plan: &Plan, run: &SuiteExecution) -> Vec<Totals> {
    let ends = plan.suites.iter().flat_map(|suite| &suite.places).map(|places| places.end);
    let mut before = vec![Counts::default(); ends.max().unwrap_or_default() + 1];
    for (case, test) in plan.cases.iter().zip(&run.tests) {
        if let Some(counts) = before.get_mut(case.place + 1) {
            *counts.of(test.status) += 1;
        }
    }
    for place in 1..before.len() {
        let earlier = before[place - 1];
        before[place] += earlier;
    }
    let totals = |SuiteMembers { file, places }: &SuiteMembers| {
        let sum = |of: fn(&Counts) -> usize| {
            places.iter().map(|range| of(&before[range.end]) - of(&before[range.start])).sum()
        };
        let counts = Counts {
            passed: sum(|counts| counts.passed),
            failed: sum(|counts| counts.failed),
            errors: sum(|counts| counts.errors),
            skipped: sum(|counts| counts.skipped),
        };
        Totals::new(file.clone(), counts)
    };
    plan.suites.iter().filter_map(totals).collect()
}
