//! A stub's `request` as the `when` of fixtures.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde_json::json;

use super::json_path::{self, PathEntries};
use super::unknown::{no_counterpart, refuse_other_keys};
use super::{json_body, matcher};
use crate::source::Diagnostic;
use crate::template::{escape_wildcards, literal};
use crate::value::{self, Value};

const URL_FORMS: [&str; 5] = ["url", "urlPath", "urlPattern", "urlPathPattern", "urlPathTemplate"];
const BY_NAME: [(&str, &str); 3] = [("headers", "headers"), ("queryParameters", "query"), ("formParameters", "form")];
const OTHERS: [&str; 6] = ["method", "basicAuth", "bodyPatterns", "basicAuthCredentials", "cookies", "pathParameters"];

/// A request matches if it fits any of them.
pub fn whens(request: &Value) -> Result<Vec<Value>, Diagnostic> {
    refuse_other_keys(request, &[&URL_FORMS[..], &BY_NAME.map(|(key, _)| key), &OTHERS].concat())?;
    let methods = match request.get("method").filter(|method| *method != "ANY") {
        Some(method) if method == "GET_OR_HEAD" => vec![json!({"method": "GET"}), json!({"method": "HEAD"})],
        Some(method) => vec![json!({"method": method})],
        None => vec![json!({})],
    };
    let mut whens: Vec<_> = methods.into_iter().map(|when| with_route(when, request)).try_collect()?;
    for (theirs, ours) in BY_NAME {
        for (name, matcher) in request[theirs].as_object().into_iter().flatten() {
            whens = with_each(whens, &[ours, name], &matcher::choices(matcher)?)?;
        }
    }
    for (name, matcher) in request["cookies"].as_object().into_iter().flatten() {
        whens = with_each(whens, &["headers", "Cookie"], &[cookie(name, matcher)?])?;
    }
    if let Some(login) = request.get("basicAuthCredentials").or(request.get("basicAuth")) {
        let pair = format!("{}:{}", value::text(&login["username"]), value::text(&login["password"]));
        whens = with_each(
            whens,
            &["headers", "Authorization"],
            &[format!("Basic {}", BASE64_STANDARD.encode(pair)).into()],
        )?;
    }
    request["bodyPatterns"].as_array().into_iter().flatten().try_fold(whens, with_body)
}

/// Each of `whens` with each of `patterns` at `place`.
pub fn with_each(whens: Vec<Value>, place: &[&str], patterns: &[Value]) -> Result<Vec<Value>, Diagnostic> {
    matcher::each_pair(&whens, patterns, |mut when, pattern| {
        let slot = place.iter().fold(&mut when, |outer, key| &mut outer[key]);
        *slot = if slot.is_null() || *slot == pattern { pattern } else { matcher::both(slot.take(), pattern)? };
        Ok(when)
    })
}

fn with_route(mut when: Value, request: &Value) -> Result<Value, Diagnostic> {
    let form = URL_FORMS.into_iter().find_map(|form| Some((form, request[form].as_str()?)));
    let parameters = request["pathParameters"].as_object().filter(|parameters| !parameters.is_empty());
    let (key, pattern) = match form {
        Some(("urlPathTemplate", path)) if let Some(parameters) = parameters => {
            ("path", with_parameters(path, parameters)?)
        }
        _ if parameters.is_some() => return Err(no_counterpart("pathParameters")),
        None => return Ok(when),
        Some(("url", url)) => ("url", literal(url).into()),
        Some(("urlPath", path)) if !path.contains('?') => ("path", escape_wildcards(path).into()),
        Some(("urlPathTemplate", path)) if !path.contains(['*', '?']) && !path.contains("{{") => ("path", path.into()),
        Some(("urlPattern" | "urlPathPattern", expression)) if matcher::matches_anything(expression) => {
            return Ok(when);
        }
        Some(("urlPattern", expression)) => ("url", matcher::whole_match(expression)),
        // A pattern for `path` sees it decoded.
        Some(("urlPathPattern", expression)) if !expression.contains('%') => ("path", matcher::whole_match(expression)),
        Some(("urlPathPattern", expression)) => {
            ("url", matcher::whole_match(&format!(r"(?:{})(\?.*)?", expression.trim_end_matches('$'))))
        }
        Some((form, _)) => return Err(Diagnostic::error(format!("its `{form}` is not a plain path"))),
    };
    when[key] = pattern;
    Ok(when)
}

