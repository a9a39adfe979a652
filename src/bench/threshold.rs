//! A bound on a figure over all requests, such as `p99<50ms` or `rps>=1000`.

use std::cmp::Ordering;
use std::str::FromStr;

use super::meter::Meter;
use crate::model::{Latency, ThresholdResult};
use crate::report::precise_time;
use crate::value::{DurationError, duration_in};

type Holds = fn(Ordering) -> bool;

#[derive(Clone)]
pub struct Threshold {
    written: String,
    figure: Figure,
    holds: Holds,
    /// In microseconds, or in requests a second.
    bound: f64,
}

#[derive(Clone, Copy)]
enum Figure {
    Rate,
    Percentile(f64),
    /// Its place in [`Latency::NAMES`].
    Named(usize),
}

#[derive(Debug, thiserror::Error)]
pub enum ThresholdError {
    #[error("write it like 'p99<50ms' or 'rps>1000', in quotes")]
    NoOperator,
    #[error("`{0}` is not a figure; use avg, min, max, rps or a percentile such as p99.9")]
    UnknownFigure(String),
    #[error("`{0}` is not a number")]
    NotANumber(String),
    #[error(transparent)]
    NotADuration(#[from] DurationError),
}

impl FromStr for Threshold {
    type Err = ThresholdError;

    fn from_str(text: &str) -> Result<Self, ThresholdError> {
        let operators: [(_, Holds); 4] =
            [("<=", Ordering::is_le), (">=", Ordering::is_ge), ("<", Ordering::is_lt), (">", Ordering::is_gt)];
        let split = operators.into_iter().find_map(|(sign, holds)| Some((text.split_once(sign)?, holds)));
        let ((name, bound), holds) = split.ok_or(ThresholdError::NoOperator)?;
        let name = name.trim().to_lowercase();
        let bound = bound.trim();
        let percent = name
            .strip_prefix('p')
            .and_then(|digits| digits.parse().ok())
            .filter(|percent| (0.0..=100.0).contains(percent));
        let figure = match (Latency::NAMES.iter().position(|known| *known == name), percent) {
            (Some(place), _) => Figure::Named(place),
            (_, Some(percent)) => Figure::Percentile(percent),
            _ if name == "rps" => Figure::Rate,
            _ => return Err(ThresholdError::UnknownFigure(name)),
        };
        let bound = match figure {
            Figure::Rate => {
                let rate = bound.parse::<f64>().ok().filter(|rate| rate.is_finite());
                rate.ok_or_else(|| ThresholdError::NotANumber(bound.to_owned()))?
            }
            _ => duration_in(bound)?.as_nanos() as f64 / 1000.0,
        };
        Ok(Self { written: text.to_owned(), figure, holds, bound })
    }
}

impl Threshold {
    /// With no answer to look at, it does not hold.
    pub(super) fn judge(&self, meter: &Meter) -> ThresholdResult {
        let requests = meter.request_throughput();
        let time = |micros| (micros as f64, precise_time(micros));
        let (value, actual) = match self.figure {
            _ if requests.count == 0 => (f64::NAN, "no request".to_owned()),
            _ if !meter.has_an_answer => (f64::NAN, "no request was answered".to_owned()),
            Figure::Rate => (requests.per_second, requests.per_second.to_string()),
            Figure::Percentile(percent) => time(meter.requests.percentile(percent)),
            Figure::Named(place) => time(requests.latency_us.values()[place]),
        };
        let held = value.partial_cmp(&self.bound).is_some_and(self.holds);
        ThresholdResult { threshold: self.written.clone(), actual, held }
    }
}
