//! Collects what a run reached and what it did not.

use std::sync::Arc;

use itertools::{Either, Itertools};

use crate::model::{Case, Coverage, Environment, Fixture, Plan, SuiteExecution, Verdict};

/// An environment in which no test ran is left out, and so are the fixtures of a test that did not pass.
pub fn of_run(plan: &Plan, run: &SuiteExecution) -> Vec<Coverage> {
    let ended = |is_wanted: fn(Verdict) -> bool| {
        plan.cases.iter().zip(&run.tests).filter(move |(_, test)| is_wanted(test.status)).map(|(case, _)| case)
    };
    let environments = ended(Verdict::is_judged).map(|case| &case.environment).unique_by(|used| Arc::as_ptr(used));
    let of_one = |environment: &Arc<Environment>| {
        let passed =
            ended(|status| status == Verdict::Passed).filter(|case| Arc::ptr_eq(&case.environment, environment));
        of_environment(environment, &passed.unique_by(|case| case.place).collect_vec())
    };
    environments.flat_map(of_one).collect()
}

fn of_environment(environment: &Environment, passed: &[&Case]) -> Vec<Coverage> {
    let coverage = |id: &str, of: &str, items: Vec<(String, bool)>| {
        let sorted = |(item, is_reached)| if is_reached { Either::Left(item) } else { Either::Right(item) };
        let (reached, unreached) = items.into_iter().partition_map(sorted);
        let environment_name = environment.identity.name.clone();
        Coverage { environment_name, id: id.to_owned(), of: of.to_owned(), reached, unreached }
    };
    let mut all = Vec::new();
    for process in &environment.processes {
        let operations = process.contract.iter().flat_map(|contract| contract.coverage());
        all.push(coverage(&process.id.name, "operation", operations.collect()));
    }
    for service in &environment.services {
        let id = &service.id.name;
        let operations = service.contract.iter().flat_map(|contract| contract.coverage());
        all.push(coverage(id, "operation", operations.collect()));
        let methods = service.methods.get().into_iter().flatten();
        all.push(coverage(
            id,
            "method",
            methods.map(|(path, reached)| (path[1..].to_owned(), reached.is_set())).collect(),
        ));
        let own = passed.iter().flat_map(|case| &case.test.fixtures).filter(|(service, _)| service.name == *id);
        let fixtures = service.fixtures.iter().chain(own.flat_map(|(_, fixtures)| fixtures));
        let item =
            |fixture: &Fixture| (format!("{} ({})", fixture.when.route, fixture.when.span), fixture.used.is_set());
        all.push(coverage(id, "fixture", fixtures.filter(|fixture| !fixture.background).map(item).collect()));
    }
    all.retain(|coverage| coverage.total() > 0);
    all
}
