//! The load mode: paces iterations of a plan, measures them, and checks the figures against thresholds.

mod meter;
mod pace;
mod threads;
mod threshold;

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use jiff::Timestamp;
use meter::Meter;
pub use pace::{Pace, PhaseLength};
use pace::{ThreadShare, Turns};
use parking_lot::Mutex;
pub use threshold::Threshold;
use tokio::sync::Barrier;

use crate::model::{Cause, Event, LoadReport, Summary, Verdict, Warmup};
use crate::report::{counted, precise_time};
use crate::run::{Engine, LoadEnvironments, LoadRunner};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub struct Load {
    pub name: String,
    pub pace: Pace,
    pub warmup: Option<PhaseLength>,
    pub extent: PhaseLength,
    pub thresholds: Vec<Threshold>,
}

/// What the engine reported outside the iterations.
#[derive(Default)]
struct EngineNotes {
    progress: String,
    incidents: Vec<Cause>,
    notes: Vec<String>,
}

/// The warm-up, if there is one, and the measurement. All threads go through them together.
struct Phases<'a> {
    load: &'a Load,
    steps: Vec<(String, String)>,
    turns: [OnceLock<Turns>; 2],
    all_threads: Barrier,
    /// The name of the phase that runs, and when the last one began.
    current: Mutex<(Option<&'static str>, Timestamp)>,
    meter: Mutex<Meter>,
}

impl Phases<'_> {
    async fn drive(&self, runner: &LoadRunner<'_>, share: ThreadShare) {
        let Load { pace, warmup, extent, .. } = self.load;
        let phases = warmup.iter().map(|length| ("warming up", length, true)).chain([("measuring", extent, false)]);
        self.all_threads.wait().await;
        for ((name, length, is_warmup), turns) in phases.zip(&self.turns) {
            let turns = turns.get_or_init(|| {
                let previous = std::mem::replace(&mut *self.meter.lock(), Meter::new(self.steps.clone()));
                *self.current.lock() = (Some(name), Timestamp::now());
                pace.turns(*length, previous.iterations(), is_warmup)
            });
            pace.drive(runner, turns, share, &self.meter).await;
            self.all_threads.wait().await;
        }
        self.current.lock().0 = None;
    }
}

/// `show` gets a line on the progress, several times a second.
pub async fn run(engine: Engine<'_>, events: &Receiver<Event>, load: &Load, show: impl Fn(String)) -> LoadReport {
    let engine_notes = RefCell::new(EngineNotes::default());
    let show_progress = |phases: Option<&Phases>| {
        engine_notes.borrow_mut().drain(events);
        let of_phase = phases.and_then(|phases| Some((phases.current.lock().0?, &phases.meter)));
        show(
            of_phase
                .map_or_else(|| engine_notes.borrow().progress.clone(), |(name, meter)| meter.lock().progress(name)),
        );
    };
    let (environments, is_ready) = with_progress(LoadEnvironments::start(&engine), || show_progress(None)).await;
    let copies = environments.copies();
    let threads = if copies.need_one_thread() { 1 } else { engine.threads().min(load.pace.concurrency) };
    if engine.threads() > 1 && copies.need_one_thread() {
        engine_notes
            .borrow_mut()
            .notes
            .push("one thread ran the iterations, since a test stops or starts a process".to_owned());
    }
    let runner = LoadRunner::new(&engine, copies.clone());
    let phases = Phases {
        load,
        steps: runner.steps(),
        turns: Default::default(),
        all_threads: Barrier::new(threads),
        current: Mutex::new((None, Timestamp::now())),
        meter: Mutex::new(Meter::new(Vec::new())),
    };
    let of_thread = async |engine: &Engine, thread| {
        let runner = LoadRunner::new(engine, copies.clone());
        phases.drive(&runner, ThreadShare { thread, threads }).await;
        runner.finish(None).await
    };
    let of_threads = match threads {
        _ if !is_ready => Ok(Vec::new()),
        1 => {
            with_progress(phases.drive(&runner, ThreadShare { thread: 0, threads }), || show_progress(Some(&phases)))
                .await;
            Ok(Vec::new())
        }
        _ => threads::on_each(threads, &engine, of_thread, PROGRESS_INTERVAL, || show_progress(Some(&phases))),
    };
    let mut results = with_progress(runner.finish(Some(&environments)), || show_progress(None)).await;
    let mut error = phases.turns.iter().find_map(|turns| turns.get()?.error()).map(|error| error.to_string());
    match of_threads {
        Ok(of_threads) => of_threads.into_iter().for_each(|of_thread| results.add(of_thread)),
        Err(cause) => error = Some(format!("cannot start the threads: {cause}")),
    }
    let warmup =
        phases.turns[1].get().map(|measured| Warmup { iterations: measured.first(), tests: results.of_warmup });
    let (meter, (_, started_at)) = (phases.meter.into_inner(), phases.current.into_inner());
    drop(copies);
    with_progress(environments.stop(), || show_progress(None)).await;

    let (tests, mut causes) = (results.counts, results.into_causes());
    let mut engine_notes = engine_notes.into_inner();
    engine_notes.drain(events);
    causes.append(&mut engine_notes.incidents);
    causes.extend(error.map(|error| Cause::new(None, Summary { error: Some(error), ..Summary::default() })));
    let thresholds: Vec<_> = load.thresholds.iter().map(|threshold| threshold.judge(&meter)).collect();
    let interrupted = engine.is_interrupted();
    let has_error = causes.iter().any(|cause| cause.status == Verdict::Error);
    let status = if has_error || interrupted || meter.iterations() == 0 {
        Verdict::Error
    } else if causes.is_empty() && thresholds.iter().all(|threshold| threshold.held) {
        Verdict::Passed
    } else {
        Verdict::Failed
    };
    LoadReport {
        name: load.name.clone(),
        status,
        started_at,
        duration_us: meter.duration().as_micros() as u64,
        concurrency: load.pace.concurrency,
        rate: load.pace.rate,
        interrupted,
        tests,
        warmup,
        iterations: meter.iteration_throughput(),
        requests: meter.request_throughput(),
        steps: meter.step_throughputs(),
        histogram: meter.histogram(),
        timeline: meter.timeline(),
        thresholds,
        causes,
        notes: engine_notes.notes,
    }
}

async fn with_progress<T>(work: impl Future<Output = T>, show: impl Fn()) -> T {
    let watch = async {
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            show();
        }
    };
    tokio::select!(biased; done = work => done, never = watch => never)
}

impl EngineNotes {
    fn drain(&mut self, events: &Receiver<Event>) {
        for event in events.try_iter() {
            match event {
                Event::Progress(what) => self.progress = what,
                Event::Incident(incident) => self.incidents.push(Cause::new(None, *incident)),
                Event::Note(note) | Event::Warning(note) => self.notes.push(note),
                _ => {}
            }
        }
    }
}

impl Meter {
    fn progress(&self, phase: &str) -> String {
        let iterations = counted(self.iterations() as usize, "iteration");
        let requests = self.request_throughput();
        let p99 = precise_time(requests.latency_us.p99);
        format!("{phase}: {iterations}, {} not passed, {:.0} requests/s, p99 {p99}", self.bad(), requests.per_second)
    }
}
