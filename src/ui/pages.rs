use maud::{Markup, html};

use crate::history::{self, Change, ExecutionDiff, Trend};
use crate::model::TestExecution;
use crate::report::html::{self as parts, badge, class_of, date_time};
use crate::report::{clipped, counted, inert, time};
use crate::store::{Error, Page, Store};

const LISTED_RUNS: usize = 200;
const CHARTED_RESULTS: usize = 60;

pub fn runs(store: &Store) -> Result<String, Error> {
    let runs = store.runs(&Page { order_by: None, descending: true, limit: LISTED_RUNS })?;
    let rows = html! {
        @for run in &runs {
            tr {
                td { (badge(run.status, false)) }
                td { a href={"/runs/" (run.id)} { (inert(&run.testsuite_name)) } }
                td { (run.summary.as_ref().map_or(0, |summary| summary.counts.passed)) " of " (run.tests_count) }
                td { (inert(&run.environment_name)) }
                td { (date_time(run.started_at)) }
                td { (time(run.duration())) }
            }
        }
    };
    Ok(page(
        "Runs",
        html! { h1 { "Runs" } (table(&["Status", "Run", "Passed", "Environment", "Started", "Time"], rows)) },
    ))
}

pub fn run(store: &Store, id: &str) -> Result<String, Error> {
    let run = store.run(id)?;
    let links = |test: &TestExecution| {
        html! {
            nav { (history_link(test)) a href={"/executions/" (test.id)} { "Changes since the last pass" } }
        }
    };
    let mut text = Vec::new();
    parts::write_run(&run, &links, |view| page(&run.testsuite_name, view), &mut text)
        .map_err(|cause| Error::Refused(cause.to_string()))?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

pub fn tests(store: &Store) -> Result<String, Error> {
    let rows = html! {
        @for trend in history::trends(store, None, history::USUAL_LENGTH)? {
            tr {
                td { (badge(trend.last().status, trend.is_flaky())) }
                td { a href={"/tests/" (trend.last().test_id)} { (inert(&trend.label())) } }
                td aria-hidden="true" { @for point in &trend.0 { span.dot.(class_of(point.status, point.flaky)) {} } }
                td { (trend.passes()) " of " (trend.0.len()) }
                td { (time(trend.median())) }
            }
        }
    };
    Ok(page("Tests", html! { h1 { "Tests" } (table(&["Last", "Test", "Results", "Passed", "Median"], rows)) }))
}

pub fn test(store: &Store, id: &str) -> Result<String, Error> {
    let trends = history::trends(store, Some(&store.test_that_ran(id)?), CHARTED_RESULTS)?;
    let body = html! {
        @for trend in &trends {
            h1 { (badge(trend.last().status, trend.is_flaky())) " " (inert(&trend.label())) }
            p.facts {
                span { (trend.passes()) " of " (trend.0.len()) " passed" } span { "median " (time(trend.median())) }
            }
            .card.evidence { (chart(trend)) }
            (table(&["Status", "Execution", "Started", "Time", "Run"], html! {
                @for point in trend.0.iter().rev() {
                    tr {
                        td { (badge(point.status, point.flaky)) }
                        td { a href={"/executions/" (point.id)} { code { (point.id[..12]) } } }
                        td { (date_time(point.started_at)) }
                        td { (time(point.duration)) }
                        td { a href={"/runs/" (point.run_id)} { code { (point.run_id[..12]) } } }
                    }
                }
            }))
        }
    };
    Ok(page("History", body))
}

pub fn execution(store: &Store, id: &str) -> Result<String, Error> {
    let test = store.test_execution(id)?;
    let body = html! {
        h1 { (badge(test.status, test.flaky)) " " (inert(&test.label())) }
        p.facts {
            span { (date_time(test.started_at)) } span { (time(test.duration())) } (history_link(&test))
            a href={"/runs/" (test.run_id)} {
                "Its run"
            }
        }
        h2 { "Changes since the last pass" }
        @match history::against_last_pass(store, &test)? {
            Some(comparison) => (changes(&comparison)),
            None => p { "It had never passed before." },
        }
        h2 { "Evidence" }
        .card.evidence { (parts::test_view(&test)) }
    };
    Ok(page(&test.label(), body))
}

pub fn refusal(cause: &str) -> String {
    page("Not here", html! { p.notice { (inert(cause)) } })
}

fn changes(ExecutionDiff { before, changes, set_aside, .. }: &ExecutionDiff) -> Markup {
    let value = |value: &Option<String>| {
        html! {
            @match value { Some(text) => (clipped(text, 2000)), None => i { "nothing" } }
        }
    };
    let rows = html! {
        @for Change { place, before, after } in changes {
            tr { td { code { (inert(place)) } } td.passed { (value(before)) } td.failed { (value(after)) } }
        }
    };
    html! {
        @if changes.is_empty() { p { "Nothing changed." } } @else { (table(&["Where", "Then", "Now"], rows)) }
        p.facts {
            a href={"/executions/" (before.id)} { "The pass of " (date_time(before.started_at)) }
            span { (counted(*set_aside, "volatile value")) " set aside" }
        }
    }
}

/// A column for each result: its height is the time, and its colour the verdict.
fn chart(trend: &Trend) -> Markup {
    const LEFT: usize = 60;
    const WIDTH: usize = 1000;
    const HEIGHT: f64 = 140.0;
    let step = ((WIDTH - LEFT) / trend.0.len()).min(48);
    html! {
        .scrolls {
            svg aria-label="Time and verdict of each result, the oldest first"
                viewBox={"0 -16 " (WIDTH) " " (HEIGHT + 24.0)} style="min-width:600px" {
                @for share in [0.0, 0.5, 1.0] {
                    line.grid x1=(LEFT) x2=(WIDTH) y1=(HEIGHT * (1.0 - share)) y2=(HEIGHT * (1.0 - share)) {}
                    text.when x="0" y=(HEIGHT * (1.0 - share) + 4.0) { (time(trend.longest().mul_f64(share))) }
                }
                @for (point, x) in trend.0.iter().zip((LEFT + 4..).step_by(step)) {
                    @let height = (HEIGHT * point.duration.div_duration_f64(trend.longest())).max(3.0);
                    a href={"/executions/" (point.id)} {
                        rect.column.(class_of(point.status, point.flaky)) x=(x) y=(HEIGHT - height)
                            width=(step - 4) height=(height) rx="2" {
                            title { (point.status) ", " (time(point.duration)) ", " (date_time(point.started_at)) }
                        }
                    }
                }
            }
        }
    }
}

fn history_link(test: &TestExecution) -> Markup {
    html! { a href={"/tests/" (test.test_id)} { "History" } }
}

fn table(columns: &[&str], rows: Markup) -> Markup {
    html! {
        @if rows.0.is_empty() { p { "Nothing is stored yet." } }
        @else {
            .card.scrolls { table { thead { tr { @for column in columns { th { (column) } } } } tbody { (rows) } } }
        }
    }
}

fn page(title: &str, body: Markup) -> String {
    parts::page(title, html! { nav { b { "seamtest" } a href="/" { "Runs" } a href="/tests" { "Tests" } } (body) })
}
