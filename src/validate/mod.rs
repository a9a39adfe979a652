//! Finds what is wrong between a test and its environment before anything is sent.

mod contract_checks;
mod undefined;

use std::sync::Arc;

use itertools::Itertools;
pub use undefined::undefined_variables;

use crate::contract::Contract;
use crate::environment::{self, Instance, RunningService, SchemaCache, payload};
use crate::model::{Action, Content, Environment, Fixture, GrpcAction, Plan, Reference, Service, Step, Test};
use crate::schema::{self, MethodDescriptor, Schema};
use crate::source::Diagnostic;
use crate::template::Scope;

/// What each service of an environment speaks.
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
        let speech = |(service, listening): (&Service, &RunningService)| {
            let speech = listening
                .schema()
                .cloned()
                .map_or_else(|| ServiceSchema::Http(service.contract.clone()), ServiceSchema::Grpc);
            (service.id.name.clone(), speech)
        };
        Self(instance.environment.services.iter().zip(&instance.services).map(speech).collect())
    }

    fn before_start(environment: &Environment, schema_cache: &SchemaCache, problems: &mut Vec<Diagnostic>) -> Self {
        let speech = |service: &Service| match service.proto.as_ref().map(|proto| schema_cache.local(proto)) {
            None => ServiceSchema::Http(service.contract.clone()),
            Some(schema) => schema
                .and_then(|it| it.map_err(|problem| problems.push(problem)).ok())
                .map_or(ServiceSchema::Unknown, ServiceSchema::Grpc),
        };
        Self(
            environment
                .services
                .iter()
                .map(|service| service.id.name.clone())
                .zip(environment.services.iter().map(speech))
                .collect(),
        )
    }

    /// `None` for a service that speaks HTTP.
    pub fn schema(&self, service: &Reference) -> Result<Option<&Schema>, Diagnostic> {
        let Some((_, speech)) = self.0.iter().find(|(id, _)| *id == service.name) else {
            let problem = service.span.error(format!("the environment has no service `{}`", service.name));
            let ids = self.0.iter().map(|(id, _)| id);
            return Err(if self.0.is_empty() {
                problem.help("declare it in an environment beside the test, or name one with --env")
            } else {
                problem.suggest(&service.name, ids)
            });
        };
        Ok(if let ServiceSchema::Grpc(schema) = speech { Some(schema) } else { None })
    }

    pub fn method(&self, method: &Reference) -> Result<MethodDescriptor, Diagnostic> {
        if self.schemas().next().is_none() {
            let problem =
                method.span.error(format!("the environment has no gRPC service, so `{}` is not known", method.name));
            return Err(problem.help("add the service with its `proto`, or give the request a `target` and a `proto`"));
        }
        let found = self.schemas().flat_map(|(_, schema)| schema.named(&method.name)).collect();
        schema::the_only(&method.name, found, self.schemas().flat_map(|(_, schema)| schema.methods()))
            .map_err(|it| it.at(&method.span))
    }

    /// Where a gRPC step without a target goes.
    pub fn service_with(&self, method: &Reference) -> Result<&str, Diagnostic> {
        self.method(method)?;
        let having = self.schemas().filter(|(_, schema)| !schema.named(&method.name).is_empty()).map(|(id, _)| id);
        having.exactly_one().map_err(|_| {
            method.span.error("more than one service has this method").help("add `target: \"{{ID.address}}\"`")
        })
    }

    /// The first fault in the test's expected calls.
    pub fn check_calls(&self, test: &Test) -> Result<(), Diagnostic> {
        self.call_faults(test).next().map_or(Ok(()), Err)
    }

    fn call_faults<'a>(&'a self, test: &'a Test) -> impl Iterator<Item = Diagnostic> + 'a {
        let entries = test.all_steps().map(|step| &step.calls).chain([&test.calls]);
        let idle = entries.clone().flat_map(|calls| &calls.only).filter(|_| self.0.is_empty());
        let entries = entries.flat_map(|calls| &calls.entries).filter(|entry| !self.is_unknown(&entry.service));
        let faults = entries
            .flat_map(|entry| self.schema(&entry.service).and_then(|schema| entry.request.bind(None, schema)).err());
        faults.chain(idle.map(|only| only.error("`only` can see no call, since the environment has no service")))
    }

    fn schemas(&self) -> impl Iterator<Item = (&str, &Schema)> {
        self.0.iter().flat_map(|(id, speech)| {
            if let ServiceSchema::Grpc(schema) = speech { Some((id.as_str(), schema)) } else { None }
        })
    }

    fn contract(&self, service: &Reference) -> Option<&Contract> {
        self.0.iter().find_map(|(id, speech)| match speech {
            ServiceSchema::Http(contract) if *id == service.name => contract.as_deref(),
            _ => None,
        })
    }

    /// An expected call that no operation allows could only ever be counted as none.
    fn impossible_calls<'a>(&'a self, test: &'a Test) -> impl Iterator<Item = Diagnostic> {
        let entries = test.all_steps().map(|step| &step.calls).chain([&test.calls]).flat_map(|calls| &calls.entries);
        let own = test.fixtures.iter().flat_map(|(_, fixtures)| fixtures);
        let is_excused = own.into_iter().any(|it| it.breaks_contract)
            || test.all_steps().any(|step| matches!(&step.action, Action::Http(http) if http.breaks_contract));
        entries
            .filter(move |_| !is_excused)
            .flat_map(|it| contract_checks::of_expected_call(&it.request, self.contract(&it.service)?))
    }

    fn is_unknown(&self, service: &Reference) -> bool {
        self.0.iter().any(|(id, speech)| *id == service.name && matches!(speech, ServiceSchema::Unknown))
    }

    fn fixture_faults(&self, service: &Reference, fixtures: &[Fixture]) -> Vec<Diagnostic> {
        let check = |fixture: &Fixture| {
            let schema = self.schema(service)?;
            let protocol = environment::protocol_of(&fixture.when.bind(None, schema)?, schema);
            let is_constant = fixture.uses.is_empty() && (schema.is_none() || protocol.method().is_some());
            let replies = fixture.replies.iter().filter(|_| is_constant);
            let replies: Vec<_> =
                replies.map(|it| environment::prepare(it, &Scope::default(), &protocol)).try_collect()?;
            self.contract(service)
                .and_then(|contract| contract_checks::of_fixture(fixture, &replies, contract))
                .map_or(Ok(()), Err)
        };
        fixtures.iter().filter(|_| !self.is_unknown(service)).flat_map(|fixture| check(fixture).err()).collect()
    }

    fn step_faults(&self, step: &Step, schema_cache: &SchemaCache) -> Vec<Diagnostic> {
        let (method, mut faults) = match &step.action {
            Action::Grpc(grpc) => match self.known_method(grpc, schema_cache) {
                Some(Ok(method)) => {
                    let is_constant = match &grpc.content {
                        Content::Json(messages) | Content::Messages(messages) => messages.placeholders().is_empty(),
                        _ => false,
                    };
                    let encoded = payload::messages(
                        &grpc.content,
                        &method.input(),
                        method.is_client_streaming(),
                        &Scope::default(),
                        &step.span,
                    );
                    (Some(method), Vec::from_iter(encoded.err().filter(|_| is_constant)))
                }
                other => return Vec::from_iter(other.and_then(Result::err)),
            },
            _ => (None, Vec::new()),
        };
        faults.extend(
            step.expect
                .iter()
                .flat_map(|check| check.bind(None, method.as_ref().map(MethodDescriptor::output).as_ref()).err()),
        );
        faults
    }

    /// `None` when only the run can tell.
    fn known_method(
        &self,
        action: &GrpcAction,
        schema_cache: &SchemaCache,
    ) -> Option<Result<MethodDescriptor, Diagnostic>> {
        if let Some(proto) = &action.proto {
            return Some(
                schema_cache
                    .local(proto)?
                    .and_then(|schema| schema.method(&action.method.name).map_err(|it| it.at(&action.method.span))),
            );
        }
        let may_come_later = self.0.iter().any(|(_, speech)| matches!(speech, ServiceSchema::Unknown))
            || (action.may_reflect && action.target.is_some());
        Some(self.method(&action.method)).filter(|found| found.is_ok() || !may_come_later)
    }
}

