//! The schemas of one side's messages. They are compiled together, so that those which many share are compiled once.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Keyword, ValidationError, Validator};
use serde_json::{Number, json};

use super::dialect::{Dialect, WRITE_ONLY};
use super::document::{Document, below, entries_of, items_of, keys_of};
use super::violation::{self, Violation};
use crate::source::Diagnostic;
use crate::value::{Decimal, Map, Path, Segment, Value};

/// One mistake can repeat in each item of a long list.
const MOST_VIOLATIONS: usize = 10;
/// The keyword that stands in for a schema with a flaw.
const FLAWED: &str = "x-flawed";

thread_local! {
    /// A flawed schema that the running validation has met. An error would not do, since `not` or `oneOf` could undo it.
    static FLAW_MET: Cell<Option<usize>> = const { Cell::new(None) };
}

/// A schema's place among the [`Schemas`] of its side.
#[derive(Clone, Copy)]
pub struct SchemaId(pub usize);

pub struct Schemas {
    /// Validates `{"<id>": value}`: the key chooses the schema for the value.
    validator: Validator,
    pointers: Vec<String>,
    /// By the number of their schema.
    pub flaws: HashMap<usize, Diagnostic>,
    write_only: HashSet<Option<String>>,
    patterns: HashMap<String, String>,
}

struct Flawed(usize);

impl<'i> Keyword<'i> for Flawed {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        self.is_valid(instance);
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        FLAW_MET.set(Some(self.0));
        true
    }
}

impl Schemas {
    pub fn compile(mut dialect: Dialect) -> Result<Self, Diagnostic> {
        let document = dialect.document;
        let choice = |number: usize| (number.to_string(), json!({"$ref": format!("#/$defs/{number}")}));
        let choices: Map = (0..dialect.needed.len()).map(choice).collect();
        let mut definitions = Map::new();
        let mut flaws = HashMap::new();
        // Translating a schema adds those that it refers to.
        while let Some(usage) = dialect.needed.get_index(definitions.len()).cloned() {
            let number = definitions.len();
            let schema = match dialect.translate(&usage).and_then(|schema| vetted(schema, document, &usage.pointer)) {
                Ok(schema) => schema,
                Err(flaw) => {
                    flaws.insert(number, flaw);
                    json!({FLAWED: number})
                }
            };
            definitions.insert(number.to_string(), schema);
        }
        let pointers = dialect.needed.into_iter().map(|usage| usage.pointer).collect();
        let validator = build(&json!({"properties": choices, "$defs": definitions}))
            .map_err(|cause| document.error("", format!("its schemas cannot be compiled: {cause}")))?;
        Ok(Self { validator, pointers, flaws, write_only: dialect.write_only, patterns: dialect.patterns })
    }

    pub fn pointer(&self, schema: SchemaId) -> &str {
        &self.pointers[schema.0]
    }

