use std::fmt;

use super::{Check, MatchResult, Pattern, Route, Subject, View};
use crate::message::Method;
use crate::schema::{self, MethodDescriptor, Schema};
use crate::source::{Diagnostic, Span};
use crate::template::{Scope, Template, Variables};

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
    /// The path can hold `{name}`, a final `*` and a query.
    Http {
        method: Option<Method>,
        path: Option<Template>,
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
            Self::Http { method, path: Some(path) } => Route::exact(method.clone(), path.to_string()).fmt(f),
            Self::Http { method, path: None } => Route::any_path(method.clone()).fmt(f),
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
            (RouteSpec::Http { method, path }, None) => match path.as_ref().zip(variables) {
                Some((path, variables)) => (http_route(method, path, variables, &mut checks)?, None),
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
            RouteSpec::Http { method, path: Some(path) } if path.as_literal().is_none() => {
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

fn http_route(
    method: &Option<Method>,
    path: &Template,
    variables: &dyn Variables,
    checks: &mut Vec<Check>,
) -> Result<Route, Diagnostic> {
    let filled = path.url(variables)?;
    let (route, query) = filled.split_once('?').unwrap_or((&filled, ""));
    if !route.starts_with('/') && route != "*" {
        return Err(path.span.error(format!("a path starts with `/`, and `{route}` does not")));
    }
    let pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
    for (name, _) in &pairs {
        let values: Vec<&str> = pairs.iter().filter(|(key, _)| key == name).map(|(_, value)| &**value).collect();
        let expected = Pattern::equal_to(values, &path.span);
        checks.push(Check::new(format!("query.{name}"), Subject::Query(name.to_string()), expected));
    }
    // A leading placeholder is not escaped, and what it holds must not become a wildcard.
    Ok(Route::parse(method.clone(), route, !path.starts_with_placeholder()))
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
                unknown => answer = unknown,
            }
        }
        answer
    }

    /// How far `request` is from matching, for finding the nearest miss, and what differs.
    pub fn distance(&self, request: &View) -> (usize, Vec<String>) {
        const OTHER_METHOD: usize = 100;
        const OTHER_PATH: usize = 1000;
        let Some(head) = request.request else { return (usize::MAX, Vec::new()) };
        let (mut distance, mut differences) = (0, Vec::new());
        if let Some(method) = self.route.method.as_ref().filter(|_| !self.route.matches_method(head)) {
            distance += OTHER_METHOD;
            differences.push(format!("the method is {}, not {method}", head.method));
        }
        if let Some(path) = self.route.path().filter(|_| !self.route.matches_path(head)) {
            let actual: String = head.path().chars().take(200).collect();
            differences
                .push(format!("the {} is {actual}, not {path}", if request.is_grpc() { "method" } else { "path" }));
            return (distance + OTHER_PATH + strsim::levenshtein(&path, &actual), differences);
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
