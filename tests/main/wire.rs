//! What a step sends and what it makes of an answer, with the test itself as the server.

use std::io::Read;
use std::net::{Shutdown, TcpListener};

use serde_json::{Value, json};

use crate::support::http2::{frame, headers};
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
        Self::for_file(&json!({"seamtest": 1, "steps": steps}).to_string())
    }

    fn for_file(test: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let project = Project::new();
        project
            .write("s.proto", PROTO)
            .write("test.yaml", &test.replace('@', &listener.local_addr().unwrap().to_string()));
        Self { listener, run: project.start("seamtest run test.yaml --no-store"), _project: project }
    }

    fn accept(&self) -> Wire {
        Wire::new(self.listener.accept().unwrap().0)
    }

    /// Reads a request that has a body.
    fn accept_http2_request(&self) -> Wire {
        let mut caller = self.accept();
        caller.until("SM\r\n\r\n");
        caller.send([0, 0, 0, 4, 0, 0, 0, 0, 0]);
        let mut has_request_ended = false;
        while !has_request_ended {
            let head = caller.bytes(9);
            caller.bytes(usize::from(head[1]) << 8 | usize::from(head[2]));
            has_request_ended = head[3] == 0 && head[4] & 1 == 1;
        }
        caller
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

#[test]
fn a_compressed_body_that_is_damaged_or_goes_on_after_its_end_is_refused() {
    // Each holds the text `a`.
    let rows: [(_, &[u8], &[u8], _); 4] = [
        (
            "zstd",
            b"\x28\xb5\x2f\xfd\x24\x01\x09\0\0a\x5b\x6e\x8c\xa9",
            b"\x28\xb5\x2f\xfd\x24\x01\x09\0\0a\0\0\0\0",
            "checksum",
        ),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x01\x09\0\0a", b"\x28\xb5\x2f\xfd\x20\x02\x09\0\0a", "the size that it states"),
        ("deflate", b"\x4b\x04\0", b"\x4b\x04\0more", "more bytes follow"),
        ("br", b"\x0b\0\x80a\x03", b"\x0b\0\x80a\x03more", "more bytes follow"),
    ];
    for (coding, sound, damaged, cause) in rows {
        for (body, code, text) in [(sound, 0, "PASS"), (damaged, 1, cause)] {
            let server = Server::for_steps(json!([{"GET": "http://@/", "expect": {"text": "a"}}]));
            let mut caller = server.accept();
            caller.head();
            caller.send(format!(
                "HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nContent-Length: {}\r\n\r\n",
                body.len()
            ));
            caller.send(body);
            server.run_ends_with(code, text);
        }
    }
}

#[test]
fn a_trailer_does_not_say_how_the_body_is_read() {
    let server = Server::for_steps(json!([{"GET": "http://@/", "expect": {"text": "hi"}}]));
    let mut caller = server.accept();
    caller.head();
    caller.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n");
    caller.send("Content-Type: text/plain; charset=utf-16\r\nContent-Encoding: gzip\r\n\r\n");
    server.run_ends_with(0, "PASS");
}

#[test]
fn a_grpc_answer_is_ok_only_with_one_sound_message_and_real_trailers() {
    const MESSAGE: &[u8] = b"\0\0\0\0\x03\x0a\x01a";
    let start = [(":status", "200"), ("content-type", "application/grpc"), ("grpc-status", "0")];
    let with_data = |data: &[u8]| [headers(false, &start[..2]), frame(0, 0, data), headers(true, &start[2..])].concat();
    let snappy = [start[0], start[1], ("grpc-encoding", "snappy")];
    let reset = |reason| frame(3, 0, &[0, 0, 0, reason]);
    for (answer, status) in [
        (with_data(MESSAGE), "OK"),
        (with_data(b""), "Internal"),
        (with_data(&MESSAGE.repeat(2)), "Internal"),
        (with_data(&MESSAGE[..7]), "Internal"),
        (with_data(b"\0\0\0\0\x03\x0a\x7fa"), "Internal"),
        (with_data(b"\x01\0\0\0\x03\x0a\x01a"), "Internal"),
        (
            [headers(false, &snappy), frame(0, 0, &b"\x01\0\0\0\x01a".repeat(2)), headers(true, &start[2..])].concat(),
            "Internal",
        ),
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
        let mut caller = server.accept_http2_request();
        caller.send(answer);
        server.run_ends_with(0, "PASS");
    }
}

#[test]
fn a_grpc_target_that_disconnects_is_unavailable_through_a_proxy_too() {
    let environment =
        json!({"seamtest": 1, "kind": "Environment", "services": {"s": {"proto": "s.proto", "target": "@"}}});
    let test = json!({"seamtest": 1, "steps": [{"grpc": "Get", "expect": {"status": "Unavailable"}}]});
    let server = Server::for_file(&format!("{environment}\n---\n{test}"));
    let mut proxy = server.accept_http2_request();
    proxy.send(headers(false, &[(":status", "200"), ("content-type", "application/grpc")]));
    proxy.0.get_ref().shutdown(Shutdown::Write).unwrap();
    server.run_ends_with(0, "PASS");
}

#[test]
fn an_http2_connection_that_carried_a_5xx_is_not_used_again() {
    let step = |status| json!({"POST": "http://@/", "http2": true, "text": "a", "expect": {"status": status}});
    let server = Server::for_steps(json!([step(500), step(200)]));
    let _connections = ["500", "200"].map(|status| {
        let mut caller = server.accept_http2_request();
        caller.send(headers(true, &[(":status", status)]));
        caller
    });
    server.run_ends_with(0, "PASS");
}
