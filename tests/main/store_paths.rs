//! A store's file can have more than one name.

use crate::support::Project;

#[test]
fn a_live_run_is_live_through_a_symbolic_link() {
    let project = Project::on_sqlite();
    project.write("test.yaml", "{seamtest: 1, steps: [exec: 'echo > started; cat go']}");
    project.run("mkfifo started go; ln -s real.sqlite link.sqlite");
    let mut run = project.start("seamtest run test.yaml --store real.sqlite");
    project.read("started");
    project.run("until seamtest get testsuiteexecutions --store real.sqlite | grep running; do sleep 0.05; done");
    let listed = project.run("seamtest get testsuiteexecutions --store link.sqlite");
    project.write("go", "");
    listed.exits(0).says("running");
    assert_eq!(run.finish(), Some(0), "{}", run.seen);
}
