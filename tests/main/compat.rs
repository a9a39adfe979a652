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
