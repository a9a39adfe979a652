//! Hurl's predicates as patterns.

use serde_json::json;

use super::cursor::{HurlPiece, HurlText};
use super::request::document_text;
use super::syntax::HurlValue;
use super::variables::FileVariables;
use crate::import::expectations::{opposite, shortest};
use crate::template::literal;
use crate::value::Value;

const UUID: &str = "^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$";
const TIME: &str = r"^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])[Tt ]([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]\d\d:\d\d)$";

/// Gives the words before the predicate, and the predicate as a map of operators.
pub fn split<'a>(words: &'a [HurlValue], variables: &mut FileVariables) -> Option<(&'a [HurlValue], Value)> {
    let (start, pattern) = match words {
        [start @ .., HurlValue::Word(name)] => (start, without_value(name)?),
        [start @ .., HurlValue::Word(name), operand] => (start, with_value(name, operand, variables)?),
        _ => return None,
    };
    Some(match start {
        [start @ .., HurlValue::Word(word)] if word == "not" => (start, opposite(&pattern)),
        _ => (start, pattern),
    })
}

fn without_value(name: &str) -> Option<Value> {
    Some(match name {
        "exists" => json!({"$exists": true}),
        "isEmpty" => json!({"$len": 0}),
        "isBoolean" | "isInteger" | "isNumber" | "isString" | "isObject" => json!({"$is": name[2..].to_lowercase()}),
        "isList" => json!({"$is": "array"}),
        "isCollection" => json!({"$jsonschema": {"type": ["array", "object"]}}),
        // Hurl also takes 1.0, which is 1 here.
        "isFloat" => json!({"$is": "number", "$not": {"$is": "integer"}}),
        "isIpv4" | "isIpv6" => json!({"$jsonschema": {"type": "string", "format": name[2..].to_lowercase()}}),
        "isUuid" => json!({"$regex": UUID}),
        "isIsoDate" => json!({"$regex": TIME}),
        _ => return None,
    })
}

fn with_value(name: &str, written: &HurlValue, variables: &mut FileVariables) -> Option<Value> {
    let operator = match name {
        "==" | "equals" => "$eq",
        "!=" | "notEquals" => "$ne",
        ">" | "greaterThan" => "$gt",
        ">=" | "greaterThanOrEquals" => "$gte",
        "<" | "lessThan" => "$lt",
        "<=" | "lessThanOrEquals" => "$lte",
        "contains" | "includes" => {
            return Some(json!({"$contains": shortest(&json!({"$eq": operand(written, variables)?}))}));
        }
        "matches" => return Some(json!({"$regex": expression(written, variables)?})),
        "startsWith" | "endsWith" => {
            let escaped = |piece: &HurlPiece| {
                if let HurlPiece::Plain(text) = piece { HurlPiece::Plain(regex::escape(text)) } else { piece.clone() }
            };
            let text = text_of(written)?;
            let piece = variables.template(&HurlText(text.0.iter().map(escaped).collect()));
            let mut pattern =
                json!({"$regex": if name == "startsWith" { format!("^{piece}") } else { format!("{piece}$") }});
            // In a `$regex`, a variable's value also matches as an expression.
            if text.as_plain().is_none() {
                pattern["$contains"] = variables.with_filters(&text, " | text").into();
            }
            return Some(pattern);
        }
        _ => return None,
    };
    Some(json!({operator: operand(written, variables)?}))
}

pub fn expression(written: &HurlValue, variables: &mut FileVariables) -> Option<String> {
    match written {
        HurlValue::Regex(expression) => Some(literal(expression)),
        other => Some(variables.template(&text_of(other)?)),
    }
}

pub fn operand(written: &HurlValue, variables: &mut FileVariables) -> Option<Value> {
    Some(match written {
        HurlValue::Scalar(scalar) => scalar.clone(),
        HurlValue::Variable(text) => variables.template(text).into(),
        // A placeholder that stands alone would keep its type.
        other => text_of(other)
            .map(|text| variables.with_filters(&text, if text.0.len() == 1 { " | text" } else { "" }))?
            .into(),
    })
}

/// `None` for bytes that are no text.
fn text_of(written: &HurlValue) -> Option<HurlText> {
    match written {
        HurlValue::Text(text) | HurlValue::Variable(text) => Some(text.clone()),
        HurlValue::Document(language, text) => document_text(language, text),
        HurlValue::Bytes(bytes) => str::from_utf8(bytes).ok().map(HurlText::plain),
        _ => None,
    }
}
