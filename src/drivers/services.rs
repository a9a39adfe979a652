//! What each service of an environment speaks.

use std::sync::Arc;

use itertools::Itertools;

use crate::contract::Contract;
use crate::environment::{Instance, RunningService, SchemaCache};
use crate::model::{Environment, Reference, Service};
use crate::schema::{self, MethodDescriptor, Schema};
use crate::source::Diagnostic;

#[derive(Default)]
pub struct ServiceSchemas(Vec<(String, ServiceSchema)>);

enum ServiceSchema {
    Http(Option<Arc<Contract>>),
    Grpc(Schema),
    /// gRPC, with a schema that is broken or has yet to be fetched.
    Unknown,
}

impl ServiceSchemas {
    pub fn of(instance: &Instance) -> Self {
        let schema_of = |(service, running): (&Service, &RunningService)| {
            let http = || ServiceSchema::Http(service.contract.clone());
            (service.id.name.clone(), running.schema().cloned().map_or_else(http, ServiceSchema::Grpc))
        };
        Self(instance.environment.services.iter().zip(&instance.services).map(schema_of).collect())
    }

    /// Also gives the problems of the protos.
    pub(super) fn before_start(environment: &Environment, schema_cache: &SchemaCache) -> (Self, Vec<Diagnostic>) {
        let mut schemas = Vec::new();
        let mut problems = Vec::new();
        for service in &environment.services {
            let schema = match service.proto.as_ref().map(|proto| schema_cache.local(proto)) {
                None => ServiceSchema::Http(service.contract.clone()),
                Some(None) => ServiceSchema::Unknown,
                Some(Some(Ok(schema))) => ServiceSchema::Grpc(schema),
                Some(Some(Err(problem))) => {
                    problems.push(problem);
                    ServiceSchema::Unknown
                }
            };
            schemas.push((service.id.name.clone(), schema));
        }
        (Self(schemas), problems)
    }

    /// `None` for a service that speaks HTTP.
    pub fn schema(&self, service: &Reference) -> Result<Option<&Schema>, Diagnostic> {
        let problem = || service.span.error(format!("the environment has no service `{}`", service.name));
        match self.find(service) {
            Some(ServiceSchema::Grpc(schema)) => Ok(Some(schema)),
            Some(_) => Ok(None),
            None if self.is_empty() => {
                Err(problem().help("declare it in an environment beside the test, or name one with --env"))
            }
            None => Err(problem().suggest(&service.name, self.0.iter().map(|(id, _)| id))),
        }
    }

    pub fn method(&self, method: &Reference) -> Result<MethodDescriptor, Diagnostic> {
        if self.grpc_schemas().next().is_none() {
            let problem =
                method.span.error(format!("the environment has no gRPC service, so `{}` is not known", method.name));
            return Err(problem.help("add the service with its `proto`, or give the request a `target` and a `proto`"));
        }
        let found = self.grpc_schemas().flat_map(|(_, schema)| schema.named(&method.name)).collect();
        schema::the_only(&method.name, found, self.grpc_schemas().flat_map(|(_, schema)| schema.methods()))
            .map_err(|problem| problem.at(&method.span))
    }

    /// Where a gRPC step without a target goes.
    pub fn service_with(&self, method: &Reference) -> Result<&str, Diagnostic> {
        self.method(method)?;
        let having = self.grpc_schemas().filter(|(_, schema)| !schema.named(&method.name).is_empty()).map(|(id, _)| id);
        having.exactly_one().map_err(|_| {
            method.span.error("more than one service has this method").help("add `target: \"{{ID.address}}\"`")
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contract(&self, service: &Reference) -> Option<&Contract> {
        if let ServiceSchema::Http(contract) = self.find(service)? { contract.as_deref() } else { None }
    }

    pub(super) fn is_unknown(&self, service: &Reference) -> bool {
        matches!(self.find(service), Some(ServiceSchema::Unknown))
    }

    pub(super) fn has_unknown(&self) -> bool {
        self.0.iter().any(|(_, schema)| matches!(schema, ServiceSchema::Unknown))
    }

    fn find(&self, service: &Reference) -> Option<&ServiceSchema> {
        self.0.iter().find(|(id, _)| *id == service.name).map(|(_, schema)| schema)
    }

    fn grpc_schemas(&self) -> impl Iterator<Item = (&str, &Schema)> {
        self.0.iter().filter_map(|(id, schema)| match schema {
            ServiceSchema::Grpc(schema) => Some((id.as_str(), schema)),
            _ => None,
        })
    }
}
