//! The pattern for one segment of a path, in which `{name}` and `*` stand for any text.

use std::fmt;

use crate::message::percent_decoded;

/// What a `*` means that does not end its path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum InnerStar {
    #[default]
    Wildcard,
    Literal,
}

#[derive(Clone, Debug)]
pub struct SegmentPattern {
    /// The decoded text before the first wildcard.
    start: String,
    wildcards: Vec<Wildcard>,
}

#[derive(Clone, Debug)]
struct Wildcard {
    /// `None` for `*`, which can stand for an empty text too.
    name: Option<String>,
    /// The decoded text up to the next wildcard.
    followed_by: String,
}

impl SegmentPattern {
    /// `written` is percent-encoded, which is how a `*` or a brace stays literal.
    pub fn parse(written: &str, is_last: bool, inner_star: InnerStar) -> Self {
        let mut texts = vec![String::new()];
        let mut names = Vec::new();
        let mut rest = written;
        while let Some(next) = rest.chars().next() {
            let is_star = next == '*' && (inner_star == InnerStar::Wildcard || is_last && rest == "*");
            let name = rest.strip_prefix('{').and_then(|open| open.split_once('}')).map(|(name, _)| name);
            if is_star || name.is_some() {
                names.push(name.map(str::to_owned));
                texts.push(String::new());
            } else if let Some(text) = texts.last_mut() {
                text.push(next);
            }
            rest = &rest[name.map_or(next.len_utf8(), |name| name.len() + 2)..];
        }
        let mut texts = texts.iter().map(|text| percent_decoded(text).into_owned());
        let start = texts.next().unwrap_or_default();
        Self {
            start,
            wildcards: names.into_iter().zip(texts).map(|(name, followed_by)| Wildcard { name, followed_by }).collect(),
        }
    }

    pub fn as_literal(&self) -> Option<&str> {
        self.wildcards.is_empty().then_some(&self.start)
    }

    pub fn ends_in_star(&self) -> bool {
        self.wildcards.last().is_some_and(|last| last.name.is_none() && last.followed_by.is_empty())
    }

    pub fn matches(&self, segment: &str) -> bool {
        self.as_literal().map_or_else(|| self.parts_of(segment).is_some(), |literal| literal == segment)
    }

    pub fn value_of<'a>(&self, name: &str, segment: &'a str) -> Option<&'a str> {
        let place = self.wildcards.iter().position(|wildcard| wildcard.name.as_deref() == Some(name))?;
        self.parts_of(segment)?.get(place).copied()
    }

    /// What each wildcard stands for. All but the last take as little as they can.
    fn parts_of<'a>(&self, segment: &'a str) -> Option<Vec<&'a str>> {
        let mut rest = segment.strip_prefix(&self.start)?;
        let mut parts = Vec::with_capacity(self.wildcards.len());
        for Wildcard { name, followed_by } in &self.wildcards {
            let least = if name.is_some() { rest.chars().next()?.len_utf8() } else { 0 };
            let is_last = parts.len() + 1 == self.wildcards.len();
            let more = if is_last {
                rest[least..].strip_suffix(followed_by)?.len()
            } else {
                rest[least..].find(followed_by)?
            };
            parts.push(&rest[..least + more]);
            rest = &rest[least + more + followed_by.len()..];
        }
        Some(parts)
    }

    /// Whether this was probably meant to match `segment`, although it does not.
    pub fn is_slip_for(&self, segment: &str) -> bool {
        let written = self.to_string().to_lowercase();
        let actual = segment.to_lowercase();
        // `/orders/7` and `/orders/8` are different on purpose.
        let are_numbers = [&written, &actual].iter().all(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
        let is_one_edit_away =
            written.len().abs_diff(actual.len()) <= 4 && strsim::osa_distance(&written, &actual) <= 1;
        let is_foreign_wildcard = self.start.starts_with([':', '<', '[', '(', '\\']) || self.start.contains(['*', '{']);
        let has_parameters = segment.split_once(';').is_some_and(|(name, _)| self.matches(name));
        is_one_edit_away && !are_numbers || is_foreign_wildcard || self.start == "." || has_parameters
    }
}

impl fmt::Display for SegmentPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.start)?;
        for Wildcard { name, followed_by } in &self.wildcards {
            match name {
                Some(name) => write!(f, "{{{name}}}{followed_by}")?,
                None => write!(f, "*{followed_by}")?,
            }
        }
        Ok(())
    }
}
