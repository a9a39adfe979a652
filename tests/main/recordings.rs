//! Recording, replay and drift. The real service is a second seamtest, so that it can be changed and stopped.

use std::path::Path;

use nix::sys::signal::Signal;

use crate::support::{Background, Project, REPOSITORY};

const PROTO: &str = "syntax = 'proto3'; package shop; message N { uint64 n = 1; bytes raw = 2; string note = 3; }
service Stock {
  rpc Get(N) returns (N) { option idempotency_level = NO_SIDE_EFFECTS; }
  rpc Put(stream N) returns (stream N);
  rpc Drop(N) returns (N);
}";

fn with_recording(service: &str) -> Project {
    let project = Project::new();
    project.write("stock.proto", PROTO).write(
        "tests/environment.yaml",
        &format!(
            "{{seamtest: 1, kind: Environment, isolation: trace, settle: 0s, secrets: {{key: sesame-sesame}},
              services: {{shop: {{target: '127.0.0.1:PORT_1', recording: shop.yaml, {service}}}}}}}"
        ),
    );
    project
}

fn start_real(project: &Project, service: &str) -> Background {
    project.write(
        "real.yaml",
        &format!("seamtest: 1\nkind: Environment\nservices:\n  real: {{address: PORT_1, {service}}}"),
    );
    let mut real = project.start("seamtest up real.yaml");
    real.wait_for("is up");
    real
}

/// Gives its log of calls.
fn stop(mut real: Background) -> String {
    real.signal(Signal::SIGINT);
    real.finish();
    real.seen.clone()
}

fn steps(project: &Project, steps: &str) {
    project.write("tests/test.yaml", &format!("seamtest: 1\nsteps:\n{}", steps.replace('@', "{{shop.url}}")));
}

#[test]
fn the_payment_example_records_the_same_bytes_with_any_jobs_and_replays_alone() {
    let project = Project::copy_of(&Path::new(REPOSITORY).join("examples/payments"));
    project.run(&format!("cd '{REPOSITORY}' && cargo build --quiet --example payments")).exits(0);
    let target = std::env::var("CARGO_TARGET_DIR").unwrap_or(format!("{REPOSITORY}/target"));
    let [fraud, ledger, ..] = project.ports;
    let flags = format!("-V program={target}/debug/examples/payments -V fraud_port={fraud} -V ledger_port={ledger}");
    for file in ["recorded.yaml", "dependencies.yaml"] {
        project.write(file, &project.read(file).replace("build:", "x-build:"));
    }
    let recordings = || ["fraud", "account"].map(|name| project.read(&format!("recordings/{name}.yaml")));
    let (committed, run) =
        (recordings(), |more: &str| project.run(&format!("seamtest run --env recorded {flags} {more}")));
    let mut real = project.start(&format!("seamtest up dependencies {flags}"));
    real.wait_for("is up");
    for jobs in [1, 6] {
        std::fs::remove_dir_all(project.path().join("recordings")).unwrap();
        run(&format!("--update-recordings --jobs {jobs}")).exits(0);
        assert_eq!(recordings(), committed);
    }
    stop(real);
    run("--jobs 6").exits(0).says("6 passed");
}

