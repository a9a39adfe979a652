//! Why a test did not pass, in full.

use std::borrow::Cow;
use std::time::Duration;

use super::contrast::marked;
use super::period::Period;
use super::problems::snippet;
use super::style::{BAD, BOLD, DIM, GOOD, WARY, badge, clipped, inert, paint, short_id, time};
use crate::model::{
    CallRecord, DeviationRecord, KeptSummary, LogExcerpt, MessageRecord, StepRecord, Summary, TestExecution,
};

const MOST_LISTED: usize = 20;

/// How much of the messages is shown.
#[derive(Clone, Copy)]
pub struct Extent {
    pub chars: usize,
    pub headers: bool,
}

impl Extent {
    pub const BRIEF: Self = Self { chars: 400, headers: false };
    pub const WHOLE: Self = Self { chars: usize::MAX, headers: true };
}

pub fn test(execution: &TestExecution, extent: Extent) -> String {
    let attempts = if execution.attempts.is_empty() {
        String::new()
    } else {
        format!(", attempt {}", execution.attempts.len() + 1)
    };
    let head = format!(
        "{} {} {}",
        badge(execution.status, execution.flaky),
        paint(BOLD, inert(&execution.label())),
        paint(DIM, format_args!("({}{attempts})", short_id(&execution.id)))
    );
    let earlier = execution.attempts.iter().zip(1..).map(|(attempt, number)| {
        labelled(&format!("attempt {number}"), clipped(&attempt.summary.cause(), extent.chars))
    });
    // Of a flaky test, what matters is how it failed.
    let explained = execution
        .attempts
        .last()
        .filter(|_| execution.flaky)
        .map(|attempt| Cow::Borrowed(&*attempt.summary))
        .or_else(|| execution.summary.as_ref().map(KeptSummary::get));
    indented(head, explained.iter().flat_map(|summary| lines(summary, extent)).chain(earlier))
}

pub fn incident(summary: &Summary) -> String {
    indented(
        format!("{} {}", badge(summary.incident_status(), false), paint(BOLD, "outside the tests")),
        lines(summary, Extent::BRIEF),
    )
}

pub fn indented(head: String, lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().fold(head + "\n", |text, line| text + if line.is_empty() { "" } else { "  " } + &line + "\n")
}

pub fn lines(summary: &Summary, extent: Extent) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(error) = &summary.error {
        lines.push(paint(BAD, inert(error)));
        if let Some(source) = &summary.error_source {
            lines.extend(snippet(source).lines().map(str::to_owned));
        }
        lines.extend(trail(&summary.error_during));
        if let Some(help) = &summary.help {
            lines.push(labelled("help", inert(help)));
        }
        lines.push(String::new());
    }
    if let Some(reason) = &summary.skip_reason {
        lines.push(labelled("skipped", inert(reason)));
    }
    lines.extend(first_few(&summary.deviations, extent, "deviations", |record| deviation(record, extent)));
    if summary.steps.len() > 1 {
        lines.extend(column("steps", summary.steps.iter().map(step_line)));
    }
    if let Some(sent) = summary.request.message() {
        lines.extend(column("sent", message(sent.headline(), sent, extent)));
    }
    if let Some(got) = summary.response.message() {
        lines.extend(column("got", message(got.outcome(), got, extent)));
    }
    lines.extend(column("calls", calls(summary, extent)));
    lines.extend(summary.notes.iter().map(|note| labelled("note", inert(note))));
    lines.extend(summary.logs.iter().flat_map(|excerpt| log(excerpt, extent.chars)));
    lines.pop_if(|last| last.is_empty());
    lines
}

/// In a test of several steps, a line says when the calls below it began.
fn calls(summary: &Summary, extent: Extent) -> Vec<String> {
    // The test's own request is under `sent` already.
    let are_calls_at_fault = summary.deviations.iter().any(DeviationRecord::is_about_calls);
    let listed = summary.calls.iter().filter(|call| !call.own || call.error.is_some() || are_calls_at_fault);
    let mut previous = None;
    let with_headings = listed.map(|call| {
        let period = Period::of(call, &summary.steps).filter(|_| summary.steps.len() > 1);
        let is_new = std::mem::replace(&mut previous, period) != period;
        (period.filter(|_| is_new), call)
    });
    let body_chars = if extent.headers { extent.chars } else { extent.chars.min(100) };
    first_few(&Vec::from_iter(with_headings), extent, "calls", |(period, call)| {
        let heading = period.map(|Period { step, has_step_ended }| {
            let word = if has_step_ended { "after" } else { "during" };
            format!("{word} {}:", clipped(&summary.steps[step].name, 100))
        });
        heading.map(|heading| paint(DIM, heading)).into_iter().chain([call_line(call, body_chars)]).collect()
    })
}

pub fn log(excerpt: &LogExcerpt, chars: usize) -> Vec<String> {
    let head = paint(DIM, format_args!("log of {}", inert(&excerpt.process)));
    let plain = anstream::adapter::strip_str(&excerpt.text).to_string().replace('\t', "    ");
    [head]
        .into_iter()
        .chain(plain.lines().map(|line| format!("{} {}", paint(DIM, "  |"), clipped(line, chars))))
        .collect()
}

