//! Finds the names in a mock's state that no fixture sets.

use itertools::Itertools;

use crate::model::{Environment, Fixture, STATE_PREFIX, Test};
use crate::source::Diagnostic;
use crate::template::root_of;

/// The placeholders that the fixtures of `environment` and of `tests` give a value.
pub fn placeholders(environment: &Environment, tests: &[&Test]) -> Vec<String> {
    names_set(environment, tests).map(|name| format!("{STATE_PREFIX}{name}")).collect()
}

/// They are warnings, since a test that is not selected may set the name.
pub fn never_set_for_environment(environment: &Environment, tests: &[&Test]) -> Vec<Diagnostic> {
    never_set(of_environment(environment), environment, tests).into_iter().map(Diagnostic::into_warning).collect()
}

pub fn never_set_for_test(environment: &Environment, test: &Test) -> Vec<Diagnostic> {
    never_set(of_test(test), environment, &[test])
}

fn never_set<'a>(
    asking: impl Iterator<Item = &'a Fixture>,
    environment: &Environment,
    tests: &[&Test],
) -> Vec<Diagnostic> {
    let entries = asking.flat_map(|fixture| &fixture.when_state.0);
    let unset = entries.filter(|entry| !names_set(environment, tests).any(|name| name == root_of(entry.name())));
    let problems = unset.map(|entry| {
        let problem = entry.span.error(format!("no fixture sets `{}` in the state", entry.name()));
        problem.help("a reply sets it with `state`").suggest(entry.name(), names_set(environment, tests).unique())
    });
    problems.collect()
}

fn names_set<'a>(environment: &'a Environment, tests: &[&'a Test]) -> impl Iterator<Item = &'a String> {
    of_environment(environment).chain(tests.iter().flat_map(|test| of_test(test))).flat_map(Fixture::state_names)
}

fn of_environment(environment: &Environment) -> impl Iterator<Item = &Fixture> {
    environment.services.iter().flat_map(|service| &service.fixtures)
}

fn of_test(test: &Test) -> impl Iterator<Item = &Fixture> {
    test.fixtures.iter().flat_map(|(_, fixtures)| fixtures)
}
