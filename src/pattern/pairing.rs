//! Gives each pattern an item of its own: a bipartite matching, by augmenting paths.

use std::collections::VecDeque;

/// `fitting` has, for each pattern, the items that it can take. There are as many items as patterns.
pub fn can_pair_all(fitting: &[Vec<usize>]) -> bool {
    let mut pairing = Pairing { owner_of: vec![None; fitting.len()], item_of: vec![None; fitting.len()] };
    for pattern in 0..fitting.len() {
        if !pairing.add(pattern, fitting) {
            return false;
        }
    }
    true
}

struct Pairing {
    owner_of: Vec<Option<usize>>,
    item_of: Vec<Option<usize>>,
}

impl Pairing {
    /// Looks for a free item that `newcomer` can take, or that lets other patterns make room for it.
    fn add(&mut self, newcomer: usize, fitting: &[Vec<usize>]) -> bool {
        let mut wanted_by = vec![None; fitting.len()];
        let mut queue = VecDeque::from([newcomer]);
        while let Some(pattern) = queue.pop_front() {
            for &item in &fitting[pattern] {
                if wanted_by[item].is_some() {
                    continue;
                }
                wanted_by[item] = Some(pattern);
                let Some(owner) = self.owner_of[item] else {
                    self.hand_over(item, &wanted_by);
                    return true;
                };
                queue.push_back(owner);
            }
        }
        false
    }

    /// Each pattern on the way takes the item that it wanted, and so frees the one that it had.
    fn hand_over(&mut self, free: usize, wanted_by: &[Option<usize>]) {
        let mut freed = Some(free);
        while let Some(item) = freed
            && let Some(taker) = wanted_by[item]
        {
            self.owner_of[item] = Some(taker);
            freed = self.item_of[taker].replace(item);
        }
    }
}
