//! The driver of one service.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use tokio::net::TcpListener;

use super::grpc::{GrpcListener, GrpcService, SchemaCache};
use super::http::{Http, HttpListener};
use crate::model::{ProtoSource, Service};
use crate::net::grpc::Channel;
use crate::net::{self, Serving};
use crate::seam::{Driver, Seam};
use crate::source::Diagnostic;

#[derive(Clone)]
pub struct ServiceDriver(Option<Arc<GrpcService>>);

impl ServiceDriver {
    pub fn of(service: &Service) -> Self {
        Self(service.proto.as_ref().map(|_| Arc::default()))
    }

    pub fn driver(&self) -> &dyn Driver {
        self.0.as_deref().map_or(&Http, |grpc| grpc)
    }

    /// Whether it has all that it needs to bind patterns.
    pub fn is_ready(&self) -> bool {
        self.0.as_ref().is_none_or(|grpc| grpc.schema().is_some())
    }

    /// Whether it cannot be ready before the service's target runs.
    pub fn asks_the_target(service: &Service) -> bool {
        service.proto.as_ref().is_some_and(|proto| proto.source == ProtoSource::Reflection)
    }

    /// Whether a caller's HTTP/2 must reach the target as HTTP/2.
    pub fn needs_http2(&self) -> bool {
        self.0.is_some()
    }

    /// Gets ready, if files are enough for that.
    pub fn load(&self, service: &Service, cache: &SchemaCache) -> Result<(), Diagnostic> {
        if let Some((grpc, schema)) = self.0.as_ref().zip(service.proto.as_ref().and_then(|proto| cache.local(proto))) {
            grpc.set_schema(schema?);
        }
        Ok(())
    }

    /// Gets ready, over the network if it must.
    pub async fn fetch(&self, service: &Service, seam: &Seam, cache: &SchemaCache) -> Result<(), Diagnostic> {
        let Some((grpc, proto)) = self.0.as_ref().zip(service.proto.as_ref()) else { return Ok(()) };
        let no_metadata = HeaderMap::new();
        let channel = seam.upstream.as_ref().map(|target| Channel {
            client: &seam.client,
            origin: &target.base,
            trust: &target.trust,
        });
        grpc.set_schema(cache.schema(proto, &seam.client, channel.map(|channel| (channel, &no_metadata))).await?);
        Ok(())
    }

    /// Answers calls until the future is dropped.
    pub fn serve(&self, listener: TcpListener, serving: Serving, seam: Arc<Seam>) -> BoxFuture<'static, ()> {
        match &self.0 {
            None => net::serve(listener, serving, Arc::new(HttpListener(seam))).boxed(),
            Some(grpc) => net::serve(listener, serving, Arc::new(GrpcListener(seam, grpc.clone()))).boxed(),
        }
    }

    pub(super) fn grpc(&self) -> Option<&GrpcService> {
        self.0.as_deref()
    }
}
