//! Turns the calls that were forwarded into recordings, once the run has ended and all its secrets are known.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::Engine;
use super::site::RunningEnvironment;
use crate::environment::ForwardedCall;
use crate::files::recording::{self, RevisedRecording};
use crate::mask::Secrets;
use crate::model::{Call, Event, Protocol, Recordings, Summary};
use crate::pattern::{Ignored, View};
use crate::report::counted;
use crate::source::{self, Diagnostic, shown};
use crate::value::{self, Map, Value};

#[derive(Default)]
pub struct RecordingWriter {
    takes: IndexMap<PathBuf, (Arc<Ignored>, Vec<ForwardedCall>)>,
    secrets: HashSet<Secrets>,
    /// The recordings that were checked for drift, each with how many of its requests were sent.
    pub checked: IndexMap<PathBuf, usize>,
}

/// What one request got in each test, in order.
struct Answers {
    when: Value,
    headline: String,
    by_test: IndexMap<usize, Vec<Map>>,
}

impl RecordingWriter {
    pub fn hide(&mut self, secrets: &Secrets) {
        self.secrets.insert(secrets.clone());
    }

    pub fn secrets(&self) -> Secrets {
        self.secrets.iter().collect()
    }

    pub fn collect(&mut self, site: &RunningEnvironment) {
        for (service, listening) in site.instance.environment.services.iter().zip(&site.instance.services) {
            if let Some(recording) = &service.recording {
                self.hide(&site.secrets);
                let known = self.takes.entry(recording.path.clone());
                known.or_insert_with(|| (recording.ignored.clone(), Vec::new())).1.extend(listening.forwarded_calls());
            }
        }
    }

    /// Only a run that `is_whole` writes a recording afresh, since a part of one would lose fixtures.
    pub fn finish(self, engine: &Engine, is_whole: bool) {
        let (mode, mut secrets) = (engine.plan.recordings, self.secrets());
        let fail = |error| engine.emit(Event::Incident(Box::new(Summary { error: Some(error), ..Summary::default() })));
        if mode == Recordings::Check && is_whole && self.checked.values().all(|sent| *sent == 0) {
            fail("--check-recordings had no request to send; `recheck: true` allows one that is not safe".to_owned());
        }
        for ForwardedCall { call, .. } in self.takes.values().flat_map(|(_, takes)| takes) {
            [&call.head.headers]
                .into_iter()
                .chain(call.response().map(|it| &it.headers))
                .for_each(|it| secrets.learn(it));
        }
        for (path, (ignored, takes)) in self.takes.iter().filter(|_| mode.are_written()) {
            let (answers, faults) = transcribe(takes, ignored, &secrets);
            let note = |note: String| engine.emit(Event::Note(secrets.text(format!("{}: {note}", shown(path)))));
            faults.iter().unique().take(5).for_each(|fault| fail(secrets.text(fault)));
            if mode == Recordings::Rewrite && !(is_whole && faults.is_empty()) {
                note("left as it was, since not every test passed and every call was recorded".to_owned());
                continue;
            }
            let fixtures = answers.into_iter().map(|answers| answers.into_sequence(ignored, note)).collect();
            match save(path, fixtures, mode == Recordings::Rewrite) {
                Ok(RevisedRecording { added, dropped: 0, .. }) => {
                    note(format!("{} recorded", counted(added, "fixture")))
                }
                Ok(RevisedRecording { added, dropped, .. }) => note(format!(
                    "{} recorded; {dropped} dropped, since this run did not make them",
                    counted(added, "fixture")
                )),
                Err(problem) => fail(secrets.text(format!("cannot record into {}: {problem}", shown(path)))),
            }
        }
    }
}

fn save(
    path: &std::path::Path,
    fixtures: Vec<(Value, Vec<Value>)>,
    afresh: bool,
) -> Result<RevisedRecording, Diagnostic> {
    // A link is followed, and not replaced.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let _lock = source::lock_for_change(&path)?;
    let revision = recording::revised(&path, fixtures, afresh)?;
    if revision.added > 0 || afresh {
        source::write_file(&path, &revision.text)?;
    }
    Ok(revision)
}

/// Also gives why some calls could not be recorded.
fn transcribe(takes: &[ForwardedCall], ignored: &Ignored, secrets: &Secrets) -> (Vec<Answers>, Vec<String>) {
    let (mut by_request, mut faults) = (BTreeMap::new(), Vec::new());
    // A replay answers health checks and reflection by itself.
    let is_built_in =
        |call: &Call| matches!(call.protocol, Protocol::Grpc(None)) && call.head.raw_path().starts_with("/grpc.");
    for ForwardedCall { mock_state, call } in takes.iter().filter(|take| !is_built_in(&take.call)) {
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

fn fixture_of(call: &Call, ignored: &Ignored, secrets: &Secrets) -> Result<(Value, Map), String> {
    let outcome = call.outcome.get().ok_or("it had not ended")?;
    let response = match (&outcome.fault, &outcome.response, &call.protocol) {
        (Some(fault), ..) => return Err(fault.clone()),
        (.., Protocol::Grpc(None)) => return Err("the proto does not have this method".to_owned()),
        (_, Some(response), _) if response.status != crate::message::Status::Http(101) => response,
        _ => return Err("it got no ordinary answer".to_owned()),
    };
    let when = recording::when(&call.head, &call.request(), call.protocol.method(), ignored, secrets)
        .map_err(|cause| cause.to_string())?;
    Ok((
        when,
        recording::then(&View::of_response(response, call.protocol.of_response()), call.protocol.method(), secrets)
            .map_err(|cause| cause.to_string())?,
    ))
}

impl Answers {
    /// Each test starts a sequence from its beginning, so the longest serves all whose answers began alike.
    fn into_sequence(self, ignored: &Ignored, note: impl Fn(String)) -> (Value, Vec<Value>) {
        let steady = |reply: &Map| value::canonical(&ignored.strip_response(reply.clone()).into());
        let rank = |replies: &&Vec<Map>| {
            (replies.len(), replies.iter().map(|it| Value::from(it.clone()).to_string()).collect_vec())
        };
        let mut longest = self.by_test.values().max_by_key(rank).cloned().unwrap_or_default();
        if !self
            .by_test
            .values()
            .all(|replies| replies.iter().map(steady).eq(longest.iter().map(steady).take(replies.len())))
        {
            note(format!(
                "tests got different answers to the same {}, and will all get one's; make their requests differ",
                self.headline
            ));
        }
        while matches!(&longest[..], [.., before, last] if steady(before) == steady(last)) {
            longest.pop();
        }
        (self.when, longest.into_iter().map(Value::from).collect())
    }
}
