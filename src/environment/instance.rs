//! One running copy of an environment.

use std::sync::{Arc, Mutex, OnceLock};

use futures_util::future::{join_all, select_all, try_join_all};
use http::{HeaderMap, HeaderValue};
use indexmap::IndexMap;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use url::Url;

use super::ports::{self, is_same_place};
use super::processes::{RunningProcess, StopFailed};
use super::recorder::CallRecorder;
use super::seam::{Mock, Seam};
use super::service::RunningService;
use super::{CallRouter, EnvironmentError, Fixtures, OWN_HEADER, RunResources, WRONG_ON_PURPOSE, payload};
use crate::model::{Environment, ProtoSource, Reached, Recording, Recordings, Service};
use crate::net::grpc::Channel;
use crate::net::{self, Authority, Serving, Upstream};
use crate::schema::{self, Schema};
use crate::source::{Diagnostic, shown};
use crate::template::{Layer, Scope, Variable};

pub struct Instance {
    pub environment: Arc<Environment>,
    pub router: Arc<CallRouter>,
    pub services: Vec<RunningService>,
    pub processes: Vec<RunningProcess>,
    /// The environment's variables and addresses.
    pub scope: Scope,
    /// The same without those from the command line, for tests to build on.
    layers: Vec<Layer>,
    authority: Option<Authority>,
    /// Dropping them closes the listeners.
    listeners: JoinSet<()>,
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
        let own_layers = |made: &IndexMap<_, _>| vec![Arc::new(made.clone()), environment.variables.clone()];
        let scope_with = |made: &_| {
            Scope::new([own_layers(made), resources.env_files.clone()].concat(), resources.overrides.clone())
        };
        let (early, mut sockets, mut reservations) = (scope_with(&made), Vec::new(), Vec::new());
        for service in &environment.services {
            let (listener, url) = resources.ports.listen(service, resources.interface, &early)?;
            ports::declare(&mut made, &service.id.name, &url);
            sockets.push((listener, url));
        }
        for process in &environment.processes {
            let reserved = resources.ports.reserve(process, &scope_with(&made)).await?;
            reserved.urls.iter().for_each(|(name, url)| ports::declare(&mut made, name, url));
            reservations.push(reserved);
        }
        let authority = authority(environment, &sockets)?;
        made.extend(authority.iter().map(|it| ("tls.ca".to_owned(), Variable::constant(it.file().to_string_lossy()))));

