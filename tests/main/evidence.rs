//! Reports, and the commands that read the store.

use std::io::{Read, Write};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use crate::cases::steady;
use crate::support::{Project, files_below};

/// Its one test passes, unless `-V` changes `state`, `amount` or `notifies`.
fn shop() -> Project {
    let project = Project::new();
    project.write("other.yaml", "{seamtest: 1, name: other, steps: [exec: 'true']}").write(
        "order.yaml",
        "
seamtest: 1
name: order
variables: {amount: 5, state: paid, notifies: null}
fixtures:
  bank: [{when: {POST: /pay}, then: {json: {state: '{{state}}', at: '{{now}}', key: '{{uuid}}', code: 'c-{{random}}'}}}]
steps:
  - POST: PUPPET_URL/call
    json: [{url: '{{bank.url}}/pay', method: POST, json: {amount: '{{amount}}'}}, {url: '{{mail.url}}/send', hold: '{{notifies}}'}]
    expect: {paths: {'$[0].json.state': paid}}
---
seamtest: 1
kind: Environment
settle: 0s
services: {bank: {}, mail: {fixtures: [then: {}]}}
",
    );
    project
}

#[test]
fn show_and_report_give_what_the_run_gave() {
    let project = shop();
    let ran = project.run("seamtest run -V state=lost --junit first.xml --html first.html").exits(1);
    assert_eq!(project.run("seamtest show").exits(0).out, ran.out);
    let run = project.run("seamtest report --json --junit second.xml --html second.html").exits(0).json();
    assert_eq!(
        (project.read("first.xml"), project.read("first.html")),
        (project.read("second.xml"), project.read("second.html"))
    );
    assert_eq!((&run["format"], &run["summary"]["failed"]), (&1.into(), &1.into()));
    project
        .run(&format!("seamtest show -t {}", run["tests"][0]["id"].as_str().unwrap()))
        .says("Content-Type: application/json");
    project.run("seamtest run --html order.yaml/report.html").exits(3).says("cannot write order.yaml/report.html");
}

