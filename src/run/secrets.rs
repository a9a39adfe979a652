//! The secrets that are known before anything runs, since a test can see the secret of one that has yet to end.

use std::sync::Arc;

use itertools::Itertools;

use crate::mask::Secrets;
use crate::model::{Control, GroupUse, Plan, Step, StepWalk};
use crate::template::{Layer, Scope, Variable};

pub fn declared_secrets(plan: &Plan) -> Secrets {
    let mut secrets = Secrets::default();
    let mut add = |layers: Vec<Layer>| secrets.extend(Scope::new(layers, plan.overrides.clone()).secrets());
    add(Vec::new());
    for environment in plan.environments(&[]) {
        add(vec![environment.variables.clone()]);
        for layers in of_groups(&[&environment.setup, &environment.teardown]) {
            add([std::slice::from_ref(&environment.variables), &layers].concat());
        }
    }
    for case in plan.cases.iter().unique_by(|case| case.place) {
        let of_test = case.declared.iter().any(has_secrets).then(|| case.layers());
        for layers in of_test.into_iter().chain(of_groups(&case.environment.steps_of(&case.test))) {
            add([std::slice::from_ref(&case.environment.variables), &layers].concat());
        }
    }
    secrets
}

fn has_secrets(layer: &Layer) -> bool {
    layer.values().any(|variable| variable.secret)
}

/// For each use of a group that has secrets: its own variables, and the constants that it is given for those secrets.
fn of_groups(lists: &[&[Step]]) -> Vec<Vec<Layer>> {
    let of_use = |GroupUse { group, inputs, .. }: &GroupUse| {
        let secret_inputs =
            inputs.iter().filter(|(input, _)| group.variables.get(&input.name).is_some_and(|default| default.secret));
        let given = secret_inputs.filter_map(|(input, value)| {
            Some((input.name.clone(), Variable { secret: true, ..Variable::constant(value.as_constant()?) }))
        });
        vec![group.variables.clone(), Arc::new(given.collect())]
    };
    let controls = lists.iter().flat_map(|steps| StepWalk::all(steps)).filter_map(Step::control);
    let uses = controls.filter_map(|control| if let Control::Use(used) = control { Some(used) } else { None });
    uses.filter(|used| has_secrets(&used.group.variables)).map(of_use).collect()
}
