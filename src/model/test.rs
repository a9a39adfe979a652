use std::time::Duration;

use super::{ActionStep, CallChecks, Capture, Certainty, Fixture, Identity, Reference, Step, StepWalk};
use crate::source::Span;
use crate::template::{DataRow, Layer, Placeholder};

/// The variable in which invariants find the answer to the test's last step.
pub const REPLY: &str = "reply";

#[derive(Clone, Debug)]
pub struct Test {
    pub identity: Identity,
    pub span: Span,
    pub tags: Vec<String>,
    pub variables: Layer,
    /// The test runs once for each. Empty when it has no `data`.
    pub rows: Vec<DataRow>,
    /// Its own, by service. They are tried before the environment's.
    pub fixtures: Vec<(Reference, Vec<Fixture>)>,
    pub steps: Vec<Step>,
    /// They must hold whatever went wrong.
    pub invariants: Vec<Step>,
    pub cleanup: Vec<Step>,
    /// Counted over all steps.
    pub calls: CallChecks,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
    /// The placeholders in its fixtures and in `calls`. Steps and variables know their own.
    pub uses: Vec<Placeholder>,
}

impl Test {
    pub fn of_one_step(identity: Identity, span: &Span, step: ActionStep) -> Self {
        Self { steps: vec![step.into()], ..Self::empty(identity, span) }
    }

    pub fn empty(identity: Identity, span: &Span) -> Self {
        Self {
            identity,
            span: span.clone(),
            tags: Vec::new(),
            variables: Layer::default(),
            rows: Vec::new(),
            fixtures: Vec::new(),
            steps: Vec::new(),
            invariants: Vec::new(),
            cleanup: Vec::new(),
            calls: CallChecks::default(),
            timeout: None,
            retries: None,
            uses: Vec::new(),
        }
    }

    /// With its invariants and those of its cleanup, and of the groups that they use.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.lists().flat_map(StepWalk::all)
    }

    /// Those among them that have the test's variables.
    pub fn steps_in_scope(&self) -> impl Iterator<Item = &Step> + Clone {
        self.lists().flat_map(StepWalk::in_scope)
    }

    fn lists(&self) -> impl Iterator<Item = &[Step]> + Clone {
        [&self.steps[..], &self.invariants, &self.cleanup].into_iter()
    }

    pub fn all_call_checks(&self) -> impl Iterator<Item = &CallChecks> {
        self.all_steps().filter_map(Step::calls).chain([&self.calls])
    }

    /// Those that read the test's variables.
    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.steps_in_scope().flat_map(Step::uses).chain(&self.uses)
    }

    /// The variables that later tests of its session can count on.
    pub fn produces(&self) -> impl Iterator<Item = &String> {
        StepWalk::in_scope(&self.steps).flat_map(|step| {
            let certain = step.captures().filter(|capture| capture.certainty != Certainty::Incidental);
            certain.flat_map(Capture::names).chain(step.assigned())
        })
    }

    /// Whether a later step can read `name` from an earlier one, or from a loop.
    pub fn sets_for_itself(&self, name: &str) -> bool {
        let has_several_steps = StepWalk::in_scope(&self.steps).nth(1).is_some();
        let mut item_names = self.steps_in_scope().filter_map(Step::item_name);
        has_several_steps && self.produces().any(|own| own == name) || item_names.any(|own| own == name)
    }

    pub fn appends_to(&self, name: &str) -> bool {
        self.steps_in_scope().flat_map(Step::captures).any(|capture| capture.appends && capture.name == name)
    }
}
