//! Turns OpenAPI's schemas into JSON Schema 2020-12. Each keyword stays where it was, so that a breach can name its line.

use indexmap::IndexSet;
use serde_json::json;

use super::{Document, Side};
use crate::value::{Map, Value};

const HOLD_ONE: [&str; 11] = [
    "items",
    "additionalProperties",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "contentSchema",
];
const HOLD_SEVERAL: [&str; 7] =
    ["allOf", "anyOf", "oneOf", "prefixItems", "properties", "patternProperties", "dependentSchemas"];
/// They check nothing, and a reference finds its target by its pointer.
const DROPPED: [&str; 8] = ["$id", "$schema", "$anchor", "$defs", "definitions", "examples", "description", "title"];

pub struct Dialect<'a> {
    pub document: &'a Document,
    pub side: Side,
    /// The schemas that are needed, by their pointers. A reference names its target by its place here.
    pub needed: IndexSet<String>,
}

impl Dialect<'_> {
    pub fn translate(&mut self, schema: &Value) -> Value {
        let Value::Object(written) = schema else { return schema.clone() };
        let is_3_0 = self.document.value["openapi"].as_str().is_none_or(|version| version.starts_with("3.0"));
        let target = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
        let counts = |key: &str| !(DROPPED.contains(&key) || is_3_0 && target.is_some());
        let mut keywords = Map::new();
        for (key, operand) in written.iter().filter(|(key, _)| counts(key)) {
            keywords.insert(key.clone(), self.operand(key, operand));
        }
        if let Some(target) = target {
            let (number, _) = self.needed.insert_full(target.to_owned());
            keywords.insert("$ref".to_owned(), format!("#/$defs/{number}").into());
        }
        self.drop_required_of_other_side(schema, keywords.get_mut("required"));
        if let Some(Value::Array(parts)) = keywords.get_mut("allOf") {
            for part in parts {
                self.drop_required_of_other_side(schema, part.get_mut("required"));
            }
        }
        translate_bounds(schema, &mut keywords);
        if is_3_0 && schema["nullable"] == true {
            json!({"if": {"type": "null"}, "else": keywords})
        } else {
            keywords.into()
        }
    }

    fn operand(&mut self, keyword: &str, operand: &Value) -> Value {
        match operand {
            _ if HOLD_ONE.contains(&keyword) => self.translate(operand),
            Value::Array(schemas) if HOLD_SEVERAL.contains(&keyword) => {
                let mut translated = Vec::new();
                for schema in schemas {
                    translated.push(self.translate(schema));
                }
                translated.into()
            }
            Value::Object(schemas) if HOLD_SEVERAL.contains(&keyword) => {
                let mut translated = Map::new();
                for (name, schema) in schemas {
                    translated.insert(name.clone(), self.translate(schema));
                }
                translated.into()
            }
            data => data.clone(),
        }
    }

    /// A request need not have a `readOnly` property, nor a response a `writeOnly` one.
    fn drop_required_of_other_side(&self, schema: &Value, required: Option<&mut Value>) {
        if let Some(Value::Array(names)) = required {
            names.retain(|name| name.as_str().is_none_or(|name| !self.is_for_the_other_side(schema, name)));
        }
    }

    /// The property can be the schema's own, or that of a part of its `allOf`.
    fn is_for_the_other_side(&self, schema: &Value, name: &str) -> bool {
        let flag = if self.side == Side::Request { "readOnly" } else { "writeOnly" };
        let parts = schema["allOf"].as_array().into_iter().flatten().flat_map(|part| self.with_target(part));
        parts
            .chain([schema])
            .flat_map(|holder| self.with_target(&holder["properties"][name]))
            .any(|property| property[flag] == true)
    }

    fn with_target<'a>(&'a self, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
        let target = schema["$ref"].as_str().and_then(|target| self.document.resolve(target.strip_prefix('#')?));
        target.map(|(_, target)| target).into_iter().chain([schema])
    }
}

/// Turns OpenAPI 3.0's boolean exclusive bounds into numbers, and gives `int32` and `int64` their ranges.
fn translate_bounds(schema: &Value, keywords: &mut Map) {
    for (flag, bound, end) in [("exclusiveMinimum", "minimum", 0), ("exclusiveMaximum", "maximum", 1)] {
        if let Some(is_exclusive) = schema[flag].as_bool() {
            keywords.remove(flag);
            if is_exclusive && let Some(limit) = keywords.remove(bound) {
                keywords.insert(flag.to_owned(), limit);
            }
        }
        let ends = match keywords.get("format").and_then(Value::as_str) {
            Some("int32") => [i32::MIN.into(), i32::MAX.into()],
            Some("int64") => [i64::MIN, i64::MAX],
            _ => continue,
        };
        keywords.entry(bound).or_insert(ends[end].into());
    }
}
