//! The forward proxy, with a client that the test plays by hand.

use std::net::TcpStream;

use nix::sys::signal::Signal;

use crate::support::{Background, Project, Wire};

/// Gives the proxy's address too.
fn up(project: &Project, services: &str, flags: &str) -> (Background, String) {
    let process = "{command: 'echo $https_proxy $HTTP_PROXY > seen', env: {http_proxy: own}, ready: exit}";
    let environment = format!("seamtest: 1\nkind: Environment\nprocesses:\n  app: {process}\nservices:\n{services}");
    project.write("environment.yaml", &environment);
    let mut up = project.start(&format!("seamtest up {flags}"));
    up.wait_for(" is up");
    let seen = project.read("seen");
    (up, seen.strip_prefix("http://").unwrap().strip_suffix(" own\n").unwrap().to_owned())
}

fn status_of(proxy: &str, url: &str) -> String {
    let mut wire = Wire::new(TcpStream::connect(proxy).unwrap());
    wire.send(format!("GET {url} HTTP/1.1\r\n\r\n"));
    wire.head()[9..12].to_owned()
}

#[test]
fn a_call_goes_to_the_most_exact_host_and_an_unlisted_one_is_a_miss() {
    let project = Project::new();
    let services = "  any: {hosts: '*.shop.test', fixtures: [then: {status: 201}]}
  api: {hosts: [API.shop.test], fixtures: [{when: {host: api.shop.test}, then: {status: 202}}]}";
    let (mut up, proxy) = up(&project, services, "");
    for (url, status) in [
        ("http://api.shop.test:8080/", "202"),
        ("http://eu.files.shop.test/", "201"),
        ("http://shop.test/", "501"),
        ("http://workshop.test/", "501"),
    ] {
        assert_eq!(status_of(&proxy, url), status, "{url}");
    }
    up.wait_for("no service lists the host workshop.test");

    let mut tunnel = Wire::new(TcpStream::connect(&proxy).unwrap());
    tunnel.send("CONNECT api.shop.test:80 HTTP/1.1\r\n\r\n");
    assert!(tunnel.head().starts_with("HTTP/1.1 200"));
    tunnel.send("GET / HTTP/1.1\r\nHost: other.test\r\n\r\n");
    assert!(tunnel.head().starts_with("HTTP/1.1 202"));
}

#[test]
fn a_call_goes_on_to_its_origin_and_is_recorded_with_its_host() {
    let project = Project::new();
    let url = project.write("url", "PUPPET_URL/echo").read("url");
    let services = "  real: {hosts: 127.0.0.1, target: origin, recording: real.yaml}";
    let (mut recording, proxy) = up(&project, services, "--update-recordings");
    assert_eq!(status_of(&proxy, &url), "200");
    recording.signal(Signal::SIGINT);
    assert_eq!(recording.finish(), Some(0), "{}", recording.seen);
    assert!(project.read("real.yaml").contains("host: "), "{}", project.read("real.yaml"));

    let (_replaying, proxy) = up(&project, services, "");
    assert_eq!(status_of(&proxy, "http://127.0.0.1:1/echo"), "200");
}

#[test]
fn hosts_that_cannot_work_are_refused() {
    let project = Project::new();
    let services =
        "  a: {hosts: [a.test, 'https://b.test', 'c.test:443'], fixtures: [{when: {host: '*.a.test'}, then: {}}]}
  b: {hosts: A.test}
  c: {target: origin}
  d: {protocol: smtp, hosts: d.test}";
    project.write("environment.yaml", &format!("seamtest: 1\nkind: Environment\nservices:\n{services}"));
    project
        .run("seamtest validate environment.yaml 2>&1")
        .says("`https://b.test` is not a host")
        .says("`c.test:443` is not a host")
        .says("no host looks like this")
        .says("`a` has one of these `hosts` too")
        .says("can be `origin` only beside `hosts`")
        .says("`hosts` is not for the protocol `smtp`");
}
