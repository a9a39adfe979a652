use super::{expect, fixture, parts, slips, step};
use crate::formats::data;
use crate::formats::reader::{Field, Table};
use crate::model::{Identity, Reference, Test};
use crate::source::Span;

pub const KEYS: [&str; 11] =
    ["steps", "tags", "variables", "secrets", "data", "fixtures", "cleanup", "calls", "only", "timeout", "retries"];

fn tag(field: Field) -> Option<String> {
    let tag = field.string()?;
    if tag.contains(',') {
        let problem = field.span().error("this is one tag, and --tag cannot select it");
        field.reader.report(problem.help(format!("write `[{tag}]` for several")).into_warning());
    }
    Some(tag)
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
    let rows = table.read("data", |file| file.accept(data::read_rows(&span.source.folder().join(file.text()?))));
    Test {
        identity,
        span: span.clone(),
        tags: table.or_empty("tags", |tags| tags.one_or_each(tag)),
        variables: parts::variables(table),
        rows: rows.unwrap_or_default(),
        fixtures,
        steps: table.at_least_one("steps", step::read),
        cleanup: table.each("cleanup", step::read),
        calls,
        timeout: table.read("timeout", Field::duration),
        retries: table.read("retries", |retries| retries.whole(0..=100)),
        uses,
    }
}
