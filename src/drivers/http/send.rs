//! Steps that send an HTTP request.

use std::cell::Cell;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use url::Url;

use super::Http;
use crate::drivers::payload;
use crate::drivers::request::{AnswerShape, Answered, Request, Sending, StepContext, Unanswered, without_schema};
use crate::message::Gap;
use crate::model::{Content, HttpAction, MessageRecord, Protocol, without_ids};
use crate::net::{self, AnswerProgress, BodyReading, Fetch, HttpVersion, Outgoing, Transport};
use crate::source::{Diagnostic, Span};
use crate::template::Scope;
use crate::value;

pub struct HttpRequest {
    pub outgoing: Outgoing,
    pub transport: Transport,
    max_redirects: usize,
    redirects_as_get: bool,
    keeps_cookies: bool,
    breaks_contract: bool,
    reading: BodyReading,
}

pub fn prepare(
    action: &HttpAction,
    scope: &Scope,
    span: &Span,
    context: &StepContext,
) -> Result<HttpRequest, Diagnostic> {
    prepare_for_url(&action.url.template.url(scope)?, action, scope, span, context)
}

/// `text` is the action's URL, filled.
pub fn prepare_for_url(
    text: &str,
    action: &HttpAction,
    scope: &Scope,
    span: &Span,
    context: &StepContext,
) -> Result<HttpRequest, Diagnostic> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let unfit = || span.error(format!("`{text}` is not an HTTP URL")).help("start it with http://, or with {{ID.url}}");
    let mut url = url.ok_or_else(unfit)?;
    let mut query = action.query.fill(scope)?;
    let mut content = &action.content;
    if let Content::Graphql(request) = content
        && action.method == Method::GET
    {
        query.extend(
            payload::graphql(request, scope)?.into_iter().map(|(name, part)| (name, value::text(&part).into_owned())),
        );
        content = &Content::None;
    }
    if action.url.skips_repeats {
        query.retain(|(name, value)| {
            !url.query_pairs().any(|(known, known_value)| known == *name && known_value == *value)
        });
    }
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    let mut headers = payload::headers_with_auth(&action.headers, &action.auth, scope, span)?;
    if let Some(media_type) = action.media_type {
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
    }
    let body = payload::body(content, &mut headers, scope, span)?;
    let mut outgoing =
        Outgoing { method: action.method.clone(), url, written_path: net::written_path(text), headers, body };
    outgoing.lift_credentials();
    outgoing.escape_query();
    let version = if action.http2 { HttpVersion::Http2 } else { HttpVersion::Negotiated };
    Ok(HttpRequest {
        outgoing,
        transport: Transport { version, trust: payload::trust(&action.tls, context.surroundings.authority(), scope)? },
        max_redirects: action.max_redirects,
        redirects_as_get: action.redirects_as_get,
        keeps_cookies: action.keeps_cookies,
        breaks_contract: action.breaks_contract,
        reading: BodyReading { may_break_off: action.may_break_off, events: action.events_to_take },
    })
}

pub fn answer_shape(action: &HttpAction) -> AnswerShape {
    let why_no_text = (action.method == Method::HEAD).then_some("the answer to a HEAD has no body");
    AnswerShape { statuses: Some(100..=999), why_no_text, conform: Box::new(without_schema) }
}

impl Request for HttpRequest {
    fn protocol(&self) -> &dyn Protocol {
        &Http
    }

    fn send<'a>(
        &'a self,
        context: &'a StepContext,
        sending: Sending<'a>,
    ) -> LocalBoxFuture<'a, Result<Answered, Unanswered>> {
        async move {
            let hops = Cell::new(0);
            let per_hop = |url: &Url, headers: &mut HeaderMap| {
                hops.set(hops.get() + 1);
                sending.progress.set(AnswerProgress::Nothing);
                headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
                context.mark(url, headers, self.breaks_contract);
            };
            let fetch = Fetch {
                max_redirects: self.max_redirects,
                redirects_as_get: self.redirects_as_get,
                jar: self.keeps_cookies.then_some(context.jar),
                gate: sending.gate,
                per_hop: &per_hop,
                reading: self.reading,
                on_progress: &|progress| sending.progress.set(progress),
                ..Fetch::new(context.client, &self.transport)
            };
            let response = fetch.send(&self.outgoing).await?;
            Ok(Answered { was_redirected: hops.get() > 1, ..Answered::with(response) })
        }
        .boxed_local()
    }

    fn record(&self) -> MessageRecord {
        MessageRecord {
            method: self.outgoing.method.to_string(),
            url: self.outgoing.shown_url(),
            ..MessageRecord::default()
        }
    }

    fn operation(&self) -> Option<String> {
        Some(format!("{} {}", self.outgoing.method, without_ids(self.outgoing.url.path(), '/')))
    }

    fn headers_and_body(&self) -> Option<(&HeaderMap, &Bytes)> {
        Some((&self.outgoing.headers, &self.outgoing.body.start))
    }

    fn gap_in_body(&self) -> Option<Gap> {
        self.outgoing.body.kept().gap
    }

    fn under_contract(&self) -> Option<(&Outgoing, bool)> {
        Some((&self.outgoing, self.breaks_contract))
    }
}
