//! Binds the patterns and reads the URLs of a backend protocol.

use std::sync::Arc;

use url::Url;

use super::call::Unread;
use super::protocol::Backend;
use crate::model::Target;
use crate::net::{Trust, Upstream};
use crate::pattern::{Check, RequestPattern, RequestSpec, Route, RouteSpec, Subject};
use crate::seam::{Driver, Endpoint};
use crate::source::{Diagnostic, listing};
use crate::template::Variables;

#[derive(Clone, Copy)]
pub struct BackendDriver(pub &'static dyn Backend);

impl BackendDriver {
    /// A bare `HOST:PORT` gets the plain scheme, and a URL without a port the usual one.
    pub fn upstream(self, target: &Target, trust: Trust, variables: &dyn Variables) -> Result<Upstream, Diagnostic> {
        let schemes = self.0.schemes();
        let text = target.address.url(variables)?;
        let whole = if text.contains("://") { text } else { format!("{}://{text}", schemes[0].0) };
        let with_port = |mut url: Url| {
            let (_, usual_port) = schemes.iter().find(|(scheme, _)| *scheme == url.scheme())?;
            url.set_port(url.port().or(Some(*usual_port))).ok().map(|()| url)
        };
        // The text is not repeated, since it can hold a password.
        let base = Url::parse(&whole).ok().and_then(with_port).ok_or_else(|| {
            let problem =
                target.address.span.error(format!("this is not the address of a {} server", self.0.name().key()));
            problem.help(format!("write `HOST:PORT`, or a URL with one host that starts with `{}://`", schemes[0].0))
        })?;
        let mut upstream = Upstream { base, trust, wants_tls: false, speaks_http2: false, is_origin: false };
        self.0.read_tls(&mut upstream, target.tls.is_some());
        Ok(upstream)
    }

    /// The target's URL, with the host and the port of `listener`.
    pub fn url_for_callers(self, target: Option<&Upstream>, listener: &Url, has_tls: bool) -> Option<Url> {
        let without_target = || Url::parse(&format!("{}://localhost", self.0.schemes()[0].0)).ok();
        let mut url = target.map(|target| target.base.clone()).or_else(without_target)?;
        url.set_host(listener.host_str()).ok()?;
        url.set_port(listener.port_or_known_default()).ok()?;
        self.0.write_tls(&mut url, has_tls);
        Some(url)
    }

    fn refuse_foreign(self, check: &Check) -> Result<(), Diagnostic> {
        let key = match &check.subject {
            Subject::Json(_) | Subject::JsonPath(_) => "json",
            _ => check.field.split(['.', ' ']).next().unwrap_or_default(),
        };
        if self.0.keys().contains(&key) {
            return Ok(());
        }
        let problem = check.pattern.span().error(format!("a call of {} has no `{key}`", self.0.name().key()));
        Err(problem.help(format!("its keys are {}", listing(self.0.keys()))))
    }
}

impl Driver for BackendDriver {
    fn bind(
        &self,
        request: &RequestSpec,
        variables: Option<&dyn Variables>,
    ) -> Result<(RequestPattern, Arc<dyn Endpoint>), Diagnostic> {
        if !matches!(request.route, RouteSpec::Any) {
            let problem = request.span.error(format!("a call of {} has no method and no path", self.0.name().key()));
            return Err(problem.help(format!("its keys are {}", listing(self.0.keys()))));
        }
        let mut checks = Vec::new();
        for check in &request.checks {
            self.refuse_foreign(check)?;
            checks.push(check.bind(variables)?);
        }
        let pattern =
            RequestPattern { route: Route::default(), checks: self.0.conform(checks)?, span: request.span.clone() };
        Ok((pattern, Arc::new(Unread { backend: self.0, cause: None })))
    }

    fn steady_route(&self, _: &RequestSpec) -> Route {
        Route::default()
    }

    fn refuse_impossible(&self, _: &RequestSpec) -> Result<(), Diagnostic> {
        Ok(())
    }

    fn refuse_uncountable(&self, pattern: &RequestPattern) -> Result<(), Diagnostic> {
        let Some(advice) = self.0.advice_on_routine(pattern) else { return Ok(()) };
        Err(pattern.span.error("such a call is background, so no test counts it").help(advice))
    }
}
