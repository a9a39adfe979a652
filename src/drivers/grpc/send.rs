//! Steps that call a gRPC method.

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use http::{HeaderMap, HeaderValue};
use url::Url;

use super::method::GrpcMethod;
use super::schema_cache::SchemaCache;
use super::schemas::ServiceSchemas;
use super::{codec, status};
use crate::drivers::payload;
use crate::drivers::request::{AnswerShape, Answered, Request, Sending, StepContext, Unanswered};
use crate::message::grpc::{self, Code};
use crate::message::{Body, Response};
use crate::model::{ActionStep, Content, GrpcAction, MessageRecord, Proto, ProtoSource, Protocol};
use crate::net::grpc::Channel;
use crate::net::{self, Trust};
use crate::pattern::{Check, Subject};
use crate::schema::{self, MethodDescriptor};
use crate::source::{Diagnostic, Span};
use crate::template::Scope;

pub struct GrpcRequest {
    origin: Url,
    trust: Trust,
    descriptor: MethodDescriptor,
    method: GrpcMethod,
    metadata: HeaderMap,
    framed: Bytes,
    unreachable_is_status: bool,
}

pub async fn prepare(
    action: &GrpcAction,
    scope: &Scope,
    span: &Span,
    context: &StepContext<'_>,
    schemas: &ServiceSchemas<'_>,
    cache: &SchemaCache,
) -> Result<GrpcRequest, Diagnostic> {
    let StepContext { client, surroundings, .. } = *context;
    let mut metadata = payload::headers_with_auth(&action.metadata, &action.auth, scope, span)?;
    let trust = payload::trust(&action.tls.clone().unwrap_or_default(), surroundings.authority(), scope)?;
    let target =
        action.target.as_ref().map(|target| payload::url_in(target, action.tls.is_some(), scope)).transpose()?;
    let service = match &target {
        Some(url) => surroundings.service_at(url),
        None => Some(schemas.service_with(&action.method)?),
    };
    let origin = service.and_then(|id| surroundings.url_of_service(id)).cloned().or(target);
    let origin = origin.ok_or_else(|| span.error("there is no `target`"))?;

    let of_service = schemas.having(&action.method).find(|(id, _)| Some(*id) == service);
    let descriptor = match (&action.proto, of_service) {
        (None, Some((_, schema))) => schema.method(&action.method.name),
        (None, None) if !action.may_reflect => schemas.method(&action.method),
        (None, None) if let Ok(found) = schemas.method(&action.method) => Ok(found),
        (proto, _) => {
            let reflection = Proto { source: ProtoSource::Reflection, service: None, span: span.clone() };
            let mut asked_with = metadata.clone();
            context.mark(&origin, &mut asked_with, false);
            let server = (Channel { client, origin: &origin, trust: &trust }, &asked_with);
            cache.schema(proto.as_ref().unwrap_or(&reflection), client, Some(server)).await?.method(&action.method.name)
        }
    };
    let descriptor = descriptor.map_err(|problem| problem.at(&action.method.span))?;
    let messages = codec::encode(&action.content, &descriptor.input(), descriptor.is_client_streaming(), scope, span)?;
    if action.gzip {
        metadata.insert("grpc-encoding", HeaderValue::from_static("gzip"));
        metadata.insert("grpc-accept-encoding", HeaderValue::from_static("gzip"));
    }
    let frame = if action.gzip { grpc::frame_gzipped } else { grpc::frame };
    let framed = messages.iter().flat_map(|message| frame(message)).collect();
    let method = GrpcMethod::new(&descriptor);
    Ok(GrpcRequest {
        origin,
        trust,
        descriptor,
        method,
        metadata,
        framed,
        unreachable_is_status: action.unreachable_is_status,
    })
}

pub fn answer_shape(
    action: &GrpcAction,
    step: &ActionStep,
    schemas: &ServiceSchemas,
    cache: &SchemaCache,
) -> (Option<AnswerShape>, Option<Diagnostic>) {
    let descriptor = match known_method(action, schemas, cache) {
        Some(Ok(descriptor)) => descriptor,
        unknown => return (None, unknown.and_then(Result::err)),
    };
    let expects_a_status = step.expect.iter().any(|check| matches!(check.subject, Subject::Status));
    let why_no_text = (!expects_a_status).then_some("for gRPC, `text` is the message of an error's status; use `json`");
    let output = GrpcMethod::new(&descriptor).output;
    let shape = AnswerShape { statuses: None, why_no_text, conform: Box::new(move |check| output.conform(check)) };
    (Some(shape), unfit_message(&action.content, &descriptor, &step.span))
}

fn unfit_message(content: &Content, method: &MethodDescriptor, span: &Span) -> Option<Diagnostic> {
    let (Content::Json(messages) | Content::Messages(messages)) = content else { return None };
    if !messages.placeholders().is_empty() {
        return None;
    }
    codec::encode(content, &method.input(), method.is_client_streaming(), &Scope::default(), span).err()
}

/// `None` when only the run can tell.
fn known_method(
    action: &GrpcAction,
    schemas: &ServiceSchemas,
    cache: &SchemaCache,
) -> Option<Result<MethodDescriptor, Diagnostic>> {
    if let Some(proto) = &action.proto {
        let found = cache.local(proto)?.and_then(|schema| schema.method(&action.method.name));
        return Some(found.map_err(|problem| problem.at(&action.method.span)));
    }
    let may_come_later = schemas.has_unknown || (action.may_reflect && action.target.is_some());
    Some(schemas.method(&action.method)).filter(|found| found.is_ok() || !may_come_later)
}

impl Request for GrpcRequest {
    fn protocol(&self) -> &dyn Protocol {
        &self.method
    }

    fn send<'a>(
        &'a self,
        context: &'a StepContext,
        mut sending: Sending<'a>,
    ) -> LocalBoxFuture<'a, Result<Answered, Unanswered>> {
        let mut metadata = self.metadata.clone();
        context.mark(&self.origin, &mut metadata, false);
        // The protocol allows eight digits.
        if let Ok(deadline) = HeaderValue::try_from(format!("{}m", sending.limit.as_millis().clamp(1, 99_999_999))) {
            metadata.entry("grpc-timeout").or_insert(deadline);
        }
        async move {
            sending.pass_gate().await;
            let channel = Channel { client: context.client, origin: &self.origin, trust: &self.trust };
            let response = channel.call(&schema::path_of(&self.descriptor), metadata, self.framed.clone()).await?;
            Ok(Answered::with(status::verified(response, &self.method.output)))
        }
        .boxed_local()
    }

    fn record(&self) -> MessageRecord {
        MessageRecord {
            target: payload::address_of(&self.origin),
            service: self.descriptor.parent_service().full_name().to_owned(),
            method: self.descriptor.name().to_owned(),
            ..MessageRecord::default()
        }
    }

    fn headers_and_body(&self) -> Option<(&HeaderMap, &Bytes)> {
        Some((&self.metadata, &self.framed))
    }

    fn conform(&self, check: Check) -> Result<Check, Diagnostic> {
        self.method.output.conform(check)
    }

    fn stand_in(&self, unanswered: &Unanswered) -> Option<(Response, bool)> {
        let code = if let Unanswered::Transport(failure) = unanswered {
            status::of_failure(failure)
        } else {
            Code::DEADLINE_EXCEEDED
        };
        let headers = (&net::grpc::status(code, &unanswered.to_string())).into();
        Some((status::response(code, headers, Body::default()), self.unreachable_is_status && !unanswered.is_timeout()))
    }
}
