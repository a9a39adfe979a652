use super::{Placeholder, Template, Variables};
use crate::source::Diagnostic;
use crate::value::{self, Value};

/// A JSON value whose strings can hold placeholders. It is filled as a tree, so the result is always valid JSON.
#[derive(Clone, Debug)]
pub enum Expr {
    Value(Box<Value>),
    Text(Template),
    List(Vec<Expr>),
    Map(Vec<(String, Expr)>),
}

impl Expr {
    pub fn constant(value: impl Into<Value>) -> Self {
        Self::Value(Box::new(value.into()))
    }

    pub fn fill(&self, variables: &dyn Variables) -> Result<Value, Diagnostic> {
        self.build(&|template| template.value(variables))
    }

    /// One text for a scalar and one an item for a list, as headers, queries and forms want them.
    pub fn texts(&self, variables: &dyn Variables) -> Result<Vec<String>, Diagnostic> {
        Ok(match self.fill(variables)? {
            Value::Array(items) => items.iter().map(|item| value::text(item).into_owned()).collect(),
            Value::String(text) => vec![text],
            other => vec![other.to_string()],
        })
    }

    /// The value, if it holds no placeholder.
    pub fn as_constant(&self) -> Option<Value> {
        self.build(&|template| template.as_literal().map(Value::from).ok_or(())).ok()
    }

    /// The value with its placeholders left as text.
    pub fn as_written(&self) -> Value {
        let Ok(value) = self.build::<std::convert::Infallible>(&|template| Ok(template.to_string().into()));
        value
    }

    pub fn placeholders(&self) -> Vec<&Placeholder> {
        match self {
            Self::Value(_) => Vec::new(),
            Self::Text(template) => template.placeholders().collect(),
            Self::List(items) => items.iter().flat_map(Self::placeholders).collect(),
            Self::Map(fields) => fields.iter().flat_map(|(_, field)| field.placeholders()).collect(),
        }
    }

    fn build<E>(&self, leaf: &impl Fn(&Template) -> Result<Value, E>) -> Result<Value, E> {
        match self {
            Self::Value(value) => Ok((**value).clone()),
            Self::Text(template) => leaf(template),
            Self::List(items) => items.iter().map(|item| item.build(leaf)).collect(),
            Self::Map(fields) => fields.iter().map(|(key, field)| Ok((key.clone(), field.build(leaf)?))).collect(),
        }
    }
}

impl From<Template> for Expr {
    fn from(template: Template) -> Self {
        Self::Text(template)
    }
}
