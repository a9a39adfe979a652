//! Finds what is wrong between a test and its environment before anything is sent. Every way to run passes here.

mod background;
mod calls;
mod contract_checks;
mod headers;
mod problem;
mod rows;
mod shell;
mod state;
mod steps;
mod unused;
mod variables;

use std::sync::Arc;

use itertools::Itertools;
use problem::Problem;
pub use variables::undefined_variables;

use crate::drivers::{SchemaCache, Services};
use crate::model::{Environment, Plan, Probe, Recordings, Step, Test};
use crate::source::Diagnostic;

/// Checks the plan's tests in their environments, and also `other_environments`.
pub fn check_plan(plan: &Plan, other_environments: &[Arc<Environment>], schema_cache: &SchemaCache) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut cases =
        plan.cases.iter().unique_by(|case| case.place).into_group_map_by(|case| Arc::as_ptr(&case.environment));
    for environment in plan.environments(other_environments) {
        let at = |place| move |diagnostic| Problem { environment: environment.clone(), place, diagnostic };
        let (services, of_protos) = Services::before_start(environment, schema_cache);
        problems.extend(of_protos.into_iter().map(at(None)));
        problems.extend(check_environment(environment, &services, schema_cache).into_iter().map(at(None)));
        let own_cases = cases.remove(&Arc::as_ptr(environment)).unwrap_or_default();
        let tests: Vec<&Test> = own_cases.iter().map(|case| &*case.test).collect();
        problems.extend(state::never_set_for_environment(environment, &tests).into_iter().map(at(None)));
        for case in own_cases {
            let warnings = background::hidden_calls(&case.test, environment, &services);
            let of_test = check_test(&case.test, &services, schema_cache)
                .into_iter()
                .chain(warnings)
                .chain(steps::unknown_names(&case.test, environment));
            let of_test = of_test.chain(state::never_set_for_test(environment, &case.test));
            problems.extend(of_test.map(at(Some(case.place))));
        }
    }
    problems.extend(variables::undefined_in_conditions(plan, other_environments));
    problems
}

/// Finds the flags that would have no effect.
pub fn check_flags(plan: &Plan, other_environments: &[Arc<Environment>]) -> Vec<Diagnostic> {
    let mut problems = unused::unused_variables(plan, other_environments);
    problems.extend(rows::hidden_columns(plan));
    let mut services = plan.environments(other_environments).flat_map(|environment| &environment.services);
    if plan.recordings != Recordings::Replay && !services.any(|service| service.recording.is_some()) {
        problems
            .push(Diagnostic::error("no service has a recording").help("give one a `target` and `recording: FILE`"));
    }
    problems
}

/// A stored resource's run must give an execution, so a problem there makes an error of each case that it concerns.
pub fn refuse_unsound_cases(plan: &mut Plan, problems: &[Problem]) {
    for case in &mut plan.cases {
        let concerns_it = |problem: &&Problem| {
            Arc::ptr_eq(&problem.environment, &case.environment)
                && problem.place.is_none_or(|place| place == case.place)
        };
        let first = problems.iter().filter(concerns_it).find(|problem| problem.diagnostic.is_error());
        case.refusal = first.map(|problem| Arc::new(problem.diagnostic.clone()));
    }
}

fn check_environment(environment: &Environment, services: &Services, cache: &SchemaCache) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for service in &environment.services {
        problems.extend(calls::fixtures(&service.id, &service.fixtures, services));
        problems.extend(calls::listed_patterns(service, services));
    }
    for process in &environment.processes {
        let probe = if let Probe::Command(command) = &process.ready { Some(command) } else { None };
        let commands = process.launch.iter().flat_map(|launch| launch.build.iter().chain([&launch.command]));
        problems.extend(commands.chain(probe).filter_map(shell::unseen_failure));
    }
    for lifecycle_steps in [environment.setup_as_test(), environment.teardown_as_test(), environment.hooks_as_test()] {
        problems.extend(check_test(&lifecycle_steps, services, cache));
        problems.extend(steps::unknown_names(&lifecycle_steps, environment));
    }
    problems
}

/// It is asked again once the environment runs, if a schema could only be fetched then.
pub fn check_test(test: &Test, services: &Services, schema_cache: &SchemaCache) -> Vec<Diagnostic> {
    let of_fixtures = test.fixtures.iter().flat_map(|(service, fixtures)| calls::fixtures(service, fixtures, services));
    let of_steps =
        test.all_steps().filter_map(Step::action).flat_map(|step| steps::check(step, services, schema_cache));
    of_fixtures.chain(of_steps).chain(steps::misplaced_counts(test)).chain(calls::expected_by(test, services)).collect()
}
