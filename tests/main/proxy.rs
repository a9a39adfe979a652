//! What a proxied service and its caller see, byte for byte.

use std::io::{BufReader, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;

use crate::support::{Background, Project, Wire};

/// A proxy with the test itself on both sides.
struct Proxy {
    up: Background,
    target: TcpListener,
    caller: Wire,
    _project: Project,
}

impl Proxy {
    fn new() -> Self {
        let (project, target) = (Project::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let address = target.local_addr().unwrap();
        project.write(
            "environment.yaml",
            &format!("{{seamtest: 1, kind: Environment, services: {{real: {{target: '{address}'}}}}}}"),
        );
        let mut up = project.start("seamtest up");
        let caller = Wire::new(TcpStream::connect(up.url_of("real").trim_start_matches("http://")).unwrap());
        Self { up, target, caller, _project: project }
    }

    /// Sends a request's head, and gives the target's side with the head as it arrived, without `Host`.
    fn pass(&mut self, head: &str) -> (Wire, String) {
        self.caller.send(head.replacen("\r\n", "\r\nHost: proxy\r\n", 1));
        let mut target = Wire::new(self.target.accept().unwrap().0);
        let arrived = target.head().split_inclusive('\n').filter(|line| !line.starts_with("Host:")).collect();
        (target, arrived)
    }
}

fn sorted(head: &str) -> Vec<&str> {
    let mut lines: Vec<_> = head.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn targets_and_headers_pass_untouched_and_no_body_stays_no_body() {
    let mut proxy = Proxy::new();
    let request = "PUT /a%2Fb/../c//d?x=%2525&x=1;2&y HTTP/1.1\r\nx-Odd-CASE: a, b\r\nX-Twice: 1\r\nX-Twice: 2\r\n\r\n";
    let (mut target, arrived) = proxy.pass(request);
    assert_eq!(sorted(&arrived), sorted(request));
    let response = "HTTP/1.1 200 Fine\r\nSet-Cookie: a=1, b\r\nSet-Cookie: c=2\r\ncontent-length: 0\r\n\r\n";
    target.send(response);
    assert_eq!(proxy.caller.head(), response);
}

#[test]
fn answers_without_a_body_end_at_their_headers() {
    for (method, answer) in
        [("HEAD", "200 OK\r\nContent-Length: 99"), ("GET", "204 No Content"), ("GET", "304 Not Modified\r\nETag: x")]
    {
        let mut proxy = Proxy::new();
        let (mut target, _) = proxy.pass(&format!("{method} / HTTP/1.1\r\n\r\n"));
        target.send(format!("HTTP/1.1 {answer}\r\n\r\n"));
        assert_eq!(proxy.caller.head(), format!("HTTP/1.1 {answer}\r\n\r\n"));
        proxy.up.wait_for(&format!("real {method} / -> {}", &answer[..3]));
    }
}

#[test]
fn a_compressed_body_passes_as_it_is_and_is_read_in_a_copy() {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(&br#"{"price": 1.50}"#[..], Default::default()).read_to_end(&mut packed).unwrap();
    let mut proxy = Proxy::new();
    let request = format!("POST / HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: {}\r\n\r\n", packed.len());
    let (mut target, arrived) = proxy.pass(&request);
    proxy.caller.send(&packed);
    assert_eq!((sorted(&arrived), target.bytes(packed.len())), (sorted(&request), packed));
    target.send("HTTP/1.1 204 No Content\r\n\r\n");
    proxy.up.wait_for(r#"real POST / {"price":1.50} -> 204"#);
}

#[test]
fn chunks_and_events_pass_as_they_arrive() {
    let mut proxy = Proxy::new();
    let (mut target, arrived) = proxy.pass("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    assert!(arrived.contains("Transfer-Encoding: chunked"), "{arrived}");
    proxy.caller.send("2\r\nhi\r\n");
    target.until("hi\r\n");
    proxy.caller.send("0\r\n\r\n");
    target.send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n");
    for event in ["data: 1\n\n", "data: 2\n\n"] {
        target.send(format!("9\r\n{event}\r\n"));
        proxy.caller.until(event);
    }
}

#[test]
fn a_caller_that_expects_100_continue_gets_it() {
    let mut proxy = Proxy::new();
    let (mut target, _) = proxy.pass("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    target.send("HTTP/1.1 100 Continue\r\n\r\n");
    assert_eq!(proxy.caller.head(), "HTTP/1.1 100 Continue\r\n\r\n");
    proxy.caller.send("hi");
    assert_eq!(target.bytes(2), b"hi");
    target.send("HTTP/1.1 204 No Content\r\n\r\n");
    assert_eq!(proxy.caller.head(), "HTTP/1.1 204 No Content\r\n\r\n");
}

#[test]
fn a_websocket_becomes_a_tunnel() {
    let mut proxy = Proxy::new();
    let request = "GET /ws HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: abc\r\n\r\n";
    let (mut target, arrived) = proxy.pass(request);
    assert_eq!(sorted(&arrived), sorted(request));
    target.send("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    assert!(proxy.caller.head().starts_with("HTTP/1.1 101"));
    proxy.caller.send([0x81, 0x00]);
    assert_eq!(target.bytes(2), [0x81, 0x00]);
    target.send([0x88, 0x00]);
    assert_eq!(proxy.caller.bytes(2), [0x88, 0x00]);
    proxy.up.wait_for("real GET /ws -> 101");
}

#[test]
fn a_target_that_breaks_off_does_so_for_the_caller_too_and_is_recorded() {
    let mut proxy = Proxy::new();
    let (mut target, _) = proxy.pass("GET / HTTP/1.1\r\n\r\n");
    target.send("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf\n");
    proxy.caller.until("half\n");
    drop(target);
    assert_eq!(proxy.caller.0.read(&mut [0]).unwrap_or(0), 0);
    proxy.up.wait_for("the body broke off after 5 bytes");
}

#[test]
fn a_caller_that_gives_up_on_a_slow_target_is_recorded() {
    let mut proxy = Proxy::new();
    let _silent = proxy.pass("GET /slow HTTP/1.1\r\n\r\n");
    proxy.caller.0.get_ref().set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    proxy.caller.0.read(&mut [0]).unwrap_err();
    drop(proxy.caller);
    proxy.up.wait_for("the caller left before there was an answer");
}

#[test]
fn a_request_line_that_strict_parsers_refuse_is_seen_and_passes_as_it_came() {
    for target in [r#"/find?q="a"<5"#, "/a b/`c`", "/caf\u{e9}#part"] {
        let mut proxy = Proxy::new();
        let (mut answering, arrived) =
            proxy.pass(&format!("GET {target} HTTP/1.1\r\nbad name: 1\r\nX-A: 1\r\n 2\r\n\r\n"));
        assert_eq!(arrived, format!("GET {target} HTTP/1.1\r\nX-A: 1 2\r\n\r\n"));
        answering.send("HTTP/1.1 204 No Content\r\n\r\n");
        proxy.up.wait_for("-> 204");
    }
}

#[test]
fn a_request_line_without_a_version_is_seen() {
    let mut proxy = Proxy::new();
    assert_eq!(proxy.pass("GET /old\r\n\r\n").1, "GET /old HTTP/1.1\r\n\r\n");
}

#[test]
fn a_caller_that_half_closes_gets_its_answer_with_trailers_that_nobody_announced() {
    let mut proxy = Proxy::new();
    proxy.caller.send("POST /event HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}");
    proxy.caller.0.get_ref().shutdown(Shutdown::Write).unwrap();
    let mut target = Wire::new(proxy.target.accept().unwrap().0);
    target.head();
    assert_eq!(target.bytes(2), b"{}");
    let answer = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nX-Sum: 42\r\n\r\n";
    target.send(answer);
    assert_eq!(proxy.caller.until("42\r\n\r\n"), answer);
}

#[test]
fn every_caller_that_hangs_up_reaches_the_target() {
    let proxy = Proxy::new();
    let address = proxy.caller.0.get_ref().peer_addr().unwrap();
    for number in 0..50 {
        Wire::new(TcpStream::connect(address).unwrap())
            .send(format!("POST /{number} HTTP/1.1\r\nContent-Length: 0\r\n\r\n"));
        assert!(Wire::new(proxy.target.accept().unwrap().0).head().starts_with(&format!("POST /{number} ")));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_gibibyte_passes_each_way_in_little_memory() {
    const SIZE: u64 = 1 << 30;
    let pump = |from: &mut Wire, to: &mut Wire| {
        std::thread::scope(|threads| {
            threads.spawn(|| (0..1024).for_each(|_| from.send(vec![b'x'; 1 << 20])));
            let mut received = BufReader::with_capacity(1 << 20, (&mut to.0).take(SIZE));
            assert_eq!(std::io::copy(&mut received, &mut std::io::sink()).unwrap(), SIZE);
        });
    };
    let mut proxy = Proxy::new();
    let (mut target, _) = proxy.pass(&format!("PUT / HTTP/1.1\r\nContent-Length: {SIZE}\r\n\r\n"));
    pump(&mut proxy.caller, &mut target);
    target.send(format!("HTTP/1.1 200 OK\r\nContent-Length: {SIZE}\r\n\r\n"));
    proxy.caller.head();
    pump(&mut target, &mut proxy.caller);
    proxy.up.wait_for("real PUT /");
    let peak = proxy.up.peak_kib();
    assert!(peak < 64 << 10, "the peak was {peak} KiB");
}
