//! Gives each service and process its address, and the variables that name it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use indexmap::IndexMap;
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use crate::drivers::payload::{address_of, parse_url, url_in};
use crate::model::{Process, ProcessAddress, Service};
use crate::net;
use crate::source::{Diagnostic, Span};
use crate::template::{Variable, Variables};

/// A port that was handed to a process looks free again until the process has bound it, so the run remembers them.
#[derive(Default)]
pub struct Ports(RefCell<HashSet<u16>>);

/// Where a process will listen.
pub struct ReservedPorts {
    /// The main one, and then the named ones, each with the start of its variables' names.
    pub urls: Vec<(String, Url)>,
    /// Keep the free ports from others until the process starts.
    pub held: Vec<TcpListener>,
}

impl Ports {
    pub fn listen(
        &self,
        service: &Service,
        interface: IpAddr,
        variables: &dyn Variables,
    ) -> Result<(TcpListener, Url), Diagnostic> {
        let (listener, span) = match &service.address {
            None => (self.free(interface, &service.id.span)?, &service.id.span),
            Some(address) => {
                let text = address.text(variables)?;
                let failure = |cause: std::io::Error| {
                    let problem = address
                        .span
                        .error(format!("the service `{}` cannot listen on {text}: {cause}", service.id.name));
                    problem.help("stop what uses this port, or choose another")
                };
                (socket_address(&text, interface).and_then(net::listen).map_err(failure)?, &address.span)
            }
        };
        let url = url_of(&listener, service.tls, span)?;
        Ok((listener, url))
    }

    pub fn listen_anywhere(&self, interface: IpAddr, span: &Span) -> Result<(TcpListener, Url), Diagnostic> {
        let listener = self.free(interface, span)?;
        let url = url_of(&listener, false, span)?;
        Ok((listener, url))
    }

    pub async fn reserve(&self, process: &Process, variables: &dyn Variables) -> Result<ReservedPorts, Diagnostic> {
        let mut held = Vec::new();
        let mut free = || {
            let listener = self.free(Ipv4Addr::LOCALHOST.into(), &process.id.span)?;
            let url = url_of(&listener, false, &process.id.span);
            held.push(listener);
            url
        };
        let url = match &process.endpoint {
            ProcessAddress::FreePort => free()?,
            ProcessAddress::Port(port) => {
                parse_url(&format!("127.0.0.1:{}", port.text(variables)?), false, &port.span)?
            }
            ProcessAddress::Url(url) => url_in(url, false, variables)?,
        };
        let mut urls = vec![(process.id.name.clone(), url.clone())];
        for name in &process.ports {
            urls.push((format!("{}.{name}", process.id.name), free()?));
        }
        if process.launch.is_some()
            && !matches!(process.endpoint, ProcessAddress::FreePort)
            && connect(&url).await.is_ok()
        {
            let problem = format!(
                "something answers at {} already, so it would be tested instead of `{}`",
                address_of(&url),
                process.id.name
            );
            return Err(process.id.span.error(problem).help("stop it, or leave the port out to get a free one"));
        }
        Ok(ReservedPorts { urls, held })
    }

    fn free(&self, interface: IpAddr, span: &Span) -> Result<TcpListener, Diagnostic> {
        let failure = |cause| span.error(format!("cannot get a free port: {cause}"));
        let mut passed_over = Vec::new();
        loop {
            let listener = net::listen(SocketAddr::new(interface, 0)).map_err(failure)?;
            if self.0.borrow_mut().insert(listener.local_addr().map_err(failure)?.port()) {
                return Ok(listener);
            }
            passed_over.push(listener);
        }
    }
}

/// A URL, or a `HOST:PORT` that gets the scheme that `secure` says.
fn url_of(listener: &TcpListener, secure: bool, span: &Span) -> Result<Url, Diagnostic> {
    let mut address = listener.local_addr().map_err(|cause| span.error(cause.to_string()))?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    parse_url(&address.to_string(), secure, span)
}

fn socket_address(text: &str, interface: IpAddr) -> std::io::Result<SocketAddr> {
    match text.trim_start_matches(':').parse() {
        Ok(port) => Ok(SocketAddr::new(interface, port)),
        Err(_) => {
            text.to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6).ok_or(std::io::ErrorKind::AddrNotAvailable.into())
        }
    }
}

pub async fn connect(url: &Url) -> std::io::Result<TcpStream> {
    TcpStream::connect(address_of(url)).await
}

/// Whether both lead to one port, however this machine is spelt.
pub fn is_same_place(left: &Url, right: &Url) -> bool {
    let is_here = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]" | "[::]"));
    left.port_or_known_default() == right.port_or_known_default()
        && (left.host() == right.host() || (is_here(left) && is_here(right)))
}

pub fn declare(variables: &mut IndexMap<String, Variable>, name: &str, url: &Url) {
    variables.extend([
        (format!("{name}.host"), Variable::constant(url.host_str())),
        (format!("{name}.port"), Variable::constant(url.port_or_known_default())),
        (format!("{name}.address"), Variable::constant(address_of(url))),
        (format!("{name}.url"), Variable::constant(url.as_str().trim_end_matches('/'))),
    ]);
}
