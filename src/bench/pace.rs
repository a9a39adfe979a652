//! Decides when each iteration starts.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::meter::Meter;
use crate::run::{Iteration, LoadRunner};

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

/// Hands each iteration of one phase to a worker, on any thread, once it is due.
pub(super) struct Turns {
    schedule: RateSchedule,
    patience: Duration,
    /// The number of the phase's first iteration.
    first: u64,
    is_warmup: bool,
    next: AtomicU64,
    has_given_up: AtomicBool,
}

/// The workers of one thread are those whose number leaves `thread` when it is divided by `threads`.
#[derive(Clone, Copy)]
pub(super) struct ThreadShare {
    pub thread: usize,
    pub threads: usize,
}

impl Turns {
    /// `None` when no more iterations are to start. Gives up if the next is later than the patience allows.
    fn next_turn(&self, now: Instant, runner: &LoadRunner) -> Option<Turn> {
        let number = self.next.load(Relaxed);
        let due = self.schedule.due(number, now)?;
        if !runner.can_go_on() || self.has_given_up.load(Relaxed) {
            return None;
        }
        if now - due > self.patience {
            self.has_given_up.store(true, Relaxed);
            return None;
        }
        Some(Turn { number, due })
    }

    fn claim(&self, now: Instant, runner: &LoadRunner) -> Option<Turn> {
        std::iter::from_fn(|| self.next_turn(now, runner).filter(|turn| turn.due <= now))
            .find(|turn| self.next.compare_exchange(turn.number, turn.number + 1, Relaxed, Relaxed).is_ok())
    }

    pub fn first(&self) -> u64 {
        self.first
    }

    /// Why the rate could not be held.
    pub fn error(&self) -> Option<PaceError> {
        self.has_given_up.load(Relaxed).then_some(PaceError::FellBehind(self.patience))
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
    /// They are due from now on. `first` is the number of the first iteration.
    pub(super) fn turns(&self, length: PhaseLength, first: u64, is_warmup: bool) -> Turns {
        let schedule = RateSchedule { start: Instant::now(), rate: self.rate, length };
        Turns { schedule, patience: self.patience, first, is_warmup, next: 0.into(), has_given_up: false.into() }
    }

    pub(super) async fn drive(&self, runner: &LoadRunner<'_>, turns: &Turns, share: ThreadShare, meter: &Mutex<Meter>) {
        let Turns { schedule, first, is_warmup, .. } = *turns;
        let work = async |worker: usize, first_turn: Turn| {
            let mut iteration = Iteration::default();
            let mut turn = Some(first_turn);
            let mut began = Instant::now();
            while let Some(Turn { number, due }) = turn {
                runner.iterate(worker, first + number, is_warmup, &mut iteration).await;
                let ended = Instant::now();
                // The first request was to be sent when the iteration was due.
                if let Some((_, latency)) = iteration.latencies.first_mut() {
                    *latency += began - due;
                }
                meter.lock().record(&iteration, ended - due, ended - schedule.start);
                // All answers that have come are judged first, and the next requests then go out in a row. The system wakes the
                // service once for those, and each wake costs about as much as an iteration.
                tokio::task::yield_now().await;
                began = Instant::now();
                turn = turns.claim(began, runner);
            }
            worker
        };
        let wakeup = Arc::new(Notify::new());
        let _timer = schedule.start_timer(wakeup.clone());
        // The worker that ended last goes first, so that few copies and connections are in use.
        let mut idle = Vec::from_iter((share.thread..self.concurrency).step_by(share.threads).rev());
        let mut busy = FuturesUnordered::new();
        loop {
            while let Some(&worker) = idle.last()
                && let Some(turn) = turns.claim(Instant::now(), runner)
            {
                idle.pop();
                busy.push(work(worker, turn));
            }
            if busy.is_empty() && turns.next_turn(Instant::now(), runner).is_none() {
                break;
            }
            tokio::select! {
                Some(worker) = busy.next() => idle.push(worker),
                () = wakeup.notified() => {}
                () = runner.interrupted(), if busy.is_empty() => {}
            }
        }
        let scheduled =
            self.rate.and_then(|rate| Duration::try_from_secs_f64(turns.next.load(Relaxed) as f64 / rate).ok());
        meter.lock().prolong_to(scheduled.unwrap_or_default());
    }
}
