//! Expected calls, and captures.

use super::{Interval, Reference};
use crate::pattern::{Pattern, RequestSpec, Subject};
use crate::source::Span;
use crate::template::Expr;

#[derive(Clone, Debug, Default)]
pub struct CallChecks {
    pub entries: Vec<CallCheck>,
    /// Where `only: true` forbids the calls that no entry mentions.
    pub only: Option<Span>,
}

impl CallChecks {
    pub fn captures(&self) -> impl Iterator<Item = &Capture> {
        self.entries.iter().flat_map(|entry| &entry.captures)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.only.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct CallCheck {
    pub name: Option<String>,
    pub service: Reference,
    pub request: RequestSpec,
    /// `None` means at least one.
    pub count: Option<Pattern>,
    pub within: Option<Interval>,
    /// The entries whose calls must have arrived first.
    pub after: Vec<Reference>,
    pub captures: Vec<Capture>,
}

#[derive(Clone, Debug)]
pub struct Capture {
    pub name: String,
    /// Other names for the same value.
    pub aliases: Vec<String>,
    pub subject: Subject,
    /// For a capture from a call: whether it reads the request and not the response.
    pub from_request: bool,
    pub regex: Option<regex::Regex>,
    pub secret: bool,
    /// Whether it adds to a list.
    pub appends: bool,
    /// For when the message has no such value.
    pub default: Option<Expr>,
    pub certainty: Certainty,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    /// Finding nothing fails the test.
    Required,
    /// Finding nothing leaves the variable unset.
    Expected,
    /// The same, and no other test counts on it.
    Incidental,
}

impl Capture {
    pub fn new(name: impl Into<String>, subject: Subject, span: &Span) -> Self {
        Self {
            name: name.into(),
            aliases: Vec::new(),
            subject,
            from_request: false,
            regex: None,
            secret: false,
            appends: false,
            default: None,
            certainty: Certainty::Required,
            span: span.clone(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }
}
