mod binding;
mod bodies;
mod checks;
mod conditions;
mod properties;
mod routes;
mod spellings;
mod vacuity;
mod values;

use super::{Comparison, Operator, Pattern, Rule};
use crate::source::{Diagnostic, Span};
use crate::template::Expr;
use crate::value::Value;

fn span() -> Span {
    Span::of_argument("")
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// From the pattern language, as JSON.
fn pattern(text: &str) -> Pattern {
    compile(&json(text)).unwrap()
}

fn compile(written: &Value) -> Result<Pattern, Diagnostic> {
    let rule = match written {
        Value::Array(items) => Rule::Items(items.iter().map(compile).collect::<Result<_, _>>()?),
        Value::Object(members) if members.keys().any(|key| key.starts_with('$')) => {
            let parts = members.iter().map(|(operator, operand)| operation(operator, operand));
            return Ok(Pattern::all(parts.collect::<Result<_, _>>()?, &span()));
        }
        Value::Object(members) => {
            let fields = members.iter().map(|(key, member)| Ok((key.clone(), compile(member)?)));
            Rule::Fields(fields.collect::<Result<_, Diagnostic>>()?)
        }
        scalar => Rule::Compare(Comparison::Eq, scalar.clone()),
    };
    Ok(Pattern::new(rule, &span()))
}

fn operation(name: &str, operand: &Value) -> Result<Pattern, Diagnostic> {
    let on_value = |operator| Pattern::applying(operator, Expr::constant(operand.clone()), &span());
    let rule = match name {
        "$regex" => return on_value(Operator::Regex),
        "$exists" => return on_value(Operator::Exists),
        "$is" => return on_value(Operator::Is),
        "$jsonschema" => return on_value(Operator::Schema),
        "$contains" => Rule::Contains(compile(operand)?),
        "$len" => Rule::Len(compile(operand)?),
        "$json" => Rule::Json(compile(operand)?),
        "$not" => Rule::Not(compile(operand)?),
        "$each" => Rule::Each { item: compile(operand)?, may_be_empty: false },
        "$unordered" => Rule::Unordered(operand.as_array().unwrap().iter().map(compile).collect::<Result<_, _>>()?),
        _ => return on_value(Operator::Compare(Comparison::NAMED.iter().find(|(known, _)| *known == name).unwrap().1)),
    };
    Ok(Pattern::new(rule, &span()))
}

/// The cells of each row of a table whose columns are set apart by ` | `.
fn rows<const COLUMNS: usize>(table: &str) -> impl Iterator<Item = [&str; COLUMNS]> {
    let filled = table.lines().filter(|line| !line.trim().is_empty());
    filled.map(|line| line.split(" | ").map(str::trim).collect::<Vec<_>>().try_into().expect(line))
}
