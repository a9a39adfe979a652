//! A sweep for a terminal, and for JUnit.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::Style;
use indexmap::IndexMap;
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use unicode_width::UnicodeWidthStr;

use super::details::{self, column, indented, labelled};
use super::junit::case_of_incident;
use super::style::{BAD, BOLD, DIM, GOOD, WARY, badge, clipped, counted, inert, paint, time};
use super::terminal::Detail;
use crate::model::{SweepFault, SweepReport, TrialOutcome, TrialRecord, Verdict};

const OPERATION_CHARS: usize = 44;
const CELL_WIDTH: usize = 13;

/// By the step's own operation, the rows of its calls. A row has the places of its trials.
pub(super) type Matrix<'a> = IndexMap<&'a str, Vec<Vec<usize>>>;

pub(super) fn matrix_of(trials: &[TrialRecord]) -> Matrix<'_> {
    let mut matrix = Matrix::new();
    for (place, trial) in trials.iter().enumerate() {
        let rows = matrix.entry(&trial.key.request).or_default();
        let has_room = |row: &&mut Vec<usize>| {
            let first = &trials[row[0]].key;
            first.service == trial.key.service
                && first.operation == trial.key.operation
                && row.iter().all(|other| trials[*other].key.fault != trial.key.fault)
        };
        match rows.iter_mut().find(has_room) {
            Some(row) => row.push(place),
            None => rows.push(vec![place]),
        }
    }
    matrix
}

/// Those that any trial has.
pub(super) fn faults_of(trials: &[TrialRecord]) -> Vec<SweepFault> {
    trials.iter().map(|trial| trial.key.fault).sorted().dedup().collect()
}

/// A finding is in capitals.
pub(super) fn word_for(trial: &TrialRecord) -> String {
    let word = trial.outcome.map_or("not run".to_owned(), |outcome| outcome.to_string());
    if trial.is_finding() { word.to_uppercase() } else { word }
}

fn style_of(trial: &TrialRecord) -> Style {
    match trial.outcome {
        _ if trial.is_warning() => WARY.bold(),
        _ if trial.is_finding() => BAD.bold(),
        Some(TrialOutcome::Recovered) => GOOD,
        Some(TrialOutcome::Refused) => Style::new(),
        Some(_) if trial.approved != trial.outcome => WARY,
        _ => DIM,
    }
}

pub fn text(report: &SweepReport, detail: Detail) -> String {
    let mut blocks = Vec::new();
    if !detail.quiet {
        let is_worth_a_word = |trial: &&TrialRecord| trial.is_finding() || detail.verbose && trial.cure.is_some();
        blocks.extend(matrix_of(&report.trials).iter().map(|(request, rows)| table(request, rows, &report.trials)));
        blocks.extend(report.trials.iter().filter(is_worth_a_word).map(finding));
        blocks.extend(report.incidents.iter().map(details::incident));
        let of_others = report.trials.iter().filter(|trial| !is_worth_a_word(trial)).flat_map(|trial| &trial.notes);
        let is_unexplained =
            |trial: &&TrialRecord| !is_worth_a_word(trial) && trial.cure.is_some() && trial.approved != trial.outcome;
        let unexplained = report.trials.iter().filter(is_unexplained).map(word_for).unique().join(" or ");
        let hint = (!unexplained.is_empty())
            .then(|| format!("{unexplained} does not fail the sweep; -v shows the calls and the usual cure"));
        blocks.push(
            of_others
                .chain(&report.notes)
                .chain(&hint)
                .unique()
                .map(|note| format!("{}: {}\n", paint(WARY, "note"), inert(note)))
                .collect(),
        );
    }
    blocks.push(format!("{} {}\n", badge(report.status, false), totals(report)));
    blocks.iter().filter(|block| !block.is_empty()).join("\n")
}

/// For `--dry-run`.
pub fn list(report: &SweepReport) -> String {
    let cells = |TrialRecord { key, test, .. }: &TrialRecord| {
        vec![key.request.clone(), key.service.clone(), clipped(&key.operation, 80), key.fault.to_string(), test.clone()]
    };
    let table = super::table(&["REQUEST", "SERVICE", "OPERATION", "FAULT", "TEST"], report.trials.iter().map(cells));
    format!("{table}\n{} would run\n", counted(report.trials.len(), "trial"))
}

