//! E2Engine's commands over stored resources and executions.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Project, REPOSITORY, each, files_below};

const ENVIRONMENT: &str = "
kind: Environment
version: 1.0.0
name: library
spec:
  services:
    - id: books
      kind: http
      mode: mocked
      address: 127.0.0.1:PORT_1
      fixtures: [{when: {http: {method: GET, path: /ok}}, then: {http: {status: 200, body: '{\"a\": 1}'}}}]
";

/// A project with the environment `library` in its store.
fn library() -> Project {
    with_library(Project::new())
}

fn with_library(project: Project) -> Project {
    project.write("library.yml", ENVIRONMENT).run("seamtest create env library.yml").exits(0);
    project
}

/// Gives the test's id.
fn create_test(project: &Project, name: &str, tags: &str, url: &str, status: u16) -> String {
    let spec = format!(
        "{{tags: [{tags}], request: {{http: {{method: GET, url: '{url}'}}}}, expect: {{http: {{status: {status}}}}}}}"
    );
    project.write("test.yml", &format!("kind: Test\nversion: 1.0.0\nname: {name}\nspec: {spec}\n"));
    project.run("seamtest apply test.yml -q").exits(0).out.trim().to_owned()
}

fn create_passing(project: &Project, name: &str, tags: &str) -> String {
    create_test(project, name, tags, "http://127.0.0.1:PORT_1/ok", 200)
}

fn create_suite(project: &Project, name: &str, selectors: &str) {
    project.write(
        "suite.yml",
        &format!("kind: TestSuite\nversion: 1.0.0\nname: {name}\nspec: {{selectors: {selectors}}}\n"),
    );
    project.run("seamtest create ts suite.yml").exits(0).says(&format!("created testsuite, name: {name} id: "));
}

fn run_suite(project: &Project, suite: &str, environment: &str) -> Value {
    project.run(&format!("seamtest get tse $(seamtest run ts {suite} {environment} -q) -o json")).exits(0).json()
}

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn selectors_are_united_without_repeats_and_ordered_by_id() {
    let project = library();
    let mut ids = [("by-id", "other"), ("by-name", "other"), ("by-tag", "smoke"), ("by-both", "smoke, other")]
        .map(|(name, tags)| create_passing(&project, name, tags));
    create_passing(&project, "by-nothing", "other");
    create_suite(&project, "all-ways", &format!("{{ids: ['{}'], names: [by-name, by-both], tags: [smoke]}}", ids[0]));
    ids.sort();
    assert_eq!(each(&run_suite(&project, "all-ways", "library")["tests"], "test_id"), ids);
}

#[test]
fn a_suite_keeps_its_selectors_and_resolves_them_at_each_run() {
    let project = library();
    create_suite(&project, "smoke", "{tags: [smoke]}");
    create_suite(&project, "payments", "{tags: [payments]}");
    project.run("seamtest run ts smoke library").exits(1).says("no test has the tag `smoke`");
    assert_eq!(project.run("seamtest get testsuiteexecutions -o json").json(), json!([]));

    create_passing(&project, "shared", "smoke, payments");
    assert_eq!(run_suite(&project, "smoke", "library")["tests_count"], 1);
    create_passing(&project, "newcomer", "smoke");
    assert_eq!(run_suite(&project, "smoke", "library")["tests_count"], 2);
    assert_eq!(each(&run_suite(&project, "payments", "library")["tests"], "test_name"), ["shared"]);
    create_passing(&project, "shared", "payments");
    assert_eq!(each(&run_suite(&project, "smoke", "library")["tests"], "test_name"), ["newcomer"]);

    let suite = project.run("seamtest get ts smoke -o json").json();
    assert_eq!(keys(&suite), "kind id name version spec created_at updated_at");
    assert_eq!(suite["spec"], json!({"selectors": {"tags": ["smoke"]}}));
}

