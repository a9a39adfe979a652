//! A run as it goes: a line a test, a progress bar, and at the end the failures and the totals.

use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::details::{self, Extent};
use super::style::{BAD, BOLD, DIM, GOOD, WARY, badge, clipped, counted, inert, paint, short_id, time};
use crate::model::{Counts, Coverage, SuiteExecution, SuiteSummary, TestExecution, Totals, Verdict};

const MOST_STRAYS: usize = 5;
const MOST_GAPS: usize = 5;
const MOST_EXPLAINED: usize = 50;

#[derive(Clone, Copy, Default)]
pub struct Detail {
    /// Only the totals.
    pub quiet: bool,
    /// Each test's request and status too.
    pub verbose: bool,
    /// Whole messages for failures.
    pub trace: bool,
    /// What the tests captured.
    pub captures: bool,
}

impl Detail {
    pub fn extent(self) -> Extent {
        if self.trace { Extent::WHOLE } else { Extent::BRIEF }
    }
}

pub struct Terminal {
    out: Box<dyn Write + Send>,
    detail: Detail,
    bar: ProgressBar,
    /// Written together, since tests can end faster than a terminal takes single lines.
    pending: String,
}

impl Terminal {
    pub fn new(out: Box<dyn Write + Send>, detail: Detail) -> Self {
        Self { out, detail, bar: ProgressBar::hidden(), pending: String::new() }
    }

    /// The bar shows only where the standard error is a terminal.
    pub fn begin(&mut self, tests: usize) {
        if !self.detail.quiet
            && let Ok(style) = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")
        {
            self.bar = ProgressBar::new(tests as u64).with_style(style.progress_chars("━╸─"));
        }
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(200));
        }
    }

    pub fn progress(&self, what: &str) {
        self.bar.set_message(inert(what).into_owned());
    }

    pub fn finished(&mut self, test: &TestExecution) {
        self.bar.inc(1);
        let summary = test.summary();
        let remark = match &summary.skip_reason {
            Some(reason) => clipped(reason, 200),
            None => time(test.duration()),
        };
        self.line(test, &remark);
        if self.detail.verbose && !self.detail.quiet {
            for (_, request, response) in summary.exchanges() {
                let outcome = response.map_or("no answer".to_owned(), |response| response.outcome());
                self.pending += &format!("      {} -> {}\n", clipped(&request.headline(), 300), inert(&outcome));
            }
            for call in summary.calls.iter().filter(|call| !call.own) {
                self.pending += &format!("        {}\n", details::call_line(call, 100));
            }
        }
    }

    pub fn revised(&mut self, test: &TestExecution) {
        self.line(test, "revised for what happened after its end");
    }

    fn line(&mut self, test: &TestExecution, remark: &str) {
        if !self.detail.quiet {
            self.pending += &format!(
                "{} {} {}\n",
                badge(test.status, test.flaky),
                inert(&test.label()),
                paint(DIM, format_args!("({remark})"))
            );
        }
    }

    pub fn flush(&mut self) {
        let text = std::mem::take(&mut self.pending);
        if !text.is_empty() {
            // A reader that has gone, such as `head`, does not stop the run.
            let _ = self.bar.suspend(|| {
                self.out.write_all(text.as_bytes())?;
                self.out.flush()
            });
        }
    }

    /// Prints a run that has ended already.
    pub fn replay(mut self, run: &SuiteExecution, is_stored: bool) {
        for test in &run.tests {
            self.finished(test);
        }
        self.end(run, is_stored);
    }

    pub fn end(mut self, run: &SuiteExecution, is_stored: bool) {
        self.bar.finish_and_clear();
        let summary = run.summary.clone().unwrap_or_default();
        let mut blocks = Vec::new();
        if !self.detail.quiet {
            let bad: Vec<_> = run.tests.iter().filter(|test| test.status.is_bad() || test.flaky).collect();
            let explained = if self.detail.trace { bad.len() } else { bad.len().min(MOST_EXPLAINED) };
            blocks.extend(bad[..explained].iter().map(|test| details::test(test, self.detail.extent())));
            if explained < bad.len() {
                blocks.push(format!("and {} more; -t explains all\n", bad.len() - explained));
            }
            blocks.extend(summary.incidents.iter().map(details::incident));
            blocks.extend([strays(&summary), remarks("warning", &summary.warnings) + &remarks("note", &summary.notes)]);
            blocks.push(summary.coverage.iter().map(|coverage| gaps(coverage, self.detail.verbose)).collect());
            blocks.push(summary.suites.iter().map(suite_line).collect());
        }
        if self.detail.captures {
            blocks.push(
                run.captures().iter().map(|(name, value)| format!("{}={}\n", inert(name), inert(value))).collect(),
            );
        }
        blocks.push(totals(run, &summary, is_stored));
        self.pending += if self.detail.quiet { "" } else { "\n" };
        self.pending += &blocks.iter().filter(|block| !block.is_empty()).join("\n");
        self.flush();
    }
}

