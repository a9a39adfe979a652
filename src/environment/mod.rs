//! A running environment: its processes, the listeners at its seams, and the journals of the calls that they see.

mod call;
mod catalog;
mod choice;
mod conversation;
mod fixtures;
mod instance;
mod journal;
pub mod payload;
mod ports;
mod processes;
mod reply;
mod seam;
mod switchboard;
mod tape;
mod visit;

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use call::{Call, Protocol, Trouble};
pub use catalog::Catalog;
pub use fixtures::Fixtures;
use http::{HeaderName, HeaderValue};
pub use instance::{Instance, Listening};
pub use journal::{Journal, Script};
pub use ports::{address_of, url_in};
pub use reply::{Prepared, prepare, protocol_of};
pub use switchboard::{Owner, Strays, Switchboard, traceparent};
pub use tape::{Recorded, Take, Withheld};

use crate::model::{LogExcerpt, Plan, Recordings};
use crate::protocol::Client;
use crate::source::Diagnostic;
use crate::template::Layer;

/// Marks a test's own request to a listener, which takes the mark off again.
static OWN_HEADER: HeaderName = HeaderName::from_static("seamtest-own-request");

const WRONG_ON_PURPOSE: HeaderValue = HeaderValue::from_static("breaks-contract");

/// What all the environments of one run share.
pub struct Commons {
    pub client: Client,
    pub catalog: Catalog,
    forwarder: Arc<Client>,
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
pub struct Failure {
    pub problem: Diagnostic,
    pub logs: Vec<LogExcerpt>,
}

impl Commons {
    pub fn new(
        plan: &Plan,
        catalog: Catalog,
        interface: IpAddr,
        record_command: String,
        progress: impl Fn(String) + 'static,
    ) -> Self {
        Self {
            client: Client::default(),
            catalog,
            forwarder: Arc::new(Client::for_forwarding()),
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

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self { problem, logs: Vec::new() }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
