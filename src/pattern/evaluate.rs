use std::cmp::Ordering;
use std::collections::VecDeque;

use super::diff::{Difference, differences};
use super::{Comparison, Pattern, Rule};
use crate::source::Span;
use crate::value::{self, Decimal, Path, Segment, Value};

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

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Holds,
    Fails,
    /// The value is missing or of a type that the rule cannot judge, which `$not` must not turn into a pass.
    Misfit,
}

use Verdict::{Fails, Holds, Misfit};

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Holds } else { Fails }
    }
}

impl Pattern {
    pub fn matches(&self, actual: Option<&Value>) -> bool {
        Walk::default().judge(self, actual) == Holds
    }

    /// Empty exactly when [`Self::matches`] holds. Paths start from `at`.
    pub fn mismatches(&self, actual: Option<&Value>, at: Path) -> Vec<Mismatch> {
        let mut walk = Walk { path: at, found: Some(Vec::new()), loose: false };
        walk.judge(self, actual);
        walk.found.unwrap_or_default()
    }
}

#[derive(Default)]
struct Walk {
    path: Path,
    /// `None` when only the answer is wanted.
    found: Option<Vec<Mismatch>>,
    loose: bool,
}

impl Walk {
    fn judge(&mut self, pattern: &Pattern, actual: Option<&Value>) -> Verdict {
        if pattern.0.label.is_some() && self.found.is_some() {
            let verdict = self.quietly(pattern, actual);
            return self.conclude(verdict, pattern, actual, || None);
        }
        match (&pattern.0.rule, actual) {
            (Rule::Loose(inner), _) => {
                let strict = std::mem::replace(&mut self.loose, true);
                let verdict = self.judge(inner, actual);
                self.loose = strict;
                verdict
            }
            (Rule::All(parts), _) => self.every(parts, |walk, part| walk.judge(part, actual)),
            (Rule::Fields(fields), Some(Value::Object(object))) => self.every(fields, |walk, (key, field)| {
                // The object was there to look at, so the lack of a key is an ordinary failure of this rule.
                let verdict = walk.below(|| Segment::Key(key.clone()), field, object.get(key));
                if object.contains_key(key) { verdict } else { verdict.min(Fails) }
            }),
            (Rule::Items(patterns), Some(Value::Array(items))) if patterns.len() == items.len() => self
                .every(patterns.iter().zip(items).zip(0..), |walk, ((pattern, item), index)| {
                    walk.below(|| Segment::Index(index), pattern, Some(item))
                }),
            (Rule::Each { item: pattern, may_be_empty }, Some(Value::Array(items)))
                if *may_be_empty || !items.is_empty() =>
            {
                self.every(items.iter().zip(0..), |walk, (item, index)| {
                    walk.below(|| Segment::Index(index), pattern, Some(item))
                })
            }
            _ => {
                let verdict = self.as_a_whole(pattern, actual);
                self.conclude(verdict, pattern, actual, || note(pattern, actual?, verdict))
            }
        }
    }

    /// The rules that fail in one place, and not part by part.
    fn as_a_whole(&self, pattern: &Pattern, actual: Option<&Value>) -> Verdict {
        let actual = match (&pattern.0.rule, actual) {
            (Rule::Exists(wanted), _) => return (*wanted == actual.is_some()).into(),
            (Rule::Not(inner), _) => {
                return match self.quietly(inner, actual) {
                    Holds => Fails,
                    Fails => Holds,
                    Misfit => Misfit,
                };
            }
            (_, None) => return Misfit,
            (_, Some(actual)) => actual,
        };
        let as_text = || (actual.is_string() || self.loose && is_scalar(actual)).then(|| value::text(actual));
        let length = |length: usize, inner| self.quietly(inner, Some(&length.into()));
        match (&pattern.0.rule, actual) {
            (Rule::Compare(comparison, expected), _) => self.compare(*comparison, expected, actual),
            (Rule::Regex(regex), _) => as_text().map_or(Misfit, |text| regex.is_match(&text).into()),
            (Rule::Contains(item), Value::Array(items)) => {
                items.iter().any(|candidate| self.quietly(item, Some(candidate)) == Holds).into()
            }
            (Rule::Contains(piece), _) => match (as_text(), piece.as_piece_of_text()) {
                (Some(text), Some(piece)) => text.contains(&*value::text(piece)).into(),
                _ => Misfit,
            },
            (Rule::Unordered(patterns), Value::Array(items)) => self.pair_off(patterns, items).into(),
            (Rule::Items(_), Value::Array(_)) => Fails,
            (Rule::Len(inner), Value::Array(items)) => length(items.len(), inner),
            (Rule::Len(inner), Value::Object(fields)) => length(fields.len(), inner),
            (Rule::Len(inner), Value::String(text)) => length(text.chars().count(), inner),
            (Rule::Is(name), _) => (is(name, actual) || self.spelt(actual).is_some_and(|it| is(name, &it))).into(),
            (Rule::Schema(validator), _) => validator.is_valid(actual).into(),
            _ => Misfit,
        }
    }

    fn compare(&self, comparison: Comparison, expected: &Value, actual: &Value) -> Verdict {
        let ordered = |holds: fn(Ordering) -> bool| self.order(actual, expected).map_or(Misfit, |it| holds(it).into());
        match comparison {
            Comparison::Eq => self.equal(expected, actual).into(),
            Comparison::Ne => (!self.equal(expected, actual)).into(),
            Comparison::In => expected.as_array().into_iter().flatten().any(|it| self.equal(it, actual)).into(),
            Comparison::Gt => ordered(Ordering::is_gt),
            Comparison::Gte => ordered(Ordering::is_ge),
            Comparison::Lt => ordered(Ordering::is_lt),
            Comparison::Lte => ordered(Ordering::is_le),
        }
    }

