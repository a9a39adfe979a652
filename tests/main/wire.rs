//! What a step sends and what it makes of an answer, with the test itself as the server.

use std::io::Read;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Background, Project, Wire};

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
const PROTO: &str = "syntax = 'proto3'; message M { string a = 1; } service S { rpc Get(M) returns (M); }";

struct Server {
    listener: TcpListener,
    run: Background,
    _project: Project,
}

impl Server {
    /// `@` in `steps` stands for its host and port.
    fn for_steps(steps: Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let test = json!({"seamtest": 1, "steps": steps}).to_string();
        let project = Project::new();
        project
            .write("s.proto", PROTO)
            .write("test.json", &test.replace('@', &listener.local_addr().unwrap().to_string()));
        Self { listener, run: project.start("seamtest run test.json --no-store"), _project: project }
    }

    fn accept(&self) -> Wire {
        Wire::new(self.listener.accept().unwrap().0)
    }

    #[track_caller]
    fn run_ends_with(mut self, code: i32, text: &str) {
        assert_eq!(self.run.finish(), Some(code), "{}", self.run.seen);
        assert!(self.run.seen.contains(text), "{}", self.run.seen);
    }
}

#[test]
fn dot_segments_and_a_multipart_type_are_sent_as_written() {
    let headers = json!({"Content-Type": "multipart/mixed; boundary=own"});
    let server = Server::for_steps(
        json!([{"POST": "http://@/a/../%2e/b?q={1|2}", "headers": headers, "multipart": {"f": "1"}}]),
    );
    let mut caller = server.accept();
    let request = caller.until("--own--\r\n");
    assert!(
        request.starts_with("POST /a/../%2e/b?q=%7B1%7C2%7D HTTP/1.1")
            && request.contains("multipart/mixed; boundary=own\r\n")
    );
    caller.send(OK);
    server.run_ends_with(0, "PASS");
}

#[test]
fn only_an_idempotent_request_is_sent_again_when_a_kept_connection_closes() {
    for method in ["PUT", "POST"] {
        let server = Server::for_steps(json!([{"GET": "http://@/first"}, {method: "http://@/second"}]));
        let mut kept = server.accept();
        kept.head();
        kept.send(OK);
        kept.head();
        drop(kept);
        if method == "POST" {
            server.run_ends_with(3, "a POST is never sent twice");
            continue;
        }
        let mut fresh = server.accept();
        assert!(fresh.head().starts_with("PUT /second"));
        fresh.send(OK);
        server.run_ends_with(0, "PASS");
    }
}

#[test]
fn a_connection_that_carried_a_5xx_is_not_used_again() {
    let server = Server::for_steps(json!([{"GET": "http://@/", "expect": {"status": 500}}, {"POST": "http://@/"}]));
    let mut first = server.accept();
    first.head();
    first.send("HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n");
    assert_eq!(first.0.read(&mut [0]).unwrap(), 0);
    let mut second = server.accept();
    second.head();
    second.send(OK);
    server.run_ends_with(0, "PASS");
}

#[test]
fn every_zstd_frame_is_judged() {
    let frame = |text: &str| {
        [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, text.len() as u8, (text.len() << 3 | 1) as u8, 0, 0], text.as_bytes()].concat()
    };
    let body = [frame("one "), b"\x50\x2a\x4d\x18\x01\0\0\0x".to_vec(), frame("two")].concat();
    let server = Server::for_steps(json!([{"GET": "http://@/", "expect": {"text": "one two"}}]));
    let mut caller = server.accept();
    caller.head();
    caller.send(format!("HTTP/1.1 200 OK\r\nContent-Encoding: zstd\r\nContent-Length: {}\r\n\r\n", body.len()));
    caller.send(body);
    server.run_ends_with(0, "PASS");
}

/// An HTTP/2 frame of the first stream.
fn frame(kind: u8, flags: u8, payload: &[u8]) -> Vec<u8> {
    [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, 1], payload].concat()
}

fn headers(ends_stream: bool, pairs: &[(&str, &str)]) -> Vec<u8> {
    let field = |(name, value): &(&str, &str)| {
        [&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat()
    };
    frame(1, 4 | u8::from(ends_stream), &pairs.iter().flat_map(field).collect::<Vec<_>>())
}

#[test]
fn a_grpc_answer_is_ok_only_with_one_sound_message_and_real_trailers() {
    const MESSAGE: &[u8] = b"\0\0\0\0\x03\x0a\x01a";
    let start = [(":status", "200"), ("content-type", "application/grpc"), ("grpc-status", "0")];
    let with_data = |data: &[u8]| [headers(false, &start[..2]), frame(0, 0, data), headers(true, &start[2..])].concat();
    let reset = |reason| frame(3, 0, &[0, 0, 0, reason]);
    for (answer, status) in [
        (with_data(MESSAGE), "OK"),
        (with_data(b""), "Internal"),
        (with_data(&MESSAGE.repeat(2)), "Internal"),
        (with_data(&MESSAGE[..7]), "Internal"),
        (with_data(b"\0\0\0\0\x03\x0a\x7fa"), "Internal"),
        (with_data(b"\x01\0\0\0\x03\x0a\x01a"), "Internal"),
        ([headers(false, &start), frame(0, 1, MESSAGE)].concat(), "Internal"),
        (reset(2), "Internal"),
        (reset(7), "Unavailable"),
        (reset(8), "Canceled"),
        (reset(11), "ResourceExhausted"),
        (reset(12), "PermissionDenied"),
    ] {
        let server = Server::for_steps(
            json!([{"grpc": "Get", "target": "@", "proto": "s.proto", "expect": {"status": status}}]),
        );
        let mut caller = server.accept();
        caller.until("SM\r\n\r\n");
        caller.send([0, 0, 0, 4, 0, 0, 0, 0, 0]);
        let mut has_request_ended = false;
        while !has_request_ended {
            let head = caller.bytes(9);
            caller.bytes(usize::from(head[1]) << 8 | usize::from(head[2]));
            has_request_ended = head[3] == 0 && head[4] & 1 == 1;
        }
        caller.send(answer);
        server.run_ends_with(0, "PASS");
    }
}
