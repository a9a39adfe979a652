//! Editions, extensions and options, from source, descriptor sets and reflection.

use std::io::Write;

use crate::support::Project;

const SERVICE: &str = "service S { rpc Do(M) returns (M); }";

/// One call to a mock with the proto `mock`, by a step with the proto `client`.
fn exchange(project: &Project, mock: &str, client: &str, fixture: &str, step: &str) -> crate::support::Ran {
    let service = format!("{{address: {}, proto: {mock}, fixtures: [{fixture}]}}", project.ports[0]);
    project.write("environment.yaml", &format!("{{seamtest: 1, kind: Environment, services: {{dep: {service}}}}}"));
    let target = format!("target: '127.0.0.1:{}', proto: {client}", project.ports[0]);
    project.write("test.yaml", &format!("{{seamtest: 1, steps: [{{grpc: p.S/Do, {target}, {step}}}]}}"));
    project.run("seamtest run test.yaml --no-store")
}

fn validate(project: &Project, proto: &str) -> crate::support::Ran {
    project.write(
        "environment.yaml",
        &format!("{{seamtest: 1, kind: Environment, services: {{dep: {{proto: {proto}}}}}}}"),
    );
    project.run("seamtest validate environment.yaml")
}

#[test]
fn features_mean_what_the_older_syntax_does() {
    let project = Project::new();
    let older = "syntax = 'proto2'; package p; message M { optional int32 kept = 1; optional int32 dropped = 2;
        optional group Part = 3 { optional int32 n = 1; } map<string, M> more = 4; }";
    let edition = "edition = '2024'; package p; option features.message_encoding = DELIMITED;
        export message M { reserved old; int32 kept = 1 [default = 5]; message Part { int32 n = 1; }
        int32 dropped = 2 [features = {field_presence: IMPLICIT}]; Part part = 3; map<string, M> more = 4; }";
    project.write("older.proto", &format!("{older} {SERVICE}")).write("new.proto", &format!("{edition} {SERVICE}"));
    let sent = "json: {kept: 0, dropped: 0, part: {n: 1}, more: {a: {kept: 1}}}";
    let seen = "json: {kept: 0, dropped: {$exists: false}, part: {n: 1}, more: {a: {kept: 1}}}";
    let expect = "expect: {json: {kept: {$exists: false}, dropped: 0}}";
    let fixture = format!("{{when: {{{seen}}}, then: {{json: {{}}}}}}");
    exchange(&project, "older.proto", "new.proto", &fixture, &format!("{sent}, {expect}")).exits(0);
    let fixture = "{when: {json: {part: {n: 1}}}, then: {json: {}}}";
    exchange(&project, "new.proto", "reflection", fixture, &format!("{sent}, {expect}")).exits(0);
}

#[test]
fn a_closed_enum_has_only_its_own_numbers() {
    let project = Project::new();
    let proto = |body| format!("edition = '2023'; package p; enum E {{ {body} }} message M {{ E e = 1; }} {SERVICE}");
    project.write("open.proto", &proto("NONE = 0; ONE = 1;"));
    project.write("closed.proto", &proto("option features.enum_type = CLOSED; ONE = 1;"));
    let fixture = "{then: {json: {e: 0}}}";
    let step = "json: {e: ONE}, expect: {json: {e: {$exists: false}}}";
    exchange(&project, "open.proto", "closed.proto", fixture, step).exits(0);
    exchange(&project, "open.proto", "closed.proto", fixture, "json: {e: 7}").exits(2).says("7");
}

#[test]
fn reflection_finds_an_extension_in_a_file_that_nothing_imports() {
    let project = Project::new();
    project.write("p.proto", &format!("syntax = 'proto2'; package p; message M {{ extensions 10 to 20; }} {SERVICE}"));
    project.write("q.proto", "syntax = 'proto2'; package q; import 'p.proto'; extend p.M { optional int64 tag = 10; }");
    let step = |number| format!("json: {{}}, expect: {{json: {{'[q.tag]': {number}}}}}");
    let fixture = "{then: {json: {'[q.tag]': 7}}}";
    exchange(&project, "[p.proto, q.proto]", "reflection", fixture, &step(7)).exits(0);
    exchange(&project, "[p.proto, q.proto]", "reflection", fixture, &step(8)).exits(1);
}

#[test]
fn any_option_value_and_a_vendored_descriptor_proto_load() {
    let project = Project::new();
    let vendored = "syntax = 'proto2'; package google.protobuf; message Novel {}
        message MessageOptions { optional bool map_entry = 7; extensions 1000 to max [declaration = {number: 1000}]; }";
    let own = "syntax = 'proto3'; package p; import 'google/protobuf/descriptor.proto';
        extend google.protobuf.MessageOptions { M o = 50001; double d = 50002; }
        message M { option (o) = { list: [{s: '}'}, {s: 'b'}]; }; option (d) = -inf;
        repeated M list = 1; string s = 2; google.protobuf.Novel novel = 3; map<string, M> more = 4; }";
    project.write("google/protobuf/descriptor.proto", vendored).write("p.proto", &format!("{own} {SERVICE}"));
    validate(&project, "p.proto").exits(0);
}

#[test]
fn a_fault_in_an_edition_is_shown_where_it_was_written() {
    let project = Project::new();
    for (field, place, message) in [
        ("int32 a = 1; Nope b = 2;", "4:14", "Nope"),
        ("int32 a = 1; int32 b 2;", "4:22", "expected"),
        ("optional int32 a = 1;", "4:1", "no `optional`"),
        ("int32 a = 1 [features.field_presence = SOME];", "4:", "EXPLICIT or IMPLICIT"),
        ("repeated int32 a = 1 [features.field_presence = IMPLICIT];", "4:", "does not apply"),
        (&"message N {".repeat(10_000), "4:", "nested too deeply"),
    ] {
        project
            .write("p.proto", &format!("edition = '2023'; option (x) = {{\n}};\nmessage M {{\n{field}\n}} {SERVICE}"));
        validate(&project, "p.proto").exits(2).says(&format!("p.proto:{place}")).says(message);
    }
}

#[test]
fn a_damaged_descriptor_set_never_panics() {
    let project = Project::new();
    let whole = std::fs::read(format!("{}/tests/fuzz/edition.binpb", crate::support::REPOSITORY)).unwrap();
    project.write_bytes("whole.binpb", &whole);
    validate(&project, "whole.binpb").exits(0);
    let mut random = fastrand::Rng::with_seed(1);
    let mut services = Vec::new();
    for number in 0..400 {
        let mut damaged = whole.clone();
        damaged[random.usize(..whole.len())] = random.u8(..20);
        project.write_bytes(format!("{number}.binpb"), &damaged);
        writeln!(services, "  s{number}: {{proto: {number}.binpb}}").unwrap();
    }
    project
        .write_bytes("environment.yaml", &[b"seamtest: 1\nkind: Environment\nservices:\n".to_vec(), services].concat());
    project.run("seamtest validate environment.yaml").exits(2).says("the proto is not valid");
}
