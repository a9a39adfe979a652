//! One execution of a test, with what changed since its last pass.

use maud::{Markup, html};

use super::frame::{badges, page};
use crate::history::{self, Change, ExecutionDiff};
use crate::report::html::{self as parts, date_time};
use crate::report::{counted, inert, time};
use crate::store::{Error, Store};

pub fn one(store: &Store, id: &str) -> Result<String, Error> {
    let test = store.test_execution(id)?;
    let trends = history::trends(store, Some(&test.test_id), history::USUAL_LENGTH)?;
    let is_flaky = test.flaky || trends.iter().any(|trend| trend.last().series() == test.series() && trend.is_flaky());
    let body = html! {
        h1 data-live[!test.status.is_final()] { (badges(test.status, is_flaky)) " " (inert(&test.label())) }
        p.facts {
            span { (date_time(test.started_at)) } span { (time(test.duration())) }
            @if !test.environment_name.is_empty() { span { "environment " (inert(&test.environment_name)) } }
            a href={"/tests/" (test.test_id)} { "History" }
            a href={"/runs/" (test.run_id) "#test=" (test.id)} { "Its run" }
        }
        @if test.status.is_judged() || test.status.is_bad() {
            h2 { "Changes since the last pass" }
            @match history::against_last_pass(store, &test)? {
                Some(diff) => (changes(&diff)),
                None => p { "The store has " (history::NO_EARLIER_PASS) "." },
            }
        }
        h2 { "Evidence" }
        .card.evidence { (parts::test_view(&test)) }
    };
    Ok(page(&test.label(), body))
}

fn changes(diff @ ExecutionDiff { before, changes, set_aside, .. }: &ExecutionDiff) -> Markup {
    html! {
        @if !changes.is_empty() { (table(changes)) } @else if set_aside.is_empty() { p { "The messages are the same." } }
        @if !set_aside.is_empty() {
            details.aside open[diff.has_only_volatile_clues()] {
                summary { (counted(set_aside.len(), "volatile value")) " set aside" }
                (table(set_aside))
            }
        }
        p.facts { a href={"/executions/" (before.id)} { "The pass of " (date_time(before.started_at)) } }
    }
}

fn table(changes: &[Change]) -> Markup {
    html! {
        .card { table.changes {
            thead { tr { th { "Where" } th { "Then" } th { "Now" } } }
            tbody {
                @for Change { place, before, after, .. } in changes {
                    @let [then, now] = parts::contrasted([before, after].map(|text| text.as_deref().unwrap_or_default()));
                    tr { td { code { (inert(place)) } } td.passed { (then) } td.failed { (now) } }
                }
            }
        } }
    }
}
