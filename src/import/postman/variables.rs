//! The variables of one collection. Postman's several scopes become one.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::dynamic;
use super::export::{enabled, text_of};
use crate::import::credentials::{MovedSecrets, is_name_of_secret, is_telling, telling_words, without_credentials};
use crate::import::names::{UniqueNames, words_of};
use crate::import::raw_json::has_key_with;
use crate::import::step::literal_value;
use crate::source::Diagnostic;
use crate::template::literal;
use crate::value::{Map, Value};

/// The variables that hold a part of the answer start with it.
pub const ANSWER: &str = "answer";

#[derive(Default)]
pub struct CollectionVariables {
    names: UniqueNames,
    /// By Postman's name, ours.
    renamed: HashMap<String, String>,
    /// By our name, the value as Postman has it.
    declared: IndexMap<String, Value>,
    credentials: HashSet<String>,
    /// Those that a script has set so far.
    written: HashSet<String>,
    /// Those that must be declared, since they are read where they may not have been set.
    needed: IndexSet<String>,
    /// Each after our name of its variable.
    given_texts: IndexSet<(String, String)>,
    /// Credentials that a test may have, each after a name for it.
    noted: IndexSet<(String, String)>,
    pub secrets: MovedSecrets,
    /// JavaScript's own names. One that is assigned without a declaration is there for later scripts.
    pub assigned_by_scripts: HashSet<String>,
}

