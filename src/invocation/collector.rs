//! Folds the engine's events into an execution, and keeps the terminal and the store up to date with it.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::Duration;

use jiff::Timestamp;

use super::{Outputs, RunOutcome, coverage};
use crate::model::{Counts, Event, Plan, SuiteExecution, SuiteMembers, SuiteSummary, Totals, Verdict};
use crate::source::Diagnostic;
use crate::store;

/// Results are written in batches, since a commit costs as much as many tests do.
const BATCH: Duration = Duration::from_millis(10);

pub struct EventCollector<'a> {
    run: SuiteExecution,
    summary: SuiteSummary,
    outputs: Outputs<'a>,
    /// The tests that the store has an older state of.
    changed: BTreeSet<usize>,
    store_failure: Option<Diagnostic>,
}

impl<'a> EventCollector<'a> {
    /// Ends when the engine has dropped its end of `events`. Unparking the thread then spares it the last wait.
    ///
    /// It does not wait on `events`, because waking it for each would cost the engine more than a request does.
    pub fn keep(run: SuiteExecution, plan: &Plan, outputs: Outputs<'a>, events: Receiver<Event>) -> RunOutcome {
        let (summary, changed, store_failure) = Default::default();
        let mut collector = Self { run, summary, outputs, changed, store_failure };
        collector.begin();
        loop {
            events.try_iter().for_each(|event| collector.note(event));
            match events.try_recv() {
                Ok(event) => collector.note(event),
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return collector.end(plan),
            }
            if !collector.changed.is_empty() {
                collector.flush();
            }
            std::thread::park_timeout(BATCH);
        }
    }

    fn begin(&mut self) {
        (self.run.started_at, self.run.status) = (Timestamp::now(), Verdict::Running);
        self.outputs.terminal.iter_mut().for_each(|terminal| terminal.begin(self.run.tests.len()));
        let begun = self.outputs.store.as_mut().map(|store| store.begin(&mut self.run, !self.outputs.is_unlisted));
        if begun.and_then(|begun| self.unless_failed(begun)).is_some() {
            self.outputs.on_stored.iter().for_each(|announce| announce(&self.run));
        }
    }

    fn note(&mut self, event: Event) {
        let terminal = self.outputs.terminal.iter_mut();
        match event {
            Event::Progress(what) => terminal.for_each(|terminal| terminal.progress(&what)),
            Event::Started(case, at) => {
                let test = &mut self.run.tests[case];
                (test.status, test.started_at) = (Verdict::Running, at);
                terminal.for_each(|terminal| terminal.progress(&test.test_name));
                self.changed.insert(case);
            }
            Event::Finished(case, attempts) => {
                self.run.tests[case].finish(attempts);
                terminal.for_each(|terminal| terminal.finished(&self.run.tests[case]));
                self.changed.insert(case);
            }
            Event::Revised(case, revision) => {
                let (before, test) = (self.run.tests[case].status, &mut self.run.tests[case]);
                test.revise(*revision);
                terminal.filter(|_| test.status != before).for_each(|terminal| terminal.revised(test));
                self.changed.insert(case);
            }
            Event::Abandoned(cause) => _ = self.summary.error.get_or_insert(cause),
            Event::Incident(incident) => {
                self.summary.error = self.summary.error.take().or(incident.error.clone());
                self.summary.incidents.push(*incident);
            }
            Event::Strays(calls) => self.summary.strays.extend(calls),
            Event::Note(note) => self.summary.notes.push(note),
            Event::Interrupted => {
                (self.summary.interrupted, self.summary.error) = (true, Some("the run was interrupted".to_owned()))
            }
        }
    }

    fn flush(&mut self) {
        let changed = std::mem::take(&mut self.changed);
        if let Some(updated) = self.outputs.store.as_ref().map(|store| store.update(&mut self.run, changed)) {
            self.unless_failed(updated);
        }
        // Last, so that a result that was shown is in the store.
        self.outputs.terminal.iter_mut().for_each(|terminal| terminal.flush());
    }

    /// The run goes on without a store that has failed, so that its results are at least shown.
    fn unless_failed<T>(&mut self, result: Result<T, store::Error>) -> Option<T> {
        result.map_err(|cause| (self.outputs.store, self.store_failure) = (None, Some(cause.into()))).ok()
    }

    fn end(mut self, plan: &Plan) -> RunOutcome {
        for (case, test) in self.run.tests.iter_mut().enumerate().filter(|(_, test)| !test.status.is_final()) {
            test.abandon("the run ended before this test did");
            self.changed.insert(case);
        }
        let suites = suite_totals(plan, &self.run);
        let coverage = coverage::of_run(plan, &self.run);
        self.run.conclude(SuiteSummary { suites, coverage, ..std::mem::take(&mut self.summary) });
        self.flush();
        self.outputs.terminal.into_iter().for_each(|terminal| terminal.end(&self.run, self.outputs.store.is_some()));
        RunOutcome { run: self.run, store_failure: self.store_failure }
    }
}

/// Running sums over the places make each suite's count independent of its size.
fn suite_totals(plan: &Plan, run: &SuiteExecution) -> Vec<Totals> {
    const COUNTED: [Verdict; 4] = [Verdict::Passed, Verdict::Failed, Verdict::Error, Verdict::Skipped];
    let ends = plan.suites.iter().flat_map(|suite| &suite.places).map(|places| places.end);
    let mut before = vec![[0; 4]; ends.max().unwrap_or_default() + 1];
    for (case, test) in plan.cases.iter().zip(&run.tests) {
        let sums = before.get_mut(case.place + 1).zip(COUNTED.iter().position(|counted| *counted == test.status));
        sums.into_iter().for_each(|(sums, column)| sums[column] += 1);
    }
    (1..before.len()).for_each(|place| {
        before[place] = std::array::from_fn(|column| before[place][column] + before[place - 1][column])
    });
    let totals = |SuiteMembers { file, places }: &SuiteMembers| {
        let counts: [usize; 4] = std::array::from_fn(|column| {
            places.iter().map(|it| before[it.end][column] - before[it.start][column]).sum()
        });
        let [passed, failed, errors, skipped] = counts;
        Totals::new(file.clone(), Counts { passed, failed, errors, skipped })
    };
    plan.suites.iter().filter_map(totals).collect()
}
