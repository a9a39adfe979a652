//! WireMock's stubs as the fixtures of one service.

mod json_body;
mod json_path;
mod matcher;
mod request;
mod response;
mod scalar;
mod template;
mod unknown;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::json;
use unknown::refuse_other_keys;

use super::folder::{FileContent, Imported};
use super::soundness;
use crate::formats::syntax::Syntax;
use crate::limits;
use crate::source::{Diagnostic, Source, shown};
use crate::template::literal;
use crate::value::{Style, Value, to_yaml};

const USUAL_PRIORITY: i64 = 5;
/// The keys of a stub that change nothing that it does.
const LABELS: [&str; 7] = ["id", "uuid", "name", "metadata", "persistent", "insertionIndex", "comment"];
const MEANINGFUL: [&str; 6] =
    ["request", "response", "priority", "scenarioName", "requiredScenarioState", "newScenarioState"];
const FIRST_STATE: &str = "Started";

/// One that was converted.
struct Stub {
    priority: i64,
    /// Several, where it has a choice that one `when` cannot state.
    fixtures: Vec<Value>,
    body_file: Option<(PathBuf, PathBuf)>,
    notes: Vec<&'static str>,
}

/// Of a key that comes twice the last counts, as in WireMock. Our own reader would refuse the file.
fn read_json(path: &Path) -> Result<Value, Diagnostic> {
    let source = Source::read(path, &limits::DATA_SIZE)?;
    serde_json::from_str(&source.text)
        .map_err(|cause| Diagnostic::error(format!("{} is not JSON: {cause}", shown(path))))
}

pub fn convert(sources: &[PathBuf]) -> Result<Imported, Diagnostic> {
    let (mut stubs, mut left_out, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for (file, bodies) in sources.iter().map(|source| files_of(source)).flatten_ok().try_collect::<_, Vec<_>, _>()? {
        let document = read_json(&file)?;
        let listed = document["mappings"].as_array().map_or(std::slice::from_ref(&document), Vec::as_slice);
        for (number, written) in (1..).zip(listed) {
            let place = if listed.len() > 1 { format!("{}, stub {number}", shown(&file)) } else { shown(&file) };
            match convert_stub(written, &bodies) {
                Ok(stub) => {
                    notes.extend(stub.notes.iter().map(|note| format!("{place}: {note}")));
                    stubs.push(stub);
                }
                Err(cause) => left_out.push(format!("{place}: {}", cause.message)),
            }
        }
    }
    if stubs.is_empty() && left_out.is_empty() {
        return Err(Diagnostic::error(format!(
            "there is no stub in {}",
            sources.iter().map(|path| shown(path)).format(", ")
        )));
    }
    let bodies: IndexMap<_, _> = stubs.iter().filter_map(|stub| stub.body_file.clone()).collect();
    // Of equal priority, the stub that was added last answers.
    let in_order = stubs.iter().enumerate().sorted_by_key(|(place, stub)| (stub.priority, Reverse(*place)));
    let environment = environment_with(in_order.flat_map(|(_, stub)| stub.fixtures.clone()).collect());
    let own = (PathBuf::from("environment.yaml"), FileContent::Text(to_yaml(&environment, Style::Compact)));
    let files =
        [own].into_iter().chain(bodies.into_iter().map(|(name, original)| (name, FileContent::CopyOf(original))));
    Ok(Imported { files: files.collect(), noun: "stub", converted: stubs.len(), left_out, notes })
}

/// Each with the folder that its `bodyFileName`s are in.
fn files_of(source: &Path) -> Result<Vec<(PathBuf, PathBuf)>, Diagnostic> {
    let unreadable =
        |cause: &dyn std::error::Error| Diagnostic::error(format!("cannot read {}: {cause}", shown(source)));
    let start = Some(source.join("mappings")).filter(|inner| inner.is_dir()).unwrap_or(source.to_owned());
    let whole = start.canonicalize().map_err(|cause| unreadable(&cause))?;
    let bodies =
        whole.ancestors().find(|folder| folder.ends_with("mappings")).unwrap_or(&whole).with_file_name("__files");
    let walk = ignore::WalkBuilder::new(&start).standard_filters(false).sort_by_file_name(Ord::cmp).build();
    let paths: Vec<_> = walk.map_ok(|entry| entry.into_path()).try_collect().map_err(|cause| unreadable(&cause))?;
    let has_stubs = |path: &PathBuf| path.is_file() && (*path == start || Syntax::of(path) == Some(Syntax::Json));
    Ok(paths.into_iter().filter(has_stubs).map(|path| (path, bodies.clone())).collect())
}

fn convert_stub(stub: &Value, bodies: &Path) -> Result<Stub, Diagnostic> {
    if !stub["request"].is_object() && !stub["response"].is_object() {
        return Err(Diagnostic::error("it has no `request` and no `response`"));
    }
    refuse_other_keys(stub, &[&LABELS[..], &MEANINGFUL].concat())?;
    let mut whens = request::whens(&stub["request"])?;
    let response::Converted { mut then, body_file, notes } = response::convert(&stub["response"], bodies)?;
    if let Some(scenario) = stub["scenarioName"].as_str().map(state_name) {
        if let Some(state) = stub["requiredScenarioState"].as_str() {
            let at_first = (state == FIRST_STATE).then(|| json!({"$exists": false}));
            let states = at_first.into_iter().chain([literal(state).into()]).collect_vec();
            whens = request::with_each(whens, &["state", &scenario], &states)?;
        }
        if let Some(state) = stub["newScenarioState"].as_str() {
            then["state"][&scenario] = literal(state).into();
        }
    }
    let mut fixtures = whens.into_iter().map(|when| json!({"when": when, "then": then})).collect_vec();
    soundness::check(&environment_with(fixtures.clone()))?;
    // The file is not in its new place yet, so the check is made without it.
    if let Some((name, _)) = &body_file {
        for fixture in &mut fixtures {
            fixture["then"]["file"] = literal(&name.to_string_lossy()).into();
        }
    }
    Ok(Stub {
        priority: scalar::whole_number(&stub["priority"])?.unwrap_or(USUAL_PRIORITY),
        fixtures,
        body_file,
        notes,
    })
}

/// It keeps only what a variable's name may have, and different names stay different.
fn state_name(scenario: &str) -> String {
    let piece = |letter: char| match letter {
        ' ' => "_".to_owned(),
        _ if letter.is_ascii_alphanumeric() || letter == '-' => letter.to_string(),
        _ => format!("_{:x}_", u32::from(letter)),
    };
    format!("in_{}", scenario.chars().map(piece).join(""))
}

fn environment_with(fixtures: Vec<Value>) -> Value {
    json!({"seamtest": 1, "kind": "Environment", "services": {"mock": {"fixtures": fixtures}}})
}
