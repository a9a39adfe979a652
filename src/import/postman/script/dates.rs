//! `Date` and `moment`. Both are taken to be in UTC.

use super::Translator;
use super::operands::ISO_FORMAT;
use super::term::{Computation, Term};

/// By the name in `getX` and `setX`: its format, and its unit.
const PARTS: [(&str, &str, &str); 6] = [
    ("FullYear", "%Y", "y"),
    ("Month", "%m", "mo"),
    ("Date", "%d", "d"),
    ("Hours", "%H", "h"),
    ("Minutes", "%M", "m"),
    ("Seconds", "%S", "s"),
];
/// The longest first.
const MOMENT_TOKENS: &str = "YYYY=%Y MMMM=%B dddd=%A MMM=%b ddd=%a SSS=%3f YY=%y MM=%m DD=%d HH=%H hh=%I mm=%M ss=%S ZZ=%z \
    M=%-m D=%-d H=%-H h=%-I m=%-M s=%-S A=%p a=%P Z=%:z X=%s x=%s%3f T=T";

impl Translator<'_> {
    /// `new Date(...)` or `moment(...)`.
    pub(super) fn new_date(&mut self, kind: Computation, arguments: &[Term]) -> Option<Term> {
        let time = match arguments {
            [] => "now".to_owned(),
            [Term::Computed(time, Computation::Date | Computation::Moment | Computation::Milliseconds)] => time.clone(),
            [text] if !text.is_number() => {
                // JavaScript takes a number for milliseconds, and a filter for seconds.
                let place = self.place_of(text)?;
                self.check(super::Claim::Fits(place.clone(), serde_json::json!({"$is": "string"})));
                place.name()
            }
            _ => return None,
        };
        Some(Term::Computed(time, kind))
    }

    /// `name` is that of the script's variable that holds the date, which some methods change.
    pub(super) fn date_method(
        &mut self,
        name: Option<&str>,
        time: &str,
        kind: Computation,
        method: &str,
        arguments: &[Term],
    ) -> Option<Term> {
        let computed = |filters: &str, kind| Some(Term::Computed(format!("{time} | {filters}"), kind));
        let part = |verb: &str| {
            PARTS.into_iter().find(|(part, ..)| method.replace("UTC", "").strip_prefix(verb) == Some(part))
        };
        let is_moment = kind == Computation::Moment;
        let moved = match (method, arguments) {
            ("toISOString" | "toJSON", []) => return computed(ISO_FORMAT, Computation::Text),
            ("toUTCString", []) => return computed("format: '%a, %d %b %Y %H:%M:%S GMT'", Computation::Text),
            ("getTime" | "valueOf", []) => return Some(Term::Computed(time.to_owned(), Computation::Milliseconds)),
            ("unix", []) if is_moment => return computed("format: '%s' | int", Computation::Number),
            ("utc" | "clone", []) if is_moment => return Some(Term::Computed(time.to_owned(), kind)),
            ("toDate", []) if is_moment => return Some(Term::Computed(time.to_owned(), Computation::Date)),
            ("format", []) if is_moment => return computed("format: '%Y-%m-%dT%H:%M:%S%:z'", Computation::Text),
            ("format", [format]) if is_moment => {
                return computed(&format!("format: '{}'", strftime(format.as_str()?)?), Computation::Text);
            }
            (_, []) if let Some((_, format, _)) = part("get") => {
                return computed(&reading(format), Computation::Number);
            }
            ("add" | "subtract", [amount, unit]) if is_moment => {
                let amount: i64 = amount.as_constant_text()?.parse().ok()?;
                format!(
                    "{time} | {}: {amount}{}",
                    if method == "add" { "plus" } else { "minus" },
                    unit_of(unit.as_str()?)?
                )
            }
            ("setTime", [Term::Computed(other, Computation::Milliseconds)]) => other.clone(),
            // As in `date.setDate(date.getDate() + 7)`.
            (_, [Term::Computed(sum, _)]) if let Some((_, format, unit)) = part("set") => {
                let (filter, amount) =
                    sum.strip_prefix(&format!("{time} | {} | ", reading(format)))?.split_once(": ")?;
                format!("{time} | {filter}: {}{unit}", amount.parse::<i64>().ok()?)
            }
            _ => return None,
        };
        if let Some(name) = name {
            self.assign(name, Term::Computed(moved.clone(), kind))?;
        }
        Some(Term::Computed(moved, if is_moment { kind } else { Computation::Milliseconds }))
    }
}

/// JavaScript counts months from 0.
fn reading(format: &str) -> String {
    format!("format: '{format}' | int{}", if format == "%m" { " | minus: 1" } else { "" })
}

fn unit_of(word: &str) -> Option<&'static str> {
    let units = [
        ("year", "y", "y"),
        ("month", "M", "mo"),
        ("week", "w", "w"),
        ("day", "d", "d"),
        ("hour", "h", "h"),
        ("minute", "m", "m"),
        ("second", "s", "s"),
    ];
    let is_meant =
        |(long, short, _): &(&str, &str, _)| word == *short || word.to_lowercase().trim_end_matches('s') == *long;
    units.into_iter().find(is_meant).map(|(.., unit)| unit)
}

fn strftime(format: &str) -> Option<String> {
    let (mut spelt, mut rest) = (String::new(), format);
    while let Some(letter) = rest.chars().next() {
        let mut tokens = MOMENT_TOKENS.split_whitespace().filter_map(|pair| pair.split_once('='));
        let (length, piece) = match tokens.find(|(token, _)| rest.starts_with(token)) {
            Some((token, ours)) => (token.len(), ours),
            None if letter == '[' => rest.find(']').map(|end| (end + 1, &rest[1..end]))?,
            None if letter.is_ascii_alphabetic() => return None,
            None => (letter.len_utf8(), &rest[..letter.len_utf8()]),
        };
        spelt += piece;
        rest = &rest[length..];
    }
    (!format.contains(['\'', '%'])).then_some(spelt)
}
