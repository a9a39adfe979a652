//! Users' files as text, places in them, and problems that point at those places.

mod diagnostic;
mod write;

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Serialize};

pub use diagnostic::{BrokenRule, Diagnostic, did_you_mean, is_slip, listing, nearest};
pub use write::{is_stream, lock_for_change, write_file, write_file_with};

use crate::limits::Limit;

/// How much of a minified file's line a [`Location`] has. It is cut further once it has been masked.
const LONGEST_LINE: usize = 64 << 10;

static WORKING_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());

pub fn working_directory() -> &'static Path {
    &WORKING_DIRECTORY
}

/// A path as the user would type it from the working directory.
pub fn shown(path: &Path) -> String {
    match path.strip_prefix(working_directory()) {
        Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
        Ok(relative) => relative.display().to_string(),
        Err(_) => path.display().to_string(),
    }
}

pub struct Source {
    pub path: PathBuf,
    pub text: String,
    shown_path: OnceLock<String>,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            text: text.into(),
            shown_path: OnceLock::new(),
            line_starts: OnceLock::new(),
        })
    }

    /// Reads UTF-8, or what a byte order mark announces.
    pub fn read(path: &Path, limit: &Limit) -> Result<Arc<Self>, Diagnostic> {
        let unreadable = |cause: io::Error| Diagnostic::error(format!("cannot read {}: {cause}", shown(path)));
        let too_large = || {
            Diagnostic::error(format!("{} is larger than {limit}", shown(path))).help("split the file, or raise that")
        };
        let mut file = std::fs::File::open(path).map_err(unreadable)?.take(limit.get() as u64 + 1);
        if file.get_ref().metadata().map_err(unreadable)?.len() >= file.limit() {
            return Err(too_large());
        }
        let mut decoding = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let decoder = decoding.utf8_passthru(true).strip_bom(true).build_with_buffer(&mut file, [0; 1024]);
        let mut bytes = Vec::with_capacity(256);
        decoder.and_then(|mut decoder| decoder.read_to_end(&mut bytes)).map_err(unreadable)?;
        // A pipe has no size to go by.
        if file.limit() == 0 {
            return Err(too_large());
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self::new(path, text)),
            Err(invalid) => {
                let at = invalid.utf8_error().valid_up_to();
                let source = Self::new(path, String::from_utf8_lossy(invalid.as_bytes()));
                Err(source.span(at..at).error("this is not UTF-8 text").help("save the file as UTF-8"))
            }
        }
    }

    /// Its path as [`shown`] gives it. The evidence of each step has it.
    pub fn shown_path(&self) -> &str {
        self.shown_path.get_or_init(|| shown(&self.path))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.floor_char_boundary(range.end).max(start);
        Span { source: self.clone(), start: start as u32, end: end as u32 }
    }

    /// The number of the line that holds `offset`, and where that line starts.
    fn line_at(&self, offset: usize) -> (usize, usize) {
        let starts = self
            .line_starts
            .get_or_init(|| std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect());
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1])
    }
}

#[derive(Clone)]
pub struct Span {
    pub source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    /// A place for text that came from the command line and not from a file.
    pub fn of_argument(text: &str) -> Self {
        Source::new("(command line)", text).span(0..text.len())
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn line(&self) -> usize {
        self.source.line_at(self.start as usize).0
    }

    pub fn error(&self, message: impl fmt::Display) -> Diagnostic {
        Diagnostic::error(message).at(self)
    }

    /// The first occurrence of `text` inside this span, or else the whole span.
    pub fn narrowed_to(&self, text: &str) -> Self {
        let start = self.start as usize;
        match self.source.text[self.range()].find(text) {
            Some(at) => self.source.span(start + at..start + at + text.len()),
            None => self.clone(),
        }
    }

    pub fn location(&self) -> Location {
        let Range { start, end } = self.range();
        let (line, line_start) = self.source.line_at(start);
        let text = self.source.text[line_start..].lines().next().unwrap_or_default();
        let chars_before = |offset: usize| text[..(offset - line_start).min(text.len())].chars().count();
        Location {
            file: self.source.shown_path().to_owned(),
            line,
            column: chars_before(start) + 1,
            length: chars_before(end) - chars_before(start),
            text: text[..text.floor_char_boundary(LONGEST_LINE)].to_owned(),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.shown_path(), self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A span that no longer needs its file: what executions keep. `column` and `length` count characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub length: usize,
    pub text: String,
}
