use std::time::Duration;

use super::{ActionStep, CallChecks, Capture, Certainty, Fixture, Identity, Reference};
use crate::source::Span;
use crate::template::{Layer, Placeholder};

#[derive(Clone, Debug)]
pub struct Test {
    pub identity: Identity,
    pub span: Span,
    pub tags: Vec<String>,
    pub variables: Layer,
    /// The test runs once for each. Empty when it has no `data`.
    pub rows: Vec<Layer>,
    /// Its own, by service. They are tried before the environment's.
    pub fixtures: Vec<(Reference, Vec<Fixture>)>,
    pub steps: Vec<ActionStep>,
    pub cleanup: Vec<ActionStep>,
    /// Counted over all steps.
    pub calls: CallChecks,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
    /// The placeholders in its fixtures and in `calls`. Steps and variables know their own.
    pub uses: Vec<Placeholder>,
}

impl Test {
    pub fn of_one_step(identity: Identity, span: &Span, step: ActionStep) -> Self {
        Self { steps: vec![step], ..Self::empty(identity, span) }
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
            cleanup: Vec::new(),
            calls: CallChecks::default(),
            timeout: None,
            retries: None,
            uses: Vec::new(),
        }
    }

    /// With those of its cleanup.
    pub fn all_steps(&self) -> impl Iterator<Item = &ActionStep> + Clone {
        self.steps.iter().chain(&self.cleanup)
    }

    pub fn all_call_checks(&self) -> impl Iterator<Item = &CallChecks> {
        self.all_steps().map(|step| &step.calls).chain([&self.calls])
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.all_steps().flat_map(|step| &step.uses).chain(&self.uses)
    }

    /// The variables that later tests of its session can count on.
    pub fn produces(&self) -> impl Iterator<Item = &String> {
        let captures = self.steps.iter().flat_map(ActionStep::all_captures);
        captures.filter(|capture| capture.certainty != Certainty::Incidental).flat_map(Capture::names)
    }
}