/// Checks the plan's tests in their environments, and also `other_environments`.
pub fn verify(plan: &Plan, other_environments: &[Arc<Environment>], schema_cache: &SchemaCache) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut tests =
        plan.cases.iter().unique_by(|case| case.place).into_group_map_by(|case| Arc::as_ptr(&case.environment));
    for environment in plan.environments(other_environments) {
        let seams = ServiceSchemas::before_start(environment, schema_cache, &mut problems);
        problems.extend(
            environment.services.iter().flat_map(|service| seams.fixture_faults(&service.id, &service.fixtures)),
        );
        let chores = Test {
            steps: environment.setup.clone(),
            cleanup: environment.teardown.clone(),
            ..Test::empty(Default::default(), &environment.span)
        };
        let own = tests.remove(&Arc::as_ptr(environment)).unwrap_or_default();
        for test in own.into_iter().map(|case| &*case.test).chain([&chores]) {
            problems.extend(
                test.fixtures
                    .iter()
                    .flat_map(|(service, fixtures)| seams.fixture_faults(service, fixtures))
                    .dedup_by(|a, b| a.message == b.message),
            );
            problems.extend(test.all_steps().flat_map(|step| seams.step_faults(step, schema_cache)));
            problems.extend(seams.call_faults(test).chain(seams.impossible_calls(test)));
        }
    }
    problems
}
