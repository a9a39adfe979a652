//! Finds the placeholders that nothing will give a value. In a run, each would be an error of its own test alone.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::model::{Capture, Case, Environment, Plan, Step};
use crate::source::Diagnostic;
use crate::template::{Layer, Placeholder, Scope, Variables, root_of};

pub fn undefined_variables(plan: &Plan, other_environments: &[Arc<Environment>]) -> Vec<Diagnostic> {
    let scope_of = |environment: &Environment, layers: &[Layer]| {
        Scope::new([std::slice::from_ref(&environment.variables), layers].concat(), plan.overrides.clone())
    };
    let mut problems = Vec::new();
    for environment in plan.environments(other_environments) {
        let chores = environment.setup.iter().chain(&environment.teardown);
        let coming = [environment.made_names(), captured_by(chores.clone())].concat();
        let used = environment.uses.iter().chain(chores.flat_map(|step| &step.uses));
        problems.extend(among(used, &scope_of(environment, &plan.env_files), &coming, |_| false));
    }
    let mut handed_over = HashSet::new();
    for Case { test, environment, layers, session, .. } in plan.cases.iter().unique_by(|case| case.place) {
        let (scope, mut coming) = (scope_of(environment, layers), environment.made_names());
        let is_handed_over = |name: &str| handed_over.contains(&(*session, name.to_owned()));
        for step in test.all_steps() {
            let earlier = coming.len();
            coming.extend(captured_by([step]));
            // Only its expected calls can use what it captures itself.
            let known = if step.calls.is_empty() { &coming[..earlier] } else { &coming };
            problems.extend(among(&step.uses, &scope, known, is_handed_over));
        }
        problems.extend(among(&test.uses, &scope, &coming, is_handed_over));
        let captured = captured_by(&test.steps).into_iter().filter(|_| session.is_some());
        handed_over.extend(captured.map(|name| (*session, name)));
    }
    let place = |problem: &Diagnostic| (problem.message.clone(), problem.span.as_ref().map(ToString::to_string));
    problems.into_iter().unique_by(place).collect()
}

/// `coming` are the names that the run will add to `scope`.
fn among<'a>(
    used: impl IntoIterator<Item = &'a Placeholder>,
    scope: &'a Scope,
    coming: &[String],
    is_handed_over: impl Fn(&str) -> bool,
) -> Vec<Diagnostic> {
    let comes = |name: &str| coming.iter().any(|it| it == name) || is_handed_over(name);
    let unset = scope.unset(used).into_iter().filter(|it| !comes(&it.name) && !comes(root_of(&it.name)));
    unset.map(|it| it.undefined([&scope.names(), coming].concat())).collect()
}

fn captured_by<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<String> {
    steps.into_iter().flat_map(Step::all_captures).flat_map(Capture::names).cloned().collect()
}
