use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::AddAssign;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::deviation::with_trail;
use super::{
    CallRecord, Case, Coverage, Identity, KeptSummary, MessageRecord, Plan, Shard, StepRecord, Summary, Verdict,
    id_of_run, new_id,
};
use crate::source::Location;
use crate::value;

/// The time of something that has not happened: `0001-01-01T00:00:00Z`.
pub const UNSET: Timestamp = Timestamp::constant(-62_135_596_800, 0);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestExecution {
    pub id: String,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub status: Verdict,
    pub environment_id: String,
    pub environment_name: String,
    pub test_id: String,
    pub test_name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub file: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<KeptSummary>,
    pub run_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<usize>,
    /// In a shard, its index among the tests of all shards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<usize>,
    /// Whether it passed only after a retry.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    /// The attempts before the one that `summary` tells of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub status: Verdict,
    pub summary: Box<Summary>,
}

impl TestExecution {
    pub fn scheduled(case: &Case, run_id: &str) -> Self {
        Self {
            id: new_id(),
            started_at: UNSET,
            finished_at: UNSET,
            status: Verdict::Scheduled,
            environment_id: case.environment.identity.id.clone(),
            environment_name: case.environment.identity.name.clone(),
            test_id: case.test.identity.id.clone(),
            test_name: case.test.identity.name.clone(),
            file: case.test.span.source.shown_path().to_owned(),
            tags: case.test.tags.clone(),
            summary: None,
            run_id: run_id.to_owned(),
            row: case.row,
            round: case.round,
            position: case.position,
            flaky: false,
            attempts: Vec::new(),
        }
    }

    /// The test's name, with what tells its executions in one run apart.
    pub fn label(&self) -> String {
        let numbered =
            |noun, number: Option<usize>| number.map(|number| format!(" [{noun} {number}]")).unwrap_or_default();
        format!("{}{}{}", self.test_name, numbered("row", self.row), numbered("round", self.round))
    }

    pub fn series(&self) -> SeriesKey<'_> {
        SeriesKey { test_id: &self.test_id, row: self.row, environment_name: &self.environment_name }
    }

    /// Also where a late call could still fail it, for which it is stored as running.
    pub fn has_passed_so_far(&self) -> bool {
        self.status == Verdict::Passed || self.status == Verdict::Running && self.finished_at != UNSET
    }

    /// Empty for a test that has not ended.
    pub fn summary(&self) -> Cow<'_, Summary> {
        self.summary.as_ref().map(KeptSummary::get).unwrap_or_default()
    }

    pub fn duration(&self) -> Duration {
        elapsed(self.started_at, self.finished_at)
    }

    /// Ends an execution that will get no result of its own.
    pub fn abandon(&mut self, cause: &str) {
        self.flaky = false;
        self.summary = Some(Summary { error: Some(cause.to_owned()), ..self.summary().into_owned() }.into());
        self.status = Verdict::Error;
        self.finished_at = Timestamp::now();
    }
}

/// What the executions have in common whose verdicts can be compared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SeriesKey<'a> {
    pub test_id: &'a str,
    pub row: Option<usize>,
    pub environment_name: &'a str,
}

/// What git had checked out in the folder of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkout {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// One run. Without a suite, it is named after its paths.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SuiteExecution {
    pub id: String,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub status: Verdict,
    pub environment_id: String,
    pub environment_name: String,
    pub testsuite_id: String,
    pub testsuite_name: String,
    pub tests_count: usize,
    #[serde(default)]
    pub tests: Vec<TestExecution>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<SuiteSummary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    #[serde(flatten)]
    pub checkout: Checkout,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SuiteSummary {
    pub total: usize,
    #[serde(flatten)]
    pub counts: Counts,
    pub flaky: usize,
    /// A fault that is no single test's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// What went wrong outside the tests: in start-up, `setup` or `teardown`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incidents: Vec<Summary>,
    /// Calls that belong to no test.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<CallRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<Totals>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub coverage: Vec<Coverage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_shards: Vec<usize>,
}

/// The results of one suite file within a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Totals {
    pub file: String,
    pub status: Verdict,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    pub skipped: usize,
}

impl Totals {
    /// `None` for a suite of which no test is in the run.
    pub fn new(file: String, mut counts: Counts) -> Option<Self> {
        let by_rank = [Verdict::Error, Verdict::Failed, Verdict::Skipped, Verdict::Passed];
        Some(Self { file, status: by_rank.into_iter().find(|status| *counts.of(*status) > 0)?, counts })
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.passed += more.passed;
        self.failed += more.failed;
        self.errors += more.errors;
        self.skipped += more.skipped;
    }
}

