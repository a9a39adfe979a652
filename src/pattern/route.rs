use std::fmt;

use percent_encoding::{AsciiSet, utf8_percent_encode};

use crate::message::{Method, RequestHead, percent_decoded};
use crate::template::URL_COMPONENT;
use crate::value::Value;

/// So that looking a long path up by each of its starts stays cheap.
pub const MAX_FIXED_SEGMENTS: usize = 8;

/// The method and path of a request pattern. What is left out matches anything.
#[derive(Clone, Debug, Default)]
pub struct Route {
    pub method: Option<Method>,
    path: Option<RoutePath>,
}

#[derive(Clone, Debug)]
enum RoutePath {
    /// Compared with the whole decoded path.
    Exact(String),
    /// Compared piece by piece, so that an escaped slash stays inside its segment.
    Segments(Vec<Piece>),
}

#[derive(Clone, Debug)]
enum Piece {
    Literal(String),
    Named(String),
    /// A final `*`, after the start of a segment or none.
    Rest(String),
}

impl Route {
    pub fn any_path(method: Option<Method>) -> Self {
        Self { method, path: None }
    }

    pub fn exact(method: Option<Method>, decoded_path: impl Into<String>) -> Self {
        Self { method, path: Some(RoutePath::Exact(decoded_path.into())) }
    }

    /// Reads a percent-encoded path. `wildcards` gives `{name}` and a final `*` their meaning.
    pub fn parse(method: Option<Method>, path: &str, wildcards: bool) -> Self {
        let last = path.matches('/').count();
        let pieces = path.split('/').enumerate().map(|(index, piece)| {
            let name = piece.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            match (name, piece.strip_suffix('*').filter(|_| index == last)) {
                (Some(name), _) if wildcards => Piece::Named(name.to_owned()),
                (_, Some(start)) if wildcards => Piece::Rest(percent_decoded(start).into_owned()),
                _ => Piece::Literal(percent_decoded(piece).into_owned()),
            }
        });
        Self { method, path: Some(RoutePath::Segments(pieces.collect())) }
    }

    pub fn matches(&self, head: &RequestHead) -> bool {
        self.matches_method(head) && self.matches_path(head)
    }

    pub fn matches_method(&self, head: &RequestHead) -> bool {
        self.method.as_ref().is_none_or(|method| *method == head.method)
    }

    pub fn matches_path(&self, head: &RequestHead) -> bool {
        let pieces = match &self.path {
            None => return true,
            Some(RoutePath::Exact(path)) => return *path == head.path(),
            Some(RoutePath::Segments(pieces)) => pieces,
        };
        let mut segments = head.raw_path().split(['/']).map(percent_decoded);
        let each_fits = pieces.iter().all(|piece| match (piece, segments.next()) {
            (_, None) => false,
            (Piece::Literal(text), Some(segment)) => *text == segment,
            (Piece::Named(_), Some(segment)) => !segment.is_empty(),
            (Piece::Rest(start), Some(segment)) => segment.starts_with(start.as_str()),
        });
        each_fits && (segments.next().is_none() || matches!(pieces.last(), Some(Piece::Rest(_))))
    }

    /// What the decoded path of every match starts with, and whether that is all of it: a key to look fixtures up by.
    pub fn fixed_start(&self) -> (String, bool) {
        let literal = |piece: &Piece| if let Piece::Literal(text) = piece { Some(format!("{text}/")) } else { None };
        match &self.path {
            Some(RoutePath::Segments(pieces)) if !pieces.iter().all(|it| matches!(it, Piece::Literal(_))) => {
                let start: String = pieces.iter().map_while(literal).collect();
                (start.split_inclusive('/').take(MAX_FIXED_SEGMENTS).collect(), false)
            }
            _ => self.path().map_or((String::new(), false), |path| (path, true)),
        }
    }

    pub fn path(&self) -> Option<String> {
        let written = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Named(name) => format!("{{{name}}}"),
            Piece::Rest(start) => format!("{start}*"),
        };
        Some(match self.path.as_ref()? {
            RoutePath::Exact(path) => path.clone(),
            RoutePath::Segments(pieces) => pieces.iter().map(written).collect::<Vec<_>>().join("/"),
        })
    }

    /// `None` unless it is just one path.
    pub(super) fn encoded_path(&self) -> Option<String> {
        const IN_SEGMENT: &AsciiSet =
            &URL_COMPONENT.remove(b':').remove(b'@').remove(b',').remove(b'=').remove(b';').remove(b'+');
        let encoded = |piece: &Piece| match piece {
            Piece::Literal(text) => Some(utf8_percent_encode(text, IN_SEGMENT).to_string()),
            _ => None,
        };
        match self.path.as_ref()? {
            RoutePath::Exact(path) => Some(path.clone()),
            RoutePath::Segments(pieces) => Some(pieces.iter().map(encoded).collect::<Option<Vec<_>>>()?.join("/")),
        }
    }

    pub(super) fn segment(&self, name: &str, head: &RequestHead) -> Option<Value> {
        let Some(RoutePath::Segments(pieces)) = &self.path else { return None };
        let place = pieces.iter().position(|piece| matches!(piece, Piece::Named(known) if known == name))?;
        head.raw_path().split('/').nth(place).map(|segment| percent_decoded(segment).into())
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.method, self.path()) {
            (Some(method), Some(path)) => write!(f, "{method} {path}"),
            (Some(method), None) => write!(f, "any {method}"),
            (None, Some(path)) => f.write_str(&path),
            (None, None) => f.write_str("any call"),
        }
    }
}
