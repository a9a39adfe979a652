//! Titles, messages and what is logged. Their values do not matter, but working them out can throw.

use tree_sitter::Node;

use super::Translator;
use super::syntax::{self, FUNCTIONS, parts};
use super::term::Term;

/// The methods that check something, or change a list or a variable.
const ACTING_METHODS: &str = "expect fail set unset clear push pop shift unshift splice sort reverse";

impl<'a> Translator<'a> {
    /// `Term::Unknown` for a value that cannot be converted. `None` if the script would do less without it.
    pub(super) fn for_display(&mut self, node: Node<'a>) -> Option<Term> {
        self.attempt(|own| own.expression(node)).or_else(|| {
            (!self.may_act(node)).then_some(())?;
            self.deeper(|own| own.read_parts(node)).map(|()| Term::Unknown)
        })
    }

    fn may_act(&self, node: Node<'a>) -> bool {
        let is_acting = |method: Node| ACTING_METHODS.split(' ').any(|acting| acting == self.text(method));
        let method_of = |call: Node<'a>| call.child_by_field_name("function")?.child_by_field_name("property");
        syntax::descendants(node, |_| false)
            .any(|inner| inner.kind() == "throw_statement" || method_of(inner).is_some_and(is_acting))
    }

    /// Keeps what the parts of an expression ask of the answer: that it is JSON, or has an object whose member is read.
    fn read_parts(&mut self, node: Node<'a>) -> Option<()> {
        let field = |name| node.child_by_field_name(name);
        let is_guard = field("operator").is_some_and(|operator| ["&&", "||", "??"].contains(&operator.kind()));
        match node.kind() {
            "identifier" => self.expression(node).map(drop),
            "assignment_expression" | "augmented_assignment_expression" | "update_expression" => None,
            kind if FUNCTIONS.contains(&kind) => Some(()),
            // Only the first part is sure to be worked out.
            kind if is_guard || kind == "ternary_expression" => self.for_display(*parts(node).first()?).map(drop),
            "member_expression" | "subscript_expression" => {
                let object = self.for_display(field("object")?)?;
                if let Term::Place(place) = object
                    && !self.text(node).contains("?.")
                {
                    self.assume_present(&place);
                }
                Some(())
            }
            "call_expression" => {
                let callee = field("function")?;
                self.deeper(|own| own.read_parts(callee))?;
                self.read_parts(field("arguments")?)
            }
            _ => parts(node).into_iter().try_for_each(|part| self.for_display(part).map(drop)),
        }
    }
}
