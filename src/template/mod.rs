//! Text and JSON with `{{placeholders}}`: parsed once, filled with typed values.

mod data_row;
mod expr;
mod filter;
mod graphql;
mod parse;
mod scope;
mod shell;
mod short_tag;
#[cfg(test)]
mod tests;
mod variable;

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub use data_row::{ColumnPlaces, DataRow};
pub use expr::Expr;
use filter::{Argument, Filter, FilterKind};
pub use scope::Scope;
pub use shell::open_quote;
pub use short_tag::{ShortTag, TAG_VARIABLE};
pub use variable::{Layer, Variable, built_in, texts_in};

use crate::source::{Diagnostic, Span, did_you_mean};
use crate::value::{self, Value};

/// All but RFC 3986's unreserved characters.
pub const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const URL_AUTHORITY: &AsciiSet = &URL_COMPONENT.remove(b':').remove(b'[').remove(b']');

/// Variables that use each other can double a text at every level.
pub const MAX_FILLED_BYTES: usize = 64 << 20;

/// Where placeholders get their values.
pub trait Variables {
    fn value(&self, name: &str) -> Result<Option<Value>, Diagnostic>;

    /// The names to suggest when one is undefined.
    fn names(&self) -> Vec<String>;
}

#[derive(Clone, Debug)]
pub struct Template {
    parts: Vec<Part>,
    pub span: Span,
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Placeholder(Placeholder),
}

#[derive(Clone, Debug)]
pub struct Placeholder {
    pub name: String,
    filters: Vec<Filter>,
    /// The variables that its filters read.
    arguments: Vec<Placeholder>,
    pub span: Span,
}

impl Placeholder {
    /// For a variable that is read without braces, as in a condition.
    pub fn named(name: &str, span: &Span) -> Self {
        Self { name: name.to_owned(), filters: Vec::new(), arguments: Vec::new(), span: span.clone() }
    }

    /// The same for one that may be missing.
    pub fn optional(mut self) -> Self {
        self.filters.push(Filter { kind: FilterKind::Default, argument: None });
        self
    }

    pub fn has_default(&self) -> bool {
        self.filters.iter().any(|filter| filter.kind == FilterKind::Default)
    }

    pub fn undefined(&self, known: Vec<String>) -> Diagnostic {
        const DEFAULT: &str = "`| default: VALUE` stands in for what is missing";
        match self.name.split_once('.') {
            Some(("env", name)) => {
                return self.span.error(format!("the environment variable {name} is not set")).help(DEFAULT);
            }
            Some(("request", part)) => return self.span.error(format!("the request has no `{part}`")).help(DEFAULT),
            Some(("state", part)) if !known.iter().any(|name| name == "state") => {
                let help = did_you_mean(&self.name, known).unwrap_or(DEFAULT.to_owned());
                return self.span.error(format!("the state has no `{part}`")).help(help);
            }
            _ => {}
        }
        let help = did_you_mean(&self.name, known)
            .unwrap_or_else(|| format!("declare it, or pass it with -V {}=VALUE", self.name));
        self.span.error(format!("the variable `{}` is not defined", self.name)).help(help)
    }

    fn is_raw(&self) -> bool {
        self.filters.iter().any(|filter| filter.kind == FilterKind::Raw)
    }

    fn value(&self, variables: &dyn Variables) -> Result<Value, Diagnostic> {
        let mut found = variables.value(&self.name).map_err(|problem| problem.at(&self.span))?;
        for Filter { kind, argument } in &self.filters {
            let argument = || match argument {
                Some(Argument::Literal(literal)) => Ok((**literal).clone()),
                Some(Argument::Variable(name)) => Self::named(name, &self.span).value(variables),
                None => Ok(Value::Null),
            };
            let unfit = |cause| self.span.error(format!("`{}` {cause}", self.name));
            found = match found {
                Some(value) => Some(kind.apply(value, &argument()?).map_err(unfit)?),
                None if *kind == FilterKind::Default => Some(argument()?),
                None => None,
            };
        }
        found.ok_or_else(|| self.undefined(variables.names()))
    }
}

