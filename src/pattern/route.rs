use std::fmt;

use itertools::Itertools;
use percent_encoding::{AsciiSet, utf8_percent_encode};

use super::segment::{InnerStar, SegmentPattern};
use crate::message::{Method, RequestHead, percent_decoded};
use crate::template::{URL_COMPONENT, escape_wildcards};
use crate::value::Value;

/// So that looking a long path up by each of its starts stays cheap.
pub const MAX_FIXED_SEGMENTS: usize = 8;

/// The method and path of a request pattern. What is left out matches anything.
#[derive(Clone, Debug, Default)]
pub struct Route {
    pub method: Option<Method>,
    path: Option<RoutePath>,
    /// A path without wildcards as it was written. Most calls spell it the same, and need no further look.
    as_written: Option<Box<str>>,
}

#[derive(Clone, Debug)]
enum RoutePath {
    /// Compared with the whole decoded path.
    Exact(String),
    /// Compared segment by segment, so that an escaped slash stays inside its segment. A final `*` takes any more.
    Segments(Vec<SegmentPattern>),
}

impl Route {
    pub fn any_path(method: Option<Method>) -> Self {
        Self { method, ..Self::default() }
    }

    pub fn exact(method: Option<Method>, decoded_path: impl Into<String>) -> Self {
        Self { method, path: Some(RoutePath::Exact(decoded_path.into())), as_written: None }
    }

    /// Reads a percent-encoded path, which can hold `{name}` and `*`.
    pub fn parse(method: Option<Method>, path: &str, inner_star: InnerStar) -> Self {
        let last = path.matches('/').count();
        let segment = |(index, written)| SegmentPattern::parse(written, index == last, inner_star);
        let patterns: Vec<_> = path.split('/').enumerate().map(segment).collect();
        let as_written = patterns.iter().all(|pattern| pattern.as_literal().is_some()).then(|| path.into());
        Self { method, path: Some(RoutePath::Segments(patterns)), as_written }
    }

    pub fn matches(&self, head: &RequestHead) -> bool {
        self.matches_method(head) && self.matches_path(head)
    }

    pub fn matches_method(&self, head: &RequestHead) -> bool {
        self.method.as_ref().is_none_or(|method| *method == head.method)
    }

    pub fn matches_path(&self, head: &RequestHead) -> bool {
        let patterns = match &self.path {
            None => return true,
            Some(_) if self.as_written.as_deref() == Some(head.raw_path()) => return true,
            Some(RoutePath::Exact(path)) => return *path == head.path(),
            Some(RoutePath::Segments(patterns)) => patterns,
        };
        let mut segments = head.raw_path().split(['/']).map(percent_decoded);
        let each_fits = patterns.iter().all(|pattern| segments.next().is_some_and(|segment| pattern.matches(&segment)));
        each_fits && (segments.next().is_none() || patterns.last().is_some_and(SegmentPattern::ends_in_star))
    }

    /// Whether a request that does not match differs in one slip: a letter, a slash, or another tool's wildcard.
    pub fn is_one_slip_from(&self, head: &RequestHead) -> bool {
        let Some(written) = self.path().filter(|_| self.matches_method(head) && !self.matches_path(head)) else {
            return false;
        };
        let patterns = match &self.path {
            Some(RoutePath::Segments(patterns)) => patterns.clone(),
            _ => written
                .split('/')
                .map(|text| SegmentPattern::parse(&escape_wildcards(text), false, InnerStar::Literal))
                .collect(),
        };
        let patterns: Vec<_> = patterns.iter().filter(|pattern| pattern.as_literal() != Some("")).collect();
        let path = head.path();
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let takes_more = patterns.last().is_some_and(|last| last.ends_in_star());
        let lacks_only_the_rest = takes_more && written.ends_with("/*") && segments.len() + 1 == patterns.len();
        let fits_in_length = segments.len() == patterns.len() || takes_more && segments.len() > patterns.len();
        let misfits: Vec<_> =
            patterns.iter().zip(&segments).filter(|(pattern, segment)| !pattern.matches(segment)).collect();
        match misfits.as_slice() {
            [] => fits_in_length || lacks_only_the_rest,
            [(pattern, segment)] => fits_in_length && pattern.is_slip_for(segment),
            _ => fits_in_length && written.eq_ignore_ascii_case(&path),
        }
    }

    /// What the decoded path of every match starts with, and whether that is all of it: a key to look fixtures up by.
    pub fn fixed_start(&self) -> (String, bool) {
        match &self.path {
            Some(RoutePath::Segments(patterns)) if patterns.iter().any(|pattern| pattern.as_literal().is_none()) => {
                let start: String =
                    patterns.iter().map_while(SegmentPattern::as_literal).flat_map(|text| [text, "/"]).collect();
                (start.split_inclusive('/').take(MAX_FIXED_SEGMENTS).collect(), false)
            }
            _ => self.path().map_or((String::new(), false), |path| (path, true)),
        }
    }

    pub fn path(&self) -> Option<String> {
        Some(match self.path.as_ref()? {
            RoutePath::Exact(path) => path.clone(),
            RoutePath::Segments(patterns) => patterns.iter().join("/"),
        })
    }

    /// `None` unless some segments vary, and at least one does not.
    pub fn path_with_wildcards(&self) -> Option<String> {
        let Some(RoutePath::Segments(patterns)) = &self.path else { return None };
        let literals = || patterns.iter().map(SegmentPattern::as_literal);
        self.path().filter(|_| literals().contains(&None) && literals().flatten().any(|text| !text.is_empty()))
    }

    /// `None` unless it is just one path.
    pub fn encoded_path(&self) -> Option<String> {
        const IN_SEGMENT: &AsciiSet =
            &URL_COMPONENT.remove(b':').remove(b'@').remove(b',').remove(b'=').remove(b';').remove(b'+');
        let encoded =
            |pattern: &SegmentPattern| Some(utf8_percent_encode(pattern.as_literal()?, IN_SEGMENT).to_string());
        match self.path.as_ref()? {
            RoutePath::Exact(path) => Some(path.clone()),
            RoutePath::Segments(patterns) => Some(patterns.iter().map(encoded).collect::<Option<Vec<_>>>()?.join("/")),
        }
    }

    /// What `{name}` stands for in a request that matches.
    pub(super) fn segment(&self, name: &str, head: &RequestHead) -> Option<Value> {
        let Some(RoutePath::Segments(patterns)) = &self.path else { return None };
        let mut pairs = patterns.iter().zip(head.raw_path().split('/'));
        pairs.find_map(|(pattern, segment)| pattern.value_of(name, &percent_decoded(segment)).map(Value::from))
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
