use std::fmt;

use super::segment::InnerStar;
use super::{Check, MatchResult, Route, View};
use crate::message::Method;
use crate::source::Span;
use crate::template::Template;

/// A fixture's `when` or an expected call, as its file has it.
#[derive(Clone, Debug)]
pub struct RequestSpec {
    pub route: RouteSpec,
    pub checks: Vec<Check>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum RouteSpec {
    Any,
    /// The path can hold `{name}`, `*` and a query.
    Http {
        method: Option<Method>,
        path: Option<Template>,
        inner_star: InnerStar,
    },
    /// The path is decoded text in which nothing has a meaning.
    ExactHttp {
        method: Method,
        path: String,
    },
    /// `may_be_unknown` lets a test expect a call to a method that the schema lacks.
    Grpc {
        method: String,
        span: Span,
        may_be_unknown: bool,
    },
}

impl fmt::Display for RouteSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => Route::default().fmt(f),
            Self::Http { method, path: Some(path), .. } => Route::exact(method.clone(), path.to_string()).fmt(f),
            Self::Http { method, path: None, .. } => Route::any_path(method.clone()).fmt(f),
            Self::ExactHttp { method, path } => write!(f, "{method} {path}"),
            Self::Grpc { method, .. } => f.write_str(method),
        }
    }
}

/// A [`RequestSpec`] with its placeholders filled.
#[derive(Clone, Debug)]
pub struct RequestPattern {
    pub route: Route,
    pub checks: Vec<Check>,
    pub span: Span,
}

impl MatchResult {
    /// Whether a fixture answers, or at least is not to be passed over.
    pub fn stops_the_search(&self) -> bool {
        matches!(self, Self::Yes | Self::Unknown(_))
    }
}

impl RequestPattern {
    pub fn needs_body(&self) -> bool {
        self.checks.iter().any(|check| check.subject.needs_body())
    }

    pub fn answer(&self, request: &View) -> MatchResult {
        if !request.is_on(&self.route) {
            return MatchResult::No;
        }
        let mut answer = MatchResult::Yes;
        for check in &self.checks {
            match check.answer(request) {
                MatchResult::Yes => {}
                MatchResult::No => return MatchResult::No,
                // A fixture is passed over for a doubt, so that outranks a body that cannot be seen.
                MatchResult::Unknown(_) if matches!(answer, MatchResult::Undecided(_)) => {}
                unsure => answer = unsure,
            }
        }
        answer
    }

    /// How far `request` is from matching, for finding the nearest miss, and what differs.
    pub fn distance(&self, request: &View) -> (usize, Vec<String>) {
        const OTHER_METHOD: usize = 100;
        const OTHER_PATH: usize = 1000;
        let Some(head) = request.request else { return (usize::MAX, Vec::new()) };
        let mut distance = 0;
        let mut differences = Vec::new();
        if let Some(method) = self.route.method.as_ref().filter(|_| !self.route.matches_method(head)) {
            distance += OTHER_METHOD;
            differences.push(format!("the method is {}, not {method}", head.method));
        }
        if let Some(path) = self.route.path().filter(|_| !self.route.matches_path(head)) {
            let actual = head.path();
            differences.push(format!(
                "the {} is {actual}, not {path}",
                if request.codec.has_schema() { "method" } else { "path" }
            ));
            let start = &actual[..actual.floor_char_boundary(200)];
            return (distance + OTHER_PATH + strsim::levenshtein(&path, start), differences);
        }
        for check in &self.checks {
            match check.findings(request) {
                Ok(findings) => differences.extend(findings.iter().flat_map(|finding| finding.lines())),
                Err(unknown) => differences.push(unknown.message),
            }
        }
        (distance + differences.len().min(OTHER_METHOD - 1), differences)
    }
}
