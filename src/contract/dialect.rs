//! Turns OpenAPI's schemas into JSON Schema 2020-12. Each keyword stays where it was, so that a breach can name its line.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::json;

use super::discriminator::Discriminator;
use super::document::{Document, items_of, target_of};
use super::one_sided::{self, Flag, Members};
use super::{Side, ecma};
use crate::source::Diagnostic;
use crate::value::{self, Map, Value};

/// Marks a member that an answer must not have.
pub const WRITE_ONLY: &str = "x-write-only";
const HOLD_ONE: [&str; 11] = [
    "items",
    "additionalItems",
    "additionalProperties",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const HOLD_SEVERAL: [&str; 8] =
    ["allOf", "anyOf", "oneOf", "prefixItems", "properties", "patternProperties", "dependentSchemas", "dependencies"];
/// They check nothing, so a flaw in them is harmless. A reference finds its target by its pointer.
const DROPPED: [&str; 19] = [
    "$id",
    "$schema",
    "$anchor",
    "$dynamicAnchor",
    "$comment",
    "$defs",
    "definitions",
    "example",
    "examples",
    "default",
    "description",
    "title",
    "deprecated",
    "discriminator",
    "readOnly",
    "writeOnly",
    "contentSchema",
    "externalDocs",
    "xml",
];

/// A schema, as it holds in one kind of place.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub pointer: String,
    /// Members that the schemas around it leave to the other side.
    excused: Members,
    /// It is part of a schema that its own discriminator picks, so it must not pick again.
    is_inherited: bool,
}

pub struct Dialect<'a> {
    pub document: &'a Document,
    side: Side,
    /// The schemas that are needed. A reference names its target by its place here.
    pub needed: IndexSet<Usage>,
    /// The names of the members that are marked. `None` stands for any.
    pub write_only: HashSet<Option<String>>,
    /// Each pattern as the document has it, by its translation.
    pub patterns: HashMap<String, String>,
    /// The first one in the schema that is being translated.
    flaw: Option<Diagnostic>,
    current: String,
}

impl<'a> Dialect<'a> {
    pub fn new(document: &'a Document, side: Side) -> Self {
        let (needed, write_only, patterns, current) = Default::default();
        Self { document, side, needed, write_only, patterns, flaw: None, current }
    }

    /// Gives its place in `needed`.
    pub fn need(&mut self, pointer: String) -> usize {
        self.needed.insert_full(Usage { pointer, ..Usage::default() }).0
    }

    /// It adds the schemas that this one refers to.
    pub fn translate(&mut self, usage: &Usage) -> Result<Value, Diagnostic> {
        self.document.resolve(&usage.pointer)?;
        self.current.clone_from(&usage.pointer);
        let translated = self.schema(self.document.at(&usage.pointer), &usage.excused, usage.is_inherited, true);
        self.flaw.take().map_or(Ok(translated), Err)
    }

    /// `is_whole` is whether it holds for the same value as the schema that is being translated, and always.
    fn schema(&mut self, schema: &'a Value, excused: &Members, is_inherited: bool, is_whole: bool) -> Value {
        let Value::Object(written) = schema else { return schema.clone() };
        let (is_3_1, target) = (self.document.is_3_1(), target_of(schema));
        let excused = excused | &self.of_other_side().members(schema);
        let counts = |key: &str| !DROPPED.contains(&key) && !key.starts_with("x-") && (is_3_1 || target.is_none());
        let mut keywords = Map::new();
        for (key, operand) in written.iter().filter(|(key, _)| counts(key)) {
            keywords.insert(key.clone(), self.operand(key, operand, &excused, is_whole));
        }
        if let Some(target) = target {
            keywords.insert("$ref".to_owned(), self.reference(target, &excused, is_whole));
        }
        let unfollowed = ["$dynamicRef", "$recursiveRef", "$ref"].into_iter().find(|key| written.contains_key(*key));
        if let Some(key) = unfollowed.filter(|key| *key != "$ref" || target.is_none()) {
            self.flaw.get_or_insert(
                self.document.error(&self.current, format!("a `{key}` in this schema cannot be followed")),
            );
        }
        excuse_in(&mut keywords, &excused);
        if self.document.is_swagger() {
            // A parameter is its own schema there.
            keywords.retain(|key, operand| {
                !(key == "type" && *operand == "file"
                    || key == "required" && operand.is_boolean() && schema.get("in").is_some())
            });
        }
        if let Some(discriminator) = Discriminator::of(self.document, schema).filter(|_| is_3_1 || target.is_none()) {
            self.discriminate(&discriminator, &mut keywords, &excused, is_inherited);
        }
        translate_bounds(&mut keywords);
        let nullable = if self.document.is_swagger() { "x-nullable" } else { "nullable" };
        if !is_3_1 && schema[nullable] == true {
            json!({"if": {"type": "null"}, "else": keywords})
        } else {
            keywords.into()
        }
    }