#[test]
fn awkward_messages_survive_exactly_and_secrets_do_not() {
    let project = with_recording("ignore: [query.at, 'json.items[*].id', '/orders/{id}']");
    project.write("big.json", r#"{"id":12345678901234567890123,"price":1.50,"text":"{{x}} no \u2028","$ref":null}"#);
    let real = start_real(
        &project,
        r#"fixtures: [
          {when: {GET: /big}, then: {file: big.json, headers: {x-request-id: '{{uuid}}', x-plan: gold}}},
          {when: {PUT: /image}, then: {base64: AP+A/w==, headers: {content-type: image/png}}},
          {when: {POST: /login}, then: {json: {token: token-token}, headers: {set-cookie: 'sid=cookie-cookie; Path=/'}}},
          {when: {GET: /job}, then: [{status: 202}, {status: 202}, {text: done}]},
          {then: {json: {echo: '{{request.path}}'}}}]"#,
    );
    project.write_bytes("tests/in.bin", b"\xff\x00\xfe");
    steps(
        &project,
        r#"
- GET: '@/big?at={{now}}&tag=a&tag=007'
  expect: {headers: {x-plan: gold}, text: {$regex: '^\{"id":12345678901234567890123,"price":1\.50,"text":"\{\{x}} no '}}
- {PUT: '@/image', file: in.bin, expect: {headers: {content-type: image/png}}}
- {POST: '@/login', form: {user: ann, password: '{{key}}'}, capture: {token: {from: json.token, secret: true}}}
- {POST: '@/a*b/{{key}}', auth: {bearer: '{{token}}'}, json: {$filter: 1, note: '{{"{{"}}'}}
- {POST: '@/orders/{{uuid}}', json: {items: [{id: '{{uuid}}', n: 1.10}], memo: 'my {{key}}!'}}
- {POST: '@/upload', multipart: {a: b, c: {file: in.bin}}}
- {method: PURGE, url: '@/cache', text: "two\nlines"}
- {GET: '@/job', until: 30s, expect: {text: done}}
- {GET: '@/job', expect: {text: done}, capture: {state: text}}
"#,
    );
    project.run("seamtest run tests --update-recordings").exits(0).says("8 fixtures recorded");
    let (calls, recording) = (stop(real), project.read("tests/shop.yaml"));
    assert_eq!(calls.matches("real ").count(), 1 + 11, "{calls}");
    for hidden in ["sesame", "token-token", "cookie-cookie", "x-request-id", "date", "traceparent"] {
        assert!(!recording.contains(hidden), "{hidden} is in:\n{recording}");
    }
    assert!(recording.contains("then: [{status: 202}, {status: 202}, {status: 200, text: done}]"), "{recording}");
    let replay = project.run("seamtest run tests --json").exits(0).json();
    assert_eq!(replay["tests"][0]["summary"]["steps"][1]["response"]["http"]["body_base64"], "AP+A/w==");
}

#[test]
fn a_replay_is_strict_and_an_update_forwards_only_what_is_lacking() {
    let project = with_recording("");
    let real = start_real(&project, "fixtures: [then: {json: {left: 3}}]");
    steps(&project, "- {POST: '@/m', json: {item: {id: 1}}}");
    project.run("seamtest run tests").exits(1).says("`seamtest run tests --update-recordings` adds it");
    project.run("seamtest run tests --update-recordings").exits(0);
    let edited = project.read("tests/shop.yaml").replace("- when", "# Checked by eye.\n- when").replace("3", "4.0");
    project.write("tests/shop.yaml", &edited);
    for (request, difference) in [
        ("json: {item: {id: 2}}", "$.item.id is 2, not 1"),
        ("json: {item: {id: 1, more: 1}}", "json.item.more is there too"),
        ("json: {item: {id: 1}}, query: {page: 2}", "query.page is there too"),
        ("json: {item: {id: 1}}, headers: {x-tenant: b}", "headers.x-tenant is there too"),
    ] {
        steps(&project, &format!("- {{POST: '@/m', {request}}}"));
        project.run("seamtest run tests").exits(1).says("POST /m (tests/shop.yaml:3)").says(difference);
    }
    steps(&project, "- GET: '@/z'\n- {POST: '@/m', json: {item: {id: 1}}, expect: {json: {left: 4}}}\n- GET: '@/a'");
    project.run("seamtest run tests --update-recordings").exits(0).says("2 fixtures recorded");
    let places = ["GET: /a", &edited[edited.find("# Checked").unwrap()..], "GET: /z"];
    assert!(places.map(|part| project.read("tests/shop.yaml").find(part).unwrap()).is_sorted());
    assert_eq!(stop(real).matches("POST /m").count(), 1);

    let kept = project.read("tests/shop.yaml");
    project
        .run("seamtest run tests --update-recordings=all")
        .exits(3)
        .says("cannot be recorded")
        .says("left as it was");
    assert_eq!(project.read("tests/shop.yaml"), kept);
    let _real = start_real(&project, "fixtures: [then: {json: {left: 4}}]");
    project.write("tests/shop.yaml", "- {when: [").run("seamtest run tests").exits(2).says("tests/shop.yaml:1");
    project.run("seamtest run tests --update-recordings=all").exits(0).says("3 fixtures recorded");
}

