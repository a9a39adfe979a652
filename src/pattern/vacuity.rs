//! Finds the patterns whose answer does not depend on the value.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use itertools::Itertools;
use regex::Regex;

use super::compare::Typing;
use super::{Check, Comparison, Pattern, Rule, Subject};
use crate::message::grpc::Code;
use crate::source::Diagnostic;
use crate::value::{self, Value};

/// A part of a pattern that can never match, or never fail.
#[derive(Debug)]
pub struct Vacuity {
    /// What it says of every value.
    pub holds: bool,
    part: Pattern,
    help: String,
}

/// What a pattern can be shown.
#[derive(Clone, PartialEq)]
enum Shown {
    AnyJson,
    /// A body as one text, which is always there.
    Body,
    /// A header, a parameter or a field: a text, several texts, or nothing.
    Named,
    /// What an XPath function gives: one text, which is always there.
    Computed,
    /// What a JSONPath that is not singular gives: always a list.
    Selection,
    Number(RangeInclusive<i64>),
}

/// In the words of [`value::type_name`].
const TEXT: &str = "a string";
const LIST: &str = "an array";
const OBJECT: &str = "an object";
const NUMBER: &str = "a number";
const BOOLEAN: &str = "a boolean";

const ANY_AMOUNT: Shown = Shown::Number(0..=i64::MAX);
const USE_EXISTS: &str = "say what the value must be, or write `{$exists: true}` for any";

impl Check {
    /// `statuses` are the numbers that a status can be. Parts with placeholders are passed over.
    pub fn vacuity(&self, statuses: Option<RangeInclusive<i64>>) -> Option<Vacuity> {
        let shown = match &self.subject {
            Subject::Status => statuses.map_or(Shown::AnyJson, Shown::Number),
            Subject::Duration => ANY_AMOUNT,
            Subject::Text | Subject::Base64 => Shown::Body,
            Subject::Header(_)
            | Subject::Query(_)
            | Subject::Form(_)
            | Subject::Path
            | Subject::Host
            | Subject::Url => Shown::Named,
            Subject::XPath(query) => {
                if query.selects_nodes() {
                    Shown::Named
                } else {
                    Shown::Computed
                }
            }
            subject if subject.selection().is_some() => Shown::Selection,
            _ => Shown::AnyJson,
        };
        // These are how a step says that any status will do.
        let takes_any_status = matches!(self.subject, Subject::Status)
            && match &self.pattern.0.rule {
                Rule::Exists(exists) => *exists,
                Rule::Compare(Comparison::Gte, least) => *least == 100,
                _ => false,
            };
        match (&self.subject, &shown) {
            _ if takes_any_status => None,
            (Subject::Status, Shown::AnyJson) => {
                self.pattern.vacuity(&shown).or_else(|| self.pattern.vacuity_over_codes())
            }
            _ => self.pattern.vacuity(&shown),
        }
    }
}

impl From<Vacuity> for Diagnostic {
    fn from(Vacuity { holds, part, help }: Vacuity) -> Self {
        part.span().error(if holds { "this can never fail" } else { "this can never match" }).help(help)
    }
}

impl Pattern {
    fn vacuity(&self, shown: &Shown) -> Option<Vacuity> {
        if let Shown::Number(range) = shown {
            return self.vacuity_over(range);
        }
        let in_part = match &self.0.rule {
            Rule::Not(inner) => inner.vacuity(shown).map(|found| Vacuity { holds: !found.holds, ..found }),
            Rule::Loose(inner) => inner.vacuity(shown),
            Rule::All(parts) => return self.vacuity_of_all(parts, shown),
            Rule::Json(inner) => inner.vacuity(&Shown::AnyJson),
            Rule::Len(length) => length.vacuity(&ANY_AMOUNT),
            rule => {
                let below = if matches!(shown, Shown::Named | Shown::Body | Shown::Computed) {
                    Shown::Named
                } else {
                    Shown::AnyJson
                };
                rule.children().into_iter().find_map(|child| child.vacuity(&below))
            }
        };
        self.own_vacuity(shown).or(in_part)
    }

    fn always(&self, holds: bool, help: impl Into<String>) -> Option<Vacuity> {
        Some(Vacuity { holds, part: self.clone(), help: help.into() })
    }

