//! Latencies in histograms, whose size does not depend on how many there are.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::model::{Bucket, Latency, StepThroughput, Throughput, TimeSlice};
use crate::run::Iteration;

const MOST_SLICES: usize = 120;

pub struct Meter {
    /// Each with the name of its test and its own.
    steps: Vec<((String, String), Latencies)>,
    pub requests: Latencies,
    pub has_an_answer: bool,
    iterations: Latencies,
    /// Each with its iterations that did not pass. When they get too many, neighbours are merged.
    slices: Vec<(Latencies, u64)>,
    slice: Duration,
    /// Until the end of the last iteration.
    duration: Duration,
}

/// In microseconds. The mean and the extremes are exact.
#[derive(Clone)]
pub struct Latencies {
    histogram: Histogram<u64>,
    sum: u128,
    min: u64,
    max: u64,
}

impl Latencies {
    fn with_digits(digits: u8) -> Self {
        #[expect(clippy::unwrap_used, reason = "it fails only for more than five digits")]
        Self { histogram: Histogram::new(digits).unwrap(), sum: 0, min: u64::MAX, max: 0 }
    }

    fn add(&mut self, latency: Duration) {
        let micros = latency.as_micros() as u64;
        // It grows to fit any value.
        let _ = self.histogram.record(micros);
        self.sum += u128::from(micros);
        self.min = self.min.min(micros);
        self.max = self.max.max(micros);
    }

    fn merge(&mut self, other: &Self) {
        let _ = self.histogram.add(&other.histogram);
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    pub fn percentile(&self, percent: f64) -> u64 {
        self.histogram.value_at_percentile(percent).min(self.max)
    }

    fn throughput(&self, duration: Duration) -> Throughput {
        let count = self.histogram.len();
        let [p50, p90, p99] = [50.0, 90.0, 99.0].map(|percent| self.percentile(percent));
        let avg = self.sum.checked_div(count.into()).unwrap_or_default() as u64;
        let per_second = if count == 0 { 0.0 } else { (count as f64 / duration.as_secs_f64() * 100.0).round() / 100.0 };
        Throughput {
            count,
            per_second,
            latency_us: Latency { avg, min: self.min.min(self.max), max: self.max, p50, p90, p99 },
        }
    }
}

impl Meter {
    pub fn new(steps: Vec<(String, String)>) -> Self {
        Self {
            steps: steps.into_iter().map(|names| (names, Latencies::with_digits(3))).collect(),
            requests: Latencies::with_digits(3),
            has_an_answer: false,
            iterations: Latencies::with_digits(3),
            slices: Vec::new(),
            slice: Duration::from_micros(15_625),
            duration: Duration::ZERO,
        }
    }

    /// The iteration `took` that long, and ended `at` that time from the start.
    pub fn record(&mut self, iteration: &Iteration, took: Duration, at: Duration) {
        self.duration = self.duration.max(at);
        self.iterations.add(took);
        self.has_an_answer |= iteration.has_an_answer;
        while at >= self.slice * MOST_SLICES as u32 {
            self.slice *= 2;
            self.slices = self.slices.chunks(2).map(joined).collect();
        }
        let place = at.div_duration_f64(self.slice) as usize;
        self.slices.resize_with(self.slices.len().max(place + 1), || (Latencies::with_digits(2), 0));
        let (slice, bad) = &mut self.slices[place];
        *bad += u64::from(iteration.is_bad);
        for &(step, latency) in &iteration.latencies {
            let (_, of_step) = &mut self.steps[step];
            of_step.add(latency);
            self.requests.add(latency);
            slice.add(latency);
        }
    }

    /// At a fixed rate, the run lasts to the end of the last iteration's interval, even if the iteration ends sooner.
    pub fn prolong_to(&mut self, duration: Duration) {
        self.duration = self.duration.max(duration);
    }

    pub fn iterations(&self) -> u64 {
        self.iterations.histogram.len()
    }

    pub fn bad(&self) -> u64 {
        self.slices.iter().map(|(_, bad)| bad).sum()
    }

    pub fn duration(&self) -> Duration {
        self.duration
    }

    pub fn iteration_throughput(&self) -> Throughput {
        self.iterations.throughput(self.duration)
    }

    pub fn request_throughput(&self) -> Throughput {
        self.requests.throughput(self.duration)
    }

    pub fn step_throughputs(&self) -> Vec<StepThroughput> {
        let of_step = |((test_name, name), latencies): &((String, String), Latencies)| StepThroughput {
            test_name: test_name.clone(),
            name: name.clone(),
            flow: latencies.throughput(self.duration),
        };
        self.steps.iter().map(of_step).collect()
    }

    /// The bounds are 1, 2, 5, 10 and so on, from the first bucket that has any request to the last.
    pub fn histogram(&self) -> Vec<Bucket> {
        let histogram = &self.requests.histogram;
        let bounds = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let mut buckets = Vec::new();
        let mut below = 0;
        for up_to_us in bounds {
            if below >= histogram.len() {
                break;
            }
            let so_far = histogram.count_between(0, up_to_us);
            if so_far > 0 {
                buckets.push(Bucket { up_to_us, count: so_far - below });
            }
            below = so_far;
        }
        buckets
    }

    pub fn timeline(&self) -> Vec<TimeSlice> {
        // A sliver at the end joins the slice before it, since its own rate would be a spike.
        let count = (self.duration.div_duration_f64(self.slice).round() as usize).max(1).min(self.slices.len());
        let time_slice = |number: usize| {
            let start = self.slice * number as u32;
            let (slices, length) = match number + 1 == count {
                true => (&self.slices[number..], self.duration.saturating_sub(start)),
                false => (&self.slices[number..=number], self.slice),
            };
            let (latencies, bad_iterations) = joined(slices);
            let requests = latencies.throughput(length.max(Duration::from_micros(1)));
            TimeSlice { at_us: start.as_micros() as u64, bad_iterations, requests }
        };
        (0..count).map(time_slice).collect()
    }
}

fn joined(slices: &[(Latencies, u64)]) -> (Latencies, u64) {
    let mut all = Latencies::with_digits(2);
    for (latencies, _) in slices {
        all.merge(latencies);
    }
    (all, slices.iter().map(|(_, bad)| bad).sum())
}
