//! A service that speaks gRPC.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use http::{Request, Response};
use itertools::Itertools;
use url::Url;

use super::bidi_stream;
use super::method::GrpcMethod;
use crate::drivers::exchange::{self, SeamExchange};
use crate::drivers::request::without_fields;
use crate::net::grpc::{health, reflection};
use crate::net::{self, Abort, Connection, Handler, Stream, UnreadRequest};
use crate::pattern::{RequestPattern, RequestSpec, Route, RouteSpec, Subject};
use crate::schema::{self, MethodDescriptor, Schema};
use crate::seam::{Candidates, Driver, Endpoint, PreparedReply, Seam};
use crate::source::Diagnostic;
use crate::template::Variables;

#[derive(Default)]
pub struct GrpcService {
    /// With its methods by path. Unset for a schema that is broken or has yet to be fetched.
    schema: OnceLock<(Schema, HashMap<String, Arc<GrpcMethod>>)>,
}

pub struct GrpcListener(pub Arc<Seam>, pub Arc<GrpcService>);

impl GrpcService {
    pub fn set_schema(&self, schema: Schema) {
        let methods =
            schema.methods().map(|method| (schema::path_of(method), Arc::new(GrpcMethod::new(method)))).collect();
        self.schema.get_or_init(|| (schema, methods));
    }

    pub fn schema(&self) -> Option<&Schema> {
        Some(&self.schema.get()?.0)
    }

    fn method_at(&self, path: &str) -> Option<Arc<GrpcMethod>> {
        let (schema, methods) = self.schema.get()?;
        methods.get(path).cloned().or_else(|| Some(Arc::new(GrpcMethod::new(schema.at_path(path)?))))
    }

    fn route_of(&self, request: &RequestSpec) -> Result<(Route, Option<MethodDescriptor>), Diagnostic> {
        let schema = self.schema().ok_or_else(|| request.span.error("the service's schema is not there"))?;
        match &request.route {
            RouteSpec::Grpc { method, span, may_be_unknown } => match schema.method(method) {
                Ok(method) => Ok((Route::exact(None, schema::path_of(&method)), Some(method))),
                Err(_) if *may_be_unknown => Ok((Route::exact(None, format!("/{method}")), None)),
                Err(problem) => Err(problem.at(span)),
            },
            RouteSpec::Any => Ok((Route::default(), schema.methods().exactly_one().ok().cloned())),
            _ => Err(request.span.error("this is about HTTP, but the service speaks gRPC")),
        }
    }
}

impl Driver for GrpcService {
    fn bind(
        &self,
        request: &RequestSpec,
        variables: Option<&dyn Variables>,
    ) -> Result<(RequestPattern, Arc<dyn Endpoint>), Diagnostic> {
        let (route, descriptor) = self.route_of(request)?;
        if descriptor.is_none()
            && matches!(request.route, RouteSpec::Any)
            && request.checks.iter().any(|check| check.subject.needs_body())
        {
            return Err(request.span.error("a pattern for a gRPC message needs its method").help("add `grpc: METHOD`"));
        }
        let method = descriptor.and_then(|method| self.method_at(&schema::path_of(&method))).unwrap_or_default();
        let checks = request.checks.iter().map(|check| method.input.conform(without_fields(check.bind(variables)?)?));
        Ok((RequestPattern { route, checks: checks.collect::<Result<_, _>>()?, span: request.span.clone() }, method))
    }

    fn steady_route(&self, request: &RequestSpec) -> Route {
        self.route_of(request).map(|(route, _)| route).unwrap_or_default()
    }

    fn refuse_impossible(&self, request: &RequestSpec) -> Result<(), Diagnostic> {
        let mut checks = request.checks.iter();
        let is_of_http = |subject: &Subject| {
            matches!(subject, Subject::Query(_) | Subject::Form(_) | Subject::Text) || subject.needs_plain_body()
        };
        let Some(check) = checks.find(|check| is_of_http(&check.subject)) else {
            return Ok(());
        };
        let problem = check.pattern.span().error(format!("a gRPC call has no `{}`", check.field));
        Err(problem.help("use `json` for its message, and `headers` for its metadata"))
    }

    fn operations(&self) -> Vec<String> {
        // A server that is asked for its schema lists its health and reflection services too.
        self.schema()
            .into_iter()
            .flat_map(Schema::methods)
            .map(schema::path_of)
            .filter(|path| !path.starts_with("/grpc."))
            .collect()
    }
}

impl Handler for GrpcListener {
    async fn handle(
        self: Arc<Self>,
        request: Request<Stream>,
        connection: Connection,
    ) -> Result<Response<Stream>, Abort> {
        let Self(seam, service) = &*self;
        let method = service.method_at(request.uri().path());
        if let (Some(schema), None, None) = (service.schema(), &method, &seam.upstream) {
            if let Some(healthy) = health::answer(request.uri().path()) {
                return Ok(healthy);
            }
            if reflection::is_asked_by(request.uri().path()) {
                return Ok(reflection::answer(request, schema.pool.clone(), schema.service_names()));
            }
        }
        let (open_call, request) = exchange::admit(seam, request, method.unwrap_or_default()).await;
        let own = open_call.mock_state.own(&seam.id);
        let candidates = Candidates::of(&open_call, seam, own.as_deref());
        if open_call.endpoint.is_open_ended() && bidi_stream::is_answered_as_it_goes(&candidates) {
            open_call.record();
            return Ok(Box::pin(bidi_stream::hold(seam.clone(), open_call.clone(), request.into_body())).await);
        }
        let exchange = SeamExchange { seam, open_call: &open_call, connection: &connection, encode };
        let response = exchange.answer(&candidates, request).await?;
        Ok(if seam.upstream.is_some() { response.map(net::grpc::unavailable_if_disconnected) } else { response })
    }

    fn unread_request(&self, _: Option<&Url>, why: UnreadRequest) {
        exchange::record_unread(&self.0, Arc::<GrpcMethod>::default(), why);
    }
}

fn encode(reply: &PreparedReply) -> Response<Stream> {
    let mut headers = reply.headers.clone();
    // A status with no message and no metadata before it goes out as headers alone.
    if reply.body.is_empty() && headers.len() == 1 {
        headers.extend(reply.trailers.clone());
        return net::grpc::respond(headers, Stream::default());
    }
    net::grpc::respond(headers, exchange::with_trailers(reply))
}