    fn equal(&self, left: &Value, right: &Value) -> bool {
        match (left, right) {
            (Value::String(left), Value::String(right)) => left == right,
            (text @ Value::String(_), other) | (other, text @ Value::String(_)) => {
                self.spelt(text).is_some_and(|scalar| value::equal(&scalar, other))
            }
            (Value::Array(left), Value::Array(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(left, right)| self.equal(left, right))
            }
            _ => value::equal(left, right),
        }
    }

    /// Texts such as dates are ordered by their characters. Digits never are: that would put 100 before 99.
    fn order(&self, left: &Value, right: &Value) -> Option<Ordering> {
        let number = |value: &Value| match value {
            Value::Number(number) => Some(Decimal::of(number)),
            Value::String(text) => value::number_in(text).map(|number| Decimal::of(&number)),
            _ => None,
        };
        match (number(left), number(right)) {
            (Some(a), Some(b)) if self.loose || left.is_string() == right.is_string() => Some(a.cmp(&b)),
            (None, None) => Some(left.as_str()?.cmp(right.as_str()?)),
            _ => None,
        }
    }

    /// The number or boolean that a text stands for, where the two count as the same.
    fn spelt(&self, text: &Value) -> Option<Value> {
        text.as_str().filter(|_| self.loose).and_then(value::scalar_in)
    }

    /// Whether each pattern can have an item of its own: a bipartite matching, by augmenting paths.
    fn pair_off(&self, patterns: &[Pattern], items: &[Value]) -> bool {
        if patterns.len() != items.len() {
            return false;
        }
        let fits =
            |pattern| (0..items.len()).filter(|&item| self.quietly(pattern, Some(&items[item])) == Holds).collect();
        let fitting: Vec<Vec<usize>> = patterns.iter().map(fits).collect();
        let mut owner_of = vec![None; items.len()];
        let mut item_of = vec![None; items.len()];
        (0..patterns.len()).all(|start| {
            let mut reached_from = vec![None; items.len()];
            let mut queue = VecDeque::from([start]);
            while let Some(pattern) = queue.pop_front() {
                for &item in &fitting[pattern] {
                    if reached_from[item].is_some() {
                        continue;
                    }
                    reached_from[item] = Some(pattern);
                    if let Some(owner) = owner_of[item] {
                        queue.push_back(owner);
                        continue;
                    }
                    let mut freed = Some(item);
                    while let Some((item, taker)) = freed.and_then(|item| Some((item, reached_from[item]?))) {
                        owner_of[item] = Some(taker);
                        freed = item_of[taker].replace(item);
                    }
                    return true;
                }
            }
            false
        })
    }

    fn quietly(&self, pattern: &Pattern, actual: Option<&Value>) -> Verdict {
        Self { loose: self.loose, ..Self::default() }.judge(pattern, actual)
    }

    fn every<T>(&mut self, parts: impl IntoIterator<Item = T>, judge: impl Fn(&mut Self, T) -> Verdict) -> Verdict {
        parts.into_iter().map(|part| judge(self, part)).max().unwrap_or(Holds)
    }

    fn below(&mut self, segment: impl FnOnce() -> Segment, pattern: &Pattern, actual: Option<&Value>) -> Verdict {
        if self.found.is_none() {
            return self.judge(pattern, actual);
        }
        self.path.0.push(segment());
        let verdict = self.judge(pattern, actual);
        self.path.0.pop();
        verdict
    }

    fn conclude(
        &mut self,
        verdict: Verdict,
        pattern: &Pattern,
        actual: Option<&Value>,
        note: impl FnOnce() -> Option<String>,
    ) -> Verdict {
        if let Some(found) = self.found.as_mut().filter(|found| verdict != Holds && found.len() < MAX_MISMATCHES) {
            let differences = match (&pattern.0.rule, actual) {
                (Rule::Compare(Comparison::Eq, expected), Some(actual)) => differences(expected, actual, &self.path),
                _ => Vec::new(),
            };
            let path = self.path.clone();
            found.push(Mismatch { path, pattern: pattern.clone(), actual: actual.cloned(), note: note(), differences });
        }
        verdict
    }
}

/// What expected and actual, side by side, would not make plain.
fn note(pattern: &Pattern, actual: &Value, verdict: Verdict) -> Option<String> {
    match (&pattern.0.rule, actual) {
        (Rule::Schema(validator), _) => {
            let causes = validator.iter_errors(actual).take(3).map(|cause| match cause.instance_path().as_str() {
                "" => cause.to_string(),
                pointer => format!("at {pointer}: {cause}"),
            });
            Some(causes.collect::<Vec<_>>().join("; "))
        }
        (Rule::Each { .. }, Value::Array(_)) => Some("the list is empty; add `$len` if it may be".to_owned()),
        (Rule::Items(patterns) | Rule::Unordered(patterns), Value::Array(items)) if patterns.len() != items.len() => {
            Some(format!("the length is {}, not {}", items.len(), patterns.len()))
        }
        (Rule::Len(_), Value::Array(items)) => Some(format!("the length is {}", items.len())),
        (Rule::Len(_), Value::String(text)) => Some(format!("the length is {}", text.chars().count())),
        _ if verdict == Misfit => Some(format!("the types differ: the value is {}", value::type_name(actual))),
        _ => None,
    }
}

fn is_scalar(value: &Value) -> bool {
    value.is_number() || value.is_boolean()
}

fn is(name: &str, value: &Value) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || name == "integer" && Decimal::of(number).is_integer(),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}
