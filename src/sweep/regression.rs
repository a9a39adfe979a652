//! Writes a failing trial as an ordinary test.

use std::path::Path;

use itertools::Itertools;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::outcome::Tally;
use super::plan::PlannedTrial;
use crate::formats::variant::{self, Variant};
use crate::model::{SweepFault, TrialKey, TrialOutcome, TrialRecord};
use crate::run::{Engine, FaultedAnswer};
use crate::source::{self, Diagnostic, shown};
use crate::value::Value;

/// Gives a note of where it went, or of why there is none.
pub fn write(
    engine: &Engine,
    trial: &PlannedTrial,
    record: &TrialRecord,
    answer: Option<FaultedAnswer>,
    folder: &Path,
) -> Result<String, Diagnostic> {
    let case = &engine.plan().cases[trial.case];
    let TrialKey { service, operation, fault, .. } = &record.key;
    let name = format!("{}: {fault} on {service} {operation}", record.test);
    let words =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(10).join("-");
    let digest = hex::encode(Sha256::digest(format!("{name}\0{}", record.key.request)));
    let path = folder.join(format!("{}-{}.yaml", words[..words.len().min(100)].to_lowercase(), &digest[..6]));
    let (Some(step), Some(first)) = (trial.step.place, trial.usual_attempts().next()) else {
        return Ok(format!("no test was written for `{name}`, since its step is inside another"));
    };

    let is_earlier = |watched: &&crate::seam::WatchedCall| {
        watched.step < first.step
            && watched.call.service == first.call.service
            && watched.operation.name == first.operation.name
    };
    // In a path, a wildcard takes the place of a secret.
    let masked = |part: &Value| {
        part.as_str().map_or_else(|| part.clone(), |text| engine.masked(text).replace("***", "*").into())
    };
    let when: Value = first.operation.when.iter().map(|(key, part)| (key.clone(), masked(part))).collect();
    let forward = json!({"forward": true});
    let mut replies = vec![forward.clone(); trial.usual_calls.iter().filter(is_earlier).count()];
    replies.push(match fault {
        SweepFault::Unavailable | SweepFault::Outage => first.call.protocol.unavailable_reply(),
        SweepFault::Reset if first.call.protocol.reports_a_loss_as_unavailable() => {
            first.call.protocol.unavailable_reply()
        }
        other => json!({"fault": other}),
    });
    replies.extend((*fault != SweepFault::Outage).then_some(forward));
    let earlier = Tally::of(trial.usual_calls.iter().filter(is_earlier), *fault);
    let usual = Tally::of(trial.usual_attempts(), *fault);
    let entry = |more: Value| merged(json!({"service": service}), [when.clone(), more]);
    let mut changes = Variant {
        name: format!("{name} ({})", &digest[..6]),
        description: record.explanation.clone(),
        row: case.row,
        last_step: step,
        keeps_captures: answer == Some(FaultedAnswer::AsExpected),
        quiet: case.environment.settle.max(trial.step.within_for(service).unwrap_or_default()),
        timeout: trial.order.patience,
        service: service.clone(),
        fixture: json!({"when": when, "then": replies}),
        calls: vec![entry(
            json!({"count": {"$gte": earlier.attempts + 1, "$lte": earlier.attempts + trial.order.most_attempts(1)}}),
        )],
        invariants: Vec::new(),
    };
    match record.outcome {
        Some(TrialOutcome::Duplicated) => {
            changes.invariants =
                vec![json!({"calls": [entry(json!({"count": {"$lte": earlier.writes + usual.writes}}))]})];
        }
        Some(TrialOutcome::Swallowed) => {
            let effects = json!({"calls": [entry(json!({"count": {"$gte": earlier.effects + usual.effects}}))]});
            changes.invariants = vec![json!({"if": {"reply.status": trial.step.status_value()}, "then": [effects]})];
        }
        _ => {}
    }
    let Some(text) = variant::text(&case.test, &changes, folder) else {
        return Ok(format!("no test was written for `{name}`, since its file is not in seamtest's own format"));
    };
    source::write_file(&path, &text)?;
    let environment = &case.environment.span.source;
    let finds_it = std::path::absolute(folder).is_ok_and(|folder| folder.starts_with(environment.folder()));
    let how = if finds_it { String::new() } else { format!("; run it with --env {}", shown(&environment.path)) };
    let company = if case.follows_others() {
        "; put it where its original is in the suite, after the tests that it needs"
    } else {
        ""
    };
    Ok(format!("wrote {}{how}{company}", shown(&path)))
}

fn merged(mut whole: Value, parts: impl IntoIterator<Item = Value>) -> Value {
    for (key, member) in parts.into_iter().flat_map(|part| part.as_object().cloned().unwrap_or_default()) {
        whole[key] = member;
    }
    whole
}
