//! Gives each item a pattern of its own: a bipartite matching, by augmenting paths.

use std::collections::VecDeque;

/// Of as many items as patterns.
pub struct Pairing {
    pattern_of: Vec<Option<usize>>,
    item_of: Vec<Option<usize>>,
}

impl Pairing {
    /// From a pattern for each item that has one so far.
    pub fn new(pattern_of: Vec<Option<usize>>) -> Self {
        let mut item_of = vec![None; pattern_of.len()];
        for (item, pattern) in pattern_of.iter().enumerate() {
            if let Some(pattern) = pattern {
                item_of[*pattern] = Some(item);
            }
        }
        Self { pattern_of, item_of }
    }

    /// Whether every item can get a pattern. `fits` takes an item and a pattern.
    pub fn complete(&mut self, mut fits: impl FnMut(usize, usize) -> bool) -> bool {
        (0..self.pattern_of.len()).all(|item| self.pattern_of[item].is_some() || self.add(item, &mut fits))
    }

    /// Looks for a free pattern that `newcomer` fits, or that lets other items make room for it.
    fn add(&mut self, newcomer: usize, fits: &mut impl FnMut(usize, usize) -> bool) -> bool {
        let (free, mut taken): (Vec<_>, Vec<_>) =
            (0..self.item_of.len()).partition(|pattern| self.item_of[*pattern].is_none());
        let mut wanted_by = vec![None; self.item_of.len()];
        let mut queue = VecDeque::from([newcomer]);
        while let Some(item) = queue.pop_front() {
            if let Some(&pattern) = free.iter().find(|pattern| fits(item, **pattern)) {
                wanted_by[pattern] = Some(item);
                self.hand_over(pattern, &wanted_by);
                return true;
            }
            for pattern in taken.extract_if(.., |pattern| fits(item, *pattern)) {
                wanted_by[pattern] = Some(item);
                queue.extend(self.item_of[pattern]);
            }
        }
        false
    }

    /// Each item on the way takes the pattern that it wanted, and so frees the one that it had.
    fn hand_over(&mut self, free: usize, wanted_by: &[Option<usize>]) {
        let mut freed = Some(free);
        while let Some(pattern) = freed
            && let Some(taker) = wanted_by[pattern]
        {
            self.item_of[pattern] = Some(taker);
            freed = self.pattern_of[taker].replace(pattern);
        }
    }
}