fn with_parameters(template: &str, parameters: &value::Map) -> Result<Value, Diagnostic> {
    let segment = |written: &str| {
        let Some(name) = written.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else {
            return if written.contains('{') { Err(no_counterpart(template)) } else { Ok(regex::escape(written)) };
        };
        let Some(matcher) = parameters.get(name) else { return Ok("[^/]+".to_owned()) };
        refuse_other_keys(matcher, &["equalTo"]).map(|()| regex::escape(&value::text(&matcher["equalTo"])))
    };
    Ok(matcher::whole_match(&template.split('/').map(segment).collect::<Result<Vec<_>, _>>()?.join("/")))
}

fn cookie(name: &str, matcher: &Value) -> Result<Value, Diagnostic> {
    refuse_other_keys(matcher, &["equalTo", "contains"])?;
    let text = |key| regex::escape(&value::text(&matcher[key]));
    let value = if matcher["contains"].is_null() { text("equalTo") } else { format!("[^;]*{}[^;]*", text("contains")) };
    Ok(json!({"$regex": literal(&format!("(^|; *){}={value}(;|$)", regex::escape(name)))}))
}

/// Each of `whens` with each of `choices`, but for those that would take one value for a list and for an object.
fn with_paths(whens: &[Value], choices: &[PathEntries]) -> Result<Vec<Value>, Diagnostic> {
    let mut joined = Vec::new();
    for (when, entries) in whens.iter().cartesian_product(choices) {
        let is_of_other_kind = |(query, pattern): &(String, Value)| {
            when["paths"][query].get("$is").zip(pattern.get("$is")).is_some_and(|(earlier, later)| earlier != later)
        };
        if !entries.iter().any(is_of_other_kind) {
            let add = |whens, (query, pattern): &(String, Value)| {
                with_each(whens, &["paths", query], std::slice::from_ref(pattern))
            };
            joined.extend(entries.iter().try_fold(vec![when.clone()], add)?);
        }
    }
    matcher::limit_choices(joined.len()).map(|()| joined)
}

fn with_body(whens: Vec<Value>, matcher: &Value) -> Result<Vec<Value>, Diagnostic> {
    if matcher.get("equalToJson").is_some() {
        return with_each(whens, &["json"], &[json_body::equal_to_json(matcher)?]);
    }
    if let Some(inner) = matcher.get("matchesJsonPath") {
        return with_paths(&whens, &json_path::choices(inner)?);
    }
    if let Some(query) = matcher["matchesXPath"].as_str() {
        refuse_other_keys(matcher, &["matchesXPath"])?;
        return with_each(whens, &["xpath", query], &[json!({"$exists": true})]);
    }
    if let Some(bytes) = matcher.get("binaryEqualTo") {
        return with_each(whens, &["base64"], std::slice::from_ref(bytes));
    }
    // A body that WireMock calls absent is empty here, and so already fits a negation.
    let patterns = matcher::choices(matcher)?;
    let has_a_negation =
        patterns.iter().any(|pattern| pattern.as_object().is_some_and(|operators| operators.keys().eq(["$not"])));
    let for_body = |pattern: Value| match pattern["$exists"].as_bool() {
        Some(true) => Some(json!({"$ne": ""})),
        Some(false) => (!has_a_negation).then(|| "".into()),
        None => Some(pattern),
    };
    let patterns = patterns.into_iter().filter_map(for_body).collect_vec();
    with_each(whens, &["text"], &patterns)
}
