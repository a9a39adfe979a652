//! Reads typed values out of a tree, and goes on after a problem so that all of them are found at once.
//!
//! A method that returns `None` has reported why. What is read from a document with errors is never used.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::step_files::StepFiles;
use super::syntax::{Data, Entry, Node};
use crate::model::Reference;
use crate::source::{BrokenRule, Diagnostic, Span, listing, nearest};
use crate::template::{Expr, Placeholder, Template};
use crate::value::{self, Decimal};

#[derive(Default)]
pub struct Reader {
    /// Whether an unknown key is only a warning.
    lenient: bool,
    /// Whether a key with no value counts as left out.
    skips_null: bool,
    problems: RefCell<Vec<Diagnostic>>,
    used: RefCell<Vec<Placeholder>>,
    pub step_files: Rc<StepFiles>,
}

impl Reader {
    pub fn new(lenient: bool) -> Self {
        Self { lenient, ..Self::default() }
    }

    /// For a file that this one's `use` names.
    pub fn for_used_file(&self) -> Self {
        Self { step_files: self.step_files.clone(), ..Self::new(self.lenient) }
    }

    pub fn skipping_null(self) -> Self {
        Self { skips_null: true, ..self }
    }

    pub fn field<'a>(&'a self, node: &'a Node) -> Field<'a> {
        Field { node, reader: self }
    }

    pub fn report(&self, problem: Diagnostic) {
        self.problems.borrow_mut().push(problem);
    }

    pub fn into_problems(self) -> Vec<Diagnostic> {
        self.problems.into_inner()
    }

    /// The problems in the order of the file, each with the keys that lead to it in `document`.
    pub fn finish(self, document: &Node) -> Vec<Diagnostic> {
        let mut problems = self.into_problems();
        for problem in &mut problems {
            let span = problem.span.as_ref().filter(|span| Arc::ptr_eq(&span.source, &document.span.source));
            problem.field = span.map(|span| document.path_to(span).into());
        }
        // Those of other files keep their order, and come first.
        let start_of = |span: &Span| Arc::ptr_eq(&span.source, &document.span.source).then(|| span.range().start);
        problems.sort_by_key(|problem| problem.span.as_ref().and_then(start_of));
        problems
    }
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub node: &'a Node,
    pub reader: &'a Reader,
}

