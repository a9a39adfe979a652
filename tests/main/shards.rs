//! One selection over several processes.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::{Project, each};

/// Rows, a failure, an ordered suite and a producer with its consumer: 13 tests.
fn mixed() -> Project {
    let project = Project::new();
    project
        .write("all.yaml", "{seamtest: 1, kind: TestSuite, include: [tests/order/all.suite.toml, tests]}")
        .write("tests/rows.csv", "n\n1\n2\n3\n4\n5\n6\n7\n")
        .write("tests/rows.yaml", "{seamtest: 1, data: rows.csv, steps: [exec: 'test {{n}} != 5']}")
        .write("tests/alone.yaml", "{seamtest: 1, steps: [GET: PUPPET_URL/alone]}")
        .write("tests/chain/a.toml", "[request]\nurl = 'PUPPET_URL/{{target}}'\n[assert]\n'json.target' = '/GET'")
        .write("tests/chain/b.toml", "[request]\nurl = 'PUPPET_URL/'\n[extract]\ntarget = 'json.method'")
        .write("tests/order/all.suite.toml", "[suite]\nordered = true\nrequests = ['c.toml', 'b.toml', 'a.toml']");
    for name in ["a", "b", "c"] {
        project.write(format!("tests/order/{name}.toml"), "[request]\nurl = 'PUPPET_URL/order'");
    }
    project
}

fn verdicts(run: &Value) -> Vec<String> {
    let told = |test: &Value| format!("{} {} {} {}", test["test_id"], test["test_name"], test["row"], test["status"]);
    let mut verdicts: Vec<_> = run["tests"].as_array().unwrap().iter().map(told).collect();
    verdicts.sort();
    verdicts.push(format!("{} {} {}", run["status"], run["summary"]["total"], run["summary"]["failed"]));
    verdicts
}

#[test]
fn any_split_merges_into_the_verdicts_of_the_whole() {
    let project = mixed();
    let whole = project.run("seamtest run all.yaml --json").exits(1).says("13 tests: 12 passed, 1 failed").json();
    for count in [1, 2, 3, 5, 14] {
        let mut holders = 0;
        for index in 1..=count {
            let ran = project.run(&format!("seamtest run all.yaml --shard {index}/{count} --no-store --json"));
            project.write_bytes(format!("of-{count}/{index}.json"), ran.out.as_bytes());
            assert_eq!(ran.code, i32::from(each(&ran.json()["tests"], "status").contains(&"failed")), "{}", ran.err);
            let ordered =
                ran.json()["tests"].as_array().unwrap().iter().filter(|it| it.to_string().contains("/order\"")).count();
            assert!([0, 3].contains(&ordered), "shard {index}/{count} has {ordered} tests of the ordered suite");
            holders += ordered / 3;
        }
        assert_eq!(holders, 1, "of {count} shards, these have the ordered suite");
        let merged = project.run(&format!("seamtest report of-{count}/*.json --json")).exits(1).json();
        assert_eq!(verdicts(&merged), verdicts(&whole));
    }
}

#[test]
fn a_missing_repeated_or_foreign_shard_is_never_a_pass() {
    let project = mixed();
    let save = |flags: &str, file: &str| project.run(&format!("seamtest run {flags} --json > {file}")).exits(0);
    save("tests/order/all.suite.toml --shard 1/2", "1.json");
    save("tests/order/all.suite.toml --shard 2/2", "2.json");
    save("tests/chain --shard 2/2", "foreign.json");
    project.write("empty.json", "");
    project.run("seamtest report 1.json 2.json --junit all.xml").exits(0).says("3 passed");
    project.run("seamtest report 1.json --junit all.xml").exits(3).says("no result of shard 2/2");
    assert!(project.read("all.xml").contains("<error"));
    project.run("seamtest report 1.json 1.json").exits(2).says("are the same");
    project.run("seamtest report 1.json foreign.json").exits(2).says("selected different tests");
    project.run("seamtest report 1.json empty.json").exits(3).says("empty.json");
    project.run("seamtest run all.yaml --shard 0/2").exits(2).says("from 1 to N");
    project.run("seamtest run all.yaml --tag absent --shard 1/2").exits(2);
}

#[test]
fn another_job_does_not_replace_a_failure_under_its_run_id() {
    let project = Project::new();
    project.write("bad.yaml", "{seamtest: 1, steps: [exec: 'false']}");
    project.write("good.yaml", "{seamtest: 1, steps: [exec: 'true']}");
    project.run("seamtest run bad.yaml --run-id build").exits(1);
    project.run("seamtest run good.yaml --run-id build").exits(3).says("selected different tests");
    project.run("seamtest check testsuiteexecution build").exits(1);
}

#[test]
fn four_processes_are_one_execution_and_a_killed_one_makes_it_an_error() {
    let project = mixed();
    let whole = project.run("seamtest run all.yaml --no-store --json").json();
    let start = |index| project.start(&format!("seamtest run all.yaml --shard {index}/4 --run-id nightly"));
    let mut codes = [1, 2, 3, 4].map(start).map(|mut shard| shard.finish().unwrap());
    codes.sort();
    assert_eq!(codes, [0, 0, 0, 1]);
    let runs = || project.run("seamtest get testsuiteexecutions -o json").json();
    assert_eq!(each(&runs(), "status"), ["failed"]);
    assert_eq!(verdicts(&project.run("seamtest report nightly --json").exits(0).json()), verdicts(&whole));

    project.write("gated.yaml", "{seamtest: 1, data: tests/rows.csv, steps: [exec: 'eval {{gate}}']}");
    let line = |index, gate| format!("seamtest run gated.yaml --shard {index}/4 --run-id gated -V 'gate={gate}'");
    (1..=3).for_each(|index| _ = project.run(&line(index, "true")).exits(0));
    project.run("seamtest check tse gated").exits(1).says("no result of shard 4/4");
    project.run("seamtest report gated --json").exits(3);

    project.write("stall", "echo > started; sleep 600").run("mkfifo started").exits(0);
    let mut last = project.start(&line(4, "sh stall"));
    project.read("started");
    project.await_stored_run();
    assert_eq!(project.run("seamtest get tse gated -o json").json()["status"], "running");
    last.signal(Signal::SIGKILL);
    last.finish();
    project.run("seamtest check tse gated").exits(1).says("has the status error");

    project.run(&line(4, "true")).exits(0);
    project.run("seamtest check tse gated").exits(0);
    assert_eq!(each(&project.run("seamtest report gated --json").json()["tests"], "status"), ["passed"; 7]);
    project.run("seamtest run all.yaml --shard 1/4 --run-id gated").exits(3).says("selected different tests");

    project.run("seamtest prune --keep 1").exits(0);
    assert_eq!(each(&runs(), "status"), ["passed"]);
}
