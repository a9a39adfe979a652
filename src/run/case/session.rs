//! Captures and cookies that are passed from one test to the next, and the tests that are skipped for want of one.

use std::cell::RefCell;
use std::collections::HashMap;

use indexmap::IndexMap;

use crate::model::{Case, Plan, Test, Verdict};

use crate::net::CookieStore;
use crate::template::{Scope, Variable, root_of};

#[derive(Default)]
pub struct Sessions(RefCell<HashMap<usize, Session>>);

#[derive(Default)]
struct Session {
    captured: IndexMap<String, Variable>,
    jar: CookieStore,
    /// The variables that did not come.
    lost: HashMap<String, Loss>,
}

#[derive(Clone, Copy)]
struct Loss {
    /// The case that was to set the variable.
    producer: usize,
    culprit: usize,
}

pub struct Skip {
    pub reason: String,
    /// The case whose failure is behind it.
    pub culprit: usize,
}

impl Sessions {
    /// Gives a case what the earlier ones of its session captured.
    pub(super) fn copy_captures(&self, scope: &mut Scope, case: &Case) {
        if let Some(id) = case.session
            && let Some(session) = self.0.borrow().get(&id)
        {
            session.copy_captures(scope, &case.test);
        }
    }

    pub(super) fn keep_captures(&self, scope: &Scope, case: &Case) {
        if let Some(id) = case.session {
            self.0.borrow_mut().entry(id).or_default().captured.extend(scope.captured().clone());
        }
    }

    pub(super) fn jar_for(&self, case: &Case) -> Option<CookieStore> {
        let id = case.session.filter(|_| case.shares_cookies)?;
        Some(self.0.borrow().get(&id)?.jar.clone())
    }

    /// Also for a case that has failed, since the service has set its cookies all the same.
    pub(super) fn keep_jar(&self, jar: &CookieStore, case: &Case) {
        if let Some(id) = case.session.filter(|_| case.shares_cookies) {
            self.0.borrow_mut().entry(id).or_default().jar = jar.clone();
        }
    }

    /// Notes that the case at `producer` will not set its variables.
    pub fn lose_captures(&self, case: &Case, producer: usize, culprit: usize) {
        if let Some(id) = case.session {
            let losses = case.test.produces().map(|name| (name.clone(), Loss { producer, culprit }));
            self.0.borrow_mut().entry(id).or_default().lost.extend(losses);
        }
    }

    /// `scope` has the case's own variables. `verdict_of` tells of the earlier cases.
    pub fn reason_to_skip(
        &self,
        plan: &Plan,
        case: &Case,
        scope: &Scope,
        verdict_of: impl Fn(usize) -> Verdict,
    ) -> Option<Skip> {
        let fate = |index: usize| {
            let how = if verdict_of(index) == Verdict::Skipped { "was skipped" } else { "failed" };
            format!("{}, which {how}", plan.cases[index].test.identity.name)
        };
        if let Some(&needed) = case.needs.iter().find(|&&needed| verdict_of(needed) != Verdict::Passed) {
            return Some(Skip { reason: format!("it depends on {}", fate(needed)), culprit: needed });
        }
        let sessions = self.0.borrow();
        let session = sessions.get(&case.session?).filter(|session| !session.lost.is_empty())?;
        let names = scope.reach(case.test.placeholders()).into_iter().filter(|used| !used.has_default());
        let names = names.flat_map(|used| [&used.name, root_of(&used.name)]);
        let is_missing = |name: &&str| {
            !session.captured.contains_key(*name) && !scope.is_overridden(name) && !case.test.sets_for_itself(name)
        };
        names.filter(is_missing).find_map(|name| {
            let Loss { producer, culprit } = *session.lost.get(name)?;
            Some(Skip { reason: format!("it needs `{name}` from {}", fate(producer)), culprit })
        })
    }
}

impl Session {
    /// A session can hold many thousand values. All are needed only to suggest a name for one that is not there.
    fn copy_captures(&self, scope: &mut Scope, test: &Test) {
        let used: Vec<String> = scope.reach(test.placeholders()).into_iter().map(|used| used.name.clone()).collect();
        for name in used.iter().flat_map(|name| [name, root_of(name)]) {
            if let Some(variable) = self.captured.get(name).filter(|_| !test.appends_to(name)) {
                scope.capture(name, variable.clone());
            }
        }
        if used.iter().any(|name| !scope.defines(name) && !test.produces().any(|own| own == root_of(name))) {
            for (name, variable) in self.captured.iter().filter(|(name, _)| !test.appends_to(name)) {
                scope.capture(name, variable.clone());
            }
        }
    }
}
