//! The examples do what the docs say, and the JSON Schema fits every file that seamtest accepts.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Project, REPOSITORY, files_below};

#[test]
fn the_payment_example_passes_and_a_planted_bug_is_pointed_at() {
    let project = Project::new();
    let run =
        |flags: &str| project.run(&format!("cd '{REPOSITORY}' && seamtest run examples/payments --no-store {flags}"));
    run("--jobs 4").exits(0).says("6 passed");
    run("-V bug=skip-debit").exits(1).says("calls.account.count").says("no call of this test had reached `account`");
    run("-V bug=notify-twice").exits(1).says("calls.notify.count").says("actual    2");
}

#[test]
#[ignore = "needs PostgreSQL, Redis and RabbitMQ; .ci/run runs it, and the real clients in tests/interop"]
fn the_orders_example_passes_and_each_planted_bug_fails_its_test() {
    let project = Project::new();
    let run = |flags: &str| {
        project.run(&format!("cd '{REPOSITORY}' && seamtest run examples/orders --no-store -j16 {flags}"))
    };
    let sound = run("--repeat 4").exits(0).says("32 passed");
    assert!(!sound.out.contains("stray") && !sound.out.contains("warning"), "{}", sound.out);
    run("-V bugs=early-event,query-per-row,stale-cache,mail-twice")
        .exits(1)
        .says("4 passed, 4 failed")
        .says("calls.bus.after")
        .says("calls.db.count")
        .says("calls.cache.count")
        .says("calls.mail.count");
}

#[test]
#[ignore = "needs PostgreSQL, Redis and RabbitMQ; .ci/run runs it"]
fn a_sweep_of_the_orders_example_gives_the_matrix_in_the_readme() {
    let readme = std::fs::read_to_string(Path::new(REPOSITORY).join("README.md")).unwrap();
    let block = readme.split_once("```text\n$ ").unwrap().1.split_once("```").unwrap().0;
    let (command, matrix) = block.split_once('\n').unwrap();
    Project::new().run(&format!("cd '{REPOSITORY}' && {command}")).exits(1).says(matrix);
}

#[test]
fn the_schema_fits_what_seamtest_accepts_and_no_slip() {
    let project = Project::new();
    let schema = jsonschema::validator_for(&project.run("seamtest schema").json()).unwrap();
    let files = ["examples", "tests", "src/cli/starter"]
        .map(|folder| files_below(&Path::new(REPOSITORY).join(folder)))
        .concat();
    let mut checked = 0;
    for file in files.iter().filter(|file| {
        file.extension().is_some_and(|it| it == "yaml")
            && !file.to_str().unwrap().contains("load_errors")
            && !file.ends_with("wrong.yaml")
    }) {
        for document in
            documents(&std::fs::read_to_string(file).unwrap()).iter().filter(|it| it.get("seamtest").is_some())
        {
            assert!(schema.is_valid(document), "{} has {document}", file.display());
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} documents were found");
    for slip in [
        json!({"GET": "a", "expcet": {}}),
        json!({"exec": "a", "expect": {"json": {"$regexp": "a"}}}),
        json!({"name": "a"}),
    ] {
        assert!(!schema.is_valid(&json!({"seamtest": 1, "steps": [slip]})), "{slip}");
    }
}

fn documents(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(text).unwrap()
}