fn remarks(label: &str, texts: &[String]) -> String {
    texts.iter().map(|text| format!("{}: {}\n", paint(WARY, label), inert(text))).collect()
}

fn strays(summary: &SuiteSummary) -> String {
    let head = format!(
        "{}: {} came without a tag and counted in no test\n",
        paint(WARY, "note"),
        counted(summary.strays.len(), "call")
    );
    let lines = summary.strays.iter().take(MOST_STRAYS).map(|call| format!("  {}\n", details::call_line(call, 100)));
    if summary.strays.is_empty() { String::new() } else { [head].into_iter().chain(lines).collect() }
}

/// Nothing where all was reached.
fn gaps(coverage: &Coverage, shows_all: bool) -> String {
    let shown = coverage.unreached.iter().take(if shows_all { usize::MAX } else { MOST_GAPS });
    let rest = Some(coverage.unreached.len() - shown.len())
        .filter(|rest| *rest > 0)
        .map(|rest| format!("and {rest} more; -v lists all"));
    let lines: String = shown.cloned().chain(rest).map(|line| format!("  {}\n", paint(DIM, inert(&line)))).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("{}: {}\n{lines}", paint(WARY, "coverage"), inert(&coverage_line(coverage)))
    }
}

pub(super) fn coverage_line(coverage: &Coverage) -> String {
    let verb = if coverage.of == "fixture" { "used" } else { "reached" };
    let gap = if coverage.unreached.is_empty() { String::new() } else { format!("; not {verb}:") };
    format!("{} of {} of {} {verb}{gap}", coverage.reached.len(), counted(coverage.total(), &coverage.of), coverage.id)
}

fn suite_line(suite: &Totals) -> String {
    format!("{} {} {}\n", badge(suite.status, false), inert(&suite.file), counts(suite.counts))
}

pub(super) fn counts(Counts { passed, failed, errors, skipped }: Counts) -> String {
    let others = [
        (failed, format!("{failed} failed"), BAD),
        (errors, counted(errors, "error"), BAD),
        (skipped, format!("{skipped} skipped"), WARY),
    ];
    let others = others.into_iter().filter(|(number, ..)| *number > 0).map(|(_, text, style)| paint(style, text));
    [paint(if passed > 0 { GOOD } else { DIM }, format_args!("{passed} passed"))].into_iter().chain(others).join(", ")
}

fn totals(run: &SuiteExecution, summary: &SuiteSummary, is_stored: bool) -> String {
    // Rounded down, so that only a full pass shows as 100.
    let permille = (summary.counts.passed * 1000)
        .checked_div(if run.shard.is_some() { summary.total } else { run.tests_count })
        .unwrap_or(1000);
    let shard = run.shard.as_ref().map(|shard| format!(" in shard {}/{}", shard.index, shard.count));
    let mut text = format!(
        "{} {}: {}{} ({}.{}%) in {}",
        badge(run.status, false),
        paint(BOLD, counted(summary.total, "test") + &shard.unwrap_or_default()),
        counts(summary.counts),
        if summary.flaky > 0 { paint(WARY, format_args!(", {} flaky", summary.flaky)) } else { String::new() },
        permille / 10,
        permille % 10,
        time(run.duration()),
    );
    if is_stored {
        text += &paint(DIM, format_args!(", stored as {}", short_id(&run.id)));
    }
    let is_shown_with_a_test = || run.tests.iter().any(|test| test.summary().error == summary.error);
    if let Some(error) = &summary.error
        && !is_shown_with_a_test()
        && summary.incidents.is_empty()
    {
        text += &format!("\n      {}", inert(error));
    }
    if run.status != Verdict::Passed && !summary.incidents.is_empty() {
        text += "\n      something went wrong outside the tests";
    }
    text + "\n"
}
