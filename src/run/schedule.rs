//! Hands out the cases of a stage as those that they follow end.

use std::collections::{BTreeSet, HashMap};

use crate::model::Plan;

pub struct Schedule<'a> {
    plan: &'a Plan,
    /// How many cases each still waits for.
    waits: HashMap<usize, usize>,
    followers: HashMap<usize, Vec<usize>>,
    /// For any site, and for those that sessions are tied to.
    ready: BTreeSet<usize>,
    ready_at: HashMap<usize, BTreeSet<usize>>,
    site_of_session: HashMap<usize, usize>,
}

impl<'a> Schedule<'a> {
    /// `cases` are sorted. Those of earlier stages have ended.
    pub fn new(plan: &'a Plan, cases: &[usize]) -> Self {
        let (waits, followers, ready, ready_at, site_of_session) = Default::default();
        let mut schedule = Self { plan, waits, followers, ready, ready_at, site_of_session };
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

    /// The first case that can start on `site` now.
    pub fn next_for(&mut self, site: usize) -> Option<usize> {
        if let Some(tied) = self.ready_at.get_mut(&site).and_then(BTreeSet::pop_first) {
            return Some(tied);
        }
        while let Some(case) = self.ready.pop_first() {
            match self.plan.cases[case].session.map(|session| *self.site_of_session.entry(session).or_insert(site)) {
                Some(other) if other != site => self.ready_at.entry(other).or_default().insert(case),
                _ => return Some(case),
            };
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
