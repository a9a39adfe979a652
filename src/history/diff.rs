use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use crate::message::is_volatile;
use crate::model::{KeptSummary, MessageRecord, TestExecution};
use crate::value::Value;

/// Times, UUIDs, long hex ids, Unix times and local ports.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*(Z|[+-]\d\d:?\d\d)?",
        r"\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT",
        r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
        r"\b[0-9a-f]{24,}(-[0-9a-f]{16})?\b",
        r"\b(1[7-9]|2[0-4])\d{8}(\d{3})?\b",
        r"(127\.0\.0\.1|localhost):\d+",
    ];
    Regex::new(&format!("(?i-u){}", forms.join("|"))).unwrap()
});

pub struct ExecutionDiff {
    pub before: TestExecution,
    pub after: TestExecution,
    pub changes: Vec<Change>,
    /// How many further values differ, as they do in every run.
    pub set_aside: usize,
}

pub struct Change {
    pub place: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Each value of an execution, by its exchange and its place there. The place `""` stands for the whole exchange.
type Facts = IndexMap<(String, String), String>;

impl ExecutionDiff {
    /// `earlier` is the pass that came before `before`. A value that differs between those two counts as volatile too.
    pub fn new(before: &TestExecution, after: &TestExecution, earlier: Option<&TestExecution>) -> Self {
        let old = facts(before);
        let new = facts(after);
        let older = earlier.map(facts).unwrap_or_default();
        let summary = after.summary();
        let deviations = summary.deviations.iter();
        let deviating: Vec<&str> = deviations.flat_map(|deviation| deviation.path.as_deref()).collect();
        let mut changes = Vec::new();
        let mut set_aside = 0;
        for key @ (exchange, place) in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
            let whole = (exchange.clone(), String::new());
            match (old.get(key), new.get(key)) {
                (was, is) if was == is => {}
                // A failed step ends the test, which says nothing about the later ones.
                (_, None) if exchange.starts_with("step") && after.status.is_bad() && !new.contains_key(&whole) => {}
                // An exchange that came or went is one change.
                _ if !place.is_empty() && old.contains_key(&whole) != new.contains_key(&whole) => {}
                (Some(_), Some(_)) if place.is_empty() => {}
                (Some(was), Some(is))
                    if !deviating.iter().any(|path| place.ends_with(path))
                        && (VOLATILE.replace_all(was, "") == VOLATILE.replace_all(is, "")
                            || older.get(key).is_some_and(|value| value != was)) =>
                {
                    set_aside += 1;
                }
                (was, is) => changes.push(Change {
                    place: format!("{exchange} {place}").trim_end().to_owned(),
                    before: was.cloned(),
                    after: is.cloned(),
                }),
            }
        }
        Self { before: before.clone(), after: after.clone(), changes, set_aside }
    }
}

fn facts(execution: &TestExecution) -> Facts {
    let mut facts = Facts::new();
    let Some(summary) = execution.summary.as_ref().map(KeptSummary::get) else { return facts };
    let mut counts = HashMap::new();
    let mut add = |name: String, request: &MessageRecord, response: Option<&MessageRecord>| {
        let count = counts.entry(name.clone()).or_insert(0);
        *count += 1;
        let exchange = if *count > 1 || name == "step" || name == "cleanup" { format!("{name} {count}") } else { name };
        let mut note = |place: String, value: String| {
            facts.insert((exchange.clone(), place), value);
        };
        note(String::new(), [request.headline(), request.body()].join(" ").trim_end().to_owned());
        note("request".to_owned(), request.headline());
        message("request", request, &mut note);
        if let Some(response) = response {
            note("status".to_owned(), response.outcome());
            message("response", response, &mut note);
        }
    };
    for (step, request, response) in summary.exchanges() {
        add(step.phase().unwrap_or("step").to_owned(), request, response);
    }
    for (call, exchange) in
        summary.calls.iter().filter(|call| !call.own).flat_map(|call| Some((call, call.exchange()?)))
    {
        let method =
            exchange.request.rpc.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(&exchange.request.method);
        add(format!("call {} {method}", call.service_id), &exchange.request, Some(&exchange.response));
    }
    facts
}

fn message(side: &str, record: &MessageRecord, note: &mut impl FnMut(String, String)) {
    for (name, values) in record.headers.iter().chain(&record.metadata) {
        if !is_volatile(&name.to_ascii_lowercase()) {
            note(format!("{side} header {name}"), values.join(", "));
        }
    }
    let body = record.body();
    match serde_json::from_str(&body) {
        Ok(json) => leaves(format!("{side} $"), &json, note),
        Err(_) if !body.is_empty() => note(format!("{side} body"), body),
        Err(_) => {}
    }
}

fn leaves(path: String, value: &Value, note: &mut impl FnMut(String, String)) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields {
                leaves(format!("{path}.{key}"), field, note);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                leaves(format!("{path}[{index}]"), item, note);
            }
        }
        leaf => note(path, leaf.to_string()),
    }
}
