//! A script's own variables.

use std::collections::HashMap;

use super::term::Term;

#[derive(Clone)]
pub struct Scopes(Vec<ScopeFrame>);

#[derive(Clone, Default)]
pub struct ScopeFrame {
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

    pub fn open(&mut self, is_of_block: bool) {
        self.0.push(ScopeFrame { is_of_block, ..ScopeFrame::default() });
    }

    /// Gives the frames after the first `count`.
    pub fn keep(&mut self, count: usize) -> Vec<ScopeFrame> {
        self.0.split_off(count.min(self.0.len()))
    }

    pub fn restore(&mut self, frames: Vec<ScopeFrame>) {
        self.0.extend(frames);
    }

    pub fn get(&self, name: &str) -> Option<&Binding> {
        self.0.iter().rev().find_map(|frame| frame.bindings.get(name))
    }

    pub fn declare(&mut self, name: &str, term: Term, is_var: bool) {
        if let Some(frame) = self.0.iter_mut().rfind(|frame| !is_var || !frame.is_of_block) {
            frame.bindings.insert(name.to_owned(), Binding::Known(term));
        }
    }

    /// A name that was never declared becomes a global.
    pub fn rebind(&mut self, name: &str, binding: Binding) {
        let place = self.0.iter().rposition(|frame| frame.bindings.contains_key(name)).unwrap_or_default();
        self.0[place].bindings.insert(name.to_owned(), binding);
    }

    pub fn forget_those_that_read(&mut self, variable: &str) {
        Self::forget_in(&mut self.0, variable);
    }

    pub fn forget_in(frames: &mut [ScopeFrame], variable: &str) {
        for binding in frames.iter_mut().flat_map(|frame| frame.bindings.values_mut()) {
            if matches!(binding, Binding::Known(term) if term.names().iter().any(|name| name == variable)) {
                *binding = Binding::Known(Term::Unknown);
            }
        }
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
