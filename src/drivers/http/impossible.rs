//! Finds the methods and paths that no request can match.

use crate::pattern::{RequestSpec, RouteSpec};
use crate::source::Diagnostic;
use crate::template::Template;

/// A method that is not among these is taken for a slip only if it is one edit from one of them.
const METHODS: &str = "GET POST PUT PATCH DELETE HEAD OPTIONS TRACE CONNECT QUERY";
/// What people write for "any method".
const ANY_METHOD: [&str; 3] = ["*", "ANY", "ALL"];
/// The starts of regular expressions, which a path cannot hold.
const REGEX_MARKS: [&str; 8] = ["\\d", "\\w", "[0-9", "[a-z", "[^", ".+", "(.", "/.*/"];

pub fn refuse(request: &RequestSpec) -> Result<(), Diagnostic> {
    if let RouteSpec::Http { method, path, .. } = &request.route {
        if let Some(method) = method {
            refuse_slip_in_method(method.as_str()).map_err(|problem| problem.at(&request.span))?;
        }
        if let Some(path) = path {
            refuse_foreign_syntax(path)?;
        }
    }
    Ok(())
}

fn refuse_slip_in_method(method: &str) -> Result<(), Diagnostic> {
    let problem = || Diagnostic::error(format!("no request has the method `{method}`"));
    if ANY_METHOD.contains(&method) || method.contains('|') {
        return Err(problem().help("leave `method` out to match any"));
    }
    let distance = |known: &&str| strsim::osa_distance(known, method);
    match METHODS.split(' ').min_by_key(distance) {
        Some(near) if distance(&near) == 1 => Err(problem().help(format!("did you mean `{near}`?"))),
        _ => Ok(()),
    }
}

fn refuse_foreign_syntax(path: &Template) -> Result<(), Diagnostic> {
    let written = path.to_string();
    let route = written.split('?').next().unwrap_or_default();
    let help = if route.contains('#') {
        "a request does not carry what follows `#`; leave it out, or write `%23`"
    } else if route.contains("**/") {
        "an inner `*` stays within one segment; write one for each, or end the path with `*`"
    } else if route.contains("...}") || route.contains("{*") {
        "a name stays within one segment; end the path with `*` to take the rest"
    } else if REGEX_MARKS.iter().any(|mark| route.contains(mark)) {
        "a path is no regular expression; write `{name}` or `*`"
    } else if route.ends_with(char::is_whitespace) {
        "remove the space at its end, or write `%20`"
    } else {
        return Ok(());
    };
    Err(path.span.error("this path can never match").help(help))
}
