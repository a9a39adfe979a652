//! `diff` and `history` show what is there, and two texts that differ look different.

use crate::support::Project;

/// Its test posts `body` to the bank at `path`, and expects `calls`.
fn paying(calls: &str) -> Project {
    let project = Project::new();
    project.write(
        "pay.yaml",
        &format!(
            "
seamtest: 1
variables: {{path: pay, body: '1'}}
steps:
  - POST: PUPPET_URL/call
    json: [{{url: '{{{{bank.url}}}}/{{{{path}}}}', method: POST, json: {{value: '{{{{body | from_json}}}}', id: '{{{{uuid}}}}', by: '{{{{seamtest.tag}}}}'}}}}]
calls: [{calls}]
---
{{seamtest: 1, kind: Environment, settle: 0s, services: {{bank: {{fixtures: [then: {{}}]}}}}}}
"
        ),
    );
    project
}

fn diff_after(project: &Project, variable: &str, values: &[&str]) -> String {
    for (number, value) in (1..).zip(values) {
        project.run(&format!("seamtest run -V '{variable}={value}'")).exits(i32::from(number == values.len()));
    }
    project.run("seamtest diff").exits(0).out
}

#[test]
fn a_value_that_a_check_failed_on_is_never_set_aside() {
    let account = diff_after(
        &paying("{service: bank, json: {value: '2000000001'}}"),
        "body",
        &["\"2000000001\"", "\"2000000002\""],
    );
    assert!(account.contains("$.value\n  - \"2000000001\"\n  + \"2000000002\""), "{account}");

    let [one, other] = [1, 2].map(|digit| format!("{digit}f0e8400-e29b-41d4-a716-446655440000"));
    let path = diff_after(&paying(&format!("{{service: bank, POST: /{one}}}")), "path", &[&one, &other]);
    assert!(path.contains(&format!("  - POST /{one}\n  + POST /{other}")), "{path}");

    let project = paying("{service: bank, json: {value: {$gt: 0}}}");
    let fee = diff_after(&project, "body", &["30", "35", "0"]);
    assert!(fee.contains("$.value\n  - 35\n  + 0") && !fee.contains("$.id") && !fee.contains("$.by"), "{fee}");
    project.run("seamtest diff --all").exits(0).says("call bank POST request $.id");
}

#[test]
fn a_call_that_is_dropped_is_the_one_that_is_shown_as_gone() {
    let project = paying("");
    let run = |paths: &[&str]| {
        let calls =
            paths.iter().map(|path| format!("{{url: '{{{{bank.url}}}}/{path}'}}")).collect::<Vec<_>>().join(", ");
        let environment = "{seamtest: 1, kind: Environment, services: {bank: {fixtures: [then: {}]}}}";
        let expected = "[{service: bank, GET: /a, name: a}, {service: bank, GET: /b, after: a}]";
        let test = format!("{{seamtest: 1, steps: [{{POST: PUPPET_URL/call, json: [{calls}]}}], calls: {expected}}}");
        project.write("pay.yaml", &format!("{test}\n---\n{environment}")).run("seamtest run")
    };
    run(&["a", "b", "c"]).exits(0);
    run(&["b", "c"]).exits(1);
    let diff = project.run("seamtest diff").exits(0).out;
    assert!(diff.contains("call bank GET\n  - GET /a\n  + (nothing)") && !diff.contains("- GET /c"), "{diff}");
    run(&["b", "a", "c"]).exits(1);
    project.run("seamtest diff").exits(0).says(" order\n");
}

#[test]
fn history_keeps_environments_apart_and_a_pruned_pass_is_not_denied() {
    let project = Project::new();
    project.write("test.yaml", "{seamtest: 1, name: probe, steps: [exec: 'exit {{code}}']}");
    for (name, code) in [("good", 0), ("bad", 1)] {
        project.write(
            format!("{name}.yaml"),
            &format!("{{seamtest: 1, kind: Environment, name: {name}, variables: {{code: {code}}}}}"),
        );
    }
    project.run("for name in good bad good bad; do seamtest run test.yaml --env $name; done").exits(1);
    project.run("seamtest history").exits(0).says("probe [in bad]").says("probe [in good]");
    assert_eq!(project.run("seamtest history --flaky --no-headers").out, "");
    project
        .run("seamtest run test.yaml --env good -V code=1; seamtest prune --keep 1; seamtest diff")
        .says("or it was pruned");
}

#[test]
fn the_terminal_shows_a_difference_in_space_and_one_far_into_a_text() {
    let project = Project::new();
    let start = "x".repeat(2000);
    let steps = [("a b ".to_owned(), "a b".to_owned()), (format!("{start}one"), format!("{start}two"))].map(
        |(printed, expected)| {
            format!("{{seamtest: 1, steps: [{{exec: cat, stdin: '{printed}', expect: {{text: '{expected}'}}}}]}}")
        },
    );
    project
        .write("tests.yaml", &steps.join("\n---\n"))
        .run("seamtest run")
        .exits(1)
        .says("actual    a b·\n")
        .says("xxxone\n")
        .says("xxxtwo\n");
}

#[test]
fn a_threshold_needs_an_answer_and_a_warm_up_is_counted_apart() {
    let project = Project::new();
    project.write("test.yaml", "{seamtest: 1, steps: [GET: '{{to}}']}");
    project
        .run("seamtest bench -V to=http://127.0.0.1:1 --threshold 'p99<10s'")
        .exits(3)
        .says("FAIL  p99<10s: no request was answered");
    project.write("test.yaml", "{seamtest: 1, steps: [GET: PUPPET_URL]}");
    let ran = project
        .run("seamtest bench --warmup 5 -n 20 --json")
        .exits(0)
        .says("5 iterations; tests: 5 passed")
        .says("tests: 20 passed");
    assert_eq!([&ran.json()["tests"]["passed"], &ran.json()["warmup"]["tests"]["passed"]], [25, 5]);
}
