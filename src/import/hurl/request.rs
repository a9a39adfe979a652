//! The request of an entry, with its options.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde_json::json;

use super::cursor::{HurlPiece, HurlText};
use super::syntax::{HurlLine, HurlValue};
use super::variables::FileVariables;
use crate::import::attachments::Attachments;
use crate::import::credentials::{SHORTEST_TELLING, is_name_of_secret_member};
use crate::import::raw_json::{self, WAS_BARE};
use crate::import::step::{add_named, has_header};
use crate::value::{self, Value};

/// They change what Hurl prints or writes, or nothing that a service can rely on.
const IDLE_OPTIONS: &str = "verbose very-verbose verbosity output path-as-is http1.1 ipv4 connect-timeout";
const USUAL_RETRY_INTERVAL_MS: u64 = 1000;
/// It stands for `retry: -1`.
const MOST_RETRIES: u64 = 3600;

/// Each method gives `None` for a line that has no counterpart.
pub struct HurlRequest<'a> {
    pub variables: &'a mut FileVariables,
    pub attachments: &'a mut Attachments,
    /// That of the Hurl file.
    pub folder: &'a Path,
    /// Where its test will be.
    pub test: &'a Path,
    pub step: Value,
    pub options: EntryOptions,
}

#[derive(Default)]
pub struct EntryOptions {
    pub is_skipped: bool,
    pub delay_ms: u64,
    pub repeats: Option<u64>,
    retries: u64,
    retry_interval_ms: Option<u64>,
    follows: bool,
    most_redirects: Option<u64>,
}

