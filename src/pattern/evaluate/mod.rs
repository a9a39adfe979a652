//! Walks a pattern and a value together.

mod unparsed;

use super::compare::{Typing, line_of, other_type, search_result};
use super::diff::{Difference, differences};
use super::lookup::Lookup;
use super::pairing::Pairing;
use super::truth::{Doubt, Truth};
use super::{Comparison, Pattern, Rule, keys};
use crate::source::Span;
use crate::value::{self, Decimal, Map, Path, Segment, Value};

/// `$each` over a long list can fail a thousand times for one reason.
const MAX_MISMATCHES: usize = 20;

/// One place where a value is not what its pattern says.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub path: Path,
    pub pattern: Pattern,
    pub actual: Option<Value>,
    pub note: Option<String>,
    /// Where two whole documents that should be equal differ.
    pub differences: Vec<Difference>,
}

impl Mismatch {
    pub fn span(&self) -> &Span {
        self.pattern.span()
    }
}

impl Pattern {
    pub fn matches(&self, actual: Option<&Value>) -> bool {
        self.truth(actual) == Truth::Holds
    }

    pub(super) fn truth(&self, actual: Option<&Value>) -> Truth {
        Walk::default().evaluate(self, actual)
    }

    /// Empty exactly when [`Self::matches`] holds. Paths start from `at`.
    pub fn mismatches(&self, actual: Option<&Value>, at: Path) -> Vec<Mismatch> {
        let mut walk = Walk { path: at, found: Some(Vec::new()), typing: Typing::Json };
        walk.evaluate(self, actual);
        walk.found.unwrap_or_default()
    }
}

#[derive(Default)]
struct Walk {
    path: Path,
    /// `None` when only the answer is wanted.
    found: Option<Vec<Mismatch>>,
    typing: Typing,
}

impl Walk {
    fn evaluate(&mut self, pattern: &Pattern, actual: Option<&Value>) -> Truth {
        if pattern.0.label.is_some() && self.found.is_some() {
            let truth = self.quietly(pattern, actual);
            self.report(truth, pattern, actual);
            return truth;
        }
        let mut truth = Truth::Holds;
        match (&pattern.0.rule, actual) {
            (Rule::Loose(inner), _) => truth = self.evaluate_as(Typing::Text, inner, actual),
            (Rule::Json(inner), Some(Value::String(text))) if let Ok(value) = serde_json::from_str(text) => {
                truth = self.evaluate_as(Typing::Json, inner, Some(&value));
            }
            (Rule::All(parts), _) => {
                for part in parts {
                    truth = truth.and(self.evaluate(part, actual));
                }
            }
            (Rule::Fields(fields), Some(Value::Object(object))) => {
                for (key, field) in fields {
                    truth = truth.and(self.member(key, field, fields, object));
                }
            }
            (Rule::Items(patterns), Some(Value::Array(items))) if patterns.len() == items.len() => {
                truth = self.items(patterns.iter().zip(items));
            }
            (Rule::Each { item: each, may_be_empty }, Some(Value::Array(items)))
                if *may_be_empty || !items.is_empty() =>
            {
                truth = self.items(items.iter().map(|item| (each, item)));
            }
            (rule, _) => {
                truth = self.as_a_whole(rule, actual);
                self.report(truth, pattern, actual);
            }
        }
        truth
    }

    fn evaluate_as(&mut self, typing: Typing, pattern: &Pattern, actual: Option<&Value>) -> Truth {
        let outer = std::mem::replace(&mut self.typing, typing);
        let truth = self.evaluate(pattern, actual);
        self.typing = outer;
        truth
    }

    fn member(&mut self, key: &str, pattern: &Pattern, fields: &[(String, Pattern)], object: &Map) -> Truth {
        let member = object.get(key);
        if member.is_none()
            && let Some(doubt) = keys::doubt_of_missing(key, pattern, fields, object)
        {
            let truth = Truth::Undecided(doubt);
            self.path.0.push(Segment::Key(key.to_owned()));
            self.report(truth, pattern, None);
            self.path.0.pop();
            return truth;
        }
        self.below(|| Segment::Key(key.to_owned()), pattern, member)
    }

