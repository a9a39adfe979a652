//! The status that a gRPC client reports for an answer, or for the lack of one.

use std::time::Duration;

use h2::Reason;
use prost_reflect::DynamicMessage;

use super::codec::MessageCodec;
use crate::message::grpc::{self, Code};
use crate::message::{Body, Headers, Response, Status, Unreadable, essence};
use crate::net::{self, TransportError};

pub fn of_failure(failure: &TransportError) -> Code {
    match failure {
        TransportError::StreamReset(Reason::REFUSED_STREAM) => Code::UNAVAILABLE,
        TransportError::StreamReset(Reason::CANCEL) => Code::CANCELED,
        TransportError::StreamReset(Reason::ENHANCE_YOUR_CALM) => Code::RESOURCE_EXHAUSTED,
        TransportError::StreamReset(Reason::INADEQUATE_SECURITY) => Code::PERMISSION_DENIED,
        TransportError::StreamReset(_) => Code::INTERNAL,
        _ => Code::UNAVAILABLE,
    }
}

pub fn response(code: Code, headers: Headers, body: Body) -> Response {
    Response { status: Status::Grpc(code), headers, body, elapsed: Duration::ZERO }
}

/// An answer that says `OK` and breaks the protocol is `Internal`, with the cause as its text.
pub fn verified(mut response: Response, codec: &MessageCodec) -> Response {
    if response.status == Status::Grpc(Code::OK)
        && let Some(flaw) = flaw_in(&response, codec)
    {
        response.status = Status::Grpc(Code::INTERNAL);
        response.headers.add_trailers(&net::grpc::status(Code::INTERNAL, &format!("the server says OK, but {flaw}")));
    }
    response
}

fn flaw_in(Response { headers, body, .. }: &Response, codec: &MessageCodec) -> Option<String> {
    let is_in_trailers = headers.iter().skip(headers.leading()).any(|(name, _)| name == "grpc-status");
    if !is_in_trailers && !body.bytes.is_empty() {
        return Some("its answer ended without a status in its trailers".to_owned());
    }
    if let Some(other) = headers.first("content-type").filter(|stated| !essence(stated).starts_with("application/grpc"))
    {
        return Some(format!("its content type is {other}"));
    }
    if let Ok(frames) = grpc::frames(body)
        && frames.len() != 1
        && codec.message.is_some()
        && !codec.is_stream
    {
        return Some(format!("it sent {} messages, and not one", frames.len()));
    }
    let messages = match grpc::unframe(body, headers) {
        Ok(messages) => messages,
        Err(Unreadable::Malformed(cause)) => return Some(cause),
        // Any check of the message is an error then.
        Err(Unreadable::Unknown(_)) => return None,
    };
    let descriptor = codec.message.as_ref()?;
    let cause = messages.iter().find_map(|message| DynamicMessage::decode(descriptor.clone(), &message[..]).err())?;
    Some(format!("its message is not a {}: {cause}", descriptor.full_name()))
}
