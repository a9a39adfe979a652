//! `seamtest bench`. A fixture's delay is a lower bound on any machine, so only such bounds are asserted.

use serde_json::{Value, json};

use crate::support::Project;

fn with_environment(services: &str) -> Project {
    let project = Project::new();
    let environment = format!("seamtest: 1\nkind: Environment\nprocesses: {{api: {{url: PUPPET_URL}}}}\n{services}");
    project.write("environment.yaml", &environment);
    project
}

fn millis(flow: &Value, figure: &str) -> u64 {
    flow["latency_us"][figure].as_u64().unwrap() / 1000
}

#[test]
fn a_request_and_a_folder_of_rumour_run_as_its_page_says() {
    let project = with_environment("services: {users: {target: '{{api.url}}'}}");
    project
        .write("auth/get_user.toml", "[request]\nurl = '{{users.url}}/{{who}}'\n[assert]\n'json.target' = '/ann'")
        .write("auth/login.toml", "[request]\nurl = '{{users.url}}/key'\n[extract]\nkey = 'target'")
        .write("auth/edit.toml", "[request]\nurl = '{{users.url}}/for{{key}}'\n[assert]\n'json.target' = '/for/key'")
        .write("workspace.env.toml", "who = 'ann'")
        .write("other/bob.env.toml", "who = 'bob'");
    let bench = |arguments: &str| project.run(&format!("seamtest bench {arguments} --json"));
    let sizes = |run: Value| json!([run["iterations"]["count"], run["requests"]["count"], run["concurrency"]]);
    assert_eq!(sizes(bench("./auth/get_user.toml -n 200 -c 20").exits(0).json()), json!([200, 200, 20]));
    assert_eq!(sizes(bench("./auth/get_user.toml").exits(0).json()), json!([100, 100, 10]));
    let folder = bench("./auth/ -n 50").exits(0).says("auth/login.toml: GET").says("p90").json();
    assert!(folder["steps"].as_array().unwrap().iter().map(|step| &step["count"]).eq([50, 50, 50].iter()));
    assert_eq!(sizes(folder), json!([50, 150, 10]));
    bench("auth --iterations 7 --concurrency 2 --env-file other/bob.env.toml").exits(1).says("14 passed, 7 failed");
    bench("auth -e other/bob.env.toml --variable who=ann").exits(0);
}

#[test]
fn threads_share_the_iterations_and_their_failures_are_counted_together() {
    let project = with_environment("services: {bank: {fixtures: [then: {}]}}");
    project.write("rows.csv", "calls\n1\n1\n1\n2");
    let calls = "[{service: bank, count: '{{calls | int}}'}]";
    project.write("test.yaml", &format!("{{seamtest: 1, steps: [GET: '{{{{bank.url}}}}'], calls: {calls}}}"));
    let run = project.run("seamtest bench --data rows.csv --threads 3 --warmup 40 -n 400 --json").exits(1).json();
    assert_eq!([&run["iterations"]["count"], &run["tests"]["passed"], &run["causes"][0]["count"]], [400, 330, 110]);
    assert_eq!(run["causes"].as_array().unwrap().len(), 1);
}

#[test]
fn percentiles_show_a_known_delay_and_a_planted_stall() {
    let project = with_environment("services: {slow: {fixtures: [then: {delay: '{{request.query.delay}}'}]}}");
    let delays = (0..100).map(|row| {
        if row % 50 == 7 {
            "1s"
        } else if row % 8 == 0 {
            "300ms"
        } else {
            "20ms"
        }
    });
    project.write("delays.csv", &["delay"].into_iter().chain(delays).collect::<Vec<_>>().join("\n"));
    project.write("test.yaml", "{seamtest: 1, steps: [GET: '{{slow.url}}/?delay={{delay}}']}");
    let command = "seamtest bench --data delays.csv --json --threshold 'p99<1s' --threshold 'min>=20ms' --html a.html";
    let run = project.run(command).exits(1).says("FAIL  p99<1s").says("PASS  min>=20ms").json();
    let [min, p50, p90, p99, avg] = ["min", "p50", "p90", "p99", "avg"].map(|it| millis(&run["requests"], it));
    assert!(min >= 20 && p90 >= 300 && p99 >= 1000 && avg >= 76 && p50 < p90 && p90 < p99, "{run}");
    let sum = |list: &str, pointer| {
        run[list].as_array().unwrap().iter().map(|it| it.pointer(pointer).unwrap().as_u64().unwrap()).sum::<u64>()
    };
    assert_eq!([sum("histogram", "/count"), sum("timeline", "/requests/count")], [100, 100]);
    assert_eq!(project.read("a.html").matches("<path class=\"line").count(), 4);
}

