//! The requests and calls of an execution as lists of values, and which of them belong together in two executions.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::volatile;
use crate::model::{MessageRecord, TestExecution};
use crate::template::ShortTag;
use crate::value::Value;

const OPERATION_CHARS: usize = 60;

pub struct ExchangeFacts {
    /// Such as `step` or `call bank POST`.
    pub kind: String,
    /// With a number, unless it is the first call of its kind.
    pub name: String,
    /// Its first line, for a call that its kind does not tell from the others.
    pub operation: Option<String>,
    /// `None` for a step.
    pub service: Option<String>,
    /// Its place among the calls, from 1.
    pub turn: usize,
    /// Its request in one line.
    pub whole: String,
    /// By their places.
    pub values: IndexMap<String, String>,
    /// What two calls share if they are the same one, from the strictest to the loosest.
    likenesses: [String; 3],
}

#[derive(Clone, Copy)]
pub enum Pair<'a> {
    Both(&'a ExchangeFacts, &'a ExchangeFacts),
    /// The same call, at another place among the others.
    Moved(&'a ExchangeFacts, &'a ExchangeFacts),
    Gone(&'a ExchangeFacts),
    New(&'a ExchangeFacts),
}

impl<'a> Pair<'a> {
    /// What `later` was before, if this is its pair.
    pub fn before(&self, later: &ExchangeFacts) -> Option<&'a ExchangeFacts> {
        match *self {
            Self::Both(was, is) | Self::Moved(was, is) if is.name == later.name => Some(was),
            _ => None,
        }
    }
}

/// Its steps, and then its calls in the order of their arrival.
pub fn of(execution: &TestExecution) -> Vec<ExchangeFacts> {
    let summary = execution.summary();
    // It differs by design. The tag of another test stays, since it shows data that has leaked.
    let own_tag = ShortTag::of(&execution.id).to_string();
    let without_tag = |text: &str| text.replace(&own_tag, "{{seamtest.tag}}");
    let mut counts = HashMap::<String, usize>::new();
    let mut facts =
        |kind: String, call: Option<(&str, usize)>, request: &MessageRecord, response: Option<&MessageRecord>| {
            let count = *counts.entry(kind.clone()).and_modify(|count| *count += 1).or_insert(1);
            let name = if count > 1 || call.is_none() { format!("{kind} {count}") } else { kind.clone() };
            let whole = without_tag([request.headline(), request.body()].join(" ").trim_end());
            let likeness = |text: &str| format!("{kind} {}", volatile::steady(text, execution.started_at));
            let likenesses = match call {
                Some(_) => [likeness(&whole), likeness(&without_tag(&request.headline())), kind.clone()],
                None => [(); 3].map(|()| name.clone()),
            };
            let mut values = IndexMap::from([("request".to_owned(), request.headline())]);
            add_message("request", request, &mut values);
            if let Some(response) = response {
                values.insert("status".to_owned(), response.outcome());
                add_message("response", response, &mut values);
            }
            let values = values.into_iter().map(|(place, value)| (without_tag(&place), without_tag(&value))).collect();
            let (service, turn) = call.map(|(service, turn)| (Some(service.to_owned()), turn)).unwrap_or_default();
            ExchangeFacts { kind, name, operation: None, service, turn, whole, values, likenesses }
        };
    let mut all = Vec::new();
    for (step, request, response) in summary.exchanges() {
        all.push(facts(step.phase().unwrap_or("step").to_owned(), None, request, response));
    }
    let calls = summary.calls.iter().filter(|call| !call.own).sorted_by_key(|call| call.started_at);
    for ((call, exchange), turn) in calls.flat_map(|call| Some((call, call.exchange()?))).zip(1..) {
        let MessageRecord { rpc, method, .. } = &exchange.request;
        let method = rpc.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(method);
        let kind = format!("call {} {method}", call.service_id).trim_end().to_owned();
        all.push(facts(kind, Some((&call.service_id, turn)), &exchange.request, Some(&exchange.response)));
    }
    for call in all.iter_mut().filter(|one| one.service.is_some() && counts[&one.kind] > 1) {
        call.operation = call.values.get("request").map(|line| line.chars().take(OPERATION_CHARS).collect());
    }
    all
}

fn add_message(side: &str, record: &MessageRecord, values: &mut IndexMap<String, String>) {
    for (name, lines) in record.headers.iter().chain(&record.metadata) {
        values.insert(format!("{side} header {name}"), lines.join(", "));
    }
    for (part, text) in ["body", "details", "stderr"].into_iter().zip(record.texts()) {
        match serde_json::from_str(&text) {
            Ok(json) if part == "body" && record.body_as_sent.is_empty() => {
                add_leaves(format!("{side} $"), &json, values)
            }
            _ if text.is_empty() => {}
            _ => _ = values.insert(format!("{side} {part}"), text),
        }
    }
}

fn add_leaves(path: String, value: &Value, values: &mut IndexMap<String, String>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields {
                add_leaves(format!("{path}.{key}"), field, values);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                add_leaves(format!("{path}[{index}]"), item, values);
            }
        }
        leaf => _ = values.insert(path, leaf.to_string()),
    }
}

/// As a diff of two texts pairs their lines, so that one call that is dropped does not shift the others.
pub fn aligned<'a>(old: &'a [ExchangeFacts], new: &'a [ExchangeFacts]) -> Vec<Pair<'a>> {
    let mut pairs = Vec::new();
    align(old, new, 0, &mut pairs);
    let mut place = 0;
    while let Some(&pair) = pairs.get(place) {
        let counterpart = |other: &Pair<'a>| match (pair, *other) {
            (Pair::Gone(was), Pair::New(is)) | (Pair::New(is), Pair::Gone(was))
                if was.likenesses[0] == is.likenesses[0] =>
            {
                Some(if was.service.is_some() { Pair::Moved(was, is) } else { Pair::Both(was, is) })
            }
            _ => None,
        };
        if let Some((other, joined)) =
            pairs.iter().enumerate().skip(place).find_map(|(at, other)| Some((at, counterpart(other)?)))
        {
            pairs[place] = joined;
            pairs.remove(other);
        }
        place += 1;
    }
    pairs
}

/// What is left between the pairs of one likeness is paired by the next.
fn align<'a>(old: &'a [ExchangeFacts], new: &'a [ExchangeFacts], likeness: usize, pairs: &mut Vec<Pair<'a>>) {
    let keys =
        |list: &'a [ExchangeFacts]| list.iter().map(|one| one.likenesses.get(likeness)).collect::<Option<Vec<_>>>();
    let Some((old_keys, new_keys)) = keys(old).zip(keys(new)) else {
        pairs.extend(old.iter().map(Pair::Gone).chain(new.iter().map(Pair::New)));
        return;
    };
    for operation in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        let (tag, was, is) = operation.as_tag_tuple();
        match tag {
            DiffTag::Replace => align(&old[was], &new[is], likeness + 1, pairs),
            _ => pairs.extend(old[was].iter().zip_longest(&new[is]).map(|pair| match pair {
                EitherOrBoth::Both(was, is) => Pair::Both(was, is),
                EitherOrBoth::Left(was) => Pair::Gone(was),
                EitherOrBoth::Right(is) => Pair::New(is),
            })),
        }
    }
}
