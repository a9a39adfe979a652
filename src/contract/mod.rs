//! OpenAPI documents, and whether HTTP messages keep to them.

mod body;
mod check;
mod compile;
mod dialect;
mod discriminator;
mod document;
mod ecma;
mod form;
mod media;
mod one_sided;
mod operation;
mod outline;
mod parameters;
mod path;
mod sample;
mod schemas;
mod security;
mod servers;
mod shape;
mod style;
mod swagger;
mod violation;
mod written;

use std::fmt;
use std::sync::atomic::Ordering;

pub use document::{BROKEN_REFERENCE, Document, below, keys_of};
pub use ecma::strict as strict_regex;
pub use operation::Operation;
pub use sample::Recipe;
use schemas::Schemas;

use crate::message::{Method, RequestHead};
use crate::source::{Diagnostic, Span};

pub struct Contract {
    operations: Vec<Operation>,
    of_requests: Schemas,
    of_responses: Schemas,
    document: Document,
    /// One for each flaw that stops only the calls that need its part of the document.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Request,
    Response,
}

#[derive(Clone, Debug)]
pub struct Breach {
    pub side: Side,
    /// The document's keyword, such as `required` or `responses`.
    pub rule: String,
    pub what: String,
    /// Where the rule is written.
    pub span: Span,
    /// The rule could not be checked, and `what` says why.
    pub is_undecided: bool,
}

impl Breach {
    /// Whether an answer that has yet to come can lift it.
    pub fn depends_on_answer(&self) -> bool {
        self.rule == "security"
    }
}

impl Contract {
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// `/items/new` comes before `/items/{id}`.
    pub fn operations_by_precedence(&self) -> Vec<&Operation> {
        let mut operations = Vec::from_iter(&self.operations);
        operations.sort_by_key(|operation| operation.path.vagueness());
        operations
    }

    /// Each as `GET /items/{id}`, with whether a request has reached it.
    pub fn coverage(&self) -> impl Iterator<Item = (String, bool)> {
        self.operations.iter().map(|operation| (operation.to_string(), operation.is_reached.load(Ordering::Relaxed)))
    }

    /// The path of the operation that a request is for, with its server's prefix as the request has it.
    pub fn route_of(&self, head: &RequestHead) -> Option<String> {
        let fitting = self
            .operations
            .iter()
            .filter(|operation| operation.method == head.method && operation.fit(head.raw_path()).is_some());
        let route = fitting.min_by_key(|operation| operation.path.vagueness())?.path.to_string();
        let (start, _) = head.raw_path().rmatch_indices('/').nth(route.matches('/').count().checked_sub(1)?)?;
        Some(format!("{}{route}", &head.raw_path()[..start]))
    }

    /// Those that a fixture's or an expected call's route can match. `{name}` and a final `*` in `path` match anything.
    pub fn operations_on(&self, method: Option<&Method>, path: Option<&str>) -> Result<Vec<&Operation>, Breach> {
        let is_on_path = |operation: &&Operation| path.is_none_or(|path| operation.overlaps(path));
        let on_path: Vec<_> = self.operations.iter().filter(is_on_path).collect();
        let found: Vec<_> = on_path
            .iter()
            .copied()
            .filter(|operation| method.is_none_or(|method| operation.method == method))
            .collect();
        if found.is_empty() {
            Err(self.no_operation(method, path.unwrap_or("*"), on_path.first().copied()))
        } else {
            Ok(found)
        }
    }

    fn no_operation(&self, method: Option<&Method>, path: &str, on_path: Option<&Operation>) -> Breach {
        let start: String = path.chars().take(200).collect();
        let distance = |operation: &&Operation| strsim::levenshtein(&operation.path.to_string(), &start);
        let nearest = on_path.or_else(|| self.operations.iter().min_by_key(distance));
        let method = method.map(|method| format!("{method} ")).unwrap_or_default();
        let hint = nearest.map(|operation| format!("; the nearest is {operation}")).unwrap_or_default();
        let what = format!("there is no operation {method}{path}{hint}");
        self.breach(Side::Request, "paths", what, nearest.map_or("/paths", |operation| &operation.pointer))
    }

    fn breach(&self, side: Side, rule: &str, what: String, pointer: &str) -> Breach {
        Breach { side, rule: rule.to_owned(), what, span: (self.document.locate)(pointer), is_undecided: false }
    }

    fn undecided(&self, side: Side, rule: &str, why: String, pointer: &str) -> Breach {
        Breach { is_undecided: true, ..self.breach(side, rule, why, pointer) }
    }

    fn schemas(&self, side: Side) -> &Schemas {
        if side == Side::Request { &self.of_requests } else { &self.of_responses }
    }
}

impl fmt::Debug for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.document.locate)("").fmt(f)
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the rule `{}`: {}", self.rule, self.what)
    }
}