    fn items<'a>(&mut self, pairs: impl Iterator<Item = (&'a Pattern, &'a Value)>) -> Truth {
        let mut truth = Truth::Holds;
        for (index, (pattern, item)) in (0..).zip(pairs) {
            truth = truth.and(self.below(|| Segment::Index(index), pattern, Some(item)));
        }
        truth
    }

    fn below(&mut self, segment: impl FnOnce() -> Segment, pattern: &Pattern, actual: Option<&Value>) -> Truth {
        if self.found.is_none() {
            return self.evaluate(pattern, actual).of_part();
        }
        self.path.0.push(segment());
        let truth = self.evaluate(pattern, actual);
        self.path.0.pop();
        truth.of_part()
    }

    /// The rules that fail in one place, and not part by part.
    fn as_a_whole(&self, rule: &Rule, actual: Option<&Value>) -> Truth {
        let actual = match (rule, actual) {
            (Rule::Exists(wanted), _) => return (*wanted == actual.is_some()).into(),
            (Rule::Not(inner), _) => return self.quietly(inner, actual).negated(),
            (_, None) => return Truth::Missing,
            (_, Some(actual)) => actual,
        };
        let length = |length: usize, inner| self.quietly(inner, Some(&length.into()));
        match (rule, actual) {
            (Rule::Compare(comparison, expected), _) => self.typing.compare(*comparison, expected, actual),
            (Rule::Is("array"), _) => actual.is_array().into(),
            (Rule::Is(name), _) => self.typing.for_one_value(actual, |one| self.is_of_type(name, one).into()),
            (Rule::Schema(schema), _) if schema.assumes_an_object && !actual.is_object() => other_type(actual),
            (Rule::Schema(schema), _) => schema.validator.is_valid(actual).into(),
            (_, Value::Null) => Truth::Missing,
            (Rule::Json(_), Value::String(_)) => Truth::Undecided(Doubt::NotJson),
            (Rule::Regex(regex), _) if regex.as_str().is_empty() => Truth::Undecided(Doubt::EmptyPiece),
            (Rule::Regex(regex), Value::String(text))
                if line_of(text).is_some_and(|line| regex.is_match(line)) && !regex.is_match(text) =>
            {
                Truth::Undecided(Doubt::LineBreak)
            }
            (Rule::Regex(regex), _) => self.search(actual, |text| regex.is_match(text)),
            (Rule::Contains(item), Value::Array(items)) => self.contains_item(item, items, actual),
            (Rule::Contains(piece), _) => self.contains_piece(piece, actual),
            (Rule::Unordered(patterns), Value::Array(items)) => self.in_any_order(patterns, items),
            (Rule::Items(_), Value::Array(_)) => Truth::Fails,
            (Rule::Each { .. }, Value::Array(_)) => Truth::Missing,
            (Rule::Len(inner), Value::Array(items)) => length(items.len(), inner),
            (Rule::Len(inner), Value::Object(fields)) => length(fields.len(), inner),
            (Rule::Len(inner), Value::String(text)) => length(text.chars().count(), inner),
            _ => other_type(actual),
        }
    }

    fn search(&self, actual: &Value, finds: impl Fn(&str) -> bool) -> Truth {
        self.typing.for_one_value(actual, |one| match (one, self.typing) {
            (Value::String(_), _) | (Value::Number(_) | Value::Bool(_), Typing::Text) => {
                let text = value::text(one);
                search_result(finds(&text), &text)
            }
            _ => other_type(one),
        })
    }

    fn contains_piece(&self, piece: &Pattern, actual: &Value) -> Truth {
        match piece.as_piece_of_text().map(value::text) {
            Some(piece) if piece.is_empty() => Truth::Undecided(Doubt::EmptyPiece),
            Some(piece) if actual.as_str().is_some_and(|text| lacks_only_line_break(text, &piece)) => {
                Truth::Undecided(Doubt::LineBreak)
            }
            Some(piece) => self.search(actual, |text| text.contains(&*piece)),
            None => other_type(actual),
        }
    }

    fn contains_item(&self, wanted: &Pattern, items: &[Value], list: &Value) -> Truth {
        let mut truth = Truth::Fails;
        for item in items {
            truth = truth.or(self.quietly(wanted, Some(item)).of_part());
            if truth == Truth::Holds {
                return truth;
            }
        }
        // Had the name come once, this would have been a search for a piece of its text.
        if self.typing == Typing::Text && wanted.as_piece_of_text().is_some() {
            return truth.or(self.contains_piece(wanted, list));
        }
        truth
    }

    fn in_any_order(&self, patterns: &[Pattern], items: &[Value]) -> Truth {
        if patterns.len() != items.len() {
            return Truth::Fails;
        }
        let truth = |item: &Value, place: usize| self.quietly(&patterns[place], Some(item));
        let mut unpaired = Lookup::default();
        // The last that was added is tried first, and lists are often in order.
        for (place, pattern) in patterns.iter().enumerate().rev() {
            unpaired.add(place, [(0, pattern)]);
        }
        let first_fit = |item| unpaired.take(item, |place| truth(item, place) == Truth::Holds);
        let mut pairing = Pairing::new(items.iter().map(first_fit).collect());
        if pairing.complete(|index, place| truth(&items[index], place) == Truth::Holds) {
            return Truth::Holds;
        }
        let mut doubt = None;
        let is_possible = pairing.complete(|index, place| match truth(&items[index], place) {
            Truth::Undecided(cause) => {
                doubt = Some(cause);
                true
            }
            other => other == Truth::Holds,
        });
        doubt.filter(|_| is_possible).map_or(Truth::Fails, Truth::Undecided)
    }

    fn is_of_type(&self, name: &str, value: &Value) -> bool {
        is(name, value) || self.typing.scalar_in(value).is_some_and(|scalar| is(name, &scalar))
    }

    fn quietly(&self, pattern: &Pattern, actual: Option<&Value>) -> Truth {
        Self { typing: self.typing, ..Self::default() }.evaluate(pattern, actual)
    }

    fn is_to_be_reported(&self, truth: Truth) -> bool {
        truth != Truth::Holds && self.found.as_ref().is_some_and(|found| found.len() < MAX_MISMATCHES)
    }

    fn report(&mut self, truth: Truth, pattern: &Pattern, actual: Option<&Value>) {
        if !self.is_to_be_reported(truth) {
            return;
        }
        let differences = match (&pattern.0.rule, actual) {
            (Rule::Compare(Comparison::Eq, expected), Some(actual)) => differences(expected, actual, &self.path),
            _ => Vec::new(),
        };
        let note = note(pattern, actual, truth).filter(|_| differences.is_empty() && pattern.0.label.is_none());
        self.found.get_or_insert_default().push(Mismatch {
            path: self.path.clone(),
            pattern: pattern.clone(),
            actual: actual.cloned(),
            note,
            differences,
        });
    }
}

