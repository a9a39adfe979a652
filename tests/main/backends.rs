//! Bad input at the seams of PostgreSQL, Redis, SMTP and AMQP, with the test itself on both sides. No server is needed.

use std::io::Read;
use std::net::{TcpListener, TcpStream};

use crate::support::{Background, Project, Wire};

/// The first bytes of a caller, which the proxy passes on.
const OPENINGS: [(&str, &[u8]); 3] =
    [("postgres", b"\0\0\0\x09\0\x03\0\0\0"), ("redis", b"PING\r\n"), ("amqp", b"AMQP\0\0\x09\x01")];

/// A run whose one step waits until the test has had its say at the seam.
struct Run {
    seamtest: Background,
    caller: Wire,
    target: TcpListener,
    project: Project,
}

impl Run {
    fn new(protocol: &str, has_target: bool, expected_calls: &str) -> Self {
        let project = Project::new();
        let target = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = if has_target { format!("target: '{}'", target.local_addr().unwrap()) } else { String::new() };
        let seam = format!("{{protocol: {protocol}, address: PORT_1, {address}}}");
        project.write("environment.yaml", &format!("{{seamtest: 1, kind: Environment, services: {{seam: {seam}}}}}"));
        let steps = "[{GET: 'PUPPET_URL/meet/start/2'}, {GET: 'PUPPET_URL/meet/end/2'}]";
        project.write("test.yaml", &format!("{{seamtest: 1, steps: {steps}, calls: [{expected_calls}]}}"));
        let seamtest = project.start("seamtest run test.yaml");
        meet(&project, "start");
        let caller = Wire::new(TcpStream::connect(("127.0.0.1", project.ports[0])).unwrap());
        Self { seamtest, caller, target, project }
    }

    fn open(&mut self, opening: &[u8]) -> Wire {
        self.caller.send(opening);
        let mut target = Wire::new(self.target.accept().unwrap().0);
        assert_eq!(target.bytes(opening.len()), opening);
        target
    }

    #[track_caller]
    fn ends(mut self, code: i32, words: &str) {
        meet(&self.project, "end");
        assert_eq!(self.seamtest.finish(), Some(code), "{}", self.seamtest.seen);
        assert!(self.seamtest.seen.contains(words), "`{words}` is not in:\n{}", self.seamtest.seen);
    }
}

fn meet(project: &Project, key: &str) {
    let mut puppet = Wire::new(TcpStream::connect(project.puppet.trim_start_matches("http://")).unwrap());
    puppet.send(format!("GET /meet/{key}/2 HTTP/1.1\r\nHost: puppet\r\n\r\n"));
    puppet.head();
}

fn rest_of(wire: &mut Wire) -> Vec<u8> {
    let mut rest = Vec::new();
    let _ = wire.0.read_to_end(&mut rest);
    rest
}

fn zero_of(protocol: &str) -> String {
    let pattern = match protocol {
        "postgres" => "sql: DELETE",
        "redis" => "redis: [DEL]",
        _ => "publish: {}",
    };
    format!("{{service: seam, {pattern}, count: 0}}")
}

#[test]
fn garbage_from_a_caller_reaches_the_target_and_no_zero_holds() {
    let garbage: [&[u8]; 3] = [b"Q\xff\xff\xff\xff", b"*2\r\n$99999999999\r\n", b"\x01\0\x01\0\0\0\x01ab"];
    for ((protocol, opening), garbage) in OPENINGS.into_iter().zip(garbage) {
        let mut run = Run::new(protocol, true, &zero_of(protocol));
        let mut target = run.open(opening);
        run.caller.send(garbage);
        assert_eq!(rest_of(&mut target), garbage);
        run.ends(3, "a call is unreadable: the bytes do not follow the protocol");
    }
}

#[test]
fn garbage_from_a_target_ends_the_connection_and_the_test() {
    for (protocol, opening) in OPENINGS.into_iter().chain([("smtp", &b""[..])]) {
        let mut run = Run::new(protocol, true, "{service: seam, count: 0}");
        let mut target = run.open(opening);
        target.send("?? this is another protocol\r\n");
        rest_of(&mut run.caller);
        run.ends(3, "`seam` could not answer a connection: the bytes do not follow the protocol");
    }
}

#[test]
fn a_target_that_is_down_explains_a_missing_call_and_is_no_call() {
    let mut run = Run::new("redis", true, "{service: seam}");
    run.target = TcpListener::bind("127.0.0.1:0").unwrap();
    run.caller.send("GET a\r\n");
    rest_of(&mut run.caller);
    run.ends(1, "a connection to `seam` failed: cannot connect to 127.0.0.1");
}

#[test]
fn a_commit_without_an_answer_is_neither_committed_nor_rolled_back() {
    for committed in [true, false] {
        let mut run = Run::new("postgres", true, &format!("{{service: seam, committed: {committed}, count: 0}}"));
        let mut target = run.open(OPENINGS[0].1);
        target.send(b"Z\0\0\0\x05I");
        run.caller.bytes(6);
        run.caller.send(b"Q\0\0\0\x0bDELETE\0");
        target.bytes(12);
        drop(target);
        rest_of(&mut run.caller);
        run.ends(3, "DELETE: the target closed the connection before the commit had an answer");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_huge_message_passes_in_bounded_memory() {
    const MIB: usize = 1 << 20;
    const SIZE: usize = 200 * MIB;
    let starts = [[&b"Q"[..], &(SIZE as u32 + 4).to_be_bytes()].concat(), format!("*1\r\n${}\r\n", SIZE - 2).into()];
    for ((protocol, opening), start) in OPENINGS.into_iter().zip(starts) {
        let mut run = Run::new(protocol, true, &zero_of(protocol));
        let target = run.open(opening);
        let whole = (start.len() + SIZE) as u64;
        let reader =
            std::thread::spawn(move || std::io::copy(&mut target.0.take(whole), &mut std::io::sink()).unwrap());
        run.caller.send(start);
        (0..SIZE / MIB).for_each(|_| run.caller.send(vec![b'a'; MIB]));
        assert_eq!(reader.join().unwrap(), whole);
        assert!(run.seamtest.peak_kib() < 150 << 10, "{} KiB", run.seamtest.peak_kib());
        run.ends(3, "max_body_size");
    }
}

#[test]
fn pipelined_mail_is_taken_and_a_line_without_an_end_is_an_error() {
    let mut run = Run::new("smtp", false, "{service: seam, mail: {to: [b@c.test], text: .dot}, count: 1}");
    run.caller.send(
        "EHLO a\r\nDATA\r\nMAIL FROM:<> SIZE=5\r\nrcpt to: b@c.test\r\nDATA\r\nA: b\r\n\r\n..dot\r\n.\r\nQUIT\r\n",
    );
    let replies = run.caller.until("221 Bye\r\n");
    let codes: Vec<_> = replies.lines().filter(|line| !line.starts_with("250-")).map(|line| &line[..3]).collect();
    assert_eq!(codes, ["220", "250", "503", "250", "250", "354", "250", "221"]);
    run.ends(0, "1 passed");

    let mut run = Run::new("smtp", false, "{service: seam, count: 0}");
    run.caller.send(vec![b'a'; 66_000]);
    rest_of(&mut run.caller);
    run.ends(3, "a line does not end");
}