impl HurlRequest<'_> {
    pub fn add_line(&mut self, line: &HurlLine) -> Option<()> {
        let name = self.variables.resolved(&line.key);
        let text = match &line.values[..] {
            [HurlValue::File(path), HurlValue::Text(media_type)] => {
                return self.add_file_part(&name?, path, media_type);
            }
            [HurlValue::Text(text)] => text,
            _ => return None,
        };
        let key = match line.section {
            "" => return self.add_header(&name?, text),
            "Options" => return self.add_option(&name?, text),
            "BasicAuth" => return self.add_login(&line.key, text),
            "Cookies" => {
                self.add_cookie(&line.key, text);
                return Some(());
            }
            "Query" | "QueryStringParams" => "query",
            "Form" | "FormParams" => "form",
            "Multipart" | "MultipartFormData" => "multipart",
            _ => return None,
        };
        let name = name?;
        add_named(&mut self.step[key], &name, self.variables.named_value(&name, text));
        Some(())
    }

    fn add_header(&mut self, name: &str, text: &HurlText) -> Option<()> {
        let template = match text.split_once(' ').filter(|_| name.to_lowercase().ends_with("authorization")) {
            Some((scheme, token)) => {
                format!("{} {}", self.variables.template(&scheme), self.variables.named_value("token", &token))
            }
            None => self.variables.named_value(name, text),
        };
        http::HeaderName::try_from(name).ok().map(|_| add_named(&mut self.step["headers"], name, template))
    }

    /// Any cookie can hold a session, so only a short one with a harmless name stays in the file.
    fn add_cookie(&mut self, name: &HurlText, text: &HurlText) {
        let label = name.as_plain().unwrap_or_default();
        let template = match text.as_plain().filter(|plain| plain.len() >= SHORTEST_TELLING) {
            Some(plain) => self.variables.secret(&label, &plain),
            None => self.variables.named_value(&label, text),
        };
        let cookie = format!("{}={template}", self.variables.template(name));
        let header = &mut self.step["headers"]["Cookie"];
        let earlier = header.as_array().map_or(std::slice::from_ref(&*header), Vec::as_slice);
        let joined = earlier.iter().filter_map(Value::as_str).chain([cookie.as_str()]).join("; ");
        *header = joined.into();
    }

    fn add_login(&mut self, user: &HurlText, password: &HurlText) -> Option<()> {
        // Some APIs take their key as the user, with no password.
        let user = self.variables.named_value(if password.0.is_empty() { "api_key" } else { "user" }, user);
        self.step["auth"] =
            json!({"basic": {"user": user, "password": self.variables.named_value("password", password)}});
        Some(())
    }

    fn add_file_part(&mut self, name: &str, path: &HurlText, media_type: &HurlText) -> Option<()> {
        let mut part = json!({"file": self.attachments.add(self.folder, &path.as_plain()?, self.test).ok()?});
        if !media_type.0.is_empty() {
            part["type"] = self.variables.template(media_type).into();
        }
        add_named(&mut self.step["multipart"], name, part);
        Some(())
    }

    fn add_option(&mut self, name: &str, text: &HurlText) -> Option<()> {
        let plain = self.variables.resolved(text).unwrap_or_default();
        let flag = plain.parse::<bool>().ok();
        match name {
            // The caller makes a step of it.
            "variable" => {}
            _ if IDLE_OPTIONS.split(' ').any(|idle| idle == name) => {}
            "header" => {
                let whole = self.variables.resolved(text).map_or(text.clone(), |plain| HurlText::plain(&plain));
                let (name, text) = whole.split_once(':')?;
                let text =
                    text.split_once(' ').filter(|(before, _)| before.0.is_empty()).map_or(text, |(_, after)| after);
                self.add_header(&self.variables.resolved(&name)?, &text)?;
            }
            "user" => text.split_once(':').and_then(|(user, password)| self.add_login(&user, &password))?,
            "location" => self.options.follows = flag?,
            "max-redirs" if plain == "-1" => self.options.most_redirects = Some(100),
            "max-redirs" => self.options.most_redirects = Some(plain.parse().ok().filter(|most| *most <= 100)?),
            "insecure" => self.step["tls"] = json!({"insecure": flag?}),
            "compressed" if flag? => self.step["headers"]["Accept-Encoding"] = "gzip, deflate, br".into(),
            "max-time" => self.step["timeout"] = format!("{}ms", milliseconds(&plain)?).into(),
            "retry" => self.options.retries = if plain == "-1" { MOST_RETRIES } else { plain.parse().ok()? },
            "retry-interval" => self.options.retry_interval_ms = Some(milliseconds(&plain)?),
            "repeat" => self.options.repeats = Some(plain.parse().ok().filter(|count| *count <= 1000)?),
            "skip" => self.options.is_skipped = flag?,
            "delay" => self.options.delay_ms = milliseconds(&plain)?,
            _ => (flag == Some(false)).then_some(())?,
        }
        Some(())
    }

    pub fn add_body(&mut self, body: &HurlValue) -> Option<()> {
        match body {
            HurlValue::Text(text) => self.step["text"] = self.variables.template(text).into(),
            HurlValue::Bytes(bytes) => self.step["base64"] = BASE64_STANDARD.encode(bytes).into(),
            HurlValue::File(path) => {
                self.step["file"] = self.attachments.add(self.folder, &path.as_plain()?, self.test).ok()?.into()
            }
            HurlValue::Document(language, text) if language == "graphql" => {
                let (query, values) = text
                    .rsplit_once("\nvariables ")
                    .map_or((text.as_str(), None), |(query, values)| (query, Some(values)));
                self.step["json"]["query"] = self.variables.template(&HurlText::with_placeholders(query.trim())).into();
                if let Some(values) = values {
                    self.step["json"]["variables"] = self.json(&raw_json::parse(values)?)?;
                }
            }
            HurlValue::Document(language, text)
                if let Some(parsed) = raw_json::parse(text).filter(|_| language == "json") =>
            {
                self.step["json"] = self.json(&parsed)?
            }
            HurlValue::Document(language, text) => {
                self.step["text"] = self.variables.template(&document_text(language, text)?).into();
                if ["json", "xml"].contains(&language.as_str()) && !has_header(&self.step, "content-type") {
                    self.step["headers"]["Content-Type"] = format!("application/{language}").into();
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// In Hurl the quotes decide a value's type, and here the variable would.
    fn json(&mut self, parsed: &Value) -> Option<Value> {
        let mut convert = |key: &str, written: &str| {
            let text = HurlText::with_placeholders(written.trim_start_matches(WAS_BARE));
            Ok::<_, ()>(match &text.0[..] {
                [HurlPiece::Plain(pin)] if written.starts_with(WAS_BARE) => {
                    self.variables.secret(key, pin).replace("}}", " | from_json}}")
                }
                _ if written.starts_with(WAS_BARE) => self.variables.with_filters(&text, " | from_json"),
                [HurlPiece::Placeholder(_)] => self.variables.with_filters(&text, " | text"),
                _ if is_name_of_secret_member(key) => self.variables.named_value(key, &text),
                _ => self.variables.template(&text),
            })
        };
        raw_json::map_texts("", parsed, &mut convert).ok()
    }

    /// The keys that the options come to.
    pub fn add_settings(&mut self, method: &str) {
        let EntryOptions { retries, retry_interval_ms, follows, most_redirects, .. } = self.options;
        match (follows, most_redirects) {
            (false, _) => self.step["redirects"] = false.into(),
            (true, Some(most)) => self.step["redirects"] = most.into(),
            (true, None) => {}
        }
        if retries > 0 {
            let time = retries.saturating_mul(retry_interval_ms.unwrap_or(USUAL_RETRY_INTERVAL_MS)).max(1000);
            self.step["until"] = format!("{}s", time.div_ceil(1000)).into();
            if !["GET", "HEAD", "OPTIONS"].contains(&method) {
                self.step["resend"] = true.into();
            }
        }
    }
}

pub fn document_text(language: &str, text: &str) -> Option<HurlText> {
    match language {
        "raw" => Some(HurlText::plain(text)),
        "" | "json" | "xml" => Some(HurlText::with_placeholders(text)),
        _ => None,
    }
}

fn milliseconds(text: &str) -> Option<u64> {
    text.parse().ok().or_else(|| value::duration_in(text).ok()?.as_millis().try_into().ok())
}
