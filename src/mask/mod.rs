//! Hides secrets in text that is about to be printed or stored.

use std::collections::VecDeque;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::utf8_percent_encode;

use crate::message::Headers;
use crate::source::Location;
use crate::template::URL_COMPONENT;
use crate::value::Value;

pub const MASK: &str = "***";

/// A credential that nobody declared is hidden elsewhere only from this length: a cookie can be `dark`.
const SHORTEST_LEARNED: usize = 8;

const CREDENTIALS: [&str; 7] =
    ["authorization", "proxy-authorization", "cookie", "set-cookie", "x-api-key", "api-key", "x-auth-token"];

pub fn is_credential(header: &str) -> bool {
    CREDENTIALS.iter().any(|name| name.eq_ignore_ascii_case(header))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Secrets {
    /// Longest first, so that a secret that holds another is hidden whole.
    forms: Vec<String>,
}

impl Secrets {
    /// Hides `secret` and its base64, URL and JSON forms.
    pub fn add(&mut self, secret: &str) {
        if secret.is_empty() || self.forms.iter().any(|form| form == secret) {
            return;
        }
        // A log is cut into lines, and a key file has many.
        self.forms
            .extend(secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LEARNED).map(str::to_owned));
        let json = Value::from(secret).to_string();
        self.forms.extend([
            secret.to_owned(),
            json[1..json.len() - 1].to_owned(),
            utf8_percent_encode(secret, URL_COMPONENT).to_string(),
            form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            BASE64_STANDARD_NO_PAD.encode(secret),
            BASE64_URL_SAFE_NO_PAD.encode(secret),
        ]);
        self.sort();
    }

    /// Hides the credentials among `headers` wherever else they turn up.
    pub fn learn(&mut self, headers: &Headers) {
        for name in CREDENTIALS {
            headers.all(name).for_each(|value| self.learn_header(name, &value));
        }
    }

    pub fn learn_header(&mut self, name: &str, value: &str) {
        if !is_credential(name) {
            return;
        }
        let cookies = value.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1));
        let secrets: Vec<&str> = match name.to_ascii_lowercase().as_str() {
            "cookie" => cookies.collect(),
            "set-cookie" => cookies.take(1).collect(),
            _ => value.rsplit(' ').take(1).collect(),
        };
        secrets
            .into_iter()
            .map(str::trim)
            .filter(|secret| secret.len() >= SHORTEST_LEARNED)
            .for_each(|it| self.add(it));
    }

    fn sort(&mut self) {
        self.forms.sort_by(|left, right| right.len().cmp(&left.len()).then_with(|| left.cmp(right)));
        self.forms.dedup();
    }

    pub fn text(&self, text: impl Into<String>) -> String {
        let hide = |text: String, form: &String| if text.contains(form) { text.replace(form, MASK) } else { text };
        self.forms.iter().fold(text.into(), hide)
    }

    /// A number that holds a secret becomes a string, so the result is still JSON.
    pub fn value(&self, value: Value) -> Value {
        match value {
            _ if self.forms.is_empty() => value,
            Value::String(text) => self.text(text).into(),
            Value::Number(number) if self.text(number.as_str()) != number.as_str() => MASK.into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, field)| (self.text(key), self.value(field))).collect()
            }
            other => other,
        }
    }

    pub fn location(&self, location: Location) -> Location {
        let length_up_to = |end: usize| self.text(location.text.chars().take(end).collect::<String>()).chars().count();
        let (start, end) = (length_up_to(location.column - 1), length_up_to(location.column - 1 + location.length));
        Location { column: start + 1, length: end.saturating_sub(start), text: self.text(&location.text), ..location }
    }

    pub fn occurs_in(&self, bytes: &[u8]) -> bool {
        !self.forms.is_empty() && {
            let text = String::from_utf8_lossy(bytes);
            self.forms.iter().any(|form| text.contains(form))
        }
    }
}

impl<S: AsRef<str>> Extend<S> for Secrets {
    fn extend<I: IntoIterator<Item = S>>(&mut self, secrets: I) {
        secrets.into_iter().for_each(|secret| self.add(secret.as_ref()));
    }
}

impl<'a> FromIterator<&'a Self> for Secrets {
    fn from_iter<I: IntoIterator<Item = &'a Self>>(sets: I) -> Self {
        let mut all = Self { forms: sets.into_iter().flat_map(|secrets| secrets.forms.clone()).collect() };
        all.sort();
        all
    }
}

/// The secrets of the latest tests, which a service can still echo or log during another one.
#[derive(Default)]
pub struct RecentSecrets(VecDeque<Secrets>);

impl RecentSecrets {
    /// Masking costs time for each secret, so only so many different sets are kept.
    const KEPT: usize = 32;

    pub fn remember(&mut self, secrets: &Secrets) {
        if !secrets.forms.is_empty() && !self.0.contains(secrets) {
            self.0.push_front(secrets.clone());
            self.0.truncate(Self::KEPT);
        }
    }

    pub fn with(&self, own: &Secrets) -> Secrets {
        self.0.iter().chain([own]).collect()
    }
}
