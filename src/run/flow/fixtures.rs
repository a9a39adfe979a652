//! Keeps the test's own fixtures filled with its current variables.

use super::{Interpreter, is_set_by};
use crate::model::{Fixture, Step};
use crate::run::step::StepRunner;
use crate::seam::Fixtures;
use crate::source::Diagnostic;
use crate::template::root_of;

impl Interpreter<'_> {
    /// A fixture that needs what a step will set joins when that is there.
    pub fn bind_fixtures(&mut self) -> Result<(), Diagnostic> {
        let StepRunner { scope, environment, log, has_new_variables, .. } = &mut self.steps;
        if self.is_cleaning_up || !self.outer_scopes.is_empty() || !std::mem::take(has_new_variables) {
            return Ok(());
        }
        let test = self.test;
        let is_to_come = |name: &str| {
            is_set_by(&environment.instance.environment.before_each, name)
                || is_set_by(&test.steps, name)
                || test.steps_in_scope().filter_map(Step::item_name).any(|item| item == root_of(name))
        };
        let is_ready = |fixture: &Fixture| {
            let used = scope.reach(fixture.uses.iter().chain(&fixture.when_uses));
            used.iter().all(|used| scope.defines(&used.name) || !is_to_come(&used.name))
        };
        self.seen.own_fixtures.clear();
        for (service, fixtures) in &test.fixtures {
            let ready = fixtures.iter().enumerate().filter(|(_, fixture)| is_ready(fixture));
            let bound = Fixtures::bind(ready, scope, environment.instance.drivers.driver(service)?)?;
            self.seen.own_fixtures.extend(bound.patterns().map(|when| (service.name.clone(), when.clone())));
            log.mock_state.set_own(&service.name, bound);
        }
        Ok(())
    }
}
