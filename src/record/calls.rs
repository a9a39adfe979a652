//! The calls that one step has caused, as entries of `calls`.

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::SignedDuration;
use serde_json::json;

use super::common::{Generaliser, RunValues};
use crate::formats::METHODS;
use crate::import::literal_value;
use crate::model::Call;
use crate::run::Observed;
use crate::value::{Map, Value};

/// A late call may take this many times as long as it did, and at least [`LEAST_PATIENCE`].
const PATIENCE: i32 = 5;
const LEAST_PATIENCE: SignedDuration = SignedDuration::from_secs(2);
/// The operation has the first two already, with what varies left open. The last tells of the client's library.
const PASSED_OVER: [&str; 3] = ["sql", "publish", "properties"];

/// The calls of one operation, in all replays.
struct Group<'a> {
    when: Map,
    calls: Vec<(&'a Call, usize)>,
    /// How long after the answer the last one came.
    lateness: SignedDuration,
}

/// One for each service and operation. `runs` are those of the replays.
pub fn entries(replays: &[Observed], runs: &[RunValues], generaliser: &mut Generaliser) -> Vec<Value> {
    let mut groups = IndexMap::<_, Group>::new();
    for (run, (replay, step)) in
        replays.iter().filter_map(|replay| Some((replay, replay.steps.get(generaliser.place)?))).enumerate()
    {
        let is_of_step = |call: &&std::sync::Arc<Call>| {
            (step.sent_at..step.finished_at).contains(&call.started_at) && call.counts_at(&call.service)
        };
        for call in replay.calls.iter().filter(is_of_step) {
            let operation = call.protocol.operation(&call.head, None);
            let group = groups.entry((&*call.service, operation.name)).or_insert(Group {
                when: operation.when,
                calls: Vec::new(),
                lateness: SignedDuration::MIN,
            });
            group.calls.push((call, run));
            group.lateness = group.lateness.max(call.started_at.duration_since(step.answered_at));
        }
    }
    groups.into_iter().map(|((service, name), group)| entry(service, &name, group, runs, generaliser)).collect()
}

fn entry(
    service: &str,
    name: &str,
    Group { mut when, calls, lateness }: Group,
    runs: &[RunValues],
    generaliser: &mut Generaliser,
) -> Value {
    let mut entry = Map::from_iter([("service".to_owned(), service.into())]);
    if let Some(method) =
        when.get("method").and_then(Value::as_str).filter(|method| METHODS.contains(method)).map(str::to_owned)
    {
        entry.extend(when.shift_remove("path").map(|path| (method, path)));
        when.shift_remove("method");
    }
    entry.extend(when.iter().map(|(key, pattern)| (key.clone(), literal_value(pattern))));
    let label = format!("{service} {}", &name[..name.floor_char_boundary(40)]);
    let details = calls.iter().map(|(call, run)| (details_of(call), &runs[*run])).collect_vec();
    entry.extend(generaliser.of_calls(&label, &details));

    let counts = (0..runs.len()).map(|run| calls.iter().filter(|(_, own)| *own == run).count());
    let (least, most) = counts.minmax().into_option().unwrap_or_default();
    entry.insert("count".to_owned(), if least == most { least.into() } else { json!({"$gte": least.min(1)}) });
    generaliser.loosened.extend((least != most).then(|| format!("{label}: count")));
    if lateness.is_positive() {
        entry.insert(
            "within".to_owned(),
            format!("{}s", (lateness * PATIENCE).max(LEAST_PATIENCE).as_secs_f64().ceil()).into(),
        );
    }
    entry.into()
}

/// Under the keys of an expected call.
fn details_of(call: &Call) -> Value {
    let request = call.request();
    let has_content = request.codec.fields().is_none_or(|fields| fields.has_content());
    let mut details = has_content.then(|| request.parts().ok()).flatten().unwrap_or_default();
    let has_a_value = |value: &Value| ![Value::Null, json!([])].contains(value);
    for (name, mut value) in
        request.field_values().filter(|(name, value)| !PASSED_OVER.contains(name) && has_a_value(value))
    {
        value.as_object_mut().into_iter().for_each(|members| members.retain(|_, member| has_a_value(member)));
        details.insert(name.to_owned(), value);
    }
    let mut details = Value::from(details);
    // It is left out of `parts` for being fresh each time, but a service must not stop sending it.
    if let Some((header, key)) =
        call.protocol.usual_key_place().and_then(|place| place.strip_prefix("headers.")).zip(call.idempotency_key(None))
    {
        details["headers"][header] = key.into();
    }
    details
}
