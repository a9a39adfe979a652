//! Finds the upper bounds that background calls would escape.

use crate::drivers::Services;
use crate::message::{Headers, RequestHead};
use crate::model::{CallCheck, Environment, Test};
use crate::pattern::{Check, Count, Pattern, RequestSpec};
use crate::seam::Driver;
use crate::source::Diagnostic;

pub fn hidden_calls(test: &Test, environment: &Environment, services: &Services) -> Vec<Diagnostic> {
    let warning = |entry: &CallCheck| {
        let service = environment.service(&entry.service)?;
        if service.background.is_empty() && !service.fixtures.iter().any(|fixture| fixture.background) {
            return None;
        }
        Count::new(entry.count.clone().filter(Pattern::is_bound)?).ok().filter(|count| count.has_upper_bound)?;
        let driver = services.driver(&entry.service).ok()?;
        let help = match service.background.iter().find(|pattern| covers(pattern, &entry.request, driver)) {
            Some(pattern) => format!("`background` at {} has them", pattern.span),
            None => {
                let head = head_of(&entry.request, driver)?;
                let first =
                    service.fixtures.iter().find(|fixture| driver.steady_route(&fixture.when).matches(&head))?;
                first.background.then(|| format!("the fixture at {} has `background: true`", first.when.span))?
            }
        };
        Some(entry.request.span.error("this does not see the calls that come without a tag").help(help).into_warning())
    };
    test.all_call_checks().flat_map(|calls| &calls.entries).filter_map(warning).collect()
}

/// `None` unless `request` has a path.
fn head_of(request: &RequestSpec, driver: &dyn Driver) -> Option<RequestHead> {
    let route = driver.steady_route(request);
    Some(RequestHead::new(route.method.clone().unwrap_or_default(), &route.path()?, Headers::default()))
}

/// Whether `wide` plainly matches all that `narrow` does.
fn covers(wide: &RequestSpec, narrow: &RequestSpec, driver: &dyn Driver) -> bool {
    let route = driver.steady_route(wide);
    let takes_any_route = route.method.is_none() && route.path().is_none();
    let is_implied = |check: &Check| {
        narrow
            .checks
            .iter()
            .filter(|own| own.field == check.field && own.subject.json_path_text() == check.subject.json_path_text())
            .any(|own| {
                own.pattern.as_written() == check.pattern.as_written()
                    || own.pattern.literal().is_some_and(|value| check.pattern.matches(Some(&value)))
            })
    };
    (takes_any_route || head_of(narrow, driver).is_some_and(|head| route.matches(&head)))
        && wide.checks.iter().all(is_implied)
}
