//! From a `when` or an expected call to a pattern for HTTP requests, and back to a request.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use itertools::Itertools;

use crate::drivers::payload;
use crate::drivers::request::without_schema;
use crate::message::{FORM_TYPE, Headers, Method, RequestHead};
use crate::pattern::{
    Check, FIXED_BOUNDARY, InnerStar, Pattern, RequestPattern, RequestSpec, Route, RouteSpec, Subject,
};
use crate::source::Diagnostic;
use crate::template::{Scope, Template, Variables};
use crate::value::{self, Value};

pub fn bind(request: &RequestSpec, variables: Option<&dyn Variables>) -> Result<RequestPattern, Diagnostic> {
    let (route, mut checks) = route_of(request, variables)?;
    for check in &request.checks {
        checks.push(without_schema(check.bind(variables)?)?);
    }
    Ok(RequestPattern { route, checks, span: request.span.clone() })
}

pub fn steady_route(request: &RequestSpec) -> Route {
    let varies = matches!(&request.route, RouteSpec::Http { path: Some(path), .. } if path.as_literal().is_none());
    let no_values = Scope::default();
    route_of(request, (!varies).then_some(&no_values)).map(|(route, _)| route).unwrap_or_default()
}

fn route_of(request: &RequestSpec, variables: Option<&dyn Variables>) -> Result<(Route, Vec<Check>), Diagnostic> {
    let route = match &request.route {
        RouteSpec::Any => Route::default(),
        RouteSpec::ExactHttp { method, path } => Route::exact(Some(method.clone()), path),
        RouteSpec::Http { method, path, inner_star } => match path.as_ref().zip(variables) {
            Some((path, variables)) => return route_with_query(method, path, *inner_star, variables),
            None => Route::any_path(method.clone()),
        },
        RouteSpec::Grpc { .. } => return Err(request.span.error("this is about gRPC, but the service speaks HTTP")),
    };
    Ok((route, Vec::new()))
}

/// Also gives the checks of the query that the path holds.
fn route_with_query(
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

pub fn spelt_out(when: &RequestPattern) -> Option<(RequestHead, Bytes)> {
    let multipart = format!("multipart/form-data; boundary={FIXED_BOUNDARY}");
    let mut headers = Vec::new();
    let mut query = Vec::new();
    let mut form = Vec::new();
    let mut body = Vec::new();
    let mut media_type = None;
    for check in &when.checks {
        let value = check.pattern.literal()?;
        match &check.subject {
            Subject::Header(name) => headers.extend(payload::pairs_of(name, &value)),
            Subject::Query(name) => query.extend(payload::pairs_of(name, &value)),
            Subject::Form(name) => form.extend(payload::pairs_of(name, &value)),
            Subject::Base64 => body = BASE64_STANDARD.decode(value.as_str()?).ok()?,
            Subject::Text => {
                body = value::text(&value).as_bytes().into();
                media_type = Some("text/plain; charset=utf-8");
            }
            Subject::Json(path) if path.0.is_empty() => {
                body = value.to_string().into();
                media_type = Some("application/json");
            }
            _ => return None,
        }
    }
    let joined = |pairs| form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if !form.is_empty() {
        body = joined(form).into();
        media_type = Some(FORM_TYPE);
    } else if body.starts_with(format!("--{FIXED_BOUNDARY}").as_bytes()) {
        media_type = Some(&multipart);
    }
    let has_type = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    headers.extend(media_type.filter(|_| !has_type).map(|implied| ("content-type".to_owned(), implied.to_owned())));
    let target = when.route.encoded_path()? + if query.is_empty() { "" } else { "?" } + &joined(query);
    let headers = Headers::new(|| headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
    Some((RequestHead::new(when.route.method.clone()?, &target, headers), body.into()))
}
