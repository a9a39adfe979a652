//! Visits each step of a tree once, in the order in which they are written.

use std::slice::Iter;

use super::Step;

#[derive(Clone)]
pub struct StepWalk<'a> {
    current: Iter<'a, Step>,
    /// What is left of the lists around it, the next one last.
    outer: Vec<Iter<'a, Step>>,
    enters_groups: bool,
}

impl<'a> StepWalk<'a> {
    /// With the steps of the groups that they use.
    pub fn all(steps: &'a [Step]) -> Self {
        Self { current: steps.iter(), outer: Vec::new(), enters_groups: true }
    }

    /// Those that share their variables, which the steps of a group do not.
    pub fn in_scope(steps: &'a [Step]) -> Self {
        Self { enters_groups: false, ..Self::all(steps) }
    }
}

impl<'a> Iterator for StepWalk<'a> {
    type Item = &'a Step;

    fn next(&mut self) -> Option<&'a Step> {
        let step = loop {
            match self.current.next() {
                Some(step) => break step,
                None => self.current = self.outer.pop()?,
            }
        };
        let of_group = step.group().filter(|_| self.enters_groups).map(|group| group.steps.as_slice());
        for list in step.inner().into_iter().chain(of_group).rev().filter(|list| !list.is_empty()) {
            self.outer.push(std::mem::replace(&mut self.current, list.iter()));
        }
        Some(step)
    }
}
