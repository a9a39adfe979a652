//! Reads the maps and lists around a document's schemas, and notes what is wrong with them.

use super::Side;
use super::dialect::Dialect;
use super::document::{Document, below};
use super::schemas::SchemaId;
use crate::source::Diagnostic;
use crate::value::{Map, Value};

pub struct Outline<'a> {
    pub document: &'a Document,
    /// By side.
    pub dialects: [Dialect<'a>; 2],
    pub problems: Vec<Diagnostic>,
    /// They stop only the calls that need what is flawed.
    pub flaws: Vec<Diagnostic>,
}

impl<'a> Outline<'a> {
    pub fn new(document: &'a Document) -> Self {
        let dialects = [Side::Request, Side::Response].map(|side| Dialect::new(document, side));
        Self { document, dialects, problems: Vec::new(), flaws: Vec::new() }
    }

    /// The one at `pointer`, if there is any.
    pub fn schema(&mut self, pointer: String, side: Side) -> Option<SchemaId> {
        self.document.value.pointer(&pointer)?;
        Some(SchemaId(self.dialects[side as usize].need(pointer)))
    }

    /// Follows references. Unless `known` is empty, any other key is refused, since a misspelt one would drop checks.
    pub fn object(&mut self, pointer: &str, known: &[&[&str]]) -> Option<(String, &'a Map)> {
        let (pointer, value) = match self.document.resolve(pointer) {
            Ok(found) => found,
            Err(problem) => {
                self.problems.push(problem);
                return None;
            }
        };
        let Value::Object(object) = value else {
            self.refuse(&pointer, "this must be a map");
            return None;
        };
        let known = known.concat();
        for key in
            object.keys().filter(|key| !known.is_empty() && !key.starts_with("x-") && !known.contains(&key.as_str()))
        {
            let problem = self.document.error(&below(&pointer, key), format!("unknown key `{key}`"));
            self.problems.push(problem.suggest(key, &known));
        }
        Some((pointer, object))
    }

    /// The keys of a map that may be left out, each with its pointer.
    pub fn entries(&mut self, holder: &str, key: &str) -> Vec<(&'a str, String)> {
        let pointer = below(holder, key);
        if self.document.value.pointer(&pointer).is_none() {
            return Vec::new();
        }
        let Some((pointer, map)) = self.object(&pointer, &[]) else { return Vec::new() };
        let is_entry = |name: &&String| matches!(key, "headers" | "encoding") || !name.starts_with("x-");
        map.keys().filter(is_entry).map(|name| (name.as_str(), below(&pointer, name))).collect()
    }

    pub fn items(&mut self, holder: &str, key: &str) -> Vec<String> {
        let pointer = below(holder, key);
        match self.document.value.pointer(&pointer) {
            Some(Value::Array(items)) => (0..items.len()).map(|place| format!("{pointer}/{place}")).collect(),
            Some(_) => {
                self.refuse(&pointer, "this must be a list");
                Vec::new()
            }
            None => Vec::new(),
        }
    }

    pub fn refuse(&mut self, pointer: &str, message: &str) {
        self.problems.push(self.document.error(pointer, message));
    }
}
