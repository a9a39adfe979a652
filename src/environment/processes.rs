//! Builds and starts an environment's processes, and waits until they are ready.

use std::cell::OnceCell;
use std::time::Duration;

use http::HeaderMap;
use url::Url;

use super::ports::{self, ReservedPorts};
use super::{EnvironmentError, RunResources};
use crate::drivers::payload;
use crate::model::{CommandLine, Launch, LogExcerpt, Probe, Process};
use crate::net::grpc::{Channel, health};
use crate::net::{Fetch, Outgoing, Transport, Trust};
use crate::process::{self, Child, Command};
use crate::source::{Diagnostic, Span};
use crate::template::Scope;

/// Nothing tells us when a port opens, so it is tried again, at first soon.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const LOG_LINES: usize = 30;

pub struct RunningProcess {
    pub spec: Process,
    pub urls: Vec<Url>,
    pub headers: HeaderMap,
    /// Unset before its start, and for one that somebody else runs.
    pub child: OnceCell<Child>,
    held: std::cell::Cell<Vec<tokio::net::TcpListener>>,
    stop: Option<Command>,
}

#[derive(Debug, thiserror::Error)]
#[error("the `stop` command of `{0}` failed, so it may still be running")]
pub struct StopFailed(String);

impl RunningProcess {
    pub(super) fn new(spec: &Process, reserved: ReservedPorts, scope: &Scope) -> Result<Self, Diagnostic> {
        let stop = spec.launch.as_ref().and_then(|launch| Some(command(launch, launch.stop.as_ref()?, scope)));
        Ok(Self {
            spec: spec.clone(),
            urls: reserved.urls.into_iter().map(|(_, url)| url).collect(),
            headers: payload::headers(&spec.headers, scope, &spec.id.span)?,
            child: OnceCell::new(),
            held: reserved.held.into(),
            stop: stop.transpose()?,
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
        drop(self.held.take());
        if let Some(launch) = &self.spec.launch {
            let child = start(&command(launch, &launch.command, scope)?, launch.command.span())?;
            self.child.get_or_init(|| child);
        }
        let limit = self.spec.ready_timeout.fill(scope)?;
        let mut obstacle = "it did not answer".to_owned();
        tokio::select! {
            biased;
            failure = self.death() => return Err(failure),
            ready = self.readiness(scope, resources, &mut obstacle) => return Ok(ready?),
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
        Err(self.failure(problem.help(help), self.child.get()))
    }

    pub(super) fn is_dead(&self) -> bool {
        // With `stop`, the command may only set off something that runs elsewhere, such as a container.
        let may_end = matches!(self.spec.ready, Probe::Exit) || self.stop.is_some();
        self.child.get().and_then(Child::status).is_some_and(|status| !(status.success() && may_end))
    }

    /// Never ready for a process that lives, or that ends as it should.
    pub(super) async fn death(&self) -> EnvironmentError {
        let Some(child) = self.child.get() else { return std::future::pending().await };
        let status = child.exited().await;
        if !self.is_dead() {
            return std::future::pending().await;
        }
        self.failure(
            self.spec.id.span.error(format!("the process `{}` {}", self.spec.id.name, process::ending(status))),
            Some(child),
        )
    }

    /// Ends with the cause if its `stop` command fails.
    pub(super) async fn stop(&self) -> Result<(), StopFailed> {
        let Some(child) = self.child.get() else { return Ok(()) };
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
        self.child.get().map_or(0, |child| child.log.position())
    }

    pub fn log_since(&self, position: usize) -> Option<LogExcerpt> {
        self.excerpt(self.child.get()?, position)
    }

    fn excerpt(&self, child: &Child, position: usize) -> Option<LogExcerpt> {
        let text = child.log.since(position);
        let start = text.trim_end().rmatch_indices('\n').nth(LOG_LINES - 1).map_or(0, |(at, _)| at + 1);
        let text = text[start..].to_owned();
        (!text.trim().is_empty()).then(|| LogExcerpt { process: self.spec.id.name.clone(), text })
    }

    fn failure(&self, problem: Diagnostic, child: Option<&Child>) -> EnvironmentError {
        EnvironmentError { problem, logs: Vec::from_iter(child.and_then(|child| self.excerpt(child, 0))) }
    }

    /// `obstacle` is kept up to date with why it is not ready yet.
    async fn readiness(
        &self,
        scope: &Scope,
        resources: &RunResources,
        obstacle: &mut String,
    ) -> Result<(), Diagnostic> {
        match (&self.spec.ready, self.child.get()) {
            (Probe::Exit, Some(child)) => {
                "it has not ended".clone_into(obstacle);
                if !child.exited().await.success() {
                    std::future::pending::<()>().await;
                }
            }
            (Probe::Log(pattern), Some(child)) => {
                let regex =
                    crate::pattern::regex(&pattern.text(scope)?).map_err(|problem| problem.at(&pattern.span))?;
                *obstacle = format!("its log does not match `{regex}`");
                if !child.log.shows(&regex).await {
                    std::future::pending::<()>().await;
                }
            }
            _ => {
                let mut pause = FIRST_PAUSE;
                while let Err(cause) = self.probe(scope, resources).await? {
                    *obstacle = cause;
                    tokio::time::sleep(pause).await;
                    pause = LONGEST_PAUSE.min(pause + pause / 2);
                }
            }
        }
        Ok(())
    }

    async fn probe(&self, scope: &Scope, resources: &RunResources) -> Result<Result<(), String>, Diagnostic> {
        let url = &self.urls[0];
        let client = &resources.client;
        // A process that we started often signs its own certificate.
        let trust = Trust { insecure: self.spec.launch.is_some(), ..Trust::default() };
        Ok(match &self.spec.ready {
            Probe::Get(path) => {
                let text = path.url(scope)?;
                let whole = if text.starts_with('/') {
                    [url.as_str().trim_end_matches('/'), &text].concat()
                } else {
                    text.clone()
                };
                let target =
                    Url::parse(&whole).map_err(|_| path.span.error(format!("`{text}` is neither a path nor a URL")))?;
                let request = Outgoing { headers: self.headers.clone(), ..Outgoing::get(target) };
                match Fetch::new(client, &Transport { trust, ..Transport::default() }).send(&request).await {
                    Ok(response) if response.status.is_successful() => Ok(()),
                    Ok(response) => Err(format!("GET {text} gives {}", response.status)),
                    Err(fault) => Err(fault.to_string()),
                }
            }
            Probe::GrpcHealth => {
                let origin =
                    &self.urls[self.spec.ports.iter().position(|name| name == "grpc").map_or(0, |place| place + 1)];
                health::check(Channel { client, origin, trust: &trust }, self.headers.clone())
                    .await
                    .map_err(|fault| fault.to_string())
            }
            Probe::Command(line) => {
                let launch = self.spec.launch.as_ref();
                let check = launch.map_or_else(
                    || payload::command(line, &Default::default(), None, scope),
                    |launch| command(launch, line, scope),
                )?;
                let output = check.output(None).await.map_err(|cause| unstartable(&check, line.span(), &cause))?;
                let failure = || format!("`{}` exits with {}", check.shown, process::exit_code(output.status));
                output.status.success().then_some(()).ok_or_else(failure)
            }
            _ => ports::connect(url)
                .await
                .map(drop)
                .map_err(|_| format!("nothing listens on {}", payload::address_of(url))),
        })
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
