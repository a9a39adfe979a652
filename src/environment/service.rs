//! A service that listens, and its side of recordings.

use std::sync::Arc;

use bytes::Bytes;
use url::Url;

use crate::message::{Body, EXECUTION_HEADER, RequestHead, Response, TRACE_HEADER};
use crate::model::Service;
use crate::net::{self, Destination, TransportError};
use crate::pattern::View;
use crate::seam::{BoundFixture, CallRecorder, Endpoint, ForwardedCall, Seam};
use crate::source::Span;
use crate::value::Value;

pub struct RunningService {
    pub url: Url,
    pub(super) seam: Arc<Seam>,
}

/// A recorded fixture whose answers can be compared with the target's.
pub struct Recorded {
    pub span: Span,
    pub endpoint: Arc<dyn Endpoint>,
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

    pub fn forwarded_calls(&self) -> Vec<ForwardedCall> {
        self.seam.recorder.take()
    }

    /// `service` is the one that this was made from.
    pub fn recorded<'a>(&'a self, service: &'a Service) -> impl Iterator<Item = Result<Recorded, Withheld>> {
        let first = service.recording.as_ref().map_or(usize::MAX, |recording| recording.first);
        let fixtures = self.seam.mock.get().into_iter().flat_map(|mock| &mock.fixtures.all);
        let recorded = fixtures.filter(move |fixture| fixture.place >= first);
        recorded.map(|fixture| Self::one_recorded(fixture, service.fixtures[fixture.place].recheck))
    }

    /// A call that a test caused is best, since it has the secrets and the ignored parts that the file lacks.
    fn one_recorded(fixture: &BoundFixture, may_be_unsafe: bool) -> Result<Recorded, Withheld> {
        let BoundFixture { when, endpoint, .. } = fixture;
        if !endpoint.is_safe(when) && !may_be_unsafe {
            return Err(Withheld::Unsafe);
        }
        let live = fixture
            .example
            .get()
            .and_then(|call| Some((call.head.clone(), call.request_body().complete().ok()?.clone())));
        let (head, body) = live.or_else(|| endpoint.spelt_out(when)).ok_or(Withheld::Vague)?;
        let whole = Body::whole(body.clone());
        let request = View::of_request(&head, &whole, endpoint.of_request()).matched_by(&when.route);
        let replies = (0..fixture.replies.count())
            .flat_map(|place| fixture.replies.at(place, &request, &Value::Null, &**endpoint));
        let answers = replies.map(|reply| endpoint.response_of(&reply)).collect();
        Ok(Recorded { span: when.span.clone(), endpoint: endpoint.clone(), head, body, answers })
    }

    pub async fn resend(&self, Recorded { endpoint, head, body, .. }: &Recorded) -> Result<Response, TransportError> {
        let CallRecorder::Checking(target) = &self.seam.recorder else {
            return Err(TransportError::NoTarget);
        };
        let is_kept = |name: &str| EXECUTION_HEADER != name && TRACE_HEADER != name;
        let headers = head
            .headers
            .iter()
            .filter(|(name, _)| is_kept(name))
            .map(|(name, value)| (name.to_owned(), value.into_owned()));
        let version = if target.speaks_http2 { http::Version::HTTP_2 } else { http::Version::HTTP_11 };
        let request = http::Request::builder().method(&head.method).uri(head.target()).version(version);
        let mut request = request.body(net::whole(body.clone()))?;
        *request.headers_mut() = net::header_map(headers)?;
        if let Some(origin) = &head.origin {
            request.extensions_mut().insert(Destination(origin.clone()));
        }
        let (status, headers, body) = net::read_whole(net::forward(&self.seam.client, target, request).await?).await?;
        Ok(endpoint.response(status, headers, body, None))
    }
}