#[test]
fn a_rewrite_never_loses_fixtures_unsaid() {
    let project = with_recording("");
    let _real = start_real(&project, "fixtures: [then: {}]");
    project.write("tests/shop.yaml", "  # Why b.\n  - when: {GET: /b}\n    then: {} # Stays.\n");
    steps(&project, "- GET: '@/a'\n- GET: '@/c'");
    project.run("seamtest run tests --update-recordings").exits(0).says("2 fixtures recorded");
    let kept = project.read("tests/shop.yaml");
    assert!(kept.contains("  # Why b.\n  - when: {GET: /b}\n    then: {} # Stays.\n  - when: {GET: /c}"), "{kept}");

    steps(&project, "- {GET: '@/a', expect: {status: 201}}\n- GET: '@/c'");
    project.run("seamtest run tests --update-recordings=all").exits(1).says("left as it was");
    project.run("seamtest run tests --update-recordings=all --name test").exits(2).says("drop the others' calls");
    assert_eq!(project.read("tests/shop.yaml"), kept);
    steps(&project, "- GET: '@/a'");
    project.run("seamtest run tests --update-recordings=all").exits(0).says("1 fixture recorded; 2 dropped");
}

#[test]
fn a_recorded_head_keeps_its_length_and_its_encoding() {
    let project = with_recording("");
    let real = start_real(&project, "fixtures: [then: {headers: {content-encoding: gzip}, text: hello}]");
    steps(&project, "- {HEAD: '@/a', expect: {headers: {content-length: 5, content-encoding: gzip}}}");
    project.run("seamtest run tests --update-recordings").exits(0);
    stop(real);
    project.run("seamtest run tests").exits(0);
}

#[test]
fn a_rewrite_waits_for_late_calls_and_keeps_what_other_tests_use() {
    let project = with_recording("");
    let _real = start_real(&project, "fixtures: [then: {}]");
    project.write("tests/other.yaml", "{seamtest: 1, steps: [GET: '{{shop.url}}/other']}");
    steps(&project, "- GET: '@/a'");
    project.run("seamtest run tests --update-recordings").exits(0);
    project.run("seamtest run tests/test.yaml --update-recordings=all").exits(0);
    let kept = project.read("tests/shop.yaml");
    assert!(kept.contains("/other"), "{kept}");

    let calls = "[{url: '@/b'}, {url: '@/b', hold: late}]";
    steps(
        &project,
        &format!("- {{POST: PUPPET_URL/call, json: {calls}, expect: {{calls: [{{service: shop, count: 1}}]}}}}"),
    );
    project.write("tests/z.yaml", "{seamtest: 1, steps: [GET: PUPPET_URL/release/late]}");
    project.run("seamtest run tests --update-recordings=all").exits(1).says("revised").says("left as it was");
    assert_eq!(project.read("tests/shop.yaml"), kept);
}

#[test]
fn a_secret_over_several_segments_is_left_open_and_one_that_cannot_be_is_refused() {
    let project = with_recording("");
    let real = start_real(&project, "fixtures: [then: {}]");
    steps(&project, "- POST: '@/hooks/T1/B2/open+sesame/send'\n- POST: '@/T1%2FB2/open+sesame'");
    let run = |flag| project.run(&format!("seamtest run tests --secret hook=T1/B2/open+sesame {flag}"));
    run("--update-recordings").exits(0);
    let recording = project.read("tests/shop.yaml");
    assert!(
        recording.contains("/hooks/{secret}/{secret}/{secret}/send") && !recording.contains("sesame"),
        "{recording}"
    );
    run("").exits(0);
    steps(&project, "- {POST: '@/login', json: {$type: login, password: '{{key}}'}}");
    run("--update-recordings").exits(3).says("a secret beside a key that starts with `$`");
    stop(real);
}

