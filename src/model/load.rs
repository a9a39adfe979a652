//! What `seamtest bench` found. Times are in microseconds.

use jiff::Timestamp;
use serde::Serialize;

use super::{Counts, Summary, Verdict};

#[derive(Debug, Serialize)]
pub struct LoadReport {
    pub name: String,
    pub status: Verdict,
    pub started_at: Timestamp,
    /// Without the warm-up, like every other figure but `tests` and `causes`.
    pub duration_us: u64,
    pub concurrency: usize,
    /// The iterations a second that were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    pub interrupted: bool,
    pub tests: Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warmup: Option<Warmup>,
    pub iterations: Throughput,
    pub requests: Throughput,
    pub steps: Vec<StepThroughput>,
    pub histogram: Vec<Bucket>,
    pub timeline: Vec<TimeSlice>,
    pub thresholds: Vec<ThresholdResult>,
    /// The most frequent first.
    pub causes: Vec<Cause>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Warmup {
    pub iterations: u64,
    /// Its share of the report's `tests`.
    pub tests: Counts,
}

#[derive(Debug, Serialize)]
pub struct Throughput {
    pub count: u64,
    pub per_second: f64,
    pub latency_us: Latency,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    pub avg: u64,
    pub min: u64,
    pub max: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
}

#[derive(Debug, Serialize)]
pub struct StepThroughput {
    pub test_name: String,
    pub name: String,
    #[serde(flatten)]
    pub flow: Throughput,
}

/// The requests that took longer than the bucket before it allows, and no longer than `up_to_us`.
#[derive(Debug, Serialize)]
pub struct Bucket {
    pub up_to_us: u64,
    pub count: u64,
}

/// One of the equal slices of the time. It has the iterations that ended in it.
#[derive(Debug, Serialize)]
pub struct TimeSlice {
    pub at_us: u64,
    pub bad_iterations: u64,
    pub requests: Throughput,
}

#[derive(Debug, Serialize)]
pub struct ThresholdResult {
    pub threshold: String,
    pub actual: String,
    pub held: bool,
}

/// One way in which things went wrong, with the evidence of the first time.
#[derive(Debug, Serialize)]
pub struct Cause {
    pub count: usize,
    pub status: Verdict,
    /// `None` for what is no single test's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_name: Option<String>,
    pub cause: String,
    pub first: Summary,
}

impl LoadReport {
    pub fn measured_tests(&self) -> Counts {
        let (all, warmup) = (self.tests, self.warmup.map(|warmup| warmup.tests).unwrap_or_default());
        Counts {
            passed: all.passed - warmup.passed,
            failed: all.failed - warmup.failed,
            errors: all.errors - warmup.errors,
            skipped: all.skipped - warmup.skipped,
        }
    }
}

impl Latency {
    pub const NAMES: [&str; 6] = ["avg", "min", "max", "p50", "p90", "p99"];

    pub fn values(self) -> [u64; 6] {
        [self.avg, self.min, self.max, self.p50, self.p90, self.p99]
    }
}

impl Cause {
    pub fn new(test_name: Option<String>, first: Summary) -> Self {
        let status = first.incident_status();
        Self { count: 1, status, test_name, cause: first.cause(), first }
    }
}
