//! Checks expected calls and fixtures against their services.

use itertools::Itertools;

use super::{contract_checks, headers};
use crate::drivers::Services;
use crate::model::{CallCheck, CallChecks, Fixture, Reference, Service, Step, Test};
use crate::pattern::{Count, RequestSpec};
use crate::seam::Driver;
use crate::source::Diagnostic;
use crate::template::Scope;

pub fn expected_by(test: &Test, services: &Services) -> Vec<Diagnostic> {
    let own_fixtures = test.fixtures.iter().flat_map(|(_, fixtures)| fixtures);
    let may_break_contracts = own_fixtures.into_iter().any(|fixture| fixture.breaks_contract)
        || test.all_steps().filter_map(Step::action).any(|step| step.action.breaks_contract());
    let mut problems = Vec::new();
    for calls in test.all_call_checks() {
        if let Some(only) = calls.only.as_ref().filter(|_| services.is_empty()) {
            problems.push(only.error("`only` can see no call, since the environment has no service"));
        }
        for entry in calls.entries.iter().filter(|entry| !services.is_unknown(&entry.service)) {
            problems.extend(check_entry(entry, calls, services).err());
            // A call that no operation allows could only ever be counted as none.
            if let Some(contract) = services.contract(&entry.service).filter(|_| !may_break_contracts) {
                problems.extend(contract_checks::of_expected_call(&entry.request, contract));
            }
        }
    }
    problems
}

fn check_entry(entry: &CallCheck, calls: &CallChecks, services: &Services) -> Result<(), Diagnostic> {
    let driver = services.driver(&entry.service)?;
    check_pattern(&entry.request, driver)?;
    driver.refuse_uncountable(&driver.bind(&entry.request, None)?.0)?;
    let is_named_by = |other: &CallCheck| other.after.iter().any(|earlier| Some(&earlier.name) == entry.name.as_ref());
    let is_ordered = !entry.after.is_empty() || calls.entries.iter().any(is_named_by);
    let Some(count) = entry.count.clone().filter(|count| count.is_bound()).map(Count::new).transpose()? else {
        return Ok(());
    };
    if count.is_zero() && is_ordered {
        return Err(count.pattern.span().error("with no call, its order can never fail").help("remove the `after`"));
    }
    let has_a_purpose = is_ordered || calls.only.is_some() || !entry.captures.is_empty();
    if count.least == 0 && !count.has_upper_bound && !has_a_purpose {
        let help = "give it an upper bound, or add `only: true` to allow these calls and no others";
        return Err(count.pattern.span().error("this can never fail").help(help));
    }
    Ok(())
}

pub fn listed_patterns(service: &Service, services: &Services) -> Vec<Diagnostic> {
    let Some(driver) = services.driver(&service.id).ok().filter(|_| !services.is_unknown(&service.id)) else {
        return Vec::new();
    };
    service
        .background
        .iter()
        .chain(service.repeatable.iter().flatten())
        .filter_map(|request| check_pattern(request, driver).err())
        .collect()
}

fn check_pattern(request: &RequestSpec, driver: &dyn Driver) -> Result<(), Diagnostic> {
    let (pattern, _) = driver.bind(request, None)?;
    refuse_impossible(request, driver)?;
    pattern.checks.iter().find_map(|check| check.vacuity(None)).map_or(Ok(()), |vacuity| Err(vacuity.into()))
}

fn refuse_impossible(request: &RequestSpec, driver: &dyn Driver) -> Result<(), Diagnostic> {
    driver.refuse_impossible(request)?;
    request.checks.iter().try_for_each(headers::refuse_unfit_header)
}

pub fn fixtures(service: &Reference, fixtures: &[Fixture], services: &Services) -> Vec<Diagnostic> {
    if services.is_unknown(service) {
        return Vec::new();
    }
    let problems = fixtures.iter().filter_map(|fixture| check_fixture(service, fixture, services).err());
    // Each fixture of a service that does not exist would say so.
    problems.dedup_by(|left, right| left.message == right.message && services.driver(service).is_err()).collect()
}

fn check_fixture(service: &Reference, fixture: &Fixture, services: &Services) -> Result<(), Diagnostic> {
    let driver = services.driver(service)?;
    let (when, endpoint) = driver.bind(&fixture.when, None)?;
    // A recording spells what was really sent, however odd.
    if fixture.exact.is_none() {
        refuse_impossible(&fixture.when, driver)?;
    }
    if let Some(vacuity) = when.checks.iter().filter_map(|check| check.vacuity(None)).find(|found| !found.holds) {
        return Err(vacuity.into());
    }
    let is_constant = fixture.uses.is_empty() && endpoint.is_known();
    let replies = fixture.replies.iter().filter(|_| is_constant);
    let replies: Vec<_> = replies.map(|reply| endpoint.prepare(reply, &Scope::default())).try_collect()?;
    services
        .contract(service)
        .and_then(|contract| contract_checks::of_fixture(fixture, &replies, contract))
        .map_or(Ok(()), Err)
}
