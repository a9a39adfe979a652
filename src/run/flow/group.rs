//! `use`: runs a group of steps with variables of its own.

use super::{Holder, Interpreter, Setting};
use crate::model::{GroupUse, NestingKind, Reference};
use crate::source::Diagnostic;
use crate::template::{Scope, Variable, Variables};
use crate::value::{Map, Value};

impl<'a> Interpreter<'a> {
    pub(super) async fn run_group(&mut self, used: &'a GroupUse, holder: &Holder) -> Result<bool, Diagnostic> {
        let scope = self.scope_for(used)?;
        self.outer_scopes.push(std::mem::replace(&mut self.steps.scope, scope));
        let span = self.runs[holder.index].step.span();
        // Its steps build on each other, also in a cleanup.
        let setting = Setting { runs_all: false, ..holder.inside(NestingKind::Use(span.clone())) };
        let has_passed = self.run_list(&used.group.steps, &setting, &[]).await;
        let inner = self.leave_group();

        // A group that failed returns what it has, since the cleanup may need what it made.
        let mut returned = Map::new();
        for Reference { name, span: written } in &used.group.returns {
            match inner.value(name) {
                Ok(Some(value)) => _ = returned.insert(name.clone(), value),
                _ if !has_passed => {}
                Ok(None) => return Err(written.error(format!("the group used at {span} has not set `{name}`"))),
                Err(problem) => return Err(problem.at(written)),
            }
        }
        let values = match &used.alias {
            Some(alias) if has_passed || !returned.is_empty() => {
                Map::from_iter([(alias.clone(), Value::Object(returned))])
            }
            _ => returned,
        };
        for (name, value) in values {
            self.steps.assign(&name, value, span)?;
        }
        Ok(has_passed)
    }

    /// Gives the group's variables.
    pub(super) fn leave_group(&mut self) -> Scope {
        let outer = self.outer_scopes.pop().unwrap_or_default();
        let inner = std::mem::replace(&mut self.steps.scope, outer);
        let secrets = inner.secrets();
        self.steps.engine.hide(&secrets);
        self.steps.scope.remember_secrets(secrets);
        inner
    }

    fn scope_for(&self, GroupUse { group, inputs, .. }: &GroupUse) -> Result<Scope, Diagnostic> {
        let plan = self.steps.engine.plan;
        let mut scope = self.steps.environment.scope(plan, &plan.env_files);
        scope.short_tag = self.steps.scope.short_tag;
        for (name, default) in group.variables.iter() {
            scope.add_local(name, default.clone());
        }
        for (Reference { name, .. }, value) in inputs {
            let secret = group.variables.get(name).is_some_and(|default| default.secret);
            scope.add_local(name, Variable { secret, ..Variable::constant(value.fill(&self.steps.scope)?) });
        }
        Ok(scope)
    }
}
