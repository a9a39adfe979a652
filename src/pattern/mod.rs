//! Compares values and messages with patterns, and says what differs. Fixtures, responses and calls all use it.

mod bind;
mod check;
mod compare;
mod condition;
mod count;
mod describe;
mod diff;
mod evaluate;
mod exact;
mod json_schema;
mod keys;
mod lookup;
mod pairing;
mod parts;
mod query;
mod request;
mod request_lookup;
mod route;
mod segment;
mod shape;
mod subject;
#[cfg(test)]
mod tests;
mod truth;
mod vacuity;
mod view;

use std::sync::Arc;

pub use bind::Domain;
pub use check::{Check, Finding, MatchResult};
pub use condition::{Condition, VariableCheck};
pub use count::Count;
pub use diff::{Difference, differences};
pub use evaluate::Mismatch;
pub use parts::{IGNORED_ITEM, Ignored};
use regex::Regex;
pub use request::{RequestPattern, RequestSpec, RouteSpec};
pub use request_lookup::RequestLookup;
pub use route::{MAX_FIXED_SEGMENTS, Route};
pub use segment::InnerStar;
pub use shape::conflict_of_capture;
pub use subject::Subject;
pub use view::{Codec, EVENT_KEYS, FIXED_BOUNDARY, Fields, GRAPHQL_KEYS, PART_KEYS, Plain, Spelt, View};

use crate::source::{Diagnostic, Span};
use crate::template::Expr;
use crate::value::{self, Value};

#[derive(Clone, Debug)]
pub struct Pattern(Arc<Node>);

#[derive(Debug)]
struct Node {
    rule: Rule,
    span: Span,
    /// Stands for the whole pattern in a mismatch.
    label: Option<String>,
    /// Whether no placeholder is left, here or below.
    bound: bool,
}

#[derive(Clone, Debug)]
pub enum Rule {
    Compare(Comparison, Value),
    Regex(Regex),
    /// An object with at least these keys.
    Fields(Vec<(String, Pattern)>),
    /// An array with exactly these items, in this order.
    Items(Vec<Pattern>),
    Unordered(Vec<Pattern>),
    All(Vec<Pattern>),
    /// A piece of a text, or an item of an array.
    Contains(Pattern),
    Each {
        item: Pattern,
        may_be_empty: bool,
    },
    Len(Pattern),
    Not(Pattern),
    /// A text that is JSON, and whose value matches.
    Json(Pattern),
    Exists(bool),
    Is(&'static str),
    Schema(Arc<json_schema::JsonSchema>),
    /// For what travels as text, where `5` and `"5"` are the same.
    Loose(Pattern),
    /// An operand with placeholders. Its value is only ever data, never a pattern.
    Unbound(Operator, Expr),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Eq,
    Ne,
    Gt,
    Gte,
    Lt,
    Lte,
    In,
}

/// The operators whose operand is a value.
#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Compare(Comparison),
    Regex,
    Exists,
    Is,
    Schema,
}

const OTHER_OPERATORS: [&str; 10] =
    ["$regex", "$contains", "$exists", "$is", "$len", "$each", "$unordered", "$not", "$json", "$jsonschema"];

pub fn operators() -> impl Iterator<Item = &'static str> {
    Comparison::NAMED.map(|(name, _)| name).into_iter().chain(OTHER_OPERATORS)
}

pub const TYPES: [&str; 8] = ["string", "number", "integer", "boolean", "array", "object", "null", "truthy"];

impl Pattern {
    pub fn new(rule: Rule, span: &Span) -> Self {
        let bound = !matches!(rule, Rule::Unbound(..)) && rule.children().iter().all(|child| child.0.bound);
        Self(Arc::new(Node { rule, span: span.clone(), label: None, bound }))
    }

    pub fn compare(comparison: Comparison, value: impl Into<Value>, span: &Span) -> Self {
        Self::new(Rule::Compare(comparison, value.into()), span)
    }

    pub fn equal_to(value: impl Into<Value>, span: &Span) -> Self {
        Self::compare(Comparison::Eq, value, span)
    }