impl<'a> Field<'a> {
    pub fn span(self) -> &'a Span {
        &self.node.span
    }

    pub fn reject<T>(self, problem: Diagnostic) -> Option<T> {
        self.reader.report(problem.at(self.span()));
        None
    }

    pub fn refuse<T>(self, message: impl std::fmt::Display, help: impl Into<String>) -> Option<T> {
        self.reject(Diagnostic::error(message).help(help))
    }

    pub fn accept<T>(self, result: Result<T, Diagnostic>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(problem) => self.reject(problem),
        }
    }

    fn not<T>(self, wanted: &str, example: &str) -> Option<T> {
        let problem = Diagnostic::error(format!("this must be {wanted}, not {}", self.node.type_name()));
        self.reject(problem.rule(BrokenRule::Type).help(format!("write it like {example}")))
    }

    /// A number or a boolean is text too, as it was written.
    pub fn text(self) -> Option<&'a str> {
        self.node.as_text().or_else(|| self.not("text", "`\"some text\"`"))
    }

    pub fn string(self) -> Option<String> {
        self.text().map(str::to_owned)
    }

    pub fn reference(self) -> Option<Reference> {
        Some(Reference { name: self.string()?, span: self.span().clone() })
    }

    pub fn flag(self) -> Option<bool> {
        self.node.to_value().as_bool().or_else(|| self.not("true or false", "`true`, without quotes"))
    }

    pub fn whole<T: TryFrom<i128>>(self, allowed: RangeInclusive<i128>) -> Option<T> {
        let Some(number) = self.node.to_value().as_number().map(Decimal::of) else {
            return self.not("a whole number", &format!("`{}`, without quotes", allowed.start()));
        };
        let help = format!("use a whole number from {} to {}", allowed.start(), allowed.end());
        let fitting = number.to_i128().filter(|whole| allowed.contains(whole)).and_then(|whole| whole.try_into().ok());
        fitting.or_else(|| self.refuse(format!("{} is out of range", self.node.to_value()), help))
    }

    pub fn duration(self) -> Option<Duration> {
        self.accept(value::duration_in(self.text()?).map_err(Diagnostic::error))
    }

    pub fn choice<T: Clone>(self, what: &str, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| choice.clone());
        let names = choices.iter().map(|(name, _)| name);
        chosen.or_else(|| self.reject(Diagnostic::error(format!("`{text}` is not {what}")).suggest(text, names)))
    }

    pub fn list(self) -> Vec<Self> {
        if !matches!(self.node.data, Data::List(_)) {
            self.not::<()>("a list", "`[first, second]`");
        }
        self.node.items().iter().map(|node| Self { node, ..self }).collect()
    }

    pub fn each<T>(self, read: impl FnMut(Self) -> Option<T>) -> Vec<T> {
        self.list().into_iter().filter_map(read).collect()
    }

    /// A list, or one item that stands for a list of one.
    pub fn one_or_each<T>(self, mut read: impl FnMut(Self) -> Option<T>) -> Vec<T> {
        if matches!(self.node.data, Data::List(_)) { self.each(read) } else { read(self).into_iter().collect() }
    }

    /// A map whose keys are the user's own.
    pub fn entries<T>(self, mut read: impl FnMut(&'a Entry, Self) -> Option<T>) -> Vec<T> {
        if !self.node.is_map() {
            self.not::<()>("a map", "`{name: value}`");
        }
        self.node.entries().iter().filter_map(|entry| read(entry, Self { node: &entry.value, ..self })).collect()
    }

    /// A map with the keys in `known`, and any that start with `x-`.
    pub fn table(self, known: &[&[&str]]) -> Option<Table<'a>> {
        if !self.node.is_map() {
            return self.not("a map", &format!("`{{{}: ...}}`", known.concat().first().unwrap_or(&"name")));
        }
        let is_known = |key: &str| key.starts_with("x-") || known.iter().any(|keys| keys.contains(&key));
        for entry in self.node.entries().iter().filter(|entry| !is_known(&entry.key)) {
            self.unknown_key(entry, known.concat());
        }
        Some(Table(self))
    }

    /// The same for a map of checks. There, a key such as `x-frame-options` is a header that has slipped out of its map.
    pub fn table_of_checks(self, known: &[&[&str]]) -> Option<Table<'a>> {
        self.refuse_slipped_headers();
        self.table(known)
    }

    pub fn refuse_slipped_headers(self) {
        const REMARKS: [&str; 10] =
            ["note", "comment", "description", "doc", "todo", "why", "reason", "ticket", "issue", "anchor"];
        for entry in self.node.entries() {
            let key = entry.key.to_lowercase();
            if entry.key.starts_with("x-") && !REMARKS.iter().any(|word| key["x-".len()..].starts_with(word)) {
                let problem =
                    entry.key_span.error(format!("`{}` is not checked here", entry.key)).rule(BrokenRule::Unknown);
                let problem = problem.help("put a header under `headers`, and a remark under `x-note`");
                self.reader.report(if self.reader.lenient { problem.into_warning() } else { problem });
            }
        }
    }

    pub fn unknown_key(self, entry: &Entry, known: Vec<&str>) {
        let problem = entry.key_span.error(format!("unknown key `{}`", entry.key)).rule(BrokenRule::Unknown);
        let problem = problem.suggest(&entry.key, known);
        self.reader.report(if self.reader.lenient { problem.into_warning() } else { problem });
    }

    /// Keys are never filled, and a check under one with a placeholder would look at nothing.
    pub fn refuse_placeholders_in_keys(self) {
        for entry in self.node.entries().iter().filter(|entry| !entry.key.starts_with("x-")) {
            if entry.key.contains("{{") {
                let help = "only values are filled; `$contains` looks for an item in a list";
                self.reader.report(entry.key_span.error("a key cannot hold a placeholder").help(help));
            }
            Self { node: &entry.value, ..self }.refuse_placeholders_in_keys();
        }
        for node in self.node.items() {
            Self { node, ..self }.refuse_placeholders_in_keys();
        }
    }

    pub fn template(self) -> Option<Template> {
        self.template_of(self.text()?)
    }

    /// For text that is made from this field's.
    pub fn template_of(self, text: &str) -> Option<Template> {
        let template = self.accept(Template::parse(text, self.span()))?;
        self.reader.used.borrow_mut().extend(template.placeholders().cloned());
        Some(template)
    }

    pub fn literal(self) -> Option<Template> {
        Some(Template::literal(self.text()?, self.span()))
    }

    pub fn expr(self) -> Option<Expr> {
        let expr = match &self.node.data {
            Data::Text(_) => Expr::Text(self.template()?),
            Data::List(_) => Expr::List(self.each(Self::expr)),
            Data::Map(_) => Expr::Map(self.entries(|entry, value| Some((entry.key.clone(), value.expr()?)))),
            Data::Null | Data::Scalar(..) => Expr::constant(self.node.to_value()),
        };
        Some(expr.as_constant().map_or(expr, Expr::constant))
    }

    /// Also gives the placeholders that `read` met. An enclosing call of `collecting` does not get them.
    pub fn collecting<T>(self, read: impl FnOnce() -> T) -> (T, Vec<Placeholder>) {
        let before = self.reader.used.borrow().len();
        let value = read();
        (value, self.reader.used.borrow_mut().split_off(before))
    }

    /// Passes collected placeholders on to the enclosing call of `collecting`.
    pub fn also_uses(self, used: impl IntoIterator<Item = Placeholder>) {
        self.reader.used.borrow_mut().extend(used);
    }
}

