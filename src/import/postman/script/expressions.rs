//! Expressions: literals, names, members, calls and assignments.

use tree_sitter::Node;

use super::Translator;
use super::scopes::Binding;
use super::syntax::{self, FUNCTIONS, parts};
use super::term::{Computation, Term};
use crate::import::postman::effects::ValuePlace;
use crate::value::{self, Value};

impl<'a> Translator<'a> {
    pub(super) fn expression(&mut self, node: Node<'a>) -> Option<Term> {
        self.deeper(|own| own.value_of(node))
    }

    fn value_of(&mut self, node: Node<'a>) -> Option<Term> {
        let field = |name| node.child_by_field_name(name);
        let text = self.text(node);
        Some(match node.kind() {
            "number" => Term::constant(value::number_in(text)?),
            "true" | "false" => Term::constant(text == "true"),
            "null" => Term::Constant(Value::Null),
            "undefined" => Term::Undefined,
            "string" | "template_string" => Term::joined(self.each_value(&parts(node))?),
            "string_fragment" => Term::constant(text),
            "escape_sequence" => Term::constant(syntax::unescaped(text)?),
            "regex" => Term::Regex(syntax::regex(
                self.text(field("pattern")?),
                field("flags").map_or("", |flags| self.text(flags)),
            )?),
            "array" => Term::List(self.each_value(&parts(node))?),
            "object" => Term::record(parts(node).into_iter().map(|part| self.entry(part)).collect::<Option<_>>()?),
            "parenthesized_expression" | "template_substitution" => self.expression(*parts(node).first()?)?,
            "identifier" | "shorthand_property_identifier" => match self.scopes.get(text).cloned() {
                Some(Binding::Known(term)) => term,
                Some(Binding::Stored(variable)) => Term::Place(ValuePlace::variable(&variable)),
                None => self.undeclared(text)?,
            },
            "member_expression" | "subscript_expression" => self.access(node)?,
            "call_expression" | "new_expression" => self.call(node)?,
            "assignment_expression" => self.assignment(field("left")?, field("right")?)?,
            "ternary_expression" => {
                let claim = self.truth(field("condition")?)?;
                self.choose(
                    claim,
                    |own| own.expression(field("consequence")?),
                    |own| own.expression(field("alternative")?),
                )?
            }
            kind if FUNCTIONS.contains(&kind) => self.function(node),
            _ => self.operation(node)?,
        })
    }

