//! The URL of a request, with its query.

use itertools::Itertools;

use super::export::{enabled, items_of, text_of};
use super::variables::{CollectionVariables, TextPiece, pieces};
use crate::import::credentials::is_name_of_secret;
use crate::import::step::{add_named, request_step};
use crate::message::percent_decoded;
use crate::source::Diagnostic;
use crate::template::literal;
use crate::value::Value;

/// A parameter's name, and its value if it has an `=`.
type Parameter = (String, Option<String>);

/// The start of the request's step.
pub fn step_for(method: &str, url: &Value, variables: &mut CollectionVariables) -> Result<Value, Diagnostic> {
    let (place, query) = parts_of(url);
    if place.trim().is_empty() {
        return Err(Diagnostic::error("it has no URL"));
    }
    let place = with_path_variables(place.trim(), &url["variable"]);
    let mut template = if lacks_scheme(&place, variables)? { "http://".to_owned() } else { String::new() };
    template += &unescaped(&without_password(&place, variables), !template.is_empty(), variables)?;
    let is_a_map = query.iter().all(|parameter| can_be_decoded(parameter, variables));
    for (place, (name, text)) in query.iter().enumerate().filter(|_| !is_a_map) {
        template += &format!("{}{}", if place == 0 { "?" } else { "&" }, unescaped(name, true, variables)?);
        template += &match text {
            Some(text) if is_name_of_secret(name) => format!("={}", variables.credential(name, text)?),
            Some(text) => format!("={}", unescaped(text, true, variables)?),
            None => String::new(),
        };
    }
    let mut step = request_step(method, template);
    for (name, text) in query.iter().filter(|_| is_a_map) {
        // Postman sends them as they are written, and a step escapes them.
        let [name, text] = [name, text.as_deref().unwrap_or_default()]
            .map(|part| percent_decoded(&part.replace('+', " ")).into_owned());
        let template =
            if is_name_of_secret(&name) { variables.credential(&name, &text) } else { variables.template(&text) };
        add_named(&mut step["query"], &name, template?);
    }
    Ok(step)
}

/// Whether `query` would send the same. It escapes a variable's value, which Postman puts in as it is.
fn can_be_decoded((name, text): &Parameter, variables: &mut CollectionVariables) -> bool {
    let Some(text) = text else { return false };
    let decoded = percent_decoded(text);
    let brings_syntax = variables.brings_any(text, &['%', '+', '&']) && !is_name_of_secret(name);
    !percent_decoded(name).contains("{{")
        && !decoded.contains(char::REPLACEMENT_CHARACTER)
        && decoded.matches("{{").count() == text.matches("{{").count()
        && !brings_syntax
}

/// As in Postman, the parts count where there are any, and not `raw`.
fn parts_of(url: &Value) -> (String, Vec<Parameter>) {
    let joined = |key: &str, separator: &str| match &url[key] {
        Value::Array(parts) => parts.iter().map(|part| text_of(part.get("value").unwrap_or(part))).join(separator),
        whole => text_of(whole),
    };
    if url["host"].is_null() {
        let whole = text_of(url.get("raw").unwrap_or(url));
        let whole = whole.split('#').next().unwrap_or_default();
        let (place, query) = whole.split_once('?').unwrap_or((whole, ""));
        let parameter = |pair: &str| match pair.split_once('=') {
            Some((name, text)) => (name.to_owned(), Some(text.to_owned())),
            None => (pair.to_owned(), None),
        };
        return (place.to_owned(), query.split('&').filter(|pair| !pair.is_empty()).map(parameter).collect());
    }
    let around = |before: &str, key: &str, after: &str| {
        if url[key].is_null() {
            String::new()
        } else {
            format!("{before}{}{after}", joined(key, "/").trim_start_matches('/'))
        }
    };
    let login = url.get("auth").map(|login| format!("{}:{}@", text_of(&login["user"]), text_of(&login["password"])));
    let place = [
        around("", "protocol", "://"),
        login.unwrap_or_default(),
        joined("host", "."),
        around(":", "port", ""),
        around("/", "path", ""),
    ];
    let query = enabled(items_of(&url["query"]))
        .map(|(name, entry)| (name, (!entry["value"].is_null()).then(|| text_of(&entry["value"]))));
    (place.concat(), query.collect())
}

/// `:id` is replaced where `id` has a value, also in `:id.json`.
fn with_path_variables(place: &str, declared: &Value) -> String {
    let segment = |segment: &str| {
        let (name, ending) =
            segment.strip_prefix(':').map(|rest| rest.split_at(rest.find('.').unwrap_or(rest.len())))?;
        let (_, entry) = enabled(items_of(declared)).find(|(key, _)| key == name)?;
        Some(text_of(&entry["value"])).filter(|text| !text.is_empty()).map(|text| text + ending)
    };
    place.split('/').map(|written| segment(written).unwrap_or_else(|| written.to_owned())).join("/")
}

fn without_password(place: &str, variables: &mut CollectionVariables) -> String {
    let authority = place.split("://").last().and_then(|rest| rest.split('/').next()).unwrap_or_default();
    match authority.rsplit_once('@').and_then(|(login, _)| login.split_once(':')) {
        Some((_, password)) if !password.is_empty() && !password.contains("{{") => {
            variables.declare(&[serde_json::json!({"key": "url_password", "value": password})]);
            place.replacen(&format!(":{password}@"), ":{{url_password}}@", 1)
        }
        _ => place.to_owned(),
    }
}

/// A leading variable whose value is not known is taken to bring the scheme.
fn lacks_scheme(place: &str, variables: &mut CollectionVariables) -> Result<bool, Diagnostic> {
    Ok(match pieces(place)?.first() {
        _ if place.contains("://") => false,
        Some(TextPiece::Variable(name)) => variables
            .fixed_text(name)
            .is_some_and(|text| !text.is_empty() && !text.contains("://") && !text.starts_with("{{")),
        _ => true,
    })
}

/// Postman puts a value into a URL as it is, so one that may hold a slash or an escape gets `raw`.
fn unescaped(text: &str, is_after_text: bool, variables: &mut CollectionVariables) -> Result<String, Diagnostic> {
    let mut template = String::new();
    for piece in pieces(text)? {
        template += &match piece {
            TextPiece::Plain(text) => literal(text),
            TextPiece::Variable(name) => {
                let is_a_word = |text: &str| {
                    !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
                };
                let is_first = template.is_empty() && !is_after_text;
                let is_same = is_first || variables.fixed_text(name).is_some_and(is_a_word);
                variables.placeholder(name, if is_same { "" } else { " | raw" })?
            }
        };
    }
    Ok(template)
}
