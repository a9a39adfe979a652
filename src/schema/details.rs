//! The rich details of a gRPC status: a `google.rpc.Status` in the trailer `grpc-status-details-bin`.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use prost_reflect::prost_types::Any;
use prost_reflect::{DescriptorPool, MessageDescriptor};

use super::compile::compile_source;
use super::{Spelling, decode, encode};
use crate::source::{Diagnostic, Source};
use crate::value::{Map, Value};

const TYPE_KEY: &str = "@type";

static STANDARD: LazyLock<Option<DescriptorPool>> =
    LazyLock::new(|| compile_source(&Source::new("status_details.proto", include_str!("status_details.proto"))).ok());

#[derive(Message)]
struct RichStatus {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(message, repeated, tag = "3")]
    details: Vec<Any>,
}

fn descriptor(type_url: &str, pool: &DescriptorPool) -> Option<MessageDescriptor> {
    let name = type_url.rsplit('/').next()?;
    pool.get_message_by_name(name).or_else(|| STANDARD.as_ref()?.get_message_by_name(name))
}

/// A list of objects, each with its `@type`. A detail of an unknown type keeps its bytes, as base64.
pub fn decode_details(bytes: &[u8], pool: &DescriptorPool, spelling: Spelling) -> Option<Value> {
    let readable = |detail: Any| {
        let mut fields = Map::from_iter([(TYPE_KEY.to_owned(), detail.type_url.as_str().into())]);
        match descriptor(&detail.type_url, pool).and_then(|message| decode(&message, &detail.value, spelling).ok()) {
            Some(Value::Object(decoded)) => fields.extend(decoded),
            other => {
                let value = other.unwrap_or_else(|| BASE64_STANDARD.encode(detail.value).into());
                fields.insert("value".to_owned(), value);
            }
        }
        fields
    };
    Some(RichStatus::decode(bytes).ok()?.details.into_iter().map(readable).collect())
}

pub fn encode_details(code: u16, message: &str, details: &Value, pool: &DescriptorPool) -> Result<Vec<u8>, Diagnostic> {
    let malformed = || Diagnostic::error("`details` is a list of messages, each with its `@type`");
    let packed = details.as_array().ok_or_else(malformed)?.iter().map(|detail| {
        let mut fields = detail.as_object().ok_or_else(malformed)?.clone();
        let Some(Value::String(name)) = fields.shift_remove(TYPE_KEY) else { return Err(malformed()) };
        let unknown = || Diagnostic::error(format!("the schema has no message `{name}`"));
        let message = descriptor(&name, pool).ok_or_else(unknown)?;
        Ok(Any {
            type_url: format!("type.googleapis.com/{}", message.full_name()),
            value: encode(&message, &fields.into())?,
        })
    });
    let details = packed.collect::<Result<_, _>>()?;
    Ok(RichStatus { code: code.into(), message: message.to_owned(), details }.encode_to_vec())
}
