use std::fmt;

use itertools::Itertools;

use super::segment::InnerStar;
use super::{Check, MatchResult, Pattern, Route, Subject, View};
use crate::message::Method;
use crate::schema::{self, MethodDescriptor, Schema};
use crate::source::{Diagnostic, Span};
use crate::template::{Scope, Template, Variables};
use crate::value::Value;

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

/// A [`RequestSpec`] with its placeholders filled and its method found in the schema.
#[derive(Clone, Debug)]
pub struct RequestPattern {
    pub route: Route,
    pub method: Option<MethodDescriptor>,
    pub checks: Vec<Check>,
    pub span: Span,
}

impl RequestSpec {
    /// `schema` is the service's, if it speaks gRPC. Without `variables` the result serves only to find faults early.
    pub fn bind(
        &self,
        variables: Option<&dyn Variables>,
        schema: Option<&Schema>,
    ) -> Result<RequestPattern, Diagnostic> {
        let mut checks = Vec::new();
        let (route, method) = match (&self.route, schema) {
            (RouteSpec::Any, None) => (Route::default(), None),
            (RouteSpec::Any, Some(schema)) => self.any_method(schema)?,
            (RouteSpec::ExactHttp { method, path }, None) => (Route::exact(Some(method.clone()), path), None),
            (RouteSpec::Http { method, path, inner_star }, None) => match path.as_ref().zip(variables) {
                Some((path, variables)) => {
                    let (route, of_query) = http_route(method, path, *inner_star, variables)?;
                    checks.extend(of_query);
                    (route, None)
                }
                None => (Route::any_path(method.clone()), None),
            },
            (RouteSpec::Grpc { method, span, may_be_unknown }, Some(schema)) => match schema.method(method) {
                Ok(method) => (Route::exact(None, schema::path_of(&method)), Some(method)),
                Err(_) if *may_be_unknown => (Route::exact(None, format!("/{method}")), None),
                Err(problem) => return Err(problem.at(span)),
            },
            (RouteSpec::Grpc { .. }, None) => {
                return Err(self.span.error("this is about gRPC, but the service speaks HTTP"));
            }
            (_, Some(_)) => return Err(self.span.error("this is about HTTP, but the service speaks gRPC")),
        };
        let message = method.as_ref().map(MethodDescriptor::input);
        for check in &self.checks {
            checks.push(check.bind(variables, message.as_ref())?);
        }
        Ok(RequestPattern { route, method, checks, span: self.span.clone() })
    }

    /// The route that holds whatever the placeholders get.
    pub fn steady_route(&self, schema: Option<&Schema>) -> Route {
        let bare = Self { checks: Vec::new(), ..self.clone() };
        match &self.route {
            RouteSpec::Http { method, path: Some(path), .. } if path.as_literal().is_none() => {
                Route::any_path(method.clone())
            }
            _ => bare.bind(Some(&Scope::default()), schema).map(|pattern| pattern.route).unwrap_or_default(),
        }
    }

    /// A message pattern has a meaning only for a known method.
    fn any_method(&self, schema: &Schema) -> Result<(Route, Option<MethodDescriptor>), Diagnostic> {
        match schema.methods().collect::<Vec<_>>().as_slice() {
            [only] => Ok((Route::default(), Some((*only).clone()))),
            _ if !self.checks.iter().any(|check| check.subject.needs_body()) => Ok((Route::default(), None)),
            _ => Err(self.span.error("a pattern for a gRPC message needs its method").help("add `grpc: METHOD`")),
        }
    }
}

/// Also gives the checks of the query that the path holds.
fn http_route(
    method: &Option<Method>,
    path: &Template,
    inner_star: InnerStar,
    variables: &dyn Variables,
) -> Result<(Route, Vec<Check>), Diagnostic> {
    let filled = path.route(variables)?;
    let (route, query) = filled.split_once('?').unwrap_or((&filled, ""));
    if !route.starts_with('/') && route != "*" {
        return Err(path.span.error(format!("a path starts with `/`, and `{route}` does not")));
    }
    let pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
    let check = |name: &str| {
        let values: Vec<&str> = pairs.iter().filter(|(key, _)| key == name).map(|(_, value)| &**value).collect();
        let expected = if let [only] = values[..] { Value::from(only) } else { values.into() };
        Check::new(format!("query.{name}"), Subject::Query(name.to_owned()), Pattern::equal_to(expected, &path.span))
    };
    let checks = pairs.iter().map(|(name, _)| &**name).unique().map(check).collect();
    Ok((Route::parse(method.clone(), route, inner_star), checks))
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
            differences
                .push(format!("the {} is {actual}, not {path}", if request.is_grpc() { "method" } else { "path" }));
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
