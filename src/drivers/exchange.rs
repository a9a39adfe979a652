//! One request and its response at a seam, for the protocols that HTTP carries. It carries out the seam's decision.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::header::CONTENT_LENGTH;
use http::{HeaderName, Method, Request, Response};
use hyper::body::{Body as _, Frame};

use crate::message::{self, Body, Headers, RequestHead};
use crate::model::{Fault, MockError};
use crate::net::{self, Abort, Connection, Destination, Stream, UnreadRequest, Upstream};
use crate::seam::{Candidates, Decision, Endpoint, OpenCall, OwnMark, Piece, PreparedReply, Refusal, Responder, Seam};
use crate::source::Diagnostic;

/// The answer that is to be lost can be a stream without an end.
const LONGEST_LOST_BODY: Duration = Duration::from_secs(2);

pub static MISS_HEADER: HeaderName = HeaderName::from_static("x-e2engine-mock-miss");

/// How a protocol puts a reply of ours on the wire.
pub type Encode = fn(&PreparedReply) -> Response<Stream>;

pub struct SeamExchange<'a> {
    pub seam: &'a Seam,
    pub open_call: &'a Arc<OpenCall>,
    pub connection: &'a Connection,
    pub encode: Encode,
}

struct Answer {
    response: Response<Stream>,
    /// For an answer of our own: what is kept of it, and why it stands in for a real one, if it does.
    known: Option<(message::Response, Option<String>)>,
}

pub async fn admit(
    seam: &Seam,
    request: Request<Stream>,
    endpoint: Arc<dyn Endpoint>,
) -> (Arc<OpenCall>, Request<Stream>) {
    let (mut parts, mut body) = request.into_parts();
    let mark = OwnMark::take_from(&mut parts.headers);
    let target = net::http1::whole_target(&parts);
    let mut head = RequestHead::new(parts.method.clone(), &target, (&parts.headers).into());
    head.origin = parts.extensions.get().map(|Destination(origin)| origin.clone());
    let mut content = None;
    if seam.needs_body_to_admit(&head) && !endpoint.is_open_ended() {
        let (ending, replay) = Box::pin(net::read_ahead(body)).await;
        head.set_trailers(ending.trailers.as_ref());
        content = Some(ending.body);
        body = replay;
    }
    (Arc::new(seam.admit(head, content, endpoint, mark)), Request::from_parts(parts, body))
}

/// No check can see such a request, so it makes its test an error.
pub fn record_unread(seam: &Seam, endpoint: Arc<dyn Endpoint>, why: UnreadRequest) {
    let head = RequestHead::new(Method::from_bytes(b"UNKNOWN").unwrap_or_default(), "*", Headers::default());
    record_broken(seam, head, endpoint, Diagnostic::error(why.to_string()));
}

/// For a call that ended before a fixture or a target could be asked.
pub fn record_broken(seam: &Seam, head: RequestHead, endpoint: Arc<dyn Endpoint>, problem: Diagnostic) {
    let open_call = seam.admit(head, Some(Body::default()), endpoint, None);
    let cause = problem.message.clone();
    open_call.call.mock_error.get_or_init(|| MockError::Broken(problem));
    open_call.record();
    open_call.end(None, Some(cause));
}

