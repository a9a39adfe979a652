//! A request whose whole body is at hand, so that it can be sent again after a redirect.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{
    AUTHORIZATION, CONTENT_ENCODING, CONTENT_LANGUAGE, CONTENT_LENGTH, CONTENT_LOCATION, CONTENT_TYPE, HOST,
    TRANSFER_ENCODING,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use crate::mask::is_credential;
use crate::message::percent_decoded;

#[derive(Clone, Debug)]
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Outgoing {
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: HeaderMap::new(), body: Bytes::new() }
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
    pub(super) fn redirect(&mut self, status: u16, to: Url) {
        let becomes_get = status == 303 && self.method != Method::HEAD || status < 303 && self.method == Method::POST;
        if becomes_get {
            self.method = Method::GET;
            self.body = Bytes::new();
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
    }
}