    fn operand(&mut self, keyword: &str, operand: &'a Value, excused: &Members, is_whole: bool) -> Value {
        let excused_in = |name: Option<&str>| match keyword {
            "allOf" | "anyOf" | "oneOf" | "then" | "else" | "dependentSchemas" => excused.clone(),
            "properties" | "items" => one_sided::inside(excused, name),
            _ => Members::new(),
        };
        match operand {
            Value::String(pattern) if keyword == "pattern" => self.pattern(pattern).into(),
            _ if matches!(keyword, "additionalProperties" | "unevaluatedProperties" | "items") => {
                self.member(None, operand, &excused_in(None))
            }
            _ if HOLD_ONE.contains(&keyword) => self.schema(operand, &excused_in(None), false, false),
            Value::Array(schemas) if HOLD_SEVERAL.contains(&keyword) => {
                let mut translated = Vec::new();
                for schema in schemas {
                    translated.push(self.schema(schema, &excused_in(None), false, is_whole && keyword == "allOf"));
                }
                translated.into()
            }
            Value::Object(schemas) if HOLD_SEVERAL.contains(&keyword) => {
                let mut translated = Map::new();
                for (name, schema) in schemas {
                    let excused = excused_in(Some(name));
                    match keyword {
                        "properties" => translated.insert(name.clone(), self.member(Some(name), schema, &excused)),
                        "patternProperties" => {
                            translated.insert(self.pattern(name), self.member(None, schema, &excused))
                        }
                        _ => translated.insert(name.clone(), self.schema(schema, &excused, false, false)),
                    };
                }
                translated.into()
            }
            data => data.clone(),
        }
    }

    fn member(&mut self, name: Option<&String>, schema: &'a Value, excused: &Members) -> Value {
        let mut translated = self.schema(schema, excused, false, false);
        if self.side == Side::Response
            && self.of_other_side().is_on(schema)
            && let Some(keywords) = translated.as_object_mut()
        {
            keywords.insert(WRITE_ONLY.to_owned(), true.into());
            self.write_only.insert(name.cloned());
        }
        translated
    }

    fn pattern(&mut self, written: &str) -> String {
        let strict = ecma::strict(written);
        self.patterns.insert(strict.clone(), written.to_owned());
        strict
    }

    fn reference(&mut self, target: &str, excused: &Members, is_whole: bool) -> Value {
        let document = self.document;
        let (pointer, schema) = match document.resolve(target) {
            Ok((last, schema)) if schema.get("discriminator").is_some() => (last, schema),
            _ => (target.to_owned(), document.at(target)),
        };
        let discriminator = is_whole.then(|| Discriminator::of(document, schema)).flatten();
        let is_inherited = discriminator.is_some_and(|found| found.leads_to(document, document.at(&self.current)));
        // Only what changes the target is kept, so that most are translated once.
        let mut excused =
            if excused.is_empty() { Members::new() } else { excused - &self.of_other_side().members(schema) };
        excused.retain(|path| {
            let is_required =
                |part: &&Value| items_of(&part["required"]).iter().any(|name| name.as_str() == path[0].as_deref());
            path.len() > 1 || document.kin(&[schema]).iter().any(is_required)
        });
        let (number, _) = self.needed.insert_full(Usage { pointer, excused, is_inherited });
        format!("#/$defs/{number}").into()
    }

    /// Replaces the choice among schemas with the one that the property names.
    fn discriminate(
        &mut self,
        discriminator: &Discriminator,
        keywords: &mut Map,
        excused: &Members,
        is_inherited: bool,
    ) {
        let Discriminator { property, keyword, targets, is_open } = discriminator;
        let choices = Map::from_iter(keyword.and_then(|keyword| keywords.shift_remove_entry(keyword)));
        if is_inherited {
            return;
        }
        let naming = |names: Vec<&String>| {
            // The keys of a mapping are texts, also for a property that is a number or a boolean.
            let values = names.into_iter().flat_map(|name| [Some(name.as_str().into()), value::scalar_in(name)]);
            let values: Vec<Value> = values.flatten().collect();
            json!({"type": "object", "required": [property], "properties": {property: {"enum": values}}})
        };
        let known = naming(targets.keys().collect());
        let mut rules = Vec::new();
        for (value, target) in targets {
            let picks_itself = self.document.at(target).get("discriminator").is_some() && *target == self.current;
            if !picks_itself {
                rules
                    .push(json!({"if": naming(vec![value]), "then": {"$ref": self.reference(target, excused, false)}}));
            }
        }
        if *is_open || targets.is_empty() {
            rules.push(json!({"if": known, "else": choices}));
        } else {
            rules.push(json!({"if": {"type": "object"}, "then": known, "else": choices}));
        }
        if let Value::Array(parts) = keywords.entry("allOf").or_insert(json!([])) {
            parts.extend(rules);
        }
    }

    /// A request need not have a `readOnly` member, nor a response a `writeOnly` one.
    fn of_other_side(&self) -> Flag<'a> {
        Flag { document: self.document, keyword: if self.side == Side::Request { "readOnly" } else { "writeOnly" } }
    }
}

/// Takes the `excused` members out of the lists of those that are required.
fn excuse_in(keywords: &mut Map, excused: &Members) {
    let is_due = |name: &&Value| !excused.contains(&vec![name.as_str().map(str::to_owned)]);
    let excuse = |list: &mut Value| {
        if let Value::Array(names) = list {
            *names = names.iter().filter(is_due).unique().cloned().collect();
        }
    };
    keywords.get_mut("required").into_iter().for_each(excuse);
    if let Some(Value::Object(lists)) = keywords.get_mut("dependentRequired") {
        lists.values_mut().for_each(excuse);
    }
}

/// Turns the boolean exclusive bounds of older versions into numbers.
fn translate_bounds(keywords: &mut Map) {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) = keywords.get(flag).and_then(Value::as_bool) {
            keywords.remove(flag);
            if is_exclusive && let Some(limit) = keywords.remove(bound) {
                keywords.insert(flag.to_owned(), limit);
            }
        }
    }
}
