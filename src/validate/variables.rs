//! Finds the placeholders that nothing will give a value, and the values that no placeholder takes.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::model::{ActionStep, Capture, Case, Environment, Plan};
use crate::source::{Diagnostic, did_you_mean, listing};
use crate::template::{Layer, Placeholder, Scope, Variables, root_of};

/// In a run, each would be an error of its own test alone.
pub fn undefined_variables(plan: &Plan, other_environments: &[Arc<Environment>]) -> Vec<Diagnostic> {
    let scope_of = |environment: &Environment, layers: &[Layer]| {
        Scope::new([std::slice::from_ref(&environment.variables), layers].concat(), plan.overrides.clone())
    };
    let mut problems = Vec::new();
    for environment in plan.environments(other_environments) {
        let lifecycle_steps = environment.setup.iter().chain(&environment.teardown);
        let coming = [environment.made_names(), captured_by(lifecycle_steps.clone())].concat();
        let used = environment.uses.iter().chain(lifecycle_steps.flat_map(|step| &step.uses));
        problems.extend(among(used, &scope_of(environment, &plan.env_files), &coming, |_| false));
    }
    let mut handed_over = HashSet::new();
    for Case { test, environment, layers, session, .. } in plan.cases.iter().unique_by(|case| case.place) {
        let scope = scope_of(environment, layers);
        let mut coming = environment.made_names();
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

/// Warnings for each `-V` that nothing reads, and each data file of which no column is read.
pub fn unused_variables(plan: &Plan, other_environments: &[Arc<Environment>]) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut all_used = HashSet::new();
    for environment in plan.environments(other_environments) {
        let steps = environment.setup.iter().chain(&environment.teardown).flat_map(|step| &step.uses);
        let targets = environment.services.iter().flat_map(|service| &service.target);
        let used = environment.uses.iter().chain(steps).chain(targets.flat_map(|target| target.address.placeholders()));
        all_used.extend(names_reached(used, environment, &plan.env_files));
    }
    let is_worth_a_look = |case: &&Case| !plan.overrides.is_empty() || !case.test.rows.is_empty();
    for Case { test, environment, layers, .. } in plan.cases.iter().filter(is_worth_a_look).unique_by(|case| case.place)
    {
        let used = names_reached(test.placeholders(), environment, layers);
        if let Some(row) = test.rows.first().filter(|row| !row.keys().any(|column| used.contains(column))) {
            let problem = test.span.error("this test uses no column of its `data`, so each row tests the same");
            problems.push(problem.help(format!("the columns are {}", listing(row.keys()))).into_warning());
        }
        all_used.extend(used);
    }
    // A `--secret` may be given only to have it masked.
    for (name, _) in plan.overrides.iter().filter(|(name, variable)| !variable.secret && !all_used.contains(*name)) {
        let help = did_you_mean(name, all_used.iter().sorted());
        problems.push(Diagnostic { help, ..Diagnostic::error(format!("nothing uses -V {name}")).into_warning() });
    }
    problems
}

/// The variables that `used` reads, directly or through others.
fn names_reached<'a>(
    used: impl Iterator<Item = &'a Placeholder>,
    environment: &Environment,
    layers: &[Layer],
) -> HashSet<String> {
    let scope = Scope::new([std::slice::from_ref(&environment.variables), layers].concat(), Layer::default());
    let used: Vec<&Placeholder> = used.collect();
    scope.reach(used).into_iter().flat_map(|used| [&used.name, root_of(&used.name)]).map(str::to_owned).collect()
}

/// `coming` are the names that the run will add to `scope`.
fn among<'a>(
    used: impl IntoIterator<Item = &'a Placeholder>,
    scope: &'a Scope,
    coming: &[String],
    is_handed_over: impl Fn(&str) -> bool,
) -> Vec<Diagnostic> {
    let comes = |name: &str| coming.iter().any(|known| known == name) || is_handed_over(name);
    let unset = scope.unset(used).into_iter().filter(|used| !comes(&used.name) && !comes(root_of(&used.name)));
    unset.map(|used| used.undefined([&scope.names(), coming].concat())).collect()
}

fn captured_by<'a>(steps: impl IntoIterator<Item = &'a ActionStep>) -> Vec<String> {
    steps.into_iter().flat_map(ActionStep::all_captures).flat_map(Capture::names).cloned().collect()
}
