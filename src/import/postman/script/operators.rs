//! Logic and arithmetic.

use serde_json::json;
use tree_sitter::Node;

use super::Translator;
use super::syntax::parts;
use super::term::{Computation, Term};
use crate::import::postman::effects::Claim;
use crate::value::Value;

impl<'a> Translator<'a> {
    /// For an expression of which only matters whether it is truthy.
    pub(super) fn truth(&mut self, node: Node<'a>) -> Option<Claim> {
        let operator = node.child_by_field_name("operator").map_or(node.kind(), |operator| operator.kind());
        let claim = self.deeper(|own| match (operator, &parts(node)[..]) {
            ("parenthesized_expression", [inner]) => own.truth(*inner),
            ("!", [inner]) => own.truth(*inner).map(Claim::not),
            ("&&" | "||", [left, right]) => {
                let is_or = operator == "||";
                let goes_on = own.truth(*left)?.negated_if(is_or);
                if goes_on == Claim::Always(false) {
                    return Some(Claim::Always(is_or));
                }
                let (effects, right) = own.given(&goes_on, |own| own.truth(*right))?;
                own.branch(goes_on.clone(), effects, Vec::new());
                Some(if is_or { Claim::any([goes_on.not(), right]) } else { Claim::all([goes_on, right]) })
            }
            _ => own.expression(node).and_then(|term| own.truthy(&term)),
        })?;
        Some(self.facts.simplified(claim))
    }

    pub(super) fn operation(&mut self, node: Node<'a>) -> Option<Term> {
        let operator = node.child_by_field_name("operator")?.kind();
        match (operator, &parts(node)[..]) {
            ("!", _) => self.truth(node).map(Term::of_claim),
            ("typeof", [inner]) => Some(Term::TypeOf(Box::new(self.expression(*inner)?))),
            ("-", [inner]) => Term::of_number(-self.expression(*inner)?.as_constant()?.as_f64()?),
            ("+", [inner]) => self.expression(*inner).and_then(|term| self.as_number(&term, "number")),
            ("++" | "--" | "+=" | "-=", [target, amount @ ..]) if target.kind() == "identifier" => {
                let old = self.expression(*target)?;
                let amount = amount.first().map_or(Some(Term::constant(1)), |amount| self.expression(*amount))?;
                let old = if ["++", "--"].contains(&operator) { self.as_number(&old, "number")? } else { old };
                let new = self.arithmetic(&operator[..1], old, amount)?;
                self.assign(self.text(*target), new).map(|()| Term::Unknown)
            }
            ("&&" | "||" | "??", [left, right]) => self.either(operator, *left, *right),
            (_, [left, right]) => {
                let (left, right) = (self.expression(*left)?, self.expression(*right)?);
                let claim = match operator {
                    "===" | "!==" => self.equals_strictly(&left, &right)?.negated_if(operator == "!=="),
                    "==" | "!=" => self.equals_loosely(&left, &right)?.negated_if(operator == "!="),
                    "<" => self.compare("$lt", &left, &right)?,
                    "<=" => self.compare("$lte", &left, &right)?,
                    ">" => self.compare("$gt", &left, &right)?,
                    ">=" => self.compare("$gte", &left, &right)?,
                    "in" => self.has_key(&right, &left.as_constant_text()?)?,
                    "instanceof" if right == Term::Global("Array".to_owned()) => {
                        self.fits(&left, json!({"$is": "array"}))?
                    }
                    _ => return self.arithmetic(operator, left, right),
                };
                Some(Term::of_claim(claim))
            }
            _ => None,
        }
    }

    /// `&&`, `||` or `??`, whose value is one of their sides.
    fn either(&mut self, operator: &str, left: Node<'a>, right: Node<'a>) -> Option<Term> {
        let left = self.expression(left)?;
        if let (Term::Place(place), "||" | "??", "object", []) = (&left, operator, right.kind(), &parts(right)[..]) {
            return Some(Term::PlaceOrEmpty(place.clone()));
        }
        let keeps_left = match operator {
            "??" => self.equals_loosely(&left, &Term::Undefined)?.not(),
            _ => self.truthy(&left)?.negated_if(operator == "&&"),
        };
        let kept = if let Term::Claim(_) = left { Term::constant(operator == "||") } else { left };
        self.choose(keeps_left, |_| Some(kept), |own| own.expression(right))
    }

    fn arithmetic(&mut self, operator: &str, left: Term, right: Term) -> Option<Term> {
        let number = |term: &Term| term.as_constant().and_then(Value::as_f64);
        match (operator, &left, right.as_whole_number()) {
            ("+", ..) if left.is_text() || right.is_text() => {
                Some(Term::joined([left, right])).filter(Term::is_within_bounds)
            }
            _ if let Some((left, right)) = number(&left).zip(number(&right)) => Term::of_number(match operator {
                "+" => left + right,
                "-" => left - right,
                "*" => left * right,
                "/" => left / right,
                "%" => left % right,
                _ => return None,
            }),
            ("+" | "*", Term::Constant(Value::Number(_)), _) => self.arithmetic(operator, right, left),
            ("*", Term::Random { span: 1, start: 0 }, Some(span @ 1..)) => Some(Term::Random { span, start: 0 }),
            ("+", &Term::Random { span, start: 0 }, Some(start)) => Some(Term::Random { span, start }),
            ("/", Term::Computed(time, Computation::Milliseconds | Computation::Date), Some(1000)) => {
                Some(Term::Computed(format!("{time} | format: '%s' | int"), Computation::Number))
            }
            ("+" | "-", Term::Computed(time, Computation::Milliseconds), Some(amount)) => Some(Term::Computed(
                format!("{time} | {}: {amount}ms", filter_for(operator)),
                Computation::Milliseconds,
            )),
            // For a value of unknown type, `+` may join texts.
            ("+" | "-", ..) if operator == "-" || left.is_number() && right.is_number() => {
                let amount =
                    if number(&right).is_some() { right.as_constant_text()? } else { self.place_of(&right)?.name() };
                self.filtered(&left, &format!("{}: {amount}", filter_for(operator)), Computation::Number)
            }
            ("+", Term::Place(place), Some(amount)) => {
                self.check(Claim::Fits(place.clone(), json!({"$is": "number"})));
                self.filtered(&left, &format!("plus: {amount}"), Computation::Number)
            }
            _ => None,
        }
    }
}

fn filter_for(operator: &str) -> &'static str {
    if operator == "+" { "plus" } else { "minus" }
}
