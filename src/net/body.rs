//! Streamed bodies, and the copies of limited size that are kept of them.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, BodyStream, Full, StreamBody};
use hyper::body::{Body as HttpBody, Frame, SizeHint};

use super::error::stream_reset;
use super::{BoxError, TransportError, root_cause};
use crate::limits;
use crate::message::{Body, Gap, Headers};

pub type Stream = UnsyncBoxBody<Bytes, BoxError>;

pub fn whole(bytes: impl Into<Bytes>) -> Stream {
    Full::new(bytes.into()).map_err(Into::into).boxed_unsync()
}

/// A body of unknown length that is sent frame by frame.
pub fn scripted(frames: impl stream::Stream<Item = Result<Frame<Bytes>, BoxError>> + Send + 'static) -> Stream {
    StreamBody::new(frames).boxed_unsync()
}

/// What was seen of a body by the time it ended.
#[derive(Debug, Default)]
pub struct Ending {
    pub body: Body,
    pub trailers: Option<HeaderMap>,
    pub fault: Option<TransportError>,
    /// Whether its reader went away first.
    pub abandoned: bool,
}

/// The first bytes of a body. They are copied, because a slice would keep the whole read buffer alive.
#[derive(Default)]
pub(super) struct Kept {
    bytes: Vec<u8>,
    /// Of the whole body so far.
    size: usize,
    /// What its head says that its size will be, at least.
    announced: u64,
    trailers: Option<HeaderMap>,
}

impl Kept {
    pub fn add(&mut self, frame: &Frame<Bytes>) {
        self.add_data(frame.data_ref().map_or(&[][..], |data| data));
        if let Some(trailers) = frame.trailers_ref() {
            self.trailers = Some(trailers.clone());
        }
    }

    fn add_data(&mut self, data: &[u8]) {
        self.size += data.len();
        if !self.is_too_large() {
            // Doubling up to the limit would touch twice the memory.
            if self.size > 1 << 20 {
                self.bytes.reserve(limits::BODY_SIZE.get() - self.bytes.len());
            }
            self.bytes.extend_from_slice(data);
        } else if self.bytes.len() > limits::KEPT_OF_FAILURE.get() {
            self.bytes = self.bytes[..limits::KEPT_OF_FAILURE.get()].to_vec();
        } else {
            self.bytes.extend_from_slice(&data[..data.len().min(limits::KEPT_OF_FAILURE.get() - self.bytes.len())]);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_too_large(&self) -> bool {
        self.announced.max(self.size as u64) > limits::BODY_SIZE.get() as u64
    }

    pub fn end(mut self, error: Option<&BoxError>, abandoned: bool) -> Ending {
        let broke_off =
            |cause: &BoxError| TransportError::BodyBrokeOff { bytes: self.size, cause: root_cause(&**cause) };
        let fault = error.map(|cause| stream_reset(&**cause).unwrap_or_else(|| broke_off(cause)));
        let gap = if self.is_too_large() {
            Some(Gap::TooLarge)
        } else {
            (fault.is_some() || abandoned).then_some(Gap::Unfinished)
        };
        self.bytes.shrink_to_fit();
        Ending { body: Body { bytes: self.bytes.into(), gap }, trailers: self.trailers, fault, abandoned }
    }
}

/// Reads a body to its end, and keeps as much as can be matched.
pub async fn collect(mut body: Stream) -> Ending {
    let mut kept = Kept::default();
    loop {
        match body.frame().await {
            Some(Ok(frame)) => kept.add(&frame),
            end => return kept.end(end.and_then(Result::err).as_ref(), false),
        }
    }
}

/// The status, the headers with the trailers, and the body.
pub async fn read_whole(response: http::Response<Stream>) -> Result<(u16, Headers, Body), TransportError> {
    let (head, body) = response.into_parts();
    let Ending { body, trailers, fault, .. } = collect(body).await;
    if let Some(fault) = fault {
        return Err(fault);
    }
    let mut headers = Headers::from(&head.headers);
    if let Some(trailers) = &trailers {
        headers.add_trailers(trailers);
    }
    Ok((head.status.as_u16(), headers, body))
}

/// Reads as much of a body as can be matched, and gives a stream that still has all of it.
pub async fn read_ahead(mut body: Stream) -> (Ending, Stream) {
    if body.is_end_stream() {
        return (Ending::default(), body);
    }
    let mut kept = Kept::default();
    let mut error = None;
    // The first frame that goes beyond the limit.
    let mut excess = None;
    while excess.is_none() && error.is_none() {
        match body.frame().await {
            None => break,
            Some(Err(cause)) => error = Some(cause),
            Some(Ok(frame))
                if frame.data_ref().is_some_and(|data| kept.size + data.len() > limits::BODY_SIZE.get()) =>
            {
                excess = Some(frame)
            }
            Some(Ok(frame)) => kept.add(&frame),
        }
    }
    let mut ending = kept.end(error.as_ref(), false);
    let start = Some(ending.body.bytes.clone()).filter(|data| !data.is_empty()).map(Frame::data);
    if excess.is_some() {
        ending.body = Body {
            bytes: Bytes::copy_from_slice(
                &ending.body.bytes[..limits::KEPT_OF_FAILURE.get().min(ending.body.bytes.len())],
            ),
            gap: Some(Gap::TooLarge),
        };
    }
    let unread = excess.is_some().then_some(body);
    let frames = start
        .into_iter()
        .chain(excess)
        .chain(ending.trailers.clone().map(Frame::trailers))
        .map(Ok)
        .chain(error.map(Err));
    (ending, scripted(stream::iter(frames).chain(stream::iter(unread).flat_map(BodyStream::new))))
}

/// Passes a body through untouched, and reports once how it ended, before its last bytes go on.
pub fn tee(body: Stream, report: impl FnOnce(Ending) + Send + 'static) -> Stream {
    if body.is_end_stream() {
        report(Ending::default());
        return body;
    }
    Tee { kept: Kept { announced: body.size_hint().lower(), ..Kept::default() }, body, report: Some(Box::new(report)) }
        .boxed_unsync()
}

struct Tee {
    body: Stream,
    kept: Kept,
    report: Option<Box<dyn FnOnce(Ending) + Send>>,
}

impl Tee {
    fn finish(&mut self, error: Option<&BoxError>, abandoned: bool) {
        if let Some(report) = self.report.take() {
            report(std::mem::take(&mut self.kept).end(error, abandoned));
        }
    }
}

impl HttpBody for Tee {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let next = ready!(Pin::new(&mut self.body).poll_frame(context));
        match &next {
            Some(Ok(frame)) => {
                self.kept.add(frame);
                if frame.is_trailers() || self.body.is_end_stream() {
                    self.finish(None, false);
                }
            }
            end => self.finish(end.as_ref().and_then(|end| end.as_ref().err()), false),
        }
        Poll::Ready(next)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Tee {
    fn drop(&mut self) {
        self.finish(None, true);
    }
}
