//! A sweep as a page: the matrix, whose cells lead to their trials.

use maud::{Markup, html};

use super::{badge, diagram, evidence, page};
use crate::model::{SweepFault, SweepReport, TrialOutcome, TrialRecord};
use crate::report::style::{clipped, inert};
use crate::report::sweep::{faults_of, matrix_of, totals, word_for};

pub fn sweep_report(report: &SweepReport) -> String {
    let trials = &report.trials;
    let faults = faults_of(trials);
    let findings = || trials.iter().enumerate().filter(|(_, trial)| trial.is_finding());
    let body = html! {
        header {
            h1 { (badge(report.status, false)) " Sweep of " (inert(&report.name)) }
            p.facts { span { (totals(report)) } span { "Choose an outcome to see its trial." } }
        }
        @for note in &report.notes { p.notice { (inert(note)) } }
        @for incident in &report.incidents { .card.evidence { (evidence::summary_view(incident)) } }
        @for (request, rows) in matrix_of(trials) {
            table.card.matrix {
                thead { tr { th scope="col" { code { (clipped(request, 200)) } } @for fault in &faults { th scope="col" { (fault) } } } }
                tbody { @for row in &rows { (row_view(row, &faults, trials)) } }
            }
        }
        @if findings().next().is_some() { h2 { "Findings" } }
        @for (place, trial) in findings() {
            p { a href={"#trial-" (place)} { (outcome_badge(trial)) } " " (clipped(&trial.explanation, 400)) }
        }
        @for (place, trial) in trials.iter().enumerate() { (trial_view(place, trial)) }
    };
    page(&report.name, body)
}

fn row_view(row: &[usize], faults: &[SweepFault], trials: &[TrialRecord]) -> Markup {
    let first = &trials[row[0]];
    html! { tr {
        th scope="row" { b { (inert(&first.key.service)) } " " code { (clipped(&first.key.operation, 200)) } }
        @for fault in faults {
            td data-fault=(fault) {
                @match row.iter().find(|place| trials[**place].key.fault == *fault) {
                    Some(place) => a id={"cell-" (place)} href={"#trial-" (place)} { (outcome_badge(&trials[*place])) },
                    None => span.time { "not tried" },
                }
            }
        }
    } }
}

fn outcome_badge(trial: &TrialRecord) -> Markup {
    let tone = match trial.outcome {
        Some(TrialOutcome::Unreached) => "error",
        _ if trial.is_finding() && !trial.is_warning() => "failed",
        Some(TrialOutcome::Recovered) => "passed",
        None | Some(TrialOutcome::Refused) => "skipped",
        Some(_) => "flaky",
    };
    html! { span.badge.(tone) { (word_for(trial)) } }
}

/// It shows only while the address names it.
fn trial_view(place: usize, trial: &TrialRecord) -> Markup {
    let sides = [
        ("Baseline", &trial.events_in_baseline, trial.baseline.as_deref()),
        ("Trial", &trial.events, trial.evidence.as_deref()),
    ];
    html! { section.card.evidence.trial id={"trial-" (place)} tabindex="-1" {
        nav { a href={"#cell-" (place)} { "Back to the matrix" } span { (inert(&trial.test)) } code { (inert(&trial.file)) ":" (trial.line) } }
        h3 { (outcome_badge(trial)) " " (inert(&trial.explanation)) }
        @if let Some(approved) = trial.approved { p.hint { "Approved: " (approved) } }
        @for line in trial.cure.iter().chain(&trial.notes) { p.hint { (inert(line)) } }
        pre { (inert(&trial.command)) }
        .pair.sides { @for (title, events, summary) in sides { div {
            h2 { (title) }
            pre { @for event in events { (inert(event)) "\n" } }
            @if let Some(summary) = summary { (diagram::draw(summary)) }
        } } }
        @if let Some(summary) = trial.evidence.as_deref().filter(|_| trial.cure.is_some()) {
            details.aside { summary { "All messages and logs of the trial" } script type="text/html" { (evidence::summary_view(summary)) } }
        }
    } }
}