#[derive(Clone, Copy)]
pub struct Table<'a>(pub Field<'a>);

impl<'a> Table<'a> {
    pub fn span(self) -> &'a Span {
        self.0.span()
    }

    pub fn get(self, key: &str) -> Option<Field<'a>> {
        let node =
            self.0.node.get(key).filter(|node| !(self.0.reader.skips_null && matches!(node.data, Data::Null)))?;
        Some(Field { node, ..self.0 })
    }

    pub fn key_span(self, key: &str) -> &'a Span {
        self.0.node.entries().iter().find(|entry| entry.key == key).map_or(self.span(), |entry| &entry.key_span)
    }

    pub fn need(self, key: &str) -> Option<Field<'a>> {
        self.get(key).or_else(|| self.lacks(&[key]))
    }

    /// Reports that none of `keys` is there, unless a misspelling of one is reported as an error already.
    pub fn lacks<T>(self, keys: &[&str]) -> Option<T> {
        let (message, help) = match keys {
            _ if self.has_reported_slip_for(keys) => return None,
            [key] => (format!("`{key}` is missing"), format!("add `{key}` here")),
            _ => (format!("one of {} is needed", listing(keys)), "add one here".to_owned()),
        };
        self.0.reject(Diagnostic::error(message).rule(BrokenRule::Required).help(help))
    }

    pub fn has_reported_slip_for(self, keys: &[&str]) -> bool {
        self.0.reader.problems.borrow().iter().any(|problem| {
            let is_at =
                |entry: &&Entry| problem.span.as_ref().is_some_and(|span| span.range() == entry.key_span.range());
            let reported = self.0.node.entries().iter().find(is_at);
            problem.is_error() && reported.is_some_and(|entry| nearest(&entry.key, keys).is_some())
        })
    }

    /// The one of `keys` that is there, if any.
    pub fn either<'k>(self, keys: &[&'k str]) -> Option<(&'k str, Field<'a>)> {
        let mut present = keys.iter().filter_map(|key| Some((*key, self.get(key)?)));
        let first = present.next()?;
        for (other, _) in present {
            self.forbid(other, &format!("cannot stand beside `{}`", first.0));
        }
        Some(first)
    }

    pub fn need_either<'k>(self, keys: &[&'k str]) -> Option<(&'k str, Field<'a>)> {
        self.either(keys).or_else(|| self.lacks(keys))
    }

    /// Refuses `key` if it is there. `why` follows its name.
    pub fn forbid(self, key: &str, why: &str) {
        if self.get(key).is_some() {
            self.0.reader.report(self.key_span(key).error(format!("`{key}` {why}")).help("remove it"));
        }
    }

    pub fn read<T>(self, key: &str, read: impl FnOnce(Field<'a>) -> Option<T>) -> Option<T> {
        self.get(key).and_then(read)
    }

    pub fn required<T>(self, key: &str, read: impl FnOnce(Field<'a>) -> Option<T>) -> Option<T> {
        self.need(key).and_then(read)
    }

    /// For what is empty when it is left out.
    pub fn or_empty<T: Default>(self, key: &str, read: impl FnOnce(Field<'a>) -> T) -> T {
        self.get(key).map(read).unwrap_or_default()
    }

    pub fn flag(self, key: &str) -> bool {
        self.read(key, Field::flag).unwrap_or_default()
    }

    pub fn each<T>(self, key: &str, read: impl FnMut(Field<'a>) -> Option<T>) -> Vec<T> {
        self.or_empty(key, |list| list.each(read))
    }

    pub fn at_least_one<T>(self, key: &str, read: impl FnMut(Field<'a>) -> Option<T>) -> Vec<T> {
        let Some(list) = self.need(key) else { return Vec::new() };
        if matches!(&list.node.data, Data::List(items) if items.is_empty()) {
            list.refuse::<()>(format!("`{key}` is empty"), "list at least one");
        }
        list.each(read)
    }
}

/// Reports each name that repeats an earlier one.
pub fn refuse_repeats<'r>(reader: &Reader, what: &str, names: impl IntoIterator<Item = &'r Reference>) {
    let mut seen = std::collections::HashMap::new();
    for Reference { name, span } in names {
        if let Some(first) = seen.insert(name, span) {
            let help = format!("it is on line {} too; keep one, or change the other", first.line());
            reader.report(span.error(format!("the {what} `{name}` comes twice")).help(help));
        }
    }
}
