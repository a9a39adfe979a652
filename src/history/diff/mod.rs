//! What changed in the messages between two executions of a test.

mod exchanges;
mod volatile;

use exchanges::{ExchangeFacts, Pair};
use itertools::Itertools;
use volatile::FailedChecks;

use crate::model::TestExecution;

pub struct ExecutionDiff {
    pub before: TestExecution,
    pub after: TestExecution,
    pub changes: Vec<Change>,
    /// The further values that differ, as they do in every run.
    pub set_aside: Vec<Change>,
}

pub struct Change {
    pub place: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Whether a failed check speaks of it. Those come first.
    is_cause: bool,
}

impl ExecutionDiff {
    /// `earlier` is the pass that came before `before`. It shows which values differ between two passes.
    pub fn new(before: &TestExecution, after: &TestExecution, earlier: Option<&TestExecution>) -> Self {
        let [old, new] = [before, after].map(exchanges::of);
        let older = earlier.map(exchanges::of).unwrap_or_default();
        let of_passes = exchanges::aligned(&older, &old);
        let failed_checks = FailedChecks::of([before, after]);
        let mut diff =
            Self { before: before.clone(), after: after.clone(), changes: Vec::new(), set_aside: Vec::new() };
        for pair in exchanges::aligned(&old, &new) {
            match pair {
                Pair::Both(was, is) | Pair::Moved(was, is) => {
                    if matches!(pair, Pair::Moved(..)) {
                        let turn = |exchange: &ExchangeFacts| Some(format!("call number {}", exchange.turn));
                        diff.changes.push(Change {
                            place: format!("{} order", is.name),
                            before: turn(was),
                            after: turn(is),
                            is_cause: false,
                        });
                    }
                    diff.compare(was, is, of_passes.iter().find_map(|pair| pair.before(was)), &failed_checks);
                }
                // A failed step ends the test, which says nothing about the later ones.
                Pair::Gone(was) if was.kind == "step" && after.status.is_bad() => {}
                Pair::Gone(was) => diff.changes.push(Change {
                    place: was.name.clone(),
                    before: Some(was.whole.clone()),
                    after: None,
                    is_cause: false,
                }),
                Pair::New(is) => diff.changes.push(Change {
                    place: is.name.clone(),
                    before: None,
                    after: Some(is.whole.clone()),
                    is_cause: false,
                }),
            }
        }
        diff.changes.sort_by_key(|change| !change.is_cause);
        diff
    }

    /// `earlier` is the same exchange in the pass before.
    fn compare(
        &mut self,
        old: &ExchangeFacts,
        new: &ExchangeFacts,
        earlier: Option<&ExchangeFacts>,
        failed_checks: &FailedChecks,
    ) {
        for place in old.values.keys().chain(new.values.keys()).unique() {
            let (was, is) = (old.values.get(place), new.values.get(place));
            if was == is {
                continue;
            }
            let is_volatile = match (was, is) {
                _ if failed_checks.name(place) => false,
                _ if volatile::is_volatile_header(place) => true,
                (Some(was), Some(is)) if !failed_checks.quote_either(was, is) => {
                    let has_volatile_form =
                        volatile::steady(was, self.before.started_at) == volatile::steady(is, self.after.started_at);
                    match earlier.and_then(|earlier| earlier.values.get(place)) {
                        Some(older) if older == was => has_volatile_form && volatile::are_times_or_ports(was),
                        Some(_) => has_volatile_form || !failed_checks.are_about_request(new.service.as_deref(), place),
                        None => has_volatile_form,
                    }
                }
                _ => false,
            };
            let is_cause =
                failed_checks.name(place) || was.zip(is).is_some_and(|(was, is)| failed_checks.quote_either(was, is));
            let place = match &new.operation {
                Some(operation) if place != "request" => format!("{} {place} (of {operation})", new.name),
                _ => format!("{} {place}", new.name),
            };
            let change = Change { place, before: was.cloned(), after: is.cloned(), is_cause };
            if is_volatile { &mut self.set_aside } else { &mut self.changes }.push(change);
        }
    }

    /// Whether what was set aside is all that could explain another verdict.
    pub fn has_only_volatile_clues(&self) -> bool {
        self.changes.is_empty() && self.before.status != self.after.status
    }
}
