//! A service that listens, and its side of recordings.

use std::sync::Arc;

use bytes::Bytes;
use prost_reflect::prost_types::method_options::IdempotencyLevel;
use url::Url;

use super::fixtures::BoundFixture;
use super::recorder::{CallRecorder, ForwardedCall};
use super::seam::Seam;
use super::{locked, protocol_of};
use crate::message::{Body, EXECUTION_HEADER, RequestHead, Response, TRACE_HEADER};
use crate::model::{Protocol, Service};
use crate::net::{self, TransportError};
use crate::pattern::View;
use crate::schema::Schema;
use crate::source::Span;

pub struct RunningService {
    pub url: Url,
    pub(super) seam: Arc<Seam>,
}

/// A recorded fixture whose answers can be compared with the target's.
pub struct Recorded {
    pub span: Span,
    pub protocol: Protocol,
    pub head: RequestHead,
    body: Bytes,
    pub answers: Vec<Response>,
}

/// Why a recorded request is not sent again.
#[derive(Clone, Copy, PartialEq)]
pub enum Withheld {
    Unsafe,
    /// No test made it, and its fixture does not spell it out.
    Vague,
}

impl RunningService {
    pub fn id(&self) -> &str {
        &self.seam.id
    }

    pub fn schema(&self) -> Option<&Schema> {
        self.seam.mock.get()?.schema.as_ref()
    }

    pub fn forwarded_calls(&self) -> Vec<ForwardedCall> {
        if let CallRecorder::Recording(forwarded_calls) = &self.seam.recorder {
            std::mem::take(&mut locked(forwarded_calls))
        } else {
            Vec::new()
        }
    }

    /// `service` is the one that this was made from.
    pub fn recorded<'a>(&'a self, service: &'a Service) -> impl Iterator<Item = Result<Recorded, Withheld>> {
        let first = service.recording.as_ref().map_or(usize::MAX, |recording| recording.first);
        let fixtures = self.seam.mock.get().into_iter().flat_map(|mock| &mock.fixtures.all);
        fixtures.filter(move |it| it.place >= first).map(|it| self.one_recorded(it, service.fixtures[it.place].recheck))
    }

    /// A call that a test caused is best, since it has the secrets and the ignored parts that the file lacks.
    fn one_recorded(&self, fixture: &BoundFixture, may_be_unsafe: bool) -> Result<Recorded, Withheld> {
        let (when, protocol) = (&fixture.when, protocol_of(&fixture.when, self.schema()));
        let level = protocol.method().and_then(|it| it.method_descriptor_proto().options.as_ref()?.idempotency_level);
        let is_safe = level == Some(IdempotencyLevel::NoSideEffects.into())
            || when.route.method.as_ref().is_some_and(|it| it.is_safe());
        if !is_safe && !may_be_unsafe {
            return Err(Withheld::Unsafe);
        }
        let live = fixture
            .example
            .get()
            .and_then(|call| Some((call.head.clone(), call.request_body().complete().ok()?.clone())));
        let (head, body) = live.or_else(|| when.spelt_out()).ok_or(Withheld::Vague)?;
        let whole = Body::whole(body.clone());
        let request = View::of_request(&head, &whole, protocol.of_request()).matched_by(&when.route);
        let replies = (0..fixture.replies.count()).flat_map(|place| fixture.replies.at(place, &request, &protocol));
        let answers = replies.map(|reply| reply.to_response(&protocol)).collect();
        Ok(Recorded { span: when.span.clone(), protocol, head, body, answers })
    }

    pub async fn resend(&self, Recorded { protocol, head, body, .. }: &Recorded) -> Result<Response, TransportError> {
        let CallRecorder::Checking(target) = &self.seam.recorder else {
            return Err(TransportError::NoTarget);
        };
        let is_kept = |name: &str| EXECUTION_HEADER != name && TRACE_HEADER != name;
        let headers =
            head.headers.iter().filter(|(name, _)| is_kept(name)).map(|(name, it)| (name.to_owned(), it.into_owned()));
        let version = if target.speaks_http2 { http::Version::HTTP_2 } else { http::Version::HTTP_11 };
        let request = http::Request::builder().method(&head.method).uri(head.target()).version(version);
        let mut request = request.body(net::whole(body.clone()))?;
        *request.headers_mut() = net::header_map(headers)?;
        let (status, headers, body) = net::read_whole(net::forward(&self.seam.client, target, request).await?).await?;
        Ok(protocol.response(status, headers, body))
    }
}
