//! Too much of everything, and callers that misbehave.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::{Project, Ran};

/// With 512 MiB of memory and a minute of processor time.
fn capped(project: &Project, arguments: &str) -> Ran {
    project.run(&format!("ulimit -d 524288; ulimit -t 60; seamtest {arguments} --no-store"))
}

fn mock_of(then: &str) -> String {
    format!("{{seamtest: 1, kind: Environment, services: {{mock: {{fixtures: [then: {then}]}}}}}}\n---\n")
}

#[test]
fn files_beyond_the_default_limits_are_refused_under_a_cap() {
    let project = Project::new();
    let refused = |name: &str, text: &str, setting: &str| {
        project.write_bytes(name, text.as_bytes());
        capped(&project, &format!("run {name}")).exits(2).says(setting);
    };
    let nested = |open: &str, close: &str| open.repeat(100_000) + &close.repeat(100_000);
    refused("deep.yaml", &format!("seamtest: 1\nvariables: {}", nested("[", "]")), "max_depth");
    refused("deep.json", &format!(r#"{{"seamtest": 1, "variables": {}}}"#, nested("[", "]")), "max_depth");
    refused("deep.toml", &format!("[request]\nurl = {}", nested("[", "]")), "recursion depth");
    let aliases: String = (0..30).map(|n| format!("k{}: &a{0} [*a{n}, *a{n}, *a{n}]\n", n + 1)).collect();
    refused("laughs.yaml", &format!("seamtest: 1\nk0: &a0 ha\n{aliases}"), "max_nodes");

    project.run("truncate -s 8G huge.yaml huge.csv huge.json").exits(0);
    project.run("ulimit -d 524288; seamtest report huge.json").exits(3).says("max_report_size");
    capped(&project, "run huge.yaml").exits(2).says("16.0 MiB (`max_file_size`");
    refused("huge-data.yaml", "{seamtest: 1, data: huge.csv, steps: [exec: 'true']}", "max_data_size");
    project.write("rows.csv", &format!("n\n{}", "1\n".repeat(100_001)));
    refused("many.yaml", "{seamtest: 1, data: rows.csv, steps: [exec: 'true']}", "max_resolved_tests");
    project.write("one.yaml", "{seamtest: 1, steps: [exec: 'true']}");
    capped(&project, "run one.yaml --repeat 1000000").exits(2).says("max_resolved_tests");
}

#[test]
fn bodies_and_calls_beyond_the_default_limits_are_errors_under_a_cap() {
    let project = Project::new();
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&[b' '; 1 << 20]).unwrap();
    project.write_bytes("bomb", &packer.finish().unwrap().repeat(2000)).run("truncate -s 17M long").exits(0);
    let reads = "{seamtest: 1, steps: [{GET: '{{mock.url}}', expect: {text: {$contains: x}}}]}";
    for then in ["{file: bomb, headers: {Content-Encoding: gzip}}", "{file: long}"] {
        capped(project.write("body.yaml", &(mock_of(then) + reads)), "run body.yaml").exits(3).says("max_body_size");
    }

    let calls = |number: usize, json: &str| {
        let call = format!("{{url: '{{{{mock.url}}}}', method: POST, json: {json}}}");
        let steps = format!("&step {{POST: PUPPET_URL/call, json: [&call {call}{}]}}", ", *call".repeat(9));
        mock_of("{}") + &format!("{{seamtest: 1, steps: [{steps}{}]}}", ", *step".repeat(number / 10 - 1))
    };
    capped(project.write("calls.yaml", &calls(10_010, "1")), "run calls.yaml -q").exits(3);
    capped(&project, "run calls.yaml").exits(3).says("10000 (`max_calls`");
    let heavy =
        calls(70, "'{{text}}'").replace("steps:", &format!("variables: {{text: {}}}, steps:", "x".repeat(1 << 20)));
    capped(project.write("calls.yaml", &heavy), "run calls.yaml").exits(3).says("64.0 MiB (`max_calls_size`");
}

#[test]
fn each_limit_is_a_setting() {
    let project = Project::new();
    let test = "
seamtest: 1
data: rows.csv
steps:
  - {POST: PUPPET_URL/call, json: [url: '{{mock.url}}', url: '{{mock.url}}'], expect: {json: [status: 200, status: 200]}}
";
    project.write("rows.csv", "n\n1\n2\n").write("test.yaml", &(mock_of("{text: answer}") + test));
    project.run("seamtest run --json > all.json").exits(0);
    let with = |setting: &str, value: &str| project.write("seamtest.toml", &format!("{setting} = {value}"));
    let refusals = [
        ("max_file_size", "'100B'", 2),
        ("max_data_size", "4", 2),
        ("max_depth", "3", 2),
        ("max_nodes", "10", 2),
        ("max_resolved_tests", "1", 2),
        ("max_body_size", "'10B'", 3),
        ("max_calls", "1", 3),
        ("max_calls_size", "'1B'", 3),
    ];
    for (setting, value, code) in refusals {
        with(setting, value).run("seamtest run test.yaml").exits(code).says(setting);
    }
    with("max_report_size", "'1KiB'").run("seamtest report all.json").exits(3).says("max_report_size");
    with("max_depth", "100000").run("seamtest run").exits(2).says("seamtest.toml:1");

    project.write("stuck.yaml", "{seamtest: 1, steps: [GET: PUPPET_URL/meet/never/9]}");
    for setting in ["request_timeout", "test_timeout"] {
        with(setting, "'10ms'").run("seamtest run stuck.yaml").exits(3).says(setting);
    }
}

#[test]
fn what_is_kept_is_a_setting_too() {
    let project = Project::new();
    let environment = r#"{seamtest: 1, kind: Environment, processes: {deaf: {command: "trap '' TERM; echo up; sleep 600", ready: {log: up}}}}"#;
    let tests = [200, 201]
        .map(|status| format!("\n---\n{{seamtest: 1, steps: [{{GET: PUPPET_URL/, expect: {{status: {status}}}}}]}}"));
    project.write("all.yaml", &[environment, &tests.concat()].concat());
    project.write("seamtest.toml", "kept_body_of_pass = 5\nkept_body_of_failure = 12\nstop_timeout = '10ms'");
    let run = project.run("seamtest run --json").exits(1).json();
    let kept = |test: usize| run["tests"][test]["summary"]["response"]["http"].to_string();
    assert!(kept(0).contains("met") && !kept(0).contains("meth"), "{}", kept(0));
    assert!(kept(1).contains("method") && !kept(1).contains("GET"), "{}", kept(1));

    project.write("seamtest.toml", "kept_log = 12\nkept_strays = 1");
    project.write("all.yaml", &project.read("all.yaml").replace("echo up; sleep 600", "seq 7000 7020; exit 1"));
    assert!(!project.run("seamtest run").exits(3).says("7019").out.contains("7015"));
    let strays =
        "{seamtest: 1, steps: [{POST: PUPPET_URL/call, json: [&call {url: '{{mock.url}}', tag: none}, *call]}]}";
    project.write("all.yaml", &(mock_of("{}") + strays));
    let run = project.run("seamtest run --isolation trace --json").json();
    assert_eq!(run["summary"]["strays"].as_array().unwrap().len(), 1);
}

#[test]
fn a_listener_outlives_nonsense_and_a_crowd_of_silent_callers() {
    let project = Project::new();
    project.write("environment.yaml", mock_of("{text: alive}").trim_end_matches("---\n"));
    let mut up = project.start("sh -c 'ulimit -n 64; exec seamtest up -q'");
    let url = up.url_of("mock");
    let address = url.strip_prefix("http://").filter(|address| address.starts_with("127.0.0.1:")).unwrap();
    let send = |bytes: &[u8]| {
        let mut stream = TcpStream::connect(address).unwrap();
        // The listener may hang up before it has read everything.
        let _ = stream.write_all(bytes);
        stream
    };
    let nonsense: [&[u8]; 6] = [
        b"\x16\x03\x01\x02\x00\xff\xff",
        b"GET / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\nshort",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\xff\xff\xff\xff\xff\xff\xff\xff\xff",
        &[b'A'; 1 << 20],
    ];
    nonsense.into_iter().for_each(|bytes| drop(send(bytes)));
    let _crowd: Vec<_> = (0..100).map(|number| send(&b"GET / HT"[..number % 9])).collect();
    let (mut caller, mut answer) = (send(b"GET / HTTP/1.0\r\n\r\n"), String::new());
    caller.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    caller.read_to_string(&mut answer).unwrap();
    assert!(answer.ends_with("alive"), "{answer}");
}
