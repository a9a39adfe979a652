//! Which differences say nothing, since every run has them.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};

use crate::message::is_volatile;
use crate::model::{DeviationRecord, TestExecution};
use crate::value::{Value, time_in};

/// A time that is further than this from its run is data, and not the clock.
const NEAR_THE_RUN: SignedDuration = SignedDuration::from_hours(48);

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static FORMS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*(Z|[+-]\d\d:?\d\d)?|\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT)",
        r"(?<id>\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{24,}(-[0-9a-f]{16})?\b)",
        r"\b(?<seconds>\d{10})(\d{3}|\.\d+)?\b",
        r"(127\.0\.0\.1|localhost):\d+",
    ];
    Regex::new(&format!("(?i-u){}", forms.join("|"))).unwrap()
});

/// Without its UUIDs, long hex ids, local ports, and the times that are near that of its `run`.
pub fn steady(text: &str, run: Timestamp) -> Cow<'_, str> {
    FORMS.replace_all(text, |found: &Captures| {
        let time = match (found.name("time"), found.name("seconds")) {
            (Some(time), _) => time_in(time.as_str()),
            (_, Some(seconds)) => {
                seconds.as_str().parse().ok().and_then(|seconds| Timestamp::from_second(seconds).ok())
            }
            _ => Some(run),
        };
        let is_near = time.is_some_and(|time| time.duration_since(run).abs() <= NEAR_THE_RUN);
        if is_near { "…".to_owned() } else { found[0].to_owned() }
    })
}

/// Whether those are all of its volatile parts. Two runs can share them by chance, and an id only on purpose.
pub fn are_times_or_ports(text: &str) -> bool {
    FORMS.captures_iter(text).all(|found| found.name("id").is_none())
}

pub fn is_volatile_header(place: &str) -> bool {
    header_in(place).is_some_and(|name| is_volatile(&name.to_ascii_lowercase()))
}

fn header_in(place: &str) -> Option<&str> {
    place.strip_prefix("request header ").or(place.strip_prefix("response header "))
}

/// What went wrong in two executions. Nothing that it speaks of is set aside.
pub struct FailedChecks {
    deviations: Vec<DeviationRecord>,
    /// All that they and the errors say.
    words: String,
}

impl FailedChecks {
    pub fn of(executions: [&TestExecution; 2]) -> Self {
        let (mut deviations, mut words) = (Vec::new(), Vec::new());
        for summary in executions.map(TestExecution::summary) {
            words.extend(summary.error.clone());
            for one in &summary.deviations {
                let of_parts = one.differences.iter().flat_map(|part| [&part.expected, &part.actual]);
                words.extend(
                    [&one.expected, &one.actual, &one.message].into_iter().chain(&one.hints).chain(of_parts).cloned(),
                );
                // A call's deviation does not always say what was expected of the call.
                words.extend(summary.expect.get("calls").filter(|_| one.is_about_calls()).map(Value::to_string));
            }
            deviations.extend(summary.deviations.iter().cloned());
        }
        Self { deviations, words: words.join("\n") }
    }

    /// Whether one of them is about the header or the JSONPath in `place`.
    pub fn name(&self, place: &str) -> bool {
        let is_at = |path: &String| path != "$" && place.split_once(' ').is_some_and(|(_, own)| own.starts_with(path));
        self.deviations.iter().any(|deviation| {
            let header = deviation.field.rsplit('.').next();
            header_in(place).zip(header).is_some_and(|(own, named)| own.eq_ignore_ascii_case(named))
                || deviation.path.iter().chain(deviation.differences.iter().map(|part| &part.path)).any(is_at)
        })
    }

    /// Whether they quote one of the two values, or an id or a time in which the two differ.
    pub fn quote_either(&self, was: &str, is: &str) -> bool {
        [(was, is), (is, was)].into_iter().any(|(own, other)| {
            let parts = FORMS.find_iter(own).map(|part| part.as_str()).filter(|part| !other.contains(part));
            parts.chain([own.trim_matches('"')]).any(|text| !text.is_empty() && self.words.contains(text))
        })
    }

    /// Whether `place` is in a request to a service whose calls were not as expected.
    pub fn are_about_request(&self, service: Option<&str>, place: &str) -> bool {
        let is_its_service =
            |deviation: &DeviationRecord| deviation.is_about_calls() && deviation.service_id.as_deref() == service;
        place.starts_with("request") && self.deviations.iter().any(is_its_service)
    }
}
