//! Signals, crashes, `up`, `--watch` and `init`.

use std::io::Read;

use nix::sys::signal::Signal;

use crate::support::{Background, Project};

const STUCK: &str = "
seamtest: 1
name: done
steps: [exec: 'true']
---
seamtest: 1
name: stuck
steps: [exec: 'echo > started; sleep 600']
cleanup: [exec: 'echo > cleaning; sleep {{linger}}; touch cleaned']
---
seamtest: 1
name: never
steps: [exec: 'true']
---
seamtest: 1
kind: Environment
processes:
  api: {command: 'exec 3> alive; echo up; sleep 600 & wait', ready: {log: up}}
";

/// A run that is inside its second test. The pipe ends when the service and its child have both gone.
fn stuck_run(linger: u32) -> (Project, Background, std::fs::File) {
    let project = Project::new();
    project.write("all.yaml", STUCK).run("mkfifo started cleaning alive").exits(0);
    let mut run = project.start(&format!("seamtest run all.yaml -V linger={linger}"));
    let alive = std::fs::File::open(project.path().join("alive")).unwrap();
    project.read("started");
    run.wait_for("PASS  done");
    (project, run, alive)
}

fn stored_verdicts(project: &Project) -> Vec<String> {
    let runs = project.run("seamtest get testsuiteexecutions -o json").json();
    [&runs[0]]
        .into_iter()
        .chain(runs[0]["tests"].as_array().unwrap())
        .map(|it| it["status"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn ctrl_c_cleans_up_stops_every_process_and_stores_the_run() {
    let (project, mut run, mut alive) = stuck_run(0);
    run.signal(Signal::SIGINT);
    project.read("cleaning");
    assert_eq!(run.finish(), Some(130), "{}", run.seen);
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    assert!(project.path().join("cleaned").exists());
    assert_eq!(stored_verdicts(&project), ["error", "passed", "error", "skipped"]);
}

#[test]
fn ctrl_c_in_a_sweep_cleans_up_and_shows_no_unfinished_trial_as_good() {
    let project = Project::new();
    project.write("environment.yaml", "{seamtest: 1, kind: Environment, services: {bank: {fixtures: [then: {}]}}}");
    project.write("one.sh", "echo >> begun; [ $(wc -l < begun) != 3 ] || { echo > stuck; sleep 600; }").write(
        "test.yaml",
        "seamtest: 1
steps: [exec: sh one.sh, {POST: PUPPET_URL/call, json: [url: '{{bank.url}}'], expect: {json: [status: 200]}}]
cleanup: [exec: echo >> cleaned]",
    );
    project.run("mkfifo stuck").exits(0);
    let mut sweep = project.start("seamtest sweep");
    project.read("stuck");
    sweep.signal(Signal::SIGINT);
    assert_eq!(sweep.finish(), Some(130), "{}", sweep.seen);
    assert!(sweep.seen.contains("interrupted: 4 not run, 1 refused"), "{}", sweep.seen);
    assert_eq!(project.read("cleaned").lines().count(), 3);
}

#[test]
fn a_second_ctrl_c_stops_at_once() {
    let (project, mut run, mut alive) = stuck_run(600);
    run.signal(Signal::SIGINT);
    project.read("cleaning");
    run.signal(Signal::SIGINT);
    assert_eq!(run.finish(), Some(130));
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    assert!(!project.path().join("cleaned").exists());
}

#[test]
fn after_sigkill_no_process_lives_and_the_run_reads_as_an_error() {
    let (project, mut run, mut alive) = stuck_run(0);
    run.signal(Signal::SIGKILL);
    assert_eq!(run.finish(), None);
    assert_eq!(alive.read(&mut [0]).unwrap(), 0);
    assert_eq!(stored_verdicts(&project), ["error", "passed", "error", "error"]);
}

#[test]
fn runs_share_a_new_store() {
    let project = Project::new();
    project.write("test.yaml", "{seamtest: 1, steps: [GET: PUPPET_URL/meet/all/6]}");
    let runs = [(); 6].map(|()| project.start("seamtest run"));
    runs.into_iter().for_each(|mut run| assert_eq!(run.finish(), Some(0), "{}", run.seen));
    assert_eq!(project.run("seamtest get testsuiteexecutions --no-headers").out.matches("passed").count(), 6);
}

#[test]
fn init_passes_at_once_and_up_shows_its_calls() {
    let project = Project::new();
    project.run("seamtest init && seamtest run").exits(0).says("1 passed");
    project.run("seamtest init").exits(2).says("exists already");

    let mut up = project.start("seamtest up");
    let url = up.url_of("greeter");
    project.write("poke.yaml", &format!("{{seamtest: 1, steps: [GET: {url}/greetings/Bo, GET: {url}/greeting/Bo]}}"));
    project.run("seamtest run poke.yaml").exits(1);
    up.wait_for("greeter GET /greetings/Bo -> 200");
    up.wait_for("greeter GET /greeting/Bo -> 501");
    up.wait_for("the nearest fixture is GET /greetings/{name}");
    up.signal(Signal::SIGINT);
    assert_eq!(up.finish(), Some(0), "{}", up.seen);
}

#[test]
fn watch_runs_again_after_an_edit() {
    let project = Project::new();
    project
        .write("test.yaml", "{seamtest: 1, steps: [exec: grep -q mended service.txt]}")
        .write("service.txt", "broken");
    let mut watch = project.start("seamtest run --watch");
    watch.wait_for("FAIL  1 test");
    watch.wait_for("watching for changes");
    project.write("service.txt", "mended");
    watch.wait_for("PASS  1 test");
    watch.wait_for("watching for changes");
    watch.signal(Signal::SIGINT);
    assert_eq!(watch.finish(), Some(130));
}

#[test]
fn colour_is_for_terminals_and_users_text_stays_inert() {
    let project = Project::new();
    project.write("test.yaml", r#"{seamtest: 1, name: "a\e[2Jb", steps: [exec: "printf '\\033[31m'; false"]}"#);
    assert!(!project.run("seamtest run").exits(1).out.contains('\x1b'));
    assert!(!project.run("CLICOLOR_FORCE=1 NO_COLOR=1 seamtest run").out.contains('\x1b'));
    let coloured = project.run("CLICOLOR_FORCE=1 seamtest run").says("\x1b[1m\x1b[31mFAIL").says(r"a\u{1b}[2Jb");
    assert!(!coloured.out.contains("\x1b[2J"));
}

#[test]
fn completions_know_the_flags() {
    Project::new()
        .run("seamtest completions bash > script && bash -n script && cat script")
        .exits(0)
        .says("--stop-on-fail");
}
