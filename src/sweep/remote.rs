//! Finds the targets and processes that are not on this machine. A sweep would repeat writes there.

use std::net::IpAddr;
use std::sync::Arc;

use url::Url;

use crate::model::{Environment, Plan, ProcessAddress};
use crate::net::dial::bare_host;
use crate::source::Diagnostic;
use crate::template::{Scope, Template, Variable};

pub fn remote_places(plan: &Plan) -> Vec<Diagnostic> {
    plan.environments(&[]).flat_map(|environment| of_environment(environment, plan)).collect()
}

fn of_environment(environment: &Environment, plan: &Plan) -> Vec<Diagnostic> {
    // The addresses that seamtest chooses are not known yet, but all are on loopback.
    let stand_in = |name: String| {
        let value = match name.rsplit('.').next() {
            Some("url") => "http://127.0.0.1:1",
            Some("address") => "127.0.0.1:1",
            Some("host") => "127.0.0.1",
            _ => "1",
        };
        (name, Variable::constant(value))
    };
    let made = Arc::new(environment.made_names().into_iter().map(stand_in).collect());
    let scope =
        Scope::new([&[made, environment.variables.clone()], &plan.env_files[..]].concat(), plan.overrides.clone());
    let processes = environment.processes.iter().filter_map(|process| match &process.endpoint {
        ProcessAddress::Url(url) => Some((&process.id, url)),
        ProcessAddress::FreePort | ProcessAddress::Port(_) => None,
    });
    // A recording answers in its target's place.
    let services = environment.services.iter().filter(|service| service.recording.is_none());
    let targets = services.filter_map(|service| Some((&service.id, &service.target.as_ref()?.address)));
    let problems = processes.chain(targets).filter_map(|(id, address)| {
        let host = remote_host(address, &scope)?;
        let host = if host == "origin" { "the origin of its calls" } else { &host };
        let problem =
            id.span.error(format!("`{}` is at {host}, which is not on loopback, and a sweep repeats writes", id.name));
        Some(problem.help("add --allow-remote if that does no harm"))
    });
    problems.collect()
}

/// An address that cannot be read stops the environment's start anyway.
fn remote_host(address: &Template, scope: &Scope) -> Option<String> {
    let text = address.url(scope).ok()?;
    let url = Url::parse(&if text.contains("://") { text } else { format!("http://{text}") }).ok()?;
    let host = url.host_str()?.to_ascii_lowercase();
    let is_here = match bare_host(&url).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    };
    (!is_here).then_some(host)
}