impl SeamExchange<'_> {
    pub async fn answer(
        &self,
        candidates: &Candidates<'_>,
        request: Request<Stream>,
    ) -> Result<Response<Stream>, Abort> {
        let (head, body) = request.into_parts();
        let body = if candidates.need_the_body() {
            let (ending, replay) = net::read_ahead(body).await;
            self.open_call.received(ending);
            replay
        } else {
            self.open_call.copying(body)
        };
        let Decision { responder, fault, delay } = candidates.decide(self.open_call.call.request_body());
        let request = Request::from_parts(head, body);
        if !delay.is_zero() {
            Box::pin(tokio::time::sleep(delay)).await;
        }
        let answer = match responder {
            Responder::Reply(reply) => {
                self.wait_to_reply(&reply, request).await;
                self.stop_for(fault).await?;
                self.own_answer(&reply, None)
            }
            Responder::Target(upstream) => {
                self.stop_for(fault).await?;
                // Boxed, so that a mock does not copy a future of this size for every call.
                Box::pin(self.forward(upstream, request)).await
            }
        };
        if fault == Some(Fault::Lost) {
            return Box::pin(self.lose(answer)).await;
        }
        self.open_call.release();
        Ok(match answer {
            _ if fault == Some(Fault::Truncate) => Box::pin(self.cut_off(answer)).await,
            Answer { response, known: Some((kept, cause)) } => {
                self.open_call.end(Some(kept), cause);
                response
            }
            Answer { response, known: None } => self.open_call.clone().relay(response),
        })
    }

    async fn wait_to_reply(&self, reply: &PreparedReply, request: Request<Stream>) {
        // A caller that is still sending would lose the answer.
        if self.open_call.call.body.get().is_some_and(|body| body.gap.is_some()) {
            net::collect(request.into_body()).await;
        }
        if let Some(delay) = reply.delay {
            tokio::time::sleep(delay).await;
        }
    }

    /// For the faults that come before any answer.
    async fn stop_for(&self, fault: Option<Fault>) -> Result<(), Abort> {
        match fault {
            None | Some(Fault::Truncate | Fault::Lost) => return Ok(()),
            Some(Fault::Hang) => {
                self.open_call.release();
                tokio::select! {
                    () = self.connection.closed_by_caller() => {}
                    () = Box::pin(self.open_call.end_of_hang()) => self.connection.reset_on_close(),
                }
            }
            Some(Fault::Reset) => {
                self.open_call.release();
                self.open_call.end(None, Some("the fixture reset the connection".to_owned()));
                self.connection.reset_on_close();
            }
        }
        Err(Abort)
    }

    fn own_answer(&self, reply: &PreparedReply, cause: Option<String>) -> Answer {
        // A caller can leave in the middle of a stream, so that is kept as it goes out.
        let known = reply.pieces.is_empty().then(|| (self.open_call.endpoint.response_of(reply), cause));
        Answer { response: (self.encode)(reply), known }
    }

    async fn forward(&self, upstream: &Upstream, request: Request<Stream>) -> Answer {
        match net::forward(&self.seam.client, upstream, request).await {
            Ok(response) => Answer { response, known: None },
            Err(cause) => {
                let refusal = self.open_call.endpoint.refusal(Refusal::NoAnswerFromTarget(&cause));
                self.own_answer(&refusal, Some(cause.to_string()))
            }
        }
    }

    /// Reads the answer to its end, so that the target has acted, and resets the caller's connection.
    async fn lose(&self, Answer { response, known }: Answer) -> Result<Response<Stream>, Abort> {
        if let Some((_, Some(cause))) = &known {
            let problem = Diagnostic::error(format!("`lost` needs the call to take effect, but {cause}"));
            self.open_call.call.mock_error.get_or_init(|| MockError::Broken(problem));
        }
        let (kept, cause) = match known {
            Some((kept, cause)) => (Some(kept), cause),
            None => match tokio::time::timeout(LONGEST_LOST_BODY, net::read_whole(response)).await {
                Ok(Ok((status, headers, body))) => {
                    (Some(self.open_call.endpoint.response(status, headers, body, None)), None)
                }
                Ok(Err(cause)) => (None, Some(cause.to_string())),
                Err(_) => (None, None),
            },
        };
        self.open_call.release();
        self.open_call.end(kept, cause.or(Some("the fixture dropped the answer".to_owned())));
        if self.open_call.endpoint.reports_a_loss_as_unavailable() {
            return Ok((self.encode)(&self.open_call.endpoint.refusal(Refusal::Unavailable)));
        }
        self.connection.reset_on_close();
        Err(Abort)
    }

    /// Sends the first half of the body, and then fails.
    async fn cut_off(&self, Answer { response, known }: Answer) -> Response<Stream> {
        let (mut head, body) = response.into_parts();
        let states_length = body.size_hint().exact().is_some() && !self.open_call.endpoint.of_response().has_schema();
        let whole = net::collect(body).await.body.bytes;
        if states_length {
            head.headers.insert(CONTENT_LENGTH, whole.len().max(1).into());
        }
        // An answer that is only headers would be whole.
        head.headers.remove("grpc-status");
        let half = whole.slice(..whole.len() / 2);
        let seen =
            || self.open_call.endpoint.response(head.status.as_u16(), (&head.headers).into(), Body::default(), None);
        let kept =
            message::Response { body: Body::unfinished(half.clone()), ..known.map_or_else(seen, |(kept, _)| kept) };
        self.open_call.end(Some(kept), Some("the fixture cut the answer off".to_owned()));
        let failure = stream::once(async {
            // Lets the start go out first.
            tokio::task::yield_now().await;
            Err(Abort.into())
        });
        Response::from_parts(head, net::scripted(stream::iter([Ok(Frame::data(half))]).chain(failure)))
    }
}

/// Each piece goes out by itself, after its delay.
pub fn paced(reply: &PreparedReply) -> Stream {
    let pieces = stream::iter(reply.pieces.clone()).then(|Piece { delay, bytes }| async move {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        Frame::data(bytes)
    });
    let trailers = Some(reply.trailers.clone()).filter(|trailers| !trailers.is_empty()).map(Frame::trailers);
    net::scripted(pieces.chain(stream::iter(trailers)).map(Ok))
}

pub fn with_trailers(reply: &PreparedReply) -> Stream {
    net::scripted(stream::iter([Frame::data(reply.body.clone()), Frame::trailers(reply.trailers.clone())].map(Ok)))
}
