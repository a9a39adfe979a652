use std::fmt;

use serde_json::json;

use super::{Comparison, Operator, Pattern, Rule};
use crate::value::Value;

impl Pattern {
    /// The pattern in the notation of test files.
    pub fn as_written(&self) -> Value {
        let each = |patterns: &[Self]| patterns.iter().map(Self::as_written).collect::<Value>();
        let operation = |operator: Operator, operand: Value| match operator {
            Operator::Compare(Comparison::Eq) => operand,
            Operator::Compare(comparison) => {
                let named = Comparison::NAMED.into_iter().filter(|(_, known)| *known == comparison);
                named.map(|(name, _)| (name, operand.clone())).collect()
            }
            Operator::Regex => json!({"$regex": operand}),
            Operator::Exists => json!({"$exists": operand}),
            Operator::Is => json!({"$is": operand}),
            Operator::Schema => json!({"$jsonschema": operand}),
        };
        match &self.0.rule {
            _ if self.0.label.is_some() => self.to_string().into(),
            Rule::Compare(comparison, value) => operation(Operator::Compare(*comparison), value.clone()),
            Rule::Regex(regex) => operation(Operator::Regex, regex.as_str().into()),
            Rule::Exists(exists) => operation(Operator::Exists, (*exists).into()),
            Rule::Is(name) => operation(Operator::Is, (*name).into()),
            Rule::Schema(_) => operation(Operator::Schema, "…".into()),
            Rule::Unbound(operator, operand) => operation(*operator, operand.as_written()),
            Rule::Fields(fields) => fields.iter().map(|(key, field)| (key, field.as_written())).collect(),
            Rule::Items(items) => each(items),
            Rule::Unordered(items) => json!({"$unordered": each(items)}),
            Rule::All(parts) => {
                let entries = parts.iter().map(Self::as_written).flat_map(|part| match part {
                    Value::Object(entries) => entries,
                    other => [("$eq".to_owned(), other)].into_iter().collect(),
                });
                entries.collect()
            }
            Rule::Contains(item) => json!({"$contains": item.as_written()}),
            Rule::Each { item, .. } => json!({"$each": item.as_written()}),
            Rule::Len(length) => json!({"$len": length.as_written()}),
            Rule::Not(inner) => json!({"$not": inner.as_written()}),
            Rule::Json(inner) => json!({"$json": inner.as_written()}),
            Rule::Loose(inner) => inner.as_written(),
        }
    }
}

/// The pattern in words. With `{:#}`, a text that must be equal has no quotes.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(label) = &self.0.label {
            return f.write_str(label);
        }
        match &self.0.rule {
            Rule::Compare(Comparison::Eq, Value::String(text)) if f.alternate() => f.write_str(text),
            Rule::Compare(comparison, value) => {
                let words = match comparison {
                    Comparison::Eq => "",
                    Comparison::Ne => "anything but ",
                    Comparison::Gt => "more than ",
                    Comparison::Gte => "at least ",
                    Comparison::Lt => "less than ",
                    Comparison::Lte => "at most ",
                    Comparison::In => "one of ",
                };
                write!(f, "{words}{value}")
            }
            Rule::Regex(regex) => write!(f, "a text that matches {regex}"),
            Rule::Exists(true) => f.write_str("any value"),
            Rule::Exists(false) => f.write_str("no value"),
            Rule::Is("truthy") => f.write_str(r#"anything but null, false, 0 and """#),
            Rule::Is(name) => write!(f, "a value of type {name}"),
            Rule::Schema(_) => f.write_str("a value that fits the schema"),
            Rule::All(parts) => f.write_str(&parts.iter().map(Self::to_string).collect::<Vec<_>>().join(" and ")),
            Rule::Unordered(items) => {
                write!(f, "{} in any order", items.iter().map(Self::as_written).collect::<Value>())
            }
            Rule::Contains(item) => write!(f, "something that contains {item}"),
            Rule::Each { item, .. } => write!(f, "a list of {item}"),
            Rule::Len(length) => write!(f, "a length of {length}"),
            Rule::Not(inner) => write!(f, "not {inner}"),
            Rule::Json(inner) => write!(f, "a text whose JSON is {inner}"),
            Rule::Loose(inner) => inner.fmt(f),
            Rule::Fields(_) | Rule::Items(_) | Rule::Unbound(..) => write!(f, "{}", self.as_written()),
        }
    }
}
