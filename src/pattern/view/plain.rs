use std::borrow::Cow;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use regex::{Captures, Regex};

use super::{Codec, Fields, Spelt, View, by_name};
use crate::message::{FORM_TYPE, Unreadable, essence, is_json};
use crate::schema::Spelling;
use crate::value::Value;

/// A body that is its own content, as in HTTP or a command's output.
#[derive(Debug)]
pub struct Plain;

impl Codec for Plain {
    fn bytes(&self, message: &View) -> Result<Bytes, Unreadable> {
        message.body.decoded(message.headers)
    }

    fn text<'v>(&self, message: &'v View) -> Result<Cow<'v, str>, Unreadable> {
        Ok(message.headers.charset().decode(message.bytes()?).0)
    }

    fn value(&self, message: &View, _: Spelling) -> Result<Value, Unreadable> {
        let bytes = message.bytes()?;
        if bytes.is_empty() {
            return Err(Unreadable::Malformed("the body is empty".to_owned()));
        }
        // JSON is UTF-8 whatever its header says, unless it cannot be.
        serde_json::from_slice(bytes)
            .or_else(|_| serde_json::from_str(&without_lone_surrogates(&message.headers.charset().decode(bytes).0)))
            .map_err(|cause| Unreadable::Malformed(format!("the body is not valid JSON: {cause}")))
    }

    fn spell(&self, message: &View) -> Result<Spelt, Unreadable> {
        let bytes = message.bytes()?;
        let media_type = message.headers.first("content-type").unwrap_or_default();
        let kind = essence(&media_type);
        let is_request = message.request.is_some();
        let is_plain = |implied| media_type == implied || is_request && kind == implied;
        let spelt = |members, implies_type| Spelt { members, implies_type, leading_headers: message.headers.leading() };
        let (key, value, is_implied) = match (str::from_utf8(bytes), message.json()) {
            _ if bytes.is_empty() => return Ok(spelt(Vec::new(), is_request)),
            (_, Ok(json)) if is_json(&kind) || is_request && (json.is_object() || json.is_array()) => {
                ("json", json.clone(), is_plain("application/json"))
            }
            (Ok(_), _) if is_request && kind == FORM_TYPE => ("form", by_name(form_urlencoded::parse(bytes)), true),
            (Ok(text), _) if text == message.text()? => ("text", text.into(), is_plain("text/plain; charset=utf-8")),
            _ => ("base64", BASE64_STANDARD.encode(bytes).into(), false),
        };
        Ok(spelt(vec![(key, value)], is_implied || is_request && kind.starts_with("multipart/")))
    }
}

/// JSON's grammar allows half a character, as in a text that was cut inside an emoji. It becomes U+FFFD.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    #[expect(clippy::unwrap_used, reason = "the expression is a constant")]
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(?<lone>\\u[dD][89a-fA-F][[:xdigit:]]{2})").unwrap()
    });
    ESCAPE.replace_all(json, |found: &Captures| found.name("lone").map_or(&found[0], |_| "\u{fffd}").to_owned())
}

impl<T: Fields> Codec for T {
    fn bytes(&self, message: &View) -> Result<Bytes, Unreadable> {
        Plain.bytes(message)
    }

    fn text<'v>(&self, message: &'v View) -> Result<Cow<'v, str>, Unreadable> {
        Plain.text(message)
    }

    fn value(&self, message: &View, spelling: Spelling) -> Result<Value, Unreadable> {
        Plain.value(message, spelling)
    }

    fn spell(&self, message: &View) -> Result<Spelt, Unreadable> {
        Plain.spell(message)
    }

    fn fields(&self) -> Option<&dyn Fields> {
        Some(self)
    }
}
