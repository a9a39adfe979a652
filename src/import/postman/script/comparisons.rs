//! JavaScript's comparisons as claims.

use serde_json::json;

use super::Translator;
use super::term::{Computation, Term};
use crate::import::expectations::shortest;
use crate::import::postman::effects::{Claim, PlaceRoot};
use crate::template::literal;
use crate::value::{self, Value};

impl Translator<'_> {
    /// `pattern` is a map of operators.
    pub(super) fn fits(&mut self, term: &Term, pattern: Value) -> Option<Claim> {
        // `expect` would take a header for a number, and a status for a text.
        if matches!(term, Term::Place(place) if place.fixed_type().is_some_and(|own| asks_for_other_type(&pattern, own)))
        {
            return Some(Claim::Always(false));
        }
        let Term::Length(place) = term else { return Some(Claim::Fits(self.place_of(term)?, pattern)) };
        let mut of_length = json!({"$len": shortest(&pattern)});
        // `$len` also counts the members of an object, which has no length.
        if !place.is_text() && !["array", "string"].iter().any(|name| self.facts.has_type(place, name)) {
            of_length["$not"] = json!({"$is": "object"});
        }
        Some(Claim::Fits(place.clone(), of_length))
    }

    pub(super) fn truthy(&mut self, term: &Term) -> Option<Claim> {
        match term {
            Term::Undefined => Some(Claim::Always(false)),
            Term::Constant(value) => Some(Claim::Always(value::is_truthy(value))),
            Term::Claim(claim) => Some(claim.clone()),
            Term::List(_) | Term::Record(..) | Term::Function(_) | Term::PlaceOrEmpty(_) => Some(Claim::Always(true)),
            Term::Global(path) => self.is_there(path).map(Claim::Always),
            Term::Length(_) => self.fits(term, json!({"$gt": 0})),
            Term::Place(place) if place.root == PlaceRoot::Text => self.fits(term, json!({"$ne": ""})),
            other => self.fits(other, json!({"$is": "truthy"})),
        }
    }

    /// Lists and objects are compared by their content.
    pub(super) fn equals(&mut self, left: &Term, right: &Term) -> Option<Claim> {
        match (left, right) {
            (Term::Constant(left), Term::Constant(right)) => Some(Claim::Always(value::equal(left, right))),
            (Term::Undefined, Term::Undefined) => Some(Claim::Always(true)),
            (Term::Constant(_), Term::Undefined) => Some(Claim::Always(false)),
            (
                Term::Constant(_) | Term::Undefined | Term::List(_) | Term::Record(..),
                Term::Place(_)
                | Term::Length(_)
                | Term::TypeOf(_)
                | Term::Claim(_)
                | Term::Constant(_)
                | Term::Global(_),
            ) if !matches!((left, right), (Term::List(_) | Term::Record(..), Term::Constant(_))) => {
                self.equals(right, left)
            }
            (Term::Place(own), Term::Place(other)) if other.is_of_answer() && !own.is_of_answer() => {
                self.equals(right, left)
            }
            (Term::Place(place), Term::Undefined) => Some(Claim::undefined(place)),
            (Term::Claim(claim), Term::Constant(Value::Bool(holds))) => Some(claim.clone().negated_if(!holds)),
            (Term::TypeOf(inner), _) => self.has_type_of(inner, right.as_str()?),
            (Term::Global(path), _) if self.is_reason_phrase(path) => self.has_reason(right.as_str()?),
            _ => {
                let operand = self.operand(right)?;
                self.fits(left, json!({"$eq": operand}))
            }
        }
    }

    /// A list or an object that is written out is never the same one as another.
    pub(super) fn equals_strictly(&mut self, left: &Term, right: &Term) -> Option<Claim> {
        if left.is_written_out() || right.is_written_out() { None } else { self.equals(left, right) }
    }

    /// `==`, for which `5` is `"5"` and null is undefined.
    pub(super) fn equals_loosely(&mut self, left: &Term, right: &Term) -> Option<Claim> {
        let is_status = matches!(left, Term::Place(place) if place.root == PlaceRoot::Status);
        match (left, right) {
            (Term::Constant(_) | Term::Undefined, Term::Undefined | Term::Constant(Value::Null)) => {
                Some(Claim::Always(left.as_constant().is_none_or(Value::is_null)))
            }
            (Term::Constant(_) | Term::Undefined, Term::Place(_) | Term::Length(_)) => self.equals_loosely(right, left),
            (Term::Place(place), Term::Undefined | Term::Constant(Value::Null)) => Some(Claim::present(place).not()),
            (_, Term::Constant(constant)) => match value::number_in(&value::text(constant)) {
                Some(number) if is_status || left.is_number() => self.equals(left, &Term::constant(number)),
                Some(number) => self.fits(left, json!({"$in": [number, value::text(constant)]})),
                None => self.equals(left, right),
            },
            _ if left.is_text() && right.is_text() || left.is_number() && right.is_number() => self.equals(left, right),
            _ => {
                let left = self.filtered(left, "text", Computation::Text)?;
                let right = self.filtered(right, "text", Computation::Text)?;
                self.equals(&left, &right)
            }
        }
    }

    pub(super) fn compare(&mut self, operator: &str, left: &Term, right: &Term) -> Option<Claim> {
        let number = |term: &Term| term.as_constant().and_then(Value::as_f64);
        if let Some(order) = number(left).zip(number(right)).and_then(|(left, right)| left.partial_cmp(&right)) {
            let is_strictly = if operator.starts_with("$g") { order.is_gt() } else { order.is_lt() };
            return Some(Claim::Always(is_strictly || order.is_eq() && operator.ends_with('e')));
        }
        if left.as_constant().is_some() && right.as_constant().is_none() {
            let mirrored =
                if operator.starts_with("$g") { operator.replace('g', "l") } else { operator.replace('l', "g") };
            return self.compare(&mirrored, right, left);
        }
        let bound = self.operand(right)?;
        self.fits(left, json!({operator: bound}))
    }

    /// As `typeof` names it.
    fn has_type_of(&mut self, term: &Term, name: &str) -> Option<Claim> {
        match name {
            "undefined" => self.equals(term, &Term::Undefined),
            "object" => {
                let kinds = ["object", "array", "null"].map(|kind| self.fits(term, json!({"$is": kind})));
                kinds.into_iter().collect::<Option<Vec<_>>>().map(Claim::any)
            }
            "string" | "number" | "boolean" => self.fits(term, json!({"$is": name})),
            _ => None,
        }
    }

    pub(super) fn has_key(&mut self, object: &Term, key: &str) -> Option<Claim> {
        match self.member(object.clone(), key, false).filter(|_| !matches!(object, Term::Assertion(_)))? {
            Term::Place(member) => Some(Claim::undefined(&member).not()),
            known => matches!(object, Term::Record(..)).then(|| Claim::Always(known != Term::Undefined)),
        }
    }

    /// A piece of a text, or an item of a list.
    pub(super) fn includes(&mut self, whole: &Term, part: &Term) -> Option<Claim> {
        match (whole, part) {
            (Term::List(items), _) => {
                items.iter().map(|item| self.equals(part, item)).collect::<Option<Vec<_>>>().map(Claim::any)
            }
            (Term::Constant(Value::String(whole)), Term::Constant(Value::String(part))) => {
                Some(Claim::Always(whole.contains(part)))
            }
            _ => {
                let place = self.place_of(whole)?;
                self.assume_present(&place);
                // A header that came twice is a list here, and `$contains` would look among its items.
                if matches!(place.root, PlaceRoot::Header(_)) {
                    self.check(Claim::Fits(place.clone(), json!({"$is": "string"})));
                }
                let operand = self.operand(part)?;
                Some(Claim::Fits(place, json!({"$contains": shortest(&json!({"$eq": operand}))})))
            }
        }
    }

    pub(super) fn matches(&mut self, text: &Term, expression: &str) -> Option<Claim> {
        let is_a_number = text.is_number() || matches!(text, Term::Place(place) if place.root == PlaceRoot::Status);
        let text = if is_a_number { self.filtered(text, "text", Computation::Text)? } else { text.clone() };
        self.fits(&text, json!({"$regex": literal(expression)}))
    }

    pub(super) fn fits_schema(&mut self, term: &Term, schema: &Term) -> Option<Claim> {
        let schema = self.operand(schema).filter(|_| matches!(schema, Term::Record(..)))?;
        self.fits(term, json!({"$jsonschema": schema}))
    }
}

fn asks_for_other_type(pattern: &Value, own: &str) -> bool {
    match (pattern.get("$eq"), pattern["$is"].as_str()) {
        (Some(Value::String(text)), _) => own != "string" && !text.contains("{{"),
        (Some(Value::Number(_)), _) | (_, Some("integer")) => own != "number",
        (Some(_), _) => true,
        (None, name) => name.is_some_and(|name| name != own && name != "truthy"),
    }
}
