//! Reads the entries of a Hurl file. Hurl's own parser needs libxml2, which one binary cannot count on.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::cursor::{HurlCursor, HurlText};
use crate::source::{Diagnostic, Source};
use crate::value::{self, Value};

const SECTIONS: &str =
    "Query QueryStringParams Form FormParams Multipart MultipartFormData Cookies BasicAuth Options Captures Asserts";

pub struct HurlEntry<'a> {
    pub line: usize,
    pub method: &'a str,
    pub url: HurlText,
    pub request: HurlMessage<'a>,
    /// Its first line is split into the version and the status.
    pub response: Option<(&'a str, &'a str, HurlMessage<'a>)>,
}

#[derive(Default)]
pub struct HurlMessage<'a> {
    /// Those of all its sections, in order.
    pub lines: Vec<HurlLine<'a>>,
    pub body: Option<HurlValue>,
}

pub struct HurlLine<'a> {
    pub number: usize,
    pub written: &'a str,
    /// Empty for a header.
    pub section: &'a str,
    /// Empty for an assert.
    pub key: HurlText,
    /// For a capture or an assert, all its words and values.
    pub values: Vec<HurlValue>,
}

#[derive(Clone, PartialEq)]
pub enum HurlValue {
    Word(String),
    /// A number, a boolean or null.
    Scalar(Value),
    Text(HurlText),
    /// A placeholder without quotes, which keeps its type.
    Variable(HurlText),
    Regex(String),
    Bytes(Vec<u8>),
    File(HurlText),
    /// A body with its language, such as `json`, as it is written.
    Document(String, String),
}

pub fn entries(source: &Arc<Source>) -> Result<Vec<HurlEntry<'_>>, Diagnostic> {
    let (mut cursor, mut entries) = (HurlCursor::new(source), Vec::new());
    while cursor.next_line() {
        if !starts_request(cursor.line()) {
            return Err(cursor.error("a request must start here, such as `GET http://localhost/`"));
        }
        let (line, method) = (cursor.line_number(), cursor.word());
        let url = unquoted(&mut cursor)?;
        let request = message(&mut cursor)?;
        let mut response = None;
        if cursor.next_line() && starts_response(cursor.line()) {
            response = Some((cursor.word(), cursor.word(), message(&mut cursor)?));
        }
        entries.push(HurlEntry { line, method, url, request, response });
    }
    Ok(entries)
}

pub fn starts_request(line: &str) -> bool {
    let is_method = |word: &str| !word.is_empty() && word.bytes().all(|letter| letter.is_ascii_uppercase());
    let is_url = |rest: &str| !rest.trim().is_empty() && !rest.trim().starts_with(':');
    !starts_response(line) && line.split_once([' ', '\t']).is_some_and(|(word, rest)| is_method(word) && is_url(rest))
}

fn starts_response(line: &str) -> bool {
    line.strip_prefix("HTTP").is_some_and(|rest| rest.starts_with(['/', ' ', '\t']))
}

fn message<'a>(cursor: &mut HurlCursor<'a>) -> Result<HurlMessage<'a>, Diagnostic> {
    let (mut message, mut section) = (HurlMessage::default(), "");
    while cursor.next_line() && !starts_request(cursor.line()) && !starts_response(cursor.line()) {
        let (number, written) = (cursor.line_number(), cursor.line());
        let title = written.strip_prefix('[').and_then(|rest| Some(rest.split_once(']')?.0));
        if let Some(title) = title.filter(|title| SECTIONS.split(' ').any(|known| known == *title)) {
            section = title;
            cursor.until("]")?;
        } else if let Some(body) = body(cursor)? {
            message.body = Some(body);
            break;
        } else {
            let mut key = HurlText::default();
            if section != "Asserts" {
                key = cursor.text(&[':', '#'], false)?;
                cursor.eat(":").then_some(()).ok_or_else(|| cursor.error("a `:` must follow the name"))?;
            }
            let values = match section {
                "Asserts" | "Captures" => words_and_values(cursor)?,
                "Multipart" | "MultipartFormData" if cursor.clone().eat("file,") => {
                    vec![word_or_value(cursor)?, HurlValue::Text(unquoted(cursor)?)]
                }
                _ => vec![HurlValue::Text(unquoted(cursor)?)],
            };
            message.lines.push(HurlLine { number, written, section, key, values });
        }
    }
    Ok(message)
}

fn unquoted(cursor: &mut HurlCursor) -> Result<HurlText, Diagnostic> {
    cursor.skip_spaces();
    cursor.text(&['#'], false)
}

fn words_and_values(cursor: &mut HurlCursor) -> Result<Vec<HurlValue>, Diagnostic> {
    let mut values = Vec::new();
    while !cursor.is_at_end_of_line() {
        values.push(word_or_value(cursor)?);
    }
    Ok(values)
}

