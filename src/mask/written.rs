//! Secrets that a file spells out. They are found in its text, since the file may be too broken to be read.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::CREDENTIALS;

/// A scalar in YAML, JSON or TOML. Its closing quote may be missing.
const SCALAR: &str =
    r#"(?:"(?<double>(?:[^"\\\n]|\\.)*)|'(?<single>(?:[^'\n]|'')*)|(?<plain>[^\s"'{\[,}\]][^\n,}\]]*))"#;

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let keys = format!(r"(?:^[\s-]*|basic\b.*?)\W?password|(?:^|[^\w.-])(?:bearer|basic|{})", CREDENTIALS.join("|"));
    let in_url = r"://[^\s/:@]+:(?<in_url>[^\s/@]+)@";
    Regex::new(&format!(r#"(?i:{keys})["']?\s*[:=]\s*\[?\s*{SCALAR}|{in_url}"#)).unwrap()
});

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static SECRETS_KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\bsecrets["']?\s*:"#).unwrap());

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!(r"[:\[][ \t]*{SCALAR}")).unwrap());

/// The passwords and tokens that a line has as they are, and not as placeholders.
pub fn credentials_in(line: &str) -> Vec<Range<usize>> {
    let secret_part = |value: regex::Match| {
        let text = value.as_str().trim_end();
        let after_scheme = ["Bearer ", "Basic "].iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
        let start = value.start() + text.len() - after_scheme.len();
        Some(start..value.start() + text.len()).filter(|part| !part.is_empty() && !text.contains("{{"))
    };
    CREDENTIAL.captures_iter(line).filter_map(|found| secret_part(found.iter().skip(1).flatten().next()?)).collect()
}

/// The values under each `secrets` key, as they are spelt.
pub fn declared_in(text: &str) -> Vec<&str> {
    let mut values = Vec::new();
    for key in SECRETS_KEY.find_iter(text) {
        let key_line = text[..key.start()].rsplit('\n').next().unwrap_or_default();
        let mut lines = text[key.end()..].lines();
        let beside = lines.next().unwrap_or_default();
        values.extend(values_in(beside[..end_of_map(beside)].trim()));
        for line in lines.take_while(|line| line.trim().is_empty() || indent_of(line) > indent_of(key_line)) {
            values.extend(values_in(line));
            // In a block a value runs to the end of its line, and a text can have several lines.
            values.push(line.split_once(": ").map_or(line, |(_, value)| value).trim().trim_start_matches("- "));
        }
    }
    values.retain(|value| !value.contains("{{") && value.contains(char::is_alphanumeric) && !value.ends_with(':'));
    values
}

fn values_in(line: &str) -> impl Iterator<Item = &str> {
    VALUE.captures_iter(line).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().trim_end()))
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Where the map that a line starts with is closed, or else the line's end.
fn end_of_map(line: &str) -> usize {
    let mut depth = 0;
    for (at, brace) in line.match_indices(['{', '}']) {
        depth += if brace == "{" { 1 } else { -1 };
        if depth == 0 {
            return at;
        }
    }
    line.len()
}
