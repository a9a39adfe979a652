//! The variables of one Hurl file.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::cursor::{HurlPiece, HurlText};
use crate::import::credentials::{MovedSecrets, is_name_of_secret, telling_words};
use crate::import::names::{UniqueNames, words_of};
use crate::template::literal;

#[derive(Default)]
pub struct FileVariables {
    names: UniqueNames,
    /// By Hurl's name, ours.
    renamed: HashMap<String, String>,
    written: HashSet<String>,
    /// By Hurl's name, the text that an option has given a variable.
    pub constants: HashMap<String, String>,
    /// Those that are used before the file sets them, so that Hurl gets them from its command line.
    pub inputs: IndexSet<String>,
    /// Those that are only asked about before the file sets them.
    pub optional: IndexSet<String>,
    pub secrets: MovedSecrets,
}

impl FileVariables {
    pub fn name(&mut self, theirs: &str) -> String {
        self.renamed.entry(theirs.to_owned()).or_insert_with(|| self.names.like(theirs)).clone()
    }

    pub fn new_name(&mut self, label: &str) -> String {
        self.names.like(label)
    }

    pub fn note_write(&mut self, theirs: &str) -> String {
        self.constants.remove(theirs);
        let name = self.name(theirs);
        self.written.insert(name.clone());
        name
    }

    pub fn note_question(&mut self, theirs: &str) -> String {
        let name = self.name(theirs);
        self.optional.extend((!self.written.contains(&name)).then(|| name.clone()));
        name
    }

    /// By our name. Hurl fails where such a variable has no value.
    pub fn note_need(&mut self, name: &str) {
        self.inputs.extend((!self.is_written(name)).then(|| name.to_owned()));
    }

    /// By our name.
    pub fn is_written(&self, name: &str) -> bool {
        self.written.contains(name)
    }

    /// For a key or an option, which cannot have a placeholder here. `None` if the text is not known at import.
    pub fn resolved(&self, text: &HurlText) -> Option<String> {
        let piece = |piece: &HurlPiece| match piece {
            HurlPiece::Plain(text) => Some(text.clone()),
            HurlPiece::Placeholder(name) => self.constants.get(name).cloned(),
        };
        text.0.iter().map(piece).collect()
    }

    pub fn template(&mut self, text: &HurlText) -> String {
        self.with_filters(text, "")
    }

    /// Hurl puts a value into a URL as it is.
    pub fn url(&mut self, text: &HurlText) -> String {
        let (first, rest) = text.0.split_at(text.0.len().min(1));
        self.template(&HurlText(first.to_vec())) + &self.with_filters(&HurlText(rest.to_vec()), " | raw")
    }

    /// `filters` follow each variable's name.
    pub fn with_filters(&mut self, text: &HurlText, filters: &str) -> String {
        let piece = |piece: &HurlPiece| match piece {
            HurlPiece::Plain(text) => literal(text),
            HurlPiece::Placeholder(function) if function == "newUuid" => "{{uuid}}".to_owned(),
            HurlPiece::Placeholder(function) if function == "newDate" => "{{now}}".to_owned(),
            HurlPiece::Placeholder(theirs) => {
                let name = self.name(theirs);
                self.note_need(&name);
                format!("{{{{{name}{filters}}}}}")
            }
        };
        text.0.iter().map(piece).collect()
    }

    /// For a value that stands under `name`. A credential that is written out becomes a secret.
    pub fn named_value(&mut self, name: &str, text: &HurlText) -> String {
        match text.as_plain() {
            _ if !is_name_of_secret(name) => {}
            Some(plain) if !plain.is_empty() => return self.secret(name, &plain),
            // The words get their placeholders when the test is written.
            _ => {
                let plain = text
                    .0
                    .iter()
                    .filter_map(|piece| if let HurlPiece::Plain(text) = piece { Some(text) } else { None });
                plain.flat_map(|text| telling_words(text)).for_each(|word| _ = self.secret(name, word));
            }
        }
        self.template(text)
    }

    /// A placeholder in the place of `text`. `label` names a new secret.
    pub fn secret(&mut self, label: &str, text: &str) -> String {
        let variable = self
            .secrets
            .name_of(text)
            .cloned()
            .unwrap_or_else(|| self.names.like(&format!("{}_literal", words_of(label, "_"))));
        self.secrets.add(&variable, text);
        format!("{{{{{variable}}}}}")
    }
}