#[test]
fn a_selection_over_the_limit_is_refused_whole() {
    let project = library();
    create_passing(&project, "first", "smoke");
    create_passing(&project, "second", "smoke");
    create_suite(&project, "smoke", "{tags: [smoke]}");
    project.run("E2ENGINE_RUNTIME_MAX_RESOLVED_TESTS=1 seamtest run ts smoke library").exits(1).says("the limit is 1");
    assert_eq!(project.run("seamtest get testexecutions -o json").json(), json!([]));
}

#[test]
fn a_suite_execution_sums_up_its_tests_in_whichever_environment() {
    let project = library();
    project.write("other.yml", &ENVIRONMENT.replace("library", "other").replace("status: 200", "status: 500"));
    project.run("seamtest create environment other.yml").exits(0);
    create_passing(&project, "good", "all, calm");
    create_test(&project, "wrong", "all, calm", "http://127.0.0.1:PORT_1/ok", 201);
    create_test(&project, "broken", "all", "http://127.0.0.1:1/", 200);
    ["all", "calm"].into_iter().for_each(|tag| create_suite(&project, tag, &format!("{{tags: [{tag}]}}")));

    let run = run_suite(&project, "all", "library");
    let expected = "id started_at finished_at status environment_id environment_name testsuite_id testsuite_name";
    assert_eq!(keys(&run), format!("{expected} tests_count tests summary"));
    assert_eq!(run["status"], "error");
    assert_eq!(keys(&run["summary"]), "total passed failed errors skipped flaky coverage");
    assert!(run["summary"].as_object().unwrap().values().take(6).eq([3, 1, 1, 1, 0, 0].iter()));
    let run = run_suite(&project, "calm", "other");
    assert_eq!(
        (&run["status"], &run["environment_name"], &run["summary"]["failed"]),
        (&json!("failed"), &json!("other"), &json!(2))
    );
}

