//! An attempt that has been judged, and the evidence that is made of it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use jiff::Timestamp;

use super::ended::EndedAttempt;
use super::session::Sessions;
use crate::judge::Judgement;
use crate::message::Status;
use crate::model::{ActionStep, Attempt, Call, Case, Summary, Verdict};
use crate::net::CookieStore;
use crate::run::engine::Engine;
use crate::run::evidence::EvidenceBuilder;
use crate::run::running::RunningEnvironment;
use crate::run::step::{Phase, StepRun};
use crate::template::Scope;

/// With no more than this in its bodies, making the evidence does not show in the time of a request that is under way.
const BRIEF_BYTES: usize = 8 << 10;

/// Nothing in it is masked.
pub struct AttemptOutcome<'a> {
    pub judgement: Judgement,
    pub ended: EndedAttempt,
    pub scope: Scope,
    pub runs: Vec<StepRun<'a>>,
    /// Only under load.
    pub latencies: Vec<(&'a ActionStep, Duration)>,
    pub(super) engine: &'a Engine<'a>,
    pub(super) environment: &'a RunningEnvironment,
    pub(super) jar: CookieStore,
    pub(super) calls: Vec<Arc<Call>>,
    pub(super) notes: Vec<String>,
    pub(super) started_at: Timestamp,
    pub(super) finished_at: Timestamp,
    /// Where each process's log stood at its start.
    pub(super) log_starts: Vec<usize>,
}

impl AttemptOutcome<'_> {
    /// Leaves its cookies to the later cases of its session, and its captures if it has passed.
    pub fn hand_over(&self, sessions: &Sessions, case: &Case) {
        sessions.keep_jar(&self.jar, case);
        if self.verdict() == Verdict::Passed {
            sessions.keep_captures(&self.scope, case);
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict()
    }

    pub fn has_sent(&self) -> bool {
        self.runs.iter().any(|run| run.sends > 0)
    }

    /// A 5xx, or a request without an answer.
    pub fn has_met_a_server_error(&self) -> bool {
        self.runs.iter().filter(|run| run.sends > 0).any(|run| {
            run.answered.as_ref().is_none_or(|answered| matches!(answered.response.status, Status::Http(500..)))
        })
    }

    pub fn is_brief(&self) -> bool {
        let answers = self.runs.iter().flat_map(|run| &run.answered).map(|answered| answered.response.body.bytes.len());
        let requests = self
            .runs
            .iter()
            .flat_map(|run| &run.request)
            .filter_map(|request| Some(request.headers_and_body()?.1.len()));
        answers.chain(requests).chain(self.calls.iter().map(|call| call.size())).sum::<usize>() <= BRIEF_BYTES
    }

    pub fn take_attempt(&mut self) -> Attempt {
        let summary = Box::new(self.summary());
        Attempt { started_at: self.started_at, finished_at: self.finished_at, status: self.verdict(), summary }
    }

    /// Tells the run of the secrets and credentials that went by.
    pub fn collect_secrets(&mut self) {
        self.ended.secrets = self.scope.secrets();
        self.ended.collect_secrets(self.engine, &self.calls);
        let mut secrets = self.engine.secrets.borrow_mut();
        for answered in self.runs.iter().flat_map(|run| &run.answered) {
            secrets.learn(&answered.response.headers);
        }
        for (name, value) in self
            .runs
            .iter()
            .flat_map(|run| &run.request)
            .filter_map(|request| Some(request.headers_and_body()?.0))
            .flatten()
        {
            secrets.learn_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        // The jar also has the cookies that redirects set.
        for cookie in self.jar.iter_any() {
            secrets.learn_header("cookie", &format!("={}", cookie.value()));
        }
    }

    pub fn summary(&mut self) -> Summary {
        self.collect_secrets();
        self.engine.warn(&self.judgement.warnings);
        let now = Instant::now();
        self.calls.sort_by_key(|call| call.outcome.get().map_or(now, |outcome| call.arrived + outcome.elapsed));
        let secrets = self.engine.secrets.borrow();
        let evidence = EvidenceBuilder::new(&secrets, self.verdict());
        let mut summary = evidence.judgement(&self.judgement, self.ended.earlier_test.as_deref());
        summary.notes.splice(..0, self.notes.iter().map(|note| evidence.text(note)));
        // The death of a process brings that one's log.
        if summary.logs.is_empty() {
            let processes = self.environment.instance.processes.iter().zip(&self.log_starts);
            summary.logs = processes
                .filter_map(|(process, start)| process.log_since(*start))
                .map(|log| evidence.log(&log))
                .collect();
        }
        let verdicts = self.ended.seen.step_verdicts();
        if let Some(decisive) = self.decisive_run(&verdicts) {
            let (request, response) = evidence.messages(decisive);
            summary.request = request;
            summary.response = response;
            summary.expect = evidence.expectations(decisive);
        }
        let captured = self
            .runs
            .iter()
            .flat_map(|run| run.step.captures().map(|capture| &capture.name).chain(run.step.assigned()));
        let captured = captured.unique().filter_map(|name| {
            let value = self.scope.captured().get(name)?.value.as_constant()?;
            Some((name.clone(), evidence.value(value)))
        });
        let judged_runs = self.runs.iter().zip(verdicts);
        Summary {
            calls: self.calls.iter().map(|call| evidence.call(call, false)).collect(),
            steps: judged_runs.map(|(run, verdict)| evidence.step(run, verdict, self.runs.len() > 1)).collect(),
            captures: captured.collect(),
            ..summary
        }
    }

    /// The innermost step that went wrong first, or else the test's last request.
    fn decisive_run(&self, verdicts: &[Verdict]) -> Option<&StepRun<'_>> {
        let mut unpassed =
            self.runs.iter().zip(verdicts).filter(|(_, verdict)| verdict.is_bad()).map(|(run, _)| run).peekable();
        while let Some(run) = unpassed.next() {
            if unpassed.peek().is_none_or(|next| next.depth() <= run.depth()) {
                return Some(run);
            }
        }
        self.runs.iter().rfind(|run| run.phase == Phase::Steps && run.step.action().is_some())
    }
}
