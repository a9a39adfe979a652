use std::path::Path;
use std::sync::Arc;

use super::syntax::{Node, Syntax};
use crate::model::{Capture, Environment, Identity, Kind, Reference, StepGroup, Test};
use crate::source::{Source, Span};
use crate::template::Layer;
use crate::value::Value;

/// One document of a file, in whichever format.
#[derive(Clone, Debug)]
pub struct Resource {
    pub identity: Identity,
    pub description: Option<String>,
    /// The whole document.
    pub span: Span,
    pub definition: Definition,
}

#[derive(Clone, Debug)]
pub enum Definition {
    Environment(Arc<Environment>),
    Test(Arc<Test>, Option<Arc<Dependencies>>),
    Suite(Arc<Suite>),
    /// It is only checked. A `use` reads the file for itself.
    Steps(Arc<StepGroup>),
}

#[derive(Debug, Default)]
pub struct Suite {
    pub selectors: Selectors,
    /// Paths, relative to the suite's file.
    pub include: Vec<Reference>,
    pub variables: Layer,
    pub ordered: bool,
    pub shares_cookies: bool,
}

#[derive(Debug, Default)]
pub struct Selectors {
    pub ids: Vec<Reference>,
    pub names: Vec<Reference>,
    pub tags: Vec<Reference>,
}

/// A test that has these shares a session with others, and is ordered by the variables that they hand on.
#[derive(Debug, Default)]
pub struct Dependencies {
    /// The files of tests that must pass first.
    pub producers: Vec<Reference>,
    /// Whether it ends a session that others may still need.
    pub goes_last: bool,
    /// Whether a variable that is an empty text still needs a producer.
    pub blank_is_unset: bool,
    pub spare_capture: Option<SpareCapture>,
}

/// It is made only when a selected test lacks a variable of its kind, and no test produces that.
#[derive(Debug)]
pub struct SpareCapture {
    /// The request's name and place, from which `make` gives the capture.
    pub request: Reference,
    pub make: fn(&Reference) -> Capture,
    /// Whether a variable's name is of its kind.
    pub stands_for: fn(&str) -> bool,
}

impl Resource {
    pub fn kind(&self) -> Kind {
        match self.definition {
            Definition::Environment(_) => Kind::Environment,
            Definition::Test(..) => Kind::Test,
            Definition::Suite(_) => Kind::TestSuite,
            Definition::Steps(_) => Kind::Steps,
        }
    }

    pub fn variables(&self) -> &Layer {
        match &self.definition {
            Definition::Environment(environment) => &environment.variables,
            Definition::Test(test, _) => &test.variables,
            Definition::Suite(suite) => &suite.variables,
            Definition::Steps(group) => &group.variables,
        }
    }

    pub fn test(&self) -> Option<&Arc<Test>> {
        if let Definition::Test(test, _) = &self.definition { Some(test) } else { None }
    }

    pub fn environment(&self) -> Option<&Arc<Environment>> {
        if let Definition::Environment(environment) = &self.definition { Some(environment) } else { None }
    }

    /// The document's text, on the lines and columns where it was, so that later messages point at the right place.
    pub fn text(&self) -> String {
        let text = &self.span.source.text;
        let range = self.span.range();
        let line_start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let indent = " ".repeat(text[line_start..range.start].chars().count());
        format!("{}{indent}{}", "\n".repeat(self.span.line() - 1), &text[range])
    }

    /// What the document says beside its name and kind. The values of `secrets` are left out.
    pub fn spec(path: &Path, text: &str) -> Value {
        let document = Syntax::of(path).and_then(|syntax| syntax.parse(&Source::new(path, text)).ok()?.pop());
        let Some(Value::Object(mut fields)) = document.as_ref().map(Node::to_value) else { return Value::Null };
        if !fields.contains_key("seamtest") {
            return fields.remove("spec").unwrap_or_default();
        }
        fields.retain(|key, _| !matches!(key.as_str(), "kind" | "name" | "description"));
        if let Some(Value::Object(secrets)) = fields.get_mut("secrets") {
            for secret in secrets.values_mut() {
                *secret = crate::mask::MASK.into();
            }
        }
        fields.into()
    }

    /// Gives a stored resource the identity that the store has for it.
    pub(super) fn identified_as(mut self, identity: Identity) -> Self {
        match &mut self.definition {
            Definition::Environment(environment) => Arc::make_mut(environment).identity = identity.clone(),
            Definition::Test(test, _) => Arc::make_mut(test).identity = identity.clone(),
            Definition::Suite(_) | Definition::Steps(_) => {}
        }
        Self { identity, ..self }
    }
}
