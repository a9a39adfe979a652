//! Pages that need no other file. The report and `seamtest ui` are both made of these parts.

mod diagram;
mod evidence;
mod load;
mod sweep;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
pub use evidence::test_view;
pub use load::load_report;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::json;
use sha2::{Digest, Sha256};
pub use sweep::sweep_report;

use super::style::{clipped, counted, inert, short_id, time};
use super::terminal::coverage_line;
use crate::model::{SuiteExecution, SuiteSummary, TestExecution, Verdict};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// The rest open on a click, and only then become part of the page.
const OPEN_AT_FIRST: usize = 5;
/// A browser takes seconds to lay out thousands of rows, so the rest wait as data until a search finds them.
const LISTED_AT_FIRST: usize = 200;
/// A user's text cannot hold it, since its `<` would be escaped.
const PLACE_OF_FURTHER: &str = "<further>";

/// Links to put above a test's evidence.
pub type Links<'a> = &'a dyn Fn(&TestExecution) -> Markup;

pub fn report(run: &SuiteExecution, out: &mut dyn Write) -> io::Result<()> {
    write_run(run, &|_| html! {}, |view| page(&run.testsuite_name, view), out)
}

/// `frame` makes a page of the run's view. The further tests are written into that page one at a time.
pub fn write_run(
    run: &SuiteExecution,
    links: Links,
    frame: impl FnOnce(Markup) -> String,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut tests: Vec<&TestExecution> = run.tests.iter().collect();
    tests.sort_by_key(|test| GROUPS.iter().position(|group| *group == group_of(test)));
    let (listed, further) = tests.split_at(tests.len().min(LISTED_AT_FIRST));
    let page = frame(run_view(run, listed, links));
    let (before, after) = page.split_once(PLACE_OF_FURTHER).unwrap_or((&page, ""));
    write!(out, "{before}[")?;
    for (number, test) in further.iter().enumerate() {
        write!(out, "{}{}", if number == 0 { "" } else { "," }, as_data(test, links))?;
    }
    write!(out, "]{after}")
}

pub fn page(title: &str, body: Markup) -> String {
    let script_hash = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
    let policy =
        format!("default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{script_hash}'");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(policy);
                title { (inert(title)) " · seamtest" }
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body { main { (body) } script { (PreEscaped(SCRIPT)) } }
        }
    };
    page.into_string()
}

fn run_view(run: &SuiteExecution, listed: &[&TestExecution], links: Links) -> Markup {
    let summary = run.summary.clone().unwrap_or_default();
    let groups = GROUPS.map(|group| (group, run.tests.iter().filter(|test| group_of(test) == group).count()));
    let groups = || groups.iter().filter(|(_, count)| *count > 0);
    html! {
        header {
            h1 { (badge(run.status, false)) " " (inert(&run.testsuite_name)) }
            p.facts {
                span { (counted(run.tests.len(), "test")) " in " (time(run.duration())) }
                @if !run.environment_name.is_empty() { span { "environment " (inert(&run.environment_name)) } }
                span { (date_time(run.started_at)) }
                code { (short_id(&run.id)) }
            }
            .bar aria-hidden="true" {
                @for (group, count) in groups() { span class=(group) style={"flex:" (count)} {} }
            }
        }
        (outside_the_tests(&summary))
        form #filters role="search" {
            input #search type="search" placeholder="Search names and causes ( / )" aria-label="Search tests";
            fieldset aria-label="Status" {
                label { input type="radio" name="group" value="" checked; "all " b { (run.tests.len()) } }
                @for (group, count) in groups() {
                    label class=(group) { input type="radio" name="group" value=(group); (group) " " b { (count) } }
                }
            }
        }
        p #nothing hidden role="status" { "No test fits." }
        #tests {
            @for (number, test) in listed.iter().enumerate() {
                (row(test, number < OPEN_AT_FIRST && test.status.is_bad(), links))
            }
        }
        button #more type="button" hidden[listed.len() == run.tests.len()] { "Show more" }
        script #further type="application/json" { (PreEscaped(PLACE_OF_FURTHER)) }
    }
}

/// Its group, the text that a search looks at, and its row.
fn as_data(test: &TestExecution, links: Links) -> String {
    let text = format!("{} {}", inert(&test.label()), cause_of(test));
    let entry = json!([group_of(test), text, row(test, false, links).into_string()]);
    // These two are all that could end the element early, or keep it from ending.
    entry.to_string().replace("</", r"<\/").replace("<!", r"<\u0021")
}

fn cause_of(test: &TestExecution) -> String {
    clipped(&test.summary().cause(), 160)
}

/// In the order in which they are listed.
const GROUPS: [&str; 6] = ["error", "failed", "flaky", "unfinished", "skipped", "passed"];

fn group_of(test: &TestExecution) -> &'static str {
    class_of(test.status, test.flaky)
}

pub fn class_of(status: Verdict, is_flaky: bool) -> &'static str {
    match status {
        Verdict::Error => "error",
        Verdict::Failed => "failed",
        Verdict::Passed if is_flaky => "flaky",
        Verdict::Passed => "passed",
        Verdict::Skipped => "skipped",
        Verdict::Scheduled | Verdict::Running => "unfinished",
    }
}

pub fn badge(status: Verdict, is_flaky: bool) -> Markup {
    let word = class_of(status, is_flaky);
    html! { span.badge.(word) { (word) } }
}

pub fn date_time(time: jiff::Timestamp) -> String {
    if time == crate::model::UNSET { "not started".to_owned() } else { time.strftime("%F %T UTC").to_string() }
}

fn row(test: &TestExecution, is_open: bool, links: Links) -> Markup {
    let view = html! { (links(test)) (test_view(test)) };
    let cause = cause_of(test);
    html! {
        details.test data-group=(group_of(test)) open[is_open] {
            summary {
                (badge(test.status, test.flaky))
                span.name { (inert(&test.label())) @if !cause.is_empty() { small { (cause) } } }
                span.time { (time(test.duration())) }
            }
            // Every `<` of a user's text is escaped in it, so nothing can end the element early.
            @if is_open { .evidence { (view) } } @else { script type="text/html" { (view) } }
        }
    }
}

fn outside_the_tests(summary: &SuiteSummary) -> Markup {
    html! {
        @for line in summary.error.iter().chain(&summary.warnings).chain(&summary.notes) { p.notice { (inert(line)) } }
        @for incident in &summary.incidents {
            details.aside open {
                summary { (badge(incident.incident_status(), false)) " Outside the tests" } .evidence {
                    (evidence::summary_view(incident))
                }
            }
        }
        @if !summary.coverage.is_empty() {
            details.aside #coverage {
                @let reached = summary.coverage.iter().map(|coverage| coverage.reached.len()).sum::<usize>();
                @let total = summary.coverage.iter().map(|coverage| coverage.total()).sum::<usize>();
                summary { "Coverage: " (reached) " of " (total) " operations, methods and fixtures" }
                .evidence {
                    @for coverage in &summary.coverage {
                        p {
                            meter value=(coverage.reached.len()) max=(coverage.total()) {}
                            " " (inert(&coverage_line(coverage)))
                        }
                        @if !coverage.unreached.is_empty() {
                            ul { @for item in &coverage.unreached { li { code { (inert(item)) } } } }
                        }
                    }
                }
            }
        }
        @if !summary.strays.is_empty() {
            details.aside {
                summary { (counted(summary.strays.len(), "call")) " came without a tag and counted in no test" }
                .evidence { @for call in &summary.strays { (evidence::call_view(call)) } }
            }
        }
    }
}
