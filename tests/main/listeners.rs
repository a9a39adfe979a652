//! What a mock sees of a call, with the test itself as the caller.

use std::net::{Shutdown, TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::support::http2::{PREFACE, frame, headers};
use crate::support::{Background, Project, Wire};

/// A run whose one step waits for the test's answer, and then checks the calls to a mock.
struct Run {
    run: Background,
    step: Wire,
    mock: String,
    _project: Project,
}

impl Run {
    fn expecting(mut call: Value) -> Self {
        let (project, listener) = (Project::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        call["service"] = "mock".into();
        let url = format!("http://{}/{{{{mock.port}}}}", listener.local_addr().unwrap());
        let environment =
            json!({"seamtest": 1, "kind": "Environment", "services": {"mock": {"fixtures": [{"then": {}}]}}});
        let test = json!({"seamtest": 1, "steps": [{"GET": url, "expect": {"calls": [call]}}]});
        project.write("test.yaml", &format!("{environment}\n---\n{test}"));
        let run = project.start("seamtest run test.yaml --no-store");
        let mut step = Wire::new(listener.accept().unwrap().0);
        let mock = format!("127.0.0.1:{}", step.head().split([' ', '/']).nth(2).unwrap());
        Self { run, step, mock, _project: project }
    }

    fn send(&self, bytes: &[u8]) -> Wire {
        let mut caller = Wire::new(TcpStream::connect(&self.mock).unwrap());
        caller.send(bytes);
        caller
    }

    /// Half-closes, and gives all that the mock sends.
    fn call(&self, bytes: &[u8]) -> Vec<u8> {
        let (mut caller, mut answer) = (self.send(bytes), Vec::new());
        // Both fail if the mock has refused the call and reset the connection.
        let _ = caller.0.get_ref().shutdown(Shutdown::Write);
        let _ = std::io::copy(&mut caller.0, &mut answer);
        answer
    }

    #[track_caller]
    fn ends_with(mut self, code: i32, text: &str) {
        self.step.send("HTTP/1.1 204 No Content\r\n\r\n");
        assert_eq!(self.run.finish(), Some(code), "{}", self.run.seen);
        assert!(self.run.seen.contains(text), "{}", self.run.seen);
    }
}

fn http2_head(ends_stream: bool, path: &str) -> Vec<u8> {
    let fields = [(":method", "POST"), (":scheme", "http"), (":authority", "mock"), (":path", path)];
    [PREFACE, &headers(ends_stream, &fields)].concat()
}

#[test]
fn an_odd_request_line_has_its_path_and_its_whole_query() {
    let long = format!("GET /x?pad={}&k=1 HTTP/1.1", "a".repeat(70_000));
    for line in [" GET /x?k=1 HTTP/1.1", "GET http://shop/x?q=a>5&k=1 HTTP/1.1", &long] {
        let run = Run::expecting(json!({"GET": "/x", "query": {"k": "1"}, "count": 1}));
        assert!(run.call(format!("{line}\r\n\r\n").as_bytes()).starts_with(b"HTTP/1.1 200"));
        run.ends_with(0, "PASS");
    }
}

#[test]
fn a_request_is_judged_with_its_trailers() {
    let in_http1 = b"POST /x HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nX-Sum: 1\r\n\r\n".to_vec();
    let in_http2 = [http2_head(false, "/x"), frame(0, 0, b"a"), headers(true, &[("x-sum", "1")])].concat();
    for request in [in_http1, in_http2] {
        let run = Run::expecting(json!({"headers": {"x-sum": "1"}, "count": 1}));
        run.call(&request);
        run.ends_with(0, "PASS");
    }
}

#[test]
fn a_request_that_cannot_be_read_keeps_a_zero_from_holding() {
    let large = format!("GET / HTTP/1.1\r\nA: {}", "a".repeat((1 << 20) + 10));
    for (request, cause) in [
        (http2_head(true, "/x?q=a>5"), "its HTTP/2 head is malformed"),
        (b"G(T /x HTTP/1.1\r\n\r\n".to_vec(), "its request line is malformed"),
        (b"GET /x HTTP/1.1\r\nHost: mock\r\n".to_vec(), "before the empty line that ends the head"),
        (b"GET /x\r\n".to_vec(), "before the empty line that ends the head"),
        (large.into_bytes(), "its head is larger than 1 MiB"),
    ] {
        let run = Run::expecting(json!({"GET": "/x", "count": 0}));
        run.call(&request);
        run.ends_with(3, cause);
    }
}

#[test]
fn what_is_not_http_is_no_call() {
    let run = Run::expecting(json!({"count": 0}));
    assert!(run.call(b"PING\r\n\r\n").starts_with(b"HTTP/1.1 400"));
    run.call(b"PING\r\n");
    run.call(PREFACE);
    run.ends_with(0, "PASS");
}

#[test]
fn every_http2_caller_that_leaves_at_once_is_seen() {
    let goodbye = [0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let whole = [http2_head(false, "/x"), frame(0, 1, b"a")].concat();
    let cancelled = [&whole[..], &frame(3, 0, &[0, 0, 0, 8])].concat();
    let requests = [whole.clone(), [&whole[..], &goodbye].concat(), cancelled, http2_head(false, "/x")];
    let run = Run::expecting(json!({"POST": "/x", "count": {"$gte": 80}, "within": "60s"}));
    for request in requests.iter().cycle().take(40) {
        drop(run.send(request));
        run.call(request);
    }
    run.ends_with(0, "PASS");
}

#[test]
fn an_http2_caller_that_half_closes_gets_its_answer() {
    let run = Run::expecting(json!({"POST": "/x", "text": "a", "count": 1}));
    let answer = run.call(&[http2_head(false, "/x"), frame(0, 1, b"a")].concat());
    // The status 200 is the first field, and has this index in HPACK's table.
    assert!(answer.windows(7).any(|bytes| matches!(bytes, [1, _, 0, 0, 0, 1, 0x88])), "{answer:?}");
    run.ends_with(0, "PASS");
}