#[test]
fn diff_names_what_changed_and_sets_volatile_values_aside() {
    let project = shop();
    project.run("seamtest diff").exits(2).says("no stored run has failed");
    let first = project.run("seamtest run --json").exits(0).json()["id"].as_str().unwrap().to_owned();
    project.run("seamtest run").exits(0);
    let last = project.run("seamtest run --json -V state=lost -V notifies=never").exits(1).json()["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let diff = steady(&project.run("seamtest diff").exits(0).out, &project);
    for change in [
        "call bank POST response $.state\n  - \"paid\"\n  + \"lost\"",
        "call mail GET\n  - GET /send\n  + (nothing)",
        "volatile values set aside; --all shows them",
    ] {
        assert!(diff.contains(change), "`{change}` is not in:\n{diff}");
    }
    assert!(!["$.at", "$.key", "$.code", "Traceparent", "other"].iter().any(|noise| diff.contains(noise)), "{diff}");
    project.run(&format!("seamtest diff {first} {last}")).exits(0).says("+ \"lost\"");
}

#[test]
fn history_finds_flaky_tests_and_failed_runs_only_those_that_failed() {
    let project = shop();
    let flaky = || project.run("seamtest history --flaky --no-headers").exits(0).out;
    project.run("seamtest run; seamtest run -V state=lost").exits(1);
    project.run("seamtest run --failed").exits(0).says("1 test: 1 passed");
    project.run("seamtest run --failed").exits(2).says("--failed leaves none");
    assert_eq!(flaky(), "");
    project.run("seamtest run -V state=lost").exits(1);
    assert_eq!(flaky().split_whitespace().take(3).collect::<Vec<_>>(), ["order", ".F.F", "2/4"]);
    assert_eq!(project.run("seamtest history ord -o json").json().as_array().unwrap().len(), 4);

    project.run("seamtest prune").exits(2);
    project.run("seamtest prune --days 1").says("deleted 0 runs");
    project.run("seamtest prune --keep 1").says("deleted 3 runs");
    assert_eq!(project.run("seamtest get testexecutions --no-headers").out.lines().count(), 2);
}

#[test]
fn github_actions_gets_annotations_and_no_command_of_a_user() {
    let project = Project::new();
    project.write("api/test.yaml", "seamtest: 1\nname: 'a, b: 100%'\nsteps:\n  - exec: echo ::error::forged; false\n");
    let out = project.run("cd api; GITHUB_ACTIONS=true GITHUB_WORKSPACE=$(dirname $PWD) seamtest run").exits(1).out;
    let token = out.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
    let commands = out.split_once(&format!("\n::{token}::\n")).unwrap().1;
    assert_eq!(commands, "::error file=api/test.yaml,line=4,col=11,title=a%2C b%3A 100%25::code: expected 0, got 1\n");
    project.write("api/test.yaml", "seamtest: 1\nstep: []");
    project
        .run("GITHUB_ACTIONS=true seamtest run")
        .exits(2)
        .says("::error file=api/test.yaml,line=2,col=1,title=load error::unknown key");
}

#[test]
fn a_planted_secret_is_in_no_output_and_not_in_the_store() {
    let project = Project::on_sqlite();
    project.write(
        "in/note.proto",
        "syntax = 'proto3'; service Notes { rpc Put(Note) returns (Note); } message Note { string text = 1; }",
    );
    project.write(
        "in/all.yaml",
        r#"
seamtest: 1
kind: Environment
secrets: {planted: 'zebra/"crossing" &1'}
processes:
  talker: {command: 'echo ready; while read -r line < pipe; do echo "heard $line"; echo > heard; done', ready: {log: ready}}
services:
  web: {fixtures: [{when: {POST: /*}, then: {headers: {X-Echo: "{{planted}}"}, json: "{{request.json}}"}}]}
  notes: {proto: note.proto, fixtures: [then: {json: "{{request.json}}"}]}
---
seamtest: 1
name: mints
steps:
  - {exec: "echo okapi-$((6 * 7)) | tee minted", capture: {token: {from: text, regex: '\S+', secret: true}}}
---
seamtest: 1
name: leaks
steps:
  - POST: "{{web.url}}/{{planted}}?key={{planted}}"
    headers: {X-Key: "{{planted}}"}
    auth: {basic: {user: ada, password: "{{planted}}"}}
    json: {plain: "{{planted}}", packed: "{{planted | base64}}"}
    capture: {copy: json.plain}
  - {grpc: Put, json: {text: "{{copy}}"}, headers: {x-key: "{{planted}}"}}
  - exec: echo {{planted}} $(cat minted) > pipe; cat heard
  - GET: "{{web.url}}/{{planted}}"
    expect: {text: 'zebra/"crossing" &1'}
"#,
    );
    let commands = "mkfifo in/pipe in/heard; mkdir out; exec > out/terminal 2>&1
        seamtest run in -v -t --vars --json --junit out/junit --html out/html
        seamtest show -t; seamtest diff; seamtest get testexecutions -o yaml";
    project.run(commands).exits(0);
    assert!(project.read("out/terminal").contains("heard *** ***"), "{}", project.read("out/terminal"));
    for file in ["out/junit", "out/html", ".seamtest/seamtest.sqlite"] {
        let bytes = std::fs::read(project.path().join(file)).unwrap();
        assert!(String::from_utf8_lossy(&bytes).contains("leaks"), "{file} does not have the test");
    }
    let encoded =
        ["zebra/\"crossing\" &1", "ada:zebra/\"crossing\" &1"].map(|secret| BASE64_STANDARD_NO_PAD.encode(secret));
    for file in ["out", ".seamtest"].iter().flat_map(|folder| files_below(&project.path().join(folder))) {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        for form in ["zebra", "crossing", "okapi-42", &encoded[0], &encoded[1]] {
            assert!(!text.contains(form), "`{form}` is in {}", file.display());
        }
    }
}

#[test]
fn a_problem_in_a_file_that_is_read_alone_shows_no_secret() {
    let project = Project::new();
    project.write("t.yaml", "{seamtest: 1, name: t, secrets: {key: okapi-42}, steps: [exec: 'true'], retrys: 1}");
    for command in ["validate test", "create test", "apply"] {
        let output = format!("seamtest {command} t.yaml > said 2>&1");
        project.run(&output);
        let said = project.read("said");
        assert!(said.contains("{key: ***}") && !said.contains("okapi"), "{command}: {said}");
    }
}

#[test]
fn the_ui_is_read_only_and_refuses_a_foreign_host() {
    let project = shop();
    project.run("seamtest run").exits(0);
    let mut ui = project.start("seamtest ui");
    let address = ui.url_of("pages").replace("http://", "");
    let ask = |request: &str, host: &str| {
        let (mut stream, mut answer) = (std::net::TcpStream::connect(&address).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].to_owned(), answer.contains(">order<"))
    };
    assert_eq!(ask("GET /tests", &address), ("200".to_owned(), true));
    assert_eq!(ask("GET /tests", "rebound.example"), ("403".to_owned(), false));
    assert_eq!(ask("DELETE /tests", &address), ("405".to_owned(), false));
    assert_eq!(ask("GET /runs/'%20OR%201", &address).0, "404");
}
