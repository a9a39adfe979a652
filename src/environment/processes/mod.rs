//! Builds and starts an environment's processes, and waits until they are ready.

mod readiness;

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use parking_lot::Mutex;
use tokio::sync::watch;
use url::Url;

use super::ports::{self, ReservedPorts};
use super::proxy_settings::ProxySettings;
use super::{EnvironmentError, RunResources};
use crate::drivers::payload;
use crate::limits;
use crate::model::{CommandLine, Launch, LogExcerpt, Probe, Process, StopSignal};
use crate::process::{self, Child, Command, Log};
use crate::source::{Diagnostic, Span};
use crate::template::Scope;

/// Of a process that tests start again and again.
const KEPT_LOGS: usize = 4;
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const LOG_LINES: usize = 30;
const PAUSE_IN_PRINTING: Duration = Duration::from_millis(100);
const LONGEST_PRINTING: Duration = Duration::from_millis(500);

pub struct RunningProcess {
    pub spec: Process,
    pub urls: Vec<Url>,
    pub headers: HeaderMap,
    state: watch::Sender<State>,
    held: Mutex<Vec<tokio::net::TcpListener>>,
    stop: Option<Command>,
    proxy: Option<Arc<ProxySettings>>,
}

#[derive(Default)]
struct State {
    /// `None` before its start, and for one that somebody else runs.
    child: Option<Arc<Child>>,
    /// Whether a step has stopped it, so that its end is no death.
    is_stopped: bool,
    is_ready: bool,
    /// Of its last starts, each with how much the earlier ones had printed.
    logs: Vec<(usize, Log)>,
}

#[derive(Debug, thiserror::Error)]
#[error("the `stop` command of `{0}` failed, so it may still be running")]
pub struct StopFailed(String);

impl RunningProcess {
    pub(super) fn new(
        spec: &Process,
        reserved: ReservedPorts,
        proxy: Option<Arc<ProxySettings>>,
        scope: &Scope,
    ) -> Result<Self, Diagnostic> {
        let stop = spec.launch.as_ref().and_then(|launch| Some(command(launch, launch.stop.as_ref()?, scope)));
        Ok(Self {
            spec: spec.clone(),
            urls: reserved.urls.into_iter().map(|(_, url)| url).collect(),
            headers: payload::headers(&spec.headers, scope, &spec.id.span)?,
            state: watch::Sender::default(),
            held: reserved.held.into(),
            stop: stop.transpose()?,
            proxy,
        })
    }

    pub(super) async fn build(&self, scope: &Scope, resources: &RunResources) -> Result<(), EnvironmentError> {
        let Some((launch, line)) = self.spec.launch.as_ref().and_then(|launch| Some((launch, launch.build.as_ref()?)))
        else {
            return Ok(());
        };
        let build = command(launch, line, scope)?;
        // Held to the end, so that another copy of the environment waits for this build.
        let mut built = resources.built.lock().await;
        if !built.insert((self.spec.id.name.clone(), line.span().to_string())) {
            return Ok(());
        }
        (resources.progress)(format!("building {}", self.spec.id.name));
        let child = start(&build, line.span())?;
        match process::exit_code(child.exited().await) {
            0 => Ok(()),
            code => {
                built.clear();
                Err(self.failure(
                    line.span().error(format!("the build of `{}` exited with {code}", self.spec.id.name)),
                    Some(&child),
                ))
            }
        }
    }

