//! Terms as templates, and as places that a condition can name.

use super::Translator;
use super::term::{Computation, Term};
use crate::import::postman::effects::{ScriptEffect, ValuePlace};
use crate::import::step::literal_value;
use crate::template::literal;
use crate::value::Value;

pub const ISO_FORMAT: &str = "format: '%Y-%m-%dT%H:%M:%S.%3fZ'";

impl Translator<'_> {
    /// A value whose texts are templates.
    pub(super) fn operand(&mut self, term: &Term) -> Option<Value> {
        Some(match term {
            Term::Constant(value) => literal_value(value),
            Term::List(items) => items.iter().map(|item| self.operand(item)).collect::<Option<_>>()?,
            Term::Record(members, _) if !members.keys().any(|key| key.contains("{{")) => {
                members.iter().map(|(key, member)| Some((key, self.operand(member)?))).collect::<Option<_>>()?
            }
            Term::Text(pieces) => {
                let pieces: Vec<_> = pieces.iter().filter(|piece| piece.as_str() != Some("")).collect();
                // A placeholder that stands alone would keep its type.
                let cast = if matches!(pieces[..], [only] if !only.is_text()) { " | text" } else { "" };
                let mut template = |piece: &Term| match piece {
                    Term::Computed(_, Computation::Date | Computation::Moment) => None,
                    _ => piece
                        .as_str()
                        .map(literal)
                        .or_else(|| Some(format!("{{{{{}{cast}}}}}", self.placeholder(piece)?))),
                };
                pieces.iter().map(|piece| template(piece)).collect::<Option<String>>()?.into()
            }
            Term::Place(_) | Term::Length(_) | Term::Computed(..) | Term::Claim(_) => {
                format!("{{{{{}}}}}", self.placeholder(term)?).into()
            }
            _ => return None,
        })
    }

    /// What stands between the braces of a placeholder for it.
    fn placeholder(&mut self, term: &Term) -> Option<String> {
        Some(match term {
            Term::Length(place) => format!("{} | len", place.name()),
            Term::Computed(time, Computation::Milliseconds) => format!("{time} | format: '%s%3f' | int"),
            Term::Computed(time, Computation::Date | Computation::Moment) => format!("{time} | {ISO_FORMAT}"),
            Term::Computed(expression, _) => expression.clone(),
            other => self.place_of(other)?.name(),
        })
    }

    /// A value that has no place yet is stored.
    pub(super) fn place_of(&mut self, term: &Term) -> Option<ValuePlace> {
        match term {
            Term::Place(place) => Some(place.clone()),
            Term::Undefined => None,
            Term::Claim(claim) => {
                let name = self.new_local("holds");
                let set =
                    |holds: bool| vec![ScriptEffect::Set { name: name.clone(), value: holds.into(), source: None }];
                self.branch(claim.clone(), set(true), set(false));
                Some(ValuePlace::variable(&name))
            }
            other => self.stored("value", other),
        }
    }

    pub(super) fn filtered(&mut self, term: &Term, filter: &str, kind: Computation) -> Option<Term> {
        Some(Term::Computed(format!("{} | {filter}", self.placeholder(term)?), kind))
    }

    /// `filter` is `int` or `number`.
    pub(super) fn as_number(&mut self, term: &Term, filter: &str) -> Option<Term> {
        match term {
            Term::Constant(Value::Number(number)) if filter == "int" => Term::of_number(number.as_f64()?.trunc()),
            Term::Computed(expression, Computation::Number) if filter == "int" && !expression.ends_with("| int") => {
                self.filtered(term, filter, Computation::Number)
            }
            _ if term.is_number() => Some(term.clone()),
            Term::Computed(time, Computation::Date | Computation::Moment | Computation::Milliseconds) => {
                Some(Term::Computed(time.clone(), Computation::Milliseconds))
            }
            _ => self.filtered(term, filter, Computation::Number),
        }
    }

    /// The first group of a regular expression.
    pub(super) fn piece_of(&mut self, text: &Term, expression: &str) -> Option<Term> {
        self.filtered(text, &format!("regex: {}", Value::from(expression)), Computation::Text)
    }
}
