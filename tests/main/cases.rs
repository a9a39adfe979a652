//! Each folder in `tests/cases` is a project. Its `expected.txt` has commands, after `$ `, and what they print.
//!
//! `UPDATE_EXPECTED=1 cargo test` rewrites those files; read the diff. So that a wrong verdict cannot be accepted
//! that way, a test whose name starts with `passes`, `fails`, `errs` or `skips` must end so.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;

use crate::support::{Project, REPOSITORY};

macro_rules! cases {
    ($($name:ident)*) => {
        $(#[test] fn $name() { check(stringify!($name)) })*

        #[test]
        fn every_folder_is_listed() {
            for folder in std::fs::read_dir(Path::new(REPOSITORY).join("tests/cases")).unwrap() {
                let name = folder.unwrap().file_name();
                assert!([$(stringify!($name)),*].iter().any(|listed| name == *listed), "{name:?} is not run");
            }
        }
    };
}

cases! {
    around_tests attribution backends bodies calls captures content contracts e2engine_rules e2engine_runs fixtures flow groups grpc http
    import_credentials import_hurl import_hurl_asserts import_openapi import_postman import_postman_scripts import_requests
    import_rewrites import_wiremock invariants
    load_errors patterns processes retries rumour_folders rumour_requests rumour_suites secrets selection stateful_mocks
    steps sweep tls variables verdicts websocket
}

fn check(name: &str) {
    let folder = Path::new(REPOSITORY).join("tests/cases").join(name);
    let (mut project, expected) =
        (Project::copy_of(&folder), std::fs::read_to_string(folder.join("expected.txt")).unwrap());
    project.postgres.take_if(|_| expected.contains(".sqlite"));
    let mut actual = String::new();
    for line in expected.lines() {
        if line.starts_with("# ") {
            actual += &format!("{line}\n");
        } else if let Some(command) = line.strip_prefix("$ ") {
            let ran = project.run(&format!("{{ {command}; }} 2>&1"));
            actual += &format!("{line}\n{}[exit {}]\n\n", steady(&ran.out, &project), ran.code);
            check_verdicts(&ran.out);
        }
    }
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        return std::fs::write(folder.join("expected.txt"), actual.trim_end().to_owned() + "\n").unwrap();
    }
    similar_asserts::assert_eq!(expected: expected.trim_end(), actual: actual.trim_end());
}

/// Replaces what differs from run to run.
pub fn steady(output: &str, project: &Project) -> String {
    let volatile = [
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "DATE"),
        (r"\w{3}, \d\d \w{3} \d{4} [\d:]+ GMT", "DATE"),
        (r"\b\d+(\.\d+)? m?s\b", "TIME"),
        (r"\b00-[0-9a-f]{32}-[0-9a-f]{16}-01\b", "TRACE"),
        (r"\b([0-9a-f]{64}|[0-9a-f]{12})\b", "ID"),
        (r"(127\.0\.0\.1|localhost):\d{4,5}\b", "$1:PORT"),
        (r" \(os error \d+\)", ""),
        (r"(?m) +$", ""),
    ];
    let output = output.replace(project.path().to_str().unwrap(), "PROJECT");
    volatile.iter().fold(output, |text, (pattern, stand_in)| {
        Regex::new(pattern).unwrap().replace_all(&text, *stand_in).into_owned()
    })
}

fn check_verdicts(output: &str) {
    let line = Regex::new(r"(?m)^(PASS|FAIL|ERROR|SKIP) +((?:\S*/)?(passes|fails|errs|skips)[-_]\S*(?: \[\w+ \d+\])*)")
        .unwrap();
    // A revised verdict comes later, and replaces the first.
    let verdicts: HashMap<_, _> = line
        .captures_iter(output)
        .map(|found| found.extract().1)
        .map(|[got, name, wanted]| (name, (wanted, got)))
        .collect();
    for (name, pair) in verdicts {
        assert!(
            [("passes", "PASS"), ("fails", "FAIL"), ("errs", "ERROR"), ("skips", "SKIP")].contains(&pair),
            "{name} in:\n{output}"
        );
    }
}
