//! Many tests, deep suites, and calls in every order.

use std::fmt::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::Project;

const TRACED: &str = "
seamtest: 1
kind: Environment
isolation: trace
settle: 0s
processes: {api: {url: PUPPET_URL}}
services: {bank: {fixtures: [then: {}]}}
";

#[test]
fn two_thousand_tests_at_once_each_get_their_own_fixture_and_calls() {
    let project = Project::new();
    let rows: String = (0..2000).map(|number| format!("{number},{}\n", ["header", "trace"][number % 2])).collect();
    project.write("environment.yaml", TRACED).write("rows.csv", &format!("n,tag\n{rows}")).write(
        "test.yaml",
        "
seamtest: 1
data: rows.csv
fixtures: {bank: [{when: {POST: /same}, then: {json: '{{n}}'}}]}
steps:
  - POST: '{{api.url}}/call'
    json: [{url: '{{bank.url}}/same', method: POST, json: '{{n}}', tag: '{{tag}}'}]
    expect: {json: [json: '{{n}}'], calls: [{service: bank, json: '{{n}}', count: 1}], only: true}
",
    );
    for threads in [1, 2] {
        project.run(&format!("seamtest run --jobs 64 --threads {threads} -q")).exits(0).says("2000 passed");
    }
}

/// Four tests run at once. Each causes calls, tagged or not, now or whenever one of the four releases them.
#[test]
fn no_order_of_tagged_untagged_and_late_calls_gives_a_false_pass() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(1));
    project.write("environment.yaml", TRACED);
    let (mut passes, mut caught_by_doubt) = (0, 0);
    for _ in 0..60 {
        let (mut tests, mut should_pass) = (String::new(), Vec::new());
        let untagged_in_ten = random.u8(..4);
        for number in 0..4 {
            let mut call = |_| {
                let tag = if random.u8(..10) < untagged_in_ten { ["none", "foreign"] } else { ["header", "trace"] }
                    [random.usize(..2)];
                let hold = random.bool().then(|| random.u8(..4).to_string());
                json!({"url": format!("{{{{bank.url}}}}/{}", random.u8(..2)), "tag": tag, "hold": hold})
            };
            let calls: Vec<Value> = (0..number % 3 + 1).map(&mut call).collect();
            let caused = calls.iter().filter(|call| call["url"] == "{{bank.url}}/0").count();
            let (count, only) = (random.usize(..3), random.u8(..4) == 0);
            should_pass.push(caused == count && !(only && caused < calls.len()));
            let steps = json!([
                {"GET": "{{api.url}}/meet/start/4"},
                {"POST": "{{api.url}}/call", "json": calls},
                {"GET": "{{api.url}}/meet/held/4"},
                {"GET": format!("{{{{api.url}}}}/release/{number}")},
            ]);
            let expected = json!([{"service": "bank", "GET": "/0", "count": count}]);
            let test = json!({"seamtest": 1, "steps": steps, "calls": expected, "only": only});
            writeln!(tests, "---\n{test}").unwrap();
        }
        let run = project.write("tests.yaml", &tests).run("seamtest run --jobs 4 --no-store --json").json();
        for (test, should_pass) in run["tests"].as_array().unwrap().iter().zip(should_pass) {
            assert!(should_pass || test["status"] != "passed", "a false pass of {} in\n{tests}", test["test_name"]);
            passes += usize::from(test["status"] == "passed");
            caught_by_doubt += usize::from(test["status"] == "error" && !should_pass);
        }
    }
    assert!(passes > 5 && caught_by_doubt > 5, "{passes} passes and {caught_by_doubt} errors prove too little");
}

#[test]
fn suites_nest_to_any_depth_and_diamonds_do_not_multiply() {
    let project = Project::new();
    for level in 0..5000 {
        let next = format!("'{}.suite.toml'", level + 1);
        project.write(
            format!("{level}.suite.toml"),
            &format!("[suite]\nrequests = [{next}, {next}]\n[variables]\nlevel = '{level}'"),
        );
    }
    project.write("5000.suite.toml", "requests = ['last.toml']");
    project.write("last.toml", "[request]\nurl = 'PUPPET_URL/{{level}}'\n[assert]\n'json.target' = '/4999'");
    project.run("seamtest run 0.suite.toml -q").exits(0).says("1 test: 1 passed");
}

#[test]
fn ten_thousand_rounds_stay_within_the_limits_on_calls_and_give_a_short_report() {
    let project = Project::new();
    project
        .write("seamtest.toml", "max_calls = 100\nmax_calls_size = \"1MiB\"")
        .write("environment.yaml", TRACED)
        .write(
            "test.yaml",
            "
seamtest: 1
variables: {n: 0}
fixtures: {bank: [{when: {GET: /9999}, then: {status: 500}}, {when: {GET: /*}, then: {text: '{{page}}'}}]}
steps:
  - while: {n: {$lt: 10000}}
    max: 10000
    do:
      - {GET: '{{bank.url}}/{{n}}', expect: {calls: [{service: bank, count: 1}]}}
      - set: {n: '{{n | plus: 1}}'}
",
        );
    let ran = project.run(&format!("seamtest run --json -V page={}", "a".repeat(1000))).exits(1);
    let summary = &ran.json()["tests"][0]["summary"];
    assert_eq!(summary["deviations"][0]["during"], json!(["step 1, round 10000"]));
    assert_eq!(summary["steps"][0]["outcome"], "10000 rounds, 9990 that passed not shown");
    assert!(ran.out.len() < 100_000, "the report has {} bytes", ran.out.len());
}

#[test]
fn files_of_steps_that_multiply_or_nest_without_end_are_refused() {
    for (uses, refusal) in [(2, "more than 100000 steps"), (1, "more than 40 levels deep")] {
        let project = Project::new();
        let files = if uses == 2 { 30 } else { 500 };
        for number in 0..files {
            let steps = vec![json!({"use": format!("{}.json", number + 1)}); uses];
            project
                .write(format!("{number}.json"), &json!({"seamtest": 1, "kind": "Steps", "steps": steps}).to_string());
        }
        project.write(format!("{files}.json"), r#"{"seamtest": 1, "kind": "Steps", "steps": [{"exec": "true"}]}"#);
        project
            .write("test.yaml", "{seamtest: 1, steps: [use: 0.json]}")
            .run("seamtest run test.yaml")
            .exits(2)
            .says(refusal);
    }
}

/// On a datagram socket, each write arrives by itself.
#[test]
fn lines_without_colour_are_written_together() {
    let project = Project::new();
    let rows: String = (0..50).map(|number| format!("{number}\n")).collect();
    project.write("rows.csv", &format!("n\n{rows}"));
    project.write("test.yaml", "seamtest: 1\ndata: rows.csv\nsteps: [GET: 'PUPPET_URL/echo?n={{n}}']");
    project.run("seamtest run").exits(0);
    let (reader, writer) = UnixDatagram::pair().unwrap();
    reader.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    let mut showing = project.shell("seamtest show").stdout(OwnedFd::from(writer)).spawn().unwrap();
    let mut first_write = [0; 8192];
    let length = reader.recv(&mut first_write).unwrap();
    drop(reader);
    showing.wait().unwrap();
    assert_eq!(String::from_utf8_lossy(&first_write[..length]).matches("PASS  test.yaml [row").count(), 50);
}
