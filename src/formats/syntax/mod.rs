//! One tree for YAML, JSON and TOML, in which every node knows its place and every number its digits.

mod json;
#[cfg(test)]
mod tests;
mod toml;
mod yaml;

use std::collections::HashSet;
use std::sync::Arc;

use crate::limits;
use crate::source::{Diagnostic, Source, Span};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Yaml,
    Json,
    Toml,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    Null,
    Text(String),
    /// A number or a boolean, and how it was written.
    Scalar(Box<Value>, String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_span: Span,
    pub value: Node,
}

impl Syntax {
    pub fn of(path: &std::path::Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "yaml" | "yml" => Some(Self::Yaml),
            "json" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }

    /// The documents of a file. An empty one has none.
    pub fn parse(self, source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
        self.parse_within(source, limits::NODES.get())
    }

    /// The same for a file that its size alone limits, unless aliases multiply it.
    pub fn parse_data(self, source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
        self.parse_within(source, limits::NODES.get().max(source.text.len()))
    }

    fn parse_within(self, source: &Arc<Source>, nodes: usize) -> Result<Vec<Node>, Diagnostic> {
        // These parsers build a tree of their own first, so the nodes are counted before that.
        let is_within = |count: fn(&str) -> usize| source.text.len() <= nodes || count(&source.text) <= nodes;
        match self {
            Self::Yaml => yaml::parse(source, nodes),
            Self::Json if is_within(json::count_nodes) => json::parse(source).map(Vec::from_iter),
            Self::Toml if is_within(toml::count_nodes) => toml::parse(source).map(|document| vec![document]),
            _ => Err(too_many_nodes(&source.span(0..0))),
        }
    }
}

impl Node {
    pub fn entries(&self) -> &[Entry] {
        if let Data::Map(entries) = &self.data { entries } else { &[] }
    }

    pub fn items(&self) -> &[Node] {
        if let Data::List(items) = &self.data { items } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) | Data::Scalar(_, text) => Some(text),
            _ => None,
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.data, Data::Map(_))
    }

    pub fn to_value(&self) -> Value {
        match &self.data {
            Data::Null => Value::Null,
            Data::Text(text) => text.as_str().into(),
            Data::Scalar(value, _) => (**value).clone(),
            Data::List(items) => items.iter().map(Self::to_value).collect(),
            Data::Map(entries) => entries.iter().map(|entry| (&entry.key, entry.value.to_value())).collect(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match &self.data {
            Data::Null => "nothing",
            Data::Text(_) => "text",
            Data::Scalar(value, _) => crate::value::type_name(value),
            Data::List(_) => "a list",
            Data::Map(_) => "a map",
        }
    }

    /// The keys that lead to `span`, such as `spec.services[0].id`.
    pub fn path_to(&self, span: &Span) -> String {
        let holds = |outer: &Span| outer.range().start <= span.range().start && span.range().end <= outer.range().end;
        let mut node = self;
        let mut path = String::new();
        while node.span.range() != span.range() {
            if let Some(entry) = node.entries().iter().find(|entry| holds(&entry.key_span) || holds(&entry.value.span))
            {
                node = &entry.value;
                path = format!("{path}.{}", entry.key);
            } else if let Some(index) = node.items().iter().position(|item| holds(&item.span)) {
                node = &node.items()[index];
                path = format!("{path}[{index}]");
            } else {
                break;
            }
        }
        path.trim_start_matches('.').to_owned()
    }
}

impl Data {
    fn scalar(value: impl Into<Value>, written: &str) -> Self {
        Self::Scalar(Box::new(value.into()), written.to_owned())
    }

    /// A key that comes twice would silently drop a check.
    fn map(entries: Vec<Entry>) -> Result<Self, Diagnostic> {
        let mut seen = HashSet::new();
        for entry in &entries {
            if !seen.insert(&entry.key) {
                return Err(entry.key_span.error(format!("the key `{}` comes twice", entry.key)).help("keep one"));
            }
        }
        Ok(Self::Map(entries))
    }
}

fn too_many_nodes(span: &Span) -> Diagnostic {
    span.error(format!("the file has more nodes, with its aliases expanded, than {}", limits::NODES))
}

fn within_depth(depth: usize, span: &Span) -> Result<(), Diagnostic> {
    if depth > limits::DEPTH.get() { Err(too_deep(span)) } else { Ok(()) }
}

fn too_deep(span: &Span) -> Diagnostic {
    span.error(format!("this is nested deeper than {}", limits::DEPTH))
}
