//! Equality and order of two values.

use std::cmp::Ordering;

use jiff::{SignedDuration, SpanRelativeTo};

use super::Comparison;
use super::truth::{Doubt, Truth};
use crate::value::{self, Decimal, Value, time_in};

/// How values are spelt where a pattern looks.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Typing {
    #[default]
    Json,
    /// `5` and `"5"` are the same, and a list is a name that came several times.
    Text,
}

impl Typing {
    pub fn compare(self, comparison: Comparison, expected: &Value, actual: &Value) -> Truth {
        let ordered = |holds: fn(Ordering) -> bool| {
            self.for_one_value(actual, |actual| match self.order(actual, expected) {
                _ if actual.is_null() => Truth::Fails,
                Ok(order) => holds(order).into(),
                Err(doubt) => Truth::Undecided(doubt),
            })
        };
        match comparison {
            Comparison::Eq => self.equal(expected, actual),
            Comparison::Ne => self.equal(expected, actual).negated(),
            Comparison::In => self.is_among(expected.as_array().map_or(&[], Vec::as_slice), actual),
            Comparison::Gt => ordered(Ordering::is_gt),
            Comparison::Gte => ordered(Ordering::is_ge),
            Comparison::Lt => ordered(Ordering::is_lt),
            Comparison::Lte => ordered(Ordering::is_le),
        }
    }

    /// Applies a rule for one value. Of a name that came several times, it can only say that no value fits.
    pub fn for_one_value(self, actual: &Value, rule: impl Fn(&Value) -> Truth) -> Truth {
        match (self, actual) {
            (Self::Text, Value::Array(values)) => {
                values.iter().map(rule).fold(Truth::Fails, Truth::or).unless_failed(Doubt::Repeated)
            }
            _ => rule(actual),
        }
    }

    /// The number or boolean that a text stands for, where the two count as the same.
    pub fn scalar_in(self, text: &Value) -> Option<Value> {
        text.as_str().filter(|_| self == Self::Text).and_then(value::scalar_in)
    }

    fn equal(self, expected: &Value, actual: &Value) -> Truth {
        match (expected, actual) {
            (Value::Null, _) | (_, Value::Null) => (expected == actual).into(),
            (Value::String(expected), Value::String(actual)) => self.equal_texts(expected, actual),
            (Value::Number(_), Value::Number(_)) | (Value::Bool(_), Value::Bool(_)) => {
                value::equal(expected, actual).into()
            }
            (Value::Array(expected), Value::Array(actual)) => {
                let items = expected.iter().zip(actual).map(|(expected, actual)| self.equal(expected, actual));
                items.fold((expected.len() == actual.len()).into(), Truth::and)
            }
            (Value::Object(expected), Value::Object(actual)) => {
                let member =
                    |(key, expected)| actual.get(key).map_or(Truth::Fails, |actual| self.equal(expected, actual));
                expected.iter().map(member).fold((expected.len() == actual.len()).into(), Truth::and)
            }
            (Value::Array(_) | Value::Object(_), _) | (_, Value::Object(_)) => other_type(actual),
            _ if self == Self::Json => other_type(actual),
            (_, Value::Array(_)) => self.for_one_value(actual, |one| self.equal(expected, one)),
            (_, Value::String(text)) => match self.scalar_in(actual) {
                Some(scalar) => value::equal(&scalar, expected).into(),
                None => self.equal_texts(&value::text(expected), text),
            },
            // A status or a count, which no other text is a spelling of.
            _ => self.scalar_in(expected).map_or(other_type(actual), |scalar| value::equal(&scalar, actual).into()),
        }
    }

    fn equal_texts(self, expected: &str, actual: &str) -> Truth {
        let doubt = if expected == actual {
            return Truth::Holds;
        } else if line_of(actual) == Some(expected) || line_of(expected) == Some(actual) {
            Doubt::LineBreak
        } else if self == Self::Text && actual.contains('\n') && actual.trim() == expected {
            Doubt::Indented
        } else if is_same_time(expected, actual) {
            Doubt::OtherSpelling
        } else if self == Self::Text && is_same_in_another_form(expected, actual) {
            Doubt::OtherForm
        } else {
            return search_result(false, actual);
        };
        Truth::Undecided(doubt)
    }

    /// A list of several types is decided by those of the value's type, unless another one is spelt like the value.
    fn is_among(self, candidates: &[Value], actual: &Value) -> Truth {
        let has_its_type = |candidate: &Value| value::type_name(candidate) == value::type_name(actual);
        let type_is_listed = candidates.iter().any(has_its_type);
        let counts = |candidate: &&Value| {
            !type_is_listed || has_its_type(candidate) || Self::Text.equal(candidate, actual) == Truth::Holds
        };
        candidates.iter().filter(counts).map(|candidate| self.equal(candidate, actual)).fold(Truth::Fails, Truth::or)
    }

