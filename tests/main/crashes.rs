//! Kills, full disks and lost stores.

use std::fs::File;
use std::io::Read;

use nix::sys::signal::Signal;

use crate::support::{Project, each};

const BUSY: &str = "
{seamtest: 1, kind: Environment, settle: 0s, processes: {api: {command: 'echo up; sleep 600 & wait', ready: {log: up}}}}
---
{seamtest: 1, data: rows.csv, steps: [exec: 'true', GET: PUPPET_URL/]}
";

/// Every descendant inherits the pipe, so it ends only when all have gone.
#[test]
fn a_hundred_kills_lose_no_finished_run_and_leave_no_process() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(1));
    project.write("busy.yaml", BUSY).write("rows.csv", "n\n1\n2\n3\n4\n").run("mkfifo alive").exits(0);
    let began = std::time::Instant::now();
    project.run("seamtest run busy.yaml --no-store").exits(0);
    let (length, mut finished) = (began.elapsed(), Vec::new());
    for round in 0..100 {
        let mut run = project.start("seamtest run busy.yaml 9> alive");
        let mut alive = File::open(project.path().join("alive")).unwrap();
        // The pause only picks the moment of the kill.
        std::thread::sleep(length.mul_f64(random.f64() * 1.5));
        run.signal(Signal::SIGKILL);
        run.finish();
        assert_eq!(alive.read(&mut [0]).unwrap(), 0);
        if round % 10 == 9 {
            let whole = project.run("seamtest run busy.yaml --json").exits(0).json();
            finished.push(whole["id"].as_str().unwrap().to_owned());
        }
    }
    let runs = project.run("E2ENGINE_OUTPUT_LIST_MAX_SIZE=200 seamtest get testsuiteexecutions -o json").json();
    let statuses = each(&runs, "status");
    assert!(statuses.contains(&"error") && statuses.iter().all(|it| ["passed", "error"].contains(it)), "{statuses:?}");
    for id in finished {
        let run = project.run(&format!("seamtest report {id} --json")).exits(0).json();
        assert_eq!(each(&run["tests"], "status"), ["passed"; 4]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_takes_along_a_grandchild_that_left_its_process_group() {
    let project = Project::new();
    project.write("daemon", "exec 3> alive; echo > started; sleep 600");
    project.write("test.yaml", "{seamtest: 1, steps: [exec: 'setsid sh daemon & sleep 600']}");
    project.run("mkfifo started alive").exits(0);
    let run = project.start("seamtest run test.yaml");
    let mut alive = File::open(project.path().join("alive")).unwrap();
    project.read("started");
    run.signal(Signal::SIGKILL);
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_that_ends_normally_takes_along_a_daemon_that_dropped_its_variables() {
    let project = Project::new();
    project.write("daemon", "exec 3> alive; echo > started; sleep 600");
    project.write("test.yaml", "{seamtest: 1, steps: [exec: 'env -i setsid sh daemon > log 2>&1 & cat started']}");
    project.run("mkfifo started alive").exits(0);
    let mut run = project.start("seamtest run test.yaml");
    let mut alive = File::open(project.path().join("alive")).unwrap();
    assert_eq!(run.finish(), Some(0), "{}", run.seen);
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_pass_whose_within_was_still_open_does_not_survive_the_end_of_its_run() {
    for signal in [Signal::SIGKILL, Signal::SIGINT] {
        let project = Project::new();
        project.write(
            "all.yaml",
            "{seamtest: 1, kind: Environment, services: {bank: {fixtures: [then: {}]}}}\n---
{seamtest: 1, steps: [{GET: '{{bank.url}}', expect: {calls: [{service: bank, count: 1, within: 10m}]}}]}",
        );
        let mut run = project.start("seamtest run");
        run.wait_for("PASS");
        let is_stored = |_| project.run("seamtest get testexecutions").out.contains("running");
        assert!((0..2000).any(is_stored));
        run.signal(signal);
        run.finish();
        let id = &project.run("seamtest get testexecutions -o json").json()[0]["id"];
        project.run(&format!("seamtest check testexecution {id}")).exits(1).says("error");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_or_a_lost_store_is_an_error_with_its_cause() {
    let project = Project::on_sqlite();
    project.write("small.yaml", "{seamtest: 1, steps: [exec: 'true']}").run("seamtest run small.yaml").exits(0);
    project.run("seamtest run small.yaml --json > /dev/full").exits(3).says("No space left");

    project.write("rows.csv", &format!("n\n{}", "1\n".repeat(30)));
    project.write("large.yaml", "{seamtest: 1, data: rows.csv, steps: [exec: 'seq 9000']}");
    project.run("trap '' XFSZ; ulimit -f 400; seamtest run large.yaml -q").exits(3).says("disk");
    project.run("seamtest get testsuiteexecutions").exits(0).says("passed").says("error");

    project.write("vandal.yaml", "{seamtest: 1, steps: [exec: 'rm .seamtest/seamtest.sqlite']}");
    project.run("seamtest run vandal.yaml").exits(3).says("has been deleted");
}
