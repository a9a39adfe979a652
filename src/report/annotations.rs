//! GitHub Actions' workflow commands, which put a failure on its line in a pull request.

use std::path::PathBuf;

use super::inert;
use std::borrow::Cow;

use crate::model::SuiteExecution;
use crate::source::{Diagnostic, Location, working_directory};

pub fn of_run(run: &SuiteExecution) -> String {
    let tests = run.tests.iter().filter(|test| test.status.is_bad()).map(|test| (test.label(), test.summary()));
    let incidents = run
        .summary
        .iter()
        .flat_map(|summary| &summary.incidents)
        .map(|incident| ("outside the tests".to_owned(), Cow::Borrowed(incident)));
    tests.chain(incidents).map(|(title, summary)| annotation(&title, &summary.cause(), summary.source())).collect()
}

/// `message` is the problem's, masked.
pub fn of_problem(problem: &Diagnostic, message: &str) -> String {
    annotation("load error", message, problem.span.as_ref().map(|span| span.location()).as_ref())
}

fn annotation(title: &str, message: &str, location: Option<&Location>) -> String {
    let data = |text: &str| inert(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place = location.map(|Location { file, line, column, .. }| {
        let path = working_directory().join(file);
        let workspace = std::env::var_os("GITHUB_WORKSPACE").map(PathBuf::from);
        let relative = workspace.and_then(|root| Some(path.strip_prefix(root).ok()?.display().to_string()));
        format!("file={},line={line},col={column},", property(relative.as_ref().unwrap_or(file)))
    });
    format!("::error {}title={}::{}\n", place.unwrap_or_default(), property(title), data(message))
}
