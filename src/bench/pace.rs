//! Decides when each iteration starts.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Notify;

use super::meter::Meter;
use crate::run::{Engine, Iteration, LoadRunner};

pub struct Pace {
    /// The most iterations at once.
    pub concurrency: usize,
    /// Iterations a second. Without it, each starts when another has ended.
    pub rate: Option<f64>,
    /// How far it may fall behind the rate before it gives up.
    pub patience: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum PaceError {
    #[error("the iterations fell {0:?} behind --rate, so no more were started")]
    FellBehind(Duration),
}

/// A phase ends at whichever limit it reaches first.
#[derive(Clone, Copy)]
pub struct PhaseLength {
    pub iterations: Option<u64>,
    pub time: Option<Duration>,
}

#[derive(Clone, Copy)]
struct RateSchedule {
    start: Instant,
    rate: Option<f64>,
    extent: PhaseLength,
}

struct Turn {
    number: u64,
    due: Instant,
}

impl RateSchedule {
    /// `None` for an iteration beyond the end.
    fn due(&self, number: u64, now: Instant) -> Option<Instant> {
        let offset = self.rate.map_or(Ok(now - self.start), |rate| Duration::try_from_secs_f64(number as f64 / rate));
        let PhaseLength { iterations, time } = self.extent;
        let is_within = |offset: &_| iterations.is_none_or(|end| number < end) && time.is_none_or(|end| *offset < end);
        self.start.checked_add(offset.ok().filter(is_within)?)
    }

    /// Rings whenever an iteration falls due, until the sender is dropped.
    ///
    /// The runtime's timers are up to two milliseconds late, which would count as the service's latency.
    fn ring(self, bell: Arc<Notify>) -> mpsc::Sender<()> {
        let (keeper, kept) = mpsc::channel();
        if let Some(rate) = self.rate {
            std::thread::spawn(move || {
                while let now = Instant::now()
                    && let Some(due) = self.due(((now - self.start).as_secs_f64() * rate) as u64 + 1, now)
                    && kept.recv_timeout(due - now) == Err(mpsc::RecvTimeoutError::Timeout)
                {
                    bell.notify_one();
                }
                bell.notify_one();
            });
        }
        keeper
    }
}

impl Pace {
    /// `first` is the number of the first iteration. Fails if it could not hold the rate.
    pub(super) async fn drive(
        &self,
        engine: &Engine<'_>,
        runner: &LoadRunner<'_>,
        extent: PhaseLength,
        first: u64,
        meter: &RefCell<Meter>,
    ) -> Result<(), PaceError> {
        let (schedule, next) = (RateSchedule { start: Instant::now(), rate: self.rate, extent }, Cell::new(0));
        let has_given_up = Cell::new(false);
        let coming = |now: Instant| {
            let due = schedule.due(next.get(), now).filter(|_| runner.can_go_on() && !has_given_up.get())?;
            has_given_up.set(now - due > self.patience);
            Some(due).filter(|_| !has_given_up.get())
        };
        let claim =
            |now| Some(Turn { due: coming(now).filter(|due| *due <= now)?, number: next.replace(next.get() + 1) });
        let work = async |worker: usize, first_turn: Turn| {
            let (mut iteration, mut turn, mut began) = (Iteration::default(), Some(first_turn), Instant::now());
            while let Some(Turn { number, due }) = turn {
                runner.iterate(worker, first + number, &mut iteration).await;
                let ended = Instant::now();
                // The first request was to be sent when the iteration was due.
                iteration.latencies.iter_mut().take(1).for_each(|(_, latency)| *latency += began - due);
                meter.borrow_mut().record(&iteration, ended - due, ended - schedule.start);
                (turn, began) = (claim(ended), ended);
                // An iteration that fails before it sends has not given the others a turn.
                tokio::task::coop::consume_budget().await;
            }
            worker
        };
        let bell = Arc::new(Notify::new());
        let _ringing = schedule.ring(bell.clone());
        // The worker that ended last goes first, so that few copies and connections are in use.
        let (mut idle, mut busy) = (Vec::from_iter((0..self.concurrency).rev()), FuturesUnordered::new());
        loop {
            while let Some(&worker) = idle.last()
                && let Some(turn) = claim(Instant::now())
            {
                idle.pop();
                busy.push(work(worker, turn));
            }
            if busy.is_empty() && coming(Instant::now()).is_none() {
                break;
            }
            tokio::select! {
                Some(worker) = busy.next() => idle.push(worker),
                () = bell.notified() => {}
                () = engine.interrupted(), if busy.is_empty() => {}
            }
        }
        let scheduled = self.rate.and_then(|rate| Duration::try_from_secs_f64(next.get() as f64 / rate).ok());
        meter.borrow_mut().prolong_to(scheduled.unwrap_or_default());
        if has_given_up.get() { Err(PaceError::FellBehind(self.patience)) } else { Ok(()) }
    }
}