pub(super) fn totals(report: &SweepReport) -> String {
    let counts = report.trials.iter().map(|trial| trial.outcome).sorted().dedup_with_count();
    let counts = counts
        .map(|(count, outcome)| format!("{count} {}", outcome.map_or("not run".to_owned(), |one| one.to_string())));
    let remark = if report.interrupted { ", interrupted" } else { "" };
    let took = time(Duration::from_micros(report.duration_us));
    format!("{} in {took}{remark}: {}", counted(report.trials.len(), "trial"), counts.format(", "))
        .trim_end_matches(": ")
        .to_owned()
}

fn table(request: &str, rows: &[Vec<usize>], trials: &[TrialRecord]) -> String {
    let faults = faults_of(trials);
    let service_width = trials.iter().map(|trial| trial.key.service.width()).max().unwrap_or_default();
    let label =
        |trial: &TrialRecord| format!("  {:service_width$} {}", trial.key.service, shortened(&trial.key.operation));
    let widths = trials.iter().flat_map(|trial| [label(trial).width(), shortened(&trial.key.request).width()]);
    let width = widths.max().unwrap_or_default() + 2;
    let padded =
        |style: Style, text: &str, width: usize| paint(style, text) + &" ".repeat(width.saturating_sub(text.width()));
    let head: String = faults.iter().map(|fault| padded(DIM, &fault.to_string(), CELL_WIDTH)).collect();
    let mut lines = vec![padded(BOLD, &shortened(request), width) + &head];
    for row in rows {
        let cell = |fault: &SweepFault| match row
            .iter()
            .map(|place| &trials[*place])
            .find(|trial| trial.key.fault == *fault)
        {
            Some(trial) => padded(style_of(trial), &word_for(trial), CELL_WIDTH),
            None => padded(DIM, "-", CELL_WIDTH),
        };
        let first = &trials[row[0]];
        let is_same_call = |other: &&Vec<usize>| label(&trials[other[0]]) == label(first);
        let test = (rows.iter().filter(is_same_call).count() > 1).then(|| paint(DIM, inert(&first.test)));
        lines.push(padded(Style::new(), &label(first), width) + &faults.iter().map(cell).chain(test).join(""));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn shortened(text: &str) -> String {
    let start: String = text.chars().take(OPERATION_CHARS).collect();
    format!("{}{}", inert(&start), if start.len() < text.len() { "…" } else { "" })
}

fn finding(trial: &TrialRecord) -> String {
    let place = format!("{} ({}:{})", trial.test, trial.file, trial.line);
    let head = format!(
        "{}  {}: {}",
        paint(style_of(trial), word_for(trial)),
        paint(BOLD, inert(&place)),
        clipped(&trial.explanation, 1000)
    );
    let events = |events: &[String]| events.iter().map(|event| clipped(event, 160)).collect_vec();
    let mut lines = column("baseline", events(&trial.events_in_baseline));
    lines.extend(column("trial", events(&trial.events)));
    lines.extend(
        trial.approved.filter(|_| trial.approved != trial.outcome).map(|approved| labelled("approved", approved)),
    );
    lines.extend(trial.cure.iter().map(|cure| labelled("cure", inert(cure))));
    lines.extend(trial.notes.iter().map(|note| labelled("note", inert(note))));
    lines.push(labelled("repeat", inert(&trial.command)));
    let logs = trial
        .evidence
        .iter()
        .flat_map(|evidence| &evidence.logs)
        .filter(|_| trial.outcome == Some(TrialOutcome::Crashed));
    lines.extend(logs.flat_map(|log| details::log(log, 400)));
    indented(head, lines)
}

pub fn junit(report: &SweepReport, out: &mut dyn Write) -> io::Result<()> {
    let case = |trial: &TrialRecord| {
        let mut status = match trial.status {
            Verdict::Passed => TestCaseStatus::success(),
            Verdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let whole = anstream::adapter::strip_str(&finding(trial)).to_string();
        status
            .set_message(format!("{}: {}", word_for(trial).to_lowercase(), inert(&trial.explanation)))
            .set_description(&whole);
        let key = &trial.key;
        let mut case = TestCase::new(
            &*inert(&format!("{}: {} {}, {}", key.request, key.service, key.operation, key.fault)),
            status,
        );
        case.set_classname(&*inert(&trial.test));
        if trial.status == Verdict::Passed {
            case.set_system_out(whole);
        }
        case
    };
    let mut suite = TestSuite::new(&*inert(&report.name));
    suite.add_test_cases(report.trials.iter().map(case).chain(report.incidents.iter().map(case_of_incident)));
    let mut whole = Report::new("seamtest");
    whole.set_time(Duration::from_micros(report.duration_us)).add_test_suite(suite);
    whole.serialize(out).map_err(io::Error::other)
}
