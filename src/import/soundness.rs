//! Holds each converted piece to the rules for written files, so that one bad piece does not spoil a whole file.

use crate::drivers::SchemaCache;
use crate::formats::documents::read_documents;
use crate::formats::syntax::Syntax;
use crate::formats::{Definition, Reading};
use crate::model::Plan;
use crate::source::{Diagnostic, Source};
use crate::validate;
use crate::value::Value;

/// Gives the first reason for which it would not load.
pub fn check_environment(document: &Value) -> Result<(), Diagnostic> {
    let source = Source::new("environment.json", document.to_string());
    let (resources, mut problems) = read_documents(&source, Syntax::Json, "environment", true, Reading::default());
    for resource in resources {
        if let Definition::Environment(environment) = resource.definition {
            let found = validate::check_plan(&Plan::default(), &[environment], &SchemaCache::new(None));
            problems.extend(found.into_iter().map(|problem| problem.diagnostic));
        }
    }
    // Its place is in a text that nobody has.
    problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), |problem| Err(Diagnostic::error(problem.message)))
}
