//! Splits a plan over shards.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::{Case, Plan, Shard, new_id};
use crate::template::DataRow;

impl Plan {
    /// Leaves out the other shards' cases. Cases that follow each other stay together.
    pub fn keep_shard(&mut self, index: usize, count: usize, run_id: Option<String>) {
        let selection = digest_of(&self.cases);
        let tests_count = self.cases.len();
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

fn digest_of(cases: &[Case]) -> String {
    let mut digest = Sha256::new();
    for case in cases {
        digest.update(format!("{} {:?} {:?} {:?}\n", case.test.identity.id, case.row, case.round, case.after));
        // Rows are dealt out by their numbers, so with other rows in those places some would run in no shard.
        for (column, cell) in case.row_of_flag.as_ref().map(DataRow::layer).unwrap_or_default().iter() {
            digest.update(format!("{column} {}\n", cell.value.as_written()));
        }
    }
    hex::encode(digest.finalize())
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
        cases.iter().enumerate().flat_map(|(index, case)| case.after.iter().map(move |earlier| (index, earlier)))
    {
        let (own, other) = (leader_of(&mut leaders, case), leader_of(&mut leaders, earlier));
        leaders[own.max(other)] = own.min(other);
    }
    let mut chains = BTreeMap::<_, Vec<_>>::new();
    for case in 0..cases.len() {
        chains.entry(leader_of(&mut leaders, case)).or_default().push(case);
    }
    chains.into_values().collect()
}
