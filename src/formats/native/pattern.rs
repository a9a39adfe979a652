//! The pattern language.

use super::parts::METHODS;
use super::slips;
use crate::formats::reader::{Field, Table};
use crate::formats::syntax::{Data, Entry, Node};
use crate::pattern::{
    Check, Comparison, Condition, Domain, EVENT_KEYS, GRAPHQL_KEYS, Operator, PART_KEYS, Pattern, Rule, Subject,
    VariableCheck, operators,
};
use crate::template::Expr;

pub fn read(field: Field) -> Option<Pattern> {
    match &field.node.data {
        Data::Map(entries) => {
            slips::in_pattern(field);
            let (operators, keys): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.key.starts_with('$'));
            let under = |entry| below(field, entry);
            let mut parts: Vec<_> = operators.iter().filter_map(|entry| operation(entry, under(entry))).collect();
            if operators.is_empty() || !keys.is_empty() {
                let fields = keys.iter().filter_map(|entry| Some((entry.key.clone(), read(under(entry))?)));
                parts.insert(0, Pattern::new(Rule::Fields(fields.collect()), field.span()));
            }
            Some(Pattern::all(parts, field.span()))
        }
        Data::List(_) => Some(Pattern::new(Rule::Items(field.each(read)), field.span())),
        _ => applying(Operator::Compare(Comparison::Eq), field.expr()?, field),
    }
}

fn below<'a>(map: Field<'a>, entry: &'a Entry) -> Field<'a> {
    Field { node: &entry.value, ..map }
}

fn applying(operator: Operator, operand: Expr, field: Field) -> Option<Pattern> {
    field.accept(Pattern::applying(operator, operand, field.span()))
}

fn operation(entry: &Entry, operand: Field) -> Option<Pattern> {
    if entry.key == "$not" && slips::is_left_empty(entry) {
        return operand.reject(entry.key_span.error("`$not` has no pattern").help("indent the pattern under it"));
    }
    let on_value = |operator| applying(operator, operand.expr()?, operand);
    let rule = match entry.key.as_str() {
        "$regex" => return applying(Operator::Regex, operand.template()?.into(), operand),
        "$exists" => return on_value(Operator::Exists),
        "$is" => return on_value(Operator::Is),
        "$jsonschema" => return on_value(Operator::Schema),
        "$contains" => Rule::Contains(read(operand)?),
        "$len" => Rule::Len(read(operand)?),
        "$each" => Rule::Each { item: read(operand)?, may_be_empty: false },
        "$unordered" => Rule::Unordered(operand.each(read)),
        "$json" => Rule::Json(read(operand)?),
        "$not" => Rule::Not(read(operand)?),
        key if let Some((_, comparison)) = Comparison::NAMED.iter().find(|(name, _)| *name == key) => {
            return on_value(Operator::Compare(*comparison));
        }
        key => {
            let problem =
                entry.key_span.error(format!("`{key}` is not an operator; data with such a key goes under `$eq`"));
            return operand.reject(problem.suggest(key, operators()));
        }
    };
    Some(Pattern::new(rule, operand.span()))
}

/// Patterns by the names of variables.
pub fn condition(field: Field) -> Option<Condition> {
    let condition = patterns_by_name(field)?;
    field.also_uses(condition.0.iter().map(VariableCheck::as_placeholder));
    Some(condition)
}

pub fn patterns_by_name(field: Field) -> Option<Condition> {
    const EXAMPLE: &str = "map names to patterns, like `{plan: trial}` or `{count: {$gt: 0}}`";
    if field.node.entries().is_empty() {
        return field.refuse("this names no variable", EXAMPLE);
    }
    slips::in_pattern(field);
    let entries = field.entries(|entry, value| {
        if entry.key.starts_with('$') {
            return field.reject(entry.key_span.error(format!("`{}` is no variable", entry.key)).help(EXAMPLE));
        }
        let entry = VariableCheck::new(&entry.key, &entry.key_span, read(value)?);
        entry.check.vacuity(None).map_or(Some(entry), |vacuity| field.reject(vacuity.into()))
    });
    Some(Condition(entries))
}

/// A pattern for a number that a data row, whose cells are text, may supply.
pub fn for_number(field: Field) -> Option<Pattern> {
    let (pattern, used) = field.collecting(|| read(field));
    let pattern = if used.is_empty() { pattern } else { pattern.map(Pattern::loose) };
    field.also_uses(used);
    pattern
}

/// A pattern for what travels as text. A scalar is compared as it is spelt, so `1.10` is not `1.1`.
pub fn for_text(field: Field) -> Option<Pattern> {
    match &field.node.data {
        Data::Scalar(_, spelling) => Some(Pattern::equal_to(spelling.as_str(), field.span())),
        Data::List(_) => Some(Pattern::new(Rule::Items(field.each(for_text)), field.span())),
        _ => read(field),
    }
}

