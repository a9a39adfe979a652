//! Splits a multipart body into its parts.

use memchr::memmem;

use super::{Headers, parameter, percent_decoded};

pub struct FormPart<'a> {
    pub name: String,
    pub headers: Headers,
    pub content: &'a [u8],
}

#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("its Content-Type has no boundary")]
    NoBoundary,
    #[error("its closing boundary is missing")]
    Unclosed,
    #[error("the headers of a part cannot be read")]
    Headers,
    #[error("a part has no name")]
    Nameless,
}

pub fn parts<'a>(body: &'a [u8], media_type: &str) -> Result<Vec<FormPart<'a>>, Malformed> {
    let boundary = parameter(media_type, "boundary").filter(|text| !text.is_empty()).ok_or(Malformed::NoBoundary)?;
    let delimiter = format!("--{boundary}");
    let mut parts = Vec::new();
    let mut start = None;
    for place in memmem::find_iter(body, &delimiter) {
        let (before, after) = (&body[..place], &body[place + delimiter.len()..]);
        let padding = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let is_last = after.starts_with(b"--");
        if !(place == 0 || before.ends_with(b"\r\n")) || !(is_last || after[padding..].starts_with(b"\r\n")) {
            continue;
        }
        if let Some(start) = start {
            parts.push(part(body.get(start..place.saturating_sub(2)).unwrap_or_default())?);
        }
        if is_last {
            return Ok(parts);
        }
        start = Some(place + delimiter.len() + padding + 2);
    }
    Err(Malformed::Unclosed)
}

fn part(bytes: &[u8]) -> Result<FormPart<'_>, Malformed> {
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let Ok(httparse::Status::Complete((length, pairs))) = httparse::parse_headers(bytes, &mut slots) else {
        return Err(Malformed::Headers);
    };
    let headers = Headers::new(|| pairs.iter().map(|header| (header.name, header.value)));
    let disposition = headers.first("content-disposition").unwrap_or_default();
    let name = parameter(&disposition, "name").ok_or(Malformed::Nameless)?.to_owned();
    Ok(FormPart { name, headers, content: &bytes[length..] })
}

impl FormPart<'_> {
    pub fn media_type(&self) -> String {
        self.headers.first("content-type").unwrap_or("text/plain".into()).into_owned()
    }

    pub fn is_file(&self) -> bool {
        self.filename().is_some()
    }

    pub fn filename(&self) -> Option<String> {
        let disposition = self.headers.first("content-disposition")?;
        match parameter(&disposition, "filename*").and_then(|encoded| encoded.splitn(3, '\'').nth(2)) {
            Some(encoded) => Some(percent_decoded(encoded).into_owned()),
            // Browsers escape a quote this way, and leave a percent sign as it is.
            None => parameter(&disposition, "filename").map(|name| name.replace("%22", "\"")),
        }
    }

    /// Binary content has one character for each byte, so that its length can be checked.
    pub fn text(&self, is_meant_as_binary: bool) -> String {
        match str::from_utf8(self.content) {
            Ok(text) if !is_meant_as_binary => text.to_owned(),
            _ => self.content.iter().copied().map(char::from).collect(),
        }
    }
}
