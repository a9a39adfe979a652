//! A run: its tests, with a search and a filter, and what happened outside them.

use std::io::{self, Write};

use itertools::Itertools;
use maud::{Markup, PreEscaped, html};
use serde_json::json;

use super::evidence::{self, test_view};
use super::parts::{badge, class_of, date_time, page};
use crate::model::{SuiteExecution, SuiteSummary, TestExecution, Verdict};
use crate::report::style::{clipped, counted, inert, short_id, time};
use crate::report::terminal::coverage_line;

/// The rest open on a click, and only then become part of the page.
const OPEN_AT_FIRST: usize = 5;
/// A browser takes seconds to lay out thousands of rows, so the rest wait as data until a search finds them.
const LISTED_AT_FIRST: usize = 200;
/// A user's text cannot hold it, since its `<` would be escaped.
const PLACE_OF_FURTHER: &str = "<further>";
/// In the order in which they are listed.
const GROUPS: [&str; 6] = ["error", "failed", "flaky", "unfinished", "skipped", "passed"];

/// What a page can say of a test only where there is a store.
pub struct FromStore<'a> {
    pub links: &'a dyn Fn(&TestExecution) -> Markup,
    /// By its results in other runs too.
    pub is_flaky: &'a dyn Fn(&TestExecution) -> bool,
}

/// A test with what the list knows of it.
struct Row<'a> {
    test: &'a TestExecution,
    is_flaky: bool,
}

pub fn report(run: &SuiteExecution, out: &mut dyn Write) -> io::Result<()> {
    write_run(run, None, |view| page(&title(run), view), out)
}

/// `None` for a run of the current folder, whose name would be a dot.
pub fn own_name(run: &SuiteExecution) -> Option<&str> {
    Some(run.testsuite_name.as_str()).filter(|name| !matches!(*name, "" | "." | "./"))
}

pub fn title(run: &SuiteExecution) -> String {
    own_name(run).map_or_else(|| format!("Run {}", short_id(&run.id)), str::to_owned)
}

pub fn checkout(run: &SuiteExecution) -> Markup {
    html! {
        @if let Some(branch) = &run.checkout.branch { (inert(branch)) " " }
        @if let Some(commit) = &run.checkout.commit { code { (inert(&commit.chars().take(7).collect::<String>())) } }
    }
}

/// `frame` makes a page of the run's view. The further tests are written into that page one at a time.
pub fn write_run(
    run: &SuiteExecution,
    store: Option<&FromStore>,
    frame: impl FnOnce(Markup) -> String,
    out: &mut dyn Write,
) -> io::Result<()> {
    let with_both_verdicts = run.tests_with_both_verdicts();
    let is_flaky = |test: &TestExecution| {
        test.flaky || with_both_verdicts.contains(&test.series()) || store.is_some_and(|store| (store.is_flaky)(test))
    };
    let mut rows: Vec<_> = run.tests.iter().map(|test| Row { test, is_flaky: is_flaky(test) }).collect();
    rows.sort_by_cached_key(|row| GROUPS.iter().position(|group| row.groups().contains(group)));
    let page = frame(run_view(run, &rows, store));
    let (before, after) = page.split_once(PLACE_OF_FURTHER).unwrap_or((&page, ""));
    write!(out, "{before}[")?;
    for (number, row) in rows.iter().skip(LISTED_AT_FIRST).enumerate() {
        write!(out, "{}{}", if number == 0 { "" } else { "," }, row.as_data(store))?;
    }
    write!(out, "]{after}")
}

