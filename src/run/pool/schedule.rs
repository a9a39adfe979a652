//! Hands out the cases of a batch as those that they follow end.

use std::collections::{BTreeSet, HashMap};

use crate::model::Plan;

pub struct Schedule<'a> {
    plan: &'a Plan,
    /// How many cases each still waits for.
    waits: HashMap<usize, usize>,
    followers: HashMap<usize, Vec<usize>>,
    /// For any copy of the environment, and for those that sessions are tied to.
    ready: BTreeSet<usize>,
    ready_at: HashMap<usize, BTreeSet<usize>>,
    copy_of_session: HashMap<usize, usize>,
}

impl<'a> Schedule<'a> {
    /// `cases` are sorted. Those of earlier batches have ended.
    pub fn new(plan: &'a Plan, cases: &[usize]) -> Self {
        let mut schedule = Self {
            plan,
            waits: HashMap::new(),
            followers: HashMap::new(),
            ready: BTreeSet::new(),
            ready_at: HashMap::new(),
            copy_of_session: HashMap::new(),
        };
        for &case in cases {
            for &earlier in plan.cases[case].after.iter().filter(|earlier| cases.binary_search(earlier).is_ok()) {
                schedule.followers.entry(earlier).or_default().push(case);
                *schedule.waits.entry(case).or_default() += 1;
            }
            if !schedule.waits.contains_key(&case) {
                schedule.ready.insert(case);
            }
        }
        schedule
    }

    /// The first case that can start on `copy` now.
    pub fn next_for(&mut self, copy: usize) -> Option<usize> {
        if let Some(tied) = self.ready_at.get_mut(&copy).and_then(BTreeSet::pop_first) {
            return Some(tied);
        }
        while let Some(case) = self.ready.pop_first() {
            let Some(session) = self.plan.cases[case].session else { return Some(case) };
            let home = *self.copy_of_session.entry(session).or_insert(copy);
            if home == copy {
                return Some(case);
            }
            self.ready_at.entry(home).or_default().insert(case);
        }
        None
    }

    pub fn ended(&mut self, case: usize) {
        for follower in self.followers.remove(&case).unwrap_or_default() {
            let waits = self.waits.entry(follower).or_insert(1);
            *waits -= 1;
            if *waits == 0 {
                self.ready.insert(follower);
            }
        }
    }
}
