//! A message as a call.

use bytes::Bytes;
use itertools::Itertools;
use mail_parser::parsers::MessageStream;
use mail_parser::{Message, MessageParser, MessagePart, MimeHeaders, PartType};
use serde_json::json;

use crate::drivers::backend::{Backend, Decoded};
use crate::message::{Headers, Unreadable};
use crate::model::{CallOperation, ProtocolName};
use crate::pattern::{Fields, View};
use crate::value::{Map, Value};

/// The parser's result nests as the messages do, and dropping it recurses.
const MOST_INNER_MESSAGES: usize = 100;

#[derive(Debug)]
pub struct Smtp;

#[derive(Default)]
pub struct Envelope {
    pub from: String,
    pub to: Vec<String>,
}

#[derive(Debug)]
pub struct Mail {
    /// `None` if it cannot be read.
    parts: Option<Value>,
    title: String,
}

impl Mail {
    /// `data` has its dots doubled. It also gives the decoded headers, and the text without those dots.
    pub fn read(Envelope { from, to }: Envelope, data: &[u8]) -> (Self, Headers, Bytes) {
        let lines = data.split_inclusive(|byte| *byte == b'\n');
        let text: Bytes = lines.flat_map(|line| line.strip_prefix(b".").unwrap_or(line)).copied().collect();
        let mut title = format!("mail to {}", to.join(", "));
        let inner_messages =
            text.windows("message/".len()).filter(|word| word.eq_ignore_ascii_case(b"message/")).count();
        let message = (inner_messages <= MOST_INNER_MESSAGES).then(|| MessageParser::default().parse(&text)).flatten();
        let Some(message) = message else { return (Self { parts: None, title }, Headers::default(), text) };

        let decoded = |raw: &str| {
            MessageStream::new(raw.as_bytes()).parse_unstructured().as_text().unwrap_or_default().to_owned()
        };
        let headers: Vec<_> = message.headers_raw().map(|(name, raw)| (name, decoded(raw))).collect();
        let headers = Headers::new(|| headers.iter().map(|(name, value)| (*name, value.as_bytes())));
        title.extend(message.subject().map(|subject| format!(": {subject}")));
        let parts = parts_of(&message, from, to);
        drop(message);
        (Self { parts: Some(parts), title }, headers, text)
    }
}

fn parts_of(message: &Message, from: String, to: Vec<String>) -> Value {
    // The parser would make a text of HTML, and HTML of a text.
    let plain = message
        .text_bodies()
        .filter_map(|part| if let PartType::Text(text) = &part.body { Some(&**text) } else { None });
    let html = message
        .html_bodies()
        .filter_map(|part| if let PartType::Html(text) = &part.body { Some(&**text) } else { None });
    let optional = [("subject", message.subject().map(str::to_owned)), ("text", joined(plain)), ("html", joined(html))];
    let mut parts = Map::from_iter([("from".to_owned(), from.into()), ("to".to_owned(), to.into())]);
    parts.extend(optional.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?.into()))));
    parts.insert("attachments".to_owned(), message.attachments().map(attachment).collect());
    parts.into()
}

/// SMTP turns each line break into two bytes, and adds a last one.
fn joined<'a>(texts: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut texts = texts.peekable();
    texts.peek()?;
    Some(texts.flat_map(str::lines).join("\n"))
}

fn attachment(part: &MessagePart) -> Value {
    let media_type = part.content_type().map(|stated| [stated.ctype()].into_iter().chain(stated.subtype()).join("/"));
    json!({"filename": part.attachment_name(), "type": media_type, "size": part.contents().len()})
}

impl Fields for Mail {
    fn names(&self) -> &'static [&'static str] {
        &["mail"]
    }

    fn get(&self, name: &str, _: &View) -> Result<Option<Value>, Unreadable> {
        let parts =
            self.parts.as_ref().ok_or_else(|| Unreadable::Unknown(format!("the {} cannot be read", self.title)))?;
        Ok((name == "mail").then(|| parts.clone()))
    }

    fn title(&self, _: &View) -> String {
        self.title.clone()
    }
}

impl Decoded for Mail {
    fn backend(&self) -> &'static dyn Backend {
        &Smtp
    }

    fn as_operation(&self) -> CallOperation {
        CallOperation::new("message", "mail", Map::new())
    }
}

impl Backend for Smtp {
    fn name(&self) -> ProtocolName {
        ProtocolName::Smtp
    }

    fn schemes(&self) -> &'static [(&'static str, u16)] {
        &[("smtp", 25), ("smtps", 465)]
    }

    fn secure_scheme(&self) -> Option<&'static str> {
        Some("smtps")
    }

    fn keys(&self) -> &'static [&'static str] {
        &["mail"]
    }

    fn advice_on_error(&self, error: &str) -> Option<&'static str> {
        let has_a_code = matches!(error.as_bytes(), [b'4' | b'5', b'0'..=b'9', b'0'..=b'9', rest @ ..] if matches!(rest, [] | [b' ', ..]));
        (!has_a_code || error.contains(['\r', '\n']))
            .then_some("write a reply code from 400 to 599, like `451` or `550 No such user`")
    }

    fn internal_error(&self) -> &'static str {
        "451"
    }

    fn place_of_id(&self) -> Option<&'static str> {
        Some("mail.headers.Message-ID")
    }

    /// The seam's TLS begins with STARTTLS.
    fn write_tls(&self, url: &mut url::Url, _: bool) {
        let _ = url.set_scheme("smtp");
    }
}
