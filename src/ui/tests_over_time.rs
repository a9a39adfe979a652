//! The list of tests, and the results of one.

use itertools::Itertools;
use maud::{Markup, html};

use super::frame::{self, badges, page};
use super::listing::{ListQuery, Searchable};
use crate::history::{self, Trend, USUAL_LENGTH};
use crate::report::html::{badge, class_of, date_time};
use crate::report::{inert, short_id, time};
use crate::store::{Error, Point, Store};

const CHARTED_RESULTS: usize = 60;
/// A test has a history for each of its rows and environments.
const MOST_CHARTS: usize = 10;

pub fn list(store: &Store, listing: &ListQuery) -> Result<String, Error> {
    let trends = history::trends(store, None, USUAL_LENGTH)?;
    if trends.is_empty() {
        return Ok(match store.last_run(false)? {
            None => frame::empty_store(),
            Some(_) => frame::notice(
                "No test has run yet",
                "The stored runs ran none of their tests. Open one under Runs to see why.",
            ),
        });
    }
    let about = |trend: &Trend| {
        let Point { environment_name, file, tags, status, .. } = trend.last();
        let text = [&trend.label(), environment_name, file].into_iter().chain(tags).join(" ");
        Searchable {
            text,
            classes: [class_of(*status, false)].into_iter().chain(trend.is_flaky().then_some("flaky")).collect(),
        }
    };
    let cells = |trend: &Trend| {
        html! {
            td { (badges(trend.last().status, trend.is_flaky())) }
            td.long { a href={"/tests/" (trend.last().test_id)} { (inert(&trend.label())) } }
            td aria-hidden="true" { @for point in &trend.points { span.dot.(class_of(point.status, point.flaky)) {} } }
            td { (trend.passes()) " of " (trend.points.len()) " passed" }
            td { (time(trend.median())) }
        }
    };
    let columns = ["Last", "Test", "Results", "Passed", "Median"];
    Ok(page("Tests", html! { h1 { "Tests" } (listing.view(&columns, &trends, about, cells)) }))
}

pub fn one(store: &Store, reference: &str, listing: &ListQuery) -> Result<String, Error> {
    let test_id = store.test_that_ran(reference)?;
    let latest = history::trends(store, Some(&test_id), USUAL_LENGTH)?;
    let all = history::trends(store, Some(&test_id), usize::MAX)?;
    let Some(name) = all.first().map(|first| &first.last().test_name) else {
        let advice = "It was skipped in every stored run, or has yet to start. Open its run under Runs to see why.";
        return Ok(frame::notice("This test has never run", advice));
    };
    let points = all.iter().flat_map(|trend| &trend.points);
    let points: Vec<_> = points.sorted_by_key(|point| std::cmp::Reverse(point.started_at)).collect();
    let row = |point: &Point| point.row.map(|row| format!("row {row}")).unwrap_or_default();
    let about = |point: &&Point| Searchable {
        text: [&point.id, &point.run_id, &point.environment_name, &row(point), &date_time(point.started_at)]
            .into_iter()
            .join(" "),
        classes: vec![class_of(point.status, false), class_of(point.status, point.flaky)],
    };
    let cells = |point: &&Point| {
        html! {
            td { (badge(point.status, point.flaky)) }
            td { a href={"/executions/" (point.id)} { code { (short_id(&point.id)) } } " " (row(point)) }
            td.long { (inert(&point.environment_name)) }
            td { (date_time(point.started_at)) }
            td { (time(point.duration)) }
            td { a href={"/runs/" (point.run_id)} { code { (short_id(&point.run_id)) } } }
        }
    };
    let body = html! {
        @for (trend, whole) in latest.iter().zip(&all).take(MOST_CHARTS) {
            h1 { (badges(trend.last().status, trend.is_flaky())) " " (inert(&trend.label())) }
            p.facts {
                span { (trend.passes()) " of the last " (trend.points.len()) " passed" } span { "median " (time(trend.median())) }
            }
            (chart(&whole.points[whole.points.len().saturating_sub(CHARTED_RESULTS)..]))
        }
        @if all.len() > MOST_CHARTS { p.facts { (all.len() - MOST_CHARTS) " further rows have no chart. Their results are below." } }
        (listing.view(&["Status", "Execution", "Environment", "Started", "Time", "Run"], &points, about, cells))
    };
    Ok(page(name, body))
}

/// A column for each result: its height is the time, and its colour the verdict.
fn chart(points: &[Point]) -> Markup {
    let longest = points.iter().map(|point| point.duration).max().unwrap_or_default();
    let step = 1.0 / points.len().max(USUAL_LENGTH) as f64;
    let percent = |share: f64| format!("{:.2}%", share * 100.0);
    html! {
        .card.plot {
            svg aria-label="Time and verdict of the latest results, the oldest first" {
                @for share in [0.0, 0.5, 1.0] {
                    @let y = percent(1.0 - share);
                    line.grid x1="0" x2="100%" y1=(y) y2=(y) {}
                    text.mark x="-8" y=(y) dy="4" { (time(longest.mul_f64(share))) }
                }
                @for (point, place) in points.iter().zip(0..) {
                    @let height = point.duration.div_duration_f64(longest).max(0.02);
                    a href={"/executions/" (point.id)} {
                        rect.column.(class_of(point.status, point.flaky)) x=(percent(step * f64::from(place)))
                            y=(percent(1.0 - height)) width=(percent(step * 0.85)) height=(percent(height)) {
                            title { (point.status) ", " (time(point.duration)) ", " (date_time(point.started_at)) }
                        }
                    }
                }
            }
        }
    }
}