/// A block in YAML ends in a line break that its writer may not mean.
fn lacks_only_line_break(text: &str, piece: &str) -> bool {
    line_of(piece).is_some_and(|line| !line.is_empty() && text.contains(line)) && !text.contains(piece)
}

/// What expected and actual, side by side, would not make plain.
fn note(pattern: &Pattern, actual: Option<&Value>, truth: Truth) -> Option<String> {
    match (&pattern.0.rule, actual, truth) {
        (_, Some(whole @ (Value::Array(_) | Value::Object(_))), Truth::Undecided(Doubt::OtherType(found)))
            if found != value::type_name(whole) =>
        {
            Some(format!("the types differ: a part of the value is {found}"))
        }
        (.., Truth::Undecided(doubt)) => Some(doubt.to_string()),
        (Rule::Schema(schema), Some(actual), _) => {
            let causes =
                schema.validator.iter_errors(actual).take(3).map(|cause| match cause.instance_path().as_str() {
                    "" => cause.to_string(),
                    pointer => format!("at {pointer}: {cause}"),
                });
            Some(causes.collect::<Vec<_>>().join("; "))
        }
        (Rule::Each { .. }, Some(Value::Array(_)), _) => Some("the list is empty; add `$len` if it may be".to_owned()),
        (Rule::Items(patterns) | Rule::Unordered(patterns), Some(Value::Array(items)), _)
            if patterns.len() != items.len() =>
        {
            Some(format!("the length is {}, not {}", items.len(), patterns.len()))
        }
        (Rule::Len(_), Some(Value::Array(items)), _) => Some(format!("the length is {}", items.len())),
        (Rule::Len(_), Some(Value::String(text)), _) => Some(format!("the length is {}", text.chars().count())),
        _ => None,
    }
}

fn is(name: &str, value: &Value) -> bool {
    match value {
        _ if name == "truthy" => value::is_truthy(value),
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || name == "integer" && Decimal::of(number).is_integer(),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}