    /// Compiles the operand now if it is constant, and otherwise when the pattern is bound.
    pub fn applying(operator: Operator, operand: Expr, span: &Span) -> Result<Self, Diagnostic> {
        let rule = match operand.as_constant() {
            Some(value) => operator.rule(value).map_err(|problem| problem.at(span))?,
            None => Rule::Unbound(operator, operand),
        };
        Ok(Self::new(rule, span))
    }

    /// Every one of `parts` must hold. `$len` beside `$each` decides whether the list may be empty.
    pub fn all(mut parts: Vec<Self>, span: &Span) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let has_len = parts.iter().any(|part| matches!(part.0.rule, Rule::Len(_)));
        for part in &mut parts {
            if let Rule::Each { item, .. } = &part.0.rule {
                *part = part.with_rule(Rule::Each { item: item.clone(), may_be_empty: has_len });
            }
        }
        Self::new(Rule::All(parts), span)
    }

    pub fn loose(self) -> Self {
        let span = self.span().clone();
        Self::new(Rule::Loose(self), &span)
    }

    pub fn labelled(self, label: impl Into<String>) -> Self {
        let Node { rule, span, bound, .. } = &*self.0;
        Self(Arc::new(Node { rule: rule.clone(), span: span.clone(), label: Some(label.into()), bound: *bound }))
    }

    pub fn rule(&self) -> &Rule {
        &self.0.rule
    }

    pub fn span(&self) -> &Span {
        &self.0.span
    }

    /// Whether it has no placeholder.
    pub fn is_bound(&self) -> bool {
        self.0.bound
    }

    /// Whether it has a value with this spelling as one that it accepts, and not only as a bound or an exception.
    pub fn lists(&self, spelling: &str) -> bool {
        match &self.0.rule {
            Rule::Compare(Comparison::Eq, one) => value::text(one) == spelling,
            Rule::Compare(Comparison::In, Value::Array(several)) => {
                several.iter().any(|one| value::text(one) == spelling)
            }
            Rule::Regex(regex) => regex.as_str().contains(spelling),
            Rule::Not(_) => false,
            _ => self.on_same_value().iter().any(|part| part.lists(spelling)),
        }
    }

    /// For a list in which the items at `places` are text.
    fn loose_at(&self, places: &[usize]) -> Self {
        let Rule::Items(items) = &self.0.rule else { return self.clone().loose() };
        let item =
            |(place, item): (usize, &Self)| if places.contains(&place) { item.clone().loose() } else { item.clone() };
        self.with_rule(Rule::Items(items.iter().enumerate().map(item).collect()))
    }

    /// Whether this speaks of a list, so that a header that came once is shown to it as a list of one.
    fn wants_list(&self) -> bool {
        match &self.0.rule {
            Rule::Items(_) | Rule::Unordered(_) | Rule::Each { .. } => true,
            Rule::Compare(Comparison::Eq | Comparison::Ne, value) => value.is_array(),
            Rule::Contains(piece) => piece.as_piece_of_text().is_none(),
            _ => self.on_same_value().iter().any(Self::wants_list),
        }
    }

    /// Whether this says what the value must not be, so that it holds where there is little to see.
    pub fn is_negative(&self) -> bool {
        matches!(self.0.rule, Rule::Not(_) | Rule::Compare(Comparison::Ne, _))
            || self.on_same_value().iter().any(Self::is_negative)
    }

    /// At any depth.
    fn has_a_negation(&self) -> bool {
        self.is_negative() || self.0.rule.children().iter().any(|child| child.has_a_negation())
    }

    fn asks_only_for_a_length(&self) -> bool {
        match self.on_same_value() {
            [] => matches!(self.0.rule, Rule::Len(_)),
            parts => parts.iter().all(Self::asks_only_for_a_length),
        }
    }

    /// Whether it spells its keys as proto3 JSON does, and not as a proto does.
    fn is_in_camel_case(&self) -> bool {
        self.has_key_with(char::is_uppercase) && !self.has_key_with(|c| c == '_')
    }

    fn has_key_with(&self, letter: fn(char) -> bool) -> bool {
        matches!(&self.0.rule, Rule::Fields(fields) if fields.iter().any(|(key, _)| key.contains(letter)))
            || self.0.rule.children().iter().any(|child| child.has_key_with(letter))
    }

    fn asks_for_existence(&self) -> bool {
        matches!(self.0.rule, Rule::Exists(_)) || self.on_same_value().iter().any(Self::asks_for_existence)
    }

    /// Its parts that look at the value that it looks at.
    fn on_same_value(&self) -> &[Self] {
        match &self.0.rule {
            Rule::All(parts) => parts,
            Rule::Not(inner) | Rule::Loose(inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    fn as_piece_of_text(&self) -> Option<&Value> {
        match &self.0.rule {
            Rule::Compare(Comparison::Eq, piece) if !piece.is_array() && !piece.is_object() => Some(piece),
            _ => None,
        }
    }

    fn with_rule(&self, rule: Rule) -> Self {
        let pattern = Self::new(rule, self.span());
        match &self.0.label {
            Some(label) => pattern.labelled(label),
            None => pattern,
        }
    }
}

impl Rule {
    fn children(&self) -> Vec<&Pattern> {
        match self {
            Self::Fields(fields) => fields.iter().map(|(_, field)| field).collect(),
            Self::Items(parts) | Self::Unordered(parts) | Self::All(parts) => parts.iter().collect(),
            Self::Contains(item) | Self::Each { item, .. } => vec![item],
            Self::Len(inner) | Self::Not(inner) | Self::Json(inner) | Self::Loose(inner) => vec![inner],
            _ => Vec::new(),
        }
    }
}

impl Comparison {
    pub const NAMED: [(&str, Self); 7] = [
        ("$eq", Self::Eq),
        ("$ne", Self::Ne),
        ("$gt", Self::Gt),
        ("$gte", Self::Gte),
        ("$lt", Self::Lt),
        ("$lte", Self::Lte),
        ("$in", Self::In),
    ];

    fn is_ordering(self) -> bool {
        matches!(self, Self::Gt | Self::Gte | Self::Lt | Self::Lte)
    }
}

impl Operator {
    fn rule(self, operand: Value) -> Result<Rule, Diagnostic> {
        let needs = |what: &str| Diagnostic::error(format!("this needs {what}, not {}", value::type_name(&operand)));
        match (self, &operand) {
            (Self::Compare(Comparison::In), other) if !other.is_array() => Err(needs("a list of values")),
            (Self::Compare(order), other) if order.is_ordering() && !other.is_number() && !other.is_string() => {
                Err(needs("a number or a text"))
            }
            (Self::Compare(comparison), _) => Ok(Rule::Compare(comparison, operand)),
            (Self::Regex, _) => regex(&value::text(&operand)).map(Rule::Regex),
            (Self::Exists, Value::Bool(exists)) => Ok(Rule::Exists(*exists)),
            (Self::Exists, _) => Err(needs("true or false")),
            (Self::Is, _) => {
                let name = value::text(&operand);
                let unknown = || Diagnostic::error(format!("`{name}` is not a type")).suggest(&name, TYPES);
                TYPES.into_iter().find(|known| *known == name).map(Rule::Is).ok_or_else(unknown)
            }
            (Self::Schema, _) => json_schema::compile(&operand).map(|schema| Rule::Schema(Arc::new(schema))),
        }
    }
}

pub fn regex(text: &str) -> Result<Regex, Diagnostic> {
    if text.contains('\u{8}') {
        let problem = Diagnostic::error("this regular expression has a backspace");
        return Err(problem.help(r"in double quotes, `\b` is one; write `\\b`, or use single quotes"));
    }
    Regex::new(text).map_err(|cause| {
        // The cause is drawn over several lines, of which the last says what is wrong.
        let cause = cause.to_string();
        let what = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Diagnostic::error(format!("this is not a regular expression: {what}"))
    })
}