pub enum TextPiece<'a> {
    Plain(&'a str),
    Variable(&'a str),
}

/// What a suite declares.
pub struct Declarations {
    pub variables: Map,
    pub secrets: Map,
    /// Those that nothing declares and no script sets.
    pub without_value: Vec<String>,
}

impl CollectionVariables {
    pub fn name(&mut self, theirs: &str) -> String {
        let new = || {
            let is_reserved = theirs.strip_prefix(ANSWER).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
            self.names.like(&if is_reserved { format!("the_{theirs}") } else { theirs.to_owned() })
        };
        self.renamed.entry(theirs.to_owned()).or_insert_with(new).clone()
    }

    /// For a variable that a script has of its own.
    pub fn local_name(&mut self, label: &str) -> String {
        self.name(&format!("local {label}"))
    }

    /// A later list outranks an earlier one.
    pub fn declare(&mut self, list: &[Value]) {
        for (theirs, entry) in enabled(list) {
            let name = self.name(&theirs);
            if entry["type"] == "secret" || is_name_of_secret(&theirs) {
                self.credentials.insert(name.clone());
            }
            self.declared.insert(name, entry["value"].clone());
        }
    }

    pub fn note_write(&mut self, theirs: &str) -> String {
        let name = self.name(theirs);
        self.written.insert(name.clone());
        // It is masked only if it is declared as a secret.
        self.needed.extend(is_name_of_secret(theirs).then(|| name.clone()));
        name
    }

    /// A script can ask for one that is not set, which is then null.
    pub fn note_read_by_script(&mut self, theirs: &str) -> String {
        let name = self.name(theirs);
        self.needed.insert(name.clone());
        name
    }

    /// Its value, if that is a text which no script has changed.
    pub fn fixed_text(&mut self, theirs: &str) -> Option<&str> {
        let name = self.name(theirs);
        self.declared.get(&name).filter(|_| !self.written.contains(&name))?.as_str()
    }

    /// Whether `text` has a variable whose value is known, and has one of `letters`.
    pub fn brings_any(&mut self, text: &str, letters: &[char]) -> bool {
        let brings = |piece| match piece {
            TextPiece::Variable(name) => self.fixed_text(name).is_some_and(|value| value.contains(letters)),
            TextPiece::Plain(_) => false,
        };
        pieces(text).unwrap_or_default().into_iter().any(brings)
    }

    pub fn is_written(&mut self, theirs: &str) -> bool {
        let name = self.name(theirs);
        self.written.contains(&name)
    }

    /// By our name.
    pub fn is_from_environment(&self, name: &str) -> bool {
        self.secrets.has(name) && !self.written.contains(name)
    }

    pub fn template(&mut self, text: &str) -> Result<String, Diagnostic> {
        let piece = |piece| match piece {
            TextPiece::Plain(text) => Ok(literal(text)),
            TextPiece::Variable(theirs) => self.placeholder(theirs, ""),
        };
        pieces(text)?.into_iter().map(piece).collect()
    }

    /// `filters` follow the name of a variable that is not dynamic.
    pub fn placeholder(&mut self, theirs: &str, filters: &str) -> Result<String, Diagnostic> {
        if let Some(dynamic) = theirs.strip_prefix('$') {
            let unknown = || Diagnostic::error(format!("the dynamic variable `{theirs}` has no counterpart"));
            return dynamic::template_for(dynamic).map(str::to_owned).ok_or_else(unknown);
        }
        let name = self.name(theirs);
        if !self.written.contains(&name) {
            self.needed.insert(name.clone());
        }
        Ok(format!("{{{{{name}{filters}}}}}"))
    }

    /// The template for a text that is a credential, or that is made of some. `label` names a new secret.
    pub fn credential(&mut self, label: &str, text: &str) -> Result<String, Diagnostic> {
        let mut template = String::new();
        let pieces = pieces(text)?;
        let is_alone = pieces.len() == 1;
        for piece in pieces {
            template += &match piece {
                TextPiece::Plain(text) if is_alone => self.secret(label, text),
                TextPiece::Plain(text) => {
                    telling_words(text).for_each(|word| self.note_credential(label, word));
                    literal(text)
                }
                TextPiece::Variable(theirs) => {
                    let name = self.name(theirs);
                    self.credentials.insert(name);
                    self.placeholder(theirs, "")?
                }
            };
        }
        Ok(template)
    }

    /// For a credential inside a longer text or a script. If it is telling, it gets a placeholder wherever a test has it.
    pub fn note_credential(&mut self, label: &str, text: &str) {
        self.noted.extend(is_telling(text).then(|| (label.to_owned(), text.to_owned())));
    }

    /// For a text that a script gives a variable, which a later request may send as its credential.
    pub fn note_given_text(&mut self, theirs: &str, text: &str) {
        let given = (is_telling(text) && !text.contains("{{")).then(|| (self.name(theirs), text.to_owned()));
        self.given_texts.extend(given);
    }

    /// A placeholder in the place of `text`.
    pub fn secret(&mut self, label: &str, text: &str) -> String {
        let name = self.secrets.name_of(text).cloned().unwrap_or_else(|| {
            // A variable of the collection that has this name keeps it.
            self.names.like(&format!("{}_literal", words_of(label, "_")))
        });
        self.secrets.add(&name, text);
        format!("{{{{{name}}}}}")
    }

    /// The values of a list of variables that are no credentials, by our names.
    pub fn plain_values(&mut self, list: &[Value]) -> Result<Map, Diagnostic> {
        let mut values = Map::new();
        for (theirs, entry) in enabled(list) {
            let name = self.name(&theirs);
            if entry["type"] == "secret" || is_name_of_secret(&theirs) {
                self.credentials.insert(name.clone());
            }
            if !self.moves_to_environment(&name, &entry["value"]) {
                values.insert(name, self.value(&entry["value"])?);
            }
        }
        Ok(values)
    }

    pub fn declarations(&mut self, is_in_a_test: impl Fn(&str) -> bool) -> Result<Declarations, Diagnostic> {
        let (mut variables, mut secrets) = (Map::new(), Map::new());
        for (name, written) in self.declared.clone() {
            if self.credentials.contains(&name) {
                // The parts of a credential are credentials too.
                self.credentials.extend(self.names_in(&written));
            }
        }
        for (name, written) in self.declared.clone() {
            if !self.moves_to_environment(&name, &written) {
                let group = if self.credentials.contains(&name) { &mut secrets } else { &mut variables };
                group.insert(name, self.value(&written)?);
            }
        }
        let sent = self.given_texts.iter().filter(|(name, _)| self.credentials.contains(name));
        let in_tests: Vec<_> = self.noted.iter().chain(sent).filter(|(_, text)| is_in_a_test(text)).cloned().collect();
        for (label, text) in in_tests {
            self.secret(&label, &text);
        }
        secrets.extend(self.secrets.declarations());
        let undeclared: Vec<_> = self
            .needed
            .iter()
            .filter(|name| !self.declared.contains_key(*name) && !secrets.contains_key(*name))
            .cloned()
            .collect();
        for name in &undeclared {
            let is_secret = self.credentials.contains(name) || is_name_of_secret(name);
            if is_secret { &mut secrets } else { &mut variables }.insert(name.clone(), Value::Null);
        }
        let without_value = undeclared.into_iter().filter(|name| !self.written.contains(name)).collect();
        Ok(Declarations { variables, secrets, without_value })
    }

    fn names_in(&self, written: &Value) -> Vec<String> {
        let ours =
            |piece| if let TextPiece::Variable(theirs) = piece { self.renamed.get(theirs).cloned() } else { None };
        pieces(written.as_str().unwrap_or_default()).unwrap_or_default().into_iter().filter_map(ours).collect()
    }

    fn moves_to_environment(&mut self, name: &str, written: &Value) -> bool {
        let text = text_of(written);
        let moves = self.credentials.contains(name) && !text.is_empty() && !text.contains("{{");
        if moves {
            self.secrets.add(name, &text);
        }
        moves
    }

    fn value(&mut self, written: &Value) -> Result<Value, Diagnostic> {
        Ok(match written.as_str() {
            Some(text) if text.contains("://") && !text.contains(char::is_whitespace) => {
                let url = self.template(text).unwrap_or_else(|_| literal(text));
                without_credentials(&url, |name, text| self.secret(name, text)).into()
            }
            // A value can be a script's source, with braces of any kind.
            Some(text) => self.template(text).unwrap_or_else(|_| literal(text)).into(),
            None if has_key_with(written, &["{{"]) => literal(&written.to_string()).into(),
            None => literal_value(written),
        })
    }
}

/// Double braces around anything but a name, as in `{{"a": 1}}`, are plain text.
pub fn pieces(text: &str) -> Result<Vec<TextPiece<'_>>, Diagnostic> {
    let (mut pieces, mut start, mut searched) = (Vec::new(), 0, 0);
    while let Some(end) = text[searched..].find("}}").map(|at| searched + at) {
        let opening = text[searched..end].rfind("{{").map(|at| searched + at);
        searched = end + 2;
        let Some(opening) = opening.filter(|opening| is_name(&text[opening + 2..end])) else { continue };
        if text[start..opening].rsplit_once("{{").is_some_and(|(_, outer)| is_name(outer)) {
            return Err(Diagnostic::error("a variable's name is made of another variable"));
        }
        pieces.extend((start < opening).then(|| TextPiece::Plain(&text[start..opening])));
        pieces.push(TextPiece::Variable(&text[opening + 2..end]));
        start = searched;
    }
    pieces.extend((start < text.len()).then(|| TextPiece::Plain(&text[start..])));
    Ok(pieces)
}

fn is_name(text: &str) -> bool {
    let is_of_a_name = |letter: char| letter.is_alphanumeric() || "$_-.: /@[]".contains(letter);
    !text.is_empty() && !text.starts_with(['@', '[']) && text.trim() == text && text.chars().all(is_of_a_name)
}
