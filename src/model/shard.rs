//! One selection split over several processes, and their executions joined again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Case, Coverage, Plan, SuiteExecution, SuiteSummary, Totals, Verdict, new_id};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
    /// What `--run-id` said. Shards with the same one are one execution.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// Tells this process's execution from that of a rerun of the shard.
    pub attempt: String,
    /// A digest of the whole selection, on which all shards must agree.
    pub selection: String,
    /// Of the whole selection.
    pub tests_count: usize,
}

/// The id of the execution that `--run-id` names.
pub fn id_of_run(run_id: &str) -> String {
    hex::encode(Sha256::new().chain_update("run\0").chain_update(run_id).finalize())
}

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

impl SuiteExecution {
    /// Fails unless they are different shards of one run. One that is missing makes the result an `error`.
    pub fn merged(mut shards: Vec<Self>) -> Result<Self, String> {
        shards.sort_by_key(|run| run.shard.as_ref().map(|shard| shard.index));
        let Shard { count, tests_count, .. } = agreed(&shards)?;
        let indexes: HashSet<_> = shards.iter().flat_map(|run| &run.shard).map(|shard| shard.index).collect();
        let missing: Vec<_> = (1..=count).filter(|index| !indexes.contains(index)).take(30).collect();
        let mut summary = SuiteSummary {
            error: (!missing.is_empty()).then(|| {
                format!("there is no result of shard {}", missing.iter().map(|it| format!("{it}/{count}")).join(", "))
            }),
            missing_shards: missing,
            ..SuiteSummary::default()
        };
        let mut tests: Vec<_> = shards.iter_mut().flat_map(|run| std::mem::take(&mut run.tests)).collect();
        tests.sort_by_key(|test| test.position);
        tests.iter_mut().for_each(|test| test.run_id.clone_from(&shards[0].id));
        shards.iter_mut().flat_map(|run| run.summary.take()).for_each(|part| summary.add(part));
        (summary.suites, summary.coverage) = (summed(summary.suites), united(summary.coverage));
        let has = |status| shards.iter().any(|run| run.status == status);
        let status = match shards.iter().all(|run| run.status.is_final()) {
            false => Verdict::Running,
            true if has(Verdict::Error) || summary.error.is_some() => Verdict::Error,
            true if has(Verdict::Failed) => Verdict::Failed,
            true => Verdict::Passed,
        };
        let environments =
            shards.iter().flat_map(|run| run.environment_name.split(", ")).filter(|name| !name.is_empty());
        Ok(Self {
            started_at: shards.iter().map(|run| run.started_at).min().unwrap_or_default(),
            finished_at: shards
                .iter()
                .map(|run| run.finished_at)
                .max()
                .filter(|_| status.is_final())
                .unwrap_or(super::UNSET),
            status,
            environment_name: environments.unique().join(", "),
            tests_count,
            tests,
            summary: status.is_final().then_some(summary),
            shard: None,
            ..shards.swap_remove(0)
        })
    }
}

/// What all of them say alike. They are in the order of their indexes.
fn agreed(runs: &[SuiteExecution]) -> Result<Shard, String> {
    let shards: Option<Vec<&Shard>> = runs.iter().map(|run| run.shard.as_ref()).collect();
    let shards = shards.filter(|all| !all.is_empty()).ok_or("only runs with --shard can be merged")?;
    for (one, other) in shards.iter().tuple_windows() {
        let fault = match () {
            () if one.run_id != other.run_id => "have different run ids",
            () if one.count != other.count => "are of different splits",
            () if one.selection != other.selection => "selected different tests",
            () if one.index == other.index => "are the same",
            () => continue,
        };
        return Err(format!("the shards {}/{} and {}/{} {fault}", one.index, one.count, other.index, other.count));
    }
    Ok(shards[0].clone())
}

impl SuiteSummary {
    fn add(&mut self, part: Self) {
        (self.total, self.flaky) = (self.total + part.total, self.flaky + part.flaky);
        self.counts += part.counts;
        self.error = self.error.take().or(part.error);
        self.interrupted |= part.interrupted;
        self.incidents.extend(part.incidents);
        self.strays.extend(part.strays);
        self.suites.extend(part.suites);
        self.coverage.extend(part.coverage);
        self.notes = self.notes.drain(..).chain(part.notes).unique().collect();
    }
}

fn summed(parts: Vec<Totals>) -> Vec<Totals> {
    let mut by_file = IndexMap::<_, super::Counts>::new();
    parts.into_iter().for_each(|part| *by_file.entry(part.file).or_default() += part.counts);
    by_file.into_iter().flat_map(|(file, counts)| Totals::new(file, counts)).collect()
}

fn united(parts: Vec<Coverage>) -> Vec<Coverage> {
    let mut by_subject = IndexMap::<_, Coverage>::new();
    for part in parts {
        let whole = by_subject
            .entry((part.environment_name.clone(), part.id.clone(), part.of.clone()))
            .or_insert_with(|| part.clone());
        whole.reached = whole.reached.drain(..).chain(part.reached).unique().collect();
        let reached: HashSet<_> = whole.reached.iter().collect();
        whole.unreached =
            whole.unreached.drain(..).chain(part.unreached).unique().filter(|it| !reached.contains(it)).collect();
    }
    by_subject.into_values().collect()
}