#[test]
fn at_a_rate_the_wait_behind_a_stall_counts() {
    let project = with_environment("services: {slow: {fixtures: [then: {delay: '{{request.query.delay}}'}]}}");
    project.write("delays.csv", &format!("delay\n1s\n{}", "0s\n".repeat(49)));
    project.write("test.yaml", "{seamtest: 1, steps: [GET: '{{slow.url}}/?delay={{delay}}']}");
    let run = project.run("seamtest bench --data delays.csv -c 1 --rate 100 --duration 500ms --json").exits(0).json();
    assert_eq!(run["requests"]["count"], 50);
    assert!(millis(&run["requests"], "min") >= 500 && millis(&run["requests"], "p50") >= 750, "{run}");

    project.write("delays.csv", "delay\n0s");
    project.run("seamtest bench --data delays.csv --rate 1 --duration 1s --threshold 'rps>1.5'").exits(1);

    project.write("seamtest.toml", "request_timeout = '200ms'").write("delays.csv", "delay\n50ms");
    project.run("seamtest bench --data delays.csv -c 1 --rate 1000 --duration 1h").exits(3).says("behind --rate");
}

#[test]
fn call_counts_hold_for_each_iteration_late_calls_included() {
    let project = with_environment("services: {bank: {fixtures: [{when: {GET: /debit}, then: {}}]}}");
    let bench = |calls: &str, flags: &str| {
        project.write(
            "test.yaml",
            &format!(
                "
seamtest: 1
variables: {{debit: '{{{{bank.url}}}}/debit', key: '{{{{uuid}}}}'}}
steps:
  - {{POST: '{{{{api.url}}}}/call', json: [{calls}], expect: {{calls: [{{service: bank, count: 1, within: 1s}}]}}}}
cleanup: [GET: '{{{{api.url}}}}/release/{{{{key}}}}']
"
            ),
        );
        project.run(&format!("seamtest bench -n 40 {flags}"))
    };
    let debit = |more: &str| format!("{{url: '{{{{debit}}}}', {more}}}");
    bench(&debit(""), "--warmup 5").exits(0).says("40 iterations").says("tests: 40 passed");
    bench(&debit("tag: trace"), "--isolation instance -c 3").exits(0).says("40 passed");
    bench(&[debit(""), debit("")].join(","), "").exits(1).says("40 times").says("calls.bank.count");
    bench(&[debit(""), debit("hold: '{{key}}'")].join(","), "")
        .exits(1)
        .says("0 passed, 40 failed")
        .says("had been judged");
    bench(&[debit(""), debit("tag: none")].join(","), "").exits(3).says("without the tag of an open iteration");
    bench("{url: '{{bank.url}}/credit'}", "").exits(1).says("did not match any fixture");
}

#[test]
fn each_iteration_fills_its_own_placeholders() {
    let project = with_environment("");
    project.write(
        "test.yaml",
        "
seamtest: 1
variables: {id: '{{uuid}}', echoed: none}
steps:
  - {GET: '{{api.url}}/{{id}}', expect: {json: {target: '/{{id}}'}}, capture: {echoed: json.target}}
  - {POST: '{{api.url}}', json: '{{echoed}}', capture: {again: json.json}}
  - {POST: '{{api.url}}', json: '{{again}}', expect: {json: {json: '/{{id}}'}}}
",
    );
    project.run("seamtest bench").exits(0).says("100 passed");
}

#[test]
fn errors_are_grouped_by_cause_and_masked() {
    let project = with_environment("secrets: {token: hunter2hunter2}");
    project.write("urls.csv", "url\nhttp://127.0.0.1:PORT_1\nPUPPET_URL/a\nPUPPET_URL/b\nPUPPET_URL/c");
    project
        .write("test.yaml", "{seamtest: 1, steps: [{GET: '{{url}}?{{token}}', expect: {text: {$contains: '/a?'}}}]}");
    let ran = project.run("seamtest bench --data urls.csv --json --html a.html").exits(3).says("cannot connect");
    let run = ran.json();
    let causes: Vec<_> =
        run["causes"].as_array().unwrap().iter().map(|it| json!([it["count"], it["status"]])).collect();
    assert_eq!(causes, [json!([50, "failed"]), json!([25, "error"])]);
    assert!(![ran.out, ran.err, project.read("a.html")].concat().contains("hunter2"));
    for slip in
        ["--threshold p99", "--threshold 'p101<1s'", "--threshold 'p99<50'", "-n 0", "--rate 0", "--duration 0s"]
    {
        project.run(&format!("seamtest bench --data urls.csv {slip}")).exits(2).says("invalid value");
    }
}

#[test]
fn grpc_is_loaded_too() {
    let project =
        with_environment("services: {s: {proto: s.proto, fixtures: [then: {json: {n: '{{request.json.n}}'}}]}}");
    project.write("s.proto", "syntax = 'proto3'; service S { rpc Get(N) returns (N); } message N { int32 n = 1; }");
    project.write("test.yaml", "{seamtest: 1, steps: [{grpc: Get, json: {n: 7}, expect: {json: {n: '{{n | int}}'}}}]}");
    project.run("seamtest bench -V n=7").exits(0).says("100 passed");
    project.run("seamtest bench -V n=8").exits(1).says("100 failed");
}
