//! Statements, declarations and calls of the script's own functions.

use std::mem::replace;

use tree_sitter::Node;

use super::Translator;
use super::scopes::Binding;
use super::syntax::{self, body, has_return, parts};
use super::term::{Computation, Term};
use crate::import::postman::effects::{ScriptEffect, ScriptLine};

impl<'a> Translator<'a> {
    /// Gives the value that they return.
    pub(super) fn statements(&mut self, list: &[Node<'a>]) -> Term {
        for declaration in list.iter().filter(|statement| statement.kind() == "function_declaration") {
            let function = self.function(*declaration);
            self.scopes.declare(
                declaration.child_by_field_name("name").map_or("", |name| self.text(name)),
                function,
                false,
            );
        }
        for (place, &statement) in list.iter().enumerate() {
            let line = ScriptLine {
                script: self.script.place.clone(),
                line: statement.start_position().row + 1,
                text: self.text(statement).into(),
            };
            let outer = replace(&mut self.statement, line);
            // What follows a `return` in a branch is read as a part of the other branch.
            let rest = has_return(statement).then(|| &list[place + 1..]);
            let returned = self.attempt(|own| own.deeper(|own| own.statement(statement, rest.unwrap_or_default())));
            if returned.is_none() {
                self.emit(ScriptEffect::Todo(self.statement.clone()));
                self.forget_targets_of(statement);
            }
            self.statement = outer;
            match returned {
                Some(returned) if rest.is_some() => return returned,
                None if statement.kind() == "return_statement" || self.nodes_left == 0 => return Term::Unknown,
                _ => {}
            }
        }
        Term::Undefined
    }

    pub(super) fn block(&mut self, list: &[Node<'a>]) -> Term {
        let count = self.scopes.count();
        self.scopes.open_block();
        let returned = self.statements(list);
        self.scopes.keep(count);
        returned
    }

    fn statement(&mut self, node: Node<'a>, rest: &[Node<'a>]) -> Option<Term> {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "empty_statement" | "function_declaration" => {}
            "expression_statement" => {
                // A bare name does nothing if it exists, and throws if it does not.
                self.expression(*parts(node).first()?).filter(|term| !matches!(term, Term::Global(_)))?;
            }
            "variable_declaration" | "lexical_declaration" => self.declaration(node)?,
            "statement_block" => return Some(self.block(&self.with_rest(Some(node), rest)?)),
            "return_statement" => {
                return parts(node).first().map_or(Some(Term::Undefined), |value| self.expression(*value));
            }
            "throw_statement" => {
                let thrown = self.for_display(*parts(node).first()?)?;
                self.fail(&thrown);
            }
            "if_statement" => {
                let claim = self.truth(field("condition")?)?;
                if !claim.is_constant() {
                    self.store_targets_of(node);
                }
                let then = self.with_rest(field("consequence"), rest)?;
                let otherwise = self.with_rest(field("alternative"), rest)?;
                return self.choose(claim, |own| Some(own.block(&then)), |own| Some(own.block(&otherwise)));
            }
            "try_statement" => {
                self.catches_only_to_report(field("handler")).filter(|()| field("finalizer").is_none())?;
                return Some(self.block(&self.with_rest(field("body"), rest)?));
            }
            "for_statement" | "for_in_statement" if !has_return(node) => self.for_loop(node)?,
            _ => return None,
        }
        Some(Term::Undefined)
    }

