//! Gives each service of an instance its seam, and serves it.

use std::sync::{Arc, OnceLock};

use itertools::{Itertools, izip};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use url::Url;

use super::Instance;
use crate::drivers::{HostRouter, ServiceDriver, Surroundings, payload};
use crate::environment::RunResources;
use crate::environment::ports::is_same_place;
use crate::environment::service::RunningService;
use crate::model::{Reached, Recording, Recordings, Service};
use crate::net::dial::bare_host;
use crate::net::{Serving, Upstream, serve_as_proxy};
use crate::pattern::RequestSpec;
use crate::seam::{CallRecorder, Fixtures, Mock, Seam};
use crate::source::{Diagnostic, shown};

impl Instance {
    pub(super) async fn serve(
        &mut self,
        service: &Service,
        driver: &ServiceDriver,
        listener: TcpListener,
        url: Url,
        resources: &RunResources,
    ) -> Result<(), Diagnostic> {
        let target = || self.upstream(service, driver, &url);
        let (upstream, recorder) = match (&service.recording, resources.recordings) {
            (None, _) => (target()?, CallRecorder::Off),
            (_, Recordings::Replay) => (None, CallRecorder::Off),
            (_, Recordings::Check) => (None, target()?.map(Box::new).map_or(CallRecorder::Off, CallRecorder::Checking)),
            (_, Recordings::Add | Recordings::Rewrite) => (target()?, CallRecorder::Recording(Mutex::default())),
        };
        let remedy = |recording: &Recording| {
            format!("{} lacks this call; `{}` adds it", shown(&recording.path), resources.record_command)
        };
        let seam = Arc::new(Seam {
            id: service.id.name.as_str().into(),
            place: self.services.len(),
            attribution: service.attribution,
            upstream,
            recorder,
            remedy: service.recording.as_ref().map(remedy).map(Into::into),
            contract: service.contract.clone(),
            mock: OnceLock::new(),
            router: self.router.clone(),
            client: resources.client.clone(),
            common_mock_state: Arc::default(),
        });
        if !ServiceDriver::asks_the_target(service) {
            self.bind(service, driver, &seam, resources).await?;
        }
        resources.client.never_resend_to(url.port().unwrap_or_default());
        let hosts = || ["localhost", "127.0.0.1", "::1", bare_host(&url)].map(str::to_owned).into();
        let tls = self.authority.as_ref().filter(|_| service.tls).map(|authority| authority.acceptor_for(hosts()));
        let tls = tls.transpose().map_err(|fault| service.id.span.error(fault))?;
        self.listeners.spawn(driver.serve(listener, Serving { tls, forwards: seam.upstream.is_some() }, seam.clone()));
        self.services.push(RunningService { url, seam });
        Ok(())
    }

    pub(super) fn serve_hosts(&mut self, listener: TcpListener) {
        let Some(authority) = self.authority.clone() else { return };
        let services = izip!(&self.environment.services, self.drivers.in_order(), &self.services).flat_map(
            |(service, driver, running)| {
                service.hosts.iter().map(|host| (host.clone(), driver.clone(), running.seam.clone()))
            },
        );
        let router = HostRouter { services: services.collect(), router: self.router.clone() };
        self.listeners.spawn(serve_as_proxy(listener, authority, Arc::new(router)));
    }

    fn upstream(
        &self,
        service: &Service,
        driver: &ServiceDriver,
        own_url: &Url,
    ) -> Result<Option<Upstream>, Diagnostic> {
        let Some(target) = &service.target else { return Ok(None) };
        let trust = payload::trust(&target.tls.clone().unwrap_or_default(), self.authority(), &*self.scope.lock())?;
        let upstream = driver.upstream(target, trust, &*self.scope.lock())?;
        if is_same_place(&upstream.base, own_url) {
            return Err(target
                .address
                .span
                .error("the target is the service's own address, so each call would come back"));
        }
        Ok(Some(upstream))
    }

    pub(super) async fn bind(
        &self,
        service: &Service,
        driver: &ServiceDriver,
        seam: &Seam,
        resources: &RunResources,
    ) -> Result<(), Diagnostic> {
        driver.fetch(service, seam, &resources.schema_cache).await?;
        let outdated = service.recording.as_ref().filter(|_| resources.recordings == Recordings::Rewrite);
        let listed = service.fixtures.iter().enumerate().take(outdated.map_or(usize::MAX, |recording| recording.first));
        let fixtures = Fixtures::bind(listed, &self.scope.lock(), driver.driver())?;
        let bind_all = |requests: &[RequestSpec]| -> Result<Vec<_>, _> {
            requests
                .iter()
                .map(|request| driver.driver().bind(request, Some(&*self.scope.lock())))
                .map_ok(|(pattern, _)| pattern)
                .collect()
        };
        let background = bind_all(&service.background)?;
        let repeatable = bind_all(service.repeatable.as_deref().unwrap_or_default())?;
        let unreached = || driver.driver().operations().into_iter().map(|path| (path, Reached::default())).collect();
        let reached = service.methods.get_or_init(unreached).clone();
        seam.mock.get_or_init(|| Mock {
            fixtures,
            background,
            repeatable,
            idempotency_key: service.idempotency_key.clone(),
            reached,
        });
        Ok(())
    }
}
