//! Where in a tree of steps a step ran.

use std::sync::Arc;

use crate::source::Span;

/// One entry into the steps that another step holds.
#[derive(Debug)]
pub struct Nesting {
    pub outer: Option<Arc<Nesting>>,
    /// The number of the step that holds them, among all that have begun.
    pub holder: usize,
    pub kind: NestingKind,
}

#[derive(Debug)]
pub enum NestingKind {
    /// A branch of an `if`, or the members of a `together`.
    Part,
    Round {
        /// The loop's place in the list that it is written in, from 1.
        position: usize,
        /// From 1.
        round: usize,
        /// Such as `id = 17`.
        item: Option<Box<str>>,
    },
    Use(Span),
}

impl Nesting {
    /// Itself, and then those around it.
    pub fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |inner| inner.outer.as_deref())
    }

    /// The rounds and the uses that lead here, the outermost first. They are not masked.
    pub fn trail(&self) -> Vec<String> {
        let in_words = |nesting: &Self| match &nesting.kind {
            NestingKind::Part => None,
            NestingKind::Round { position, .. } => Some(format!("step {position}, {}", nesting.round()?)),
            NestingKind::Use(span) => Some(format!("the `use` at {span}")),
        };
        let mut trail: Vec<_> = self.outwards().filter_map(in_words).collect();
        trail.reverse();
        trail
    }

    /// Such as `round 3 (id = 17)`.
    pub fn round(&self) -> Option<String> {
        let NestingKind::Round { round, item, .. } = &self.kind else { return None };
        Some(item.as_ref().map_or_else(|| format!("round {round}"), |item| format!("round {round} ({item})")))
    }
}
