//! A step's action with its placeholders filled.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use url::Url;

use crate::environment::{self, Instance, RunResources, payload};
use crate::message::grpc;
use crate::message::{EXECUTION_HEADER, TRACE_HEADER};
use crate::model::{Action, Auth, GrpcAction, HttpAction, Pairs, Proto, ProtoSource, Protocol, Step};
use crate::net::grpc::Channel;
use crate::net::{self, HttpVersion, Outgoing, Transport, Trust};
use crate::process::Command;
use crate::schema::MethodDescriptor;
use crate::source::{Diagnostic, Span};
use crate::template::Scope;
use crate::validate::ServiceSchemas;

pub enum Request {
    Http { outgoing: Outgoing, transport: Transport, max_redirects: usize, keeps_cookies: bool, breaks_contract: bool },
    Grpc { origin: Url, trust: Trust, method: MethodDescriptor, metadata: HeaderMap, framed: Bytes },
    Exec { command: Command, stdin: Option<String> },
}

/// What a request is made and sent with.
pub struct Sender<'a> {
    pub resources: &'a RunResources,
    pub instance: &'a Instance,
    pub schemas: &'a ServiceSchemas,
    pub tag: &'a str,
    /// The step's number.
    pub step: usize,
}

impl Request {
    pub fn headers(&self) -> Option<&HeaderMap> {
        match self {
            Self::Http { outgoing, .. } => Some(&outgoing.headers),
            Self::Grpc { metadata, .. } => Some(metadata),
            Self::Exec { .. } => None,
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Http { outgoing: Outgoing { body, .. }, .. } | Self::Grpc { framed: body, .. } => body.len(),
            Self::Exec { .. } => 0,
        }
    }

    pub fn protocol(&self) -> Protocol {
        if let Self::Grpc { method, .. } = self { Protocol::Grpc(Some(method.clone())) } else { Protocol::Http }
    }
}

impl Sender<'_> {
    pub async fn prepare(&self, step: &Step, scope: &Scope) -> Result<Request, Diagnostic> {
        match &step.action {
            Action::Http(http) => self.http(http, scope, &step.span),
            Action::Grpc(grpc) => Box::pin(self.grpc(grpc, scope, &step.span)).await,
            Action::Exec(exec) => Ok(Request::Exec {
                command: payload::command(&exec.command, &exec.env, exec.cwd.as_ref(), scope)?,
                stdin: exec.stdin.as_ref().map(|text| text.text(scope)).transpose()?,
            }),
        }
    }

    /// A `traceparent` that the test wrote itself stays.
    pub(super) fn mark(&self, url: &Url, headers: &mut HeaderMap, breaks_contract: bool) {
        if let (Ok(tag), Ok(parent)) =
            (HeaderValue::from_str(self.tag), environment::traceparent(self.tag, self.step).try_into())
        {
            headers.insert(&EXECUTION_HEADER, tag);
            headers.entry(&TRACE_HEADER).or_insert(parent);
        }
        self.instance.add_headers(url, headers, breaks_contract);
    }

    fn http(&self, action: &HttpAction, scope: &Scope, span: &Span) -> Result<Request, Diagnostic> {
        let text = action.url.template.url(scope)?;
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let unfit =
            || span.error(format!("`{text}` is not an HTTP URL")).help("start it with http://, or with {{ID.url}}");
        let mut url = url.ok_or_else(unfit)?;
        let mut query = action.query.fill(scope)?;
        query.retain(|(name, value)| {
            !(action.url.skips_repeats
                && url.query_pairs().any(|(known, known_value)| known == *name && known_value == *value))
        });
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let mut headers = headers(&action.headers, &action.auth, scope, span)?;
        if let Some(media_type) = action.media_type {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
        }
        let body = payload::body(&action.content, &mut headers, scope, span)?;
        let mut outgoing =
            Outgoing { method: action.method.clone(), url, written_path: net::written_path(&text), headers, body };
        outgoing.lift_credentials();
        let version = if action.http2 { HttpVersion::Http2 } else { HttpVersion::Negotiated };
        let transport = Transport { version, trust: payload::trust(&action.tls, self.instance.authority(), scope)? };
        Ok(Request::Http {
            outgoing,
            transport,
            max_redirects: action.max_redirects,
            keeps_cookies: action.keeps_cookies,
            breaks_contract: action.breaks_contract,
        })
    }

    async fn grpc(&self, action: &GrpcAction, scope: &Scope, span: &Span) -> Result<Request, Diagnostic> {
        let mut metadata = headers(&action.metadata, &action.auth, scope, span)?;
        let trust = payload::trust(&action.tls.clone().unwrap_or_default(), self.instance.authority(), scope)?;
        let target = action
            .target
            .as_ref()
            .map(|target| environment::url_in(target, action.tls.is_some(), scope))
            .transpose()?;
        let service = match &target {
            Some(url) => self.instance.service_at(url),
            None => self.instance.service(self.schemas.service_with(&action.method)?),
        };
        let origin =
            service.map(|service| service.url.clone()).or(target).ok_or_else(|| span.error("there is no `target`"))?;

        let known =
            service.and_then(|service| service.schema()).filter(|schema| !schema.named(&action.method.name).is_empty());
        let reflection = Proto { source: ProtoSource::Reflection, service: None, span: span.clone() };
        let method = match (&action.proto, known) {
            (None, Some(schema)) => schema.method(&action.method.name),
            (None, None) if !action.may_reflect => self.schemas.method(&action.method),
            (None, None) if let Ok(found) = self.schemas.method(&action.method) => Ok(found),
            (proto, _) => {
                let client = &self.resources.client;
                let mut asked_with = metadata.clone();
                self.mark(&origin, &mut asked_with, false);
                let server = (Channel { client, origin: &origin, trust: &trust }, &asked_with);
                self.resources
                    .schema_cache
                    .schema(proto.as_ref().unwrap_or(&reflection), client, Some(server))
                    .await?
                    .method(&action.method.name)
            }
        };
        let method = method.map_err(|problem| problem.at(&action.method.span))?;
        let messages = payload::messages(&action.content, &method.input(), method.is_client_streaming(), scope, span)?;
        if action.gzip {
            metadata.insert("grpc-encoding", HeaderValue::from_static("gzip"));
            metadata.insert("grpc-accept-encoding", HeaderValue::from_static("gzip"));
        }
        let frame = if action.gzip { grpc::frame_gzipped } else { grpc::frame };
        let framed = messages.iter().flat_map(|message| frame(message)).collect();
        Ok(Request::Grpc { origin, trust, method, metadata, framed })
    }
}

fn headers(pairs: &Pairs, auth: &Option<Auth>, scope: &Scope, span: &Span) -> Result<HeaderMap, Diagnostic> {
    let credentials = match auth {
        None => None,
        Some(Auth::Bearer(token)) => Some(format!("Bearer {}", token.text(scope)?)),
        Some(Auth::Basic { user, password }) => Some(format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{}:{}", user.text(scope)?, password.text(scope)?))
        )),
    };
    let mut filled = pairs.fill(scope)?;
    filled.extend(
        credentials.filter(|_| !pairs.has(AUTHORIZATION.as_str())).map(|value| (AUTHORIZATION.to_string(), value)),
    );
    net::header_map(filled).map_err(|fault| span.error(fault))
}
