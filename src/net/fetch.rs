//! One request as a user agent makes it: with redirects and cookies.

use std::borrow::Cow;
use std::cell::RefCell;
use std::time::Instant;

use cookie_store::CookieStore;
use http::header::{CONTENT_LENGTH, COOKIE, LOCATION, SET_COOKIE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue, Method};
use url::Url;

use super::client::Answering;
use super::http1::RequestToSend;
use super::{AnswerProgress, BodyReading, Client, Gate, Outgoing, RequestError, Transport, TransportError};
use crate::message::{Headers, Response, Status};

pub struct Fetch<'a> {
    pub client: &'a Client,
    pub transport: &'a Transport,
    pub max_redirects: usize,
    /// Whether 301 and 302 turn every method into GET, and not only POST.
    pub redirects_as_get: bool,
    pub jar: Option<&'a RefCell<CookieStore>>,
    pub gate: Option<Gate>,
    /// Adds the headers that depend on where a hop goes.
    pub per_hop: &'a dyn Fn(&Url, &mut HeaderMap),
    pub reading: BodyReading,
    pub on_progress: &'a dyn Fn(AnswerProgress),
}

impl<'a> Fetch<'a> {
    pub fn new(client: &'a Client, transport: &'a Transport) -> Self {
        Self {
            client,
            transport,
            max_redirects: 0,
            redirects_as_get: false,
            jar: None,
            gate: None,
            per_hop: &|_, _| {},
            reading: BodyReading::default(),
            on_progress: &|_| {},
        }
    }

    pub async fn send(mut self, outgoing: &Outgoing) -> Result<Response, TransportError> {
        let started = Instant::now();
        let mut outgoing = Cow::Borrowed(outgoing);
        for _ in 0..=self.max_redirects {
            let answering = self.hop(&outgoing).await?;
            let status = answering.status();
            (self.on_progress)(AnswerProgress::Head { status });
            let (headers, body) = match self.reading == BodyReading::default() {
                true => answering.read_whole().await?,
                false => Box::pin(self.reading.read(answering.into_response(), self.on_progress)).await?,
            };
            self.keep_cookies(&headers, &outgoing.url);
            let redirects = matches!(status, 301..=303 | 307 | 308) && self.max_redirects > 0;
            let Some(location) = redirects.then(|| headers.first(LOCATION.as_str())).flatten() else {
                return Ok(Response { status: Status::Http(status), headers, body, elapsed: started.elapsed() });
            };
            let to = outgoing.url.join(&location).ok().filter(|to| matches!(to.scheme(), "http" | "https"));
            let to = to.ok_or_else(|| TransportError::BadRedirect { location: location.into_owned() })?;
            outgoing.to_mut().redirect(status, to, self.redirects_as_get);
        }
        Err(TransportError::TooManyRedirects { limit: self.max_redirects, last: outgoing.url.to_string() })
    }

    /// One request, with no redirect. The body of its answer is yet to be read.
    pub(super) async fn hop(&mut self, outgoing: &Outgoing) -> Result<Answering, TransportError> {
        let Outgoing { method, url, body, .. } = outgoing;
        let sent = self.headers_for(outgoing);
        let target = outgoing.target();
        let request = RequestToSend { method, origin: url, target: target.as_bytes(), headers: &sent, spellings: None };
        let payload = body.payload().map_err(|cause| RequestError::File(cause.to_string()))?;
        self.client.send(&request, payload, self.transport, self.gate.take()).await
    }

    /// A cookie that is malformed, or for another domain, is ignored, as in a browser.
    pub(super) fn keep_cookies(&self, headers: &Headers, url: &Url) {
        let Some(jar) = self.jar else { return };
        for cookie in headers.all(SET_COOKIE.as_str()) {
            let _ = jar.borrow_mut().parse(&cookie, url);
        }
    }

    fn headers_for(&self, Outgoing { method, url, headers, body, .. }: &Outgoing) -> HeaderMap {
        let mut sent = headers.clone();
        // Some servers refuse these methods when no length is stated.
        let needs_a_zero = body.length() == 0 && matches!(*method, Method::POST | Method::PUT | Method::PATCH);
        if (needs_a_zero || body.has_large_files()) && !sent.contains_key(TRANSFER_ENCODING) {
            sent.entry(CONTENT_LENGTH).or_insert(HeaderValue::from(body.length()));
        }
        let jar = self.jar.map(RefCell::borrow).filter(|jar| jar.iter_any().next().is_some());
        if let Some(cookies) = jar.and_then(|jar| cookie_header(&jar, url, headers)) {
            sent.insert(COOKIE, cookies);
        }
        (self.per_hop)(url, &mut sent);
        sent
    }
}

/// The cookies that the request names itself, then those of the jar that have other names, longest path first.
fn cookie_header(jar: &CookieStore, url: &Url, headers: &HeaderMap) -> Option<HeaderValue> {
    let mut stored = jar.matches(url);
    stored.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
    let lists = headers.get_all(COOKIE).iter().flat_map(|value| value.to_str());
    let own: Vec<&str> = lists.flat_map(|list| list.split(';')).map(str::trim).collect();
    stored.retain(|cookie| !own.iter().any(|pair| pair.split('=').next() == Some(cookie.name())));
    let pairs: Vec<_> = stored.iter().map(|cookie| format!("{}={}", cookie.name(), cookie.value())).collect();
    if pairs.is_empty() {
        return None;
    }
    let all: Vec<&str> = own.iter().copied().chain(pairs.iter().map(String::as_str)).collect();
    all.join("; ").try_into().ok()
}
