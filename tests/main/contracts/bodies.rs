use super::{KEEPS, UNDECIDED, document, judge, judge_in};
use crate::support::Project;

const MEMBERS: &str = "
  n: {type: integer}, s: {type: string}, list: {type: array, items: {type: integer}},
  point: {type: object, required: [x], properties: {x: {type: integer}}}, file: {type: string, format: binary, maxLength: 9}";

fn takes(media_type: &str, encoding: &str) -> String {
    let media =
        format!("{{schema: {{additionalProperties: false, properties: {{{MEMBERS}}}}}, encoding: {{{encoding}}}}}");
    document("openapi: 3.1.0", &format!("requestBody: {{content: {{{media_type}: {media}}}}}"), "")
}

#[test]
fn a_form_is_read_by_its_encoding() {
    let rows = [
        ("", "n: 1, s: 2, list: 3", "n: a", "type"),
        ("", "list: [1, 2]", "other: 1", "additionalProperties"),
        ("", r#"point: '{"x": 1}'"#, r#"point: '{"x": "1"}'"#, "type"),
        ("", "x: 1", "point: a", "encoding"),
        ("list: {explode: false}", "list: '1,2'", "list: '1,a'", "type"),
        ("list: {style: pipeDelimited}", "list: '1|2'", "list: '1,2'", "type"),
        ("list: {style: spaceDelimited}", "list: 1 2", "list: [1, 2]", "encoding"),
        ("list: {contentType: application/json}", "list: '[1, 2]'", "list: '[1, true]'", "type"),
        ("point: {explode: false}", "point: 'x,1'", "point: 'y,1'", "required"),
        ("point: {explode: true}", "x: 1, n: 2", "x: a", "type"),
        ("point: {style: deepObject}", "'point[x]': 1", "'point[x]': a", "type"),
    ];
    for (encoding, sound, wrong, rule) in rows {
        let (sound, wrong) = (format!("form: {{{sound}}}"), format!("form: {{{wrong}}}"));
        judge(
            &takes("application/x-www-form-urlencoded", encoding),
            &[("/x", &sound, "", KEEPS), ("/x", &wrong, "", rule)],
        );
    }
}

#[test]
fn parts_are_read_by_their_encoding() {
    let rows = [
        ("", "n: '1', s: '2', list: '3'", "n: a", "type"),
        ("", "point: {json: {x: 1}}", "point: {json: {}}", "required"),
        ("", "list: {json: [1, 2]}", "list: {json: [a]}", "type"),
        ("", "file: {json: {a: 1}, filename: a}", "file: {text: much too long, filename: a}", "maxLength"),
        ("", "file: {text: é, filename: a}", "file: {text: ✓✓✓✓, filename: a}", "maxLength"),
        ("list: {explode: false}", "list: '1,2'", "list: '1,a'", "type"),
        ("file: {contentType: 'image/*, a/b'}", "file: {text: a, type: image/png}", "file: a", "contentType"),
        ("file: {headers: {X-Sum: {required: true}}}", "s: a", "file: a", "required"),
    ];
    for (encoding, sound, wrong, rule) in rows {
        let (sound, wrong) = (format!("multipart: {{{sound}}}"), format!("multipart: {{{wrong}}}"));
        judge(&takes("multipart/form-data", encoding), &[("/x", &sound, "", KEEPS), ("/x", &wrong, "", rule)]);
    }
    let raw = |text: &str| format!("headers: {{content-type: 'multipart/form-data; boundary=b'}}, text: \"{text}\"");
    let part = r"--b\r\nContent-Disposition: form-data; name=list\r\n\r\n1\r\n";
    let texts = [raw(&format!("{part}{part}--b--")), raw(part), raw(r"--b\r\n--b--")];
    let exchanges = [("/x", &*texts[0], "", KEEPS), ("/x", &texts[1], "", "content"), ("/x", &texts[2], "", "content")];
    judge(&takes("multipart/form-data", ""), &exchanges);
}

#[test]
fn the_closest_media_type_counts() {
    let content =
        "'application/json; v=1': {schema: {required: [a]}}, 'application/json; v=2': {schema: {required: [b]}},
      text/plain: {schema: {type: string, maxLength: 2}}, 'text/*': {}";
    judge(
        &document("openapi: 3.0.3", &format!("responses: {{200: {{content: {{{content}}}}}}}"), ""),
        &[
            ("/x", "", r#"headers: {content-type: 'application/json;charset=utf-8;V="2"'}, json: {b: 1}"#, KEEPS),
            ("/x", "", "headers: {content-type: 'application/json; v=2'}, json: {a: 1}", "required"),
            ("/x", "", "headers: {content-type: 'application/json; v=3'}, json: {a: 1}", "content"),
            ("/x", "", "headers: {content-type: text/plain}, text: abc", "maxLength"),
            ("/x", "", "headers: {content-type: text/html}, text: abc", KEEPS),
        ],
    );
}

#[test]
fn a_quoted_parameter_can_hold_a_semicolon() {
    let content = r#"'application/json; profile="a;b=c"': {}"#;
    judge(
        &document("openapi: 3.0.3", &format!("responses: {{200: {{content: {{{content}}}}}}}"), ""),
        &[
            ("/x", "", r#"headers: {content-type: 'application/json; profile="a;b=c"'}, json: {}"#, KEEPS),
            ("/x", "", "headers: {content-type: 'application/json; profile=a'}, json: {}", "content"),
        ],
    );
}

#[test]
fn text_is_not_an_object() {
    let answers = |range: &str| {
        let content = format!("{{'{range}': {{schema: {{type: object, required: [é]}}}}}}");
        document("openapi: 3.0.3", &format!("responses: {{200: {{content: {content}}}}}"), "")
    };
    let plain = [
        ("/x", "", "headers: {content-type: text/plain}, text: oops", "content"),
        ("/x", "", "headers: {content-type: text/plain}, text: '{}'", "required"),
        ("/x", "", "headers: {content-type: 'text/plain; charset=latin1'}, base64: eyLpIjoxfQ==", KEEPS),
    ];
    judge(&answers("text/plain"), &plain);
    let others = [
        ("/x", "", "", "content"),
        ("/x", "", "headers: {content-type: text/html}, text: <p>oops", "content"),
        ("/x", "", "headers: {content-type: application/json}, base64: eyLpIjoxfQ==", "content"),
        ("/x", "", "headers: {content-type: application/xml}, text: <a/>", KEEPS),
    ];
    judge(&answers("*/*"), &[&plain[..], &others].concat());
}

#[test]
fn a_body_that_cannot_be_seen_is_an_error() {
    let project = Project::new();
    project.write("seamtest.toml", "max_body_size = '1KiB'");
    let api =
        document("openapi: 3.0.3", "responses: {200: {content: {application/json: {schema: {}}, text/csv: {}}}}", "");
    let long = "a".repeat(2000);
    let (json, csv) = (format!("json: {long}"), format!("headers: {{content-type: text/csv}}, text: {long}"));
    let packed = "headers: {content-encoding: lzma}, json: 1";
    judge_in(&project, &api, &[("/x", "", &json, UNDECIDED), ("/x", "", packed, UNDECIDED), ("/x", "", &csv, KEEPS)]);
}

#[test]
fn a_request_is_checked_though_the_target_is_down() {
    let project = Project::new();
    project.write("api.yaml", &takes("application/json", ""));
    for (body, code) in [("{n: 1}", 0), ("{n: a}", 1)] {
        let test = "seamtest: 1\nkind: Environment\nservices: {a: {target: '127.0.0.1:PORT_1', openapi: api.yaml}}\n---\n\
            seamtest: 1\nsteps: [{POST: '{{a.url}}/x', expect: {status: 502}, json: BODY}]";
        project.write("t.yaml", &test.replace("BODY", body)).run("seamtest run t.yaml").exits(code);
    }
}
