//! Finds credentials, and keeps them out of the written files.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use indexmap::IndexMap;
use itertools::Itertools;
use regex::{Captures, Regex};

use super::names::{UniqueNames, words_of};
use crate::mask::is_credential;
use crate::value::{Map, Value};

const ENDS_OF_SECRET_NAMES: &str = "token secret password passwd pwd apikey accesskey secretkey privatekey \
    subscriptionkey signature credential sessionid auth";
/// A shorter value could come twice by chance.
pub const SHORTEST_TELLING: usize = 8;

/// A login's password, or a parameter of a query.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static VALUE_IN_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(://[^/?#:]*:)([^/?#]+)(@)|([?&]([\w.-]+)=)([^&#]+)").unwrap());

pub fn is_name_of_secret(name: &str) -> bool {
    let letters = words_of(name, "");
    is_credential(name)
        || ["key", "sig", "pass"].contains(&&*letters)
        || ENDS_OF_SECRET_NAMES.split_whitespace().any(|end| letters.ends_with(end))
}

/// In a body that somebody wrote, a bare `key` names a record more often than it opens a door.
pub fn is_name_of_secret_member(name: &str) -> bool {
    !name.eq_ignore_ascii_case("key") && is_name_of_secret(name)
}

/// Whether it is unlikely to stand anywhere by chance.
pub fn is_telling(text: &str) -> bool {
    (SHORTEST_TELLING..=8192).contains(&text.len())
        && text.contains(|letter: char| letter.is_ascii_digit())
        && !text.contains(' ')
}

/// For a text beside a variable in a credential, such as `sid=a1b2c3d4; lang=`: the words that may be secret.
pub fn telling_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| letter.is_whitespace() || ";,&=:".contains(letter)).filter(|word| is_telling(word))
}

/// Takes the password and the keys out of the template of a URL. `replace` gets the name and the text of each.
pub fn without_credentials(url: &str, mut replace: impl FnMut(&str, &str) -> String) -> String {
    let change = |found: &Captures| {
        let group = |number| found.get(number).map_or("", |group| group.as_str());
        let (before, name, text) =
            if found.get(1).is_some() { (group(1), "password", group(2)) } else { (group(4), group(5), group(6)) };
        if text.contains("{{") || !is_name_of_secret(name) {
            return group(0).to_owned();
        }
        format!("{before}{}{}", replace(name, text), group(3))
    };
    VALUE_IN_URL.replace_all(url, change).into_owned()
}

/// The secrets of a suite or a test whose values were in the source, and now come from environment variables.
#[derive(Default)]
pub struct MovedSecrets {
    /// By a value, the first variable that had it.
    by_text: IndexMap<String, String>,
    /// By the name of a variable, that of its environment variable.
    sources: IndexMap<String, String>,
    source_names: UniqueNames,
}

impl MovedSecrets {
    pub fn name_of(&self, text: &str) -> Option<&String> {
        self.by_text.get(text)
    }

    pub fn add(&mut self, name: &str, text: &str) {
        self.by_text.entry(text.to_owned()).or_insert_with(|| name.to_owned());
        if !self.sources.contains_key(name) {
            self.sources.insert(name.to_owned(), self.source_names.numbered(words_of(name, "_").to_uppercase(), "_"));
        }
    }

    /// Each has a default, so that the tests which need no credential can run without them.
    pub fn declarations(&self) -> Map {
        let declaration = |source| Value::from(format!("{{{{env.{source} | default: ''}}}}"));
        self.sources.iter().map(|(name, source)| (name.clone(), declaration(source))).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.sources.contains_key(name)
    }

    pub fn note(&self) -> Option<String> {
        let sources = self.sources.values().join(", ");
        (!sources.is_empty()).then(|| format!("its credentials come from the environment: set {sources}"))
    }

    /// A word such as `password` can be a secret and a part of a path, so only the telling ones are looked for.
    pub fn embedded(&self) -> EmbeddedSecrets {
        EmbeddedSecrets::new(self.by_text.iter().filter(|(text, _)| is_telling(text)))
    }
}

/// Finds known secrets inside longer texts.
pub struct EmbeddedSecrets {
    search: Option<AhoCorasick>,
    placeholders: Vec<String>,
}

impl EmbeddedSecrets {
    /// Each is a value and the name of its variable.
    pub fn new<'a>(secrets: impl Iterator<Item = (&'a String, &'a String)>) -> Self {
        let (texts, placeholders): (Vec<_>, _) = secrets.map(|(text, name)| (text, format!("{{{{{name}}}}}"))).unzip();
        Self { search: AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts).ok(), placeholders }
    }

    /// A placeholder stays as it is, and so does the source of a capture.
    pub fn replace_in(&self, part: &mut Value) {
        match (part, &self.search) {
            (Value::String(text), Some(search)) if search.is_match(text.as_str()) => {
                let replace = |piece: &str| {
                    let (outside, placeholder) = piece.split_at(piece.find("{{").unwrap_or(piece.len()));
                    search.replace_all(outside, &self.placeholders) + placeholder
                };
                *text = text.split("}}").map(replace).join("}}");
            }
            (Value::Array(items), _) => items.iter_mut().for_each(|item| self.replace_in(item)),
            (Value::Object(members), _) => {
                members.iter_mut().filter(|(key, _)| *key != "capture").for_each(|(_, member)| self.replace_in(member))
            }
            _ => {}
        }
    }
}