#[test]
fn a_test_execution_keeps_its_evidence() {
    let project = library();
    let test_id = create_test(&project, "wrong", "", "http://127.0.0.1:PORT_1/ok", 201);
    let ran = project.run("seamtest run test wrong library").exits(0).says("created test execution with id: ");
    let id = ran.out.split_whitespace().last().unwrap();
    let execution = project.run(&format!("seamtest get te {} -o json", &id[..12])).json();
    assert_eq!(
        keys(&execution),
        "id started_at finished_at status environment_id environment_name test_id test_name file summary run_id"
    );
    assert_eq!([&execution["id"], &execution["test_id"], &execution["status"]], [id, &test_id, "failed"]);
    let time = |key: &str| execution[key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(time("started_at") <= time("finished_at"));

    let summary = &execution["summary"];
    assert_eq!(summary["request"]["http"]["method"], "GET");
    assert_eq!(summary["response"]["http"]["body_json"], r#"{"a":1}"#);
    assert_eq!(summary["expect"], json!({"http": {"status_code": 201}}));
    assert_eq!(summary["calls"][0]["http"]["request"]["path"], "/ok");
    assert_eq!(
        ["field", "expected", "actual"].map(|key| &summary["deviations"][0][key]),
        ["status_code", "201", "200"]
    );

    project.run(&format!("seamtest check te {id}")).exits(1).says("expected 201, got 200");
    project.run("seamtest run test wrong library --check").exits(1);
    assert_eq!(project.run("seamtest get testsuiteexecutions -o json").json(), json!([]));
}

#[test]
fn a_busy_port_is_an_error_and_the_port_is_free_after_a_run() {
    let project = library();
    create_passing(&project, "good", "smoke");
    create_suite(&project, "smoke", "{tags: [smoke]}");
    assert_eq!(run_suite(&project, "smoke", "library")["status"], "passed");

    let _taken = std::net::TcpListener::bind(("127.0.0.1", project.ports[0])).unwrap();
    let run = run_suite(&project, "smoke", "library");
    assert_eq!([&run["status"], &run["tests"][0]["status"]], ["error", "error"]);
    assert!(run["summary"]["error"].as_str().unwrap().contains("cannot listen on"), "{run}");
}

#[test]
fn with_the_socket_transport_run_returns_at_once_and_check_waits() {
    let project = library();
    let mut ids = ["one", "two"].map(|name| (create_test(&project, name, "slow", "PUPPET_URL/meet/gate/2", 200), name));
    ids.sort();
    create_suite(&project, "slow", "{tags: [slow]}");
    project.write("e2engine/config.yml", "transport: {kind: socket, address: '127.0.0.1:7000'}\n");
    project
        .write("open.yaml", "{seamtest: 1, steps: [GET: PUPPET_URL/meet/gate/2]}")
        .write("none.yaml", "{seamtest: 1, kind: Environment}");

    let id = project.run("seamtest run ts slow library -q").exits(0).out;
    let look = || project.run(&format!("seamtest get tse -o json {id}")).json();
    project.run(&format!("seamtest check tse -t 10ms {id}")).exits(1).says("has not ended");
    let run = std::iter::repeat_with(look).find(|run| run["tests"][0]["status"] != "scheduled").unwrap();
    assert_eq!(
        [&run["status"], &run["tests"][0]["status"], &run["tests"][1]["status"]],
        ["running", "running", "scheduled"]
    );
    assert_eq!((run["tests"][1]["started_at"].as_str(), run.get("summary")), (Some("0001-01-01T00:00:00Z"), None));

    project.run("seamtest run open.yaml --env none.yaml --repeat 2").exits(0);
    assert_eq!(project.run(&format!("seamtest check tse {id}")).exits(0).out, "status: passed\n");
}

#[test]
fn references_lists_and_deletion() {
    let project = library();
    let ids = ["payment", "pay", "paying"].map(|name| create_passing(&project, name, "smoke"));
    project.run("seamtest create test test.yml").exits(1).says("entity already exists");
    assert_eq!(project.run("seamtest get t pay -o json").json()["id"], ids[1]);
    assert_eq!(project.run("seamtest get t PAYM -o json").json()["id"], ids[0]);
    project.run("seamtest get t pa").exits(1);
    project.run("seamtest get t PAY").exits(1).says("entity prefix is ambiguous");
    project.run("seamtest get t absent").exits(1).says("entity not found");

    let names =
        |flags: &str| each(&project.run(&format!("seamtest get tests -o json {flags}")).json(), "name").join(" ");
    assert_eq!(names(""), "payment pay paying");
    assert_eq!(names("--order-by name --order-direction desc --limit 2"), "payment paying");
    assert_eq!(
        project.run("seamtest get envs").out.split_whitespace().take(5).collect::<Vec<_>>(),
        ["ID", "NAME", "VERSION", "CREATED", "UPDATED"]
    );
    assert_eq!(project.run("seamtest get envs --no-headers").out.lines().count(), 1);

    create_suite(&project, "smoke", "{tags: [smoke]}");
    let run = run_suite(&project, "smoke", "library");
    project.run("seamtest delete t pay").exits(0).says("deleted test, name: pay id: ");
    assert_eq!(project.run("seamtest get testexecutions -o json").json().as_array().unwrap().len(), 3);
    project.run(&format!("seamtest delete tse {}", run["id"].as_str().unwrap())).exits(0);
    assert_eq!(project.run("seamtest get testexecutions -o json").json(), json!([]));
}

#[test]
fn the_store_is_where_the_settings_say() {
    let project = with_library(Project::on_sqlite());
    assert_eq!(project.read(".seamtest/.gitignore"), "*\n");
    project.run("E2ENGINE_DATA_DIR=data seamtest create env library.yml && test -e data/seamtest.sqlite").exits(0);
    project
        .run("E2ENGINE_DATA_DIR=data SEAMTEST_STORE=own.db seamtest create env library.yml && test -e own.db")
        .exits(0);
    project.run("seamtest version -o json").exits(0).says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_newer_store_is_refused_untouched() {
    let project = with_library(Project::on_sqlite());
    let path = project.path().join(".seamtest/seamtest.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&path).unwrap();
    project.run("seamtest get envs").exits(1).says("newer seamtest");
    assert!(before == std::fs::read(&path).unwrap());
}

#[test]
fn a_buf_module_is_fetched_with_its_token() {
    let project = Project::new();
    let proto = "syntax = 'proto3'; package p; service S { rpc Ping(M) returns (M); } message M { int32 n = 1; }";
    let mut set = prost_reflect::DescriptorPool::new();
    set.add_file_descriptor_proto(protox_parse::parse("ping.proto", proto).unwrap()).unwrap();
    project.write_bytes("ping.binpb", &set.encode_to_vec());
    let when = "{GET: /acme/ping/descriptor/main, headers: {Authorization: Bearer open}}";
    project.write("buf.yaml", &format!("{{seamtest: 1, kind: Environment, services: {{buf: {{fixtures: [{{when: {when}, then: {{file: ping.binpb}}}}]}}}}}}"));
    project.write(
        "tests/all.yaml",
        "
kind: Environment
version: 1.0.0
name: from-buf
spec:
  services:
    - id: ping
      kind: grpc
      mode: mocked
      address: 127.0.0.1:PORT_1
      proto: {external: {buf_module: buf.build/acme/ping, service: p.S}}
      fixtures: [{when: {grpc: {method: Ping}}, then: {grpc: {status: OK, message: {n: 2}}}}]
---
kind: Test
version: 1.0.0
name: ping
spec:
  request: {grpc: {target: '127.0.0.1:PORT_1', service: p.S, method: Ping}}
  expect: {grpc: {status: OK, message: {n: 2}}}
---
seamtest: 1
steps: [{grpc: Ping, target: '{{ping.address}}', proto: ../ping.binpb, expect: {json: {n: 2}}}]
",
    );
    let mut registry = project.start("seamtest up buf.yaml");
    let run = format!("SEAMTEST_BUF_URL={} seamtest run tests", registry.url_of("buf"));
    project.run(&format!("E2ENGINE_RUNTIME_SERVICE_BUF_DESCRIPTOR_LOADER_TOKEN=open {run}")).exits(0).says("2 passed");
    project.run(&run).exits(3).says("cannot fetch buf.build/acme/ping: the registry answers 501");
}

#[test]
fn a_missing_proto_or_service_is_an_execution_with_an_error() {
    let project = library();
    let real = "{id: loans, kind: grpc, mode: real, address: '127.0.0.1:PORT_2', grpc_target: '127.0.0.1:1', \
                proto: {external: {file: absent.proto, service: a.B}}}";
    project.write("broken.yml", &format!("{}    - {real}\n", ENVIRONMENT.replace("library", "broken")));
    project.run("seamtest create env broken.yml").exits(0);
    create_passing(&project, "good", "");
    let execution =
        |environment| project.run(&format!("seamtest get te $(seamtest run t good {environment} -q)")).exits(0);
    execution("broken").says("status: error").says("absent.proto");

    let calls = "{status: 200}, calls: [{service_id: nobody, http: {method: GET, path: /}}]";
    project
        .write("test.yml", &project.read("test.yml").replace("{status: 200}", calls))
        .run("seamtest apply test.yml")
        .exits(0);
    execution("library").says("status: error").says("no service `nobody`");
}

/// `tests/stores` has a store of each released format. None is ever made anew.
#[test]
fn the_stores_of_earlier_releases_open_whole() {
    let stores = files_below(&Path::new(REPOSITORY).join("tests/stores"));
    assert!(!stores.is_empty());
    for store in stores {
        let project = Project::on_sqlite();
        project.write_bytes(".seamtest/seamtest.sqlite", &std::fs::read(store).unwrap());
        project.run("seamtest show").exits(0).says("expected  201").says("greeter GET /greetings/Ada -> 200");
        assert_eq!(each(&project.run("seamtest get testexecutions -o json").json(), "status"), ["failed", "passed"]);
        project.run("seamtest diff").exits(0).says("- passed at").says("+ failed at");
        project.run("seamtest run test greets-by-name local --check").exits(0);
        project.run("seamtest history").exits(0).says("greets-by-name  .F.");
    }
}
