//! The schemas of one side's messages. They are compiled together, so that those which many share are compiled once.

use jsonschema::error::ValidationErrorKind::{AnyOf, OneOfNotValid};
use jsonschema::{Draft, ValidationError, Validator};
use serde_json::json;

use super::dialect::Dialect;
use super::{CIRCULAR_REFERENCES, keys_of};
use crate::source::Diagnostic;
use crate::value::{self, Map, Path, Segment, Value};

/// One mistake can repeat in each item of a long list.
const MOST_VIOLATIONS: usize = 10;

/// A schema's place among the [`Schemas`] of its side.
#[derive(Clone, Copy)]
pub struct SchemaId(pub usize);

pub struct Schemas {
    /// Validates `{"<id>": value}`: the key chooses the schema for the value.
    validator: Validator,
    pointers: Vec<String>,
}

pub struct SchemaViolation {
    /// In the value.
    pub path: Path,
    pub rule: String,
    pub what: String,
    /// In the document.
    pub pointer: String,
}

impl Schemas {
    pub fn compile(mut dialect: Dialect) -> Result<Self, Diagnostic> {
        let document = dialect.document;
        let mut definitions = Map::new();
        let mut choices = Map::new();
        // Translating a schema adds those that it refers to.
        while let Some(pointer) = dialect.needed.get_index(definitions.len()).cloned() {
            if document.resolve(&pointer).is_none() {
                return Err((document.locate)(&pointer).error(CIRCULAR_REFERENCES));
            }
            let number = definitions.len().to_string();
            let schema = dialect.translate(document.value.pointer(&pointer).unwrap_or(&Value::Null));
            choices.insert(number.clone(), json!({"$ref": format!("#/$defs/{number}")}));
            definitions.insert(number, schema);
        }
        let pointers = Vec::from_iter(dialect.needed);
        let options = jsonschema::options().with_draft(Draft::Draft202012).should_validate_formats(true);
        let validator = options.build(&json!({"properties": choices, "$defs": definitions})).map_err(|cause| {
            let paths = [cause.instance_path(), cause.schema_path()];
            let pointer = paths.into_iter().find_map(|path| pointer_of(path.as_str(), &pointers));
            (document.locate)(&pointer.unwrap_or_default()).error(format!("this is not a valid schema: {cause}"))
        })?;
        Ok(Self { validator, pointers })
    }

    pub fn violations(&self, schema: SchemaId, value: Value) -> Vec<SchemaViolation> {
        let chosen = Value::from_iter([(schema.0.to_string(), value)]);
        let mut found = Vec::new();
        for error in self.validator.iter_errors(&chosen).take(MOST_VIOLATIONS) {
            self.explain(&error, schema, &mut found);
        }
        found
    }

    /// For parameters, which have no types on the wire. Of the values that `texts` can mean, the best fit is judged.
    pub fn violations_of_texts(
        &self,
        schema: SchemaId,
        texts: &[String],
        separator: Option<char>,
    ) -> Vec<SchemaViolation> {
        let judged = readings(texts, separator).into_iter().map(|reading| self.violations(schema, reading));
        judged.min_by_key(|violations| severity(violations.iter())).unwrap_or_default()
    }

    /// The same for a form, one member after the other.
    pub fn violations_of_pairs(&self, schema: SchemaId, pairs: &[(String, Vec<String>)]) -> Vec<SchemaViolation> {
        let mut members: Map =
            pairs.iter().map(|(name, texts)| (name.clone(), readings(texts, None).remove(0))).collect();
        for (name, texts) in pairs.iter().take(200) {
            let severity_with = |reading: &Value| {
                let violations = self.violations(schema, Value::from_iter([(name, reading.clone())]));
                severity(violations.iter().filter(|violation| !violation.path.0.is_empty()))
            };
            if let Some(best) = readings(texts, None).into_iter().min_by_key(severity_with) {
                members.insert(name.clone(), best);
            }
        }
        self.violations(schema, members.into())
    }

    /// "None of these fits" says little, so where only one choice has the value's type, its errors are given.
    fn explain(&self, error: &ValidationError, schema: SchemaId, found: &mut Vec<SchemaViolation>) {
        if let AnyOf { context } | OneOfNotValid { context } = error.kind() {
            let is_about_type = |cause: &ValidationError| {
                cause.kind().keyword() == "type" && cause.instance_path() == error.instance_path()
            };
            let of_its_type: Vec<_> = context.iter().filter(|errors| !errors.iter().any(is_about_type)).collect();
            let not_null: Vec<_> = context.iter().filter(|errors| !errors.iter().any(wants_null)).collect();
            if let ([only], _) | (_, [only]) = (&of_its_type[..], &not_null[..]) {
                for inner in only.iter().take(MOST_VIOLATIONS) {
                    self.explain(inner, schema, found);
                }
                return;
            }
        }
        found.push(SchemaViolation {
            path: Path(keys_of(error.instance_path().as_str()).skip(1).map(Segment::Word).collect()),
            rule: error.kind().keyword().to_owned(),
            what: error.to_string(),
            pointer: pointer_of(error.schema_path().as_str(), &self.pointers)
                .unwrap_or_else(|| self.pointers[schema.0].clone()),
        });
    }
}

fn wants_null(error: &ValidationError) -> bool {
    use jsonschema::error::{TypeKind, ValidationErrorKind};
    matches!(error.kind(), ValidationErrorKind::Type { kind: TypeKind::Single(jsonschema::JsonType::Null) })
}

/// From a place among the compiled definitions to the one in the document.
fn pointer_of(path: &str, pointers: &[String]) -> Option<String> {
    let numbered = path.strip_prefix("/$defs/")?;
    let (number, rest) = numbered.split_at(numbered.find('/').unwrap_or(numbered.len()));
    Some(format!("{}{}", pointers.get(number.parse::<usize>().ok()?)?, rest.replace("/else/", "/")))
}

/// The JSON values that `texts` can mean: one string, number or boolean, or a list of them.
fn readings(texts: &[String], separator: Option<char>) -> Vec<Value> {
    let typed =
        |text: &str| value::scalar_in(&text.to_lowercase()).or_else(|| value::number_in(text).map(Value::Number));
    let items = || texts.iter().flat_map(|text| text.split(move |character| Some(character) == separator));
    let lists = [items().collect(), items().map(|text| typed(text).unwrap_or_else(|| text.into())).collect()];
    let single = if let [only] = texts { [Some(only.as_str().into()), typed(only)] } else { [None, None] };
    single.into_iter().flatten().chain(lists).collect()
}

/// A value of the wrong type is further from fitting than one that is only out of bounds.
fn severity<'a>(violations: impl Iterator<Item = &'a SchemaViolation>) -> (bool, bool, usize) {
    let mut is_whole_mistyped = false;
    let mut is_any_mistyped = false;
    let mut count = 0;
    for violation in violations {
        let is_mistyped = matches!(&*violation.rule, "type" | "anyOf" | "oneOf");
        is_whole_mistyped |= is_mistyped && violation.path.0.is_empty();
        is_any_mistyped |= is_mistyped;
        count += 1;
    }
    (is_whole_mistyped, is_any_mistyped, count)
}
