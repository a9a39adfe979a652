//! Reads one `.proto` file. protox parses it, after `rewrite` has put what protox lacks into words that it knows.

mod options;
mod rewrite;
mod tokens;

use std::fmt::Display;
use std::sync::Arc;

use miette::Diagnostic as _;
use prost_reflect::prost_types::source_code_info::Location;
use rewrite::Rewritten;

use super::file::ProtoFile;
use crate::source::{Diagnostic, Source, Span};

/// Where each declaration is in the user's file.
pub struct Places {
    rewritten: Rewritten,
    locations: Vec<Location>,
}

pub fn refusal(cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("the proto does not compile: {cause}"))
}

pub fn parse(name: &str, source: &Arc<Source>) -> Result<(ProtoFile, Places), Diagnostic> {
    let rewritten =
        Rewritten::of(source).map_err(|problem| Diagnostic { span: problem.span, ..refusal(problem.message) })?;
    let mut descriptor = protox_parse::parse(name, &rewritten.text).map_err(|error| {
        let label = error.labels().and_then(Iterator::last);
        let range = label.map_or(0..0, |label| label.offset()..label.offset() + label.len());
        Diagnostic { help: error.help().map(|help| help.to_string()), ..refusal(&error).at(&rewritten.span(range)) }
    })?;
    let locations = descriptor.source_code_info.take().unwrap_or_default().location;
    let mut file = ProtoFile { edition: rewritten.edition, ..descriptor.into() };
    let places = Places { rewritten, locations };
    options::interpret(&mut file).map_err(|flaw| refusal(flaw.message).at(&places.span_of(&flaw.path)))?;
    Ok((file, places))
}

impl Places {
    /// Of the declaration at `path`, or else of the nearest one around it.
    pub fn span_of(&self, path: &[i32]) -> Span {
        let at = |length: usize| self.locations.iter().find(|location| location.path == path[..length]);
        let range = match (1..=path.len()).rev().find_map(at).map(|location| location.span.as_slice()) {
            Some(&[line, start, end]) => self.offset(line, start)..self.offset(line, end),
            Some(&[line, start, last_line, end]) => self.offset(line, start)..self.offset(last_line, end),
            _ => 0..0,
        };
        self.rewritten.span(range)
    }

    fn offset(&self, line: i32, column: i32) -> usize {
        let lines_before = self.rewritten.text.split_inclusive('\n').take(line as usize);
        lines_before.map(str::len).sum::<usize>() + column as usize
    }
}
