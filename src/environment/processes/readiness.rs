//! Waits until a process is ready, or gone.

use std::time::Duration;

use url::Url;

use super::{RunningProcess, command, unstartable};
use crate::drivers::payload;
use crate::environment::{RunResources, ports};
use crate::model::Probe;
use crate::net::grpc::{Channel, health};
use crate::net::{Fetch, Outgoing, Transport, Trust};
use crate::process;
use crate::source::Diagnostic;
use crate::template::Scope;

/// Nothing tells us when a port opens or closes, so it is tried again, at first soon.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

impl RunningProcess {
    /// Ready once its port refuses connections.
    pub(super) async fn port_closed(&self) {
        let mut pause = FIRST_PAUSE;
        while ports::connect(&self.urls[0]).await.is_ok() {
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// `obstacle` is kept up to date with why it is not ready yet.
    pub(super) async fn readiness(
        &self,
        scope: &Scope,
        resources: &RunResources,
        obstacle: &mut String,
    ) -> Result<(), Diagnostic> {
        match (&self.spec.ready, self.child()) {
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
