//! What is kept of an ended test, so that a late call or a stray can still change its verdict.

use std::sync::Arc;
use std::time::Instant;

use super::judge;
use super::ledger::{CallCounter, CallWindow};
use super::record::EvidenceBuilder;
use crate::environment::{CallLog, Strays};
use crate::limits;
use crate::mask::Secrets;
use crate::model::{Call, DeviationRecord, Revision};
use crate::source::Diagnostic;

pub const STRAY_HELP: &str =
    "make the service pass `traceparent` on, mark the fixture `background: true`, or use another isolation";

pub struct EndedAttempt {
    /// The test's, and then its cleanup's. The ledgers read the first.
    pub logs: Vec<Arc<CallLog>>,
    pub ledgers: Vec<CallWindow>,
    /// Which of them is the last step's.
    pub last_step: Option<usize>,
    /// The calls that had no answer yet, each with whether it was known to be in trouble.
    pub open_calls: Vec<(Arc<Call>, bool)>,
    pub started: Instant,
    /// `None` for the run's own log, to which no call is late.
    pub ended: Option<Instant>,
    pub secrets: Secrets,
}

impl EndedAttempt {
    pub fn of_journal(log: &Arc<CallLog>, secrets: &Secrets) -> Self {
        let (ledgers, last_step, open_calls) = Default::default();
        Self {
            logs: vec![log.clone()],
            ledgers,
            last_step,
            open_calls,
            started: Instant::now(),
            ended: None,
            secrets: secrets.clone(),
        }
    }

    pub fn window_end(&self) -> Option<Instant> {
        self.ledgers.iter().flat_map(CallWindow::window_end).max()
    }

    /// `None` if nothing has happened since the end.
    pub fn revision(&mut self, strays: &Strays) -> Option<Revision> {
        // A late call that the last step does not expect may be an echo of any earlier one.
        let mut unclaimed = self.logs[0].since(0);
        unclaimed.retain(|call| self.last_step.is_none_or(|last| !self.ledgers[last].mentions(call)));
        let mut deviations = Vec::new();
        for ledger in &mut self.ledgers {
            let (before, known) = (
                Vec::from_iter(ledger.tallies.iter().map(|it| (it.matched(), it.is_met()))),
                ledger.deviations(|_| Vec::new()),
            );
            ledger.read(&self.logs[0]);
            unclaimed.iter().for_each(|call| ledger.charge_late(call));
            let is_new = |new: &DeviationRecord| {
                !known
                    .iter()
                    .any(|old| (&old.field, &old.source, &old.actual) == (&new.field, &new.source, &new.actual))
            };
            let late = |_: &CallCounter| vec!["a matching call came after the test had ended".to_owned()];
            deviations.extend(ledger.deviations(late).into_iter().filter(is_new));
            let met_late = ledger
                .tallies
                .iter()
                .zip(before)
                .filter(|(tally, (_, was_met))| !was_met && tally.is_met() && !ledger.is_cut_short);
            deviations.extend(met_late.map(|(tally, (matched, _))| DeviationRecord {
                actual: matched.to_string(),
                hints: vec!["a matching call came after the test had ended; `within` waits for it".to_owned()],
                ..tally.deviation()
            }));
        }
        let late: Vec<_> = self.logs.iter().flat_map(|log| log.drain()).collect();
        let unjudged = || self.open_calls.iter().filter(|(_, is_known)| !is_known).map(|(call, _)| call).chain(&late);
        deviations.splice(..0, judge::misses(unjudged()));
        deviations.extend(judge::breaches(self.open_calls.iter().map(|(call, _)| call).chain(&late)));
        let overflow = self.logs.iter().find_map(|log| log.overflow()).filter(|_| self.ended.is_some());
        let error = (overflow.map(Diagnostic::error).or_else(|| judge::breakage(unjudged())))
            .or_else(|| self.ledgers.iter().find_map(CallWindow::blindness))
            .or_else(|| self.doubt(strays));
        if late.is_empty() && self.open_calls.is_empty() && error.is_none() && deviations.is_empty() {
            return None;
        }
        late.iter().for_each(|call| self.secrets.learn(&call.head.headers));
        let recorder = EvidenceBuilder::of_pass(&self.secrets);
        let open = self.open_calls.iter().map(|(call, _)| recorder.call(call, false));
        Some(Revision {
            calls: open.chain(late.iter().map(|call| recorder.call(call, self.ended.is_some()))).collect(),
            deviations: deviations.into_iter().map(|deviation| recorder.deviation(deviation)).collect(),
            ..error.map(|problem| recorder.failure(problem.into())).unwrap_or_default()
        })
    }

    /// The error that a stray makes of this test, if it could have failed it.
    pub fn doubt(&self, strays: &Strays) -> Option<Diagnostic> {
        if strays.overflowed {
            return Some(
                Diagnostic::error(format!(
                    "more calls came without a tag than {}, so any may be this test's",
                    limits::KEPT_STRAYS
                ))
                .help(STRAY_HELP),
            );
        }
        let suspects = strays.calls.iter().filter(|(call, counts)| *counts && call.arrived >= self.started);
        let suspects: Vec<&Arc<Call>> = suspects.map(|(call, _)| call).collect();
        let own_fixture_fits = |call: &Call| {
            let fixtures = self.logs[0]
                .mock_state
                .own(&call.service)
                .filter(|_| self.ended.is_none_or(|ended| call.arrived <= ended));
            fixtures.is_some_and(|fixtures| fixtures.could_answer(&call.request(), &call.head))
        };
        let (call, span) = match self.ledgers.iter().find_map(|ledger| ledger.doubt(&suspects)) {
            Some((call, span)) => (call, Some(span.clone())),
            None => (*suspects.iter().find(|call| call.mock_error.get().is_some() || own_fixture_fits(call))?, None),
        };
        let how = if call.is_miss() { " and matched no fixture" } else { "" };
        let message =
            format!("{} reached `{}` without a tag{how}, and may be this test's", call.headline(), call.service);
        Some(Diagnostic { span, ..Diagnostic::error(message).help(STRAY_HELP) })
    }
}
