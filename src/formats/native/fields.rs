//! The patterns for statements, commands, mails and messages, and for what a `sql` or a `redis` step gives.

use super::pattern;
use crate::formats::reader::{Field, Table};
use crate::formats::syntax::{Data, Entry};
use crate::pattern::{Check, Domain, Pattern, Rule, Subject};
use crate::value::{Path, Segment};

/// Those that are known when a call arrives.
pub const OF_REQUEST: [&str; 7] = ["sql", "params", "redis", "mail", "publish", "settled", "properties"];
/// Those that are known only later, and so to no fixture.
pub const OF_OUTCOME: [&str; 2] = ["committed", "error"];

const MAIL: [&str; 7] = ["from", "to", "subject", "text", "html", "headers", "attachments"];
const SETTLINGS: [(&str, ()); 3] = [("ack", ()), ("requeue", ()), ("reject", ())];

pub fn checks(table: Table) -> Vec<Check> {
    let whole = |name: &'static str, read: fn(Field) -> Option<Pattern>| {
        table.read(name, read).map(|pattern| check(name, None, pattern))
    };
    let before = [whole("sql", pattern::for_text), whole("publish", publish), whole("settled", settled)];
    let after = [
        whole("properties", pattern::read),
        whole("params", list),
        whole("committed", |flag| Some(Pattern::equal_to(flag.flag()?, flag.span()))),
        whole("error", |code| pattern::for_text(code).map(Pattern::loose)),
        whole("rows", list),
        whole("affected", pattern::for_number),
        whole("value", |value| pattern::for_text(value).map(Pattern::loose)),
    ];
    let mut checks: Vec<_> = before.into_iter().flatten().collect();
    checks.extend(table.or_empty("redis", command));
    checks.extend(table.read("mail", mail).unwrap_or_default());
    checks.extend(after.into_iter().flatten());
    checks
}

fn check(name: &'static str, below: Option<Segment>, pattern: Pattern) -> Check {
    Check::new(name, Subject::Field(name, Path(Vec::from_iter(below))), pattern)
}

/// Refuses a pattern that only one value could match.
fn list(field: Field) -> Option<Pattern> {
    let is_for_a_list = match &field.node.data {
        Data::List(_) => true,
        Data::Map(entries) => !entries.is_empty() && entries.iter().all(|entry| entry.key.starts_with('$')),
        _ => field.node.as_text().is_some_and(|text| text.starts_with("{{") && text.ends_with("}}")),
    };
    if !is_for_a_list {
        return field.refuse("the value is a list", "write `[...]` for all its items, or `{$contains: ...}` for one");
    }
    pattern::read(field)
}

/// One check for each word that is listed.
fn command(words: Field) -> Vec<Check> {
    if words.node.is_map() {
        return Vec::from_iter(list(words).map(|whole| check("redis", None, whole.loose())));
    }
    let patterns = words.one_or_each(pattern::for_text);
    let name = words.node.items().first().unwrap_or(words.node);
    if matches!(name.data, Data::List(_))
        || name.as_text().is_some_and(|name| name.contains(' ') && !name.contains("{{"))
    {
        words.refuse::<()>("no command has this name", "list its first words, like `[GET, key]`");
    }
    let word = |(place, pattern): (i64, Pattern)| check("redis", Some(Segment::Index(place)), pattern.loose());
    (0..).zip(patterns).map(word).collect()
}

fn mail(field: Field) -> Option<Vec<Check>> {
    let table = field.table_of_checks(&[&MAIL])?;
    let part = |key: &str, read: fn(Field) -> Option<Pattern>| {
        table.read(key, read).map(|pattern| check("mail", Some(Segment::Key(key.to_owned())), pattern))
    };
    let text = |field: Field| pattern::for_text(field).map(Pattern::loose);
    let attachments = |field: Field| field.accept(list(field)?.conform(&Domain::Record(&["filename", "type", "size"])));
    let header = |entry: &Entry, value: Field| {
        let subject = Subject::Header(entry.key.clone());
        Some(Check::new(format!("mail.headers.{}", entry.key), subject, pattern::for_text(value)?))
    };
    let parts = [part("from", text), part("to", list), part("subject", text), part("text", text), part("html", text)];
    let mut checks: Vec<_> = parts.into_iter().flatten().chain(part("attachments", attachments)).collect();
    checks.extend(table.or_empty("headers", |headers| headers.entries(header)));
    if checks.is_empty() {
        checks.push(check("mail", None, Pattern::new(Rule::Fields(Vec::new()), field.span())));
    }
    Some(checks)
}

fn publish(field: Field) -> Option<Pattern> {
    record(field.table_of_checks(&[&["exchange", "routing_key"]])?)
}

fn settled(field: Field) -> Option<Pattern> {
    let table = field.table_of_checks(&[&["queue", "as"]])?;
    if let Some(how) = table.get("as").filter(|how| how.node.as_text().is_some_and(|text| !text.contains("{{"))) {
        how.choice("a way to settle a delivery", &SETTLINGS);
    }
    record(table)
}

fn record(Table(map): Table) -> Option<Pattern> {
    let member = |entry: &Entry, value: Field| {
        (!entry.key.starts_with("x-")).then(|| Some((entry.key.clone(), pattern::for_text(value)?.loose())))?
    };
    Some(Pattern::new(Rule::Fields(map.entries(member)), map.span()))
}
