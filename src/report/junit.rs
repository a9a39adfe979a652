use std::io::{self, Write};

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use super::details::{self, Extent};
use super::inert;
use crate::model::{SuiteExecution, Summary, TestExecution, Verdict};

pub fn junit(run: &SuiteExecution, out: &mut dyn Write) -> io::Result<()> {
    let name = inert(&run.testsuite_name).into_owned();
    let mut suite = TestSuite::new(&name);
    suite.set_time(run.duration()).add_property(("run_id", run.id.as_str()));
    suite.add_test_cases(run.tests.iter().map(|test| case(test, &name)));
    // Without these, a run that broke outside its tests would look green.
    let summary = run.summary.clone().unwrap_or_default();
    let unexplained = summary.error.filter(|_| summary.incidents.is_empty() && summary.counts.errors == 0);
    let incidents = summary
        .incidents
        .into_iter()
        .chain(unexplained.map(|error| Summary { error: Some(error), ..Summary::default() }));
    suite.add_test_cases(incidents.map(|incident| case_of_incident(&incident)));
    let mut report = Report::new("seamtest");
    report.set_time(run.duration()).add_test_suite(suite);
    report.serialize(out).map_err(io::Error::other)
}

pub(super) fn case_of_incident(incident: &Summary) -> TestCase {
    TestCase::new("outside the tests", status(incident.incident_status(), incident))
}

fn case(test: &TestExecution, suite: &str) -> TestCase {
    let summary = &*test.summary();
    let mut status = status(test.status, summary);
    for attempt in &test.attempts {
        let mut rerun = TestRerun::new(kind(attempt.status));
        rerun.set_message(&*inert(&attempt.summary.cause())).set_description(explanation(&attempt.summary));
        status.add_rerun(rerun);
    }
    let mut case = TestCase::new(&*inert(&test.label()), status);
    case.set_classname(suite).set_time(test.duration());
    if let Some(step) = summary.steps.first() {
        case.extra
            .extend([("file".into(), (*inert(&step.file)).into()), ("line".into(), step.line.to_string().into())]);
    }
    case
}

fn status(verdict: Verdict, summary: &Summary) -> TestCaseStatus {
    let mut status = match verdict {
        Verdict::Passed => return TestCaseStatus::success(),
        Verdict::Skipped => TestCaseStatus::skipped(),
        other => TestCaseStatus::non_success(kind(other)),
    };
    status.set_message(&*inert(&summary.cause())).set_description(explanation(summary));
    status
}

fn kind(verdict: Verdict) -> NonSuccessKind {
    if verdict == Verdict::Failed { NonSuccessKind::Failure } else { NonSuccessKind::Error }
}

fn explanation(summary: &Summary) -> String {
    details::lines(summary, Extent::BRIEF).iter().map(|line| anstream::adapter::strip_str(line)).join("\n")
}