/// The checks that the keys of `table` make on a message's headers and body. `body` is what executions call the body.
pub fn checks(table: Table, body: &str) -> Vec<Check> {
    table.or_empty("headers", |headers| slips::in_headers(headers, &METHODS));
    if let Some(empty) = table.0.node.entries().iter().find(|entry| entry.key == "json" && slips::is_left_empty(entry))
    {
        let problem = empty.key_span.error("`json` has no pattern, so it stands for null");
        table.0.reader.report(problem.help("indent the pattern under it").into_warning());
    }
    if let Some(empty) = table.get("paths").filter(|paths| paths.node.is_map() && paths.node.entries().is_empty()) {
        table.0.reader.report(empty.span().error("an empty `paths` checks nothing").into_warning());
    }
    let named = |key: &str, subject: fn(String) -> Subject| {
        let check = |entry: &Entry, value| {
            Some(Check::new(format!("{key}.{}", entry.key), subject(entry.key.clone()), for_text(value)?))
        };
        table.or_empty(key, |map| map.entries(check))
    };
    let whole = |key, field: &str, subject| table.read(key, |value| Some(Check::new(field, subject, read(value)?)));
    let at_path = |entry: &Entry, value: Field| {
        let subject = value.accept(Subject::json_path(&entry.key).map_err(|problem| problem.at(&entry.key_span)));
        read(value).zip(subject).map(|(pattern, subject)| Check::new(body, subject, pattern))
    };
    let mut checks = [
        ("headers", Subject::Header as fn(_) -> _),
        ("trailers", Subject::Header),
        ("query", Subject::Query),
        ("form", Subject::Form),
    ]
    .map(|(key, subject)| named(key, subject))
    .concat();
    checks.extend(table.read("text", |text| Some(Check::new("text", Subject::Text, for_text(text)?))));
    checks.extend(table.read("base64", |text| Some(Check::new("base64", Subject::Base64, for_text(text)?))));
    checks.extend(whole("json", body, Subject::whole_json()));
    checks.extend(table.or_empty("paths", |paths| paths.entries(at_path)));
    checks.extend(table.or_empty("xpath", |queries| at_least_one(queries, "query", at_xpath)));
    checks.extend(table.or_empty("multipart", |parts| at_least_one(parts, "part", part)));
    let records = |key, subject, keys| {
        table.read(key, |value| {
            Some(Check::new(key, subject, value.accept(read(value)?.conform(&Domain::Record(keys)))?))
        })
    };
    checks.extend(records("events", Subject::Events(Default::default()), &EVENT_KEYS));
    checks.extend(records("graphql", Subject::Graphql(Default::default()), &GRAPHQL_KEYS));
    checks.extend(whole("messages", "messages", Subject::Messages(Default::default())));
    checks.extend(whole("details", "details", Subject::Details));
    checks
}

fn at_least_one(map: Field, noun: &str, check: fn(&Entry, Field) -> Option<Check>) -> Vec<Check> {
    if map.node.is_map() && map.node.entries().is_empty() {
        map.refuse::<()>("this checks nothing", format!("name at least one {noun}"));
    }
    map.entries(check)
}

fn at_xpath(entry: &Entry, value: Field) -> Option<Check> {
    let subject = value.accept(Subject::xpath(&entry.key).map_err(|problem| problem.at(&entry.key_span)));
    for_text(value).zip(subject).map(|(pattern, subject)| Check::new(format!("xpath {}", entry.key), subject, pattern))
}

fn part(entry: &Entry, value: Field) -> Option<Check> {
    let pattern = value.accept(for_part(value)?.conform(&Domain::Record(&PART_KEYS)))?;
    Some(Check::new(format!("multipart.{}", entry.key), Subject::Part(entry.key.clone(), Default::default()), pattern))
}

/// As in a request, a bare value stands for the part's text. So does an operator that only a text can meet.
fn for_part(field: Field) -> Option<Pattern> {
    let rule = match &field.node.data {
        Data::Map(entries) if !entries.iter().any(is_about_a_text) => return read(field),
        Data::List(_) => Rule::Items(field.each(for_part)),
        _ => Rule::Fields(vec![("text".to_owned(), for_text(field)?)]),
    };
    Some(Pattern::new(rule, field.span()))
}

fn is_about_a_text(Entry { key, value, .. }: &Entry) -> bool {
    let is_bare = |node: &Node| !node.is_map() && !matches!(node.data, Data::List(_));
    match key.as_str() {
        "$regex" | "$json" | "$gt" | "$gte" | "$lt" | "$lte" => true,
        "$eq" | "$ne" | "$contains" => is_bare(value),
        "$in" => value.items().iter().all(is_bare),
        "$not" => is_bare(value) || value.entries().iter().any(is_about_a_text),
        _ => false,
    }
}
