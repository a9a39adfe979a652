//! `--check-recordings`: asks each target whether it still answers as it was recorded.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::environment::{Recorded, RunningService, Withheld};
use crate::mask::{MASK, Secrets, is_credential};
use crate::message::{Response, Unreadable};
use crate::model::{DeviationKind, DeviationRecord, DifferenceRecord, Recordings, Service};
use crate::net::TransportError;
use crate::pattern::{self, Difference, Ignored, View};
use crate::report::counted;
use crate::source::{Diagnostic, shown};
use crate::value::{Map, Path, Value};

pub struct DriftCheck {
    timeout: Duration,
    record_command: String,
    /// The recordings that were checked, each with how many of its requests were sent.
    checked: RefCell<HashMap<PathBuf, usize>>,
}

/// What came of checking one recording. It is not masked.
pub struct Drift {
    /// How many requests were sent, drifted and withheld.
    pub tally: String,
    pub deviations: Vec<DeviationRecord>,
    pub error: Option<Diagnostic>,
}

#[derive(Debug, thiserror::Error)]
enum Unchecked {
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error(transparent)]
    Transport(#[from] TransportError),
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error("its replies cannot be filled")]
    NoReplies,
}

impl DriftCheck {
    pub fn new(timeout: Duration, record_command: String) -> Self {
        Self { timeout, record_command, checked: RefCell::default() }
    }

    /// `None` for a service without a recording, or whose recording has been checked.
    pub async fn check(
        &self,
        service: &Service,
        running: &RunningService,
        secrets: &RefCell<Secrets>,
        is_interrupted: impl Fn() -> bool,
    ) -> Option<Drift> {
        let recording =
            service.recording.as_ref().filter(|recording| !self.checked.borrow().contains_key(&recording.path))?;
        let mut sent = 0;
        let mut withheld = Vec::new();
        let mut deviations = Vec::new();
        let mut error = None;
        for recorded in running.recorded(service).take_while(|_| !is_interrupted()) {
            let recorded = match recorded {
                Ok(recorded) => recorded,
                Err(reason) => {
                    withheld.push(reason);
                    continue;
                }
            };
            sent += 1;
            let request = format!("{} {}", recorded.head.method, recorded.head.target());
            match self.resend(&recorded, running, &recording.ignored, secrets).await {
                Ok(differences) if differences.is_empty() => {}
                Ok(differences) => deviations.push(DeviationRecord {
                    message: format!("the target now answers {request} differently"),
                    path: Some(differences[0].path.clone()),
                    differences,
                    hints: vec![format!(
                        "if that is right, delete this fixture, and `{}` records it afresh",
                        self.record_command
                    )],
                    ..DeviationRecord::at(DeviationKind::Drift, format!("{}.drift", service.id.name), &recorded.span)
                }),
                Err(cause) => {
                    error = Some(recorded.span.error(format!("cannot check {request}: {cause}")));
                    break;
                }
            }
        }
        self.checked.borrow_mut().insert(recording.path.clone(), sent);
        let tally = format!("{}: {}", shown(&recording.path), tally(sent, deviations.len(), &withheld));
        Some(Drift { tally, deviations, error })
    }

    pub fn why_it_checked_nothing(&self, mode: Recordings) -> Option<&'static str> {
        (mode == Recordings::Check && self.checked.borrow().values().all(|sent| *sent == 0))
            .then_some("--check-recordings had no request to send; `recheck: true` allows one that is not safe")
    }

    /// The differences from the nearest of a sequence's replies, since the target may be anywhere in it.
    async fn resend(
        &self,
        recorded: &Recorded,
        running: &RunningService,
        ignored: &Ignored,
        secrets: &RefCell<Secrets>,
    ) -> Result<Vec<DifferenceRecord>, Unchecked> {
        let answer = tokio::time::timeout(self.timeout, running.resend(recorded))
            .await
            .map_err(|_| Unchecked::TimedOut(self.timeout))??;
        let mut secrets = secrets.borrow_mut();
        secrets.learn(&recorded.head.headers);
        secrets.learn(&answer.headers);
        let parts_of = |response: &Response| {
            let parts = View::of_response(response, recorded.endpoint.of_response()).parts();
            parts.map(|parts| ignored.strip_response(parts))
        };
        let actual = parts_of(&answer)?;
        let replies: Vec<Map> = recorded.answers.iter().map(parts_of).collect::<Result<_, _>>()?;
        let differences = replies.into_iter().map(|reply| between(reply, actual.clone(), &secrets));
        differences.min_by_key(Vec::len).ok_or(Unchecked::NoReplies)
    }
}

fn tally(sent: usize, drifted: usize, withheld: &[Withheld]) -> String {
    let reasons = [
        (Withheld::Unsafe, "not safe, and without `recheck: true`"),
        (Withheld::Vague, "masked in part, and made by no test"),
    ];
    let counts = reasons.map(|(reason, words)| (withheld.iter().filter(|&&other| other == reason).count(), words));
    let unsent =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("; {count} not sent: {words}"));
    format!("{} sent, {drifted} drifted{}", counted(sent, "request"), unsent.collect::<String>())
}

/// A header that has been added, or whose value is a credential, is no drift.
fn between(mut recorded: Map, mut actual: Map, secrets: &Secrets) -> Vec<DifferenceRecord> {
    for key in ["headers", "trailers"] {
        let named_in = |parts: &Map| parts.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
        let mut then = named_in(&recorded);
        then.retain(|name, _| !is_credential(name));
        let mut now = named_in(&actual);
        now.retain(|name, _| then.contains_key(name) || name == "content-type");
        recorded.insert(key.to_owned(), then.into());
        actual.insert(key.to_owned(), now.into());
    }
    let found = pattern::differences(&recorded.into(), &secrets.value(actual.into()), &Path::default());
    let was_masked =
        |found: &Difference| found.expected.as_ref().is_some_and(|then| then == MASK) && found.actual.is_some();
    let text = |value: Option<Value>| value.map(|value| value.to_string()).unwrap_or_default();
    let record = |Difference { path, expected, actual }| {
        let path = path.to_string();
        let in_body = [".json", ".messages"].iter().find_map(|root| path.strip_prefix(root));
        DifferenceRecord {
            path: in_body.map_or_else(|| path[1..].to_owned(), |rest| format!("${rest}")),
            expected: text(expected),
            actual: text(actual),
        }
    };
    found.into_iter().filter(|found| !was_masked(found)).map(record).collect()
}
