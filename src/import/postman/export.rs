//! The files that Postman exports: collections of the formats 2.0 and 2.1, and environments.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use crate::limits;
use crate::source::{Diagnostic, Source, shown};
use crate::value::{self, Value};

pub enum Export {
    Collection(Box<Item>),
    Environment(EnvironmentFile),
}

/// A collection, a folder or a request. Saved answers are not read, and they are most of a large file.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Item {
    pub name: Value,
    pub info: Value,
    pub item: Option<Vec<Item>>,
    /// As it is written, since most of its parts have several forms.
    pub request: Option<Box<serde_json::value::RawValue>>,
    pub auth: Value,
    #[serde(deserialize_with = "or_default")]
    pub event: Vec<Hook>,
    #[serde(deserialize_with = "or_default")]
    pub variable: Vec<Value>,
    #[serde(rename = "protocolProfileBehavior")]
    pub settings: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hook {
    pub listen: String,
    script: Value,
    disabled: Value,
}

pub struct EnvironmentFile {
    pub path: PathBuf,
    pub name: String,
    pub has_globals: bool,
    pub values: Vec<Value>,
}

/// The keys that tell what a file is.
#[derive(Deserialize)]
struct Outline {
    item: Option<IgnoredAny>,
    requests: Option<IgnoredAny>,
    /// Postman's API wraps a file in one of these two.
    collection: Option<Box<Item>>,
    environment: Option<Box<Outline>>,
    values: Option<Vec<Value>>,
    name: Option<String>,
    _postman_variable_scope: Option<String>,
}

pub fn read(path: &Path) -> Result<Export, Diagnostic> {
    let source = Source::read(path, &limits::DATA_SIZE)?;
    let unfit =
        |cause: &dyn std::fmt::Display| Diagnostic::error(format!("{} is no file of Postman: {cause}", shown(path)));
    let mut outline: Outline = serde_json::from_str(&source.text).map_err(|cause| unfit(&cause))?;
    if let Some(inner) = outline.environment.take() {
        outline = *inner;
    }
    match outline {
        Outline { collection: Some(collection), .. } => Ok(Export::Collection(collection)),
        Outline { item: Some(_), .. } => {
            serde_json::from_str(&source.text).map(Export::Collection).map_err(|cause| unfit(&cause))
        }
        Outline { values: Some(values), name, _postman_variable_scope: scope, .. } => {
            let (name, has_globals) = (name.unwrap_or_default(), scope.as_deref() == Some("globals"));
            Ok(Export::Environment(EnvironmentFile { path: path.to_owned(), name, has_globals, values }))
        }
        Outline { requests: Some(_), .. } => {
            Err(Diagnostic::error(format!("{} is a collection of Postman's format 1", shown(path)))
                .help("export it again as Collection v2.1"))
        }
        _ => Err(unfit(&"it has neither the `item` of a collection nor the `values` of an environment")),
    }
}

impl Hook {
    /// `None` if it is disabled or empty.
    pub fn text(&self) -> Option<String> {
        let text = match self.script.get("exec").unwrap_or(&self.script) {
            Value::Array(lines) => lines.iter().map(text_of).join("\n"),
            Value::String(text) => text.clone(),
            _ if self.script["src"].is_null() => return None,
            _ => format!("require({})", self.script["src"]),
        };
        (self.disabled != true && !text.trim().is_empty()).then_some(text)
    }
}

/// The entries of a list that are in use, each with its key.
pub fn enabled(list: &[Value]) -> impl Iterator<Item = (String, &Value)> {
    let in_use = list.iter().filter(|entry| entry["disabled"] != true && entry["enabled"] != false);
    in_use.map(|entry| (text_of(entry.get("key").unwrap_or(&entry["id"])), entry)).filter(|(key, _)| !key.is_empty())
}

pub fn items_of(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Empty for null.
pub fn text_of(written: &Value) -> String {
    if written.is_null() { String::new() } else { value::text(written).into_owned() }
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
