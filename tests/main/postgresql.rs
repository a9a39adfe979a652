//! What is particular to a store on a server. Under `tests/postgres` all other tests use one too.

use crate::support::{Project, sql};

const TEST: &str = "{seamtest: 1, steps: [exec: 'true']}";

#[test]
fn a_server_that_is_down_or_silent_is_an_error_that_hides_the_password() {
    let (project, silent) = (Project::on_sqlite(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    project.write("test.yaml", TEST);
    for (port, cause) in [(project.ports[0], "refused"), (silent.local_addr().unwrap().port(), "no answer")] {
        let line = format!("seamtest run --store 'postgres://ci:hunter2@127.0.0.1:{port}/results?connect_timeout=1'");
        let ran = project.run(&line).exits(3).says(cause).says(&format!("127.0.0.1:{port}/results"));
        assert!(!ran.err.contains("hunter2") && !ran.out.contains("PASS"), "{}{}", ran.out, ran.err);
    }
}

#[test]
#[ignore = "needs tests/postgres"]
fn tls_is_verified_when_the_url_asks_for_that() {
    let project = Project::new();
    let (url, authority) = (project.postgres.as_ref().unwrap(), std::env::var("TEST_POSTGRES_CA").unwrap());
    let careful = url.replace("tester", "careful:pass%2Fword");
    let run =
        |url: &str, tls: &str| project.write("test.yaml", TEST).run(&format!("seamtest run --store '{url}&{tls}'"));
    let verified = format!("sslmode=verify-full&sslrootcert={authority}");
    run(&careful, &verified).exits(0);
    run(&careful, "sslmode=require").exits(0);
    run(&careful, "sslmode=verify-full").exits(3).says("certificate");
    run(&careful.replace("127.0.0.1", "localhost"), &verified).exits(3).says("not valid for name");
    run(&careful, "sslmode=disable").exits(3).says("no encryption");
    run(&careful.replace("word", "port"), &verified).exits(3).says("password authentication failed");
    project.run(&format!("PGPASSWORD=pass/word seamtest show --store '{}'", url.replace("tester", "careful"))).exits(0);
}

#[test]
#[ignore = "needs tests/postgres"]
fn a_connection_that_is_lost_makes_the_run_an_error() {
    let project = Project::new();
    let url = project.postgres.as_ref().unwrap();
    project.write("test.yaml", "{seamtest: 1, steps: [exec: 'echo > started; cat go']}").run("mkfifo started go");
    let mut run = project.start(&format!("seamtest run test.yaml --store '{url}&application_name=doomed'"));
    project.read("started");
    project.await_stored_run();
    sql(url, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'doomed'");
    project.write("go", "");
    assert_eq!(run.finish(), Some(3), "{}", run.seen);
    assert!(run.seen.contains("connection"), "{}", run.seen);
    project.run("seamtest get testsuiteexecutions").exits(0).says("error");
}

#[test]
#[ignore = "needs tests/postgres"]
fn a_newer_store_is_refused_untouched() {
    let project = Project::new();
    let url = project.postgres.as_ref().unwrap();
    project.write("test.yaml", TEST).run("seamtest run").exits(0);
    sql(url, "INSERT INTO seamtest_format VALUES (99)");
    project.run("seamtest run").exits(3).says("newer seamtest");
    sql(url, "DELETE FROM seamtest_format WHERE format = 99");
    assert_eq!(project.run("seamtest get testsuiteexecutions --no-headers").exits(0).out.lines().count(), 1);
}

#[test]
#[ignore = "needs tests/postgres"]
fn variables_fill_in_what_the_url_leaves_out() {
    let project = Project::new();
    let url = url::Url::parse(project.postgres.as_ref().unwrap()).unwrap();
    project.write("test.yaml", TEST).write("passwords", "other:*:*:*:no\n127.0.0.1:*:*:careful:pass/word\n");
    let server = format!("PGHOST=127.0.0.1 PGPORT={} PGDATABASE={}", url.port().unwrap(), &url.path()[1..]);
    let run = |variables: &str, more: &str| {
        let line = format!("seamtest run --store 'postgres://?{}{more}'", url.query().unwrap_or_default());
        project.run(&format!("{server} PGUSER=careful PGPASSFILE=passwords {variables} {line}"))
    };
    run("", "").exits(0);
    run("PGSSLMODE=verify-full", "").exits(3).says("certificate");
    run("PGSSLMODE=verify-full", "&sslmode=require").exits(0);
    run(&format!("PGSSLMODE=verify-full PGSSLROOTCERT={}", std::env::var("TEST_POSTGRES_CA").unwrap()), "").exits(0);
    run("PGSSLMODE=disable", "").exits(3).says("no encryption");
    run("PGSSLMODE=requir", "").exits(3).says("sslmode");
}

#[test]
#[ignore = "needs tests/postgres"]
fn shards_start_together_under_any_default_isolation() {
    let project = Project::new();
    let url = project.postgres.as_ref().unwrap();
    let strict = url.replace("options=", "options=-cdefault_transaction_isolation%3Dserializable%20");
    assert_ne!(*url, strict);
    for number in 1..=4 {
        project.write(format!("test{number}.yaml"), TEST);
    }
    let start = |index| project.start(&format!("seamtest run --shard {index}/4 --run-id build --store '{strict}'"));
    for mut shard in [1, 2, 3, 4].map(start) {
        assert_eq!(shard.finish(), Some(0), "{}", shard.seen);
    }
}
