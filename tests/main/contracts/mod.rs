//! Each rule of OpenAPI, with traffic that keeps to it and traffic that does not.

mod bodies;
mod documents;
mod parameters;
mod schemas;
mod security;

use crate::support::{Project, Ran};

/// The process has the contract and a mock answers for it, so that no answer is refused at load.
const ENVIRONMENT: &str = "
seamtest: 1
kind: Environment
services: {origin: {address: '127.0.0.1:PORT_1'}}
processes: {api: {url: 'http://127.0.0.1:PORT_1', openapi: api.yaml}}
";

const KEEPS: &str = "PASS";
const UNDECIDED: &str = "ERROR";

/// A request's target, its other keys, the answer's keys, and the verdict or the rule that is broken.
type Exchange<'a> = (&'a str, &'a str, &'a str, &'a str);

/// `POST /x` with the keys of `operation`. `rest` follows the paths.
fn document(version: &str, operation: &str, rest: &str) -> String {
    format!("{version}\npaths: {{/x: {{post: {{{operation}}}}}}}\n{rest}")
}

#[track_caller]
fn judge(document: &str, exchanges: &[Exchange]) -> Ran {
    judge_in(&Project::new(), document, exchanges)
}

#[track_caller]
fn judge_in(project: &Project, document: &str, exchanges: &[Exchange]) -> Ran {
    let test = |(number, (target, request, answer, _)): (usize, &Exchange)| {
        format!(
            "---\nseamtest: 1\nname: row-{number}\nfixtures: {{origin: [{{when: {{POST: /*}}, then: {{{answer}}}}}]}}\n\
             steps: [{{POST: '{{{{api.url}}}}{target}', expect: {{status: {{$exists: true}}}}, {request}}}]\n"
        )
    };
    let tests: String = exchanges.iter().enumerate().map(test).collect();
    project.write("api.yaml", document).write("all.yaml", &format!("{ENVIRONMENT}{tests}"));
    let ran = project.run("seamtest run all.yaml --no-store");
    for (number, exchange @ (.., wanted)) in exchanges.iter().enumerate() {
        let heading = format!(" row-{number} (");
        let line = ran.out.lines().find(|line| line.contains(&heading)).unwrap_or_default();
        let details = ran.out.rsplit(&heading).next().and_then(|rest| rest.split(" row-").next()).unwrap_or_default();
        let holds = match *wanted {
            KEEPS | UNDECIDED => line.starts_with(wanted),
            rule => line.starts_with("FAIL") && details.contains(&format!("breaks the rule `{rule}`")),
        };
        assert!(holds, "{exchange:?} under\n{document}\n{line}\n{details}{}", ran.err);
    }
    ran
}
