//! A running environment: its processes, the listeners at its seams, and the logs of the calls that they see.

mod bidi_stream;
mod call_log;
mod fixtures;
mod instance;
mod listener;
mod matcher;
mod open_call;
pub mod payload;
mod ports;
mod processes;
mod recorder;
mod reply;
mod router;
mod schema_cache;
mod seam;
mod service;
mod tag;

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use call_log::{CallLog, MockState};
pub use fixtures::Fixtures;
use http::{HeaderName, HeaderValue};
pub use instance::Instance;
pub use ports::{address_of, url_in};
pub use recorder::ForwardedCall;
pub use reply::{PreparedReply, prepare, protocol_of};
pub use router::{CallRouter, Owner};
pub use schema_cache::SchemaCache;
pub use service::{Recorded, RunningService, Withheld};
pub use tag::traceparent;

use crate::model::{LogExcerpt, Plan, Recordings};
use crate::net::Client;
use crate::source::Diagnostic;
use crate::template::Layer;

/// Marks a test's own request to a listener, which takes the mark off again.
static OWN_HEADER: HeaderName = HeaderName::from_static("seamtest-own-request");

const WRONG_ON_PURPOSE: HeaderValue = HeaderValue::from_static("breaks-contract");

/// What all the environments of one run share.
pub struct RunResources {
    pub client: Arc<Client>,
    pub schema_cache: SchemaCache,
    interface: IpAddr,
    env_files: Vec<Layer>,
    overrides: Layer,
    recordings: Recordings,
    /// The command that adds to the recordings.
    record_command: String,
    ports: ports::Ports,
    /// The builds that have run, by their process and the place where they are written.
    built: tokio::sync::Mutex<HashSet<(String, String)>>,
    progress: Box<dyn Fn(String)>,
}

/// Why an environment cannot be used.
#[derive(Debug)]
pub struct EnvironmentError {
    pub problem: Diagnostic,
    pub logs: Vec<LogExcerpt>,
}

impl RunResources {
    pub fn new(
        plan: &Plan,
        schema_cache: SchemaCache,
        interface: IpAddr,
        record_command: String,
        progress: impl Fn(String) + 'static,
    ) -> Self {
        Self {
            client: Arc::default(),
            schema_cache,
            interface,
            env_files: plan.env_files.clone(),
            overrides: plan.overrides.clone(),
            recordings: plan.recordings,
            record_command,
            ports: ports::Ports::default(),
            built: tokio::sync::Mutex::default(),
            progress: Box::new(progress),
        }
    }
}

impl From<Diagnostic> for EnvironmentError {
    fn from(problem: Diagnostic) -> Self {
        Self { problem, logs: Vec::new() }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
