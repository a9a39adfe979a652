//! What checks say of events, parts, markup and GraphQL.

use super::checks::{assert_answer, check_of, on_bodies};
use crate::message::{Body, Headers, Method, RequestHead};

#[test]
fn a_stream_proves_only_the_events_that_are_whole() {
    on_bodies(
        "text/event-stream",
        r#"
        yes       | events          | [{"event": "message", "json": 5}]  | data: 5¶¶
        yes       | events.0.id     | "a"                                | id: a¶data: x¶¶
        yes       | events          | []                                 | : ping¶¶
        no        | events          | []                                 | data: x¶¶
        undecided | events          | []                                 | Traceback¶
        undecided | events          | []                                 | data: x
        yes       | events          | [{"text": "a"}]                    | data: a¶¶data: b¶
        yes       | events          | {"$each": {"text": {"$ne": "b"}}}  | data: a¶¶
        undecided | events          | {"$each": {"text": {"$ne": "b"}}}  | data: a¶¶data: b¶
        yes       | errors          | {"$exists": false}                 | data: {"data": 1}¶¶
        no        | errors          | {"$exists": false}                 | data: {"payload": {"errors": [1]}}¶¶
        "#,
    );
    on_bodies("text/plain", "undecided | events | [] | ¶ \n yes | events.0.json | 5 | data: 5¶¶");
}

#[test]
fn a_graphql_request_has_its_operation_or_leaves_it_in_doubt() {
    on_bodies(
        "application/json",
        r#"
        yes       | graphql.operation | "A"                | {"query": "query A { a }"}
        yes       | graphql.operation | "A"                | {"query": "query A { a }", "operationName": ""}
        yes       | graphql.operation | "B"                | {"query": "query A { a } query B { b }", "operationName": "B"}
        no        | graphql.operation | "A"                | {"query": "{ a }"}
        no        | graphql.operation | "A"                | {"other": 1}
        undecided | graphql.operation | "A"                | {"query": "query A { a } query B { b }"}
        undecided | graphql.operation | "A"                | {"extensions": {"persistedQuery": {}}}
        undecided | graphql.operation | "A"                | [{"query": "query A { a }"}]
        yes       | graphql.variables | {"id": 7}          | {"query": "{ a }", "variables": "{\"id\": 7}"}
        yes       | graphql.variables | {"$len": 0}        | {"query": "{ a }"}
        yes       | errors            | {"$exists": false} | {"errors": []}
        yes       | errors            | {"$exists": false} | {"errors": null}
        no        | errors            | {"$exists": false} | {"errors": [1]}
        no        | errors            | {"$exists": false} | {"errors": "text"}
        no        | errors            | {"$exists": false} | [{"data": 1}, {"errors": [1]}]
        undecided | errors            | {"$exists": false} | <html>
        "#,
    );
    on_bodies("application/graphql", r#"yes | graphql.operation | "A" | query A { a }"#);
    let get = RequestHead::new(Method::GET, "/graphql?query=query+A+%7Ba%7D", Headers::default());
    assert_answer(&check_of("graphql.operation", r#""A""#), &get, &Body::default(), "yes");
}

#[test]
fn parts_are_counted_and_are_no_form() {
    let part = r#"--b¶Content-Disposition: form-data; name="title"; filename*=UTF-8''%C3%A9¶¶5¶--b--"#;
    let table = r#"
        yes       | multipart.title          | {"json": 5, "filename": "é"} | PART
        yes       | multipart.title          | {"$len": 1}                  | PART
        yes       | multipart.other          | {"$exists": false}           | PART
        undecided | multipart.titel.text     | "5"                          | PART
        undecided | form.title               | {"$exists": false}           | PART
        undecided | multipart.title          | {"$exists": false}           | --b¶cut off
        "#;
    on_bodies("multipart/form-data; boundary=b", &table.replace("PART", part));
    on_bodies("text/plain", r#"undecided | multipart.title | {"$exists": false} | title=5"#);
}

#[test]
fn a_query_that_finds_no_node_proves_nothing_of_a_near_name() {
    on_bodies(
        "text/html",
        r#"
        yes       | xpath //td             | {"$len": 1}        | <table><tr><td>abc</table>
        yes       | xpath string(//td)     | {"$len": 3}        | <table><tr><td>abc</table>
        yes       | xpath //form           | {"$exists": false} | <table><tr><td>abc</table>
        undecided | xpath //tbody/tr       | {"$exists": false} | <table><tr><td>abc</table>
        undecided | xpath count(//tabel)   | 0                  | <table><tr><td>abc</table>
        undecided | xpath //td             | {"$ne": "abc"}     | <table><tr><td>¶  abc¶  </table>
        "#,
    );
}
