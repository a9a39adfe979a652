//! What the tests did not reach.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::{Either, Itertools};
use serde::{Deserialize, Serialize};

use super::{Fixture, Plan, SuiteExecution, Verdict};

/// A mark that all copies of a fixture or a method share.
#[derive(Clone, Debug, Default)]
pub struct Reached(Arc<AtomicBool>);

impl Reached {
    pub fn touch(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The operations, methods or fixtures of one service or process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    pub environment_name: String,
    pub id: String,
    /// `operation`, `method` or `fixture`.
    pub of: String,
    pub reached: Vec<String>,
    pub unreached: Vec<String>,
}

impl Coverage {
    /// An environment in which no test ran is left out, and so are the fixtures of a test that did not pass.
    pub fn of_run(plan: &Plan, run: &SuiteExecution) -> Vec<Self> {
        let ended = |is_wanted: fn(Verdict) -> bool| {
            plan.cases.iter().zip(&run.tests).filter(move |(_, test)| is_wanted(test.status)).map(|(case, _)| case)
        };
        let mut all = Vec::new();
        for environment in ended(Verdict::is_judged).map(|case| &case.environment).unique_by(|it| Arc::as_ptr(it)) {
            let mut add = |id: &str, of: &str, items: Vec<(String, bool)>| {
                let sorted = |(item, is_reached)| if is_reached { Either::Left(item) } else { Either::Right(item) };
                let (environment_name, has_any) = (environment.identity.name.clone(), !items.is_empty());
                let (reached, unreached) = items.into_iter().partition_map(sorted);
                all.extend(has_any.then(|| Self {
                    environment_name,
                    id: id.to_owned(),
                    of: of.to_owned(),
                    reached,
                    unreached,
                }));
            };
            for process in &environment.processes {
                add(&process.id.name, "operation", process.contract.iter().flat_map(|it| it.coverage()).collect());
            }
            let passed =
                ended(|status| status == Verdict::Passed).filter(|it| Arc::ptr_eq(&it.environment, environment));
            let own: Vec<_> = passed.unique_by(|case| case.place).flat_map(|case| &case.test.fixtures).collect();
            for service in &environment.services {
                let (id, methods) = (&service.id.name, service.methods.get().into_iter().flatten());
                add(id, "operation", service.contract.iter().flat_map(|it| it.coverage()).collect());
                add(id, "method", methods.map(|(name, reached)| (name[1..].to_owned(), reached.is_set())).collect());
                let own = own.iter().filter(|(service, _)| service.name == *id).flat_map(|(_, fixtures)| fixtures);
                let item = |it: &Fixture| (format!("{} ({})", it.when.route, it.when.span), it.used.is_set());
                add(id, "fixture", service.fixtures.iter().chain(own).filter(|it| !it.background).map(item).collect());
            }
        }
        all
    }

    pub fn total(&self) -> usize {
        self.reached.len() + self.unreached.len()
    }
}
