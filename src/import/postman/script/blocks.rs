//! Collects effects, and keeps track of what is known where they stand.

use std::mem::{replace, take};

use super::Translator;
use super::scopes::Binding;
use super::term::Term;
use crate::import::postman::effects::{Claim, Facts, ScriptEffect, ValuePlace};
use crate::value::Value;

impl Translator<'_> {
    pub(super) fn emit(&mut self, effect: ScriptEffect) {
        self.check_assumptions();
        self.effects.push(effect);
    }

    pub(super) fn check(&mut self, claim: Claim) {
        let claim = self.facts.simplified(claim);
        self.assumed.retain(|assumed| !claim.implies(assumed));
        if claim != Claim::Always(true) {
            self.facts.add(claim.clone());
            self.effects.push(ScriptEffect::Check { claim, title: self.title.clone(), origin: self.statement.clone() });
        }
    }

    /// For a value whose members are read. JavaScript throws if it is null or missing.
    pub(super) fn assume_present(&mut self, place: &ValuePlace) {
        let claim = Claim::present(place);
        if !self.facts.hold(&claim) {
            self.assumed.retain(|earlier| !claim.implies(earlier));
            self.facts.add(claim.clone());
            self.assumed.push(claim);
        }
    }

    pub(super) fn check_assumptions(&mut self) {
        let check = |claim| ScriptEffect::Check { claim, title: None, origin: self.statement.clone() };
        self.effects.extend(take(&mut self.assumed).into_iter().map(check));
    }

    /// Sets a variable of the test.
    pub(super) fn set(&mut self, name: &str, term: &Term) -> Option<()> {
        let (value, source) = match term {
            Term::Place(place) if place.is_member() && !self.facts.hold(&Claim::Exists(place.clone(), true)) => {
                (format!("{{{{{} | default: null}}}}", place.name()).into(), Some(place.clone()))
            }
            Term::Place(place) => (self.operand(term)?, Some(place.clone())),
            Term::Undefined => (Value::Null, None),
            other => (self.operand(other)?, None),
        };
        self.set_to(name, value, source);
        Some(())
    }

    pub(super) fn set_to(&mut self, name: &str, value: Value, source: Option<ValuePlace>) {
        self.emit(ScriptEffect::Set { name: name.to_owned(), value, source });
        self.facts.forget(name);
        self.scopes.forget_those_that_read(name);
    }

    /// A variable of the test for a value of the script's own.
    pub(super) fn new_local(&mut self, label: &str) -> String {
        let own = self.context.local_names.numbered(label.to_owned(), "_");
        self.variables.local_name(&own)
    }

    pub(super) fn stored(&mut self, label: &str, term: &Term) -> Option<ValuePlace> {
        let name = self.new_local(label);
        self.set(&name, term).map(|()| ValuePlace::variable(&name))
    }

    /// Moves the script's variable into one of the test, which a branch or a loop can then change.
    pub(super) fn store_binding(&mut self, name: &str) {
        if let Some(Binding::Known(term)) = self.scopes.get(name).cloned()
            && let Some(place) = self.attempt(|own| own.stored(name, &term))
        {
            self.scopes.rebind(name, Binding::Stored(place.name()));
        }
    }

    /// Leaves no effect if it fails.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (count, assumed, facts) = (self.effects.len(), self.assumed.clone(), self.facts.clone());
        let result = read(self);
        if result.is_none() {
            self.effects.truncate(count);
            (self.assumed, self.facts) = (assumed, facts);
        }
        result
    }

    /// Reads what runs only sometimes, and where `facts` hold. Also gives whether it has changed a known value.
    pub(super) fn apart<T>(
        &mut self,
        facts: Facts,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(Vec<ScriptEffect>, T, bool)> {
        let (outer_effects, outer_assumed) = (take(&mut self.effects), take(&mut self.assumed));
        let (outer_facts, before) = (replace(&mut self.facts, facts), self.scopes.clone());
        let result = read(self);
        self.check_assumptions();
        let effects = replace(&mut self.effects, outer_effects);
        (self.assumed, self.facts) = (outer_assumed, outer_facts);
        effects.iter().flat_map(ScriptEffect::sets).for_each(|name| self.facts.forget(name));
        let has_lost = self.scopes.forget_changes_since(&before);
        Some((effects, result?, has_lost))
    }

    /// Reads what runs only if `claim` holds.
    pub(super) fn given<T>(
        &mut self,
        claim: &Claim,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(Vec<ScriptEffect>, T)> {
        let mut facts = self.facts.clone();
        facts.add(claim.clone());
        self.apart(facts, read).map(|(effects, result, _)| (effects, result))
    }

    pub(super) fn branch(&mut self, claim: Claim, then: Vec<ScriptEffect>, otherwise: Vec<ScriptEffect>) {
        match (&then[..], &otherwise[..]) {
            ([], []) => {}
            ([ScriptEffect::Fail(_)], []) => self.check(claim.not()),
            _ => self.emit(ScriptEffect::Branch { claim, then, otherwise, origin: self.statement.clone() }),
        }
    }

    /// The value of one of two ways.
    pub(super) fn choose(
        &mut self,
        claim: Claim,
        first: impl FnOnce(&mut Self) -> Option<Term>,
        second: impl FnOnce(&mut Self) -> Option<Term>,
    ) -> Option<Term> {
        let claim = match self.facts.simplified(claim) {
            Claim::Always(true) => return first(self),
            Claim::Always(false) => return second(self),
            open => open,
        };
        let opposite = claim.clone().not();
        let (mut then, if_so) = self.given(&claim, first)?;
        let (mut otherwise, if_not) = self.given(&opposite, second)?;
        let as_claim = |term: &Term| {
            if let Term::Claim(claim) = term {
                Some(claim.clone())
            } else {
                term.as_constant()?.as_bool().map(Claim::Always)
            }
        };
        let changes_nothing = then.iter().chain(&otherwise).all(|effect| effect.sets().is_empty());
        let result = match (as_claim(&if_so), as_claim(&if_not)) {
            _ if if_so == if_not => if_so,
            (Some(if_so), Some(if_not)) if changes_nothing => Term::of_claim(claim.clone().choosing(if_so, if_not)),
            _ => {
                let name = self.new_local("choice");
                let mut store =
                    |term: &Term| self.apart(Facts::default(), |own| own.set(&name, term)).map(|(effects, ..)| effects);
                match store(&if_so).zip(store(&if_not)) {
                    Some((of_first, of_second)) => {
                        then.extend(of_first);
                        otherwise.extend(of_second);
                        Term::Place(ValuePlace::variable(&name))
                    }
                    None => Term::Unknown,
                }
            }
        };
        self.branch(claim, then, otherwise);
        Some(result)
    }
}
