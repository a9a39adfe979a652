//! Waits for the calls that a step or a test expects, and captures from them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{StepRun, StepRunner};
use crate::judge::{CallCounter, CallWindow, Deviation, ExpectedCalls, Progress, StepSequence, WindowOf};
use crate::model::{Attribution, Call, CallCheck, CallChecks, Capture, Interval};
use crate::pattern::{Count, Route, View};
use crate::source::Diagnostic;

/// What a step expects of the calls that it causes.
pub(super) struct Watch<'a> {
    pub calls: &'a CallChecks,
    pub quiet: &'a Option<Interval>,
    /// After a wrong answer the calls are counted at once, since the step has failed already.
    pub was_answer_right: bool,
    /// For the answer of a call that is captured from.
    pub timeout: Duration,
}

impl StepRunner<'_> {
    /// Moves what has come since the last time from the log into the observations.
    pub fn take_calls(&self, seen: &mut StepSequence) {
        if !self.environment.instance.services.is_empty() {
            seen.calls.add(self.log.take());
            seen.has_overflowed = self.log.has_overflowed();
        }
    }

    pub(super) async fn watch_calls_of_step(
        &mut self,
        Watch { calls, quiet, was_answer_right, timeout }: Watch<'_>,
        run: &StepRun<'_>,
        seen: &mut StepSequence,
    ) -> Result<(), Diagnostic> {
        let quiet = Interval::fill_if_set(quiet, &self.scope)?;
        if calls.is_empty() {
            self.wait_for_quiet(quiet, seen).await;
            return Ok(());
        }
        let window = self.window_for(calls, Instant::now());
        if !was_answer_right {
            // It may lack a variable that the failure kept from being captured.
            if let Ok(window) = window {
                seen.calls.open_window(window);
                self.close_window(WindowOf::Step, seen, false);
            }
            return Ok(());
        }
        seen.calls.open_window(window?);
        self.wait_for_calls(WindowOf::Step, seen, run.is_last).await;
        self.wait_for_quiet(quiet, seen).await;
        self.close_window(WindowOf::Step, seen, true);
        let missed = self.capture_from_calls(calls, seen.calls.window(WindowOf::Step).as_deref(), timeout).await?;
        seen.add_deviations(run.number, missed);
        Ok(())
    }

    /// For `calls` at the top of the test. Its window stays open, so that `after_each` counts in it.
    pub async fn wait_for_overall_calls(&self, checks: &CallChecks, seen: &mut StepSequence) -> Result<(), Diagnostic> {
        seen.calls.open_overall_window(self.window_for(checks, Instant::now())?);
        self.wait_for_calls(WindowOf::Test, seen, true).await;
        Ok(())
    }

    pub async fn end_overall_calls(&mut self, checks: &CallChecks, seen: &mut StepSequence) -> Result<(), Diagnostic> {
        self.take_calls(seen);
        self.close_window(WindowOf::Test, seen, true);
        let missed = self
            .capture_from_calls(
                checks,
                seen.calls.window(WindowOf::Test).as_deref(),
                self.engine.options.request_timeout,
            )
            .await?;
        seen.end_overall_calls(missed);
        Ok(())
    }

    pub fn window_for(&self, checks: &CallChecks, now: Instant) -> Result<CallWindow, Diagnostic> {
        let entries = checks.entries.iter().map(|entry| self.expected_by(entry, checks, now));
        Ok(CallWindow::new(entries.collect::<Result<_, _>>()?, checks.only.clone(), now))
    }

    fn expected_by(&self, entry: &CallCheck, all: &CallChecks, now: Instant) -> Result<ExpectedCalls, Diagnostic> {
        let instance = &self.environment.instance;
        let driver = instance.drivers.driver(&entry.service)?;
        let (pattern, _) = driver.bind(&entry.request, Some(&self.scope))?;
        driver.refuse_uncountable(&pattern)?;
        let count = match &entry.count {
            Some(count) => count.bind(&self.scope)?,
            None => Count::at_least_one(&pattern.span),
        };
        let place_of = |name: &String| all.entries.iter().position(|other| other.name.as_ref() == Some(name));
        let attribution = instance.environment.service(&entry.service).map(|service| service.attribution);
        Ok(ExpectedCalls {
            service: entry.service.name.clone(),
            count: Count::new(count)?,
            name: entry.name.clone(),
            after: entry
                .after
                .iter()
                .filter_map(|earlier| Some((place_of(&earlier.name)?, earlier.span.clone())))
                .collect(),
            deadline: Interval::fill_if_set(&entry.within, &self.scope)?.map(|within| now + within),
            goes_by_time: instance.router.goes_by_time() || attribution == Some(Attribution::Time),
            loses_calls_to_cleanup: self.has_cleanup && attribution == Some(Attribution::Content),
            pattern,
        })
    }

    async fn wait_for_calls(&self, owner: WindowOf, seen: &mut StepSequence, is_last: bool) {
        loop {
            let changed = self.log.changed();
            self.take_calls(seen);
            let progress = seen.calls.window(owner).map(|window| window.progress(Instant::now(), is_last));
            let Some(Progress::WaitUntil(end)) = progress else { return };
            let _ = tokio::time::timeout_at(end.into(), changed).await;
        }
    }

    /// A caller that waits for its answer is not silent.
    pub async fn wait_for_quiet(&self, quiet: Option<Duration>, seen: &mut StepSequence) {
        let Some(quiet) = quiet else { return };
        loop {
            let has_changed = tokio::time::timeout(quiet, self.log.changed()).await.is_ok();
            self.take_calls(seen);
            if !has_changed && seen.calls.calls().iter().all(|call| call.released.get().is_some()) {
                return;
            }
        }
    }

    fn close_window(&self, owner: WindowOf, seen: &mut StepSequence, was_waited_for: bool) {
        if let Some(window) = seen.calls.window(owner) {
            window.close(was_waited_for);
        }
        seen.calls.explain_missing_calls(owner, |counter| self.whereabouts_of_match(counter));
    }

    /// For a call that matches, but was not given to this test.
    fn whereabouts_of_match(&self, counter: &CallCounter) -> Option<String> {
        let recent = self.environment.instance.router.recent().into_iter().rev();
        let mut matching = recent.filter(|(call, _)| call.arrived >= self.started && counter.matches(call));
        matching.find_map(|(_, owner)| match owner.logs() {
            logs if logs.iter().any(|log| Arc::ptr_eq(log, &self.log)) => None,
            [other, ..] => Some(format!("a matching call had the tag of another test, {}", other.owner)),
            [] => Some("a matching call came without a tag, so it is among the strays".to_owned()),
        })
    }

    /// Each entry's captures read the first call that matched it.
    pub async fn capture_from_calls(
        &mut self,
        checks: &CallChecks,
        window: Option<&CallWindow>,
        timeout: Duration,
    ) -> Result<Vec<Deviation>, Diagnostic> {
        let counters = window.map(|window| window.counters.as_slice()).unwrap_or_default();
        let deadline = Instant::now() + timeout;
        let mut missed = Vec::new();
        for (entry, counter) in checks.entries.iter().zip(counters).filter(|(_, counter)| counter.is_met()) {
            for capture in &entry.captures {
                while let changed = self.log.changed()
                    && counter.first.as_ref().is_some_and(|call| !has_arrived(capture, call))
                    && tokio::time::timeout_at(deadline.into(), changed).await.is_ok()
                {}
                let message =
                    counter.first.as_ref().and_then(|call| message_for(capture, call, &counter.expected.pattern.route));
                missed.extend(self.capture(capture, message.as_ref())?);
            }
        }
        Ok(missed)
    }
}

fn has_arrived(capture: &Capture, call: &Call) -> bool {
    if capture.from_request { call.body.get().is_some() } else { call.has_ended() }
}

/// The side of `call` that `capture` reads. `route` names the segments of its path.
pub fn message_for<'a>(capture: &Capture, call: &'a Call, route: &'a Route) -> Option<View<'a>> {
    if capture.from_request {
        return Some(call.request().matched_by(route));
    }
    Some(View::of_response(call.response()?, call.protocol.of_response()))
}
