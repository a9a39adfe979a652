//! One running copy of an environment.

mod listeners;

use std::sync::Arc;

use futures_util::future::{join_all, select_all, try_join_all};
use http::HeaderMap;
use indexmap::IndexMap;
use itertools::Itertools;
use parking_lot::ReentrantMutex;
use tempfile::TempDir;
use tokio::task::JoinSet;
use url::Url;

use super::ports::{self, is_same_place};
use super::processes::{RunningProcess, StopFailed};
use super::proxy_settings::ProxySettings;
use super::service::RunningService;
use super::{EnvironmentError, RunResources};
use crate::drivers::{Services, Surroundings};
use crate::model::{Environment, PROXY, ProcessOrder, Service, StopSignal, TEMP_DIR};
use crate::net::{Authority, Upstream};
use crate::seam::{self, CallRouter};
use crate::source::Diagnostic;
use crate::template::{Layer, Scope, Variable};

pub struct Instance {
    pub environment: Arc<Environment>,
    pub router: Arc<CallRouter>,
    pub services: Vec<RunningService>,
    pub drivers: Services,
    pub processes: Vec<RunningProcess>,
    /// The environment's variables and addresses.
    pub scope: ReentrantMutex<Scope>,
    /// The same without those from the command line, for tests to build on.
    layers: Vec<Layer>,
    authority: Option<Arc<Authority>>,
    /// Dropping them closes the listeners.
    listeners: JoinSet<()>,
    /// Dropping it removes the folder.
    _temp_dir: Option<TempDir>,
}

impl Instance {
    /// Chooses every address and opens the listeners. No process runs before [`Self::start`].
    pub async fn open(
        environment: &Arc<Environment>,
        number: usize,
        router: CallRouter,
        resources: &RunResources,
    ) -> Result<Self, Diagnostic> {
        let mut made = IndexMap::from([("instance".to_owned(), Variable::constant(number))]);
        // Where no folder can be made, only a test that uses the variable is held up.
        let temp_dir = TempDir::with_prefix("seamtest-").ok();
        made.extend(
            temp_dir.iter().map(|folder| (TEMP_DIR.to_owned(), Variable::constant(folder.path().to_string_lossy()))),
        );
        let own_layers = |made: &IndexMap<_, _>| vec![Arc::new(made.clone()), environment.variables.clone()];
        let scope_with = |made: &_| {
            Scope::new([own_layers(made), resources.env_files.clone()].concat(), resources.overrides.clone())
        };
        let early = scope_with(&made);
        let mut sockets = Vec::new();
        let mut reservations = Vec::new();
        for service in &environment.services {
            let (listener, url) = resources.ports.listen(service, resources.interface, &early)?;
            ports::declare(&mut made, &service.id.name, &url);
            sockets.push((listener, url));
        }
        for process in &environment.processes {
            let reserved = resources.ports.reserve(process, &scope_with(&made)).await?;
            for (name, url) in &reserved.urls {
                ports::declare(&mut made, name, url);
            }
            reservations.push(reserved);
        }
        // A target can name a process, so a URL that is made from it comes last.
        let drivers = Services::of(environment);
        for ((service, driver), (_, url)) in environment.services.iter().zip(drivers.in_order()).zip(&mut sockets) {
            if let Some(own) = driver.own_url(service, url, &scope_with(&made))? {
                *url = own;
                ports::declare(&mut made, &service.id.name, url);
            }
        }
        let authority = environment
            .first_with_certificates()
            .map(|service| Authority::new().map_err(|fault| service.id.span.error(fault)))
            .transpose()?
            .map(Arc::new);
        if let Some(authority) = &authority {
            made.insert("tls.ca".to_owned(), Variable::constant(authority.file().to_string_lossy()));
        }

        let (mut proxy_socket, mut proxy_settings) = (None, None);
        if let Some((Service { id, .. }, authority)) = environment.first_with_hosts().zip(authority.as_ref()) {
            let (listener, url) = resources.ports.listen_anywhere(resources.interface, &id.span)?;
            ports::declare(&mut made, PROXY, &url);
            let settings = ProxySettings::new(&url, authority)
                .map_err(|cause| id.span.error(format!("cannot write the certificates to trust: {cause}")))?;
            proxy_socket = Some(listener);
            proxy_settings = Some(Arc::new(settings));
        }
        let scope = scope_with(&made);
        let processes = environment
            .processes
            .iter()
            .zip(reservations)
            .map(|(spec, reserved)| RunningProcess::new(spec, reserved, proxy_settings.clone(), &scope));
        let mut instance = Self {
            environment: environment.clone(),
            router: Arc::new(router),
            services: Vec::new(),
            drivers,
            processes: processes.collect::<Result<_, _>>()?,
            layers: own_layers(&made),
            scope: ReentrantMutex::new(scope),
            authority,
            listeners: JoinSet::new(),
            _temp_dir: temp_dir,
        };
        let drivers: Vec<_> = instance.drivers.in_order().cloned().collect();
        for ((service, driver), (listener, url)) in environment.services.iter().zip(&drivers).zip(sockets) {
            instance.serve(service, driver, listener, url, resources).await?;
        }
        if let Some(listener) = proxy_socket {
            instance.serve_hosts(listener);
        }
        Ok(instance)
    }

