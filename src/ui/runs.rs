//! The list of runs, and one run.

use std::collections::HashSet;

use itertools::Itertools;
use maud::html;

use super::frame::{self, page};
use super::listing::{ListQuery, Searchable};
use crate::history;
use crate::model::{SuiteExecution, TestExecution};
use crate::report::html::{self as parts, FromStore, badge, class_of, date_time};
use crate::report::{inert, short_id, time};
use crate::store::{Error, Page, Store};

pub fn list(store: &Store, listing: &ListQuery) -> Result<String, Error> {
    let runs = store.runs(&Page { order_by: None, descending: true, limit: i32::MAX as usize })?;
    // Only its tests tell how far a run has come.
    let runs: Vec<_> = runs
        .into_iter()
        .map(|run| if run.status.is_final() { Ok(run) } else { store.with_tests(run) })
        .try_collect()?;
    if runs.is_empty() {
        return Ok(frame::empty_store());
    }
    let about = |run: &SuiteExecution| {
        let checkout = run.checkout.branch.iter().chain(&run.checkout.commit);
        let text = [&run.id, &run.testsuite_name, &run.environment_name, &date_time(run.started_at)]
            .into_iter()
            .chain(checkout)
            .join(" ");
        let has_flaky = run.summary.as_ref().is_some_and(|summary| summary.flaky > 0);
        Searchable {
            text,
            classes: [class_of(run.status, false)].into_iter().chain(has_flaky.then_some("flaky")).collect(),
        }
    };
    let cells = |run: &SuiteExecution| {
        html! {
            td { (badge(run.status, false)) }
            td.long { a href={"/runs/" (run.id)} { code { (short_id(&run.id)) } " " (inert(parts::own_name(run).unwrap_or_default())) } }
            td { (progress(run)) }
            td.long { (inert(&run.environment_name)) }
            td.long { (parts::checkout(run)) }
            td { (date_time(run.started_at)) }
            td { @if run.status.is_final() { (time(run.duration())) } }
        }
    };
    let columns = ["Status", "Run", "Tests", "Environment", "Branch and commit", "Started", "Time"];
    let is_live = runs.iter().any(|run| !run.status.is_final());
    Ok(page("Runs", html! { h1 data-live[is_live] { "Runs" } (listing.view(&columns, &runs, about, cells)) }))
}

fn progress(run: &SuiteExecution) -> String {
    let Some(summary) = &run.summary else {
        let count = |is_wanted: fn(&TestExecution) -> bool| run.tests.iter().filter(|test| is_wanted(test)).count();
        let (passed, bad) = (count(TestExecution::has_passed_so_far), count(|test| test.status.is_bad()));
        return format!("{passed} of {} passed so far, {bad} did not", run.tests_count);
    };
    format!("{} of {} passed", summary.counts.passed, run.tests_count)
}

pub fn one(store: &Store, id: &str) -> Result<String, Error> {
    let run = store.run(id)?;
    let trends = history::trends(store, None, history::USUAL_LENGTH)?;
    let flaky: HashSet<_> = trends.iter().filter(|trend| trend.is_flaky()).map(|trend| trend.last().series()).collect();
    let from_store = FromStore {
        links: &|test| {
            html! {
                a href={"/tests/" (test.test_id)} { "History" }
                a href={"/executions/" (test.id)} { "Changes since the last pass" }
            }
        },
        is_flaky: &|test| flaky.contains(&test.series()),
    };
    let mut text = Vec::new();
    parts::write_run(&run, Some(&from_store), |view| page(&parts::title(&run), view), &mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}
