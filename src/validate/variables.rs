//! Finds the placeholders and the conditions whose variable nothing will set.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::problem::Problem;
use super::state;
use crate::model::{Case, Control, Environment, Plan, REPLY, STATE_PREFIX, Step, StepGroup, StepWalk, Test};
use crate::pattern::VariableCheck;
use crate::source::{Diagnostic, did_you_mean};
use crate::template::{DataRow, Layer, Placeholder, Scope, Variables, root_of};

/// Steps that share their variables.
struct SharedScope<'a> {
    environment: &'a Arc<Environment>,
    /// For a test, its place in the selection.
    place: Option<usize>,
    declared: Scope,
    /// The names that are there before the first step, beside those that are declared.
    given: Vec<String>,
    /// What earlier tests of its session set.
    handed_over: Option<(&'a HashSet<(usize, &'a str)>, usize)>,
    lists: Vec<&'a [Step]>,
    /// The placeholders outside the steps.
    other_uses: &'a [Placeholder],
    /// The tests whose fixtures can set the state that those read.
    tests: Vec<&'a Test>,
}

/// In a run, each would be an error of its own test alone.
pub fn undefined_variables(plan: &Plan, other_environments: &[Arc<Environment>]) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    visit_scopes(plan, other_environments, |_| true, &mut |scope| {
        let mut known = scope.given.clone();
        for steps in &scope.lists {
            scope.check_placeholders(steps, &mut known, &mut problems);
        }
        known.extend(scope.all_steps().filter_map(Step::item_name).cloned());
        if scope.other_uses.iter().any(|used| used.name.starts_with(STATE_PREFIX)) {
            known.extend(state::placeholders(scope.environment, &scope.tests));
        }
        problems.extend(scope.undefined_among(scope.other_uses, &known));
    });
    problems
}

/// These stop any run, so that a misspelt name never picks a branch.
pub(super) fn undefined_in_conditions(plan: &Plan, other_environments: &[Arc<Environment>]) -> Vec<Problem> {
    let mut problems = Vec::new();
    visit_scopes(plan, other_environments, |step| step.condition().is_some(), &mut |scope| {
        let mut known = scope.given.iter().chain(scope.all_steps().flat_map(Step::sets)).cloned().collect();
        let mut found = Vec::new();
        for steps in &scope.lists {
            scope.check_conditions(steps, &mut known, &mut found);
        }
        let problem = |diagnostic| Problem { environment: scope.environment.clone(), place: scope.place, diagnostic };
        problems.extend(found.into_iter().map(problem));
    });
    problems
}

fn never_defined(entry: &VariableCheck, known: Vec<String>) -> Diagnostic {
    let help = did_you_mean(entry.name(), &known).or_else(|| did_you_mean(root_of(entry.name()), &known));
    let problem = entry.span.error(format!("nothing defines the variable `{}`", entry.name()));
    problem.help(help.unwrap_or_else(|| "declare it, set it, or capture it".to_owned()))
}

/// Visits each environment, each test that has a step which `is_wanted`, and each group that those use.
fn visit_scopes(
    plan: &Plan,
    other_environments: &[Arc<Environment>],
    is_wanted: fn(&Step) -> bool,
    visit: &mut dyn FnMut(&SharedScope),
) {
    let scope_of = |environment: &Environment, layers: &[Layer]| {
        Scope::new([std::slice::from_ref(&environment.variables), layers].concat(), plan.overrides.clone())
    };
    let mut visit_with_groups = |scope: &SharedScope| {
        visit(scope);
        let groups = scope.lists.iter().flat_map(|steps| StepWalk::all(steps)).filter_map(Step::group);
        for group in groups.unique_by(|group| Arc::as_ptr(group)) {
            let layers = [&plan.env_files[..], std::slice::from_ref(&group.variables)].concat();
            visit(&scope.of_group(group, scope_of(scope.environment, &layers)));
        }
    };
    for environment in plan.environments(other_environments) {
        visit_with_groups(&SharedScope {
            environment,
            place: None,
            declared: scope_of(environment, &plan.env_files),
            given: environment.made_names(),
            handed_over: None,
            lists: vec![&environment.setup, &environment.teardown],
            other_uses: &environment.uses,
            tests: plan.cases.iter().map(|case| &*case.test).filter(|test| !test.fixtures.is_empty()).collect(),
        });
    }
    let mut handed_over = HashSet::new();
    for case @ Case { test, environment, session, place, .. } in plan.cases.iter().unique_by(|case| case.place) {
        let lists = environment.steps_of(test);
        if lists.into_iter().flat_map(StepWalk::all).any(is_wanted) {
            // A row of JSON need not have every column.
            let columns = DataRow::of_each_shape(&test.rows).iter().flat_map(DataRow::columns).unique().cloned();
            let reply = (!test.invariants.is_empty()).then(|| REPLY.to_owned());
            visit_with_groups(&SharedScope {
                environment,
                place: Some(*place),
                declared: scope_of(environment, &case.layers()),
                given: environment.made_names().into_iter().chain(columns).chain(reply).collect(),
                handed_over: session.map(|session| (&handed_over, session)),
                lists: lists.to_vec(),
                other_uses: &test.uses,
                tests: vec![test],
            });
        }
        if let Some(session) = *session {
            handed_over
                .extend(StepWalk::in_scope(&test.steps).flat_map(Step::sets).map(|name| (session, name.as_str())));
        }
    }
}

