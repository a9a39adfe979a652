use std::io::{self, Write};

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use super::details::{self, Extent};
use super::inert;
use crate::model::{SuiteExecution, Summary, TestExecution, Verdict};

const CASES_AT_ONCE: usize = 1000;
const START_OF_CASE: &str = "\n        <testcase ";
const END_OF_SUITE: &str = "\n    </testsuite>";

pub fn junit(run: &SuiteExecution, out: &mut dyn Write) -> io::Result<()> {
    let name = inert(&run.testsuite_name).into_owned();
    let mut suite = TestSuite::new(&name);
    suite.set_time(run.duration()).add_property(("run_id", run.id.as_str()));
    // Without these, a run that broke outside its tests would look green.
    let summary = run.summary.clone().unwrap_or_default();
    let unexplained = summary.error.filter(|_| summary.incidents.is_empty() && summary.counts.errors == 0);
    let incidents = summary
        .incidents
        .into_iter()
        .chain(unexplained.map(|error| Summary { error: Some(error), ..Summary::default() }));
    let incidents: Vec<_> = incidents.collect();
    let cases = || run.tests.iter().map(|test| case(test, &name)).chain(incidents.iter().map(case_of_incident));
    // The suite's tag has the counts and comes first. The cases follow a few at a time, since all would take much room.
    for case in cases() {
        suite.add_test_case(case).test_cases.clear();
    }
    let mut report = Report::new("seamtest");
    report.set_time(run.duration()).add_test_suite(suite);
    let frame = report.to_string().map_err(io::Error::other)?;
    let (start, end) = frame.split_at(frame.rfind(END_OF_SUITE).unwrap_or(frame.len()));
    out.write_all(start.as_bytes())?;
    for some in &cases().chunks(CASES_AT_ONCE) {
        out.write_all(elements_of(some)?.as_bytes())?;
    }
    out.write_all(end.as_bytes())
}

/// The lines that they have inside a report.
fn elements_of(cases: impl Iterator<Item = TestCase>) -> io::Result<String> {
    let (mut report, mut suite) = (Report::new(""), TestSuite::new(""));
    suite.add_test_cases(cases);
    let text = report.add_test_suite(suite).to_string().map_err(io::Error::other)?;
    let lines = text.find(START_OF_CASE).zip(text.rfind(END_OF_SUITE)).and_then(|(start, end)| text.get(start..end));
    Ok(lines.ok_or_else(|| io::Error::other("the XML has no test case"))?.to_owned())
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
