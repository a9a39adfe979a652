//! Reads an answer that may break off, or that never ends.

use http_body_util::BodyExt;

use super::body::Kept;
use super::{Stream, TransportError};
use crate::message::events::EventReader;
use crate::message::{Body, Gap, Headers};

/// The default is the whole body.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct BodyReading {
    /// Whether a body that breaks off is an answer, and not an error.
    pub may_break_off: bool,
    /// After this many server-sent events, the connection is dropped.
    pub events: Option<usize>,
}

/// How much of an answer has come.
#[derive(Clone, Copy)]
pub enum AnswerProgress {
    Nothing,
    Head { status: u16 },
    Events { taken: usize },
}

impl BodyReading {
    /// The headers with the trailers, and the body.
    pub(super) async fn read(
        self,
        response: http::Response<Stream>,
        on_progress: &dyn Fn(AnswerProgress),
    ) -> Result<(Headers, Body), TransportError> {
        let (head, mut body) = response.into_parts();
        let mut headers = Headers::from(&head.headers);
        let mut kept = Kept::default();
        let mut reader = EventReader::default();
        let mut taken = 0;
        let error = loop {
            if let Some(wanted) = self.events {
                taken += std::iter::from_fn(|| reader.next(kept.bytes())).take(wanted - taken).count();
                on_progress(AnswerProgress::Events { taken });
                if kept.is_too_large() {
                    break None;
                } else if taken == wanted {
                    return Ok((headers, Body::whole(kept.bytes()[..reader.position].to_vec())));
                }
            }
            match body.frame().await {
                Some(Ok(frame)) => kept.add(&frame),
                end => break end.and_then(Result::err),
            }
        };
        let mut ending = kept.end(error.as_ref(), false);
        if let Some(trailers) = &ending.trailers {
            headers.add_trailers(trailers);
        }
        match ending.fault {
            Some(fault) if !self.may_break_off || ending.body.gap == Some(Gap::TooLarge) => return Err(fault),
            Some(_) => ending.body.gap = Some(Gap::BrokenAsExpected),
            None => {}
        }
        Ok((headers, ending.body))
    }
}
