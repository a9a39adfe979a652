use std::cell::{Cell, RefCell};
use std::collections::{HashSet, VecDeque};

use indexmap::IndexMap;

use super::variable::{Layer, Variable, built_in, texts_in};
use super::{Expr, MAX_FILLED_BYTES, Placeholder, ShortTag, TAG_VARIABLE, Variables, root_of};
use crate::source::Diagnostic;
use crate::value::{self, Path, Value};

const MAX_NESTING: usize = 64;

/// The variables of one test. Each declared variable is resolved once, when it is first used.
#[derive(Default)]
pub struct Scope {
    /// `None` outside an attempt.
    pub short_tag: Option<ShortTag>,
    /// From the lowest precedence to the highest. Captures outrank them, and `overrides` outrank captures.
    layers: Vec<Layer>,
    captured: IndexMap<String, Variable>,
    former_secrets: HashSet<String>,
    overrides: Layer,
    /// A group's inputs and the items of loops, the innermost last. They outrank everything.
    locals: Vec<(String, Variable)>,
    resolved: RefCell<IndexMap<String, Value>>,
    resolved_bytes: Cell<usize>,
    resolving: RefCell<Vec<String>>,
}

impl Scope {
    pub fn new(layers: Vec<Layer>, overrides: Layer) -> Self {
        Self {
            short_tag: None,
            layers,
            captured: IndexMap::new(),
            former_secrets: HashSet::new(),
            overrides,
            locals: Vec::new(),
            resolved: RefCell::default(),
            resolved_bytes: Cell::new(0),
            resolving: RefCell::default(),
        }
    }

    pub fn capture(&mut self, name: &str, variable: Variable) {
        let resolved = self
            .resolved
            .get_mut()
            .swap_remove(name)
            .filter(|_| self.exact(name).is_some_and(|variable| variable.secret));
        let replaced = match self.locals.iter_mut().rfind(|(local, _)| local == name) {
            Some((_, local)) => Some(std::mem::replace(local, variable)),
            None => self.captured.insert(name.to_owned(), variable),
        };
        let replaced = replaced.filter(|old| old.secret);
        let former = replaced.and_then(|old| old.value.as_constant()).into_iter().chain(resolved);
        self.former_secrets.extend(former.flat_map(|value| texts_in(&value)));
    }

    /// The list that captures add to. It starts as the variable's value, or else empty.
    pub fn list_mut(&mut self, name: &str, secret: bool) -> Result<&mut Vec<Value>, Diagnostic> {
        if self.own_list(name).is_none() {
            let start = if self.exact(name).is_some() { self.value(name)? } else { None };
            let secret = secret || self.exact(name).is_some_and(|variable| variable.secret);
            self.capture(name, Variable { secret, ..Variable::constant(start.unwrap_or(Value::Array(Vec::new()))) });
        }
        let problem = || Diagnostic::error(format!("`{name}` is not a list, so nothing can be appended to it"));
        let (items, is_secret) = self.own_list(name).ok_or_else(problem)?;
        *is_secret |= secret;
        Ok(items)
    }

    /// It hides every other variable of that name until [`Self::keep_locals`] drops it.
    pub fn add_local(&mut self, name: &str, variable: Variable) {
        self.locals.push((name.to_owned(), variable));
        self.forget_those_that_read(name);
    }

    pub fn locals(&self) -> usize {
        self.locals.len()
    }

    /// Drops all but the first `count`.
    pub fn keep_locals(&mut self, count: usize) {
        for (name, _) in self.locals.split_off(count.min(self.locals.len())) {
            self.forget_those_that_read(&name);
        }
    }

    /// For those of a group that has ended.
    pub fn remember_secrets(&mut self, secrets: Vec<String>) {
        self.former_secrets.extend(secrets);
    }

    pub fn captured(&self) -> &IndexMap<String, Variable> {
        &self.captured
    }

    pub fn is_overridden(&self, name: &str) -> bool {
        self.overrides.contains_key(name)
    }

