//! Gives each call that comes through the forward proxy to the service that lists its host.

use std::sync::Arc;

use http::{Method, Request, Response};
use url::Url;

use super::exchange;
use super::http::{Http, HttpListener};
use super::service::ServiceDriver;
use crate::message::{Headers, RequestHead};
use crate::model::HostPattern;
use crate::net::{Abort, Connection, Destination, Handler, ProxyHandler, Stream, UnreadRequest};
use crate::seam::{CallRouter, Seam};
use crate::source::Diagnostic;

const NO_HOST: &str = "that has no name";

pub struct HostRouter {
    pub services: Vec<(HostPattern, ServiceDriver, Arc<Seam>)>,
    pub router: Arc<CallRouter>,
}

impl HostRouter {
    fn service_for(&self, host: &str) -> Option<(&ServiceDriver, &Arc<Seam>)> {
        let fitting = self
            .services
            .iter()
            .filter_map(|(pattern, driver, seam)| Some((pattern.exactness_for(host)?, driver, seam)));
        fitting.max_by_key(|(exactness, ..)| *exactness).map(|(_, driver, seam)| (driver, seam))
    }

    fn seam_for(&self, host: &str) -> Arc<Seam> {
        self.service_for(host).map_or_else(|| self.seam_of_unlisted(host), |(_, seam)| seam.clone())
    }

    /// It has no fixture and no target, so each call is a miss that names the host.
    fn seam_of_unlisted(&self, host: &str) -> Arc<Seam> {
        let remedy = format!("no service lists the host {host}; add it to the `hosts` of one");
        Arc::new(Seam::without_answers(host, &remedy, self.router.clone()))
    }
}

impl Handler for HostRouter {
    async fn handle(
        self: Arc<Self>,
        request: Request<Stream>,
        connection: Connection,
    ) -> Result<Response<Stream>, Abort> {
        let origin = request.extensions().get::<Destination>().map(|Destination(origin)| origin.clone());
        let host = origin.as_deref().and_then(Url::host_str).unwrap_or(NO_HOST);
        match self.service_for(host) {
            Some((driver, seam)) => driver.answer(seam.clone(), request, connection).await,
            None => Arc::new(HttpListener(self.seam_of_unlisted(host))).handle(request, connection).await,
        }
    }

    fn unread_request(&self, origin: Option<&Url>, why: UnreadRequest) {
        exchange::record_unread(&self.seam_for(origin.and_then(Url::host_str).unwrap_or(NO_HOST)), Arc::new(Http), why);
    }
}

impl ProxyHandler for HostRouter {
    fn refused_certificate(&self, origin: &Url, cause: String) {
        let host = origin.host_str().unwrap_or_default();
        let head = RequestHead::new(Method::CONNECT, host, Headers::default());
        let problem = Diagnostic::error(format!("a client rejected the certificate for {host} ({cause})"))
            .help("it may carry authorities of its own; make it trust the file {{tls.ca}}");
        exchange::record_broken(&self.seam_for(host), head, Arc::new(Http), problem);
    }

    fn forwards(&self) -> bool {
        self.services.iter().any(|(.., seam)| seam.upstream.is_some())
    }
}
