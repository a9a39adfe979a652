//! Joins the executions of shards into that of the whole run.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Coverage, Shard, SuiteExecution, SuiteSummary, Totals, Verdict};

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("only runs with --shard can be merged")]
    NotShards,
    /// Each with its index and its count.
    #[error("the shards {}/{} and {}/{} {fault}", one.0, one.1, other.0, other.1)]
    Disagree { one: (usize, usize), other: (usize, usize), fault: &'static str },
}

impl SuiteExecution {
    /// Fails unless they are different shards of one run. One that is missing makes the result an `error`.
    pub fn merged(mut shards: Vec<Self>) -> Result<Self, MergeError> {
        shards.sort_by_key(|run| run.shard.as_ref().map(|shard| shard.index));
        let Shard { count, tests_count, .. } = agreed(&shards)?;
        let indexes: HashSet<_> = shards.iter().flat_map(|run| &run.shard).map(|shard| shard.index).collect();
        let missing: Vec<_> = (1..=count).filter(|index| !indexes.contains(index)).take(30).collect();
        let mut summary = SuiteSummary {
            error: (!missing.is_empty()).then(|| {
                format!(
                    "there is no result of shard {}",
                    missing.iter().map(|index| format!("{index}/{count}")).join(", ")
                )
            }),
            missing_shards: missing,
            ..SuiteSummary::default()
        };
        let mut tests: Vec<_> = shards.iter_mut().flat_map(|run| std::mem::take(&mut run.tests)).collect();
        tests.sort_by_key(|test| test.position);
        for test in &mut tests {
            test.run_id.clone_from(&shards[0].id);
        }
        for run in &mut shards {
            if let Some(part) = run.summary.take() {
                summary.add(part);
            }
        }
        summary.suites = summed(summary.suites);
        summary.coverage = united(summary.coverage);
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
fn agreed(runs: &[SuiteExecution]) -> Result<Shard, MergeError> {
    let shards: Option<Vec<&Shard>> = runs.iter().map(|run| run.shard.as_ref()).collect();
    let shards = shards.filter(|all| !all.is_empty()).ok_or(MergeError::NotShards)?;
    for (one, other) in shards.iter().tuple_windows() {
        let fault = match () {
            () if one.run_id != other.run_id => "have different run ids",
            () if one.count != other.count => "are of different splits",
            () if one.selection != other.selection => "selected different tests",
            () if one.index == other.index => "are the same",
            () => continue,
        };
        return Err(MergeError::Disagree { one: (one.index, one.count), other: (other.index, other.count), fault });
    }
    Ok(shards[0].clone())
}

impl SuiteSummary {
    fn add(&mut self, part: Self) {
        self.total += part.total;
        self.flaky += part.flaky;
        self.counts += part.counts;
        self.error = self.error.take().or(part.error);
        self.interrupted |= part.interrupted;
        self.incidents.extend(part.incidents);
        self.strays.extend(part.strays);
        self.suites.extend(part.suites);
        self.coverage.extend(part.coverage);
        self.warnings = self.warnings.drain(..).chain(part.warnings).unique().collect();
        self.notes = self.notes.drain(..).chain(part.notes).unique().collect();
    }
}

fn summed(parts: Vec<Totals>) -> Vec<Totals> {
    let mut by_file = IndexMap::<_, super::Counts>::new();
    for part in parts {
        *by_file.entry(part.file).or_default() += part.counts;
    }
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
            whole.unreached.drain(..).chain(part.unreached).unique().filter(|name| !reached.contains(name)).collect();
    }
    by_subject.into_values().collect()
}