#[test]
fn runs_that_record_at_once_lose_nothing() {
    let project = with_recording("");
    let _real = start_real(&project, "fixtures: [then: {}]");
    steps(&project, "- GET: '@/{{n}}'");
    project.run("for n in $(seq 12); do seamtest run tests --update-recordings --no-store -V n=$n & done; wait");
    assert_eq!(project.read("tests/shop.yaml").matches("- when").count(), 12);
}

#[test]
fn drift_is_reported_by_path_and_only_safe_requests_are_sent() {
    let project = with_recording("ignore: response.json.at");
    let answering = |price| format!("fixtures: [then: {{json: {{at: '{{{{uuid}}}}', item: {{price: {price}}}}}}}]");
    let real = start_real(&project, &answering(5));
    steps(
        &project,
        "- {GET: '@/mine', auth: {bearer: '{{key}}'}}\n- GET: '@/a b?q=1'\n- {POST: '@/orders', json: [1]}",
    );
    project.run("seamtest run tests --update-recordings").exits(0);
    let check = || project.run("seamtest run tests --check-recordings");
    check().exits(0).says("2 requests sent, 0 drifted; 1 not sent: not safe");
    assert_eq!(stop(real).matches("POST").count(), 1);
    check().exits(3).says("cannot check GET");

    let real = start_real(&project, &answering(6));
    steps(&project, "- exec: 'true'");
    project.write("tests/shop.yaml", &(project.read("tests/shop.yaml") + "  recheck: true\n"));
    check().exits(1).says("$.item.price").says("2 requests sent, 2 drifted; 1 not sent: masked").says("/a%20b?q=1");
    assert!(stop(real).contains("POST /orders [1]"));
    project.write("tests/shop.yaml", "- {when: {POST: /orders}, then: {}}");
    check().exits(3).says("no request to send");
}

#[test]
fn grpc_is_recorded_replayed_and_checked() {
    let project = with_recording("proto: ../stock.proto");
    let answering = |note| {
        format!(
            "proto: stock.proto, fixtures: [
              {{when: {{grpc: Get}}, then: {{json: {{n: 18446744073709551615, raw: AP8=, note: {note}}}, trailers: {{cost: 2}}}}}},
              {{when: {{grpc: Put, messages: {{$len: 2}}}}, then: {{messages: [n: 1, {{}}]}}}},
              {{then: {{status: NotFound, text: gone, details: [{{'@type': google.rpc.ErrorInfo, reason: SOLD}}]}}}}]"
        )
    };
    let real = start_real(&project, &answering("old"));
    steps(
        &project,
        "
- {grpc: Get, expect: {json: {n: 18446744073709551615, raw: AP8=}, trailers: {cost: 2}}}
- {grpc: Put, messages: [n: 1, n: 2], expect: {messages: [n: 1, n: 0]}}
- {grpc: Drop, json: {n: 7}, expect: {status: NotFound, text: gone, details: [reason: SOLD]}}",
    );
    project.run("seamtest run tests --update-recordings").exits(0).says("3 fixtures recorded");
    stop(real);
    project.run("seamtest run tests").exits(0);
    steps(&project, "- {grpc: Get, json: {n: 1}}");
    project.run("seamtest run tests").exits(1).says("did not match any fixture").says("1 of 3 methods of shop reached");
    let _real = start_real(&project, &answering("new"));
    project.run("seamtest run tests --check-recordings").exits(1).says("$.note").says("1 request sent, 1 drifted");
}
