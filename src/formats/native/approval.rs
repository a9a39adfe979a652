//! The file of `kind: SweepApproval`.

use std::path::Path;

use clap::ValueEnum;
use serde_json::json;

use super::parts::{self, ENVELOPE};
use crate::formats::reader::{Field, Reader};
use crate::formats::syntax::{Node, Syntax};
use crate::limits;
use crate::model::{TrialKey, TrialOutcome};
use crate::source::{Diagnostic, Source, shown};
use crate::value::{Style, Value, to_yaml};

pub const FILE_NAME: &str = "sweep.approved.yaml";
const KIND: &str = "SweepApproval";

type Entry = (TrialKey, TrialOutcome);

pub(super) fn is_approval(document: &Node) -> bool {
    document.get("kind").and_then(Node::as_text).is_some_and(|kind| kind.eq_ignore_ascii_case(KIND))
}

pub fn read_file(path: &Path) -> Result<Vec<Entry>, Vec<Diagnostic>> {
    let documents = Source::read(path, &limits::FILE_SIZE).and_then(|source| Syntax::Yaml.parse(&source));
    let documents = documents.map_err(|problem| vec![problem])?;
    let ([document], true) = (documents.as_slice(), documents.iter().all(is_approval)) else {
        let problem = Diagnostic::error(format!("{} is not one document with `kind: {KIND}`", shown(path)));
        return Err(vec![problem.help("delete it, and write it again with `seamtest sweep --approve`")]);
    };
    let reader = Reader::new(false);
    let entries = parts::check_envelope(reader.field(document)).map(|_| read(reader.field(document)));
    let problems = reader.finish(document);
    if problems.is_empty() { Ok(entries.unwrap_or_default()) } else { Err(problems) }
}

pub(super) fn read(document: Field) -> Vec<Entry> {
    document
        .table(&[&ENVELOPE, &["trials"]])
        .and_then(|table| table.need("trials"))
        .map(|list| list.each(entry))
        .unwrap_or_default()
}

fn entry(field: Field) -> Option<Entry> {
    let table = field.table(&[&["request", "service", "operation", "fault", "outcome"]])?;
    let [request, service, operation] =
        ["request", "service", "operation"].map(|key| table.required(key, Field::string));
    let fault = table.required("fault", |word| named("a fault", word));
    let outcome = table.required("outcome", |word| named("an outcome", word));
    Some((TrialKey { request: request?, service: service?, operation: operation?, fault: fault? }, outcome?))
}

fn named<T: ValueEnum + ToString>(what: &str, word: Field) -> Option<T> {
    let names: Vec<_> = T::value_variants().iter().map(T::to_string).collect();
    word.choice(what, &names.iter().map(String::as_str).zip(T::value_variants().iter().cloned()).collect::<Vec<_>>())
}

pub fn text<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> String {
    let entry = |(TrialKey { request, service, operation, fault }, outcome): &Entry| json!({"request": request, "service": service, "operation": operation, "fault": fault, "outcome": outcome});
    let trials: Value = entries.into_iter().map(entry).collect();
    to_yaml(&json!({"seamtest": 1, "kind": KIND, "trials": trials}), Style::Compact)
}
