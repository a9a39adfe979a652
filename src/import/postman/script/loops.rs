//! `for`, `forEach`, and the methods that search a list.

use tree_sitter::Node;

use super::Translator;
use super::scopes::Binding;
use super::syntax::{body, parts};
use super::term::Term;
use crate::import::postman::effects::{Claim, Facts, ScriptEffect, ValuePlace};

impl<'a> Translator<'a> {
    pub(super) fn for_loop(&mut self, node: Node<'a>) -> Option<()> {
        let count = self.scopes.count();
        self.scopes.open_block();
        let result = if node.kind() == "for_statement" { self.counting_loop(node) } else { self.loop_over_items(node) };
        self.scopes.keep(count);
        result
    }

    /// `for (const item of list)`.
    fn loop_over_items(&mut self, node: Node<'a>) -> Option<()> {
        let [target, operator, list, inside] =
            ["left", "operator", "right", "body"].map(|name| node.child_by_field_name(name));
        let list = self.expression(list?).filter(|_| operator.is_some_and(|operator| operator.kind() == "of"))?;
        self.each(&list, inside?, |own, item, _| {
            own.declare(target?, item, false)?;
            Some(_ = own.block(&body(inside?)))
        })
    }

    /// `for (let i = 0; i < END; i++)`, where END is a number or the length of a list.
    fn counting_loop(&mut self, node: Node<'a>) -> Option<()> {
        let [start, condition, step, inside] =
            ["initializer", "condition", "increment", "body"].map(|name| node.child_by_field_name(name));
        let [counter, end] = parts(condition?)[..] else { return None };
        let (name, inside) = (self.text(counter), inside?);
        let packed = |part: Node| self.text(part).replace([' ', ';'], "");
        let is_usual = ["", "var", "let"].map(|word| format!("{word}{name}=0")).contains(&packed(start?))
            && condition?.child_by_field_name("operator")?.kind() == "<"
            && [format!("{name}++"), format!("++{name}"), format!("{name}+=1")].contains(&packed(step?))
            && !super::syntax::assigned(inside).any(|target| self.text(target) == name);
        let list = match self.expression(end).filter(|_| is_usual)? {
            Term::Length(list) => Term::Place(list),
            count => Term::List(vec![
                Term::Undefined;
                usize::try_from(count.as_whole_number()?).ok().filter(|count| *count <= 100)?
            ]),
        };
        // Unless `let` declares it, the counter outlives the loop.
        match start?.kind() {
            "lexical_declaration" => {}
            "variable_declaration" => self.scopes.declare(name, Term::Unknown, true),
            _ => self.scopes.rebind(name, Binding::Known(Term::Unknown)),
        }
        self.each(&list, inside, |own, _, index| {
            own.scopes.declare(name, index, false);
            Some(_ = own.block(&body(inside)))
        })
    }

    /// `round` gets an item and its index, and its code is in `inside`. A list that is known is unrolled.
    fn each(
        &mut self,
        list: &Term,
        inside: Node<'a>,
        mut round: impl FnMut(&mut Self, Term, Term) -> Option<()>,
    ) -> Option<()> {
        if let Term::List(items) = list {
            return (0..)
                .zip(items)
                .try_for_each(|(index, item)| self.deeper(|own| round(own, item.clone(), Term::constant(index))));
        }
        let list = self.place_of(list)?;
        self.store_targets_of(inside);
        let item = self.new_local("item");
        let place = ValuePlace::variable(&item);
        let mut read = |own: &mut Self| {
            own.apart(Facts::default(), |own| {
                round(own, Term::Place(place.clone()), Term::Counter(list.clone(), place.clone()))
            })
        };
        // What one round changes is not known in the next.
        let (effects, (), has_lost) = read(self)?;
        let body = if has_lost { read(self)?.0 } else { effects };
        self.assumed.retain(|assumed| *assumed != Claim::present(&list));
        self.emit(ScriptEffect::Loop { list, item, body });
        Some(())
    }

    /// `forEach`, `some`, `every` or `find`.
    pub(super) fn search(&mut self, list: &Term, method: &str, callback: &Term) -> Option<Term> {
        let Term::Function(number) = *callback else { return None };
        let inside = self.functions.get(number)?.0;
        let start = match method {
            "forEach" => {
                self.each(list, inside, |own, item, index| own.call_function(callback, vec![item, index]).map(drop))?;
                return Some(Term::Undefined);
            }
            "find" => Term::Undefined,
            _ => Term::constant(method == "every"),
        };
        let result = self.stored(method, &start)?;
        self.each(list, inside, |own, item, index| {
            let is_open = own.equals(&Term::Place(result.clone()), &start)?;
            let look = |own: &mut Self| {
                let verdict = own.call_function(callback, vec![item.clone(), index])?;
                let decides = own.truthy(&verdict)?.negated_if(method == "every");
                let found = if method == "find" { item } else { Term::constant(method == "some") };
                own.choose(
                    decides,
                    |own| own.set(&result.name(), &found).map(|()| Term::Undefined),
                    |_| Some(Term::Undefined),
                )
            };
            own.choose(is_open, look, |_| Some(Term::Undefined)).map(drop)
        })?;
        Some(Term::Place(result))
    }
}
