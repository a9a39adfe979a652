//! Finds the values that no placeholder takes.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::model::{Case, Environment, Plan, Step, StepWalk};
use crate::source::{Diagnostic, did_you_mean, listing};
use crate::template::{Layer, Placeholder, Scope, root_of};

/// Warnings for each `-V` that nothing reads, and each data file of which no column is read.
pub fn unused_variables(plan: &Plan, other_environments: &[Arc<Environment>]) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut all_used = HashSet::new();
    for environment in plan.environments(other_environments) {
        let steps = [&environment.setup, &environment.teardown].into_iter().flat_map(|steps| all_placeholders(steps));
        let targets = environment.services.iter().flat_map(|service| &service.target);
        let used = environment.uses.iter().chain(steps).chain(targets.flat_map(|target| target.address.placeholders()));
        all_used.extend(names_reached(used, environment, &plan.env_files));
    }
    let is_worth_a_look = |case: &&Case| !plan.overrides.is_empty() || !case.test.rows.is_empty();
    for case @ Case { test, environment, .. } in plan.cases.iter().filter(is_worth_a_look).unique_by(|case| case.place)
    {
        let of_steps = environment.steps_of(test).into_iter().flat_map(all_placeholders);
        let used = names_reached(of_steps.chain(&test.uses), environment, &case.layers());
        if let Some(row) = test.rows.first().filter(|row| !row.columns().any(|column| used.contains(column))) {
            let problem = test.span.error("this test uses no column of its `data`, so each row tests the same");
            problems.push(problem.help(format!("the columns are {}", listing(row.columns()))).into_warning());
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

/// With those in groups, and in the defaults of their inputs.
fn all_placeholders(steps: &[Step]) -> impl Iterator<Item = &Placeholder> {
    StepWalk::all(steps).flat_map(|step| {
        let defaults = step.group().into_iter().flat_map(|group| group.variables.values());
        step.uses().iter().chain(defaults.flat_map(|default| default.value.placeholders()))
    })
}
