//! Says how a value breaks a schema, from the validator's errors.

use jsonschema::error::TypeKind;
use jsonschema::error::ValidationErrorKind::{self, AnyOf, OneOfNotValid};
use jsonschema::{JsonType, ValidationError};

use crate::value::Path;

pub struct Violation {
    /// In the value.
    pub path: Path,
    pub rule: String,
    pub what: String,
    /// In the document.
    pub pointer: String,
    pub is_undecided: bool,
}

/// "None of these fits" says little, so where only one choice has the value's type, its errors are given.
pub fn causes<'e, 'v>(error: &'e ValidationError<'v>) -> Vec<&'e ValidationError<'v>> {
    let (AnyOf { context } | OneOfNotValid { context }) = error.kind() else { return vec![error] };
    let is_about_type =
        |cause: &ValidationError| cause.kind().keyword() == "type" && cause.instance_path() == error.instance_path();
    let of_its_type: Vec<_> = context.iter().filter(|errors| !errors.iter().any(is_about_type)).collect();
    let not_null: Vec<_> = context.iter().filter(|errors| !errors.iter().any(wants_null)).collect();
    match (&of_its_type[..], &not_null[..]) {
        ([only], _) | (_, [only]) if !only.is_empty() => only.iter().flat_map(|inner| causes(inner)).collect(),
        _ => vec![error],
    }
}

fn wants_null(error: &ValidationError) -> bool {
    matches!(error.kind(), ValidationErrorKind::Type { kind: TypeKind::Single(JsonType::Null) })
}

/// Less is nearer to fitting. A value of the wrong type is further than one that is only out of bounds.
pub fn severity(violations: &[Violation]) -> (bool, bool, usize) {
    let mistyped = || violations.iter().filter(|violation| matches!(&*violation.rule, "type" | "anyOf" | "oneOf"));
    (mistyped().any(|violation| violation.path.0.is_empty()), mistyped().next().is_some(), violations.len())
}
