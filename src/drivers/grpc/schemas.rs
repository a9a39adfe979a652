//! Finds a step's method among the schemas of an environment's services.

use itertools::Itertools;

use crate::model::Reference;
use crate::schema::{self, MethodDescriptor, Schema};
use crate::source::Diagnostic;

pub struct ServiceSchemas<'a> {
    /// By the ids of their services.
    pub known: Vec<(&'a str, &'a Schema)>,
    /// Whether a further one is broken, or has yet to be fetched.
    pub has_unknown: bool,
}

impl<'a> ServiceSchemas<'a> {
    pub fn method(&self, method: &Reference) -> Result<MethodDescriptor, Diagnostic> {
        if self.known.is_empty() {
            let problem =
                method.span.error(format!("the environment has no gRPC service, so `{}` is not known", method.name));
            return Err(problem.help("add the service with its `proto`, or give the request a `target` and a `proto`"));
        }
        let found = self.known.iter().flat_map(|(_, schema)| schema.named(&method.name)).collect();
        schema::the_only(&method.name, found, self.known.iter().flat_map(|(_, schema)| schema.methods()))
            .map_err(|problem| problem.at(&method.span))
    }

    /// Where a step without a target goes.
    pub fn service_with(&self, method: &Reference) -> Result<&'a str, Diagnostic> {
        self.method(method)?;
        self.having(method).map(|(id, _)| id).exactly_one().map_err(|_| {
            method.span.error("more than one service has this method").help("add `target: \"{{ID.address}}\"`")
        })
    }

    pub fn having(&self, method: &Reference) -> impl Iterator<Item = (&'a str, &'a Schema)> {
        self.known.iter().copied().filter(|(_, schema)| !schema.named(&method.name).is_empty())
    }
}
