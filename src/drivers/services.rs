//! What each service of an environment speaks.

use std::sync::Arc;

use super::grpc::{SchemaCache, ServiceSchemas};
use super::service::ServiceDriver;
use crate::contract::Contract;
use crate::model::{DirectAction, Environment, ProtocolName, Reference, Service};
use crate::seam::Driver;
use crate::source::{Diagnostic, Span, listing};

pub struct Services(Vec<Entry>);

struct Entry {
    id: String,
    protocol: ProtocolName,
    driver: ServiceDriver,
    contract: Option<Arc<Contract>>,
}

impl Services {
    /// The drivers are not ready yet.
    pub fn of(environment: &Environment) -> Self {
        let entry = |service: &Service| Entry {
            driver: ServiceDriver::of(service),
            id: service.id.name.clone(),
            protocol: service.protocol,
            contract: service.contract.clone(),
        };
        Self(environment.services.iter().map(entry).collect())
    }

    /// As ready as files make them. Also gives the problems of those files.
    pub fn before_start(environment: &Environment, cache: &SchemaCache) -> (Self, Vec<Diagnostic>) {
        let services = Self::of(environment);
        let mut problems = Vec::new();
        for (service, driver) in environment.services.iter().zip(services.in_order()) {
            problems.extend(driver.load(service, cache).err());
        }
        (services, problems)
    }

    pub fn in_order(&self) -> impl Iterator<Item = &ServiceDriver> {
        self.0.iter().map(|entry| &entry.driver)
    }

    pub fn driver(&self, service: &Reference) -> Result<&dyn Driver, Diagnostic> {
        let problem = || service.span.error(format!("the environment has no service `{}`", service.name));
        match self.find(service) {
            Some(entry) => Ok(entry.driver.driver()),
            None if self.is_empty() => {
                Err(problem().help("declare it in an environment beside the test, or name one with --env"))
            }
            None => Err(problem().suggest(&service.name, self.0.iter().map(|entry| &entry.id))),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contract(&self, service: &Reference) -> Option<&Contract> {
        self.find(service)?.contract.as_deref()
    }

    /// Whether its schema is broken or has yet to be fetched.
    pub fn is_unknown(&self, service: &Reference) -> bool {
        self.find(service).is_some_and(|entry| !entry.driver.is_ready())
    }

    /// The id of the one whose target a step goes to.
    pub(super) fn addressed_by(&self, action: &DirectAction, step: &Span) -> Result<&str, Diagnostic> {
        let protocol = action.order.protocol();
        let ids: Vec<&str> = self.0.iter().filter(|entry| entry.protocol == protocol).map(|entry| &*entry.id).collect();
        let key = protocol.key();
        match (&action.service, ids.as_slice()) {
            (_, []) => Err(step.error(format!("the environment has no service with `protocol: {key}`"))),
            (None, [only]) => Ok(only),
            (None, several) => Err(step
                .error(format!("several services speak {key}: {}", listing(several)))
                .help("name one with `service`")),
            (Some(Reference { name, span }), _) => ids.iter().copied().find(|id| id == name).ok_or_else(|| {
                span.error(format!("`{name}` is no service with `protocol: {key}`")).suggest(name, &ids)
            }),
        }
    }

    pub(super) fn schemas(&self) -> ServiceSchemas<'_> {
        ServiceSchemas {
            known: self.0.iter().filter_map(|entry| Some((&*entry.id, entry.driver.grpc()?.schema()?))).collect(),
            has_unknown: self.in_order().any(|driver| !driver.is_ready()),
        }
    }

    fn find(&self, service: &Reference) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.id == service.name)
    }
}