    fn own_vacuity(&self, shown: &Shown) -> Option<Vacuity> {
        let is_negative = matches!(self.0.rule, Rule::Compare(Comparison::Ne, _));
        if self.types().is_some_and(|types| !types.iter().any(|name| shown.can_be(name))) {
            return self.always(is_negative, shown.help_for(self));
        }
        match (&self.0.rule, shown) {
            (Rule::Compare(Comparison::In, values), _) if values.as_array().is_some_and(Vec::is_empty) => {
                self.always(false, "list at least one value")
            }
            (Rule::Compare(Comparison::Ne | Comparison::In, operand), _) if let Some(key) = operator_in(operand) => {
                let spelling = if is_negative { "write `$not` for the opposite of a pattern" } else { "list values" };
                self.always(is_negative, format!("`{key}` is data here, and no operator; {spelling}"))
            }
            (Rule::Regex(regex), _) if finds_empty_text(regex) && (*shown == Shown::Body || !says_any(regex)) => self
                .always(
                    true,
                    "it finds an empty piece in every text; put it between `^` and `$`, or write `+` for `*`",
                ),
            (Rule::Contains(piece), Shown::Body) if piece.as_piece_of_text().is_some_and(|text| *text == "") => {
                self.always(true, "an empty piece is in every text")
            }
            (Rule::Contains(piece), Shown::Body) if piece.is_bound() && piece.as_piece_of_text().is_none() => {
                self.always(false, "in a text, `$contains` looks for one piece; use `$regex`, or `json` for a list")
            }
            (Rule::Exists(exists), Shown::Body) => {
                self.always(*exists, r#"a body is always there; write `""` for an empty one, or `{$ne: ""}`"#)
            }
            (Rule::Exists(exists), Shown::Computed) => self.always(*exists, shown.help_for(self)),
            (Rule::Is("string"), Shown::Body) => self.always(true, "`text` is always a text; `json` has types"),
            (Rule::Is("array"), Shown::Selection) => self.always(true, shown.help_for(self)),
            _ => None,
        }
    }

    fn vacuity_of_all(&self, parts: &[Self], shown: &Shown) -> Option<Vacuity> {
        let has = |fits: fn(&Rule) -> bool| parts.iter().any(|part| fits(&part.0.rule));
        // A part that always holds does no harm beside others: `$len: {$gte: 0}` lets `$each` take an empty list.
        let found: Vec<_> = parts.iter().filter_map(|part| part.vacuity(shown)).collect();
        let is_each_vacuous = found.len() == parts.len();
        let is_harmless = |found: &Vacuity| {
            let is_a_length = |part: &Self| matches!(&part.0.rule, Rule::Len(length) if length.is_same(&found.part));
            found.holds && !is_each_vacuous && parts.iter().any(is_a_length)
        };
        if let Some(found) = found.into_iter().find(|found| !is_harmless(found)) {
            return Some(found);
        }
        if has(|rule| matches!(rule, Rule::Exists(false))) && parts.iter().any(|part| !part.asks_for_existence()) {
            return self.always(false, "a value that is missing fails every other operator; keep `$exists` or those");
        }
        let needed: Vec<_> = parts.iter().filter(|part| !part.is_negative()).filter_map(Self::types).collect();
        let is_shared = |name: &&str| needed.iter().all(|types| types.contains(name));
        let is_typed = matches!(shown, Shown::AnyJson | Shown::Selection);
        if is_typed && needed.first().is_some_and(|first| !first.iter().any(is_shared)) {
            return self.always(false, "its operators are for different types");
        }
        let mut pairs = parts.iter().flat_map(|lower| parts.iter().map(move |upper| (lower, upper)));
        if pairs.any(|(lower, upper)| lower.leaves_nothing_up_to(upper)) {
            return self.always(false, "no value lies between its bounds");
        }
        None
    }

    fn is_same(&self, other: &Self) -> bool {
        std::sync::Arc::ptr_eq(&self.0, &other.0)
    }

    fn leaves_nothing_up_to(&self, upper: &Self) -> bool {
        let (
            Rule::Compare(from @ (Comparison::Gt | Comparison::Gte), least),
            Rule::Compare(to @ (Comparison::Lt | Comparison::Lte), most),
        ) = (&self.0.rule, &upper.0.rule)
        else {
            return false;
        };
        match Typing::Text.order(least, most) {
            Ok(Ordering::Equal) => (*from, *to) != (Comparison::Gte, Comparison::Lte),
            order => order == Ok(Ordering::Greater),
        }
    }

    /// The answer can change only at a number that the pattern has, so it is asked about those and their neighbours.
    fn vacuity_over(&self, range: &RangeInclusive<i64>) -> Option<Vacuity> {
        let mut samples = Vec::new();
        if !self.is_bound() || !self.add_numbers_to(&mut samples) {
            return None;
        }
        // Last, since a sound pattern gives both answers near its own numbers.
        samples.extend([*range.start(), *range.end()]);
        let neighbours = samples.iter().flat_map(|number| [-1, 0, 1].map(|step| number.saturating_add(step)));
        let mut answers =
            neighbours.filter(|number| range.contains(number)).map(|number| self.matches(Some(&number.into())));
        let first = answers.next()?;
        if answers.any(|answer| answer != first) {
            return None;
        }
        let up_to = if *range.end() == i64::MAX { "up".to_owned() } else { format!("to {}", range.end()) };
        let advice = if first { USE_EXISTS } else { "write a number, or bounds such as `{$gte: 1, $lt: 5}`" };
        self.always(first, format!("the value is a number from {} {up_to}; {advice}", range.start()))
    }

    fn vacuity_over_codes(&self) -> Option<Vacuity> {
        let holds = Code::NAMES.iter().map(|name| self.matches(Some(&(*name).into()))).all_equal_value().ok()?;
        self.always(holds, "a gRPC status is spelt like `NotFound`; `$in` takes any spelling")
            .filter(|_| self.is_bound())
    }

    /// False if it has a rule whose answer can change anywhere.
    fn add_numbers_to(&self, numbers: &mut Vec<i64>) -> bool {
        if let Rule::Compare(_, operand) = &self.0.rule {
            let values = operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
            numbers.extend(
                values.iter().filter_map(|value| value::text(value).parse::<f64>().ok()).map(|float| float as i64),
            );
        }
        !matches!(self.0.rule, Rule::Schema(_) | Rule::Regex(_) | Rule::Contains(_))
            && self.on_same_value().iter().all(|part| part.add_numbers_to(numbers))
    }

    /// The types of the values that it speaks of. `None` for any.
    fn types(&self) -> Option<Vec<&'static str>> {
        Some(match &self.0.rule {
            Rule::Compare(Comparison::In, Value::Array(values)) if !values.is_empty() => {
                values.iter().map(value::type_name).collect()
            }
            Rule::Compare(Comparison::In, _) => return None,
            Rule::Compare(_, operand) => vec![value::type_name(operand)],
            Rule::Regex(_) | Rule::Json(_) => vec![TEXT],
            Rule::Fields(_) => vec![OBJECT],
            Rule::Items(_) | Rule::Unordered(_) | Rule::Each { .. } => vec![LIST],
            Rule::Contains(_) => vec![TEXT, LIST],
            Rule::Len(_) => vec![TEXT, LIST, OBJECT],
            Rule::Is("truthy") => return None,
            Rule::Is(name) => vec![match *name {
                "string" => TEXT,
                "array" => LIST,
                "object" => OBJECT,
                "boolean" => BOOLEAN,
                "null" => "null",
                _ => NUMBER,
            }],
            _ => return None,
        })
    }
}