impl Counts {
    pub fn of(&mut self, verdict: Verdict) -> &mut usize {
        match verdict {
            Verdict::Passed => &mut self.passed,
            Verdict::Failed => &mut self.failed,
            Verdict::Skipped => &mut self.skipped,
            Verdict::Error | Verdict::Scheduled | Verdict::Running => &mut self.errors,
        }
    }
}

impl SuiteExecution {
    pub fn scheduled(plan: &Plan) -> Self {
        let id = plan.shard.as_ref().and_then(|shard| shard.run_id.as_deref()).map_or_else(new_id, id_of_run);
        let named =
            plan.environments(&[]).map(|environment| &environment.identity).filter(|identity| !identity.id.is_empty());
        let environments: Vec<&Identity> = named.collect();
        Self {
            started_at: UNSET,
            finished_at: UNSET,
            status: Verdict::Scheduled,
            environment_id: environments.first().map(|first| first.id.clone()).unwrap_or_default(),
            environment_name: environments.iter().map(|identity| identity.name.as_str()).collect::<Vec<_>>().join(", "),
            testsuite_id: plan.identity.id.clone(),
            testsuite_name: plan.identity.name.clone(),
            tests_count: plan.cases.len(),
            tests: plan.cases.iter().map(|case| TestExecution::scheduled(case, &id)).collect(),
            summary: None,
            shard: plan.shard.clone(),
            checkout: Checkout::default(),
            id,
        }
    }

    pub fn duration(&self) -> Duration {
        elapsed(self.started_at, self.finished_at)
    }

    /// Those that passed in one round and not in another.
    pub fn tests_with_both_verdicts(&self) -> HashSet<SeriesKey<'_>> {
        let bad: HashSet<_> =
            self.tests.iter().filter(|test| test.status.is_bad()).map(TestExecution::series).collect();
        let passed = self.tests.iter().filter(|test| test.status == Verdict::Passed).map(TestExecution::series);
        passed.filter(|series| bad.contains(series)).collect()
    }

    /// What its tests captured, as text. The last value of each name counts.
    pub fn captures(&self) -> IndexMap<String, String> {
        let all = self.tests.iter().flat_map(|test| test.summary().captures.clone());
        all.map(|(name, captured)| (name, value::text(&captured).into_owned())).collect()
    }

    /// Counts the tests and derives the status. `summary` holds what the tests do not tell.
    pub fn conclude(&mut self, mut summary: SuiteSummary) {
        summary.total = self.tests.len();
        summary.counts = Counts::default();
        for test in &self.tests {
            *summary.counts.of(test.status) += 1;
        }
        summary.flaky = self.tests.iter().filter(|test| test.flaky).count();
        self.status = match &summary {
            _ if summary.counts.errors > 0 || summary.error.is_some() => Verdict::Error,
            _ if summary.counts.failed > 0 || !summary.incidents.is_empty() => Verdict::Failed,
            _ if summary.counts.passed < summary.total => Verdict::Error,
            _ => Verdict::Passed,
        };
        self.finished_at = Timestamp::now();
        self.summary = Some(summary);
    }
}

pub fn elapsed(from: Timestamp, to: Timestamp) -> Duration {
    if from == UNSET { Duration::ZERO } else { to.duration_since(from).try_into().unwrap_or_default() }
}

impl Summary {
    /// An incident of which nothing is known but its cause.
    pub fn of_error(cause: impl Into<String>) -> Self {
        Self { error: Some(cause.into()), ..Self::default() }
    }

    /// For one that tells of something that went wrong outside the tests.
    pub fn incident_status(&self) -> Verdict {
        if self.error.is_some() { Verdict::Error } else { Verdict::Failed }
    }

    /// The steps that made a request, each with that and its answer.
    pub fn exchanges(&self) -> Vec<(&StepRecord, &MessageRecord, Option<&MessageRecord>)> {
        let exchanges = self.steps.iter().flat_map(|step| {
            let (request, response) =
                if self.steps.len() == 1 { (&self.request, &self.response) } else { (&step.request, &step.response) };
            Some((step, request.message()?, response.message()))
        });
        exchanges.collect()
    }

    /// Whether the step went wrong itself, and not only in the calls that it caused.
    pub fn has_wrong_answer(&self, step: &StepRecord) -> bool {
        step.status.is_bad()
            && (step.answered_at.is_none() || self.deviations.iter().any(|deviation| !deviation.is_about_calls()))
    }

    /// Why it did not pass, in one line.
    pub fn cause(&self) -> String {
        let deviation = || self.deviations.first().map(super::DeviationRecord::in_one_line);
        let error = self.error.clone().map(|error| with_trail(error, &self.error_during));
        error.or_else(|| self.skip_reason.clone()).or_else(deviation).unwrap_or_default()
    }

    /// Where the first thing that went wrong is written.
    pub fn source(&self) -> Option<&Location> {
        self.error_source.as_ref().or_else(|| self.deviations.iter().find_map(|deviation| deviation.source.as_ref()))
    }
}
