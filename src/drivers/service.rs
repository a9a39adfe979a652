//! The driver of one service.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::backend::{Backend, BackendDriver, Dialer, Listener};
use super::grpc::{GrpcListener, GrpcService, SchemaCache};
use super::http::{Http, HttpListener};
use super::{amqp, payload, postgres, redis, smtp};
use crate::model::{ProtoSource, ProtocolName, Service, Target};
use crate::net::grpc::Channel;
use crate::net::{self, Abort, Connection, Handler, Serving, Stream, Trust, Upstream, dial};
use crate::seam::{Driver, Seam};
use crate::source::Diagnostic;
use crate::template::Variables;

type ServeConnection = fn(TcpStream, Arc<Listener>) -> BoxFuture<'static, std::io::Result<()>>;

#[derive(Clone)]
pub struct ServiceDriver(Kind);

#[derive(Clone)]
enum Kind {
    Http,
    Grpc(Arc<GrpcService>),
    Backend(BackendDriver, ServeConnection),
}

impl ServiceDriver {
    pub fn of(service: &Service) -> Self {
        let backend =
            |backend: &'static dyn Backend, serve: ServeConnection| Kind::Backend(BackendDriver(backend), serve);
        Self(match service.protocol {
            ProtocolName::Postgres => {
                backend(&postgres::Postgres, |caller, listener| postgres::serve(caller, listener).boxed())
            }
            ProtocolName::Smtp => backend(&smtp::Smtp, |caller, listener| smtp::serve(caller, listener).boxed()),
            ProtocolName::Amqp => backend(&amqp::Amqp, |caller, listener| amqp::serve(caller, listener).boxed()),
            ProtocolName::Redis => backend(&redis::Redis, |caller, listener| redis::serve(caller, listener).boxed()),
            _ if service.proto.is_some() => Kind::Grpc(Arc::default()),
            _ => Kind::Http,
        })
    }

    pub fn driver(&self) -> &dyn Driver {
        match &self.0 {
            Kind::Http => &Http,
            Kind::Grpc(grpc) => &**grpc,
            Kind::Backend(backend, _) => backend,
        }
    }

    /// Whether it has all that it needs to bind patterns.
    pub fn is_ready(&self) -> bool {
        self.grpc().is_none_or(|grpc| grpc.schema().is_some())
    }

    /// Whether it cannot be ready before the service's target runs.
    pub fn asks_the_target(service: &Service) -> bool {
        service.proto.as_ref().is_some_and(|proto| proto.source == ProtoSource::Reflection)
    }

    pub fn upstream(&self, target: &Target, trust: Trust, variables: &dyn Variables) -> Result<Upstream, Diagnostic> {
        if let Kind::Backend(backend, _) = &self.0 {
            return backend.upstream(target, trust, variables);
        }
        let base = payload::url_in(&target.address, target.tls.is_some(), variables)?;
        Ok(Upstream {
            wants_tls: base.scheme() == "https",
            base,
            trust,
            speaks_http2: self.grpc().is_some(),
            is_origin: target.is_origin(),
        })
    }

    /// The service's `url`, if that is not the HTTP URL of its `listener`.
    pub fn own_url(
        &self,
        service: &Service,
        listener: &Url,
        variables: &dyn Variables,
    ) -> Result<Option<Url>, Diagnostic> {
        let Kind::Backend(backend, _) = &self.0 else { return Ok(None) };
        let upstream = service.target.as_ref().map(|target| backend.upstream(target, Trust::default(), variables));
        Ok(backend.url_for_callers(upstream.transpose()?.as_ref(), listener, service.tls))
    }

    /// Gets ready, if files are enough for that.
    pub fn load(&self, service: &Service, cache: &SchemaCache) -> Result<(), Diagnostic> {
        if let Some((grpc, schema)) = self.grpc().zip(service.proto.as_ref().and_then(|proto| cache.local(proto))) {
            grpc.set_schema(schema?);
        }
        Ok(())
    }

    /// Gets ready, over the network if it must.
    pub async fn fetch(&self, service: &Service, seam: &Seam, cache: &SchemaCache) -> Result<(), Diagnostic> {
        let Some((grpc, proto)) = self.grpc().zip(service.proto.as_ref()) else { return Ok(()) };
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
    pub fn serve(&self, socket: TcpListener, serving: Serving, seam: Arc<Seam>) -> BoxFuture<'static, ()> {
        match self.0 {
            Kind::Http => net::serve(socket, serving, Arc::new(HttpListener(seam))).boxed(),
            Kind::Grpc(ref grpc) => net::serve(socket, serving, Arc::new(GrpcListener(seam, grpc.clone()))).boxed(),
            Kind::Backend(BackendDriver(backend), serve) => {
                let tls = serving.tls.map(|acceptor| dial::acceptor_for(backend.name_in_tls(), &acceptor));
                let listener =
                    Arc::new(Listener { backend, tls, dialer: seam.upstream.clone().map(Dialer::new), seam });
                let connections = net::accept_each(socket, move |caller, is_in_use| {
                    is_in_use.store(true, Ordering::Relaxed);
                    serve(caller, listener.clone())
                });
                connections.boxed()
            }
        }
    }

    /// For a call that has come through the forward proxy.
    pub(super) async fn answer(
        &self,
        seam: Arc<Seam>,
        request: http::Request<Stream>,
        connection: Connection,
    ) -> Result<http::Response<Stream>, Abort> {
        match &self.0 {
            Kind::Http => Arc::new(HttpListener(seam)).handle(request, connection).await,
            Kind::Grpc(grpc) => Arc::new(GrpcListener(seam, grpc.clone())).handle(request, connection).await,
            Kind::Backend(..) => Err(Abort),
        }
    }

    pub(super) fn grpc(&self) -> Option<&GrpcService> {
        if let Kind::Grpc(grpc) = &self.0 { Some(grpc) } else { None }
    }
}
