//! What the baseline of a sweep keeps of a test that has passed.

use std::sync::Arc;

use jiff::Timestamp;

use crate::seam::CallWatch;
use crate::source::Span;
use crate::value::Value;
use std::time::Duration;

pub struct WatchedAttempt {
    pub case: usize,
    /// Late calls still come into it.
    pub watch: Arc<CallWatch>,
    pub steps: Vec<SentStep>,
}

/// One of the test's own steps that has sent something.
#[derive(Clone)]
pub struct SentStep {
    pub number: usize,
    /// Its own operation.
    pub request: String,
    pub name: String,
    pub span: Span,
    /// Its place in the test's `steps`, unless another step holds it.
    pub place: Option<usize>,
    pub sends: usize,
    /// The status of its last answer.
    pub status: Option<String>,
    pub answered: Option<Timestamp>,
    pub took: Duration,
    /// Each with the service that it waits for.
    pub withins: Vec<(String, Duration)>,
}

impl SentStep {
    /// As a condition would have it.
    pub fn status_value(&self) -> Value {
        self.status.as_deref().map_or(Value::Null, |text| text.parse::<i64>().map_or_else(|_| text.into(), Value::from))
    }

    pub fn within_for(&self, service: &str) -> Option<Duration> {
        self.withins.iter().filter(|(id, _)| id == service).map(|(_, within)| *within).max()
    }
}