    /// Whether `name` would get a value, found without resolving anything.
    pub fn defines(&self, name: &str) -> bool {
        self.lookup(name).is_some() || self.built_in(name).is_some()
    }

    /// The declared variable that `name` reads, itself or by a path into it.
    pub fn declared(&self, name: &str) -> Option<&Variable> {
        self.lookup(name).map(|(_, variable, _)| variable)
    }

    /// `used`, and every placeholder that they lead to through declared variables: one for each name.
    pub fn reach<'a>(&'a self, used: impl IntoIterator<Item = &'a Placeholder>) -> Vec<&'a Placeholder> {
        let mut reached: IndexMap<&str, &Placeholder> = IndexMap::new();
        let mut unvisited: VecDeque<_> = used.into_iter().collect();
        while let Some(next) = unvisited.pop_front() {
            let known = reached.entry(&next.name).or_insert_with(|| {
                unvisited
                    .extend(self.declared(&next.name).into_iter().flat_map(|variable| variable.value.placeholders()));
                next
            });
            // The use that has no default is the one that can fail.
            if known.has_default() {
                *known = next;
            }
        }
        reached.into_values().collect()
    }

    /// Those that `used` reaches and that cannot be filled.
    pub fn unset<'a>(&'a self, used: impl IntoIterator<Item = &'a Placeholder>) -> Vec<&'a Placeholder> {
        self.reach(used).into_iter().filter(|used| !used.has_default() && !self.defines(&used.name)).collect()
    }

    /// What has been resolved or captured so far, as constants.
    pub fn settled(&self) -> IndexMap<String, Variable> {
        let constant = |(name, value): (&String, &Value)| {
            let secret = self.exact(name).is_some_and(|variable| variable.secret);
            (name.clone(), Variable { secret, ..Variable::constant(value.clone()) })
        };
        self.resolved.borrow().iter().map(constant).chain(self.captured.clone()).collect()
    }

    /// The values of all secrets, whether this test used them or not: a service can still echo one.
    pub fn secrets(&self) -> Vec<String> {
        let declared = self.all().filter(|(_, variable)| variable.secret);
        let values =
            declared.flat_map(|(name, variable)| [variable.value.as_constant(), self.value(name).ok().flatten()]);
        values.flatten().flat_map(|value| texts_in(&value)).chain(self.former_secrets.iter().cloned()).collect()
    }

    /// Those of them that have a value by now. Asking resolves nothing, so it can be done between steps.
    pub fn secrets_so_far(&self) -> Vec<String> {
        let resolved = self.resolved.borrow();
        let declared = self.all().filter(|(_, variable)| variable.secret);
        let values =
            declared.filter_map(|(name, variable)| variable.value.as_constant().or(resolved.get(name).cloned()));
        values.flat_map(|value| texts_in(&value)).collect()
    }

    fn built_in(&self, name: &str) -> Option<Value> {
        if name == TAG_VARIABLE { self.short_tag.map(|tag| tag.to_string().into()) } else { built_in(name) }
    }

    fn all(&self) -> impl Iterator<Item = (&String, &Variable)> {
        let declared = self.layers.iter().flat_map(|layer| layer.iter());
        let locals = self.locals.iter().map(|(name, variable)| (name, variable));
        declared.chain(&self.captured).chain(self.overrides.iter()).chain(locals)
    }

    fn local(&self, name: &str) -> Option<&Variable> {
        self.locals.iter().rfind(|(local, _)| local == name).map(|(_, variable)| variable)
    }

    /// A list that was captured or given as an input, and whether it is a secret.
    fn own_list(&mut self, name: &str) -> Option<(&mut Vec<Value>, &mut bool)> {
        let local = self.locals.iter_mut().rfind(|(local, _)| local == name).map(|(_, variable)| variable);
        let Variable { value: Expr::Value(value), secret } = local.or(self.captured.get_mut(name))? else {
            return None;
        };
        Some((value.as_array_mut()?, secret))
    }

