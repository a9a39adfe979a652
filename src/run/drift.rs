//! `--check-recordings`: asks each target whether it still answers as it was recorded.

use super::Engine;
use super::record::EvidenceBuilder;
use super::site::RunningEnvironment;
use crate::environment::{Recorded, Withheld};
use crate::mask::{MASK, Secrets, is_credential};
use crate::message::{Response, Unreadable};
use crate::model::{DeviationRecord, DifferenceRecord, Event, Recordings, Summary};
use crate::pattern::{self, Ignored, View};
use crate::report::counted;
use crate::source::shown;
use crate::value::{Map, Path, Value};

pub async fn check(engine: &Engine<'_>, site: &RunningEnvironment) {
    for (service, listening) in site.instance.environment.services.iter().zip(&site.instance.services) {
        let is_due = |path| {
            engine.plan.recordings == Recordings::Check && !engine.recording_writer.borrow().checked.contains_key(path)
        };
        let Some(recording) = service.recording.as_ref().filter(|it| is_due(&it.path)) else { continue };
        let mut secrets = Secrets::from_iter([&engine.recording_writer.borrow().secrets(), &site.secrets]);
        let (mut sent, mut withheld, mut deviations, mut failure) = (0, Vec::new(), Vec::new(), None);
        for recorded in listening.recorded(service).take_while(|_| !engine.is_interrupted()) {
            let Ok(recorded) = recorded.map_err(|reason| withheld.push(reason)) else { continue };
            let (limit, request) =
                (engine.options.request_timeout, format!("{} {}", recorded.head.method, recorded.head.target()));
            let answered = tokio::time::timeout(limit, listening.resend(&recorded)).await;
            let answer = answered.map_or_else(
                |_| Err(format!("no answer within {limit:?}")),
                |it| it.map_err(|fault| fault.to_string()),
            );
            sent += 1;
            match answer.and_then(|answer| changes(&recorded, &answer, &recording.ignored, &mut secrets)) {
                Ok(differences) if differences.is_empty() => {}
                Ok(differences) => deviations.push(DeviationRecord {
                    message: format!("the target now answers {request} differently"),
                    path: Some(differences[0].path.clone()),
                    differences,
                    hints: vec![format!(
                        "if that is right, delete this fixture, and `{}` records it afresh",
                        engine.options.record_command
                    )],
                    ..DeviationRecord::at(format!("{}.drift", service.id.name), &recorded.span)
                }),
                Err(cause) => {
                    failure = Some(recorded.span.error(format!("cannot check {request}: {cause}")));
                    break;
                }
            }
        }
        engine.recording_writer.borrow_mut().checked.insert(recording.path.clone(), sent);
        engine.emit(Event::Note(format!("{}: {}", shown(&recording.path), tally(sent, deviations.len(), &withheld))));
        let recorder = EvidenceBuilder::of_failure(&secrets);
        let deviations = deviations.into_iter().map(|it| recorder.deviation(it)).collect();
        let incident = Summary { deviations, ..failure.map(|it| recorder.failure(it.into())).unwrap_or_default() };
        if incident.verdict().is_bad() {
            engine.emit(Event::Incident(Box::new(incident)));
        }
    }
}

fn tally(sent: usize, drifted: usize, withheld: &[Withheld]) -> String {
    let reasons = [
        (Withheld::Unsafe, "not safe, and without `recheck: true`"),
        (Withheld::Vague, "masked in part, and made by no test"),
    ];
    let counts = reasons.map(|(reason, words)| (withheld.iter().filter(|it| **it == reason).count(), words));
    let unsent =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("; {count} not sent: {words}"));
    format!("{} sent, {drifted} drifted{}", counted(sent, "request"), unsent.collect::<String>())
}

/// Against the nearest of a sequence's replies, since the target may be anywhere in it.
fn changes(
    recorded: &Recorded,
    answer: &Response,
    ignored: &Ignored,
    secrets: &mut Secrets,
) -> Result<Vec<DifferenceRecord>, String> {
    [&recorded.head.headers, &answer.headers].into_iter().for_each(|headers| secrets.learn(headers));
    let parts = |response| {
        let parts = View::of_response(response, recorded.protocol.of_response()).parts(recorded.protocol.method());
        parts.map(|parts| ignored.strip_response(parts)).map_err(Unreadable::into_cause)
    };
    let actual = parts(answer)?;
    let each: Vec<_> = recorded
        .answers
        .iter()
        .map(|reply| Ok(between(parts(reply)?, actual.clone(), secrets)))
        .collect::<Result<_, String>>()?;
    each.into_iter().min_by_key(Vec::len).ok_or_else(|| "its replies cannot be filled".to_owned())
}

/// A header that has been added, or whose value is a credential, is no drift.
fn between(mut recorded: Map, mut actual: Map, secrets: &Secrets) -> Vec<DifferenceRecord> {
    for key in ["headers", "trailers"] {
        let [mut then, mut now] =
            [&mut recorded, &mut actual].map(|parts| parts.remove(key).unwrap_or_else(|| Map::new().into()));
        then.as_object_mut().into_iter().for_each(|named| named.retain(|name, _| !is_credential(name)));
        now.as_object_mut()
            .into_iter()
            .for_each(|named| named.retain(|name, _| then.get(name).is_some() || name == "content-type"));
        recorded.insert(key.to_owned(), then);
        actual.insert(key.to_owned(), now);
    }
    let found = pattern::differences(&recorded.into(), &secrets.value(actual.into()), &Path::default());
    let was_masked =
        |it: &pattern::Difference| it.expected.as_ref().is_some_and(|then| then == MASK) && it.actual.is_some();
    let text = |value: Option<Value>| value.map(|it| it.to_string()).unwrap_or_default();
    let difference = |it: pattern::Difference| {
        let path = it.path.to_string();
        let in_body = [".json", ".messages"].iter().find_map(|root| path.strip_prefix(root));
        DifferenceRecord {
            path: in_body.map_or_else(|| path[1..].to_owned(), |rest| format!("${rest}")),
            expected: text(it.expected),
            actual: text(it.actual),
        }
    };
    found.into_iter().filter(|it| !was_masked(it)).map(difference).collect()
}
