//! `seamtest record`. The service is a second seamtest, which passes some calls on to a mock.

use nix::sys::signal::Signal;

use crate::support::Project;

const ENVIRONMENT: &str = r#"
seamtest: 1
kind: Environment
variables: {price: 5, charges: /charges}
processes:
  shop:
    command: seamtest up service/shop.yaml -V port={{shop.port}} -V bank={{bank.url}}{{charges | raw}} -V price={{price}}
services:
  bank: {fixtures: [{when: {POST: /*}, then: {status: 201}}]}
"#;

const SERVICE: &str = r#"
seamtest: 1
kind: Environment
services:
  shop:
    address: "{{port}}"
    target: "{{bank}}"
    fixtures:
      - {when: {POST: /login, json: {password: pa55-of-ann}}, then: {json: {token: "t0ken-{{random}}"}}}
      - {when: {POST: /orders}, then: {status: 201, json: {id: "7-{{uuid}}", at: "{{now}}", price: "{{price | int}}"}}}
      - {when: {GET: "/orders/{id}"}, then: {json: {id: "{{request.path.id}}", load: "{{uuid}}"}}}
      - {when: {GET: /logo.png}, then: {text: picture}}
      - {when: {GET: /once}, then: {status: "{{env.STATUS | default: 200}}"}}
"#;

const VISIT: &str = r#"
seamtest: 1
steps:
  - {POST: "{{env.SEAMTEST_URL}}/login", json: {password: pa55-of-ann}, capture: {token: json.token}}
  - {GET: "{{env.SEAMTEST_URL}}/logo.png"}
  - {POST: "{{env.SEAMTEST_URL}}/orders", auth: {bearer: "{{token}}"}, json: {item: lamp}, capture: {id: json.id}}
  - {GET: "{{env.SEAMTEST_URL}}/orders/{{id}}"}
  - {POST: "{{env.SEAMTEST_URL}}/pay", json: {order_id: "{{id}}", amount: 5}}
---
seamtest: 1
kind: Environment
"#;

const RECORDED: &str = r#"seamtest: 1
secrets:
  password: "{{env.PASSWORD}}"
steps:
  - POST: "{{shop.url}}/login"
    json: {password: "{{password}}"}
    expect: {status: 200, json: {token: {$is: string}}, calls: [], only: true}
    capture: {token: {from: json.token, secret: true}}
  - POST: "{{shop.url}}/orders"
    json: {item: lamp}
    headers: {authorization: "Bearer {{token}}"}
    expect:
      status: 201
      json: {id: {$is: string}, at: {$is: string}, price: 5}
      calls: []
      only: true
    capture: {id: json.id}
  - GET: "{{shop.url}}/orders/{{id}}"
    expect: {status: 200, json: {id: "{{id}}", load: {$is: string}}, calls: [], only: true}
  - POST: "{{shop.url}}/pay"
    json: {order_id: "{{id}}", amount: 5}
    expect:
      status: 201
      calls:
        - service: bank
          POST: /charges/pay
          json: {order_id: "{{id}}", amount: 5}
          count: 1
      only: true
"#;

fn shop() -> Project {
    let project = Project::new();
    project.write("environment.yaml", ENVIRONMENT);
    project.write("service/shop.yaml", SERVICE);
    project.write("visit/visit.yaml", VISIT);
    project
}

#[test]
fn a_recorded_test_has_captures_and_calls_and_fails_for_what_changes() {
    let project = shop();
    let record = "seamtest record --out order.yaml -- seamtest run visit --no-store";
    project
        .run(record)
        .exits(0)
        .says("wrote order.yaml: 4 steps")
        .says("step 2: these vary, so they are loosened: json.id, json.at");
    similar_asserts::assert_eq!(project.read("order.yaml"), RECORDED);
    let run = |flags: &str| project.run(&format!("PASSWORD=pa55-of-ann seamtest run order.yaml {flags}"));
    run("--repeat 3").exits(0);
    run("-V price=6").exits(1).says("$.price");
    run("-V charges=/refunds").exits(1).says("calls.bank");
    project.run(record).exits(2).says("order.yaml exists already");
}

#[test]
fn ctrl_c_ends_the_recording_and_the_test_is_still_written() {
    let project = shop();
    let mut recording = project.start("seamtest record --out pay.yaml");
    let url = recording.url_of("recording at");
    recording.wait_for("Ctrl-C ends the recording");
    project.run(&format!("curl -s {url}/pay --json '{{\"amount\": 5}}'")).exits(0);
    recording.signal(Signal::SIGINT);
    assert_eq!(recording.finish(), Some(0), "{}", recording.seen);
    project.run("seamtest run pay.yaml").exits(0);
    project.run("seamtest run pay.yaml -V charges=/refunds").exits(1).says("calls.bank");
}

#[test]
fn what_cannot_be_replayed_is_only_a_draft() {
    let project = shop();
    project.write("once.sh", "curl -s $SEAMTEST_URL/once; sed -i.old 's/default: 200/default: 404/' service/shop.yaml");
    project.run("seamtest record --out once.yaml -- sh once.sh").exits(1).says("wrote only once.yaml.draft");
    assert!(project.read("once.yaml.draft").contains("# This is a draft, since in a fresh environment"));
    assert!(!project.path().join("once.yaml").exists());
}

#[test]
fn without_a_request_nothing_is_written() {
    let project = shop();
    project.run("seamtest record --out none.yaml -- true").exits(3).says("no request came through the front");
    project.run("seamtest record --out none.yaml -- false").exits(3).says("`false` exited with 1");
    project.run("seamtest record --out none.yaml --process shpo").exits(2).says("did you mean `shop`?");
    assert!(!project.path().join("none.yaml").exists());
}
