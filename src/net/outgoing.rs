//! A request that can be sent again after a redirect.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{
    AUTHORIZATION, CONTENT_ENCODING, CONTENT_LANGUAGE, CONTENT_LENGTH, CONTENT_LOCATION, CONTENT_TYPE, HOST,
    TRANSFER_ENCODING,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::{Position, Url};

use super::BodyToSend;
use crate::mask::is_credential;
use crate::message::percent_decoded;

#[derive(Clone, Debug)]
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    /// The path as it was written, where `url` has resolved its dot segments.
    pub written_path: Option<String>,
    pub headers: HeaderMap,
    pub body: BodyToSend,
}

impl Outgoing {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, written_path: None, headers: HeaderMap::new(), body: BodyToSend::default() }
    }

    /// A URL parser leaves these in a query, although RFC 3986 forbids them and strict servers refuse them.
    pub fn escape_query(&mut self) {
        const NOT_IN_QUERY: &AsciiSet = &CONTROLS.add(b'{').add(b'}').add(b'|').add(b'^').add(b'`').add(b'\\');
        if let Some(Cow::Owned(escaped)) = self.url.query().map(|query| utf8_percent_encode(query, NOT_IN_QUERY).into())
        {
            self.url.set_query(Some(&escaped));
        }
    }

    /// The path and the query.
    pub fn target(&self) -> Cow<'_, str> {
        match &self.written_path {
            Some(path) => [path, &self.url[Position::AfterPath..Position::AfterQuery]].concat().into(),
            None => self.url[Position::BeforePath..Position::AfterQuery].into(),
        }
    }

    pub fn shown_url(&self) -> String {
        [&self.url[..Position::BeforePath], &self.target(), &self.url[Position::AfterQuery..]].concat()
    }

    /// Moves a user and password from the URL to where servers look for them.
    pub fn lift_credentials(&mut self) {
        if self.url.username().is_empty() && self.url.password().is_none() {
            return;
        }
        let pair = format!("{}:{}", self.url.username(), self.url.password().unwrap_or_default());
        if let Ok(value) = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(&*percent_decoded(&pair))))
        {
            self.headers.entry(AUTHORIZATION).or_insert(value);
        }
        // These fail only for a URL that cannot have credentials.
        let _ = self.url.set_username("");
        let _ = self.url.set_password(None);
    }

    /// The request that RFC 9110 asks for after a redirect.
    pub(super) fn redirect(&mut self, status: u16, to: Url, always_as_get: bool) {
        let becomes_get = match status {
            _ if self.method == Method::HEAD => false,
            301 | 302 => always_as_get || self.method == Method::POST,
            _ => status == 303,
        };
        if becomes_get {
            self.method = Method::GET;
            self.body = BodyToSend::default();
            for name in
                [CONTENT_TYPE, CONTENT_LENGTH, CONTENT_ENCODING, CONTENT_LANGUAGE, CONTENT_LOCATION, TRANSFER_ENCODING]
            {
                self.headers.remove(name);
            }
        }
        if to.origin() != self.url.origin() {
            let is_for_one_origin = |name: &&HeaderName| is_credential(name.as_str()) || *name == HOST;
            let names: Vec<_> = self.headers.keys().filter(is_for_one_origin).cloned().collect();
            for name in names {
                self.headers.remove(name);
            }
        }
        self.url = to;
        self.written_path = None;
    }
}

/// The path of the URL `text`, if a URL parser would change its meaning: it has a dot segment or a backslash.
pub fn written_path(text: &str) -> Option<String> {
    const NOT_IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}');
    // A dot segment starts with a dot, or with the escape of one.
    if !text.as_bytes().windows(2).any(|pair| matches!(pair, b"/." | b"/%" | [_, b'\\'])) {
        return None;
    }
    let after_scheme = text.trim().split_once("://")?.1.split(['?', '#']).next()?;
    let path = &after_scheme[after_scheme.find('/')?..];
    let has_dot_segment = path.split('/').any(|segment| matches!(&*percent_decoded(segment), "." | ".."));
    (has_dot_segment || path.contains('\\')).then(|| utf8_percent_encode(path, NOT_IN_PATH).to_string())
}
