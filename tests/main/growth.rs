//! Large inputs, under caps on memory and processor time that a square or a built value would break.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Project, Wire};

const MOCK: &str = "{seamtest: 1, kind: Environment, services: {mock: {fixtures: [then: {file: body.json}]}}}";

#[test]
fn of_many_fixtures_on_one_path_the_first_that_matches_answers() {
    let mut fixtures: Vec<Value> =
        (0..3000).map(|n| json!({"when": {"POST": "/rpc", "json": {"n": n}}, "then": {"json": n}})).collect();
    fixtures.insert(10, json!({"when": {"POST": "/*", "json": {"n": {"$in": [5, 20]}}}, "then": {"json": "wild"}}));
    fixtures.insert(1, json!({"when": {"POST": "/rpc", "query": {"n": 7}}, "then": {"json": "query"}}));
    let project = Project::new();
    let environment = json!({"seamtest": 1, "kind": "Environment", "services": {"mock": {"fixtures": fixtures}}});
    project.write("environment.json", &environment.to_string()).write(
        "test.yaml",
        "
seamtest: 1
steps:
  - {POST: '{{mock.url}}/rpc', text: '{\"n\": 2999.0}', expect: {json: 2999}}
  - {POST: '{{mock.url}}/rpc', json: {n: 5}, expect: {json: 5}}
  - {POST: '{{mock.url}}/rpc', json: {n: 20}, expect: {json: wild}}
  - {POST: '{{mock.url}}/rpc?n=7.0', json: {n: 0}, expect: {json: 0}}
  - {POST: '{{mock.url}}/rpc?n=7', json: {n: 1}, expect: {json: query}}
",
    );
    project.run("seamtest run").exits(0);
    project.write("test.yaml", "{seamtest: 1, steps: [{POST: '{{mock.url}}/rpc', json: {n: '30'}}]}");
    project.run("seamtest run").exits(1).says("no fixture");
}

#[test]
fn a_long_unordered_list_is_paired_and_one_wrong_item_fails_it() {
    let project = Project::new();
    let items = |numbers: &mut dyn Iterator<Item = u32>| Value::from_iter(numbers.map(|n| json!({"id": n / 2})));
    let expect = json!({"json": {"$unordered": items(&mut (0..20_000))}});
    let test = json!({"seamtest": 1, "steps": [{"GET": "{{mock.url}}", "expect": expect}]});
    project.write("environment.yaml", MOCK).write("test.json", &test.to_string());
    for (mut numbers, exit) in [((0..20_000).rev(), 0), ((1..20_001).rev(), 1)] {
        project.write("body.json", &items(&mut numbers).to_string());
        project.run("ulimit -t 60; seamtest run test.json -q").exits(exit);
    }
}

#[test]
fn a_large_body_is_checked_and_captured_without_being_built() {
    let project = Project::new();
    project.write("environment.yaml", MOCK).write("body.json", &format!(r#"{{"all": [{}7]}}"#, "0,".repeat(2_000_000)));
    let run = |step: &str| {
        project.write("test.yaml", &format!("{{seamtest: 1, steps: [{{GET: '{{{{mock.url}}}}', {step}}}]}}"));
        project.run("seamtest run test.yaml --json")
    };
    let passed = run("expect: {json: {all: {$len: 2000001}}}, capture: {last: 'json.all[-1]'}").exits(0).json();
    assert_eq!(passed["tests"][0]["summary"]["captures"]["last"], 7);
    run("expect: {json: {all: {$is: object}}}").exits(1).says("the length is 2000001, and only the start is shown");
}

#[test]
fn the_evidence_of_a_long_run_is_whole_in_every_report() {
    let project = Project::new();
    let rows: String = (0..1500).map(|n| format!("{n}\n")).collect();
    project.write("rows.csv", &format!("n\n{rows}"));
    let step = "{GET: 'PUPPET_URL/{{n}}', expect: {json: {target: {$ne: /1400}}}}";
    project.write("test.yaml", &format!("{{seamtest: 1, data: rows.csv, steps: [{step}]}}"));
    let run = project.run("seamtest run -q --json --junit a.xml --html a.html").exits(1).says("1499 passed").json();
    let urls =
        run["tests"].as_array().unwrap().iter().map(|test| test["summary"]["request"]["http"]["url"].as_str().unwrap());
    assert!(urls.map(|url| url.rsplit('/').next().unwrap().parse::<u32>().unwrap()).eq(0..1500));
    assert!(project.read("a.xml").contains("/1400") && project.read("a.html").contains("/1499"));
}

#[test]
fn too_many_columns_and_a_file_without_an_end_are_refused_by_their_limits() {
    let project = Project::new();
    project.write("wide.csv", &(0..200_000).map(|n| format!("c{n},")).collect::<String>());
    project.write("wide.yaml", "{seamtest: 1, data: wide.csv, steps: [exec: 'true']}");
    project.run("seamtest run wide.yaml").exits(2).says("max_columns");
    project.write("zero.yaml", "{seamtest: 1, steps: [{POST: PUPPET_URL, file: /dev/zero}]}");
    project.run("seamtest run zero.yaml").exits(3).says("max_data_size");
}

#[test]
fn a_large_file_is_sent_whole_by_itself_and_as_a_part() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let content: String = (0..100_000).map(|n| format!("{n} ")).collect();
    let project = Project::new();
    let steps = "[{PUT: '{{to}}', file: big.txt}, {POST: '{{to}}', multipart: {a: {file: big.txt}, b: after}}]";
    project.write("seamtest.toml", "max_body_size = '1KiB'").write("big.txt", &content);
    project.write("test.yaml", &format!("{{seamtest: 1, steps: {steps}}}"));
    let mut run = project.start(&format!("seamtest run -V to=http://{}", listener.local_addr().unwrap()));
    let [alone, of_parts] = [(); 2].map(|()| {
        let mut wire = Wire::new(listener.accept().unwrap().0);
        let length = wire.head().lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).unwrap();
        let body = String::from_utf8(wire.bytes(length)).unwrap();
        wire.send("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
        body
    });
    assert_eq!(run.finish(), Some(0));
    assert!(
        alone == content
            && of_parts.contains(&format!("\r\n\r\n{content}\r\n--"))
            && of_parts.contains("\r\n\r\nafter\r\n--")
    );
}
