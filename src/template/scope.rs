use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Expr, MAX_FILLED_BYTES, Placeholder, Variables};
use crate::source::Diagnostic;
use crate::value::{self, Path, Value};

const MAX_NESTING: usize = 64;

/// The variables that one place declares: an environment, an env file, a data row, the command line.
pub type Layer = Arc<IndexMap<String, Variable>>;

#[derive(Clone, Debug)]
pub struct Variable {
    pub value: Expr,
    pub secret: bool,
}

impl Variable {
    pub fn plain(value: Expr) -> Self {
        Self { value, secret: false }
    }

    /// A value that is never expanded again.
    pub fn constant(value: impl Into<Value>) -> Self {
        Self::plain(Expr::constant(value))
    }
}

/// The variables of one test. Each declared variable is resolved once, when it is first used.
#[derive(Default)]
pub struct Scope {
    /// From the lowest precedence to the highest. Captures outrank them, and `overrides` outrank captures.
    layers: Vec<Layer>,
    captured: IndexMap<String, Variable>,
    former_secrets: Vec<Value>,
    overrides: Layer,
    resolved: RefCell<IndexMap<String, Value>>,
    resolved_bytes: Cell<usize>,
    resolving: RefCell<Vec<String>>,
}

impl Scope {
    pub fn new(layers: Vec<Layer>, overrides: Layer) -> Self {
        Self {
            layers,
            captured: IndexMap::new(),
            former_secrets: Vec::new(),
            overrides,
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
        let replaced = self.captured.insert(name.to_owned(), variable).filter(|old| old.secret);
        self.former_secrets.extend(replaced.and_then(|old| old.value.as_constant()).into_iter().chain(resolved));
    }

    pub fn captured(&self) -> &IndexMap<String, Variable> {
        &self.captured
    }

    pub fn is_overridden(&self, name: &str) -> bool {
        self.overrides.contains_key(name)
    }

    /// Whether `name` would get a value, found without resolving anything.
    pub fn defines(&self, name: &str) -> bool {
        self.lookup(name).is_some() || built_in(name).is_some()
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
        values.flatten().chain(self.former_secrets.clone()).flat_map(|value| texts_in(&value)).collect()
    }

    /// Those of them that have a value by now. Asking resolves nothing, so it can be done between steps.
    pub fn secrets_so_far(&self) -> Vec<String> {
        let resolved = self.resolved.borrow();
        let declared = self.all().filter(|(_, variable)| variable.secret);
        let values =
            declared.filter_map(|(name, variable)| variable.value.as_constant().or(resolved.get(name).cloned()));
        values.flat_map(|value| texts_in(&value)).collect()
    }

    fn all(&self) -> impl Iterator<Item = (&String, &Variable)> {
        self.layers.iter().flat_map(|layer| layer.iter()).chain(&self.captured).chain(self.overrides.iter())
    }

    fn exact(&self, name: &str) -> Option<&Variable> {
        let declared = || self.layers.iter().rev().find_map(|layer| layer.get(name));
        self.overrides.get(name).or_else(|| self.captured.get(name)).or_else(declared)
    }

    /// The variable that `name` starts with, its own name, and the path that follows it.
    fn lookup<'a>(&self, name: &'a str) -> Option<(&'a str, &Variable, Option<&'a str>)> {
        if let Some(variable) = self.exact(name) {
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
        let Some((root, variable, path)) = self.lookup(name) else { return Ok(built_in(name)) };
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

/// Each piece of a secret can show by itself.
pub fn texts_in(secret: &Value) -> Vec<String> {
    match secret {
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
        scalar => vec![value::text(scalar).into_owned()],
    }
}

/// A fresh value at every use.
pub fn built_in(name: &str) -> Option<Value> {
    Some(match name {
        "uuid" => uuid::Uuid::new_v4().to_string().into(),
        "random" => format!("{:06x}", fastrand::u32(..1 << 24)).into(),
        "now" => format!("{:.3}", jiff::Timestamp::now()).into(),
        "timestamp" => jiff::Timestamp::now().as_second().into(),
        _ => std::env::var(name.strip_prefix("env.")?).ok()?.into(),
    })
}
