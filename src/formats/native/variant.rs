//! Writes a test anew for another folder: up to one of its steps, with a further fixture and other checks.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use crate::formats::syntax::Syntax;
use crate::model::{REPLY, Step, StepWalk, Test};
use crate::template::root_of;
use crate::value::{Map, Style, Value, to_yaml};

const LISTS_OF_STEPS: [&str; 7] = ["steps", "invariants", "cleanup", "then", "else", "do", "together"];

pub struct Variant {
    pub name: String,
    pub description: String,
    /// The one row of its `data`, from 1.
    pub row: Option<usize>,
    /// Its place in `steps`. It takes any answer that comes within `timeout`, and then waits for `quiet`.
    pub last_step: usize,
    pub keeps_captures: bool,
    pub timeout: Duration,
    pub quiet: Duration,
    pub service: String,
    /// It comes before the test's own for that service.
    pub fixture: Value,
    /// In the place of those at the top of the test.
    pub calls: Vec<Value>,
    /// They follow its own.
    pub invariants: Vec<Value>,
}

/// `None` for a test of another format.
pub fn text(test: &Test, variant: &Variant, folder: &Path) -> Option<String> {
    let source = &test.span.source;
    let documents = Syntax::of(&source.path)?.parse(source).ok()?;
    let own = documents.iter().rfind(|document| document.span.range().start <= test.span.range().start)?;
    let mut document = own.get("seamtest").map(|_| own.to_value())?;
    let members = document.as_object_mut()?;
    members.retain(|key, _| !matches!(key.as_str(), "only" | "retries" | "timeout" | "data"));
    members.shift_insert(1.min(members.len() - 1), "description".to_owned(), variant.description.as_str().into());
    members.shift_insert(1, "name".to_owned(), variant.name.as_str().into());
    if let Some(row) = variant.row.and_then(|row| test.rows.get(row - 1)) {
        let cells: Map =
            row.layer().iter().filter_map(|(name, cell)| Some((name.clone(), cell.value.as_constant()?))).collect();
        members.insert("data".to_owned(), json!([cells]));
    }
    end_at_last_step(&mut document, test, variant)?;
    rebase(&mut document, &way_between(&std::path::absolute(folder).ok()?, source.folder()));
    let own_fixtures = &mut document["fixtures"][&variant.service];
    *own_fixtures = [variant.fixture.clone()].into_iter().chain(items_of(own_fixtures.take())).collect();
    document["calls"] = variant.calls.clone().into();
    Some(to_yaml(&document, Style::Compact))
}

fn end_at_last_step(document: &mut Value, test: &Test, variant: &Variant) -> Option<()> {
    let steps = document["steps"].as_array_mut()?;
    steps.truncate(variant.last_step + 1);
    let last = steps.last_mut()?.as_object_mut()?;
    last.retain(|key, _| {
        !matches!(key.as_str(), "expect" | "until" | "resend") && (key != "capture" || variant.keeps_captures)
    });
    let has_no_status = ["sql", "redis", "publish", "send", "receive"].iter().any(|verb| last.contains_key(*verb));
    if !has_no_status {
        let key = if last.contains_key("exec") { "code" } else { "status" };
        last.insert("expect".to_owned(), json!({key: {"$exists": true}}));
    }
    for (key, time) in [("timeout", variant.timeout), ("quiet", variant.quiet)] {
        last.insert(key.to_owned(), format!("{}ms", time.as_millis().max(1)).into());
    }

    let (kept, dropped) = test.steps.split_at_checked(variant.last_step)?;
    let own_captures =
        dropped.first()?.action()?.captures.iter().filter(|_| variant.keeps_captures).map(|capture| &capture.name);
    let still_set: Vec<_> = StepWalk::in_scope(kept).flat_map(Step::sets).chain(own_captures).collect();
    let lost: Vec<_> =
        StepWalk::in_scope(dropped).flat_map(Step::sets).filter(|name| !still_set.contains(name)).collect();
    let can_run = |step: &Step| {
        let mut used = StepWalk::in_scope(std::slice::from_ref(step)).flat_map(Step::uses);
        !used.any(|used| lost.iter().any(|name| *name == root_of(&used.name)))
    };
    let sends_more = StepWalk::all(&dropped[1..]).any(|step| step.action().is_some());
    let no_reply = (sends_more && !test.invariants.is_empty()).then(|| json!({"set": {REPLY: {"status": null}}}));
    for (key, steps, first, last) in
        [("invariants", &test.invariants, no_reply, &variant.invariants[..]), ("cleanup", &test.cleanup, None, &[])]
    {
        let written = items_of(document.as_object_mut()?.shift_remove(key).unwrap_or_default());
        let own = written.into_iter().zip(steps).filter(|(_, step)| can_run(step)).map(|(written, _)| written);
        // Its own may have set `reply` aside, and those that follow are about the step itself.
        let all: Vec<Value> = last.iter().cloned().chain(first).chain(own).collect();
        if !all.is_empty() {
            document[key] = all.into();
        }
    }
    Some(())
}

/// A list, or one item that stands for one.
fn items_of(value: Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        one => vec![one],
    }
}

/// Both are absolute.
pub fn way_between(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(left, right)| left == right).count();
    from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
}

/// Puts `way` before each path in a test or a step. Its data, such as a body, stays as it is.
fn rebase(holder: &mut Value, way: &Path) {
    let Some(members) = holder.as_object_mut().filter(|_| !way.as_os_str().is_empty()) else { return };
    if members.contains_key("exec") {
        members.entry("cwd").or_insert(".".into());
    }
    for (key, member) in members {
        match (key.as_str(), member) {
            ("use" | "file" | "cwd" | "ca" | "cert" | "key" | "proto", Value::String(path))
                if path != "reflection" && !path.starts_with("{{") =>
            {
                *path = way.join(&*path).to_string_lossy().into_owned();
            }
            ("multipart" | "fixtures", Value::Object(named)) => {
                named.values_mut().for_each(|items| rebase_each(items, way))
            }
            (key, inner) if LISTS_OF_STEPS.contains(&key) || matches!(key, "sql" | "tls") => rebase_each(inner, way),
            _ => {}
        }
    }
}

fn rebase_each(one_or_many: &mut Value, way: &Path) {
    match one_or_many {
        Value::Array(items) => items.iter_mut().for_each(|item| rebase(item, way)),
        one => rebase(one, way),
    }
}
