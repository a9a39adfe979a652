//! Splits a plan over shards.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::{Case, Plan, Shard, new_id};

impl Plan {
    /// Leaves out the other shards' cases. Cases that follow each other stay together.
    pub fn keep_shard(&mut self, index: usize, count: usize, run_id: Option<String>) {
        let digest = self.cases.iter().fold(Sha256::new(), |digest, case| {
            digest.chain_update(format!("{} {:?} {:?} {:?}\n", case.test.identity.id, case.row, case.round, case.after))
        });
        let (selection, tests_count) = (hex::encode(digest.finalize()), self.cases.len());
        self.shard = Some(Shard { index, count, run_id, attempt: new_id(), selection, tests_count });

        // The longest chain goes to the shard that has least, and so on.
        let mut loads: BinaryHeap<_> = (1..=count.min(tests_count)).map(|shard| Reverse((0, shard))).collect();
        let mut kept = Vec::new();
        for chain in chains(&self.cases).into_iter().sorted_by_key(|chain| Reverse(chain.len())) {
            let Some(mut lightest) = loads.peek_mut() else { break };
            let Reverse((load, shard)) = &mut *lightest;
            *load += chain.len();
            kept.extend(chain.into_iter().filter(|_| *shard == index));
        }
        kept.sort_unstable();
        let renumbered = |cases: &[usize]| cases.iter().flat_map(|case| kept.binary_search(case)).collect();
        let case = |&position: &usize| {
            let case = &self.cases[position];
            Case {
                after: renumbered(&case.after),
                needs: renumbered(&case.needs),
                position: Some(position),
                ..case.clone()
            }
        };
        self.cases = kept.iter().map(case).collect();
    }
}

/// The sets of cases that `after` connects, in the order of their first ones.
fn chains(cases: &[Case]) -> Vec<Vec<usize>> {
    let mut leaders: Vec<usize> = (0..cases.len()).collect();
    let leader_of = |leaders: &mut [usize], mut case: usize| {
        while leaders[case] != case {
            leaders[case] = leaders[leaders[case]];
            case = leaders[case];
        }
        case
    };
    for (case, &earlier) in
        cases.iter().enumerate().flat_map(|(index, case)| case.after.iter().map(move |it| (index, it)))
    {
        let (own, other) = (leader_of(&mut leaders, case), leader_of(&mut leaders, earlier));
        leaders[own.max(other)] = own.min(other);
    }
    let mut chains = BTreeMap::<_, Vec<_>>::new();
    (0..cases.len()).for_each(|case| chains.entry(leader_of(&mut leaders, case)).or_default().push(case));
    chains.into_values().collect()
}