    /// Those of the rules that `counts`. The error is the flaw of a schema that the value needs.
    pub fn violations(
        &self,
        document: &Document,
        schema: SchemaId,
        value: Value,
        counts: fn(&str) -> bool,
    ) -> Result<Vec<Violation>, &Diagnostic> {
        let chosen = Value::from_iter([(schema.0.to_string(), value)]);
        let place_of = |path: &str| {
            let (number, rest) = split_definition(path).unwrap_or((schema.0, ""));
            in_document(document, self.pointers.get(number).map_or("", String::as_str), rest)
        };
        let mut found = Vec::new();
        FLAW_MET.set(None);
        for error in self.validator.iter_errors(&chosen) {
            let causes = violation::causes(&error).into_iter().filter(|cause| counts(cause.kind().keyword()));
            found.extend(causes.take(MOST_VIOLATIONS - found.len()).map(|cause| Violation {
                path: path_of(cause.instance_path().as_str()),
                rule: cause.kind().keyword().to_owned(),
                what: self.describe(cause),
                pointer: place_of(cause.schema_path().as_str()),
                is_undecided: matches!(cause.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }),
            }));
        }
        if let Some(flaw) = FLAW_MET.take().and_then(|number| self.flaws.get(&number)) {
            return Err(flaw);
        }
        // Annotations come from the choices that fit and from no other, but they are slow to collect.
        if found.is_empty() && !self.write_only.is_empty() && self.may_have_write_only(&chosen) {
            let evaluation = self.validator.evaluate(&chosen);
            let marked = evaluation.iter_annotations().filter(|entry| entry.annotations.value()[WRITE_ONLY] == true);
            found.extend(marked.take(MOST_VIOLATIONS).map(|entry| Violation {
                path: path_of(entry.instance_location.as_str()),
                rule: "writeOnly".to_owned(),
                what: "this member is for requests only".to_owned(),
                pointer: below(&place_of(entry.schema_location), "writeOnly"),
                is_undecided: false,
            }));
        }
        Ok(found)
    }

    fn may_have_write_only(&self, value: &Value) -> bool {
        let is_marked = |name: &String| self.write_only.iter().any(|own| own.as_ref().is_none_or(|own| own == name));
        entries_of(value).any(|(name, member)| is_marked(name) || self.may_have_write_only(member))
            || items_of(value).iter().any(|item| self.write_only.contains(&None) || self.may_have_write_only(item))
    }

    fn describe(&self, error: &ValidationError) -> String {
        match error.kind() {
            ValidationErrorKind::Pattern { pattern } if let Some(written) = self.patterns.get(pattern) => {
                format!("{} does not match \"{written}\"", error.instance())
            }
            _ => error.to_string(),
        }
    }
}

fn build(schema: &Value) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options()
        .with_draft(Draft::Draft202012)
        .should_validate_formats(true)
        .with_format("byte", |text| BASE64_STANDARD.decode(text).is_ok())
        .with_number_format("int32", fits::<i32>)
        .with_number_format("int64", fits::<i64>)
        .with_keyword(FLAWED, |_, number, _| Ok(Box::new(Flawed(number.as_u64().unwrap_or_default() as usize))))
        .build(schema)
}

/// A fraction is left to `type`.
fn fits<T: TryFrom<i128>>(number: &Number) -> bool {
    let decimal = Decimal::of(number);
    !decimal.is_integer() || decimal.to_i128().is_some_and(|whole| T::try_from(whole).is_ok())
}

/// Compiles it alone, so that its flaw is no other's.
fn vetted(schema: Value, document: &Document, pointer: &str) -> Result<Value, Diagnostic> {
    let Err(cause) = build(&without_references(&schema)) else { return Ok(schema) };
    let paths = [cause.instance_path(), cause.schema_path()];
    let path = paths.into_iter().map(|path| path.as_str()).find(|path| !path.is_empty()).unwrap_or_default();
    let message = match cause.instance().as_str() {
        Some(text) if path.ends_with("/$ref") && text.starts_with('#') => "`$ref` cannot stand here".to_owned(),
        _ => cause.to_string(),
    };
    Err(document.error(&in_document(document, pointer, path), format!("this is not a valid schema: {message}")))
}

fn without_references(schema: &Value) -> Value {
    let is_reference =
        |key: &str, operand: &Value| key == "$ref" && operand.as_str().is_some_and(|text| text.starts_with("#/$defs/"));
    match schema {
        Value::Array(items) => items.iter().map(without_references).collect(),
        Value::Object(entries) => {
            let kept = entries.iter().filter(|(key, operand)| !is_reference(key, operand));
            Value::from_iter(kept.map(|(key, operand)| (key, without_references(operand))))
        }
        _ => schema.clone(),
    }
}

fn path_of(instance: &str) -> Path {
    Path(keys_of(instance).skip(1).map(Segment::Word).collect())
}

/// The number of the definition that `path` leads into, and the rest.
fn split_definition(path: &str) -> Option<(usize, &str)> {
    let (_, numbered) = path.split_once("/$defs/")?;
    let (number, rest) = numbered.split_at(numbered.find('/').unwrap_or(numbered.len()));
    Some((number.parse().ok()?, rest))
}

/// Follows `path` from the schema at `start`, and passes over the keys that the translation added.
fn in_document(document: &Document, start: &str, path: &str) -> String {
    keys_of(path).fold(start.to_owned(), |pointer, key| {
        let next = below(&pointer, &key);
        if document.value.pointer(&next).is_some() { next } else { pointer }
    })
}
