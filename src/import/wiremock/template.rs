//! Handlebars in a response, as far as it only inserts a part of the request, the time or a UUID.

use itertools::Itertools;

use super::unknown::no_counterpart;
use crate::source::Diagnostic;
use crate::value::Value;

/// Java's letters for the parts of a time, the longest first, with those of `strftime`.
const TIME_PARTS: [(&str, &str); 15] = [
    ("yyyy", "%Y"),
    ("MMMM", "%B"),
    ("EEEE", "%A"),
    ("MMM", "%b"),
    ("EEE", "%a"),
    ("SSS", "%3f"),
    ("XXX", "Z"),
    ("yy", "%y"),
    ("MM", "%m"),
    ("dd", "%d"),
    ("HH", "%H"),
    ("mm", "%M"),
    ("ss", "%S"),
    ("Z", "+0000"),
    ("z", "UTC"),
];

pub fn with_texts(value: &Value, change: &dyn Fn(&str) -> Result<String, Diagnostic>) -> Result<Value, Diagnostic> {
    match value {
        Value::String(text) => change(text).map(Value::from),
        Value::Array(items) => items.iter().map(|item| with_texts(item, change)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| Ok((key, with_texts(member, change)?))).collect(),
        other => Ok(other.clone()),
    }
}

pub fn convert(mut text: &str) -> Result<String, Diagnostic> {
    let mut converted = String::new();
    while let Some((before, opened)) = text.split_once("{{") {
        let (opened, end) = opened.strip_prefix('{').map_or((opened, "}}"), |inner| (inner, "}}}"));
        let (inside, after) = opened.split_once(end).ok_or_else(|| Diagnostic::error("a `{{` is never closed"))?;
        let placeholder = expression(&words_of(inside)).ok_or_else(|| no_counterpart(&format!("{{{{{inside}}}}}")))?;
        converted += &format!("{before}{{{{{placeholder}}}}}");
        text = after;
    }
    Ok(converted + text)
}

/// Without their quotes.
fn words_of(expression: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut quote = None;
    for letter in expression.chars() {
        match (quote, letter) {
            (None, '\'' | '"') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            (None, _) if letter.is_whitespace() => words.push(String::new()),
            _ => words.last_mut().into_iter().for_each(|word| word.push(letter)),
        }
    }
    words.into_iter().filter(|word| !word.is_empty()).collect()
}

/// What the request lacks is an empty text.
fn expression(words: &[String]) -> Option<String> {
    let part = match &words.iter().map(String::as_str).collect_vec()[..] {
        ["now", options @ ..] => return now(options),
        ["randomValue", "type=UUID"] => return Some("uuid".to_owned()),
        ["request.port" | "request.requestLine.port"] => return Some("mock.port".to_owned()),
        ["request.baseUrl" | "request.requestLine.baseUrl"] => return Some("mock.url".to_owned()),
        ["jsonPath", "request.body", query] if !query.contains(['*', '?', '\'']) && !query.contains("..") => {
            format!("json{}", query.strip_prefix('$')?)
        }
        [name] => part_of_request(&name.strip_prefix("request.")?.replace(['[', ']'], ""))?,
        _ => return None,
    };
    Some(format!("request.{part} | default: \"\""))
}

fn part_of_request(name: &str) -> Option<String> {
    Some(match name.trim_start_matches("requestLine.").split('.').collect_vec()[..] {
        [whole @ ("url" | "path" | "method" | "host")] => whole.to_owned(),
        ["body"] => "text".to_owned(),
        ["path" | "pathSegments", segment] => format!("path.{segment}"),
        [part @ ("query" | "headers"), name] | [part @ ("query" | "headers"), name, "0" | "first"] => {
            format!("{part}.{name}")
        }
        _ => return None,
    })
}

fn now(options: &[&str]) -> Option<String> {
    let mut shift = String::new();
    let mut format = Some("%Y-%m-%dT%H:%M:%SZ".to_owned());
    for option in options {
        match option.split_once('=')? {
            ("offset", offset) => {
                let (count, unit) = offset.split_once(' ')?;
                let count: i64 = count.parse().ok()?;
                let unit = ["seconds", "minutes", "hours", "days"]
                    .into_iter()
                    .find(|known| known.eq_ignore_ascii_case(unit))?;
                shift =
                    format!(" | {}: {}{}", if count < 0 { "minus" } else { "plus" }, count.unsigned_abs(), &unit[..1]);
            }
            ("format", "unix") => format = None,
            ("format", "epoch") => format = Some("%s%3f".to_owned()),
            ("format", java) => format = Some(strftime_of(java)?),
            ("timezone", "UTC") => {}
            _ => return None,
        }
    }
    Some(format.map_or(format!("timestamp{shift}"), |format| format!("now{shift} | format: {}", Value::from(format))))
}

fn strftime_of(java: &str) -> Option<String> {
    let mut format = String::new();
    for (mut piece, is_quoted) in java.split('\'').zip([false, true].into_iter().cycle()) {
        while let Some(letter) = piece.chars().next() {
            let (written, meaning) = match TIME_PARTS.iter().find(|(letters, _)| piece.starts_with(letters)) {
                Some(&part) if !is_quoted => part,
                _ if letter == '%' => ("%", "%%"),
                _ if letter.is_ascii_alphabetic() && !is_quoted => return None,
                _ => (&piece[..letter.len_utf8()], &piece[..letter.len_utf8()]),
            };
            format += meaning;
            piece = &piece[written.len()..];
        }
    }
    Some(format)
}