    pub fn order(self, actual: &Value, bound: &Value) -> Result<Ordering, Doubt> {
        let number = |value: &Value| match value {
            Value::Number(number) => Some(Decimal::of(number)),
            Value::String(text) => value::number_in(text).map(|number| Decimal::of(&number)),
            _ => None,
        };
        match (number(actual), number(bound), actual, bound) {
            (Some(left), Some(right), ..) if self == Self::Text || actual.is_string() == bound.is_string() => {
                Ok(left.cmp(&right))
            }
            (None, None, Value::String(actual), Value::String(bound)) => order_texts(actual, bound),
            _ => Err(Doubt::OtherType(value::type_name(actual))),
        }
    }
}

pub fn other_type(actual: &Value) -> Truth {
    Truth::Undecided(Doubt::OtherType(value::type_name(actual)))
}

/// What a search of `text` says. It cannot rule out a text that was decoded with the wrong charset.
pub fn search_result(is_found: bool, text: &str) -> Truth {
    // UTF-16 has a zero beside each Latin letter.
    let is_garbled = || text.contains(char::REPLACEMENT_CHARACTER) || text.bytes().take(2).any(|byte| byte == 0);
    if !is_found && is_garbled() { Truth::Undecided(Doubt::Garbled) } else { is_found.into() }
}

/// The text without its final line break, if it has one.
pub fn line_of(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n'))
}

/// `10.5` and `10.50`, `true` and `True`, or a media type without and with its parameters.
fn is_same_in_another_form(expected: &str, actual: &str) -> bool {
    let scalar = |text: &str| value::scalar_in(&text.to_ascii_lowercase());
    let is_short = actual.len() <= 40;
    expected.contains('/') && actual.strip_prefix(expected).is_some_and(|rest| rest.starts_with(';'))
        || is_short && scalar(expected).zip(scalar(actual)).is_some_and(|(left, right)| value::equal(&left, &right))
}

fn is_same_time(left: &str, right: &str) -> bool {
    // Most texts that differ are neither, and are spared the parsers.
    let both = |fits: fn(&[u8]) -> bool| fits(left.as_bytes()) && fits(right.as_bytes());
    let are_times = both(|text| matches!(text, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', ..]));
    let are_durations = both(|text| matches!(text, [b'0'..=b'9', .., b's' | b'm' | b'h']));
    are_times && time_in(left).is_some_and(|time| time_in(right) == Some(time))
        || are_durations && duration_in(left).is_some_and(|duration| duration_in(right) == Some(duration))
}

/// The bound says what the texts are: times, durations, or else words.
fn order_texts(actual: &str, bound: &str) -> Result<Ordering, Doubt> {
    if let Some(bound) = time_in(bound) {
        return time_in(actual).map(|time| time.cmp(&bound)).ok_or(Doubt::OtherType("not a time"));
    }
    if let Some(bound) = duration_in(bound) {
        return duration_in(actual).map(|duration| duration.cmp(&bound)).ok_or(Doubt::OtherType("not a duration"));
    }
    let by_characters = actual.cmp(bound);
    // By their characters, `10MB` would come before `2MB`, and `1.10.0` before `1.9.0`.
    let are_alike = words_in(actual).eq(words_in(bound));
    let has_order = if are_alike {
        numbers_in(actual).cmp(numbers_in(bound)) == by_characters && !is_date_with_year_last(bound)
    } else {
        !is_amount_or_version(bound)
    };
    if has_order { Ok(by_characters) } else { Err(Doubt::NoOrder) }
}

/// Such as `512Mi`, `99%` or `v1.2.0`. An id that starts with a digit has more letters, or more runs of them.
fn is_amount_or_version(text: &str) -> bool {
    let lettered: Vec<_> = words_in(text.trim_start_matches('v')).filter(|word| *word != ".").collect();
    let has_unit_at_most =
        matches!(lettered[..], []) || matches!(lettered[..], [unit] if unit.len() <= 4 && text.ends_with(unit));
    text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && has_unit_at_most
}

fn is_date_with_year_last(text: &str) -> bool {
    let lengths: Vec<_> = text.split(['/', '.', '-']).map(str::len).collect();
    matches!(lengths[..], [1 | 2, 1 | 2, 4]) && words_in(text).count() == 2
}

/// What stands around the runs of digits.
fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_ascii_digit()).filter(|word| !word.is_empty())
}

/// The runs of digits, in a form that has the order of their values.
fn numbers_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let runs = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    runs.map(|digits| digits.trim_start_matches('0')).map(|digits| (digits.len(), digits))
}

/// `90s`, `1h30m`, `2d` or ISO 8601's `PT90S`.
fn duration_in(text: &str) -> Option<SignedDuration> {
    text.parse::<jiff::Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}
