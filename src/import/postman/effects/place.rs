//! Where a script reads a value: in the answer, or in a variable.

use crate::import::postman::variables::ANSWER;
use crate::value::{Path, Segment, Value};

/// Each level is held against all those above it.
const MOST_KEYS: usize = 64;

#[derive(Clone, PartialEq)]
pub enum PlaceRoot {
    Status,
    Duration,
    Text,
    Json,
    /// In lower case.
    Header(String),
    Variable(String),
}

/// A header or a variable that is not there is null. A member that is not there is missing.
#[derive(Clone, PartialEq)]
pub struct ValuePlace {
    pub root: PlaceRoot,
    keys: Vec<String>,
}

impl PlaceRoot {
    /// The variable that holds it for the steps after the request.
    pub fn variable(&self) -> String {
        match self {
            Self::Variable(name) => name.clone(),
            Self::Json => ANSWER.to_owned(),
            Self::Header(name) => format!("{ANSWER}_header_{name}"),
            other => format!("{ANSWER}_{}", other.source()),
        }
    }

    /// The part of the answer that `variable` holds, if it holds one.
    pub fn of_answer(variable: &str) -> Option<Self> {
        let header =
            variable.strip_prefix(&Self::Header(String::new()).variable()).map(|name| Self::Header(name.to_owned()));
        header.or([Self::Status, Self::Duration, Self::Text, Self::Json]
            .into_iter()
            .find(|root| root.variable() == variable))
    }

    fn source(&self) -> String {
        match self {
            Self::Status => "status".to_owned(),
            Self::Duration => "duration".to_owned(),
            Self::Text => "text".to_owned(),
            Self::Json => "json".to_owned(),
            Self::Header(name) => format!("headers.{name}"),
            Self::Variable(name) => name.clone(),
        }
    }
}

impl From<PlaceRoot> for ValuePlace {
    fn from(root: PlaceRoot) -> Self {
        Self { root, keys: Vec::new() }
    }
}

impl ValuePlace {
    pub fn variable(name: &str) -> Self {
        PlaceRoot::Variable(name.to_owned()).into()
    }

    /// `None` for a key that a placeholder cannot spell, or that lies too deep.
    pub fn member(&self, key: &str) -> Option<Self> {
        let has_members = matches!(self.root, PlaceRoot::Json | PlaceRoot::Variable(_));
        let is_spelt = !key.contains(['"', '\'', '\\', '{', '}', '\n']);
        (has_members && is_spelt && self.keys.len() < MOST_KEYS)
            .then(|| Self { root: self.root.clone(), keys: [&self.keys[..], &[key.to_owned()]].concat() })
    }

    pub fn is_member(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn is_of_answer(&self) -> bool {
        !matches!(self.root, PlaceRoot::Variable(_))
    }

    pub fn is_text(&self) -> bool {
        matches!(self.root, PlaceRoot::Text | PlaceRoot::Header(_))
    }

    /// As `$is` names it, if every answer gives it the same one.
    pub fn fixed_type(&self) -> Option<&'static str> {
        match self.root {
            PlaceRoot::Status | PlaceRoot::Duration => Some("number"),
            PlaceRoot::Text | PlaceRoot::Header(_) => Some("string"),
            PlaceRoot::Json | PlaceRoot::Variable(_) => None,
        }
    }

    pub fn is_never_null(&self) -> bool {
        !self.is_member() && !matches!(self.root, PlaceRoot::Header(_) | PlaceRoot::Variable(_))
    }

    pub fn is_below(&self, other: &Self) -> bool {
        self.root == other.root && self.keys.len() > other.keys.len() && self.keys.starts_with(&other.keys)
    }

    /// As a condition or a placeholder names it.
    pub fn name(&self) -> String {
        self.root.variable() + &self.way()
    }

    /// As a capture names it.
    pub fn source(&self) -> String {
        self.root.source() + &self.way()
    }

    pub fn json_path(&self) -> String {
        format!("${}", Path(self.keys.iter().cloned().map(Segment::Word).collect()))
    }

    fn way(&self) -> String {
        let is_plain = |key: &str| {
            !key.is_empty() && key.chars().all(|letter| letter.is_alphanumeric() || "_-$@".contains(letter))
        };
        self.keys
            .iter()
            .map(|key| if is_plain(key) { format!(".{key}") } else { format!(".[{}]", Value::from(key.as_str())) })
            .collect()
    }
}
