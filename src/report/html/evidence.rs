//! One test: why it ended as it did, and every message.

use std::time::Duration;

use itertools::Itertools;
use maud::{Markup, html};

use super::contrast::{contrasted, indented, lines};
use super::{badge, diagram};
use crate::model::{CallRecord, DeviationRecord, MessageRecord, StepRecord, Summary, TestExecution};
use crate::report::period::Period;
use crate::report::style::{clipped, inert, short_id, time};
use crate::source::Location;

pub fn test_view(test: &TestExecution) -> Markup {
    html! {
        @if let Some(summary) = &test.summary { (summary_view(&summary.get())) }
        @for (attempt, number) in test.attempts.iter().zip(1..) {
            details.exchange open[test.flaky] {
                summary {
                    (badge(attempt.status, false)) " Attempt " (number) ": " (clipped(&attempt.summary.cause(), 160))
                }
                .evidence { (summary_view(&attempt.summary)) }
            }
        }
        p.facts { span { "execution " code { (short_id(&test.id)) } } }
    }
}

pub fn summary_view(summary: &Summary) -> Markup {
    let steps = summary.exchanges();
    html! {
        @if let Some(error) = &summary.error {
            section.deviation.error {
                h3 { (inert(error)) }
                @if let Some(location) = &summary.error_source { (source(location)) }
                (trail(&summary.error_during))
                @if let Some(help) = &summary.help { p.hint { (inert(help)) } }
            }
        }
        @for line in summary.skip_reason.iter().chain(&summary.notes) { p.notice { (inert(line)) } }
        @for record in &summary.deviations { (deviation(record)) }
        @if summary.steps.len() > 1 || steps.len() < summary.steps.len() { (step_list(&summary.steps)) }
        @if !steps.is_empty() || !summary.calls.is_empty() {
            h2 { "Sequence" }
            (diagram::draw(summary))
            h2 { "Messages" }
        }
        (messages(summary))
        @for log in &summary.logs {
            h2 { "Log of " (inert(&log.process)) }
            pre.log { (lines(anstream::adapter::strip_str(&log.text).to_string().trim_end())) }
        }
    }
}

/// In the order of time, each under the last step that had begun.
fn messages(summary: &Summary) -> Markup {
    let exchanges = summary.exchanges();
    let calls = summary.calls.iter().filter(|call| !call.own || call.missed);
    let calls = calls.sorted_by_key(|call| call.started_at);
    let mut calls = calls.map(|call| (call, Period::of(call, &summary.steps))).peekable();
    html! {
        @for (place, step) in summary.steps.iter().enumerate() {
            @let exchange = exchanges.iter().find(|(other, ..)| std::ptr::eq(*other, step));
            @let is_of_step = |(_, period): &(_, Option<Period>)| period.is_none_or(|period| period.step <= place);
            @let own_calls = calls.peeking_take_while(is_of_step).collect_vec();
            @if summary.steps.len() > 1 && (exchange.is_some() || !own_calls.is_empty()) {
                h3.step { (clipped(&step.name, 200)) " " small { (inert(&step.remarks().join(", "))) } }
            }
            @if let Some((_, request, response)) = exchange { (step_view(step, request, *response, summary.has_wrong_answer(step))) }
            @let during = own_calls.partition_point(|(_, period)| period.is_none_or(|period| !period.has_step_ended));
            @for (index, (call, _)) in own_calls.iter().enumerate() {
                @if index == during { p.step { small { "After the step had ended" } } }
                (call_view(call))
            }
        }
        @for (call, _) in calls { (call_view(call)) }
    }
}

fn step_view(step: &StepRecord, request: &MessageRecord, response: Option<&MessageRecord>, is_wrong: bool) -> Markup {
    html! {
        details.exchange open[is_wrong] {
            summary {
                b { (inert(step.phase().unwrap_or("step"))) }
                code { (clipped(&request.headline(), 200)) }
                span.outcome.failed[is_wrong] {
                    (response.map_or("no answer".into(), |response| clipped(&response.outcome(), 80)))
                }
                span.time { (time(Duration::from_micros(step.duration_us))) }
            }
            (pair(request, response))
        }
    }
}

