//! One side of a gRPC call as patterns see it.

use std::borrow::Cow;

use bytes::Bytes;

use crate::message::grpc::{self, Code};
use crate::message::{Status, Unreadable};
use crate::model::Content;
use crate::pattern::{Check, Codec, Domain, Spelt, Subject, View};
use crate::schema::{self, MessageDescriptor, Shape, Spelling};
use crate::source::{Diagnostic, Span};
use crate::template::Variables;
use crate::value::{Path, Segment, Value};

#[derive(Clone, Debug, Default)]
pub struct MessageCodec {
    /// `None` if the schema does not have the method.
    pub message: Option<MessageDescriptor>,
    pub is_stream: bool,
}

impl MessageCodec {
    /// Holds a check against the schema, and spells it as the values will be.
    pub fn conform(&self, mut check: Check) -> Result<Check, Diagnostic> {
        let at_pattern = |problem: Diagnostic| problem.at(check.pattern.span());
        let domain = match (&mut check.subject, &self.message) {
            (Subject::Status, _) => Domain::GrpcStatus,
            (Subject::Header(name), _) if name.to_ascii_lowercase().ends_with("-bin") => Domain::Base64,
            (Subject::Json(path), Some(message)) => {
                Domain::Message(follow(path, Shape::of(message)).map_err(at_pattern)?)
            }
            (Subject::Messages(_), Some(message)) => Domain::Message(Shape::stream_of(message)),
            (Subject::JsonPath(query), Some(message)) => {
                // A map elsewhere in the message could hold any name, but not one below the query's start.
                let start = follow(&mut query.start.clone(), Shape::of(message))
                    .ok()
                    .filter(|shape| matches!(shape, Shape::List(_)));
                let is_on_the_way = |name: &str| {
                    query.start.0.iter().any(|segment| matches!(segment, Segment::Key(key) if key == name))
                };
                let below = start.as_ref().and_then(Shape::message).filter(|_| query.text.matches('$').count() == 1);
                for name in query.names() {
                    Shape::reaches(below.filter(|_| !is_on_the_way(name)).unwrap_or(message), name)
                        .map_err(at_pattern)?;
                }
                return Ok(check);
            }
            _ => return Ok(check),
        };
        Ok(Check { pattern: check.pattern.conform(&domain)?, ..check })
    }

    fn decode(&self, bytes: &[u8], spelling: Spelling) -> Result<Value, Unreadable> {
        let unknown = || Unreadable::Unknown("the schema does not have this method".to_owned());
        schema::decode(self.message.as_ref().ok_or_else(unknown)?, bytes, spelling)
            .map_err(|cause| Unreadable::Malformed(cause.to_string()))
    }
}

impl Codec for MessageCodec {
    /// The one message. A status that came with none has an empty one.
    fn bytes(&self, message: &View) -> Result<Bytes, Unreadable> {
        match grpc::unframe(message.body, message.headers)?.as_slice() {
            [] => Ok(Bytes::new()),
            [only] => Ok(only.clone()),
            several => Err(Unreadable::Unknown(format!("there are {} messages; use `messages`", several.len()))),
        }
    }

    /// The text that came with the status.
    fn text<'v>(&self, message: &'v View) -> Result<Cow<'v, str>, Unreadable> {
        Ok(grpc::status_text(message.headers).unwrap_or_default().into())
    }

    fn value(&self, message: &View, spelling: Spelling) -> Result<Value, Unreadable> {
        self.decode(message.bytes()?, spelling)
    }

    fn spell(&self, message: &View) -> Result<Spelt, Unreadable> {
        let is_ok = message.response.is_none_or(|response| response.status == Status::Grpc(Code::OK));
        let content = match message.messages(Spelling::Sparse)? {
            Value::Array(none) if none.is_empty() && !is_ok => {
                grpc::status_text(message.headers).map(|text| ("text", text.into()))
            }
            messages if self.is_stream => Some(("messages", messages)),
            _ => Some(("json", message.spelt(Spelling::Sparse)?)).filter(|_| is_ok),
        };
        let details = message.details(Spelling::Sparse).map(|details| ("details", details));
        // An answer that is only a status has its trailers among its headers.
        let leading = message.headers.leading();
        let is_status_only = message.headers.iter().take(leading).any(|(name, _)| name == "grpc-status");
        let leading_headers = if is_status_only { 0 } else { leading };
        Ok(Spelt { members: content.into_iter().chain(details).collect(), implies_type: true, leading_headers })
    }

    fn has_schema(&self) -> bool {
        true
    }

    fn is_stream(&self) -> bool {
        self.is_stream
    }

    fn messages(&self, message: &View, spelling: Spelling) -> Result<Value, Unreadable> {
        grpc::unframe(message.body, message.headers)?.iter().map(|bytes| self.decode(bytes, spelling)).collect()
    }

    fn details(&self, message: &View, spelling: Spelling) -> Option<Value> {
        schema::decode_details(&grpc::status_details(message.headers)?, self.message.as_ref()?.parent_pool(), spelling)
    }
}

/// Respells the keys of `path` as the proto does, and gives what lies at its end.
fn follow(path: &mut Path, from: Shape) -> Result<Shape, Diagnostic> {
    let mut shape = from;
    for segment in &mut path.0 {
        shape = match segment {
            Segment::Index(_) => shape.item()?,
            Segment::Key(key) | Segment::Word(key) => {
                let (name, below) = shape.field(key)?;
                *key = name;
                below
            }
        };
    }
    Ok(shape)
}

/// The messages of `content`. Where there must be one and none is written, it is the empty one.
pub fn encode(
    content: &Content,
    descriptor: &MessageDescriptor,
    is_stream: bool,
    variables: &dyn Variables,
    span: &Span,
) -> Result<Vec<Vec<u8>>, Diagnostic> {
    let values = match content {
        Content::None if is_stream => Vec::new(),
        Content::None => return Ok(vec![Vec::new()]),
        Content::Json(message) => vec![message.fill(variables)?],
        Content::Messages(list) => match list.fill(variables)? {
            Value::Array(values) if is_stream || values.len() == 1 => values,
            Value::Array(_) => return Err(span.error("this side of the method is not a stream").help("use `json`")),
            _ => return Err(span.error("`messages` must be a list")),
        },
        _ => return Err(span.error("a gRPC message goes under `json` or `messages`; `text` is for an error status")),
    };
    values.iter().map(|value| schema::encode(descriptor, value).map_err(|problem| problem.at(span))).collect()
}
