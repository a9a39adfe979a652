//! `seamtest bench` as a page, with plots over time.

use std::time::Duration;

use itertools::Itertools;
use maud::{Markup, html};

use super::{badge, date_time, evidence, page};
use crate::model::{Latency, LoadReport, TimeSlice, Verdict};
use crate::report::load::{cells, rows};
use crate::report::style::{clipped, counted, inert, precise_time, time};

const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 170.0;
const LEFT: f64 = 70.0;
const TOP: f64 = 10.0;

/// A line of a plot: its name, its CSS class, and its value in a time slice, if it has one.
type Series = (&'static str, &'static str, fn(&TimeSlice) -> Option<f64>);

pub fn load_report(report: &LoadReport) -> String {
    let tests = report.tests;
    let most = report.histogram.iter().map(|bucket| bucket.count).max().unwrap_or(1);
    let latencies: [Series; 3] = [
        ("max", "skipped", |slice| (slice.requests.count > 0).then_some(slice.requests.latency_us.max as f64)),
        ("p99", "flaky", |slice| (slice.requests.count > 0).then_some(slice.requests.latency_us.p99 as f64)),
        ("p50", "passed", |slice| (slice.requests.count > 0).then_some(slice.requests.latency_us.p50 as f64)),
    ];
    let bad_iterations: [Series; 1] = [("", "failed", |slice| Some(slice.bad_iterations as f64))];
    let count = |value: f64| format!("{value:.0}");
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
        .card.scrolls {
            table.figures {
                tr { th { "step" } th { "count" } th { "per second" } @for name in Latency::NAMES { th { (name) } } }
                @for (name, throughput) in rows(report) {
                    tr { td { (inert(&name)) } @for cell in cells(throughput) { td { (cell) } } }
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

fn plot(title: &str, report: &LoadReport, series: &[Series], label: impl Fn(f64) -> String) -> Markup {
    let values = series.iter().flat_map(|(.., value)| report.timeline.iter().flat_map(value));
    let highest = values.fold(1.0, f64::max);
    let end = report.duration_us.max(1) as f64;
    let x = |micros: f64| (LEFT + (WIDTH - LEFT - 30.0) * micros / end).round();
    let y = |value: f64| (TOP + HEIGHT * (1.0 - value / highest)).round();
    let line = |(.., value): &Series| {
        let points = report.timeline.iter().flat_map(|slice| Some((x(slice.at_us as f64), y(value(slice)?))));
        let points: Vec<_> = points.collect();
        // The last slice reaches to the end, which also makes a line of a single one.
        let last = points.last().map(|(_, y)| (x(end), *y));
        points.into_iter().chain(last).map(|(x, y)| format!("{x},{y}")).join(" ")
    };
    html! {
        h2 {
            (title)
            @for (name, class, _) in series { @if !name.is_empty() { " " span.badge.(class) { (name) } } }
        }
        .card.diagram {
            svg.plot role="img" aria-label=(title) viewBox={"0 0 " (WIDTH) " " (HEIGHT + 40.0)} {
                @for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
                    line.grid x1=(LEFT) x2=(x(end)) y1=(y(highest * share)) y2=(y(highest * share)) {}
                    text.when x="8" y=(y(highest * share) + 4.0) { (label(highest * share)) }
                    text x=(x(end * share)) y=(HEIGHT + 30.0) { (precise_time((end * share) as u64)) }
                }
                @for one in series { polyline class=(one.1) points=(line(one)) {} }
            }
        }
    }
}
