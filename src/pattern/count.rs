use std::ops::RangeInclusive;

use super::{Comparison, Pattern, Rule};
use crate::limits;
use crate::source::{Diagnostic, Span};
use crate::value::{Decimal, Value};

/// How many calls are allowed.
#[derive(Clone, Debug)]
pub struct Count {
    pub pattern: Pattern,
    /// The fewest that satisfy the pattern.
    pub least: usize,
    /// Whether more calls can break what holds now.
    pub has_upper_bound: bool,
}

impl Count {
    pub fn at_least_one(span: &Span) -> Pattern {
        Pattern::compare(Comparison::Gte, 1, span)
    }

    pub fn new(pattern: Pattern) -> Result<Self, Diagnostic> {
        let (least, has_upper_bound) = match &pattern.0.rule {
            Rule::Compare(Comparison::Eq, bound) if let Some(bound) = small(bound) => (Some(bound), true),
            Rule::Compare(Comparison::Gte, bound) if let Some(bound) = small(bound) => (Some(bound), false),
            // Any other pattern is asked about every count that there can be.
            _ => {
                let counts = || 0..=limits::CALLS.get() + 1;
                let allows = |count: &usize| pattern.matches(Some(&(*count).into()));
                (counts().find(allows), counts().skip_while(|count| !allows(count)).any(|count| !allows(&count)))
            }
        };
        let never = || pattern.span().error(format!("no number of calls from 0 to {} is {pattern}", limits::CALLS));
        Ok(Self { least: least.ok_or_else(never)?, has_upper_bound, pattern })
    }

    /// Whether no call at all is allowed.
    pub fn is_zero(&self) -> bool {
        self.least == 0 && self.is_exceeded_by(1)
    }

    /// Whether further calls could not help.
    pub fn is_exceeded_by(&self, count: usize) -> bool {
        count > self.least && !(count..count + 100).any(|more| self.allows(more))
    }

    pub fn allows(&self, count: usize) -> bool {
        self.pattern.matches(Some(&count.into()))
    }

    /// Whether every count in the range gives the same answer.
    pub fn is_steady_over(&self, counts: RangeInclusive<usize>) -> bool {
        let first = self.allows(*counts.start());
        counts.into_iter().all(|count| self.allows(count) == first)
    }
}

fn small(bound: &Value) -> Option<usize> {
    usize::try_from(Decimal::of(bound.as_number()?).to_i128()?).ok().filter(|bound| *bound <= limits::CALLS.get())
}
