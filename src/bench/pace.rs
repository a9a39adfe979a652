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
    length: PhaseLength,
}

struct Turn {
    number: u64,
    due: Instant,
}

/// Hands each iteration to a worker once it is due.
struct Turns<'a, 'engine> {
    schedule: RateSchedule,
    runner: &'a LoadRunner<'engine>,
    patience: Duration,
    next: Cell<u64>,
    has_given_up: Cell<bool>,
}

impl Turns<'_, '_> {
    /// `None` when no more iterations are to start. Gives up if the next is later than the patience allows.
    fn next_due(&self, now: Instant) -> Option<Instant> {
        let due = self.schedule.due(self.next.get(), now)?;
        if !self.runner.can_go_on() || self.has_given_up.get() {
            return None;
        }
        if now - due > self.patience {
            self.has_given_up.set(true);
            return None;
        }
        Some(due)
    }

    fn claim(&self, now: Instant) -> Option<Turn> {
        let due = self.next_due(now).filter(|due| *due <= now)?;
        let number = self.next.get();
        self.next.set(number + 1);
        Some(Turn { number, due })
    }
}

impl RateSchedule {
    /// `None` for an iteration beyond the end.
    fn due(&self, number: u64, now: Instant) -> Option<Instant> {
        let offset = self.rate.map_or(Ok(now - self.start), |rate| Duration::try_from_secs_f64(number as f64 / rate));
        let PhaseLength { iterations, time } = self.length;
        let is_within = |offset: &_| iterations.is_none_or(|end| number < end) && time.is_none_or(|end| *offset < end);
        self.start.checked_add(offset.ok().filter(is_within)?)
    }

    /// Starts a thread that notifies whenever an iteration falls due, until the sender is dropped.
    ///
    /// The runtime's timers are up to two milliseconds late, which would count as the service's latency.
    fn start_timer(self, wakeup: Arc<Notify>) -> mpsc::Sender<()> {
        let (sender, receiver) = mpsc::channel();
        if let Some(rate) = self.rate {
            std::thread::spawn(move || {
                while let now = Instant::now()
                    && let Some(due) = self.due(((now - self.start).as_secs_f64() * rate) as u64 + 1, now)
                    && receiver.recv_timeout(due - now) == Err(mpsc::RecvTimeoutError::Timeout)
                {
                    wakeup.notify_one();
                }
                wakeup.notify_one();
            });
        }
        sender
    }
}

impl Pace {
    /// `first` is the number of the first iteration. Fails if it could not hold the rate.
    pub(super) async fn drive(
        &self,
        engine: &Engine<'_>,
        runner: &LoadRunner<'_>,
        length: PhaseLength,
        first: u64,
        meter: &RefCell<Meter>,
    ) -> Result<(), PaceError> {
        let schedule = RateSchedule { start: Instant::now(), rate: self.rate, length };
        let turns =
            Turns { schedule, runner, patience: self.patience, next: Cell::new(0), has_given_up: Cell::new(false) };
        let work = async |worker: usize, first_turn: Turn| {
            let mut iteration = Iteration::default();
            let mut turn = Some(first_turn);
            let mut began = Instant::now();
            while let Some(Turn { number, due }) = turn {
                runner.iterate(worker, first + number, &mut iteration).await;
                let ended = Instant::now();
                // The first request was to be sent when the iteration was due.
                if let Some((_, latency)) = iteration.latencies.first_mut() {
                    *latency += began - due;
                }
                meter.borrow_mut().record(&iteration, ended - due, ended - schedule.start);
                turn = turns.claim(ended);
                began = ended;
                // An iteration that fails before it sends has never yielded to the other workers.
                tokio::task::coop::consume_budget().await;
            }
            worker
        };
        let wakeup = Arc::new(Notify::new());
        let _timer = schedule.start_timer(wakeup.clone());
        // The worker that ended last goes first, so that few copies and connections are in use.
        let mut idle = Vec::from_iter((0..self.concurrency).rev());
        let mut busy = FuturesUnordered::new();
        loop {
            while let Some(&worker) = idle.last()
                && let Some(turn) = turns.claim(Instant::now())
            {
                idle.pop();
                busy.push(work(worker, turn));
            }
            if busy.is_empty() && turns.next_due(Instant::now()).is_none() {
                break;
            }
            tokio::select! {
                Some(worker) = busy.next() => idle.push(worker),
                () = wakeup.notified() => {}
                () = engine.interrupted(), if busy.is_empty() => {}
            }
        }
        let scheduled = self.rate.and_then(|rate| Duration::try_from_secs_f64(turns.next.get() as f64 / rate).ok());
        meter.borrow_mut().prolong_to(scheduled.unwrap_or_default());
        if turns.has_given_up.get() { Err(PaceError::FellBehind(self.patience)) } else { Ok(()) }
    }
}
