//! The load mode: paces iterations of a plan, measures them, and holds the figures against thresholds.

mod meter;
mod pace;
mod threshold;

use std::cell::RefCell;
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

/// What the engine told outside the iterations.
#[derive(Default)]
struct EngineNotes {
    progress: String,
    incidents: Vec<Cause>,
    notes: Vec<String>,
}

/// `show` gets a line on the progress, several times a second.
pub async fn run(engine: Engine<'_>, events: &Receiver<Event>, load: &Load, show: impl Fn(String)) -> LoadReport {
    let (engine_notes, meter) = (RefCell::new(EngineNotes::default()), RefCell::new(Meter::new(Vec::new())));
    let measuring = RefCell::new(None::<&str>);
    let watch = async {
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            engine_notes.borrow_mut().take(events);
            show(
                measuring
                    .borrow()
                    .map_or_else(|| engine_notes.borrow().progress.clone(), |it| meter.borrow().progress(it)),
            );
        }
    };
    let work = async {
        let (runner, is_ready) = LoadRunner::start(&engine).await;
        let (mut started_at, mut shortfall) = (Timestamp::now(), None);
        let phases = load.warmup.iter().map(|extent| ("warming up", extent)).chain([("measuring", &load.extent)]);
        for (phase, extent) in phases.filter(|_| is_ready) {
            let first = meter.replace(Meter::new(runner.steps())).iterations();
            (started_at, _) = (Timestamp::now(), measuring.replace(Some(phase)));
            shortfall = shortfall.or(load.pace.drive(&engine, &runner, *extent, first, &meter).await.err());
        }
        measuring.take();
        (runner.finish().await, started_at, shortfall)
    };
    let ((tests, mut causes), started_at, shortfall) =
        tokio::select!(biased; done = work => done, never = watch => never);

    let (mut engine_notes, meter) = (engine_notes.into_inner(), meter.into_inner());
    engine_notes.take(events);
    causes.append(&mut engine_notes.incidents);
    causes.extend(
        shortfall.map(|error| Cause::new(None, Summary { error: Some(error.to_string()), ..Summary::default() })),
    );
    let thresholds: Vec<_> = load.thresholds.iter().map(|threshold| threshold.judge(&meter)).collect();
    let interrupted = engine.is_interrupted();
    let status = match causes.iter().any(|cause| cause.status == Verdict::Error) {
        has_error if has_error || interrupted || meter.iterations() == 0 => Verdict::Error,
        _ if causes.is_empty() && thresholds.iter().all(|threshold| threshold.held) => Verdict::Passed,
        _ => Verdict::Failed,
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
        iterations: meter.iteration_flow(),
        requests: meter.request_flow(),
        steps: meter.step_flows(),
        histogram: meter.histogram(),
        timeline: meter.timeline(),
        thresholds,
        causes,
        notes: engine_notes.notes,
    }
}

impl EngineNotes {
    fn take(&mut self, events: &Receiver<Event>) {
        for event in events.try_iter() {
            match event {
                Event::Progress(what) => self.progress = what,
                Event::Incident(incident) => self.incidents.push(Cause::new(None, *incident)),
                Event::Note(note) => self.notes.push(note),
                _ => {}
            }
        }
    }
}

impl Meter {
    fn progress(&self, phase: &str) -> String {
        let (iterations, requests) = (counted(self.iterations() as usize, "iteration"), self.request_flow());
        let p99 = precise_time(requests.latency_us.p99);
        format!("{phase}: {iterations}, {} not passed, {:.0} requests/s, p99 {p99}", self.bad(), requests.per_second)
    }
}
