//! One case: what it gets from its session, its attempts, and what it leaves for later cases.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use jiff::Timestamp;

use super::Engine;
use super::afterlife::EndedAttempt;
use super::site::RunningEnvironment;
use super::trial::{AttemptOutcome, AttemptRunner, Ended};
use crate::model::{Attempt, Case, Event, Summary, Test, Verdict, new_tag};
use crate::template::{Scope, Variable, root_of};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

const BRIEF_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Session {
    captured: IndexMap<String, Variable>,
    /// The variables that did not come, each with the case that was to set it and the failure behind that.
    lost: HashMap<String, (usize, usize)>,
}

/// A case whose verdict is known, and whose evidence has yet to be made.
pub struct FinishedCase<'a> {
    index: usize,
    trial: AttemptRunner<'a>,
    performed: AttemptOutcome<'a>,
    attempts: Vec<Attempt>,
    afterlives: Vec<EndedAttempt>,
}

/// `None` for one that is skipped.
pub async fn run<'a>(
    engine: &'a Engine<'a>,
    site: &'a RunningEnvironment,
    index: usize,
    not_before: Option<Instant>,
) -> Option<Box<FinishedCase<'a>>> {
    let case = &engine.plan.cases[index];
    if let Some((reason, culprit)) = reason_to_skip(engine, site, case) {
        // The case before it is told first.
        tokio::task::yield_now().await;
        let skipped_for = vec![engine.executions[culprit].0.clone()];
        engine.finish_unrun(index, Summary { skip_reason: Some(reason), skipped_for, ..Summary::default() });
        leave_gaps(engine, index, culprit);
        return None;
    }
    if let Some(start) = not_before {
        tokio::time::sleep_until(start.into()).await;
    }
    engine.emit(Event::Started(index, Timestamp::now()));
    let retries = case.test.retries.unwrap_or(engine.options.retries) as usize;
    let (mut attempts, mut tag, mut backoff) = (Vec::new(), engine.executions[index].0.clone(), FIRST_BACKOFF);
    let mut afterlives = Vec::new();
    loop {
        let mut trial = AttemptRunner::new(engine, site, &case.test, scope(engine, site, case), tag);
        let performed = trial.judge().await;
        let (status, has_sent) = (performed.found.verdict(), performed.found.traces.iter().any(|it| it.sends > 0));
        if !(status.is_bad() && has_sent && attempts.len() < retries)
            || engine.is_interrupted()
            || site.why_lost().is_some()
        {
            match case.session {
                Some(session) if status == Verdict::Passed => {
                    engine.sessions.borrow_mut().entry(session).or_default().keep(&trial.scope);
                }
                _ => leave_gaps(engine, index, index),
            }
            engine.decide(index, status);
            return Some(Box::new(FinishedCase { index, trial, performed, attempts, afterlives }));
        }
        let ended = trial.end(performed);
        attempts.push(ended.attempt);
        // Its counts no longer matter, but a miss does.
        afterlives.push(EndedAttempt {
            ledgers: Vec::new(),
            last_step: None,
            open_calls: Vec::new(),
            ..ended.afterlife
        });
        tokio::time::sleep(backoff).await;
        // A late call of this attempt must not count in the next.
        (tag, backoff) = (new_tag(), LONGEST_BACKOFF.min(backoff * 2));
    }
}

impl FinishedCase<'_> {
    /// Whether it is too quick to show in the time of a request that is under way.
    pub fn is_brief(&self) -> bool {
        self.performed.found.size() <= BRIEF_BYTES
    }

    /// Gives the attempts that a late call could still tell against.
    pub fn emit(self, engine: &Engine) -> Vec<EndedAttempt> {
        let Self { index, trial, performed, mut attempts, mut afterlives } = self;
        let Ended { attempt, afterlife, .. } = trial.end(performed);
        afterlives.push(afterlife);
        afterlives.retain(|_| attempt.status.is_judged());
        attempts.push(attempt);
        engine.emit(Event::Finished(index, attempts));
        afterlives
    }
}

fn scope(engine: &Engine, site: &RunningEnvironment, case: &Case) -> Scope {
    let (mut scope, sessions) = (site.scope(engine, &case.layers), engine.sessions.borrow());
    case.session.and_then(|it| sessions.get(&it)).into_iter().for_each(|it| it.copy_captures(&mut scope, &case.test));
    scope
}

impl Session {
    pub fn keep(&mut self, scope: &Scope) {
        self.captured.extend(scope.captured().clone());
    }

    /// A session can hold many thousand values. All are needed only to suggest a name for one that is not there.
    pub fn copy_captures(&self, scope: &mut Scope, test: &Test) {
        let used: Vec<String> = scope.reach(test.placeholders()).into_iter().map(|used| used.name.clone()).collect();
        for name in used.iter().flat_map(|name| [name, root_of(name)]) {
            self.captured.get(name).into_iter().for_each(|variable| scope.capture(name, variable.clone()));
        }
        if used.iter().any(|name| !scope.defines(name) && !test.produces().any(|own| own == root_of(name))) {
            self.captured.iter().for_each(|(name, variable)| scope.capture(name, variable.clone()));
        }
    }
}

/// Also gives the case whose failure is behind it.
fn reason_to_skip(engine: &Engine, site: &RunningEnvironment, case: &Case) -> Option<(String, usize)> {
    let fate = |index: usize| {
        let how = if engine.verdict(index) == Verdict::Skipped { "was skipped" } else { "failed" };
        format!("{}, which {how}", engine.plan.cases[index].test.identity.name)
    };
    if let Some(&needed) = case.needs.iter().find(|&&needed| engine.verdict(needed) != Verdict::Passed) {
        return Some((format!("it depends on {}", fate(needed)), needed));
    }
    let sessions = engine.sessions.borrow();
    let session = sessions.get(&case.session?).filter(|session| !session.lost.is_empty())?;
    let scope = site.scope(engine, &case.layers);
    let names = scope.reach(case.test.placeholders()).into_iter().filter(|used| !used.has_default());
    let names = names.flat_map(|used| [&used.name, root_of(&used.name)]);
    let sets_itself = |name: &str| case.test.steps.len() > 1 && case.test.produces().any(|own| own == name);
    let mut missing =
        names.filter(|name| !session.captured.contains_key(*name) && !scope.is_overridden(name) && !sets_itself(name));
    missing.find_map(|name| {
        session
            .lost
            .get(name)
            .map(|&(producer, culprit)| (format!("it needs `{name}` from {}", fate(producer)), culprit))
    })
}

fn leave_gaps(engine: &Engine, index: usize, culprit: usize) {
    let case = &engine.plan.cases[index];
    if let Some(session) = case.session {
        let gaps = case.test.produces().map(|name| (name.clone(), (index, culprit)));
        engine.sessions.borrow_mut().entry(session).or_default().lost.extend(gaps);
    }
}
