//! What kinds of value a schema has in mind. Text on the wire has no type, so this decides how it is read.

use super::document::{Document, entries_of, items_of};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum ValueKind {
    Null,
    Boolean,
    Number,
    Text,
    List,
    Object,
}

/// For a schema without a `type`.
const HINTS: [(ValueKind, &[&str]); 4] = [
    (ValueKind::Number, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
    (ValueKind::Text, &["minLength", "maxLength", "pattern"]),
    (ValueKind::List, &["items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"]),
    (ValueKind::Object, &["properties", "additionalProperties", "patternProperties", "minProperties", "maxProperties"]),
];

pub struct ValueShape<'a> {
    document: &'a Document,
    schemas: Vec<&'a Value>,
    kinds: Vec<ValueKind>,
}

impl<'a> ValueShape<'a> {
    pub fn of(document: &'a Document, schemas: &[&'a Value]) -> Self {
        let schemas = document.kin(schemas);
        let mut kinds: Vec<_> = schemas.iter().flat_map(|schema| stated_kinds(schema)).collect();
        if kinds.iter().all(|kind| *kind == ValueKind::Null) {
            let is_used = |keyword: &&str| schemas.iter().any(|schema| schema.get(keyword).is_some());
            kinds.extend(HINTS.iter().filter(|(_, keywords)| keywords.iter().any(is_used)).map(|(kind, _)| *kind));
        }
        Self { document, schemas, kinds }
    }

    pub fn has(&self, kind: ValueKind) -> bool {
        self.kinds.contains(&kind)
    }

    pub fn is_open(&self) -> bool {
        self.kinds.iter().all(|kind| *kind == ValueKind::Null)
    }

    pub fn has_scalar(&self) -> bool {
        self.has(ValueKind::Text) || self.has(ValueKind::Number) || self.has(ValueKind::Boolean)
    }

    /// Whether it asks for an object or a list, and for nothing that plain text could be.
    pub fn is_structured(&self) -> bool {
        !self.is_open() && !self.has_scalar() && !self.is_file()
    }

    /// Its content is not looked into, whatever its media type.
    pub fn is_file(&self) -> bool {
        self.schemas.iter().any(|schema| schema["format"] == "binary" || schema.get("contentMediaType").is_some())
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.schemas.iter().flat_map(|schema| {
            let required = items_of(&schema["required"]).iter().filter_map(Value::as_str);
            entries_of(&schema["properties"]).map(|(name, _)| name.as_str()).chain(required)
        })
    }

    pub fn declares(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// Whether it is meant to have members beyond those that it names.
    pub fn is_free_form(&self) -> bool {
        let has_others = |schema: &&Value| {
            schema.get("additionalProperties").is_some_and(|others| *others != false)
                || schema.get("patternProperties").is_some()
        };
        self.schemas.iter().any(has_others) || self.schemas.iter().all(|schema| schema.get("properties").is_none())
    }

    pub fn member(&self, name: &str) -> Self {
        let mut found: Vec<_> = self.schemas.iter().filter_map(|schema| schema["properties"].get(name)).collect();
        if found.is_empty() {
            for schema in &self.schemas {
                found.extend(entries_of(&schema["patternProperties"]).map(|(_, member)| member));
                found.push(&schema["additionalProperties"]);
            }
        }
        Self::of(self.document, &found)
    }

    pub fn item(&self, place: usize) -> Self {
        let item = |schema: &&'a Value| schema["prefixItems"].get(place).unwrap_or(&schema["items"]);
        Self::of(self.document, &self.schemas.iter().map(item).collect::<Vec<_>>())
    }

    /// Between the items of a list in a list, which only Swagger can describe.
    pub fn inner_separator(&self) -> Option<char> {
        let format = self.schemas.iter().find_map(|schema| schema["collectionFormat"].as_str());
        (self.document.is_swagger() && self.has(ValueKind::List)).then(|| separator_of_collection(format))
    }
}

pub fn separator_of_collection(format: Option<&str>) -> char {
    match format {
        Some("ssv") => ' ',
        Some("tsv") => '\t',
        Some("pipes") => '|',
        _ => ',',
    }
}

fn stated_kinds(schema: &Value) -> impl Iterator<Item = ValueKind> {
    let names = items_of(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str);
    let named = names.map(|name| match name {
        "null" => ValueKind::Null,
        "boolean" => ValueKind::Boolean,
        "integer" | "number" => ValueKind::Number,
        "array" => ValueKind::List,
        "object" => ValueKind::Object,
        _ => ValueKind::Text,
    });
    let listed = items_of(&schema["enum"]).iter().chain(schema.get("const")).map(|value| match value {
        Value::Null => ValueKind::Null,
        Value::Bool(_) => ValueKind::Boolean,
        Value::Number(_) => ValueKind::Number,
        Value::String(_) => ValueKind::Text,
        Value::Array(_) => ValueKind::List,
        Value::Object(_) => ValueKind::Object,
    });
    named.chain(listed).chain((schema["nullable"] == true).then_some(ValueKind::Null))
}
