//! Corners of E2Engine's and Rumour's files.

use crate::support::Project;

#[test]
fn an_empty_assertion_is_a_warning() {
    let project = Project::new();
    project.write("a.toml", "[request]\nurl = 'http://127.0.0.1:1'\n[assert]\nbody_contains = []\n[assert.json]\n");
    project.run("seamtest validate a.toml").exits(0).says("`body_contains` is empty").says("`json` is empty");
}

#[test]
fn an_invalid_worker_timeout_is_reported_once() {
    let ran = Project::new().run("E2ENGINE_RUNNER_WORKER_TEST_TIMEOUT=soon seamtest validate").exits(2);
    assert_eq!(ran.err.matches("error:").count(), 1, "{}", ran.err);
}

#[test]
fn a_stored_suite_selects_by_a_prefix_that_fits_one_test() {
    let project = Project::new();
    for name in ["payment-works", "payout-works"] {
        project.write(format!("{name}.yaml"), &format!("{{seamtest: 1, name: {name}, steps: [exec: 'true']}}"));
    }
    project
        .write("env.yaml", "{seamtest: 1, kind: Environment, name: local, services: {shop: {target: '127.0.0.1:1'}}}");
    let run = |prefix: &str| {
        project.write(
            "suite.yaml",
            &format!("{{seamtest: 1, kind: TestSuite, name: some, selectors: {{names: [{prefix}]}}}}"),
        );
        project.run("seamtest apply .").exits(0);
        project.run("seamtest run testsuite some local --check")
    };
    run("payment").exits(0);
    run("pay").exits(2).says("more than one test fits `pay`");
    run("refund").exits(2).says("no test has the name `refund`");
}
