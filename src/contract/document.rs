//! A document's value, and the ways through it.

use crate::source::{Diagnostic, Span};
use crate::value::Value;

/// A reference that leads nowhere is this, and then its place in [`Document::broken_references`].
pub const BROKEN_REFERENCE: &str = "/x-seamtest-broken/";

/// A document whose references all point into itself.
pub struct Document {
    pub value: Value,
    pub broken_references: Vec<Diagnostic>,
    /// Where a JSON pointer leads in the files, or as near to that as it can.
    pub locate: Locate,
}

type Locate = Box<dyn Fn(&str) -> Span + Send + Sync>;

/// The JSON pointer to `key` in what `pointer` leads to.
pub fn below(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub fn keys_of(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// The pointer that its `$ref` holds.
pub(super) fn target_of(value: &Value) -> Option<&str> {
    value["$ref"].as_str()?.strip_prefix('#')
}

pub(super) fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn entries_of(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

impl Document {
    pub(super) fn is_swagger(&self) -> bool {
        self.value.get("openapi").is_none()
    }

    pub(super) fn is_3_1(&self) -> bool {
        !self.is_swagger() && crate::value::text(&self.value["openapi"]).starts_with("3.1")
    }

    /// Null where there is nothing.
    pub fn at(&self, pointer: &str) -> &Value {
        self.value.pointer(pointer).unwrap_or(&Value::Null)
    }

    pub(super) fn error(&self, pointer: &str, message: impl std::fmt::Display) -> Diagnostic {
        (self.locate)(pointer).error(message)
    }

    /// Follows the references from `start`. Gives the last pointer and its value.
    pub fn resolve(&self, start: &str) -> Result<(String, &Value), Diagnostic> {
        let mut pointer = start;
        for _ in 0..64 {
            let Some(value) = self.value.pointer(pointer) else { return Err(self.why_missing(pointer, start)) };
            match target_of(value) {
                Some(target) => pointer = target,
                None => return Ok((pointer.to_owned(), value)),
            }
        }
        Err(self.error(start, "these references go round in a circle"))
    }

    fn why_missing(&self, pointer: &str, start: &str) -> Diagnostic {
        let number = pointer.strip_prefix(BROKEN_REFERENCE).and_then(|number| number.parse::<usize>().ok());
        let known = number.and_then(|number| self.broken_references.get(number));
        known.cloned().unwrap_or_else(|| self.error(start, "this reference leads nowhere"))
    }

    /// `schemas`, and all that hold for the same value through `$ref` and `allOf`.
    pub(super) fn family<'a>(&'a self, schemas: &[&'a Value]) -> Vec<&'a Value> {
        self.reached(schemas, &["allOf"])
    }

    /// The same with all that may hold for it.
    pub(super) fn kin<'a>(&'a self, schemas: &[&'a Value]) -> Vec<&'a Value> {
        self.reached(schemas, &["allOf", "anyOf", "oneOf", "then", "else"])
    }

    fn reached<'a>(&'a self, schemas: &[&'a Value], keywords: &[&str]) -> Vec<&'a Value> {
        let mut found = Vec::<&Value>::new();
        let mut waiting = schemas.to_vec();
        while let Some(schema) = waiting.pop() {
            if !schema.is_object() || found.iter().any(|known| std::ptr::eq(*known, schema)) {
                continue;
            }
            found.push(schema);
            waiting.extend(target_of(schema).map(|target| self.at(target)));
            for operand in keywords.iter().filter_map(|keyword| schema.get(keyword)) {
                waiting.extend(operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice));
            }
        }
        found
    }
}