    /// The statements of a block, and then `rest`. `None` if the block would hide an outer variable from `rest`.
    fn with_rest(&self, block: Option<Node<'a>>, rest: &[Node<'a>]) -> Option<Vec<Node<'a>>> {
        let mut own = block.map(body).unwrap_or_default();
        let reaches_rest = !rest.is_empty() && own.last().is_none_or(|last| last.kind() != "return_statement");
        let hides = |name: Node| self.scopes.get(self.text(name)).is_some();
        if reaches_rest && own.iter().copied().flat_map(syntax::declared_for_block).any(hides) {
            return None;
        }
        own.extend(rest);
        Some(own)
    }

    /// Such a `try` is converted as its body, so an error in that fails the test.
    fn catches_only_to_report(&mut self, handler: Option<Node<'a>>) -> Option<()> {
        let (handler, facts) = (handler?, self.facts.clone());
        let (effects, _, has_lost) = self.apart(facts, |own| {
            handler
                .child_by_field_name("parameter")
                .iter()
                .for_each(|name| own.scopes.declare(own.text(*name), Term::Unknown, false));
            Some(own.block(&body(handler.child_by_field_name("body")?)))
        })?;
        (!has_lost && effects.iter().all(|effect| matches!(effect, ScriptEffect::Fail(_) | ScriptEffect::Parse)))
            .then_some(())
    }

    pub(super) fn fail(&mut self, error: &Term) {
        let message =
            if let Term::Record(members, _) = error { members.get("message").unwrap_or(error) } else { error };
        let shown = message.as_constant_text().unwrap_or_else(|| "the script has thrown an error".to_owned());
        self.emit(ScriptEffect::Fail(crate::template::literal(&shown)));
    }

    pub(super) fn declaration(&mut self, node: Node<'a>) -> Option<()> {
        let is_var = node.kind() == "variable_declaration";
        for declarator in parts(node) {
            let target = declarator.child_by_field_name("name")?;
            let term = match declarator.child_by_field_name("value") {
                Some(value) => self.expression(value)?,
                None if is_var && self.scopes.get(self.text(target)).is_some() => continue,
                None => Term::Undefined,
            };
            self.declare(target, term, is_var)?;
        }
        Some(())
    }

    pub(super) fn declare(&mut self, target: Node<'a>, term: Term, is_var: bool) -> Option<()> {
        match target.kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                let term = self.settled(self.text(target), term)?;
                self.scopes.declare(self.text(target), term, is_var);
            }
            "object_pattern" => {
                for part in parts(target) {
                    let [key, inner] = ["key", "value"].map(|name| part.child_by_field_name(name).unwrap_or(part));
                    let member = self
                        .member(term.clone(), self.text(key), false)
                        .filter(|_| key.kind().contains("identifier"))?;
                    self.deeper(|own| own.declare(inner, member, is_var))?;
                }
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn assign(&mut self, name: &str, term: Term) -> Option<()> {
        if let Some(Binding::Stored(variable)) = self.scopes.get(name).cloned() {
            return self.set(&variable, &term);
        }
        let term = self.settled(name, term)?;
        self.scopes.rebind(name, Binding::Known(term));
        Some(())
    }

    /// A value that would differ from use to use, such as a UUID, is stored.
    pub(super) fn settled(&mut self, name: &str, term: Term) -> Option<Term> {
        self.note_if_credential(name, &term);
        match term {
            _ if !term.is_within_bounds() => None,
            _ if !term.is_fresh() => Some(term),
            Term::Computed(expression, kind) => {
                Some(Term::Computed(self.stored(name, &Term::Computed(expression, Computation::Json))?.name(), kind))
            }
            Term::Text(_) => Some(Term::Computed(self.stored(name, &term)?.name(), Computation::Text)),
            _ => self.stored(name, &term).map(Term::Place),
        }
    }

    pub(super) fn store_targets_of(&mut self, node: Node<'a>) {
        syntax::assigned(node).for_each(|target| self.store_binding(self.text(target)));
    }

    fn forget_targets_of(&mut self, statement: Node<'a>) {
        for declarator in parts(statement).into_iter().filter(|part| part.kind() == "variable_declarator") {
            declarator
                .child_by_field_name("name")
                .iter()
                .for_each(|name| self.scopes.declare(self.text(*name), Term::Unknown, false));
        }
        syntax::assigned(statement)
            .for_each(|target| self.scopes.rebind(self.text(target), Binding::Known(Term::Unknown)));
    }

    pub(super) fn function(&mut self, node: Node<'a>) -> Term {
        self.functions.push((node, self.scopes.current()));
        Term::Function(self.functions.len() - 1)
    }

    /// Its body is read in the place of the call.
    pub(super) fn call_function(&mut self, function: &Term, arguments: Vec<Term>) -> Option<Term> {
        let Term::Function(number) = *function else { return None };
        let (node, home) = self.functions.get(number)?.clone();
        let inside = node.child_by_field_name("body")?;
        let parameters = node
            .child_by_field_name("parameters")
            .map_or_else(|| Vec::from_iter(node.child_by_field_name("parameter")), parts);
        let count = self.scopes.count();
        self.scopes.open_call(&home)?;
        let arguments = arguments.into_iter().chain(std::iter::repeat(Term::Undefined));
        let are_declared =
            parameters.into_iter().zip(arguments).try_for_each(|(name, term)| self.declare(name, term, true));
        let returned = are_declared.and_then(|()| match inside.kind() {
            "statement_block" => Some(self.statements(&parts(inside))),
            _ => self.expression(inside),
        });
        self.scopes.keep(count);
        returned
    }
}
