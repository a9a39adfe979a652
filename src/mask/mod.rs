//! Hides secrets in text that is about to be printed or stored.

mod encodings;
mod parts;
mod search;
#[cfg(test)]
mod tests;
mod written;

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use search::Needles;

use crate::message::Headers;
use crate::source::{Diagnostic, Location};
use crate::value::Value;

pub const MASK: &str = "***";

/// A credential that nobody declared is hidden elsewhere only from this length: a cookie can be `dark`.
const SHORTEST_LEARNED: usize = 8;
/// How far past a cut the search goes, to see the end of a secret that begins before it.
const LOOK_AHEAD: usize = 32 << 10;
/// How much of a source line is kept, so that a minified file stays out of the store.
const KEPT_OF_LINE: usize = 1000;

const CREDENTIALS: [&str; 7] =
    ["authorization", "proxy-authorization", "cookie", "set-cookie", "x-api-key", "api-key", "x-auth-token"];

pub fn is_credential(header: impl AsRef<[u8]>) -> bool {
    CREDENTIALS.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(header.as_ref()))
}

/// They are found in plain text, and through any mix of URL, JSON, XML and base64 escaping.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Needles);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        if self.0.contains(secret) {
            return;
        }
        self.0.add(secret);
        // A log is cut into lines, a key file has many, and what a command printed ends in a line break.
        let shortest_line = secret.trim().len().min(SHORTEST_LEARNED);
        for line in secret.lines().map(str::trim).filter(|line| line.len() >= shortest_line) {
            self.0.add(line);
        }
        for part in parts::of(secret).iter().filter(|part| part.len() >= SHORTEST_LEARNED) {
            self.0.add(part);
        }
        // The filters `lower` and `upper` make these.
        if secret.len() >= SHORTEST_LEARNED {
            self.0.add(&secret.to_lowercase());
            self.0.add(&secret.to_uppercase());
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Hides the credentials among `headers` wherever else they turn up.
    pub fn learn(&mut self, headers: &Headers) {
        for (name, value) in headers.pairs().filter(|(name, _)| is_credential(name)) {
            self.learn_header(&String::from_utf8_lossy(name), &String::from_utf8_lossy(value));
        }
    }

    pub fn learn_header(&mut self, name: &str, value: &str) {
        if !is_credential(name) {
            return;
        }
        let cookies = value.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1));
        let password = password_in(value);
        let credentials: Vec<&str> = match name.to_ascii_lowercase().as_str() {
            "cookie" => cookies.collect(),
            "set-cookie" => cookies.take(1).collect(),
            _ => value.rsplit(' ').take(1).chain(password.as_deref()).collect(),
        };
        self.extend(credentials.into_iter().map(str::trim).filter(|credential| credential.len() >= SHORTEST_LEARNED));
    }

    /// Hides what the files of `problems` declare as secrets, even if they could not be loaded.
    pub fn learn_from_files_of(&mut self, problems: &[Diagnostic]) {
        let sources = problems.iter().filter_map(|problem| Some(&problem.span.as_ref()?.source));
        for source in itertools::Itertools::unique_by(sources, |source| &source.path) {
            self.extend(written::declared_in(&source.text));
        }
    }

    pub fn text(&self, text: impl Into<String>) -> String {
        let text = text.into();
        let found = self.0.find_in(text.as_bytes(), false);
        if found.is_empty() { text } else { masked(&text, text.len(), &merged(found)) }
    }

    /// At most the first `limit` bytes. With `is_cut_off`, the text may end in the middle of a secret.
    pub fn start_of(&self, text: &str, limit: usize, is_cut_off: bool) -> String {
        let searched = &text[..text.floor_char_boundary(limit.saturating_add(LOOK_AHEAD))];
        let found = self.0.find_in(searched.as_bytes(), is_cut_off || searched.len() < text.len());
        masked(searched, searched.floor_char_boundary(limit), &merged(found))
    }

    /// A number that holds a secret becomes a string, so the result is still JSON.
    pub fn value(&self, value: Value) -> Value {
        match value {
            _ if self.count() == 0 => value,
            Value::String(text) => self.text(text).into(),
            Value::Number(number) if self.occurs_in(number.as_str().as_bytes()) => MASK.into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, field)| (self.text(key), self.value(field))).collect()
            }
            other => other,
        }
    }

    /// The line is masked, and then cut to size.
    pub fn location(&self, location: Location) -> Location {
        let line = &location.text;
        let offset_of = |chars: usize| line.char_indices().nth(chars).map_or(line.len(), |(offset, _)| offset);
        let searched = &line[..line.floor_char_boundary(offset_of(KEPT_OF_LINE) + LOOK_AHEAD)];
        let found = merged([self.0.find_in(searched.as_bytes(), false), written::credentials_in(searched)].concat());
        let chars_up_to = |chars: usize| masked(line, offset_of(chars), &found).chars().count();
        let start = chars_up_to(location.column - 1);
        let end = chars_up_to(location.column - 1 + location.length);
        let text = masked(line, offset_of(KEPT_OF_LINE), &found);
        Location { column: start + 1, length: end.saturating_sub(start), text, ..location }
    }

    pub fn occurs_in(&self, bytes: &[u8]) -> bool {
        self.occurs_in_part(bytes, false)
    }

    /// With `is_cut_off`, the start of a secret at their end counts too.
    pub fn occurs_in_part(&self, bytes: &[u8], is_cut_off: bool) -> bool {
        !self.0.find_in(bytes, is_cut_off).is_empty()
    }
}

impl<S: AsRef<str>> Extend<S> for Secrets {
    fn extend<I: IntoIterator<Item = S>>(&mut self, secrets: I) {
        for secret in secrets {
            self.add(secret.as_ref());
        }
    }
}

/// That of `Basic` credentials.
fn password_in(header: &str) -> Option<String> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(header.strip_prefix("Basic ")?).ok()?).ok()?;
    let (user, password) = pair.split_once(':')?;
    // Some APIs take their key as the user.
    Some(if password.is_empty() { user } else { password }.to_owned())
}

/// In order, and with no two overlapping.
fn merged(mut parts: Vec<Range<usize>>) -> Vec<Range<usize>> {
    parts.sort_by_key(|part| part.start);
    let mut merged: Vec<Range<usize>> = Vec::with_capacity(parts.len());
    for part in parts {
        match merged.last_mut() {
            Some(last) if part.start < last.end => last.end = last.end.max(part.end),
            _ => merged.push(part),
        }
    }
    merged
}

/// `text` up to `end`, with a mask for each of the `hidden` parts that begins before that.
fn masked(text: &str, end: usize, hidden: &[Range<usize>]) -> String {
    let mut shown = String::new();
    let mut from = 0;
    for part in hidden.iter().take_while(|part| part.start < end) {
        shown.push_str(&text[from..text.floor_char_boundary(part.start).max(from)]);
        shown.push_str(MASK);
        from = text.ceil_char_boundary(part.end);
    }
    shown + &text[from.min(end)..end]
}