        let scope = scope_with(&made);
        let processes = environment
            .processes
            .iter()
            .zip(reservations)
            .map(|(spec, reserved)| RunningProcess::new(spec, reserved, &scope));
        let mut instance = Self {
            environment: environment.clone(),
            router: Arc::new(router),
            services: Vec::new(),
            processes: processes.collect::<Result<_, _>>()?,
            layers: own_layers(&made),
            scope,
            authority,
            listeners: JoinSet::new(),
        };
        for (service, (listener, url)) in environment.services.iter().zip(sockets) {
            instance.serve(service, listener, url, resources).await?;
        }
        Ok(instance)
    }

    /// Builds and starts the processes. Whatever comes of it, [`Self::stop`] must follow.
    pub async fn start(&self, resources: &RunResources) -> Result<(), EnvironmentError> {
        for process in &self.processes {
            process.build(&self.scope, resources).await?;
        }
        for wave in self.environment.waves()? {
            let starts = try_join_all(wave.iter().map(|&place| self.processes[place].start(&self.scope, resources)));
            tokio::select! {
                biased;
                // One of an earlier wave.
                failure = self.death() => return Err(failure),
                started = starts => started?,
            };
        }
        for (service, listening) in self.environment.services.iter().zip(&self.services) {
            if listening.seam.mock.get().is_none() {
                self.bind(service, &listening.seam, resources).await?;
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

    /// Closes the listeners, so that their ports are free when this returns.
    pub async fn close(mut self) {
        self.listeners.shutdown().await;
    }

    pub fn has_own_processes(&self) -> bool {
        self.processes.iter().any(|process| process.child.get().is_some())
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

    /// What tests start from. A variable that a process got keeps the value that it had then.
    pub fn layers(&self) -> Vec<Layer> {
        [&self.layers[..], &[Arc::new(self.scope.settled())]].concat()
    }

    pub fn service(&self, id: &str) -> Option<&RunningService> {
        self.services.iter().find(|service| service.id() == id)
    }

    pub fn service_at(&self, url: &Url) -> Option<&RunningService> {
        self.services.iter().find(|service| is_same_place(&service.url, url))
    }

    pub fn authority(&self) -> Option<&std::path::Path> {
        self.authority.as_ref().map(Authority::file)
    }

    /// Adds what a test's request to `url` gets from the environment.
    pub fn add_headers(&self, url: &Url, headers: &mut HeaderMap, breaks_contract: bool) {
        if self.service_at(url).is_some() {
            headers.insert(&OWN_HEADER, if breaks_contract { WRONG_ON_PURPOSE } else { HeaderValue::from_static("1") });
        }
        for process in self.processes.iter().filter(|it| !it.headers.is_empty() && it.is_at(url)) {
            let missing: Vec<_> = process.headers.iter().filter(|(name, _)| !headers.contains_key(*name)).collect();
            missing.into_iter().for_each(|(name, value)| _ = headers.append(name, value.clone()));
        }
    }

    async fn serve(
        &mut self,
        service: &Service,
        listener: TcpListener,
        url: Url,
        resources: &RunResources,
    ) -> Result<(), Diagnostic> {
        let target = || self.upstream(service, &url);
        let (upstream, recorder) = match (&service.recording, resources.recordings) {
            (None, _) => (target()?, CallRecorder::Off),
            (_, Recordings::Replay) => (None, CallRecorder::Off),
            (_, Recordings::Check) => (None, target()?.map(Box::new).map_or(CallRecorder::Off, CallRecorder::Checking)),
            (_, Recordings::Add | Recordings::Rewrite) => (target()?, CallRecorder::Recording(Mutex::default())),
        };
        let remedy =
            |it: &Recording| format!("{} lacks this call; `{}` adds it", shown(&it.path), resources.record_command);
        let seam = Arc::new(Seam {
            id: service.id.name.as_str().into(),
            place: self.services.len(),
            is_grpc: service.proto.is_some(),
            trusts_tags: !service.attributes_by_time,
            upstream,
            recorder,
            remedy: service.recording.as_ref().map(|it| remedy(it).into()),
            contract: service.contract.clone(),
            mock: OnceLock::new(),
            router: self.router.clone(),
            client: resources.client.clone(),
            common_mock_state: Arc::default(),
        });
        // A target cannot be asked for its schema before it runs.
        if service.proto.as_ref().is_none_or(|proto| proto.source != ProtoSource::Reflection) {
            self.bind(service, &seam, resources).await?;
        }
        resources.client.never_resend_to(url.port().unwrap_or_default());
        let tls = self.authority.as_ref().filter(|_| service.tls).map(|authority| authority.acceptor.clone());
        self.listeners.spawn(net::serve(listener, Serving { tls, forwards: seam.upstream.is_some() }, seam.clone()));
        self.services.push(RunningService { url, seam });
        Ok(())
    }

    fn upstream(&self, service: &Service, own_url: &Url) -> Result<Option<Upstream>, Diagnostic> {
        let Some(target) = &service.target else { return Ok(None) };
        let base = ports::url_in(&target.address, target.tls.is_some(), &self.scope)?;
        if is_same_place(&base, own_url) {
            return Err(target
                .address
                .span
                .error("the target is the service's own address, so each call would come back"));
        }
        let trust = payload::trust(&target.tls.clone().unwrap_or_default(), self.authority(), &self.scope)?;
        Ok(Some(Upstream { base, trust, speaks_http2: service.proto.is_some() }))
    }

    async fn bind(&self, service: &Service, seam: &Seam, resources: &RunResources) -> Result<(), Diagnostic> {
        let (client, no_metadata) = (&resources.client, HeaderMap::new());
        let server =
            seam.upstream.as_ref().map(|it| (Channel { client, origin: &it.base, trust: &it.trust }, &no_metadata));
        let schema = match &service.proto {
            Some(proto) => Some(resources.schema_cache.schema(proto, client, server).await?),
            None => None,
        };
        let outdated = service.recording.as_ref().filter(|_| resources.recordings == Recordings::Rewrite);
        let listed = service.fixtures.iter().enumerate().take(outdated.map_or(usize::MAX, |recording| recording.first));
        let fixtures = Fixtures::bind(listed, &self.scope, schema.as_ref())?;
        // A server that is asked for its schema lists its health and reflection services too.
        let paths =
            schema.iter().flat_map(Schema::methods).map(schema::path_of).filter(|path| !path.starts_with("/grpc."));
        let reached = service.methods.get_or_init(|| paths.map(|path| (path, Reached::default())).collect()).clone();
        seam.mock.get_or_init(|| Mock { schema, fixtures, reached });
        Ok(())
    }
}

fn authority(environment: &Environment, sockets: &[(TcpListener, Url)]) -> Result<Option<Authority>, Diagnostic> {
    let Some(first) = environment.services.iter().find(|service| service.tls) else { return Ok(None) };
    let listened = sockets.iter().flat_map(|(_, url)| url.host_str()).map(|host| host.trim_matches(['[', ']']));
    let hosts = ["localhost", "127.0.0.1", "::1"].into_iter().chain(listened).map(str::to_owned).collect();
    Authority::new(hosts).map(Some).map_err(|fault| first.id.span.error(fault))
}
