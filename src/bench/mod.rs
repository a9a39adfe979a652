//! The load mode: paces iterations of a plan, measures them, and checks the figures against thresholds.

mod meter;
mod pace;
mod threshold;

use std::cell::{Cell, RefCell};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use jiff::Timestamp;
use meter::Meter;
pub use pace::{Pace, PhaseLength};
pub use threshold::Threshold;

use crate::model::{Cause, Event, LoadReport, Summary, Verdict};
use crate::report::{counted, precise_time};
use crate::run::{Engine, LoadRunner};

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

/// `show` gets a line on the progress, several times a second.
pub async fn run(engine: Engine<'_>, events: &Receiver<Event>, load: &Load, show: impl Fn(String)) -> LoadReport {
    let engine_notes = RefCell::new(EngineNotes::default());
    let meter = RefCell::new(Meter::new(Vec::new()));
    let current_phase = Cell::new(None::<&str>);
    let watch = async {
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            engine_notes.borrow_mut().drain(events);
            let progress = match current_phase.get() {
                Some(phase) => meter.borrow().progress(phase),
                None => engine_notes.borrow().progress.clone(),
            };
            show(progress);
        }
    };
    let work = async {
        let (runner, is_ready) = LoadRunner::start(&engine).await;
        let mut started_at = Timestamp::now();
        let mut pace_error = None;
        let phases = load.warmup.iter().map(|length| ("warming up", length)).chain([("measuring", &load.extent)]);
        if is_ready {
            for (phase, length) in phases {
                let previous = meter.replace(Meter::new(runner.steps()));
                started_at = Timestamp::now();
                current_phase.set(Some(phase));
                let paced = load.pace.drive(&engine, &runner, *length, previous.iterations(), &meter).await;
                pace_error = pace_error.or(paced.err());
            }
        }
        current_phase.set(None);
        let results = runner.finish().await;
        (results, started_at, pace_error)
    };
    let ((tests, mut causes), started_at, pace_error) =
        tokio::select!(biased; done = work => done, never = watch => never);

    let meter = meter.into_inner();
    let mut engine_notes = engine_notes.into_inner();
    engine_notes.drain(events);
    causes.append(&mut engine_notes.incidents);
    if let Some(error) = pace_error {
        causes.push(Cause::new(None, Summary { error: Some(error.to_string()), ..Summary::default() }));
    }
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
