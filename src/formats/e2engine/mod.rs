//! E2Engine's resources, in all three generations. They have no placeholders.

mod environment;
mod matchers;
mod test;
mod values;

use std::sync::Arc;

use super::reader::{Field, Table};
use super::reading::{Reading, read_kind};
use super::resource::{Definition, Resource, Selectors, Suite};
use super::syntax::{Data, Node};
use crate::model::{Identity, Kind};
use values::{of_length, short_name};

const ENVELOPE: [&str; 8] = ["kind", "id", "name", "version", "description", "spec", "created_at", "updated_at"];

/// Files carry no version of their format. The third generation differs from the second in keys alone.
#[derive(Clone, Copy, PartialEq)]
enum Generation {
    First,
    Later,
}

pub fn read(document: Field, reading: Reading) -> Option<Resource> {
    let table = document.table(&[&ENVELOPE])?;
    let kind = match table.get("kind") {
        None if reading.for_store => reading.kind,
        _ => table.required("kind", |kind| read_kind(kind, reading, &Kind::ALL)),
    };
    let name = table.required("name", |name| of_length(name, 3..=200)).unwrap_or_default();
    let description = table
        .get("description")
        .filter(|field| field.node.as_text() != Some(""))
        .and_then(|field| of_length(field, 3..=2000));
    if !reading.for_store {
        check_id_and_version(table);
    }
    let kind = kind?;
    let spec = table.need("spec")?;
    let identity = Identity::of(kind, name);
    let generation = generation_of(spec.node);
    let span = table.get("name").map_or(document.span(), Field::span);
    let definition = match kind {
        Kind::Environment => {
            Definition::Environment(Arc::new(environment::read(spec, identity.clone(), span, generation)?))
        }
        Kind::Test => Definition::Test(Arc::new(test::read(spec, identity.clone(), span, generation)?), None),
        Kind::Steps => return None,
        Kind::TestSuite => {
            let selectors = spec
                .table(&[&["selectors"]])?
                .required("selectors", |selectors| Selectors::read(selectors, short_name))?;
            Definition::Suite(Arc::new(Suite { selectors, ..Suite::default() }))
        }
    };
    Some(Resource { identity, description: description.map(str::to_owned), span: document.span().clone(), definition })
}

fn check_id_and_version(table: Table) {
    if let Some(id) = table.get("id")
        && let Some(text) = id.text()
        && !text.is_empty()
    {
        let fits = text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
        if !fits {
            id.refuse::<()>("an id is 64 lower-case letters and digits", "leave it out; the store assigns one");
        }
    }
    if let Some(version) = table.need("version")
        && let Some(text) = version.text()
        && semver::Version::parse(text).is_err()
    {
        version.refuse::<()>(format!("`{text}` is not a semantic version"), "write it like 1.0.0");
    }
}

/// Decides by the strongest clue: the key of an HTTP status, then the form of a message pattern, then any later key.
fn generation_of(spec: &Node) -> Generation {
    let fixtures = spec
        .get("services")
        .into_iter()
        .flat_map(Node::items)
        .flat_map(|service| service.get("fixtures"))
        .flat_map(Node::items);
    let expect = spec.get("expect");
    let answers: Vec<&Node> = fixtures.clone().flat_map(|fixture| fixture.get("then")).chain(expect).collect();
    let calls = expect.and_then(|expect| expect.get("calls")).into_iter().flat_map(Node::items);
    let patterns: Vec<&Node> =
        fixtures.clone().flat_map(|fixture| fixture.get("when")).chain(calls).chain(expect).collect();
    let under = |nodes: &[&Node], protocol, key| {
        nodes.iter().any(|node| node.get(protocol).and_then(|side| side.get(key)).is_some())
    };

    let messages: Vec<&Node> = patterns.iter().flat_map(|pattern| pattern.get("grpc")?.get("message")).collect();
    let is_matcher = |message: &&Node| matches!(message.data, Data::Text(_)) || matchers::is_operation(message);
    let whens: Vec<&Node> = fixtures.flat_map(|fixture| fixture.get("when")).collect();
    let header_maps = patterns.iter().flat_map(|pattern| pattern.get("http")?.get("headers"));
    let metadata = patterns.iter().flat_map(|pattern| pattern.get("grpc")?.get("metadata"));
    let clues = [
        (under(&answers, "http", "status_code"), Generation::Later),
        (under(&answers, "http", "status"), Generation::First),
        (messages.iter().any(|message| message.is_map() && !is_matcher(message)), Generation::First),
        (messages.iter().any(is_matcher), Generation::Later),
        (under(&whens, "grpc", "service") || under(&whens, "grpc", "metadata"), Generation::Later),
        (under(&answers, "grpc", "metadata") || under(&patterns, "http", "body_json"), Generation::Later),
        (spec.get("request").is_some_and(|request| under(&[request], "grpc", "proto")), Generation::Later),
        (
            header_maps
                .chain(metadata)
                .flat_map(Node::entries)
                .any(|entry| entry.value.items().iter().any(Node::is_map)),
            Generation::Later,
        ),
    ];
    clues.into_iter().find(|(seen, _)| *seen).map_or(Generation::First, |(_, generation)| generation)
}
