//! The steps that go straight to the target of a service.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::parts;
use crate::formats::reader::{Field, Table};
use crate::formats::syntax::{Data, Entry};
use crate::limits;
use crate::model::{DirectAction, DirectOrder, MessageToPublish};
use crate::source::{Source, Span};

const MESSAGE_CONTENT: [&str; 2] = ["json", "text"];

/// SQL has braces of its own, as in the array `'{{1,2},{3,4}}'`.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*[\p{L}_][\w.\[\]-]*\s*(\|[^{}]*)?\}\}").unwrap());

pub fn keys_beside(verb: &str) -> Vec<&'static str> {
    match verb {
        "sql" => vec!["service", "params"],
        "publish" => [&["service", "headers"][..], &MESSAGE_CONTENT].concat(),
        _ => vec!["service"],
    }
}

pub fn read(table: Table, verb: &str, subject: Field) -> Option<DirectAction> {
    let service = table.read("service", Field::reference);
    let order = match verb {
        "sql" => DirectOrder::Sql { params: table.read("params", Field::expr), text: statements(subject)? },
        "publish" => DirectOrder::Publish(message(table, subject)?),
        _ if matches!(&subject.node.data, Data::List(words) if !words.is_empty()) => {
            DirectOrder::Redis(subject.each(Field::template))
        }
        _ => return subject.refuse("a command is a list of words", "write it like `[GET, key]`"),
    };
    Some(DirectAction { service, order, may_resend: table.flag("resend") })
}

fn statements(field: Field) -> Option<String> {
    if !field.node.is_map() {
        return without_placeholders(&parts::name(field)?.name, field, |found| {
            field.span().narrowed_to(found.as_str())
        });
    }
    let path = field.table(&[&["file"]])?.need("file")?;
    let source: Arc<Source> = path.accept(Source::read(&parts::path_read_at_load(path)?, &limits::DATA_SIZE))?;
    without_placeholders(&source.text, field, |found| source.span(found.range()))
}

fn without_placeholders(text: &str, field: Field, place: impl Fn(regex::Match) -> Span) -> Option<String> {
    let Some(found) = PLACEHOLDER.find(text) else { return Some(text.to_owned()) };
    let problem = place(found).error("a value in the text of a statement could change what it does");
    field.reject(problem.help(format!("write `$1` here, and add `params: [\"{}\"]`", found.as_str())))
}

fn message(step: Table, address: Field) -> Option<MessageToPublish> {
    const ADDRESS: [&str; 2] = ["exchange", "routing_key"];
    let table = address.table(&[&ADDRESS])?;
    if ADDRESS.iter().all(|key| table.get(key).is_none()) {
        return table.lacks(&ADDRESS);
    }
    let header = |entry: &Entry, value: Field| Some((entry.key.clone(), value.expr()?));
    Some(MessageToPublish {
        exchange: table.read("exchange", Field::template),
        routing_key: table.read("routing_key", Field::template),
        headers: step.or_empty("headers", |headers| headers.entries(header)),
        content: parts::content(step, &MESSAGE_CONTENT),
    })
}
