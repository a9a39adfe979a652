//! Rewords a file for protox: an edition becomes proto2 with its features left as options, and option values that no
//! message depends on are emptied. Each edit is kept, so that a problem points at what the user wrote.

use std::ops::Range;
use std::sync::Arc;

use super::tokens::{Token, tokens};
use crate::schema::features::EDITIONS;
use crate::source::{Diagnostic, Source, Span};

/// The parser recurses for each level. protoc itself stops at 32.
const MAX_NESTING: usize = 48;

pub struct Rewritten {
    pub text: String,
    pub edition: Option<i32>,
    source: Arc<Source>,
    /// In order, and without overlaps.
    edits: Vec<Edit>,
}

struct Edit {
    range: Range<usize>,
    replacement: String,
}

impl Rewritten {
    pub fn of(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let mut rewritten = Self { text: String::new(), edition: None, source: source.clone(), edits: Vec::new() };
        rewritten.reword(&tokens(&source.text))?;
        rewritten.edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        rewritten.edits.dedup_by(|later, earlier| later.range.start < earlier.range.end);
        let mut copied = 0;
        for edit in &rewritten.edits {
            rewritten.text += &source.text[copied..edit.range.start];
            rewritten.text += &edit.replacement;
            copied = edit.range.end;
        }
        rewritten.text += &source.text[copied..];
        Ok(rewritten)
    }

    /// In the user's file, for a range of the rewritten text.
    pub fn span(&self, range: Range<usize>) -> Span {
        let [start, end] = [range.start, range.end].map(|at| self.source.text.floor_char_boundary(self.original(at)));
        self.source.span(start..end.max(start))
    }

    fn original(&self, offset: usize) -> usize {
        let mut left = offset;
        let mut copied = 0;
        for Edit { range, replacement } in &self.edits {
            let unchanged = range.start - copied;
            if left < unchanged + replacement.len() {
                return copied + left.min(unchanged);
            }
            left -= unchanged + replacement.len();
            copied = range.end;
        }
        copied + left
    }

    fn replace(&mut self, tokens: &[Token], replacement: impl Into<String>) {
        if let (Some(first), Some(last)) = (tokens.first(), tokens.last()) {
            self.edits.push(Edit { range: first.start..last.range().end, replacement: replacement.into() });
        }
    }

    fn error(&self, token: Token, message: impl std::fmt::Display) -> Diagnostic {
        self.source.span(token.range()).error(message)
    }

    fn reword(&mut self, mut rest: &[Token]) -> Result<(), Diagnostic> {
        // The keyword of each block that is open.
        let mut blocks = Vec::new();
        while !rest.is_empty() {
            let length = self.empty_option_values(rest)?;
            let (whole, after) = rest.split_at(length);
            let statement = self.without_visibility(whole);
            if statement[0].text == "edition" && blocks.is_empty() {
                self.read_edition(statement)?;
            } else {
                self.reword_statement(statement, blocks.last().copied())?;
            }
            match whole[length - 1].text {
                "{" if blocks.len() == MAX_NESTING => return Err(self.error(whole[0], "this is nested too deeply")),
                "{" => blocks.push(statement[0].text),
                "}" => blocks.truncate(blocks.len().saturating_sub(1)),
                _ => {}
            }
            rest = after;
        }
        Ok(())
    }

    /// Goes through the first statement, or the head of a block, and gives its length.
    fn empty_option_values(&mut self, tokens: &[Token]) -> Result<usize, Diagnostic> {
        let mut at = 0;
        while at < tokens.len() {
            let length = match tokens[at..] {
                [Token { text: ";" | "{" | "}", .. }, ..] => return Ok(at + 1),
                [name, Token { text: "=", .. }, open @ Token { text: "{", .. }, ..] => {
                    let value = braced(&tokens[at + 2..]).ok_or_else(|| self.error(open, "this is never closed"))?;
                    if name.text != "features" {
                        self.replace(value, "0");
                    }
                    2 + value.len()
                }
                [name, Token { text: "=", .. }, Token { text: "-", .. }, value, ..]
                    if name.text == ")" && value.is_name() =>
                {
                    self.replace(&tokens[at + 2..at + 4], "0");
                    4
                }
                _ => 1,
            };
            at += length;
        }
        Ok(tokens.len())
    }

    fn without_visibility<'t, 'a>(&mut self, statement: &'t [Token<'a>]) -> &'t [Token<'a>] {
        match statement {
            [Token { text: "export" | "local", .. }, Token { text: "message" | "enum", .. }, name, ..]
                if self.edition.is_some() && name.is_name() =>
            {
                self.replace(&statement[..1], "");
                &statement[1..]
            }
            _ => statement,
        }
    }

    fn read_edition(&mut self, statement: &[Token]) -> Result<(), Diagnostic> {
        let [_, Token { text: "=", .. }, year, ..] = statement else {
            return Err(self.error(statement[0], r#"write it like edition = "2023";"#));
        };
        let known = EDITIONS.iter().find(|(name, _)| *name == year.text.trim_matches(['"', '\'']));
        let (_, number) = known.ok_or_else(|| self.error(*year, "the edition is neither 2023 nor 2024"))?;
        self.edition = Some(*number);
        self.replace(&statement[..3], r#"syntax = "proto2""#);
        Ok(())
    }

    fn reword_statement(&mut self, statement: &[Token], block: Option<&str>) -> Result<(), Diagnostic> {
        let first = statement[0];
        let holds_fields = matches!(block, Some("message" | "extend"));
        match (first.text, statement.get(1).map_or("", |second| second.text)) {
            ("extensions", second) if second.starts_with(|letter: char| letter.is_ascii_digit()) => {
                let options = statement.iter().position(|token| token.text == "[");
                if let (Some(start), [.., Token { text: "]", .. }, _]) = (options, statement) {
                    self.replace(&statement[start..statement.len() - 1], "");
                }
            }
            _ if self.edition.is_none() => {}
            // Such a file can only declare options.
            ("import", "option") if block.is_none() => self.replace(statement, ""),
            ("reserved", _) if statement.get(1).is_some_and(|second| second.is_name()) => {
                for name in statement[1..].iter().filter(|token| token.is_name()) {
                    self.replace(&[*name], format!("\"{}\"", name.text));
                }
            }
            ("optional" | "required", _) if holds_fields => {
                let problem = format!("an edition has no `{}`; set `features.field_presence`", first.text);
                return Err(self.error(first, problem));
            }
            ("map", "<") | ("message" | "enum" | "oneof" | "extend" | "option" | "reserved" | "repeated", _) => {}
            _ if holds_fields && (first.is_name() || first.text == ".") => {
                self.edits.push(Edit { range: first.start..first.start, replacement: "optional ".to_owned() });
            }
            _ => {}
        }
        Ok(())
    }
}

/// From the opening brace that `tokens` starts with to the one that closes it.
fn braced<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "{" => depth += 1,
            "}" if depth == 1 => return Some(&tokens[..=at]),
            "}" => depth -= 1,
            _ => {}
        }
    }
    None
}
