//! Turns the calls that were forwarded into recordings, once the run has ended and all its secrets are known.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::environment::Instance;
use crate::formats::recording::{self, RevisedRecording, TranscribeError, Update};
use crate::mask::Secrets;
use crate::model::{Call, Event, Plan, Recordings, Summary};
use crate::pattern::{Ignored, View};
use crate::report::counted;
use crate::seam::ForwardedCall;
use crate::source::{self, Diagnostic, shown};
use crate::value::{self, Map, Value};

const MOST_FAULTS: usize = 5;

#[derive(Default)]
pub struct RecordingWriter(IndexMap<PathBuf, (Arc<Ignored>, Vec<ForwardedCall>)>);

#[derive(Debug, thiserror::Error)]
enum Unrecordable {
    #[error("it had not ended")]
    Unfinished,
    #[error("{0}")]
    Faulty(String),
    #[error("{0}")]
    Unplayable(&'static str),
    #[error(transparent)]
    Unspellable(#[from] TranscribeError),
}

/// What one request got in each test, in order.
struct Answers {
    when: Value,
    headline: String,
    by_test: IndexMap<usize, Vec<Map>>,
}

impl RecordingWriter {
    pub fn collect(&mut self, instance: &Instance) {
        for (service, running) in instance.environment.services.iter().zip(&instance.services) {
            if let Some(recording) = &service.recording {
                let (_, calls) =
                    self.0.entry(recording.path.clone()).or_insert_with(|| (recording.ignored.clone(), Vec::new()));
                calls.extend(running.forwarded_calls());
            }
        }
    }

    /// Gives the notes and the incidents. Only a run that `is_whole` replaces what a file has.
    pub fn write(self, plan: &Plan, is_whole: bool, secrets: &mut Secrets) -> Vec<Event> {
        for ForwardedCall { call, .. } in self.0.values().flat_map(|(_, calls)| calls) {
            secrets.learn(&call.head.headers);
            if let Some(response) = call.response() {
                secrets.learn(&response.headers);
            }
        }
        let mut events = Vec::new();
        for (path, (ignored, calls)) in &self.0 {
            let update = match plan.recordings {
                Recordings::Replay | Recordings::Check => continue,
                Recordings::Add => Update::Add,
                Recordings::Rewrite if plan.shared_recordings.contains(path) => Update::Replace,
                Recordings::Rewrite => Update::Afresh,
            };
            let note = |text: &str| Event::Note(secrets.text(format!("{}: {text}", shown(path))));
            let incident = |cause: &str| Event::Incident(Box::new(Summary::of_error(secrets.text(cause))));
            let (answers, faults) = transcribe(calls, ignored, secrets);
            events.extend(faults.iter().unique().take(MOST_FAULTS).map(|fault| incident(fault)));
            if update != Update::Add && !(is_whole && faults.is_empty()) {
                events.push(note("left as it was, since not every test passed and every call was recorded"));
                continue;
            }
            events.extend(answers.iter().filter_map(|answers| answers.conflict(ignored)).map(|text| note(&text)));
            let fixtures = answers.into_iter().map(|answers| answers.into_sequence(ignored)).collect();
            events.push(match save(path, fixtures, update) {
                Ok(revised) => note(&tally(&revised, update)),
                Err(problem) => incident(&format!("cannot record into {}: {problem}", shown(path))),
            });
        }
        events
    }
}

fn tally(RevisedRecording { added, unused, .. }: &RevisedRecording, update: Update) -> String {
    let recorded = format!("{} recorded", counted(*added, "fixture"));
    match update {
        Update::Afresh if *unused > 0 => format!("{recorded}; {unused} dropped, since this run did not make them"),
        Update::Replace if *unused > 0 => format!("{recorded}; {unused} kept for the tests that did not run"),
        _ => recorded,
    }
}

fn save(path: &Path, fixtures: Vec<(Value, Vec<Value>)>, update: Update) -> Result<RevisedRecording, Diagnostic> {
    // A link is followed, and not replaced.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let _lock = source::lock_for_change(&path)?;
    let revised = recording::revised(&path, fixtures, update)?;
    if revised.added > 0 || update == Update::Afresh {
        source::write_file(&path, &revised.text)?;
    }
    Ok(revised)
}

/// Also gives why some calls could not be recorded.
fn transcribe(calls: &[ForwardedCall], ignored: &Ignored, secrets: &Secrets) -> (Vec<Answers>, Vec<String>) {
    let mut by_request = BTreeMap::new();
    let mut faults = Vec::new();
    let is_built_in = |call: &Call| call.protocol.is_built_in(&call.head);
    for ForwardedCall { mock_state, call } in calls.iter().filter(|forwarded| !is_built_in(&forwarded.call)) {
        match fixture_of(call, ignored, secrets) {
            Err(cause) => faults.push(format!("{} to `{}` cannot be recorded: {cause}", call.headline(), call.service)),
            Ok((when, then)) => {
                let new = || Answers { when: when.clone(), headline: call.headline(), by_test: IndexMap::new() };
                let answers = by_request.entry(value::canonical(&when)).or_insert_with(new);
                // Of the same request with its keys in another order, the one that came first must not decide.
                answers.when = std::cmp::min_by_key(answers.when.take(), when, Value::to_string);
                answers.by_test.entry(Arc::as_ptr(mock_state).addr()).or_default().push(then);
            }
        }
    }
    (by_request.into_values().collect(), faults)
}

fn fixture_of(call: &Call, ignored: &Ignored, secrets: &Secrets) -> Result<(Value, Map), Unrecordable> {
    let outcome = call.outcome.get().ok_or(Unrecordable::Unfinished)?;
    let response = match (&outcome.fault, &outcome.response) {
        (Some(fault), _) => return Err(Unrecordable::Faulty(fault.clone())),
        (None, response) => response.as_ref().ok_or(Unrecordable::Unfinished)?,
    };
    if let Some(cause) = call.protocol.why_unrecordable(response) {
        return Err(Unrecordable::Unplayable(cause));
    }
    let when = recording::when(&call.head, &call.request(), call.protocol.method(), ignored, secrets)?;
    let answer = View::of_response(response, call.protocol.of_response());
    Ok((when, recording::then(&call.head, &answer, call.protocol.method(), secrets)?))
}

impl Answers {
    /// Each test starts a sequence from its beginning, so the longest serves all whose answers began alike.
    fn longest(&self) -> &[Map] {
        let rank = |replies: &&Vec<Map>| {
            (replies.len(), replies.iter().map(|reply| Value::from(reply.clone()).to_string()).collect_vec())
        };
        self.by_test.values().max_by_key(rank).map(Vec::as_slice).unwrap_or_default()
    }

    /// A note, if the longest does not serve all.
    fn conflict(&self, ignored: &Ignored) -> Option<String> {
        let longest = self.longest();
        let begins_alike =
            |replies: &Vec<Map>| replies.iter().zip(longest).all(|(own, kept)| are_alike(own, kept, ignored));
        (!self.by_test.values().all(begins_alike)).then(|| {
            let request = &self.headline;
            format!(
                "tests got different answers to the same {request}, and will all get one's; make their requests differ"
            )
        })
    }

    fn into_sequence(self, ignored: &Ignored) -> (Value, Vec<Value>) {
        let mut replies = self.longest().to_vec();
        while matches!(&replies[..], [.., before, last] if are_alike(before, last, ignored)) {
            replies.pop();
        }
        (self.when, replies.into_iter().map(Value::from).collect())
    }
}

fn are_alike(left: &Map, right: &Map, ignored: &Ignored) -> bool {
    let steady = |reply: &Map| value::canonical(&ignored.strip_response(reply.clone()).into());
    steady(left) == steady(right)
}
