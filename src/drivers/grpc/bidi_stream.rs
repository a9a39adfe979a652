//! Mocks a gRPC call that streams both ways.
//!
//! Fixtures that look at a message answer each message as it arrives. Others answer once, at the start.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use http::Response;
use hyper::body::Frame;

use super::matcher::FixtureMatcher;
use super::open_call::OpenCall;
use super::reply::PreparedReply;
use super::seam::Seam;
use crate::message::Body;
use crate::message::grpc::Code;
use crate::net::grpc::{self, Messages};
use crate::net::{self, Stream};

struct BidiStream {
    seam: Arc<Seam>,
    open_call: Arc<OpenCall>,
    incoming: Messages,
    answers_each: bool,
    /// Those of the last reply.
    trailers: http::HeaderMap,
}

pub(super) async fn hold(seam: Arc<Seam>, open_call: Arc<OpenCall>, body: Stream) -> Response<Stream> {
    let own = open_call.mock_state.own(&seam.id);
    let answers_each =
        FixtureMatcher::new(&seam, own.as_deref(), &open_call).on_route.iter().any(|(it, _)| it.reads_body);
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
        let reply = FixtureMatcher::new(&self.seam, own.as_deref(), &self.open_call)
            .reply(message, false)
            .map(|reply| reply.into_owned());
        let reply = reply.unwrap_or_else(|| PreparedReply::miss(&self.open_call.call.protocol));
        if let Some(delay) = reply.delay {
            tokio::time::sleep(delay).await;
        }
        self.trailers.clone_from(&reply.trailers);
        reply
    }
}
