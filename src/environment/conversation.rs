//! Mocks a gRPC call that streams both ways.
//!
//! Fixtures that look at a message answer each message as it arrives. Others answer once, at the start.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use http::Response;
use hyper::body::Frame;

use super::choice::Choice;
use super::reply::Prepared;
use super::seam::Seam;
use super::visit::Visit;
use crate::message::Body;
use crate::message::grpc::Code;
use crate::protocol::grpc::{self, Messages};
use crate::protocol::{self, Stream};

struct Conversation {
    seam: Arc<Seam>,
    visit: Arc<Visit>,
    incoming: Messages,
    answers_each: bool,
    /// Those of the last reply.
    trailers: http::HeaderMap,
}

pub(super) async fn hold(seam: Arc<Seam>, visit: Arc<Visit>, body: Stream) -> Response<Stream> {
    let own = visit.script.own(&seam.id);
    let answers_each = Choice::new(&seam, own.as_deref(), &visit).on_route.iter().any(|(it, _)| it.reads_body);
    let incoming = Messages::new(visit.copying(body));
    let mut conversation =
        Conversation { seam, visit: visit.clone(), incoming, answers_each, trailers: grpc::status(Code::OK, "") };
    let opening = if answers_each { Prepared::default() } else { conversation.reply_to(&Body::default()).await };
    let rest = stream::unfold(Some(conversation), |conversation| async move {
        let mut conversation = conversation?;
        Some(match conversation.next_reply().await {
            Some(reply) => (Frame::data(reply.body), Some(conversation)),
            None => (Frame::trailers(conversation.trailers), None),
        })
    });
    let frames = stream::iter([Frame::data(opening.body)]).chain(rest);
    let frames = frames.filter(|frame| std::future::ready(frame.data_ref().is_none_or(|data| !data.is_empty())));
    visit.relay(grpc::respond(opening.headers, protocol::scripted(frames.map(Ok))))
}

impl Conversation {
    /// `None` when the caller has ended its stream, or a reply has ended the call with an error.
    async fn next_reply(&mut self) -> Option<Prepared> {
        while self.trailers.get("grpc-status").is_some_and(|code| code == "0") {
            let message = self.incoming.next().await?;
            if self.answers_each {
                return Some(self.reply_to(&message).await);
            }
        }
        None
    }

    async fn reply_to(&mut self, message: &Body) -> Prepared {
        let own = self.visit.script.own(&self.seam.id);
        let reply =
            Choice::new(&self.seam, own.as_deref(), &self.visit).reply(message, false).map(|reply| reply.into_owned());
        let reply = reply.unwrap_or_else(|| Prepared::miss(&self.visit.call.protocol));
        if let Some(delay) = reply.delay {
            tokio::time::sleep(delay).await;
        }
        self.trailers.clone_from(&reply.trailers);
        reply
    }
}