    pub(super) async fn start(&self, scope: &Scope, resources: &RunResources) -> Result<(), EnvironmentError> {
        let id = &self.spec.id;
        (resources.progress)(format!("waiting for {}", id.name));
        self.held.lock().clear();
        if let Some(launch) = &self.spec.launch {
            let mut command = command(launch, &launch.command, scope)?;
            if let Some(proxy) = &self.proxy {
                proxy.add_to(&mut command);
            }
            let child = start(&command, launch.command.span())?;
            let printed = self.log_position();
            self.state.send_modify(|state| {
                state.logs.drain(..state.logs.len().saturating_sub(KEPT_LOGS - 1));
                state.logs.push((printed, child.log.clone()));
                state.child = Some(Arc::new(child));
                state.is_stopped = false;
                state.is_ready = false;
            });
        }
        let limit = self.spec.ready_timeout.fill(scope)?;
        let mut obstacle = "it did not answer".to_owned();
        tokio::select! {
            biased;
            failure = self.death() => return Err(failure),
            ready = self.readiness(scope, resources, &mut obstacle) => {
                ready?;
                self.state.send_modify(|state| state.is_ready = true);
                return Ok(());
            }
            () = tokio::time::sleep(limit) => {}
        }
        let problem = id.span.error(format!("`{}` was not ready within {limit:?}: {obstacle}", id.name));
        let help = match self.spec.ready {
            Probe::Port | Probe::Get(_) | Probe::GrpcHealth
                if self.spec.launch.is_some() && ports::connect(&self.urls[0]).await.is_err() =>
            {
                format!("tell it to listen on {{{{{}.port}}}}, or say under `ready` how to know", id.name)
            }
            _ => "change `ready`, or give it a longer `timeout`".to_owned(),
        };
        Err(self.failure(problem.help(help), self.child().as_deref()))
    }

    pub(super) fn is_dead(&self) -> bool {
        // With `stop`, the command may only set off something that runs elsewhere, such as a container.
        let may_end = matches!(self.spec.ready, Probe::Exit) || self.stop.is_some();
        let State { child, is_stopped, .. } = &*self.state.borrow();
        !is_stopped && child.as_deref().and_then(Child::status).is_some_and(|status| !(status.success() && may_end))
    }

