//! A running environment: its processes, and the listeners at its seams.

mod instance;
mod ports;
mod processes;
mod proxy_settings;
mod service;

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;

pub use instance::Instance;
pub use processes::RunningProcess;
pub use service::{Recorded, RunningService, Withheld};

use crate::drivers::SchemaCache;
use crate::model::{LogExcerpt, Plan, Recordings};
use crate::net::Client;
use crate::source::Diagnostic;
use crate::template::Layer;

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