fn run_view(run: &SuiteExecution, rows: &[Row], store: Option<&FromStore>) -> Markup {
    let counts = rows.iter().flat_map(Row::groups).counts();
    let groups = || GROUPS.iter().filter_map(|group| Some((*group, *counts.get(group)?)));
    html! {
        header data-live[!run.status.is_final()] {
            h1 { (badge(run.status, false)) " " (inert(&title(run))) }
            p.facts {
                span { (counted(run.tests.len(), "test")) @if run.status.is_final() { " in " (time(run.duration())) } }
                @if !run.environment_name.is_empty() { span { "environment " (inert(&run.environment_name)) } }
                span { (date_time(run.started_at)) }
                span { "run " code { (short_id(&run.id)) } }
                span { (checkout(run)) }
            }
            .bar aria-hidden="true" {
                @for (group, count) in groups().filter(|(group, _)| *group != "flaky") { span class=(group) style={"flex:" (count)} {} }
            }
        }
        @if !run.status.is_final() { p.notice { "This run goes on. Until it ends, a late call can still fail a test that has passed." } }
        @if let Some(summary) = &run.summary { (outside_the_tests(summary)) }
        form #filters .filters role="search" {
            input #search type="search" name="q" placeholder="Search names, files, tags and causes ( / )" aria-label="Search tests";
            fieldset aria-label="Status" {
                label { input type="radio" name="status" value="" checked; "all " b { (rows.len()) } }
                @if let Some(count) = counts.get("bad") {
                    label.bad { input type="radio" name="status" value="bad"; "failed or error " b { (count) } }
                }
                @for (group, count) in groups() {
                    label class=(group) { input type="radio" name="status" value=(group); (group) " " b { (count) } }
                }
            }
        }
        p #nothing hidden role="status" { "No test fits." }
        #tests {
            @for (number, row) in rows.iter().take(LISTED_AT_FIRST).enumerate() {
                (row.view(number < OPEN_AT_FIRST && row.test.status.is_bad(), store))
            }
        }
        button #more type="button" hidden[rows.len() <= LISTED_AT_FIRST] { "Show more" }
        script #further type="application/json" { (PreEscaped(PLACE_OF_FURTHER)) }
    }
}

impl Row<'_> {
    fn status(&self) -> Verdict {
        if self.test.has_passed_so_far() { Verdict::Passed } else { self.test.status }
    }

    /// The filters that find it.
    fn groups(&self) -> Vec<&'static str> {
        let further = [(self.is_flaky, "flaky"), (self.test.status.is_bad(), "bad")];
        [class_of(self.status(), false)]
            .into_iter()
            .chain(further.into_iter().filter_map(|(applies, group)| applies.then_some(group)))
            .collect()
    }

    /// What a search looks at.
    fn text(&self, cause: &str) -> String {
        let TestExecution { file, tags, .. } = self.test;
        format!("{} {cause}", inert(&[&self.test.label(), file].into_iter().chain(tags).join(" ")))
    }

    fn as_data(&self, store: Option<&FromStore>) -> String {
        let text = self.text(&clipped(&self.test.summary().cause(), 160));
        let entry = json!([self.test.id, self.groups().join(" "), text, self.view(false, store).into_string()]);
        // These two are all that could end the element early, or keep it from ending.
        entry.to_string().replace("</", r"<\/").replace("<!", r"<\u0021")
    }

    fn view(&self, is_open: bool, store: Option<&FromStore>) -> Markup {
        let test = self.test;
        let view = html! {
            nav { a href={"#test=" (test.id)} { "Link to this test" } @if let Some(store) = store { ((store.links)(test)) } }
            (test_view(test))
        };
        let cause = clipped(&test.summary().cause(), 160);
        html! {
            details.test id=(test.id) data-groups=(self.groups().join(" ")) data-text=(self.text(&cause)) open[is_open] {
                summary {
                    (badge(self.status(), false))
                    span.name {
                        (inert(&test.label())) @if self.is_flaky { " " (badge(Verdict::Passed, true)) }
                        @if !cause.is_empty() { small { (cause) } }
                    }
                    span.time { (time(test.duration())) }
                }
                // Every `<` of a user's text is escaped in it, so nothing can end the element early.
                @if is_open { .evidence { (view) } } @else { script type="text/html" { (view) } }
            }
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