fn step_list(steps: &[StepRecord]) -> Markup {
    html! {
        h2 { "Steps" }
        ol.steps {
            @for step in steps {
                li {
                    (badge(step.status, false))
                    span.indent { ("\u{2003}".repeat(step.depth)) }
                    code { (clipped(&step.name, 200)) }
                    small { (inert(&step.remarks().join(", "))) }
                    span.time { (time(Duration::from_micros(step.duration_us))) }
                }
            }
        }
    }
}

pub fn call_view(call: &CallRecord) -> Markup {
    let Some(exchange) = call.exchange() else { return html! {} };
    let outcome = exchange.response.outcome();
    html! {
        details.exchange {
            summary {
                b { (inert(&call.service_id)) }
                code { (clipped(&exchange.request.headline(), 200)) }
                span.outcome.failed[call.missed || call.error.is_some()] {
                    (clipped(&outcome, 80)) @for mark in call.remarks() { " · " (inert(mark)) }
                }
                span.time { (call.duration_us.map(Duration::from_micros).map(time).unwrap_or_default()) }
            }
            (pair(&exchange.request, Some(&exchange.response).filter(|_| !outcome.is_empty())))
        }
    }
}

fn deviation(deviation: &DeviationRecord) -> Markup {
    let DeviationRecord { expected, actual, message, differences, hints, .. } = deviation;
    html! {
        section.deviation.failed {
            h3 { code { (inert(&deviation.subject())) } @if !message.is_empty() { " " (inert(message)) } }
            @if let Some(location) = &deviation.source { (source(location)) }
            (trail(&deviation.during))
            @for difference in differences {
                (contrast(Some(&difference.path), &difference.expected, &difference.actual))
            }
            @if differences.is_empty() && !expected.is_empty() { (contrast(None, expected, actual)) }
            @else if differences.is_empty() && !actual.is_empty() { pre { (lines(actual)) } }
            @for hint in hints { p.hint { (inert(hint)) } }
        }
    }
}

fn trail(during: &[String]) -> Markup {
    html! { @for place in during { p.facts { "in " (inert(place)) } } }
}

fn contrast(path: Option<&str>, expected: &str, actual: &str) -> Markup {
    let [expected, actual] = contrasted([expected, actual]);
    html! {
        @if let Some(path) = path { code.path { (inert(path)) } }
        dl.contrast {
            div.passed { dt { "expected" } dd { (expected) } }
            div.failed { dt { "actual" } dd { (actual) } }
        }
    }
}

fn source(Location { file, line, column, length, text }: &Location) -> Markup {
    let piece =
        |from: usize, count: usize| inert(&text.chars().skip(from).take(count).collect::<String>()).into_owned();
    html! {
        figure.source {
            figcaption { (inert(file)) ":" (line) }
            pre {
                (piece(0, column.saturating_sub(1)).trim_start())
                mark { (piece(column.saturating_sub(1), *length)) }
                (piece(column.saturating_sub(1) + length, usize::MAX))
            }
        }
    }
}

fn pair(request: &MessageRecord, response: Option<&MessageRecord>) -> Markup {
    html! {
        .pair {
            (message("Request", &request.headline(), request))
            @if let Some(response) = response { (message("Response", &response.outcome(), response)) }
        }
    }
}

fn message(title: &str, first_line: &str, record: &MessageRecord) -> Markup {
    let headers = record.headers.iter().chain(&record.metadata);
    let texts = record.texts();
    html! {
        div {
            h4 { (title) }
            pre {
                b { (inert(first_line)) }
                small {
                    @for (name, values) in headers { @for value in values { "\n" (inert(name)) ": " (inert(value)) } }
                }
                @for text in texts.iter().filter(|text| !text.is_empty()) {
                    "\n\n" (lines(&if record.body_as_sent.is_empty() && record.body_text.is_empty() { indented(text) } else { text.clone() }))
                }
                @if record.truncated { i { "\nOnly the start was kept." } }
            }
        }
    }
}