fn word_or_value(cursor: &mut HurlCursor) -> Result<HurlValue, Diagnostic> {
    if let Some(bytes) = written_bytes(cursor)? {
        return Ok(bytes);
    }
    if let Some(text) = cursor.quoted('"')? {
        return Ok(HurlValue::Text(text));
    }
    if cursor.rest.starts_with("{{") {
        return Ok(HurlValue::Variable(HurlText::with_placeholders(&format!("{}}}}}", cursor.until("}}")?))));
    }
    if cursor.eat("/") {
        let mut expression = cursor.until("/")?.to_owned();
        while (expression.len() - expression.trim_end_matches('\\').len()) % 2 == 1 {
            expression += &format!("/{}", cursor.until("/")?);
        }
        return Ok(HurlValue::Regex(expression));
    }
    // No space need follow a sign.
    let signs = cursor.rest.len() - cursor.rest.trim_start_matches(['=', '!', '<', '>']).len();
    Ok(match if signs > 0 { cursor.take(signs) } else { cursor.word() } {
        "" => return Err(cursor.error("this is neither a word nor a value")),
        "null" => HurlValue::Scalar(Value::Null),
        word => value::scalar_in(word).map_or_else(|| HurlValue::Word(word.to_owned()), HurlValue::Scalar),
    })
}

/// The forms that serve both as a body and as a predicate's value.
fn written_bytes(cursor: &mut HurlCursor) -> Result<Option<HurlValue>, Diagnostic> {
    let start = cursor.clone();
    let packed = |text: &str| text.split_whitespace().collect::<String>();
    Ok(Some(if cursor.eat("```") {
        let language = cursor.until("\n")?.trim().to_owned();
        HurlValue::Document(language, cursor.until("```")?.replace("\r\n", "\n"))
    } else if cursor.eat("base64,") {
        HurlValue::Bytes(
            BASE64_STANDARD.decode(packed(cursor.until(";")?)).map_err(|_| start.error("this is not base64"))?,
        )
    } else if cursor.eat("hex,") {
        HurlValue::Bytes(
            hex::decode(packed(cursor.until(";")?)).map_err(|_| start.error("these are not pairs of hex digits"))?,
        )
    } else if cursor.eat("file,") {
        cursor.skip_spaces();
        let path = cursor.text(&[';'], false)?;
        cursor
            .eat(";")
            .then_some(HurlValue::File(path))
            .ok_or_else(|| start.error("a `;` must follow the file's name"))?
    } else {
        return Ok(cursor.quoted('`')?.map(HurlValue::Text));
    }))
}

fn body(cursor: &mut HurlCursor) -> Result<Option<HurlValue>, Diagnostic> {
    if let Some(bytes) = written_bytes(cursor)? {
        return Ok(Some(bytes));
    }
    let line = cursor.line().split('#').next().unwrap_or_default().trim_end();
    let is_a_name = line.starts_with("{{") && !line.ends_with("}}") || line.starts_with("{{") && line.contains(':');
    let (language, length) = match line.chars().next() {
        Some('{' | '[' | '"') if !is_a_name => {
            ("json", length_of_json(cursor.rest).ok_or_else(|| cursor.error("this JSON is never closed"))?)
        }
        Some('<') => ("xml", length_of_xml(cursor.rest).ok_or_else(|| cursor.error("this XML is not well formed"))?),
        _ if line == "null" || value::scalar_in(line).is_some() => ("json", line.len()),
        _ => return Ok(None),
    };
    Ok(Some(HurlValue::Document(language.to_owned(), cursor.take(length).replace("\r\n", "\n"))))
}

fn length_of_json(text: &str) -> Option<usize> {
    let (mut depth, mut in_string, mut letters) = (0, false, text.char_indices());
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => _ = letters.next(),
            '"' => in_string = !in_string,
            '{' | '[' if !in_string => depth += 1,
            '}' | ']' if !in_string => depth -= 1,
            _ => {}
        }
        if depth == 0 && !in_string {
            return Some(at + letter.len_utf8());
        }
    }
    None
}

/// Up to the end of its top element.
fn length_of_xml(text: &str) -> Option<usize> {
    let (mut reader, mut depth) = (Reader::from_str(text), 0_usize);
    loop {
        match reader.read_event().ok()? {
            Event::Start(_) => depth += 1,
            Event::End(_) if depth > 1 => depth -= 1,
            Event::Empty(_) if depth > 0 => {}
            Event::End(_) | Event::Empty(_) => return reader.buffer_position().try_into().ok(),
            Event::Eof => return None,
            _ => {}
        }
    }
}