impl Shown {
    fn can_be(&self, type_name: &str) -> bool {
        match self {
            Self::AnyJson | Self::Number(_) => true,
            Self::Body | Self::Computed => [TEXT, NUMBER, BOOLEAN].contains(&type_name),
            Self::Named => [TEXT, NUMBER, BOOLEAN, LIST].contains(&type_name),
            Self::Selection => type_name == LIST,
        }
    }

    fn help_for(&self, pattern: &Pattern) -> String {
        let written = pattern.as_written();
        match (self, &pattern.0.rule) {
            (Self::Selection, Rule::Is(_)) => "this query always gives a list; `$exists` asks for a hit".to_owned(),
            (Self::Selection, _) => format!(
                "this query gives a list; write `{{$each: {written}}}` for all its values, or `{{$contains: {written}}}` for one"
            ),
            (Self::Named, Rule::Fields(fields)) if let Some((key, _)) = fields.first() => {
                format!("names do not nest; write `\"NAME[{key}]\"` as one name, or `${key}` for an operator")
            }
            (Self::Computed, _) => "this query always gives one text; say what that must be".to_owned(),
            (Self::Named, _) => "the value is a text; `{$exists: false}` asks that it is not there".to_owned(),
            _ => "`text` is one text; use `json` to look into it".to_owned(),
        }
    }
}

fn operator_in(operand: &Value) -> Option<&str> {
    let is_operator = |key: &&String| super::operators().any(|known| known == *key);
    match operand {
        Value::Array(items) => items.iter().find_map(operator_in),
        Value::Object(members) => {
            members.keys().find(is_operator).map(String::as_str).or_else(|| members.values().find_map(operator_in))
        }
        _ => None,
    }
}

/// Whether it matches at one end of a text without reading any of it, as `[0-9]*` does.
fn finds_empty_text(regex: &Regex) -> bool {
    const PROBES: [&str; 3] = ["", "\u{1}", "a\u{10ffff}a"];
    let at_start = PROBES.iter().all(|text| regex.shortest_match(text) == Some(0));
    at_start || PROBES.iter().all(|text| regex.find_at(text, text.len()).is_some())
}

/// `.*` is a usual way to ask for any text, which a missing value or a number is not.
fn says_any(regex: &Regex) -> bool {
    regex.as_str().trim_start_matches("(?s)").trim_start_matches('^').trim_end_matches('$') == ".*"
}