    /// They are resolved again on their next use. Otherwise one would keep a loop's first value in every round.
    pub fn forget_those_that_read(&mut self, name: &str) {
        let reads_it = |variable: &Variable| {
            self.reach(variable.value.placeholders()).iter().any(|used| root_of(&used.name) == name)
        };
        let resolved = self.resolved.borrow().keys().cloned().collect::<Vec<_>>();
        let outdated = resolved.into_iter().filter_map(|other| {
            let variable = self.exact(&other).filter(|variable| reads_it(variable))?;
            Some((variable.secret, other))
        });
        for (is_secret, other) in outdated.collect::<Vec<_>>() {
            let Some(value) = self.resolved.get_mut().swap_remove(&other) else { continue };
            self.resolved_bytes.update(|bytes| bytes.saturating_sub(value::text(&value).len()));
            if is_secret {
                self.former_secrets.extend(texts_in(&value));
            }
        }
    }

    fn exact(&self, name: &str) -> Option<&Variable> {
        let declared = || self.layers.iter().rev().find_map(|layer| layer.get(name));
        self.local(name).or_else(|| self.overrides.get(name)).or_else(|| self.captured.get(name)).or_else(declared)
    }

    /// The variable that `name` starts with, its own name, and the path that follows it.
    fn lookup<'a>(&self, name: &'a str) -> Option<(&'a str, &Variable, Option<&'a str>)> {
        let is_hidden = || name.split_once('.').is_some_and(|(root, _)| self.local(root).is_some());
        if let Some(variable) = self.exact(name).filter(|_| self.locals.is_empty() || !is_hidden()) {
            return Some((name, variable, None));
        }
        let (root, path) = name.split_once('.')?;
        match (root, self.exact(root)) {
            (_, Some(variable)) => Some((root, variable, Some(path))),
            ("vault", None) => self.exact(path).filter(|variable| variable.secret).map(|secret| (path, secret, None)),
            (_, None) => None,
        }
    }

    fn resolve(&self, name: &str, variable: &Variable) -> Result<Value, Diagnostic> {
        if let Expr::Value(constant) = &variable.value {
            return Ok((**constant).clone());
        }
        if let Some(value) = self.resolved.borrow().get(name) {
            return Ok(value.clone());
        }
        self.enter(name)?;
        let filled = variable.value.fill(self);
        self.resolving.borrow_mut().pop();
        let value = filled?;
        self.resolved_bytes.set(self.resolved_bytes.get() + value::text(&value).len());
        if self.resolved_bytes.get() > MAX_FILLED_BYTES {
            return Err(Diagnostic::error(format!("the variables grow past {} MiB", MAX_FILLED_BYTES >> 20)));
        }
        self.resolved.borrow_mut().insert(name.to_owned(), value.clone());
        Ok(value)
    }

    fn enter(&self, name: &str) -> Result<(), Diagnostic> {
        let mut resolving = self.resolving.borrow_mut();
        if let Some(first) = resolving.iter().position(|open| open == name) {
            let cycle = resolving[first..].join(" -> ");
            return Err(Diagnostic::error(format!("these variables need each other: {cycle} -> {name}")));
        }
        if resolving.len() == MAX_NESTING {
            return Err(Diagnostic::error(format!("variables use each other more than {MAX_NESTING} levels deep")));
        }
        resolving.push(name.to_owned());
        Ok(())
    }
}

impl Variables for Scope {
    fn value(&self, name: &str) -> Result<Option<Value>, Diagnostic> {
        let Some((root, variable, path)) = self.lookup(name) else { return Ok(self.built_in(name)) };
        let value = self.resolve(root, variable)?;
        Ok(match path {
            None => Some(value),
            Some(path) => {
                Path::dotted(path).and_then(|path| Some(path.find(&value)?.into_owned())).or_else(|| built_in(name))
            }
        })
    }

    fn names(&self) -> Vec<String> {
        let built_in = ["uuid", "random", "now", "timestamp"].map(str::to_owned);
        self.all().map(|(name, _)| name.clone()).chain(built_in).collect()
    }
}
