use super::{expect, fixture, parts, slips, step};
use crate::formats::data;
use crate::formats::reader::{Field, Table};
use crate::formats::syntax::{Data, Node};
use crate::model::{Identity, Reference, Test};
use crate::source::Span;
use crate::template::DataRow;

pub const KEYS: [&str; 12] = [
    "steps",
    "tags",
    "variables",
    "secrets",
    "data",
    "fixtures",
    "invariants",
    "cleanup",
    "calls",
    "only",
    "timeout",
    "retries",
];

fn tag(field: Field) -> Option<String> {
    let tag = field.string()?;
    if tag.contains(',') {
        let problem = field.span().error("this is one tag, and --tag cannot select it");
        field.reader.report(problem.help(format!("write `[{tag}]` for several")).into_warning());
    }
    Some(tag)
}

fn rows(field: Field) -> Option<Vec<DataRow>> {
    let Data::List(rows) = &field.node.data else {
        return field.accept(data::read_rows(&field.span().source.folder().join(field.text()?)));
    };
    if rows.is_empty() {
        return field.refuse("`data` has no rows", "with no row, nothing would be tested");
    }
    let mut cells = rows.iter().flat_map(Node::entries).map(|cell| &cell.value);
    if let Some(cell) = cells.find(|cell| cell.as_text().is_some_and(|text| text.contains("{{"))) {
        let problem = cell.span.error("a row is data, so this placeholder is not filled");
        field.reader.report(problem.help("build the value under `variables`").into_warning());
    }
    field.accept(data::listed_rows(field.node))
}

pub fn read(table: Table, identity: Identity, span: &Span) -> Test {
    let fixtures_by_service = |map: Field| {
        map.entries(|entry, list| {
            let service = Reference { name: entry.key.clone(), span: entry.key_span.clone() };
            Some((service, list.one_or_each(|field| fixture::read(field, &Default::default()))))
        })
    };
    let ((fixtures, calls), uses) = table.0.collecting(|| {
        let fixtures = table.or_empty("fixtures", fixtures_by_service);
        (fixtures, expect::calls(table))
    });
    table.or_empty("variables", slips::in_data);
    Test {
        identity,
        span: span.clone(),
        tags: table.or_empty("tags", |tags| tags.one_or_each(tag)),
        variables: parts::variables(table),
        rows: table.read("data", rows).unwrap_or_default(),
        fixtures,
        steps: table.at_least_one("steps", step::read),
        invariants: table.each("invariants", step::read),
        cleanup: table.each("cleanup", step::read),
        calls,
        timeout: table.read("timeout", Field::duration),
        retries: table.read("retries", |retries| retries.whole(0..=100)),
        uses,
    }
}
