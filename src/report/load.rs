//! `seamtest bench` in the terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;

use super::details::{self, Extent};
use super::style::{BOLD, WARY, badge, clipped, counted, inert, paint, precise_time, time};
use super::{table, terminal};
use crate::model::{Cause, Latency, LoadReport, ThresholdResult, Throughput, Verdict, Warmup};

const BAR_CHARS: u64 = 40;
const MOST_EXPLAINED: usize = 5;

/// Gives what shows a line of progress, where the standard error is a terminal. Dropping it clears the line.
pub fn progress(is_wanted: bool) -> impl Fn(String) {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").ok().filter(|_| is_wanted);
    let bar = style.map_or_else(ProgressBar::hidden, |style| ProgressBar::new_spinner().with_style(style));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    move |line| {
        bar.set_message(inert(&line).into_owned());
        bar.tick();
    }
}

pub fn text(report: &LoadReport, is_quiet: bool) -> String {
    let mut blocks = Vec::new();
    if !is_quiet && report.requests.count > 0 {
        let header = [&["", "count", "per second"], &Latency::NAMES[..]].concat();
        blocks.push(table(
            &header,
            rows(report).map(|(name, throughput)| [vec![clipped(&name, 70)], cells(throughput)].concat()),
        ));
        blocks.push(histogram(report));
    }
    if !is_quiet {
        blocks.extend(report.causes.iter().enumerate().map(|(place, entry)| cause(entry, place < MOST_EXPLAINED)));
        blocks.push(report.notes.iter().map(|note| format!("{}: {}\n", paint(WARY, "note"), inert(note))).collect());
    }
    let warmup = warmup_line(report).map(|line| line + "\n");
    blocks.push(report.thresholds.iter().map(threshold).chain(warmup).chain([totals(report)]).collect());
    blocks.iter().filter(|block| !block.is_empty()).join("\n")
}

pub(super) fn warmup_line(report: &LoadReport) -> Option<String> {
    let Warmup { iterations, tests } = report.warmup?;
    Some(format!(
        "warm-up, not in the figures: {}; tests: {}",
        counted(iterations as usize, "iteration"),
        terminal::counts(tests)
    ))
}

/// The steps, and then the sums. With one request in each iteration those would only repeat it.
pub(super) fn rows(report: &LoadReport) -> impl Iterator<Item = (String, &Throughput)> {
    let has_one_test = report.steps.iter().map(|step| &step.test_name).all_equal();
    let steps = report.steps.iter().map(move |step| {
        (if has_one_test { step.name.clone() } else { format!("{}: {}", step.test_name, step.name) }, &step.flow)
    });
    let sums = [("all requests", &report.requests), ("whole iterations", &report.iterations)];
    let shows_sums = report.steps.len() > 1 || report.requests.count != report.iterations.count;
    steps.chain(sums.into_iter().filter(move |_| shows_sums).map(|(name, throughput)| (name.to_owned(), throughput)))
}

pub(super) fn cells(throughput: &Throughput) -> Vec<String> {
    let times = throughput
        .latency_us
        .values()
        .map(|micros| if throughput.count == 0 { "-".to_owned() } else { precise_time(micros) });
    [throughput.count.to_string(), format!("{:.1}", throughput.per_second)].into_iter().chain(times).collect()
}

fn histogram(report: &LoadReport) -> String {
    let most = report.histogram.iter().map(|bucket| bucket.count).max().unwrap_or(1);
    let rows = report.histogram.iter().map(|bucket| {
        let bar = "█".repeat((bucket.count * BAR_CHARS).div_ceil(most) as usize);
        vec![format!("up to {}", precise_time(bucket.up_to_us)), bucket.count.to_string(), bar]
    });
    table(&[], rows)
}

fn cause(cause: &Cause, is_explained: bool) -> String {
    let whose = paint(BOLD, inert(cause.test_name.as_deref().unwrap_or("outside the tests")));
    let head = format!("{} {whose}, {}", badge(cause.status, false), counted(cause.count, "time"));
    let lines =
        if is_explained { details::lines(&cause.first, Extent::BRIEF) } else { vec![clipped(&cause.cause, 200)] };
    details::indented(head, lines)
}

fn threshold(ThresholdResult { threshold, actual, held }: &ThresholdResult) -> String {
    let verdict = if *held { Verdict::Passed } else { Verdict::Failed };
    format!("{} {}: {actual}\n", badge(verdict, false), inert(threshold))
}

fn totals(report: &LoadReport) -> String {
    format!(
        "{} {} in {}{}: {:.0} requests/s, p99 {}; tests: {}\n",
        badge(report.status, false),
        paint(BOLD, counted(report.iterations.count as usize, "iteration")),
        time(Duration::from_micros(report.duration_us)),
        if report.interrupted { ", interrupted" } else { "" },
        report.requests.per_second,
        precise_time(report.requests.latency_us.p99),
        terminal::counts(report.measured_tests()),
    )
}