    fn each_value(&mut self, nodes: &[Node<'a>]) -> Option<Vec<Term>> {
        nodes.iter().map(|node| self.expression(*node)).collect()
    }

    fn entry(&mut self, part: Node<'a>) -> Option<(String, Term)> {
        let [key, member] = ["key", "value"].map(|name| part.child_by_field_name(name).unwrap_or(part));
        let name = if key.kind().ends_with("identifier") {
            self.text(key).to_owned()
        } else {
            self.expression(key)?.as_constant_text()?
        };
        let member = self.expression(member)?;
        self.note_if_credential(&name, &member);
        Some((name, member))
    }

    /// `object.key` or `object[key]`.
    fn access(&mut self, node: Node<'a>) -> Option<Term> {
        let written = node.child_by_field_name("object")?;
        let object = self.expression(written)?;
        let is_optional = syntax::descendants(node, |kind| !kind.ends_with("_expression"))
            .any(|inner| inner.kind() == "optional_chain" && inner.start_byte() <= written.end_byte() + 1);
        let key = match node.child_by_field_name("index") {
            Some(index) => self.expression(index)?,
            None => Term::constant(self.text(node.child_by_field_name("property")?)),
        };
        match (&object, &key) {
            (Term::Place(place), Term::Counter(list, item)) if place == list => Some(Term::Place(item.clone())),
            (Term::List(items), Term::Computed(expression, _)) => {
                let count: usize = expression.strip_prefix("random | pick: ")?.parse().ok()?;
                let choices: Value =
                    items.get(..count)?.iter().map(|item| item.as_constant().cloned()).collect::<Option<_>>()?;
                Some(Term::Computed(format!("random | pick: {choices}"), Computation::Json))
            }
            _ => self.member(object, &key.as_constant_text()?, is_optional),
        }
    }

    /// One that `is_optional` is undefined where its object is.
    pub(super) fn member(&mut self, object: Term, key: &str, is_optional: bool) -> Option<Term> {
        match object {
            Term::Global(path) => self.global(&format!("{path}.{key}")),
            Term::Assertion(chain) => self.chai_word(*chain, key),
            Term::Record(members, _) => Some(members.get(key).cloned().unwrap_or(Term::Undefined)),
            Term::List(items) if key == "length" => Some(Term::constant(items.len())),
            Term::List(items) => Some(items.get(key.parse::<usize>().ok()?).cloned().unwrap_or(Term::Undefined)),
            Term::Split(text, separator) => {
                let separator = regex::escape(&separator);
                self.piece_of(
                    &text,
                    &format!("(?s)^(?:.*?{separator}){{{}}}(.*?)(?:{separator}|$)", key.parse::<u8>().ok()?),
                )
            }
            Term::PlaceOrEmpty(place) if key != "length" => place.member(key).map(Term::Place),
            other => {
                let place = self.place_of(&other)?;
                if !is_optional {
                    self.assume_present(&place);
                }
                if key == "length" { Some(Term::Length(place)) } else { place.member(key).map(Term::Place) }
            }
        }
    }

    fn call(&mut self, node: Node<'a>) -> Option<Term> {
        let callee = node.child_by_field_name("function").or(node.child_by_field_name("constructor"))?;
        let written = node
            .child_by_field_name("arguments")
            .map_or(Some(Vec::new()), |list| (list.kind() == "arguments").then(|| parts(list)))?;
        let (target, method) = match (callee.child_by_field_name("object"), callee.child_by_field_name("property")) {
            (Some(object), Some(method)) => (object, Some(self.text(method))),
            _ => (callee, None),
        };
        match (self.expression(target)?, method) {
            (Term::Global(path), _) => {
                self.call_global(&method.map_or(path.clone(), |method| format!("{path}.{method}")), &written)
            }
            (function, None) => {
                let arguments = self.each_value(&written)?;
                self.call_function(&function, arguments)
            }
            (receiver, Some(method)) => {
                let arguments = self.each_value(&written)?;
                let name = (target.kind() == "identifier").then(|| self.text(target));
                match receiver {
                    Term::Assertion(chain) => self.chai_method(*chain, method, &arguments),
                    Term::Computed(time, kind @ (Computation::Date | Computation::Moment)) => {
                        self.date_method(name, &time, kind, method, &arguments)
                    }
                    other => self.method(other, method, &arguments),
                }
            }
        }
    }

    fn assignment(&mut self, left: Node<'a>, right: Node<'a>) -> Option<Term> {
        if left.kind() == "identifier" {
            let term = self.expression(right)?;
            self.assign(self.text(left), term)?;
            return self.expression(left).map(|term| if let Term::Global(_) = term { Term::Unknown } else { term });
        }
        let object = left.child_by_field_name("object")?;
        let key = match left.child_by_field_name("index") {
            Some(index) => self.for_display(index)?,
            None => Term::constant(self.text(left.child_by_field_name("property")?)),
        };
        match self.expression(object)? {
            Term::Global(name) if name == "tests" => {
                let claim = self.truth(right)?;
                // Once it is checked, it is true for all that follows.
                key.as_str()
                    .iter()
                    .for_each(|title| self.scopes.declare(&format!("tests.{title}"), Term::constant(true), true));
                self.under_title(&key, |own| own.check(claim));
            }
            Term::Record(_, record) => {
                let (key, member) = (key.as_constant_text()?, self.expression(right)?);
                let member = self.settled(&key, member)?;
                self.scopes.set_member(&record, &key, &member)?;
            }
            _ => return None,
        }
        Some(Term::Unknown)
    }

    pub(super) fn under_title<T>(&mut self, title: &Term, read: impl FnOnce(&mut Self) -> T) -> T {
        let start = if let Term::Text(pieces) = title { pieces.first() } else { Some(title) };
        let outer = std::mem::replace(
            &mut self.title,
            start.and_then(Term::as_str).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()),
        );
        let result = read(self);
        self.title = outer;
        result
    }
}