fn step_line(step: &StepRecord) -> String {
    let took = time(Duration::from_micros(step.duration_us));
    let remarks = step.remarks().into_iter().chain([took]).collect::<Vec<_>>().join(", ");
    let indent = "  ".repeat(step.depth);
    format!("{} {indent}{} {}", badge(step.status, false), clipped(&step.name, 100), paint(DIM, inert(&remarks)))
}

fn deviation(deviation: &DeviationRecord, extent: Extent) -> Vec<String> {
    let reason = if deviation.message.is_empty() {
        String::new()
    } else {
        format!(": {}", clipped(&deviation.message, extent.chars))
    };
    let mut lines = vec![paint(BAD, inert(&deviation.subject())) + &reason];
    if let Some(source) = &deviation.source {
        lines.extend(snippet(source).lines().map(str::to_owned));
    }
    lines.extend(trail(&deviation.during));
    let pair = |expected: &str, actual: &str| {
        let [expected, actual] = contrasted([expected, actual], extent.chars);
        [labelled("expected", expected), labelled("actual", actual)]
    };
    match (deviation.expected.as_str(), deviation.actual.as_str()) {
        _ if !deviation.differences.is_empty() => {
            lines.extend(first_few(&deviation.differences, extent, "differences", |difference| {
                [labelled("at", paint(BOLD, inert(&difference.path)))]
                    .into_iter()
                    .chain(pair(&difference.expected, &difference.actual))
                    .collect()
            }))
        }
        ("", "") => {}
        ("", actual) => lines.push(labelled("actual", paint(BAD, clipped(actual, extent.chars)))),
        (expected, actual) => lines.extend(pair(expected, actual)),
    }
    lines.extend(column("hint", deviation.hints.iter().map(|hint| clipped(hint, extent.chars))));
    lines.push(String::new());
    lines
}

/// What was wanted and what came, each with at most `chars`, among which is the place where they differ.
pub fn contrasted(texts: [&str; 2], chars: usize) -> [String; 2] {
    let Some([wanted, came]) = marked(texts[0], texts[1]) else {
        let plain = |style, text: &str| {
            if text.is_empty() { paint(DIM, "(nothing)") } else { paint(style, clipped(text, chars)) }
        };
        return [plain(GOOD, texts[0]), plain(BAD, texts[1])];
    };
    [(GOOD, wanted), (BAD, came)].map(|(style, text)| {
        let differing = paint(style.invert(), clipped(&text.visible_difference(), chars));
        format!("{}{differing}{}", paint(style, inert(&text.before)), paint(style, inert(&text.after)))
    })
}

fn trail(during: &[String]) -> Vec<String> {
    column("in", during.iter().map(|place| inert(place).into_owned()))
}

fn message(first_line: String, record: &MessageRecord, extent: Extent) -> Vec<String> {
    let headers = record.headers.iter().chain(&record.metadata).filter(|_| extent.headers);
    let headers = headers
        .flat_map(|(name, values)| values.iter().map(move |value| paint(DIM, inert(&format!("{name}: {value}")))));
    let texts = record.texts();
    let texts = texts.iter().filter(|text| !text.is_empty()).map(|text| clipped(text.trim_end(), extent.chars));
    let cut = record.truncated.then(|| paint(DIM, "(only the start was kept)"));
    [clipped(&first_line, extent.chars)].into_iter().chain(headers).chain(texts).chain(cut).collect()
}

/// `chars` is how much of the request's body it shows.
pub fn call_line(call: &CallRecord, chars: usize) -> String {
    let Some(exchange) = call.exchange() else { return inert(&call.service_id).into_owned() };
    let marks = call.remarks();
    let pieces = [
        paint(BOLD, inert(&call.service_id)),
        clipped(&exchange.request.headline(), 200),
        Some(exchange.request.body())
            .filter(|body| !body.is_empty())
            .map(|body| paint(DIM, clipped(&body, chars)))
            .unwrap_or_default(),
        Some(exchange.response.outcome())
            .filter(|outcome| !outcome.is_empty())
            .map(|outcome| format!("-> {}", clipped(&outcome, 200)))
            .unwrap_or_default(),
        call.duration_us.map(|micros| paint(DIM, time(Duration::from_micros(micros)))).unwrap_or_default(),
    ];
    pieces
        .into_iter()
        .filter(|piece| !piece.is_empty())
        .chain(marks.map(|mark| paint(WARY, format_args!("({})", inert(mark)))))
        .collect::<Vec<_>>()
        .join(" ")
}

fn first_few<T>(items: &[T], extent: Extent, noun: &str, show: impl Fn(&T) -> Vec<String>) -> Vec<String> {
    let shown = if extent.headers { items.len() } else { items.len().min(MOST_LISTED) };
    let rest = (shown < items.len())
        .then(|| paint(DIM, format_args!("and {} more {noun}; -t shows all", items.len() - shown)));
    items[..shown].iter().flat_map(show).chain(rest).collect()
}

/// Only the first line has the label.
pub fn column(label: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    lines.into_iter().enumerate().map(|(number, line)| labelled(if number == 0 { label } else { "" }, line)).collect()
}

pub fn labelled(label: &str, text: impl std::fmt::Display) -> String {
    format!("{} {text}", paint(DIM, format_args!("{label:<9}")))
}
