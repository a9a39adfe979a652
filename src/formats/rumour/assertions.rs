use super::{extract, text};
use crate::formats::reader::Field;
use crate::formats::syntax::{Data, Entry};
use crate::pattern::{Check, Comparison, Domain, Operator, Pattern, Rule, Subject};

const KEYS: [&str; 3] = ["status", "body_contains", "json"];
const OPERATORS: [&str; 7] = ["equal", "not_equal", "exists", "contains", "greater_than", "less_than", "regex"];

pub fn read(table: Field) -> Vec<Check> {
    table.refuse_slipped_headers();
    for key in ["body_contains", "json"] {
        warn_if_empty(table, key);
    }
    let mut checks = table
        .entries(|entry, value| match entry.key.as_str() {
            "status" => {
                let status = value.accept(comparing(Comparison::Eq, value)?.conform(&Domain::HttpStatus))?;
                Some(vec![Check::new("status_code", Subject::Status, status)])
            }
            "body_contains" => Some(value.one_or_each(|piece| {
                let wanted = applying(Operator::Compare(Comparison::Eq), piece)?;
                Some(Check::new("body", Subject::Text, Pattern::new(Rule::Contains(wanted), piece.span())))
            })),
            "json" => Some(value.entries(|entry, rules| Some(at_path(&entry.key, rules))).concat()),
            flat if flat.starts_with("json.") => Some(at_path(flat, value)),
            key => {
                if !key.starts_with("x-") {
                    table.unknown_key(entry, KEYS.to_vec());
                }
                None
            }
        })
        .concat();
    checks.sort_by_key(|check| !matches!(check.subject, Subject::Status));
    checks
}

fn warn_if_empty(table: Field, key: &str) {
    let Some(node) = table.node.get(key) else { return };
    let is_empty = match &node.data {
        Data::Map(entries) => entries.is_empty(),
        Data::List(items) => items.is_empty(),
        _ => false,
    };
    if is_empty {
        table.reader.report(node.span.error(format!("`{key}` is empty, so it checks nothing")).into_warning());
    }
}

/// `rules` is a table of operators, or a value that must be equal.
fn at_path(path: &str, rules: Field) -> Vec<Check> {
    let check = |pattern: Option<Pattern>| match (pattern, extract::subject(path, rules)) {
        (Some(pattern), Some(subject)) => vec![Check::new("body", subject, pattern)],
        _ => Vec::new(),
    };
    match &rules.node.data {
        Data::Map(entries) if entries.is_empty() => {
            check(rules.refuse("this checks nothing", "add `equal` or `exists`"))
        }
        Data::Map(_) => rules
            .entries(|entry, operand| {
                // `[assert.json.book.pages]`, without quotes, nests tables.
                if operand.node.is_map() && !OPERATORS.contains(&entry.key.as_str()) {
                    Some(at_path(&format!("{path}.{}", entry.key), operand))
                } else {
                    Some(check(operation(entry, operand)))
                }
            })
            .concat(),
        _ => check(comparing(Comparison::Eq, rules)),
    }
}

fn operation(entry: &Entry, operand: Field) -> Option<Pattern> {
    match entry.key.as_str() {
        "equal" => comparing(Comparison::Eq, operand),
        "not_equal" => comparing(Comparison::Ne, operand),
        "greater_than" => comparing(Comparison::Gt, operand),
        "less_than" => comparing(Comparison::Lt, operand),
        "exists" => Some(Pattern::new(Rule::Exists(operand.flag()?), operand.span())),
        "regex" => applying(Operator::Regex, operand),
        "contains" => {
            let piece = applying(Operator::Compare(Comparison::Eq), operand)?;
            Some(Pattern::new(Rule::Contains(piece), operand.span()).loose())
        }
        _ => {
            operand.unknown_key(entry, OPERATORS.to_vec());
            None
        }
    }
}

/// Variables are text in Rumour, so a text is compared with the text of a scalar.
fn comparing(comparison: Comparison, operand: Field) -> Option<Pattern> {
    let pattern = applying(Operator::Compare(comparison), operand)?;
    Some(if matches!(operand.node.data, Data::Text(_)) { pattern.loose() } else { pattern })
}

fn applying(operator: Operator, operand: Field) -> Option<Pattern> {
    let value = if matches!(operand.node.data, Data::Text(_)) { text(operand)?.into() } else { operand.expr()? };
    operand.accept(Pattern::applying(operator, value, operand.span()))
}
