//! Moves what a script does to the answer into the request's own `expect` and `capture`, where it reads best.

use std::collections::HashSet;

use serde_json::json;

use super::ScriptEffect;
use super::claim::Claim;
use super::place::{PlaceRoot, ValuePlace};
use crate::import::credentials::is_name_of_secret;
use crate::import::expectations::{Expectations, excludes_null, in_milliseconds};
use crate::import::step::names_read_by;
use crate::template::root_of;
use crate::value::Value;

/// Gives the effects that need steps of their own, and whether the body must be JSON.
pub fn fold_into(request: &mut Value, effects: Vec<ScriptEffect>) -> (Vec<ScriptEffect>, bool) {
    let (mut expect, mut captures) = (Expectations::default(), json!({}));
    let (mut rest, mut needs_json) = (Vec::new(), false);
    // `expect` is filled before any variable is set, and a capture comes before all later steps.
    let (mut written, mut in_later_steps) = (HashSet::new(), HashSet::new());
    for effect in effects {
        let kept = match effect {
            ScriptEffect::Parse => {
                needs_json = true;
                continue;
            }
            ScriptEffect::Set { name, value, source: Some(source) }
                if source.is_of_answer() && !in_later_steps.contains(&name) =>
            {
                captures[&name] =
                    capture(&source, value != format!("{{{{{}}}}}", source.name()), is_name_of_secret(&name));
                written.insert(name);
                continue;
            }
            ScriptEffect::Check { claim, title, origin } => {
                let mut is_folded = |part: &Claim| {
                    !part.names().iter().any(|name| written.contains(name)) && add_to(&mut expect, part).is_some()
                };
                let claim = Claim::all(claim.into_conjuncts().into_iter().filter(|part| !is_folded(part)));
                ScriptEffect::Check { claim, title, origin }
            }
            other => other,
        };
        written.extend(kept.sets().into_iter().cloned());
        note_names(&kept, &mut in_later_steps);
        rest.push(kept);
    }
    request["expect"] = expect.written();
    if captures != json!({}) {
        request["capture"] = captures;
    }
    (rest, needs_json)
}

/// Adds a capture for each part of the answer that `later` steps read.
pub fn capture_what_is_read(request: &mut Value, later: &[Value], needs_json: bool) {
    let read = later.iter().flat_map(names_in_step).filter_map(|name| PlaceRoot::of_answer(&name));
    let reads_json = |(_, capture): (_, &Value)| {
        capture.get("from").unwrap_or(capture).as_str().is_some_and(|from| from.starts_with("json"))
    };
    let is_held_to_json = request["expect"].get("paths").is_some()
        || request.get("capture").and_then(Value::as_object).into_iter().flatten().any(reads_json);
    for root in read
        .chain((needs_json && !is_held_to_json).then_some(PlaceRoot::Json))
        .filter(|root| needs_json || *root != PlaceRoot::Json)
    {
        let may_be_missing = matches!(root, PlaceRoot::Header(_));
        request["capture"][root.variable()] = capture(&root.clone().into(), may_be_missing, false);
    }
}

/// Postman sets a variable also to a value that is not there.
fn capture(source: &ValuePlace, may_be_missing: bool, is_secret: bool) -> Value {
    let mut capture = json!({"from": source.source()});
    if may_be_missing || matches!(source.root, PlaceRoot::Header(_)) {
        capture["default"] = Value::Null;
    }
    if is_secret {
        capture["secret"] = true.into();
    }
    if capture == json!({"from": source.source()}) { capture["from"].take() } else { capture }
}

/// `None` if `expect` cannot state it.
fn add_to(expect: &mut Expectations, claim: &Claim) -> Option<()> {
    let (place, pattern) = match claim {
        Claim::Exists(place, exists) => (place, json!({"$exists": exists})),
        Claim::Fits(place, pattern)
            if !names_read_by(pattern).iter().any(|name| PlaceRoot::of_answer(name).is_some()) =>
        {
            (place, pattern.clone())
        }
        _ => return None,
    };
    let (way, pattern) = match &place.root {
        PlaceRoot::Variable(_) => return None,
        PlaceRoot::Status => (vec!["status".to_owned()], pattern),
        PlaceRoot::Text => (vec!["text".to_owned()], pattern),
        PlaceRoot::Json => (vec!["paths".to_owned(), place.json_path()], pattern),
        PlaceRoot::Duration => (vec!["duration".to_owned()], in_milliseconds(&pattern)?),
        PlaceRoot::Header(name) => (vec!["headers".to_owned(), name.clone()], for_header(pattern)?),
    };
    expect.add(&way, &pattern)
}

/// In a claim a header that is not there is null, and in `expect` it is missing.
fn for_header(pattern: Value) -> Option<Value> {
    let asks = |operator: &str| pattern == json!({operator: null});
    if asks("$ne") || asks("$eq") { Some(json!({"$exists": asks("$ne")})) } else { Some(pattern).filter(excludes_null) }
}

/// Adds the variables that it reads or sets.
fn note_names(effect: &ScriptEffect, all: &mut HashSet<String>) {
    match effect {
        ScriptEffect::Check { claim, .. } => all.extend(claim.names()),
        ScriptEffect::Fail(message) => all.extend(names_read_by(&message.as_str().into())),
        ScriptEffect::Set { name, value, .. } => {
            all.extend(names_read_by(value).into_iter().chain([name.clone()]));
        }
        ScriptEffect::Branch { claim, then, otherwise, .. } => {
            all.extend(claim.names());
            then.iter().chain(otherwise).for_each(|inner| note_names(inner, all));
        }
        ScriptEffect::Loop { list, body, .. } => {
            all.insert(list.root.variable());
            body.iter().for_each(|inner| note_names(inner, all));
        }
        ScriptEffect::Parse | ScriptEffect::Todo(_) => {}
    }
}

fn names_in_step(step: &Value) -> Vec<String> {
    let conditions =
        ["if", "check"].into_iter().filter_map(|key| step[key].as_object()).flat_map(|entries| entries.keys());
    let own = ["if", "check", "set", "each"].into_iter().flat_map(|key| names_read_by(&step[key]));
    let inner =
        ["then", "else", "do"].into_iter().filter_map(|key| step[key].as_array()).flatten().flat_map(names_in_step);
    conditions.map(|name| root_of(name).to_owned()).chain(own).chain(inner).collect()
}
