//! The small pieces of Hurl's syntax: lines, comments, and texts with placeholders.

use std::sync::Arc;

use crate::source::{Diagnostic, Source};

/// A text as it is written.
#[derive(Clone, Default, PartialEq)]
pub struct HurlText(pub Vec<HurlPiece>);

#[derive(Clone, PartialEq)]
pub enum HurlPiece {
    Plain(String),
    /// The name of a variable or a function.
    Placeholder(String),
}

#[derive(Clone)]
pub struct HurlCursor<'a> {
    source: &'a Arc<Source>,
    pub rest: &'a str,
}

impl HurlText {
    pub fn plain(text: &str) -> Self {
        Self(vec![HurlPiece::Plain(text.to_owned())])
    }

    /// For a text that has placeholders and no escapes.
    pub fn with_placeholders(text: &str) -> Self {
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some((before, after)) = rest.split_once("{{")
            && let Some((name, after)) = after.split_once("}}")
        {
            let braces = name.len() - name.trim_start_matches('{').len();
            pieces.extend((before.len() + braces > 0).then(|| HurlPiece::Plain(before.to_owned() + &name[..braces])));
            pieces.push(HurlPiece::Placeholder(name[braces..].trim().to_owned()));
            rest = after;
        }
        pieces.extend((!rest.is_empty()).then(|| HurlPiece::Plain(rest.to_owned())));
        Self(pieces)
    }

    /// `None` if it has a placeholder.
    pub fn as_plain(&self) -> Option<String> {
        self.0.iter().map(|piece| if let HurlPiece::Plain(text) = piece { Some(text.as_str()) } else { None }).collect()
    }

    /// At the first `separator`.
    pub fn split_once(&self, separator: char) -> Option<(Self, Self)> {
        self.0.iter().enumerate().find_map(|(place, piece)| {
            let HurlPiece::Plain(text) = piece else { return None };
            let piece_of = |text: &str| Vec::from_iter((!text.is_empty()).then(|| HurlPiece::Plain(text.to_owned())));
            let (before, after) = text.split_once(separator)?;
            Some((
                Self([&self.0[..place], &piece_of(before)].concat()),
                Self([&piece_of(after), &self.0[place + 1..]].concat()),
            ))
        })
    }

    fn push(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(HurlPiece::Plain(last)) => *last += text,
            _ => self.0.push(HurlPiece::Plain(text.to_owned())),
        }
    }
}

impl<'a> HurlCursor<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self { source, rest: &source.text }
    }

    pub fn error(&self, message: &str) -> Diagnostic {
        let at = self.source.text.len() - self.rest.len();
        self.source.span(at..at + self.line().len()).error(format!("this is not valid Hurl: {message}"))
    }

    pub fn line_number(&self) -> usize {
        let at = self.source.text.len() - self.rest.len();
        self.source.span(at..at).line()
    }

    /// What is left of the current line.
    pub fn line(&self) -> &'a str {
        self.rest.lines().next().unwrap_or_default()
    }

    pub fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    pub fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
    }

    /// Passes over empty lines and comments. Gives whether anything is left.
    pub fn next_line(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest[self.line().len()..].trim_start();
        }
        !self.rest.is_empty()
    }

    pub fn is_at_end_of_line(&mut self) -> bool {
        self.skip_spaces();
        self.rest.is_empty() || self.rest.starts_with(['#', '\r', '\n'])
    }

    pub fn eat(&mut self, start: &str) -> bool {
        self.skip_spaces();
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    /// Up to the next space or comment.
    pub fn word(&mut self) -> &'a str {
        self.skip_spaces();
        self.take(self.rest.find(|letter: char| letter.is_whitespace() || letter == '#').unwrap_or(self.rest.len()))
    }

    /// Up to one of `ends`, or the end of the line. Spaces before that are left out, unless the text `is_quoted`.
    pub fn text(&mut self, ends: &[char], is_quoted: bool) -> Result<HurlText, Diagnostic> {
        let mut text = HurlText::default();
        while let Some(letter) =
            self.rest.chars().next().filter(|letter| !ends.contains(letter) && !"\r\n".contains(*letter))
        {
            let spaces = self.rest.len() - self.rest.trim_start_matches([' ', '\t']).len();
            match letter {
                _ if spaces > 0 => {
                    let run = self.take(spaces);
                    if is_quoted || !(self.is_at_end_of_line() || self.rest.starts_with(ends)) {
                        text.push(run);
                    }
                }
                '\\' => text.push(&self.escaped()?.to_string()),
                '{' if self.rest.starts_with("{{") && !self.rest.starts_with("{{{") => {
                    let length = self.line().find("}}").ok_or_else(|| self.error("this `{{` is never closed"))?;
                    text.0.push(HurlPiece::Placeholder(self.take(length + 2)[2..length].trim().to_owned()));
                }
                _ => text.push(self.take(letter.len_utf8())),
            }
        }
        Ok(text)
    }

    /// A text between two of `quote`, if one comes next.
    pub fn quoted(&mut self, quote: char) -> Result<Option<HurlText>, Diagnostic> {
        if !self.eat(&quote.to_string()) {
            return Ok(None);
        }
        let text = self.text(&[quote], true)?;
        if self.eat(&quote.to_string()) { Ok(Some(text)) } else { Err(self.error("a quote is never closed")) }
    }

    /// What stands before `end`, which is passed too. It may be on a later line.
    pub fn until(&mut self, end: &str) -> Result<&'a str, Diagnostic> {
        let length = self.rest.find(end).ok_or_else(|| self.error(&format!("the closing {end} is missing")))?;
        Ok(&self.take(length + end.len())[..length])
    }

    fn escaped(&mut self) -> Result<char, Diagnostic> {
        let unknown = self.error("this escape is not known");
        self.take(1);
        if self.rest.starts_with("u{") {
            let digits = &self.until("}")?[2..];
            return u32::from_str_radix(digits, 16).ok().and_then(char::from_u32).ok_or(unknown);
        }
        let letter = self.rest.chars().next().unwrap_or_default();
        self.take(letter.len_utf8());
        let named = "ntrbf".chars().zip("\n\t\r\u{8}\u{c}".chars()).find(|(name, _)| *name == letter);
        named
            .map(|(_, meant)| meant)
            .or((letter.is_ascii_punctuation() || letter == ' ').then_some(letter))
            .ok_or(unknown)
    }
}