impl<'a> SharedScope<'a> {
    fn of_group(&self, group: &'a StepGroup, declared: Scope) -> Self {
        let inputs = group.takes.iter().map(|input| input.name.clone());
        let given = self.environment.made_names().into_iter().chain(inputs).collect();
        Self {
            declared,
            given,
            handed_over: None,
            lists: vec![&group.steps],
            other_uses: &[],
            tests: Vec::new(),
            ..*self
        }
    }

    fn all_steps(&self) -> impl Iterator<Item = &'a Step> {
        self.lists.iter().flat_map(|steps| StepWalk::in_scope(steps))
    }

    fn comes(&self, name: &str, known: &[String]) -> bool {
        let is_handed_over = |name| self.handed_over.is_some_and(|(all, session)| all.contains(&(session, name)));
        let starts_it =
            |other: &String| name.strip_prefix(other).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        known.iter().any(starts_it) || is_handed_over(name) || is_handed_over(root_of(name))
    }

    /// The item of a loop is known only inside that loop.
    fn check_conditions(&self, steps: &[Step], known: &mut Vec<String>, problems: &mut Vec<Diagnostic>) {
        for step in steps {
            let is_defined =
                |name: &str| name.starts_with("env.") || self.declared.defines(name) || self.comes(name, known);
            let entries = step.condition().into_iter().flat_map(|condition| &condition.0);
            for entry in entries.filter(|entry| !is_defined(entry.name())) {
                problems.push(never_defined(entry, [self.declared.names(), known.clone()].concat()));
            }
            let outside = known.len();
            known.extend(step.item_name().cloned());
            for list in step.inner() {
                self.check_conditions(list, known, problems);
            }
            known.truncate(outside);
        }
    }

    /// Adds to `known` what the steps set.
    fn check_placeholders(&self, steps: &[Step], known: &mut Vec<String>, problems: &mut Vec<Diagnostic>) {
        for step in steps {
            let earlier = known.len();
            known.extend(step.sets().cloned());
            if matches!(step.control(), Some(Control::Each(_) | Control::While(_))) {
                // A round can use what the one before it set.
                known.extend(StepWalk::in_scope(step.inner()[0]).flat_map(Step::sets).cloned());
            }
            let item_place = known.len();
            known.extend(step.item_name().cloned());
            for list in step.inner() {
                self.check_placeholders(list, known, problems);
            }
            if step.item_name().is_some() {
                known.remove(item_place);
            }
            // Only its expected calls, and the later values of a `set`, can use what it sets itself.
            let uses_its_own =
                step.calls().is_some_and(|calls| !calls.is_empty()) || matches!(step.control(), Some(Control::Set(_)));
            problems.extend(self.undefined_among(step.uses(), if uses_its_own { known } else { &known[..earlier] }));
        }
    }

    fn undefined_among(&self, used: &[Placeholder], known: &[String]) -> Vec<Diagnostic> {
        let unset = self.declared.unset(used).into_iter().filter(|used| !self.comes(&used.name, known));
        unset.map(|used| used.undefined([&self.declared.names(), known].concat())).collect()
    }
}