impl Template {
    /// Text in which braces mean nothing.
    pub fn literal(text: impl Into<String>, span: &Span) -> Self {
        Self { parts: vec![Part::Text(text.into())], span: span.clone() }
    }

    /// The same template with plain substitution in every context.
    pub fn into_raw(mut self) -> Self {
        for part in &mut self.parts {
            if let Part::Placeholder(placeholder) = part {
                placeholder.filters.push(Filter { kind: FilterKind::Raw, argument: None });
            }
        }
        self
    }

    /// A text that is parsed as the same template, with each variable named as `rename` says.
    pub fn source(&self, rename: &dyn Fn(&str) -> String) -> String {
        let part = |part: &Part| match part {
            Part::Text(text) => literal(text),
            Part::Placeholder(slot) => format!(
                "{{{{{}{}}}}}",
                rename(&slot.name),
                slot.filters.iter().map(|filter| filter.source(rename)).collect::<String>()
            ),
        };
        self.parts.iter().map(part).collect()
    }

    pub fn as_literal(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        let written = self.parts.iter().filter_map(|part| match part {
            Part::Placeholder(placeholder) => Some(placeholder),
            Part::Text(_) => None,
        });
        written.flat_map(|placeholder| std::iter::once(placeholder).chain(&placeholder.arguments))
    }

    /// A placeholder that is the whole template keeps its type.
    pub fn value(&self, variables: &dyn Variables) -> Result<Value, Diagnostic> {
        match self.parts.as_slice() {
            [Part::Placeholder(whole)] => whole.value(variables),
            _ => self.text(variables).map(Value::String),
        }
    }

    pub fn text(&self, variables: &dyn Variables) -> Result<String, Diagnostic> {
        self.fill(variables, |filled, text| filled.push_str(text))
    }

    pub fn escaped(&self, variables: &dyn Variables, escape: fn(&str) -> String) -> Result<String, Diagnostic> {
        self.fill(variables, |filled, text| filled.push_str(&escape(text)))
    }

    /// Percent-encodes every placeholder but a leading one, so that a value stays one component.
    pub fn url(&self, variables: &dyn Variables) -> Result<String, Diagnostic> {
        self.fill(variables, |filled, text| {
            let in_authority = filled.split_once("://").is_some_and(|(_, rest)| !rest.contains(['/', '?', '#']));
            match (filled.is_empty(), in_authority) {
                (true, _) => filled.push_str(text),
                (false, true) => filled.extend(utf8_percent_encode(text, URL_AUTHORITY)),
                (false, false) => filled.extend(utf8_percent_encode(text, URL_COMPONENT)),
            }
        })
    }

    /// The same for the pattern of a path, in which no value may become a wildcard.
    pub fn route(&self, variables: &dyn Variables) -> Result<String, Diagnostic> {
        self.fill(variables, |filled, text| match filled.is_empty() {
            true => filled.push_str(&escape_wildcards(text)),
            false => filled.extend(utf8_percent_encode(text, URL_COMPONENT)),
        })
    }

    /// `insert` adds the value of each placeholder that is not `raw` to the text so far.
    fn fill(&self, variables: &dyn Variables, mut insert: impl FnMut(&mut String, &str)) -> Result<String, Diagnostic> {
        let mut filled = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => filled.push_str(text),
                Part::Placeholder(slot) if slot.is_raw() => filled.push_str(&value::text(&slot.value(variables)?)),
                Part::Placeholder(slot) => insert(&mut filled, &value::text(&slot.value(variables)?)),
            }
            if filled.len() > MAX_FILLED_BYTES {
                return Err(self.span.error(format!("this text grows past {} MiB", MAX_FILLED_BYTES >> 20)));
            }
        }
        Ok(filled)
    }
}

/// Makes a piece of a path match only itself.
pub fn escape_wildcards(path: &str) -> String {
    path.replace('{', "%7B").replace('}', "%7D").replace('*', "%2A")
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(text),
            Part::Placeholder(placeholder) => write!(f, "{{{{{}}}}}", placeholder.name),
        })
    }
}

/// The variable that a name such as `user.id` may be a path into.
pub fn root_of(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// As a template that gives just this text.
pub fn literal(text: &str) -> String {
    text.replace("{{", r#"{{"{{"}}"#)
}