    /// Never ready for a process that lives, or that ends as it should.
    pub(super) async fn death(&self) -> EnvironmentError {
        let mut changes = self.state.subscribe();
        loop {
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                death = self.death_of_current_child() => return death,
            }
        }
    }

    async fn death_of_current_child(&self) -> EnvironmentError {
        let Some(child) = self.child() else { return std::future::pending().await };
        let status = child.exited().await;
        if !self.is_dead() {
            return std::future::pending().await;
        }
        self.failure(
            self.spec.id.span.error(format!("the process `{}` {}", self.spec.id.name, process::ending(status))),
            Some(&child),
        )
    }

    /// For a step. It ends once the process is gone. One that has died already stays a death.
    pub(super) async fn stop_on_purpose(&self, signal: StopSignal) -> Result<(), Diagnostic> {
        let Some(child) = self.child().filter(|_| !self.is_dead() && !self.state.borrow().is_stopped) else {
            return Ok(());
        };
        self.state.send_modify(|state| state.is_stopped = true);
        match signal {
            StopSignal::Term => self.stop_child(&child).await.map_err(Diagnostic::error)?,
            StopSignal::Kill => child.kill().await,
        }
        if child.log.is_held_open() {
            let message = format!("`{}` was stopped, but a process that it started still runs", self.spec.id.name);
            return Err(Diagnostic::error(message).help("keep it in the foreground, or give it a `stop` command"));
        }
        let still_there = |_| {
            let place = payload::address_of(&self.urls[0]);
            Diagnostic::error(format!("`{}` was stopped, but something still answers at {place}", self.spec.id.name))
                .help("a process that runs elsewhere, as in a container, needs `stop`, and takes no `signal`")
        };
        tokio::time::timeout(limits::STOP_TIMEOUT.duration(), self.port_closed()).await.map_err(still_there)
    }

    /// For a step. One that runs and is ready is left alone, and one that is ready by its exit runs again.
    pub(super) async fn start_again(&self, scope: &Scope, resources: &RunResources) -> Result<(), EnvironmentError> {
        if self.is_dead() || !self.is_down() && !matches!(self.spec.ready, Probe::Exit) {
            return Ok(());
        }
        // A time limit may have cut its stop or its last start short.
        self.state.send_modify(|state| state.is_stopped = true);
        if let Some(child) = self.child() {
            child.kill().await;
        }
        self.start(scope, resources).await
    }

    /// For one that has died, or is too busy to answer a signal.
    pub(super) async fn restart(&self, scope: &Scope, resources: &RunResources) -> Result<(), EnvironmentError> {
        let Some(child) = self.child() else { return Ok(()) };
        self.state.send_modify(|state| state.is_stopped = true);
        if self.stop.is_some() {
            // If it fails, so does the start, which says why.
            let _ = self.stop_child(&child).await;
        }
        child.kill().await;
        self.start(scope, resources).await
    }

    /// Whether it is meant to be running now.
    pub(super) fn is_serving(&self) -> bool {
        !self.is_down() && !matches!(self.spec.ready, Probe::Exit)
    }

    /// Whether a step has stopped it, and it has not become ready since.
    pub(super) fn is_down(&self) -> bool {
        let state = self.state.borrow();
        state.is_stopped || !state.is_ready
    }

    pub(super) fn child(&self) -> Option<Arc<Child>> {
        self.state.borrow().child.clone()
    }

    /// Ends with the cause if its `stop` command fails.
    pub(super) async fn stop(&self) -> Result<(), StopFailed> {
        let Some(child) = self.child() else { return Ok(()) };
        let result = self.stop_child(&child).await;
        // A `stop` command that a step has run already may fail the second time.
        if self.state.borrow().is_stopped { Ok(()) } else { result }
    }

    async fn stop_child(&self, child: &Child) -> Result<(), StopFailed> {
        let mut result = Ok(());
        if let Some(stop) = &self.stop {
            let output = tokio::time::timeout(STOP_TIMEOUT, stop.output(None)).await;
            if !matches!(output, Ok(Ok(output)) if output.status.success()) {
                result = Err(StopFailed(self.spec.id.name.clone()));
            }
        }
        child.stop().await;
        result
    }

    pub fn is_at(&self, url: &Url) -> bool {
        self.urls.iter().any(|own| ports::is_same_place(own, url))
    }

    pub fn log_position(&self) -> usize {
        self.state.borrow().logs.last().map_or(0, |(earlier, log)| earlier + log.position())
    }

    /// Many servers print a traceback only after they have answered, when it would go with the next test.
    pub async fn finishes_printing(&self) {
        let Some(child) = self.child() else { return };
        let grows = || tokio::time::timeout(PAUSE_IN_PRINTING, child.log.grows_past(child.log.position()));
        let _ = tokio::time::timeout(LONGEST_PRINTING, async { while grows().await == Ok(true) {} }).await;
    }

    pub fn log_since(&self, position: usize) -> Option<LogExcerpt> {
        let logs = &self.state.borrow().logs;
        self.excerpt(logs.iter().map(|(earlier, log)| log.since(position.saturating_sub(*earlier))).collect())
    }

    fn excerpt(&self, text: String) -> Option<LogExcerpt> {
        let start = text.trim_end().rmatch_indices('\n').nth(LOG_LINES - 1).map_or(0, |(at, _)| at + 1);
        let text = text[start..].to_owned();
        (!text.trim().is_empty()).then(|| LogExcerpt { process: self.spec.id.name.clone(), text })
    }

    fn failure(&self, problem: Diagnostic, child: Option<&Child>) -> EnvironmentError {
        EnvironmentError { problem, logs: Vec::from_iter(child.and_then(|child| self.excerpt(child.log.since(0)))) }
    }
}

fn command(launch: &Launch, line: &CommandLine, scope: &Scope) -> Result<Command, Diagnostic> {
    payload::command(line, &launch.env, launch.cwd.as_ref(), scope)
}

fn start(command: &Command, span: &Span) -> Result<Child, Diagnostic> {
    Child::start(command).map_err(|cause| unstartable(command, span, &cause))
}

fn unstartable(command: &Command, span: &Span, cause: &std::io::Error) -> Diagnostic {
    span.error(format!("cannot start `{}`: {cause}", command.program))
}