    /// Builds and starts the processes. Whatever comes of it, [`Self::stop`] must follow.
    pub async fn start(&self, resources: &RunResources) -> Result<(), EnvironmentError> {
        for process in &self.processes {
            process.build(&self.scope.lock(), resources).await?;
        }
        for wave in self.environment.waves()? {
            let scope = self.scope.lock();
            let starts = try_join_all(wave.iter().map(|&place| self.processes[place].start(&scope, resources)));
            tokio::select! {
                biased;
                // One of an earlier wave.
                failure = self.death() => return Err(failure),
                started = starts => started?,
            };
        }
        for ((service, driver), listening) in
            self.environment.services.iter().zip(self.drivers.in_order()).zip(&self.services)
        {
            if listening.seam.mock.get().is_none() {
                self.bind(service, driver, &listening.seam, resources).await?;
            }
        }
        Ok(())
    }

    /// Stops the processes, the last wave first, and tells of those that may not have stopped.
    pub async fn stop(&self) -> Vec<StopFailed> {
        let mut failures = Vec::new();
        for wave in self.environment.waves().unwrap_or_default().iter().rev() {
            let results = join_all(wave.iter().map(|&place| self.processes[place].stop())).await;
            failures.extend(results.into_iter().filter_map(Result::err));
        }
        failures
    }

    /// Ends when the process is gone, or ready.
    pub async fn carry_out(&self, order: &ProcessOrder, resources: &RunResources) -> Result<(), EnvironmentError> {
        let process = &self.processes[self.environment.place_of_own_process(&order.process)?];
        if let Some(signal) = order.stops {
            process.stop_on_purpose(signal).await?;
        }
        if order.starts { process.start_again(&self.scope.lock(), resources).await } else { Ok(()) }
    }

    /// The places of those that steps have stopped.
    pub fn stopped_processes(&self) -> Vec<usize> {
        self.processes.iter().positions(RunningProcess::is_down).collect()
    }

    /// Leaves just those at the places `stopped` stopped.
    pub async fn restore(&self, stopped: &[usize], resources: &RunResources) -> Result<(), EnvironmentError> {
        for place in self.environment.waves()?.concat() {
            match (&self.processes[place], stopped.contains(&place)) {
                (process, true) => process.stop_on_purpose(StopSignal::Term).await?,
                (process, false) if process.is_down() => process.start_again(&self.scope.lock(), resources).await?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Starts the processes again that have died. With `callers_too`, also those that are no service's target.
    pub async fn restart(&self, callers_too: bool, resources: &RunResources) -> Result<(), EnvironmentError> {
        let targets = || self.services.iter().flat_map(|service| &service.seam.upstream);
        for place in self.environment.waves()?.concat() {
            let process = &self.processes[place];
            let may_be_a_caller = process.is_serving() && !targets().any(|target| process.is_at(&target.base));
            if process.is_dead() || callers_too && may_be_a_caller {
                process.restart(&self.scope.lock(), resources).await?;
            }
        }
        Ok(())
    }

    /// Closes the listeners, so that their ports are free when this returns.
    pub async fn close(mut self) {
        self.listeners.shutdown().await;
    }

    pub fn has_own_processes(&self) -> bool {
        self.processes.iter().any(|process| process.child().is_some())
    }

    pub fn has_a_dead_process(&self) -> bool {
        self.processes.iter().any(RunningProcess::is_dead)
    }

    /// Ready when a process has died.
    pub async fn death(&self) -> EnvironmentError {
        if self.processes.is_empty() {
            return std::future::pending().await;
        }
        select_all(self.processes.iter().map(|process| Box::pin(process.death()))).await.0
    }

    /// Those in the URLs of its targets.
    pub fn passwords(&self) -> Vec<String> {
        self.services.iter().flat_map(|service| &service.seam.upstream).flat_map(Upstream::passwords).collect()
    }

    /// What tests start from. A variable that a process got keeps the value that it had then.
    pub fn layers(&self) -> Vec<Layer> {
        [&self.layers[..], &[Arc::new(self.scope.lock().settled())]].concat()
    }
}

impl Surroundings for Instance {
    fn add_headers(&self, url: &Url, headers: &mut HeaderMap, breaks_contract: bool) {
        if self.service_at(url).is_some() {
            seam::mark_as_own(headers, breaks_contract);
        }
        for process in self.processes.iter().filter(|process| !process.headers.is_empty() && process.is_at(url)) {
            let missing: Vec<_> = process.headers.iter().filter(|(name, _)| !headers.contains_key(*name)).collect();
            for (name, value) in missing {
                headers.append(name, value.clone());
            }
        }
    }

    fn authority(&self) -> Option<&std::path::Path> {
        self.authority.as_deref().map(Authority::file)
    }

    fn url_of_service(&self, id: &str) -> Option<&Url> {
        self.services.iter().find(|service| service.id() == id).map(|service| &service.url)
    }

    fn target_of_service(&self, id: &str) -> Option<&Upstream> {
        self.services.iter().find(|service| service.id() == id)?.seam.upstream.as_ref()
    }

    fn service_at(&self, url: &Url) -> Option<&str> {
        self.services.iter().find(|service| is_same_place(&service.url, url)).map(RunningService::id)
    }
}
