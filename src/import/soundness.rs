//! Holds each converted piece to the rules for written files, so that one bad piece does not spoil a whole file.

use crate::drivers::{SchemaCache, Services};
use crate::formats::documents::read_documents;
use crate::formats::syntax::Syntax;
use crate::formats::{Definition, Reading};
use crate::model::{Environment, Plan};
use crate::source::{Diagnostic, Source};
use crate::validate;
use crate::value::Value;

pub fn check_steps(steps: &[Value]) -> Result<(), Diagnostic> {
    if steps.is_empty() { Ok(()) } else { check(&serde_json::json!({"seamtest": 1, "steps": steps})) }
}

/// Gives the first reason for which it would not load.
pub fn check(document: &Value) -> Result<(), Diagnostic> {
    let source = Source::new("imported.json", document.to_string());
    let (resources, mut problems) = read_documents(&source, Syntax::Json, "imported", true, Reading::default());
    let cache = SchemaCache::new(None);
    for resource in resources {
        match resource.definition {
            Definition::Environment(environment) => {
                let found = validate::check_plan(&Plan::default(), &[environment], &cache);
                problems.extend(found.into_iter().map(|problem| problem.diagnostic));
            }
            Definition::Test(test, _) => {
                problems.extend(validate::check_test(&test, &Services::of(&Environment::none()), &cache))
            }
            _ => {}
        }
    }
    // Its place is in a text that nobody has.
    problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), |problem| Err(Diagnostic::error(problem.message)))
}
