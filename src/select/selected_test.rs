//! A selected test with everything that its surroundings give it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::Selector;
use super::expand::Member;
use crate::formats::resource::Dependencies;
use crate::model::{ActionStep, Environment, Pairs, Step, StepWalk, Test};
use crate::source::Source;
use crate::template::{DataRow, Layer, Scope};

#[derive(Clone)]
pub struct SelectedTest {
    pub member: Member,
    pub place: usize,
    pub environment: Arc<Environment>,
    /// All its variables, from the lowest precedence to the highest. A data row's go on top.
    pub layers: Arc<[Layer]>,
    /// The variables that another request could give it. Only a test with `Dependencies` has any.
    pub uses: Vec<Use>,
    /// The selected tests that it names as its producers.
    pub needs: Vec<usize>,
}

#[derive(Clone)]
pub struct Use {
    pub name: String,
    /// Whether it could do without a producer.
    pub has_value: bool,
}

impl Selector<'_> {
    pub(super) fn selected_test(&mut self, place: usize) -> SelectedTest {
        let mut member = self.expansion.members[place].clone();
        let source = member.test.span.source.clone();
        let inherited = if self.inherits {
            self.context.inherited(&mut self.file_cache, source.folder())
        } else {
            Default::default()
        };
        let environment = self.environment_of(&source);

        let own = [&member.suite_variables, &member.test.variables];
        let layers = inherited.env_files.iter().chain(&inherited.config_variables).chain(own).chain(&self.env_files);
        let layers: Arc<[Layer]> = layers.filter(|layer| !layer.is_empty()).cloned().collect();
        let defaults = if member.dependencies.is_some() { &inherited.headers } else { &Pairs::default() };
        if !defaults.0.is_empty() || !self.request.headers.0.is_empty() {
            let test = Arc::make_mut(&mut member.test);
            for step in test.steps.iter_mut().chain(&mut test.invariants).chain(&mut test.cleanup) {
                step.change_actions(&mut |step| add_headers(step, defaults, &self.request.headers));
            }
        }
        self.parallel |= inherited.parallel && member.dependencies.is_some();
        let uses = match &member.dependencies {
            Some(dependencies) => self.uses(&member.test, dependencies, &layers, &environment),
            None => Vec::new(),
        };
        SelectedTest { member, place, environment, layers, uses, needs: Vec::new() }
    }

    fn environment_of(&mut self, source: &Source) -> Arc<Environment> {
        if let Some(named) = &self.environment {
            return named.clone();
        }
        if let Some(own) = self.context.own_environment(&mut self.file_cache, &source.path) {
            return own;
        }
        let nearest = self.context.environment(&mut self.file_cache, source.folder());
        nearest.unwrap_or_else(|| self.no_environment.clone())
    }

    fn uses(&self, test: &Test, dependencies: &Dependencies, layers: &[Layer], environment: &Environment) -> Vec<Use> {
        let layers =
            [&environment.variables].into_iter().chain(layers).cloned().chain(self.rows.first().map(DataRow::layer));
        let scope = Scope::new(layers.collect(), self.request.overrides.clone());
        let open = scope.reach(test.placeholders()).into_iter().filter(|used| !scope.is_overridden(&used.name));
        let to_use = |used: &crate::template::Placeholder| {
            let is_unset = dependencies.blank_is_unset
                && scope
                    .declared(&used.name)
                    .and_then(|variable| variable.value.as_constant())
                    .is_some_and(|value| value == "");
            let is_made = || {
                environment.made_names().contains(&used.name)
                    || StepWalk::in_scope(&environment.before_each).flat_map(Step::sets).any(|set| *set == used.name)
            };
            let has_value = (scope.defines(&used.name) && !is_unset) || is_made();
            Use { name: used.name.clone(), has_value }
        };
        open.map(to_use).collect()
    }
}

fn add_headers(step: &mut ActionStep, defaults: &Pairs, replacements: &Pairs) {
    let Some(http) = step.action.http_mut() else { return };
    let mut headers = replacements.clone();
    headers.fall_back_on(&http.headers);
    headers.fall_back_on(defaults);
    // A header that is replaced takes its placeholders with it.
    let dropped: Vec<_> = http.headers.placeholders().map(|used| (used.span.range(), &used.name)).collect();
    step.uses.retain(|used| !dropped.contains(&(used.span.range(), &used.name)));
    step.uses.extend(headers.placeholders().cloned());
    http.headers = headers;
}

impl SelectedTest {
    pub fn folder(&self) -> &Path {
        self.member.test.span.source.folder()
    }

    pub fn goes_last(&self) -> bool {
        self.member.link.is_none()
            && self.member.dependencies.as_ref().is_some_and(|dependencies| dependencies.goes_last)
    }

    /// Whether an ordered suite has it before `other`.
    pub fn is_listed_before(&self, other: &Self) -> bool {
        self.member
            .link
            .zip(other.member.link)
            .is_some_and(|(own, other)| own.chain == other.chain && own.step < other.step)
    }

    pub fn reads(&self, name: &str) -> bool {
        self.uses.iter().any(|used| used.name == name)
    }

    /// The variables that other requests can count on.
    pub fn produces(&self) -> impl Iterator<Item = &String> {
        self.member.test.produces().filter(|_| self.is_in_shared_session())
    }

    /// The variables that it produces and does not read itself.
    pub fn sources(&self) -> impl Iterator<Item = &String> {
        self.produces().filter(|name| !self.reads(name))
    }

    /// The variables that it may set.
    pub fn writes(&self) -> impl Iterator<Item = &str> {
        let steps = StepWalk::in_scope(&self.member.test.steps).filter(|_| self.is_in_shared_session());
        steps.flat_map(Step::sets).map(String::as_str)
    }

    fn is_in_shared_session(&self) -> bool {
        self.member.dependencies.is_some() || self.member.link.is_some()
    }

    /// `lacking` has the variables that some test needs and none produces.
    pub fn add_spare_capture(&mut self, lacking: &HashSet<String>) {
        let Some(spare) = self.member.dependencies.as_ref().and_then(|own| own.spare_capture.as_ref()) else { return };
        // As writers of what they read, the consumers could not run in parallel.
        let is_consumer = self.uses.iter().any(|used| (spare.stands_for)(&used.name));
        if !is_consumer && lacking.iter().any(|name| (spare.stands_for)(name)) {
            for step in &mut Arc::make_mut(&mut self.member.test).steps {
                step.change_actions(&mut |step| step.captures.insert(0, (spare.make)(&spare.request)));
            }
        }
    }
}
