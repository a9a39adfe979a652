//! seamtest's own format.

mod action;
pub mod approval;
mod direct;
mod environment;
mod expect;
mod fields;
mod fixture;
mod group;
mod implied;
mod parts;
mod pattern;
pub mod recording;
mod slips;
mod step;
mod test;
pub mod variant;

use std::sync::Arc;

use parts::ENVELOPE;
pub use parts::METHODS;

use super::reader::{Field, Table};
use super::reading::{Reading, read_kind};
use super::resource::{Definition, Resource, Selectors, Suite};
use crate::model::{Identity, Kind};

pub const JSON_SCHEMA: &str = include_str!("schema.json");

const SUITE: [&str; 6] = ["selectors", "include", "variables", "secrets", "ordered", "cookies"];

pub fn read(document: Field, default_name: String, reading: Reading) -> Option<Resource> {
    let envelope = Table(document);
    let version = parts::check_envelope(document)?;
    if approval::is_approval(document.node) {
        approval::read(document);
        return None;
    }
    let kind = match envelope.get("kind") {
        Some(kind) => read_kind(kind, reading, &[&Kind::ALL[..], &[Kind::Steps]].concat())?,
        None => reading.kind.or_else(|| default_kind(envelope))?,
    };
    let identity = Identity::of(kind, envelope.read("name", parts::name).map_or(default_name, |name| name.name));
    let span = envelope.get("name").unwrap_or(version).span();
    let definition = match kind {
        Kind::Test => {
            let table = document.table(&[&ENVELOPE, &test::KEYS])?;
            Definition::Test(Arc::new(test::read(table, identity.clone(), span)), None)
        }
        Kind::Environment => {
            let table = document.table(&[&ENVELOPE, &environment::KEYS])?;
            Definition::Environment(Arc::new(environment::read(table, identity.clone(), span, reading)))
        }
        Kind::Steps => Definition::Steps(Arc::new(group::read(document, step::read)?)),
        Kind::TestSuite => Definition::Suite(Arc::new(suite(document.table(&[&ENVELOPE, &SUITE])?)?)),
    };
    let description = envelope.read("description", Field::string);
    Some(Resource { identity, description, span: document.span().clone(), definition })
}

fn default_kind(document: Table) -> Option<Kind> {
    let clues = [
        ("services", "Environment"),
        ("processes", "Environment"),
        ("include", "TestSuite"),
        ("selectors", "TestSuite"),
        ("takes", "Steps"),
        ("returns", "Steps"),
    ];
    match clues
        .into_iter()
        .find(|(key, kind)| document.get(key).is_some() && document.get("steps").is_some() == (*kind == "Steps"))
    {
        Some((key, kind)) => document
            .0
            .reject(document.key_span(key).error(format!("a test has no `{key}`")).help(format!("add `kind: {kind}`"))),
        None => Some(Kind::Test),
    }
}

fn suite(table: Table) -> Option<Suite> {
    let include = match (table.get("selectors"), table.get("include")) {
        (None, None) => return table.lacks(&["include", "selectors"]),
        (Some(_), None) => Vec::new(),
        _ => table.at_least_one("include", Field::reference),
    };
    let ordered = table.flag("ordered");
    if !ordered {
        table.forbid("cookies", "needs `ordered: true`");
    }
    Some(Suite {
        selectors: table.read("selectors", |selectors| Selectors::read(selectors, parts::name)).unwrap_or_default(),
        include,
        variables: parts::variables(table),
        ordered,
        shares_cookies: table.read("cookies", |jar| jar.choice("a kind of jar", &[("shared", ())])).is_some(),
    })
}
