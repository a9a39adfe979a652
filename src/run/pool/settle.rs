//! The one wait for late calls.

use std::time::{Duration, Instant};

use futures_util::future::select_all;

use crate::model::{Event, Test};
use crate::run::engine::Engine;
use crate::run::running::{Admission, RunningEnvironment};

/// How long past `settle` a run waits for services that never fall silent.
const LONGEST_CHATTER: Duration = Duration::from_secs(5);
const SHORTEST_WAIT: Duration = Duration::from_millis(10);

/// Waits until `deadline` has passed and the services of all `copies` have been silent for `settle`.
///
/// If Ctrl-C or the death of a process ends the wait first, it gives that moment.
pub async fn wait(engine: &Engine<'_>, copies: &[&RunningEnvironment], deadline: Option<Instant>) -> Option<Instant> {
    let settle = copies.iter().find(|copy| copy.needs_watching())?.instance.environment.settle;
    engine.emit(Event::Progress("waiting for late calls".to_owned()));
    let deaths = select_all(copies.iter().map(|copy| Box::pin(copy.instance.death())));
    tokio::select! {
        biased;
        _ = deaths => Some(Instant::now()),
        () = engine.interrupted() => Some(Instant::now()),
        () = silence(engine, copies, settle, deadline) => None,
    }
}

/// Waits until `test` may run on `copy`. Stopping a process would prevent the late calls of earlier tests.
pub async fn turn<'a>(engine: &Engine<'_>, copy: &'a RunningEnvironment, test: &Test) -> Option<Admission<'a>> {
    let turn = copy.turn_for(test).await?;
    if turn.is_right() && !copy.instance.services.is_empty() {
        wait(engine, &[copy], copy.instance.router.watched_until()).await;
    }
    Some(turn)
}

async fn silence(engine: &Engine<'_>, copies: &[&RunningEnvironment], settle: Duration, deadline: Option<Instant>) {
    let start = Instant::now();
    let earliest = (start + settle).max(deadline.unwrap_or(start));
    loop {
        let now = Instant::now();
        let last_activity = copies.iter().filter_map(|copy| copy.instance.router.last_activity(now)).max();
        // A caller that still waits is asked about again after a while, even if `settle` is zero.
        let pause = if last_activity == Some(now) { settle.max(SHORTEST_WAIT) } else { settle };
        let silent_at = last_activity.map_or(earliest, |moment| earliest.max(moment + pause));
        if silent_at <= now {
            return;
        }
        if silent_at > earliest + settle + LONGEST_CHATTER {
            let note = "the services never fell silent; list regular calls under the service's `background`";
            return engine.emit(Event::Note(note.to_owned()));
        }
        tokio::time::sleep_until(silent_at.into()).await;
    }
}
