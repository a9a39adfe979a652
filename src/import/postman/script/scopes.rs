//! A script's own variables.

use std::collections::HashMap;

use super::term::{ScriptIdentity, Term};

/// Of one record, in all variables.
const MOST_COPIES: usize = 20;

/// The frames that are open, also those of the callers, which the current function cannot see.
#[derive(Clone)]
pub struct Scopes(Vec<ScopeFrame>);

#[derive(Clone, Default)]
struct ScopeFrame {
    identity: ScriptIdentity,
    /// The place of the frame around it in the script's text.
    outer: Option<usize>,
    /// A `var` belongs to the nearest frame that is no block's.
    is_of_block: bool,
    bindings: HashMap<String, Binding>,
}

#[derive(Clone, PartialEq)]
pub enum Binding {
    Known(Term),
    /// It changes in a branch or a loop, so this variable of the test holds it.
    Stored(String),
}

impl Default for Scopes {
    fn default() -> Self {
        Self(vec![ScopeFrame::default()])
    }
}

impl Scopes {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// That of the innermost frame.
    pub fn current(&self) -> ScriptIdentity {
        self.0.last().map(|frame| frame.identity.clone()).unwrap_or_default()
    }

    pub fn open_block(&mut self) {
        self.0.push(ScopeFrame { outer: self.0.len().checked_sub(1), is_of_block: true, ..ScopeFrame::default() });
    }

    /// For a call of a function that was made in the frame `home`. `None` if that is closed by now.
    pub fn open_call(&mut self, home: &ScriptIdentity) -> Option<()> {
        let outer = self.0.iter().position(|frame| frame.identity == *home)?;
        self.0.push(ScopeFrame { outer: Some(outer), ..ScopeFrame::default() });
        Some(())
    }

    /// Closes the frames after the first `count`.
    pub fn keep(&mut self, count: usize) {
        self.0.truncate(count);
    }

    /// The places of the frames that can be seen, the innermost first.
    fn visible(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(self.0.len().checked_sub(1), |place| self.0[*place].outer)
    }

    pub fn get(&self, name: &str) -> Option<&Binding> {
        self.visible().find_map(|place| self.0[place].bindings.get(name))
    }

    pub fn declare(&mut self, name: &str, term: Term, is_var: bool) {
        let place = self.visible().find(|place| !is_var || !self.0[*place].is_of_block).unwrap_or_default();
        self.0[place].bindings.insert(name.to_owned(), Binding::Known(term));
    }

    /// A name that was never declared becomes a global.
    pub fn rebind(&mut self, name: &str, binding: Binding) {
        let place = self.visible().find(|place| self.0[*place].bindings.contains_key(name)).unwrap_or_default();
        self.0[place].bindings.insert(name.to_owned(), binding);
    }

    pub fn forget_those_that_read(&mut self, variable: &str) {
        for term in self.known_terms().filter(|term| term.names().iter().any(|name| name == variable)) {
            *term = Term::Unknown;
        }
    }

    /// `None` if that would make too much of the values that hold the record.
    pub fn set_member(&mut self, record: &ScriptIdentity, key: &str, member: &Term) -> Option<()> {
        let holders: Vec<_> = self.known_terms().filter(|term| term.count_of(record) > 0).collect();
        let copies: usize = holders.iter().map(|term| term.count_of(record)).sum();
        if copies > MOST_COPIES || member.count_of(record) > 0 {
            return None;
        }
        for term in holders {
            term.set_member(record, key, member);
            if !term.is_within_bounds() {
                *term = Term::Unknown;
            }
        }
        Some(())
    }

    fn known_terms(&mut self) -> impl Iterator<Item = &mut Term> {
        let bindings = self.0.iter_mut().flat_map(|frame| frame.bindings.values_mut());
        bindings.filter_map(|binding| if let Binding::Known(term) = binding { Some(term) } else { None })
    }

    /// After steps that may or may not run. Gives whether they changed a value that was known `before`.
    pub fn forget_changes_since(&mut self, before: &Self) -> bool {
        let mut has_lost = false;
        for (frame, earlier) in self.0.iter_mut().zip(&before.0) {
            for (name, binding) in
                frame.bindings.iter_mut().filter(|(name, binding)| earlier.bindings.get(*name) != Some(binding))
            {
                let old = earlier.bindings.get(name);
                has_lost |= old.is_some_and(|old| *old != Binding::Known(Term::Unknown));
                *binding = Binding::Known(Term::Unknown);
            }
        }
        has_lost
    }
}
