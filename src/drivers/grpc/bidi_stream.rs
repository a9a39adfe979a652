//! Mocks a gRPC call that streams both ways.
//!
//! Fixtures that look at a message answer each message as it arrives. Others answer once, at the start.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use http::Response;
use hyper::body::Frame;

use crate::message::Body;
use crate::message::grpc::Code;
use crate::net::grpc::{self, Messages};
use crate::net::{self, Stream};
use crate::pattern::Subject;
use crate::seam::{BoundFixture, Candidates, OpenCall, PreparedReply, Seam};

struct BidiStream {
    seam: Arc<Seam>,
    open_call: Arc<OpenCall>,
    incoming: Messages,
    answers_each: bool,
    /// Those of the last reply.
    trailers: http::HeaderMap,
}

/// Whether fixtures answer before the caller's stream has ended.
pub fn is_answered_as_it_goes(candidates: &Candidates) -> bool {
    let needs_the_end = |fixture: &BoundFixture| {
        fixture.replies.has_fault_or_forward()
            || fixture.when.checks.iter().any(|check| matches!(check.subject, Subject::Messages(_)))
    };
    candidates.on_route().next().is_some() && !candidates.on_route().any(needs_the_end)
}

pub async fn hold(seam: Arc<Seam>, open_call: Arc<OpenCall>, body: Stream) -> Response<Stream> {
    let own = open_call.mock_state.own(&seam.id);
    let answers_each = Candidates::of(&open_call, &seam, own.as_deref()).on_route().any(|fixture| fixture.reads_body);
    let incoming = Messages::new(open_call.copying(body));
    let mut bidi_stream =
        BidiStream { seam, open_call: open_call.clone(), incoming, answers_each, trailers: grpc::status(Code::OK, "") };
    let opening = if answers_each { PreparedReply::default() } else { bidi_stream.reply_to(&Body::default()).await };
    let rest = stream::unfold(Some(bidi_stream), |bidi_stream| async move {
        let mut bidi_stream = bidi_stream?;
        Some(match bidi_stream.next_reply().await {
            Some(reply) => (Frame::data(reply.body), Some(bidi_stream)),
            None => (Frame::trailers(bidi_stream.trailers), None),
        })
    });
    let frames = stream::iter([Frame::data(opening.body)]).chain(rest);
    let frames = frames.filter(|frame| std::future::ready(frame.data_ref().is_none_or(|data| !data.is_empty())));
    open_call.relay(grpc::respond(opening.headers, net::scripted(frames.map(Ok))))
}

impl BidiStream {
    /// `None` when the caller has ended its stream, or a reply has ended the call with an error.
    async fn next_reply(&mut self) -> Option<PreparedReply> {
        while self.trailers.get("grpc-status").is_some_and(|code| code == "0") {
            let message = self.incoming.next().await?;
            if self.answers_each {
                return Some(self.reply_to(&message).await);
            }
        }
        None
    }

    async fn reply_to(&mut self, message: &Body) -> PreparedReply {
        let own = self.open_call.mock_state.own(&self.seam.id);
        let reply = Candidates::of(&self.open_call, &self.seam, own.as_deref()).reply_to_message(message);
        if let Some(delay) = reply.delay {
            tokio::time::sleep(delay).await;
        }
        self.trailers.clone_from(&reply.trailers);
        reply
    }
}
