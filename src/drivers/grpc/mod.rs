//! gRPC, on HTTP/2.

mod bidi_stream;
mod codec;
mod method;
mod schema_cache;
mod schemas;
mod send;
mod service;
mod status;

#[cfg(feature = "fuzz")]
pub use codec::MessageCodec;
pub use schema_cache::SchemaCache;
pub(super) use schemas::ServiceSchemas;
pub(super) use send::{answer_shape, prepare};
pub(super) use service::{GrpcListener, GrpcService};
