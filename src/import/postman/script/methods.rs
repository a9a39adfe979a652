//! The methods of texts, lists and regular expressions.

use super::Translator;
use super::term::{Computation, Term};
use crate::import::postman::effects::Claim;

impl Translator<'_> {
    pub(super) fn method(&mut self, receiver: Term, method: &str, arguments: &[Term]) -> Option<Term> {
        if let Term::Place(place) = &receiver {
            self.assume_present(place);
        }
        let claim: Claim = match (&receiver, method, arguments) {
            (Term::Record(members, _), ..) if let Some(function) = members.get(method) => {
                return self.call_function(function, arguments.to_vec());
            }
            (Term::Regex(expression), "test", [text]) => self.matches(text, expression)?,
            (_, "hasOwnProperty", [key]) => self.has_key(&receiver, &key.as_constant_text()?)?,
            (_, "includes" | "has", [part]) => self.includes(&receiver, part)?,
            (_, "startsWith", [start]) => self.matches(&receiver, &format!("^{}", regex::escape(start.as_str()?)))?,
            (_, "endsWith", [end]) => self.matches(&receiver, &format!("{}$", regex::escape(end.as_str()?)))?,
            (_, "forEach" | "some" | "every" | "find", [callback]) => return self.search(&receiver, method, callback),
            _ => return self.text_method(receiver, method, arguments),
        };
        Some(Term::of_claim(claim))
    }

    fn text_method(&mut self, text: Term, method: &str, arguments: &[Term]) -> Option<Term> {
        let numbers: Option<Vec<i64>> = arguments.iter().map(Term::as_whole_number).collect();
        let expression = match (method, arguments, numbers.as_deref()) {
            ("toString", [], _) => return Some(Term::joined([Term::constant(""), text])),
            ("toLowerCase", [], _) => return self.filtered(&text, "lower", Computation::Text),
            ("toUpperCase", [], _) => return self.filtered(&text, "upper", Computation::Text),
            ("split", [separator], _) => {
                return Some(Term::Split(
                    Box::new(text),
                    separator.as_str().filter(|separator| !separator.is_empty())?.to_owned(),
                ));
            }
            ("padStart", [length, padding], _) if padding.as_str() == Some("0") => {
                let length = usize::try_from(length.as_whole_number()?).ok().filter(|length| *length <= 100)?;
                let padded = Term::joined([Term::constant("0".repeat(length)), text]);
                return self.piece_of(&padded, &format!("^0{{0,{length}}}(.{{{length},}})$"));
            }
            ("trim", [], _) => r"^\s*(.*?)\s*$".to_owned(),
            // Of a value whose type is not known, `slice` may cut a list.
            ("slice", ..) if !text.is_text() => return None,
            ("slice", _, Some([from @ -1000..0])) => format!(".{{0,{}}}$", -from),
            ("slice" | "substring" | "substr", _, Some([from @ 0..1000])) => format!("^.{{0,{from}}}(.*)"),
            ("substr", _, Some([from @ 0..1000, length @ 0..1000])) => format!("^.{{0,{from}}}(.{{0,{length}}})"),
            ("slice" | "substring", _, Some([0, to @ 0..1000])) => format!("^.{{0,{to}}}"),
            ("slice" | "substring", _, Some([from @ 0..1000, to @ 0..1000])) if from <= to => {
                format!("^.{{0,{from}}}(.{{0,{}}})", to - from)
            }
            _ => return None,
        };
        self.piece_of(&text, &format!("(?s){expression}"))
    }
}
