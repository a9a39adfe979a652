//! `seamtest bench` as a page, with plots over time.

use std::time::Duration;

use maud::html;

use super::plot::{Series, plot};
use super::{badge, date_time, evidence, page};
use crate::model::{Latency, LoadReport, Verdict};
use crate::report::load::{cells, rows, warmup_line};
use crate::report::style::{clipped, counted, inert, precise_time, time};

pub fn load_report(report: &LoadReport) -> String {
    let tests = report.measured_tests();
    let most = report.histogram.iter().map(|bucket| bucket.count).max().unwrap_or(1);
    let latencies: [Series; 3] = [
        ("max", "skipped", |slice| (slice.requests.count > 0).then_some(slice.requests.latency_us.max as f64)),
        ("p99", "flaky", |slice| (slice.requests.count > 0).then_some(slice.requests.latency_us.p99 as f64)),
        ("p50", "passed", |slice| (slice.requests.count > 0).then_some(slice.requests.latency_us.p50 as f64)),
    ];
    let bad_iterations: [Series; 1] = [("", "failed", |slice| Some(slice.bad_iterations as f64))];
    let count = |value: f64| format!("{value:.0}");
    let columns = || ["count", "per second"].into_iter().chain(Latency::NAMES);
    let body = html! {
        header {
            h1 { (badge(report.status, false)) " " (inert(&report.name)) }
            p.facts {
                span {
                    (counted(report.iterations.count as usize, "iteration"))
                    " in " (time(Duration::from_micros(report.duration_us)))
                }
                @match report.rate {
                    Some(rate) => span { (rate) " a second, up to " (report.concurrency) " at once" },
                    None => span { (report.concurrency) " at once" },
                }
                span {
                    "tests: " (tests.passed) " passed, " (tests.failed) " failed, " (counted(tests.errors, "error"))
                }
                span { (date_time(report.started_at)) }
            }
        }
        @if let Some(line) = warmup_line(report) { p.facts { (anstream::adapter::strip_str(&line)) } }
        @if report.interrupted { p.notice { "The run was interrupted." } }
        @for note in &report.notes { p.notice { (inert(note)) } }
        @for result in &report.thresholds {
            @let verdict = if result.held { Verdict::Passed } else { Verdict::Failed };
            p { (badge(verdict, false)) " " code { (result.threshold) ": " (result.actual) } }
        }
        @for (place, cause) in report.causes.iter().enumerate() {
            details.aside open[place == 0] {
                summary {
                    (badge(cause.status, false))
                    span.name {
                        (inert(cause.test_name.as_deref().unwrap_or("Outside the tests")))
                        small { (clipped(&cause.cause, 160)) }
                    }
                    span.time { (counted(cause.count, "time")) }
                }
                .evidence { (evidence::summary_view(&cause.first)) }
            }
        }
        .card {
            table.figures.list {
                thead { tr { th { "step" } @for name in columns() { th { (name) } } } }
                @for (name, throughput) in rows(report) {
                    tr { td.long { (inert(&name)) } @for (cell, name) in cells(throughput).iter().zip(columns()) { td data-name=(name) { (cell) } } }
                }
            }
        }
        (plot("Requests a second", report, &[("", "passed", |slice| Some(slice.requests.per_second))], count))
        (plot("Latency", report, &latencies, |micros| precise_time(micros as u64)))
        @if report.timeline.iter().any(|slice| slice.bad_iterations > 0) {
            (plot("Iterations that did not pass", report, &bad_iterations, count))
        }
        h2 { "Requests by latency" }
        .card {
            table.figures {
                @for bucket in &report.histogram {
                    tr {
                        td { "up to " (precise_time(bucket.up_to_us)) } td { (bucket.count) }
                        td width="70%" { meter value=(bucket.count) max=(most) {} }
                    }
                }
            }
        }
    };
    page(&report.name, body)
}
