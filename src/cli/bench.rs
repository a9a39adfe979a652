use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::invalid_value::InvalidValue;
use super::output::{print_report, say, say_on_stderr};
use super::report_files::{self, ReportKind};
use super::selecting::{Selecting, at_least_one, thread_count};
use super::{CommandResult, Context, Exit, Refusal};
use crate::bench::{self, Load, Pace, PhaseLength, Threshold};
use crate::invocation::{self, Loaded, Options};
use crate::model::Isolation;
use crate::value::duration_in;
use crate::{report, source};

/// Rumour's default, as is the concurrency.
const USUAL_ITERATIONS: u64 = 100;
const USUAL_CONCURRENCY: usize = 10;
/// High, since at a fixed rate an iteration must start whether or not earlier ones have ended.
const CONCURRENCY_AT_A_RATE: usize = 1000;

#[derive(Args)]
#[command(after_help = "One iteration runs all the tests that are selected, in order, with all their checks.\n\
                        Exit codes: 0 passed, 1 a check or a threshold failed, 2 bad usage, 3 error, 130 interrupted.")]
#[command(mut_arg("data", |argument| argument.help("Give each iteration the next row of a CSV or JSON file")))]
pub struct Bench {
    #[command(flatten)]
    selecting: Selecting,
    /// Stop after N iterations [default: 100, unless there is a --duration]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = "Load")]
    iterations: Option<u64>,
    /// Start no iteration after this time
    #[arg(long, value_name = "TIME", value_parser = positive_duration, help_heading = "Load")]
    duration: Option<Duration>,
    /// Run up to N iterations at once [default: 10, or 1000 at a --rate]
    #[arg(short, long, value_name = "N", value_parser = at_least_one(), help_heading = "Load")]
    concurrency: Option<usize>,
    /// Share the iterations, and the calls to mocks and proxies, among N threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = thread_count(), help_heading = "Load")]
    threads: usize,
    /// Start N iterations a second, answered or not; latency counts from when each was due
    #[arg(long, value_name = "N", value_parser = rate, help_heading = "Load")]
    rate: Option<f64>,
    /// Run this long, or this many iterations, before measuring; their checks count
    #[arg(long, value_name = "TIME_OR_N", value_parser = warmup, help_heading = "Load")]
    warmup: Option<PhaseLength>,
    /// How calls are told apart between iterations [default: the environment's]
    #[arg(long, help_heading = "Load")]
    isolation: Option<Isolation>,
    /// Fail unless this holds over all requests, as in 'p99<50ms', 'max<=1s' or 'rps>500'
    #[arg(long = "threshold", value_name = "BOUND", help_heading = "Results")]
    thresholds: Vec<Threshold>,
    /// Print the figures as JSON; the lines for people go to the standard error
    #[arg(long, help_heading = "Results")]
    json: bool,
    /// Write a report with plots over time as one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Results")]
    html: Option<PathBuf>,
}

fn duration(text: &str) -> Result<Duration, InvalidValue> {
    duration_in(text).map_err(|cause| InvalidValue::Duration(cause.to_string()))
}

pub fn positive_duration(text: &str) -> Result<Duration, InvalidValue> {
    let time = duration(text)?;
    if time.is_zero() { Err(InvalidValue::ZeroDuration) } else { Ok(time) }
}

fn rate(text: &str) -> Result<f64, InvalidValue> {
    let rate = text.trim_end_matches("/s").parse().ok();
    rate.filter(|rate| (0.001..=1e7).contains(rate)).ok_or(InvalidValue::Rate)
}

fn warmup(text: &str) -> Result<PhaseLength, InvalidValue> {
    match text.parse() {
        Ok(iterations) => Ok(PhaseLength { iterations: Some(iterations), time: None }),
        Err(_) => Ok(PhaseLength { iterations: None, time: Some(duration(text)?) }),
    }
}

impl Bench {
    pub fn run(&self, context: &Context) -> CommandResult {
        let loaded = context.accept(Loaded::tests(&self.selecting.request(context), &context.settings, true))?;
        let plan = &loaded.selection.plan;
        if let Some(path) = &self.html {
            report_files::make_room(path, ReportKind::Html, plan)?;
        }
        let usual = context.options();
        let has_copies = plan
            .environments(&[])
            .any(|environment| self.isolation.or(environment.isolation) == Some(Isolation::Instance));
        let concurrency = if self.rate.is_some() && !has_copies { CONCURRENCY_AT_A_RATE } else { USUAL_CONCURRENCY };
        let concurrency = self.concurrency.unwrap_or(concurrency);
        let iterations = self.iterations.or(self.duration.is_none().then_some(USUAL_ITERATIONS));
        let load = Load {
            name: plan.identity.name.clone(),
            pace: Pace { concurrency, rate: self.rate, patience: usual.request_timeout },
            warmup: self.warmup,
            extent: PhaseLength { iterations, time: self.duration },
            thresholds: self.thresholds.clone(),
        };
        let options = Options {
            jobs: Some(concurrency),
            threads: self.threads,
            isolation: self.isolation,
            record_command: self.selecting.record_command(),
            ..usual
        };
        let results = invocation::with_engine(loaded, &options, async |engine, events| {
            bench::run(engine, events, &load, report::load::progress(!context.globals.quiet)).await
        });
        let results = results.map_err(Refusal::fault)?;
        let text = report::load::text(&results, context.globals.quiet);
        if self.json {
            say_on_stderr(&text);
            print_report(&report::versioned(&results)).map_err(Refusal::fault)?;
        } else {
            say(&text);
        }
        if let Some(path) = &self.html {
            source::write_file(path, &report::html::load_report(&results)).map_err(Refusal::fault)?;
        }
        Ok(Exit::of(results.status, results.interrupted))
    }
}
