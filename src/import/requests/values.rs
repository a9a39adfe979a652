//! Decides what each value of a request becomes: a capture from an earlier answer, a secret, or plain text.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use serde_json::json;

use super::seen::AROUND_VARIABLE;
use crate::import::credentials::{SHORTEST_TELLING, is_name_of_secret, is_telling};
use crate::import::names::{UniqueNames, words_of};
use crate::template::literal;
use crate::value::{self, Value};

#[derive(Default)]
pub struct KnownValues {
    /// Those that an answer gave before any request had them.
    given: HashMap<String, GivenValue>,
    sent: HashSet<String>,
    names: UniqueNames,
    /// By their text, the names of the variables.
    pub secrets: IndexMap<String, String>,
    /// Each with its step's place and its name.
    pub captures: Vec<(usize, String, Value)>,
}

struct GivenValue {
    step: usize,
    source: String,
    key: String,
    is_text: bool,
    /// Set once it is captured.
    variable: Option<String>,
}

impl KnownValues {
    /// `source` is written as a capture's is.
    pub fn learn(&mut self, step: usize, source: &str, key: &str, given: &Value) {
        match given {
            Value::Object(members) => {
                for (key, member) in members {
                    let is_plain = key.starts_with(char::is_alphabetic)
                        && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
                    let below = if is_plain { format!(".{key}") } else { format!("[{}]", Value::from(key.as_str())) };
                    self.learn(step, &format!("{source}{below}"), key, member);
                }
            }
            Value::Array(items) => {
                for (place, item) in items.iter().enumerate() {
                    self.learn(step, &format!("{source}[{place}]"), key, item);
                }
            }
            Value::String(_) | Value::Number(_) => {
                let text = value::text(given);
                let is_worth_keeping =
                    is_telling(&text) || !text.is_empty() && (is_name_of_id(key) || is_name_of_secret(key));
                if is_worth_keeping && !self.sent.contains(&*text) && !source.contains("{{") {
                    let new = || GivenValue {
                        step,
                        source: source.to_owned(),
                        key: key.to_owned(),
                        is_text: given.is_string(),
                        variable: None,
                    };
                    self.given.entry(text.into_owned()).or_insert_with(new);
                }
            }
            _ => {}
        }
    }

    /// A template for `text`, which a request has under `key`.
    pub fn template(&mut self, key: &str, text: &str) -> String {
        self.variable(key, text).map_or_else(|| plain(text), |name| format!("{{{{{name}}}}}"))
    }

    pub fn in_json(&mut self, key: &str, sent: &Value) -> Value {
        match sent {
            Value::Object(members) => members.iter().map(|(key, member)| (key, self.in_json(key, member))).collect(),
            Value::Array(items) => items.iter().map(|item| self.in_json(key, item)).collect(),
            // A whole placeholder has the type of its value.
            Value::String(text) if self.given.get(text).is_some_and(|given| !given.is_text) => {
                self.variable(key, text).map_or_else(|| plain(text), |name| format!("{{{{{name} | json}}}}")).into()
            }
            Value::String(text) => self.template(key, text).into(),
            Value::Number(number) => self
                .variable(key, &number.to_string())
                .map_or(sent.clone(), |name| format!("{{{{{name} | number}}}}").into()),
            _ => sent.clone(),
        }
    }

    /// `None` for a value that stays as it is.
    pub fn variable(&mut self, key: &str, text: &str) -> Option<String> {
        let is_secret = is_name_of_secret(key);
        if self.given.contains_key(text) && (is_telling(text) || is_secret || is_name_of_id(key)) {
            return self.capture(text, is_secret);
        }
        self.sent.insert(text.to_owned());
        if is_secret && !text.is_empty() && !text.contains(&*AROUND_VARIABLE) && !self.secrets.contains_key(text) {
            let name = self.new_name(key);
            self.secrets.insert(text.to_owned(), name);
        }
        self.secrets.get(text).filter(|_| is_secret || text.len() >= SHORTEST_TELLING).cloned()
    }

    /// It is like `key`, and no other variable has it.
    pub fn new_name(&mut self, key: &str) -> String {
        self.names.like(&words_of(key, "_"))
    }

    /// Each with the place of the step that captures it, and its name.
    pub fn captured_values(&self) -> Vec<(usize, String, Value)> {
        let captured = |(text, given): (&String, &GivenValue)| {
            let number = value::scalar_in(text).filter(|_| !given.is_text);
            Some((given.step, given.variable.clone()?, number.unwrap_or(text.as_str().into())))
        };
        let mut values: Vec<_> = self.given.iter().filter_map(captured).collect();
        values.sort_by(|(_, left, _), (_, right, _)| left.cmp(right));
        values
    }

    fn capture(&mut self, text: &str, is_secret: bool) -> Option<String> {
        let mut given = self.given.remove(text)?;
        if given.variable.is_none() {
            let name = self.new_name(&given.key);
            let from = given
                .source
                .strip_prefix("$.")
                .filter(|path| !path.contains('"'))
                .map_or(given.source.clone(), |path| format!("json.{path}"));
            let capture = if is_secret || is_name_of_secret(&given.key) {
                json!({"from": from, "secret": true})
            } else {
                from.into()
            };
            self.captures.push((given.step, name.clone(), capture));
            given.variable = Some(name);
        }
        self.given.entry(text.to_owned()).or_insert(given).variable.clone()
    }
}

/// As a template that gives this text, with the environment variables that a command has used.
pub fn plain(text: &str) -> String {
    with_filters(text, "")
}

/// The same, with `filters` after each variable's name.
pub fn with_filters(text: &str, filters: &str) -> String {
    let pieces = text.split(&*AROUND_VARIABLE).zip([false, true].into_iter().cycle());
    pieces
        .map(|(piece, is_name)| if is_name { format!("{{{{env.{piece}{filters}}}}}") } else { literal(piece) })
        .collect()
}

pub fn is_name_of_id(key: &str) -> bool {
    ["id", "slug", "uuid"].contains(&key)
        || ["_id", "-id", "Id", "ID", "_ids", "Ids"].iter().any(|end| key.ends_with(end))
}
