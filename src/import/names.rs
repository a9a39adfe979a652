//! Names for the variables and the files that an import makes.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

/// The built-in variables, and those that every shell sets.
const TAKEN: &str = "uuid random now timestamp env instance seamtest vault reply pwd";
const LONGEST_FILE_STEM: usize = 60;

/// No two that it gives are the same.
#[derive(Default)]
pub struct UniqueNames {
    given: HashSet<String>,
    /// By a stem, the last number that was added to it.
    numbers: HashMap<String, usize>,
}

impl UniqueNames {
    /// A name for a variable. It is `wanted` itself, if that can be one.
    pub fn like(&mut self, wanted: &str) -> String {
        let stem = wanted.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_");
        let is_usable = stem.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
            && !TAKEN.split(' ').contains(&stem.as_str());
        self.numbered(if is_usable { stem } else { format!("the_{stem}") }, "_")
    }

    /// `stem`, or else `stem` with the separator and a number.
    pub fn numbered(&mut self, stem: String, separator: &str) -> String {
        let last = self.numbers.entry(stem.clone()).or_insert(1);
        let numbered = std::iter::repeat_with(|| {
            *last += 1;
            format!("{stem}{separator}{last}")
        });
        [stem.clone()].into_iter().chain(numbered).find(|name| self.given.insert(name.clone())).unwrap_or_default()
    }
}

/// Its runs of letters and digits, in lower case.
pub fn words_of(text: &str, separator: &str) -> String {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).join(separator).to_lowercase()
}

/// Whatever `title` holds, this is one short part of a path.
pub fn file_stem(title: &str) -> String {
    let words = words_of(title, "-");
    let short = words[..words.floor_char_boundary(LONGEST_FILE_STEM)].trim_end_matches('-');
    if short.is_empty() { "unnamed" } else { short }.to_owned()
}
