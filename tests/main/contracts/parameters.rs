use super::{KEEPS, UNDECIDED, document, judge};
use crate::support::Project;

const NUMBER: &str = "schema: {type: integer}";
const LIST: &str = "schema: {type: array, minItems: 2, items: {type: integer}}";
const POINT: &str = "schema: {type: object, required: [x], properties: {x: {type: integer}, y: {type: string}}}";
const NESTED: &str = "schema: {properties: {a: {properties: {b: {type: integer}}}, c: {items: {type: integer}}}}";
const JSON: &str = "content: {application/json: {schema: {required: [x]}}}";

/// The parameter's keys, its schema, sound text, wrong text, and the rule that it breaks.
type Row = (&'static str, &'static str, &'static str, &'static str, &'static str);

#[test]
fn a_query_is_read_by_its_style() {
    let rows: [Row; 19] = [
        ("", NUMBER, "p=1", "p=1&p=2", "type"),
        ("", LIST, "p=1&p=2", "p=1,2", "type"),
        ("", POINT, "x=1&y=2&other=3", "y=2", "required"),
        ("", "schema: {maxLength: 3}", "p=123", "p=1234", "maxLength"),
        ("", "schema: {minimum: 5}", "p=5", "p=4", "minimum"),
        ("", "schema: {anyOf: [{type: integer, minimum: 5}, {enum: ['1']}]}", "p=1", "p=2", "enum"),
        ("", "schema: {additionalProperties: {type: integer}}", "a=1", "a=b", "type"),
        ("", JSON, "p=%7B%22x%22:1%7D", "p=x", "content"),
        ("allowEmptyValue: true,", NUMBER, "p=", "p=a", "type"),
        ("explode: false,", LIST, "p=1%2C2", "p=1&p=2", "style"),
        ("explode: false,", "schema: {items: {enum: ['a,b', c]}}", "p=a%2Cb,c", "p=a,b,c", "enum"),
        ("explode: false,", POINT, "p=x,1,y,2", "p=x,1,y", "type"),
        ("style: spaceDelimited,", LIST, "p=1%202+3", "p=1,2", "type"),
        ("style: spaceDelimited,", POINT, "p=x%201", "p=x%20a", "type"),
        ("style: pipeDelimited,", LIST, "p=1%7C2", "p=1", "minItems"),
        ("style: pipeDelimited, explode: true,", LIST, "p=1&p=2", "p=1%7C2", "type"),
        ("style: deepObject,", POINT, "p[x]=1&p[y]=2", "p[y]=2", "required"),
        ("style: deepObject,", NESTED, "p[a][b]=1&p[c][]=1", "p[a][b]=z", "type"),
        ("style: deepObject,", NESTED, "p[c][0]=1&p[c][1]=2", "p[c][0]=z", "type"),
    ];
    for (keys, schema, sound, wrong, rule) in rows {
        let operation = format!("parameters: [{{name: p, in: query, required: true, {keys} {schema}}}]");
        let (sound, wrong) = (format!("/x?{sound}"), format!("/x?{wrong}"));
        let exchanges = [(&*sound, "", "", KEEPS), (&wrong, "", "", rule), ("/x", "", "", "required")];
        judge(&document("openapi: 3.1.0", &operation, ""), &exchanges);
    }
}

#[test]
fn a_path_is_read_by_its_style() {
    let rows: [Row; 13] = [
        ("", LIST, "1,2", "1,a", "type"),
        ("", POINT, "x,1,y,2", "x=1", "type"),
        ("explode: true,", POINT, "x=1,y=2", "x,1", "type"),
        ("style: label,", NUMBER, ".1", "1", "style"),
        ("style: label,", LIST, ".1,2", ".1,a", "type"),
        ("style: label,", POINT, ".x,1", ".y,1", "required"),
        ("style: label, explode: true,", LIST, ".1.2", ".1,2", "type"),
        ("style: label, explode: true,", POINT, ".x=1.y=2", ".x=a", "type"),
        ("style: matrix,", NUMBER, ";p=1", ";q=1", "style"),
        ("style: matrix,", LIST, ";p=1,2", ";p=1;p=2", "style"),
        ("style: matrix,", POINT, ";p=x,1", ";p=x,a", "type"),
        ("style: matrix, explode: true,", LIST, ";p=1;p=2", ";p=1", "minItems"),
        ("style: matrix, explode: true,", POINT, ";x=1;y=2", "x=1", "style"),
    ];
    for (keys, schema, sound, wrong, rule) in rows {
        let paths = format!("{{'/{{p}}': {{post: {{parameters: [{{name: p, in: path, {keys} {schema}}}]}}}}}}");
        let exchanges = [(&*format!("/{sound}"), "", "", KEEPS), (&format!("/{wrong}"), "", "", rule)];
        judge(&format!("openapi: 3.0.3\npaths: {paths}"), &exchanges);
    }
}

#[test]
fn headers_and_cookies_are_read_by_their_style() {
    let rows: [Row; 9] = [
        ("in: header,", LIST, "p: '1, 2'", "p: '1, a'", "type"),
        ("in: header,", LIST, "p: [1, 2]", "p: 1", "minItems"),
        ("in: header,", POINT, "p: 'x,1'", "p: 'x=1'", "type"),
        ("in: header, explode: true,", POINT, "p: 'x=1,y=2'", "p: 'y=2'", "required"),
        ("in: header,", JSON, r#"p: '{"x": "a, b"}'"#, "p: '{}'", "required"),
        ("in: cookie,", NUMBER, r#"cookie: 'a=b; p="1"'"#, "cookie: p=a", "type"),
        ("in: cookie,", POINT, "cookie: 'x=1; y=2'", "cookie: x=a", "type"),
        ("in: cookie, explode: false,", LIST, "cookie: 'p=1,2'", "cookie: p=1", "minItems"),
        ("in: cookie, explode: false,", POINT, "cookie: 'p=x,1'", "cookie: 'p=y,1'", "required"),
    ];
    for (keys, schema, sound, wrong, rule) in rows {
        let operation = format!("parameters: [{{name: p, required: true, {keys} {schema}}}]");
        let (sound, wrong) = (format!("headers: {{{sound}}}"), format!("headers: {{{wrong}}}"));
        judge(&document("openapi: 3.0.3", &operation, ""), &[("/x", &sound, "", KEEPS), ("/x", &wrong, "", rule)]);
    }
}

#[test]
fn an_answer_has_its_headers() {
    let headers = "Authorization: {required: true}, Set-Cookie: {schema: {type: string, pattern: '^[ab]=1$'}}";
    judge(
        &document("openapi: 3.0.3", &format!("responses: {{200: {{headers: {{{headers}}}}}}}"), ""),
        &[
            ("/x", "", "headers: {authorization: a, set-cookie: [a=1, b=1]}", KEEPS),
            ("/x", "", "headers: {authorization: a, set-cookie: [a=1, c=1]}", "pattern"),
            ("/x", "", "", "required"),
        ],
    );
}

#[test]
fn an_unknown_style_stops_the_calls_that_use_it() {
    let api = document("openapi: 3.0.3", "parameters: [{name: p, in: query, style: commas}]", "");
    judge(&api, &[("/x", "", "", KEEPS), ("/x?p=1", "", "", UNDECIDED)]).says("warning: `commas` is not a style");
}

#[test]
fn a_request_is_judged_with_the_cookies_that_it_had() {
    let project = Project::new();
    let needs = "{post: {parameters: [{name: s, in: cookie, required: true}]}}";
    project
        .write("api.yaml", &format!("openapi: 3.1.0\npaths: {{/in: {{post: {{}}}}, /again: {needs}, /out: {needs}}}"));
    let environment = "
seamtest: 1
kind: Environment
services:
  origin:
    address: '127.0.0.1:PORT_1'
    fixtures:
      - {when: {POST: /out}, then: {headers: {set-cookie: 's=; Max-Age=0'}}}
      - {when: {POST: /*}, then: {headers: {set-cookie: s=1}}}
processes: {api: {url: 'http://127.0.0.1:PORT_1', openapi: api.yaml}}
---
seamtest: 1
steps: ";
    project.write("kept.yaml", &[environment, "[POST: '{{api.url}}/in', POST: '{{api.url}}/out']"].concat());
    project.run("seamtest run kept.yaml").exits(0);
    project.write("kept.yaml", &[environment, "[POST: '{{api.url}}/again']"].concat());
    project.run("seamtest run kept.yaml").exits(1).says("the cookie `s` is missing");
}
