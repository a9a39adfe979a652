//! The standard health service, `grpc.health.v1`.

use futures_util::{StreamExt, stream};
use http::HeaderMap;
use hyper::body::Frame;
use prost::Message;

use super::{Channel, decoded, respond, status};
use crate::message::grpc::{Code, frame};
use crate::net::{Stream, TransportError, scripted};

const CHECK: &str = "/grpc.health.v1.Health/Check";
const WATCH: &str = "/grpc.health.v1.Health/Watch";
const SERVING: i32 = 1;

#[derive(Message)]
struct Health {
    #[prost(int32, tag = "1")]
    status: i32,
}

pub async fn check(channel: Channel<'_>, metadata: HeaderMap) -> Result<(), TransportError> {
    let response = channel.call(CHECK, metadata, frame(&[])).await?;
    match decoded::<Health>(&response).first() {
        Some(Health { status: SERVING }) => Ok(()),
        Some(_) => Err(TransportError::NotServing),
        None => Err(TransportError::HealthCheckRefused(response.status)),
    }
}

/// Answers `SERVING`, if `path` is a method of the health service.
pub fn answer(path: &str) -> Option<http::Response<Stream>> {
    let serving = || stream::iter([Ok(Frame::data(frame(&Health { status: SERVING }.encode_to_vec())))]);
    let body = match path {
        CHECK => scripted(serving().chain(stream::iter([Ok(Frame::trailers(status(Code::OK, "")))]))),
        WATCH => scripted(serving().chain(stream::pending())),
        _ => return None,
    };
    Some(respond(HeaderMap::new(), body))
}
