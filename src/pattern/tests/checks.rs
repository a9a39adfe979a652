//! What checks say of whole messages.

use std::time::Duration;

use super::{pattern, rows, span};
use crate::message::{Body, Gap, Headers, Method, RequestHead, Response, Status};
use crate::pattern::bind::milliseconds;
use crate::pattern::{Check, Ignored, MatchResult, Plain, RequestPattern, Route, Subject, View};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

fn headers(pairs: &[(&str, &str)]) -> Headers {
    Headers::new(|| pairs.iter().map(|(name, value)| (*name, value.as_bytes())))
}

pub(super) fn check_of(subject: &str, written: &str) -> Check {
    let part = match subject {
        "errors" => Ok(Subject::GraphqlErrors),
        _ => subject.strip_prefix("xpath ").map_or_else(|| Subject::parse(subject, true), Subject::xpath),
    };
    Check::new(subject, part.unwrap(), pattern(written))
}

fn request_pattern(checks: Vec<Check>) -> RequestPattern {
    RequestPattern { route: Route::exact(Some(Method::POST), "/a"), checks, span: span() }
}

fn in_a_word(result: &MatchResult) -> &'static str {
    match result {
        MatchResult::Yes => "yes",
        MatchResult::No => "no",
        MatchResult::Undecided(_) => "undecided",
        MatchResult::Unknown(_) => "unknown",
    }
}

/// A check must say the same of a call as of an answer, and of a narrowed body as of the whole.
#[track_caller]
pub(super) fn assert_answer(check: &Check, head: &RequestHead, body: &Body, expected: &str) {
    let whole = View::of_request(head, body, &Plain);
    let keys = Check::keys_needed_by(std::slice::from_ref(check)).unwrap_or_default();
    let narrowed = View::of_request(head, body, &Plain).narrowed_to(&keys);
    for view in [whole, narrowed] {
        assert_eq!(in_a_word(&check.answer(&view)), expected, "{} {} on {body:?}", check.field, check.pattern);
        let holds = check.findings(&view).map(|findings| findings.is_empty()).ok();
        assert_eq!(holds, (expected != "unknown").then_some(expected == "yes"), "{}", check.field);
    }
}

/// A row has the answer, the subject, the pattern and the body, in which `¶` stands for a line break.
#[track_caller]
pub(super) fn on_bodies(media_type: &str, table: &str) {
    let head = RequestHead::new(Method::POST, "/a", headers(&[("content-type", media_type)]));
    for [expected, subject, written, body] in rows(table) {
        let body = Body::whole(if body == "-" { String::new() } else { body.replace('¶', "\r\n") });
        assert_answer(&check_of(subject, written), &head, &body, expected);
    }
}

#[test]
fn a_value_is_missing_only_where_the_body_has_the_shape_that_was_assumed() {
    on_bodies(
        JSON,
        r#"
        yes       | $.a.b        | {"$exists": false}  | {"a": {}}
        yes       | $.a.b        | {"$exists": false}  | {"a": null}
        yes       | $.a.b        | {"$exists": false}  | {}
        yes       | $.a.b        | {"$exists": false}  | {"a": {"c": {"b": 1}}}
        yes       | $.a[1]       | {"$exists": false}  | {"a": [1]}
        yes       | json.a.1     | {"$exists": false}  | {"a": [1]}
        no        | $.a.b        | {"$exists": false}  | {"a": {"b": 1}}
        undecided | $.a.b        | {"$exists": false}  | {"a": [{"b": 1}]}
        undecided | json.a.b     | {"$exists": false}  | {"a": [{"b": 1}]}
        undecided | $.a.b        | {"$exists": false}  | {"a": "{\"b\": 1}"}
        undecided | $.a          | {"$exists": false}  | [{"a": 1}]
        undecided | $.usre.role  | {"$exists": false}  | {"user": {"role": 1}}
        undecided | $.user.role  | {"$exists": false}  | {"data": [{"user": {"role": 1}}]}
        undecided | $.user.role  | {"$exists": false}  | {"data": {"id": 1, "user": {"role": 1}}}
        undecided | json         | {"a.b": {"$exists": false}} | {"a": {"b": 1}}
        no        | json         | {"a": {"$exists": false}}   | {"a": 1, "b": 2}
        no        | json         | {"$len": 1}         | {"a": 1, "b": 2}
        undecided | $.a          | {"$exists": false}  | a=1
        no        | $.a          | {"$exists": false}  | -
        no        | $.a          | {"$ne": 1}          | {}
        undecided | $.a.user_id  | 1                   | {"a": {"userId": 1}}
        yes       | $.token      | {"$exists": false}  | {"tokens": 1}
        "#,
    );
}

#[test]
fn a_query_that_selects_nothing_proves_nothing_of_another_shape() {
    on_bodies(
        JSON,
        r#"
        no        | $..a              | []                          | {"b": {"a": 1}}
        yes       | $.a[*].b          | [1, 2]                      | {"a": [{"b": 1}, {"b": 2}]}
        yes       | $.a[*].b          | []                          | {"a": [{"c": 1}, 5]}
        yes       | $.a[*].b          | []                          | {"a": [null]}
        undecided | $.a[*].nmae       | []                          | {"a": [{"name": 1}]}
        yes       | $.a[*].nmae       | {"$exists": false}          | {"a": [{"name": 1}]}
        undecided | $.a[*].b          | []                          | {"a": [[{"b": 1}]]}
        undecided | $.a[*]            | []                          | {"a": "text"}
        undecided | $.itmes[*]        | []                          | {"items": [1]}
        no        | $.a[*]            | {"$exists": true}           | {"a": []}
        no        | $.a[*]            | {"$exists": false}          | {"a": [1]}
        yes       | $.a[*]            | {"$not": {"$contains": 1}}  | {"a": []}
        no        | $.a[*]            | {"$not": {"$contains": 1}}  | {"other": []}
        no        | $.a[*]            | {"$ne": [1]}                | {"other": []}
        yes       | $.a[?@.n > 100]   | []                          | {"a": [{"n": 5}, {"n": "many"}]}
        undecided | $.a[?@.n > 100]   | []                          | {"a": [{"n": "500"}]}
        undecided | $.a[?@.n == '5']  | []                          | {"a": [{"n": 5}]}
        yes       | $.a[?@.n == '5']  | []                          | {"a": [{"n": "6"}, {"n": true}]}
        undecided | $[?@.amout > 1]   | []                          | [{"amount": 5}]
        yes       | $[?@.amount > 1]  | []                          | [{"amount": 0, "amounts": 5}]
        undecided | $[?@.t > '2024-01-02T00:00:00Z'] | []           | [{"t": "2024-01-01T23:00:00-05:00"}]
        yes       | $[?@.t > '2024-01-02T00:00:00Z'] | []           | [{"t": "2024-01-01T23:00:00Z"}]
        unknown   | $[?@.n == 9007199254740992] | {"$len": 1}       | [{"n": 9007199254740993}]
        unknown   | $[?@.n == @.m]    | {"$len": 1}                 | [{"n": 9007199254740993, "m": 9007199254740992}]
        "#,
    );
}

#[test]
fn a_text_is_not_said_to_lack_what_its_escapes_hide() {
    on_bodies(
        JSON,
        r#"
        undecided | text | {"$not": {"$contains": "é"}}    | "caf\u00e9"
        undecided | text | {"$not": {"$contains": "a/b"}}  | "a\/b"
        undecided | text | {"$contains": "é"}              | "caf\u00e9"
        yes       | text | {"$not": {"$contains": "ü"}}    | "caf\u00e9"
        yes       | text | {"$contains": "u00e9"}          | "caf\u00e9"
        no        | text | {"$contains": "ü"}              | "caf\u00e9"
        "#,
    );
    on_bodies(FORM, r#"undecided | text | {"$not": {"$contains": "a b@c"}} | to=a+b%40c"#);
}

#[test]
fn a_field_is_missing_only_from_a_form() {
    on_bodies(
        FORM,
        r#"
        yes       | form.id | 5                   | id=5
        yes       | form.id | ["5"]               | id=5
        yes       | form.id | {"$eq": ["5"]}      | id=5
        no        | form.id | {"$ne": ["5"]}      | id=5
        no        | form.id | {"$not": {"$each": 5}} | id=5
        no        | form.id | {"$not": {"$contains": {"$gt": 1}}} | id=5
        undecided | form.id | {"$ne": 5}          | id=5&id=6
        yes       | form.id | {"$exists": false}  | ids=5
        yes       | form.id | {"$exists": false}  | -
        undecided | form.id | 5                   | ID=5
        yes       | form.id | {"$exists": false}  | ID=5
        no        | form.id | 5                   | ip=5
        undecided | form.id | {"$exists": false}  | id[]=5
        undecided | form.id | {"$exists": false}  | {"id": 5}
        "#,
    );
    on_bodies("multipart/form-data", r#"undecided | form.id | {"$exists": false} | --x"#);
}

#[test]
fn headers_and_parameters_are_read_by_name() {
    let head =
        RequestHead::new(Method::POST, "/a?id[]=5&n=1", headers(&[("x-n", "1"), ("x-n", "2"), ("set-cookie", "a=1")]));
    let table = r#"
        undecided | query.id    | {"$exists": false}
        no        | query.n     | {"$exists": false}
        yes       | query.m     | {"$exists": false}
        yes       | headers.X-N | [1, 2]
        no        | headers.set-cookie | {"$len": {"$gte": 2}}
        yes       | headers.set-cookie | "a=1"
        undecided | headers.X-N | {"$ne": 2}
        no        | headers.X-M | {"$ne": 2}
        "#;
    for [expected, subject, written] in rows(table) {
        assert_answer(&check_of(subject, written), &head, &Body::default(), expected);
    }
}

#[test]
fn a_body_is_read_in_its_charset_and_one_that_cannot_be_seen_has_no_answer() {
    let lacks_it = check_of("text", r#"{"$not": {"$contains": "é"}}"#);
    let latin = Body::whole(&b"caf\xe9"[..]);
    let head = |name, value| RequestHead::new(Method::POST, "/a", headers(&[(name, value)]));
    assert_answer(&lacks_it, &head("content-type", "text/plain; charset=latin1"), &latin, "no");
    assert_answer(&lacks_it, &head("content-type", "text/plain"), &latin, "undecided");
    assert_answer(&lacks_it, &head("content-encoding", "gzip"), &latin, "undecided");
    assert_answer(&lacks_it, &head("content-encoding", "snappy"), &latin, "unknown");
    for gap in [Gap::Unfinished, Gap::TooLarge] {
        assert_answer(&lacks_it, &head("a", "b"), &Body { gap: Some(gap), ..Body::default() }, "unknown");
    }
}

#[test]
fn a_request_matches_only_if_its_route_and_every_check_do() {
    let head = RequestHead::new(Method::POST, "/a?n=1&id[]=5", Headers::default());
    let body = Body::unfinished(Default::default());
    let request = View::of_request(&head, &body, &Plain);
    let [yes, no, undecided, unknown] = [("query.n", "1"), ("query.n", "2"), ("query.id", "5"), ("text", "1")];
    let answer = |checks: &[(&str, &str)]| {
        let checks = checks.iter().map(|(subject, written)| check_of(subject, written)).collect();
        in_a_word(&request_pattern(checks).answer(&request))
    };
    assert_eq!(answer(&[yes, yes]), "yes");
    assert_eq!(answer(&[unknown, undecided, no]), "no");
    assert_eq!(answer(&[unknown, yes]), "unknown");
    assert_eq!(answer(&[undecided, unknown, yes]), "undecided");
    let elsewhere = RequestPattern { route: Route::exact(None, "/b"), ..request_pattern(Vec::new()) };
    assert_eq!(elsewhere.answer(&request), MatchResult::No);
}

#[test]
fn an_exact_pattern_names_what_it_does_not_list() {
    let pairs = [("content-type", JSON), ("x-a", "1"), ("x-b", "1")];
    let head = RequestHead::new(Method::POST, "/a?n=1&m=2", headers(&pairs));
    let body = Body::whole(r#"{"a": [{"b": 1, "c": 2}], "d": 3}"#);
    let request = View::of_request(&head, &body, &Plain);
    let unlisted = |checks| request_pattern(checks).unlisted(&request, &Ignored::default()).join(" ");
    let named = vec![check_of("query.n", "1"), check_of("headers.X-A", "1")];
    let with_path = [named.clone(), vec![check_of("json.d", r#"{"$gt": 1}"#)]].concat();
    assert_eq!(unlisted(with_path), "query.m headers.x-b");
    assert_eq!(unlisted(named.clone()), "query.m headers.x-b json");
    let with_body = [named, vec![check_of("json", r#"{"a": [{"b": 1}]}"#)]].concat();
    assert_eq!(unlisted(with_body), "query.m headers.x-b json.a[0].c json.d");
}

#[test]
fn a_bare_duration_is_a_limit() {
    let limit = Check::new("duration", Subject::Duration, pattern(r#""200ms""#)).bind(None).unwrap();
    let holds = |micros| {
        let elapsed = Duration::from_micros(micros);
        let response =
            Response { status: Status::Http(200), headers: Headers::default(), body: Body::default(), elapsed };
        limit.answer(&View::of_response(&response, &Plain)) == MatchResult::Yes
    };
    assert_eq!([1_500, 200_000, 200_001, 5_000_000].map(holds), [true, true, false, false]);
    assert_eq!(milliseconds(Duration::from_micros(1_000_500)), 1000.5);
}

#[test]
fn a_body_is_narrowed_only_if_every_check_names_its_members() {
    let by_name = check_of("json.a", "1");
    assert_eq!(Check::keys_needed_by(&[by_name.clone(), check_of("json", r#"{"b": 1}"#)]), Some(vec!["a", "b"]));
    assert_eq!(Check::keys_needed_by(&[by_name, check_of("$..b", "[]")]), None);
}

#[test]
fn an_exact_pattern_without_a_body_does_not_take_an_empty_object() {
    let head = RequestHead::new(Method::POST, "/a", headers(&[("content-type", JSON)]));
    let unlisted =
        request_pattern(Vec::new()).unlisted(&View::of_request(&head, &Body::whole("{}"), &Plain), &Ignored::default());
    assert_eq!(unlisted, ["json"]);
}

#[test]
fn a_choice_of_subjects_needs_the_body_and_doubts_its_shape_as_each_would() {
    let subject = Subject::FirstOf(vec![Subject::parse("json.a.b", true).unwrap()]);
    assert!(subject.needs_body());
    let check = Check::new("body", subject, pattern(r#"{"$exists": false}"#));
    let head = RequestHead::new(Method::POST, "/a", Headers::default());
    assert_answer(&check, &head, &Body::whole(r#"{"a": [{"b": 1}]}"#), "undecided");
}

#[test]
fn json_inside_a_text_is_matched_only_if_it_is_json() {
    on_bodies(
        JSON,
        r#"
        yes | json.body | {"$json": {"a": 1}} | {"body": "{\"a\": 1}"}
        no | json.body | {"$json": {"a": 1}} | {"body": "{\"a\": 2}"}
        undecided | json.body | {"$json": {"a": 1}} | {"body": "{\"a\": \"1\"}"}
        undecided | json.body | {"$not": {"$json": {"a": 1}}} | {"body": "a"}
        undecided | json.body | {"$not": {"$json": {"a": 2}}} | {"body": {"a": 1}}
        undecided | text | {"$json": {"a": 1}} | {"a": "1"}
        no | json | {"userId": {"$exists": false}} | {"userId": 1}
        yes | json | {"userId": 1} | {"userId": 1}
        no | json.a | {"$is": "string"} | {"a": []}
        "#,
    );
}

#[test]
fn events_parts_and_operations_are_never_found_in_another_kind_of_body() {
    on_bodies(
        JSON,
        r#"
        undecided | events | [] | {"a": 1}
        undecided | multipart.a | {"$exists": false} | {"a": 1}
        yes | graphql | {"operation": "A", "variables": {"id": 1}} | {"query": "query A { a }", "variables": {"id": 1}}
        yes | graphql.operation | "B" | {"query": "query A { a }", "operationName": "B"}
        yes | graphql.operation | "A" | {"query": "query A { a }", "operationName": ""}
        yes | graphql.variables.id | 1 | {"query": "{ a }", "variables": "{\"id\": 1}"}
        no | graphql | {"variables": {}} | {"a": 1}
        undecided | graphql.operation | {"$ne": "A"} | [{"query": "query A { a }"}]
        "#,
    );
    on_bodies("application/graphql", r#"yes | graphql.operation | "A" | query A { a }"#);
    on_bodies("text/event-stream", "yes | events | [] | : only a comment");
    on_bodies("multipart/form-data; boundary=B", r#"undecided | form.a | "1" | a=1"#);

    let head = RequestHead::new(Method::POST, "/a", headers(&[("content-type", "multipart/form-data; boundary=B")]));
    let part = |name| format!("--B\r\nContent-Disposition: form-data; name=\"{name}\"; filename=\"a;b\"\r\n\r\n5\r\n");
    let body = Body::whole([part("photo"), part("other"), "--B--".to_owned()].concat());
    assert_answer(&check_of("multipart.photo", r#"{"filename": "a;b", "text": "5", "json": 5}"#), &head, &body, "yes");
    assert_answer(&check_of("multipart.phoot", r#"{"text": {"$ne": "5"}}"#), &head, &body, "undecided");
    assert_answer(&check_of("multipart.title", r#"{"$exists": true}"#), &head, &body, "no");
}

#[test]
fn an_xpath_that_finds_nothing_for_a_slip_is_undecided() {
    let head = RequestHead::new(Method::POST, "/a", Headers::default());
    let body = Body::whole(r#"<p:order xmlns:p="urn:p"><line>5</line></p:order>"#);
    let table = r#"
        yes | //line | 5
        yes | //line | [5]
        no | //error | {"$exists": true}
        yes | count(//error) | 0
        undecided | count(//lnie) | 0
        undecided | //lnie | 5
        undecided | //order | {"$exists": false}
    "#;
    for [expected, query, written] in rows(table) {
        assert_answer(&Check::new("xpath", Subject::xpath(query).unwrap(), pattern(written)), &head, &body, expected);
    }
    let check = Check::new("xpath", Subject::xpath("//b").unwrap(), pattern(r#"{"$exists": false}"#));
    assert_answer(&check, &head, &Body::whole("<a>".repeat(1000)), "unknown");
    assert_answer(&check, &head, &Body::whole("{}"), "undecided");
}

#[test]
fn graphql_errors_and_a_broken_body_are_seen_as_they_are() {
    let holds = |subject, written, status, media_type, body: Body| {
        let headers = headers(&[("content-type", media_type)]);
        let response = Response { status: Status::Http(status), headers, body, elapsed: Duration::ZERO };
        let check = Check::new("", subject, pattern(written));
        let keys = Check::keys_needed_by(std::slice::from_ref(&check)).unwrap_or_default();
        check.answer(&View::of_response(&response, &Plain).narrowed_to(&keys)) == MatchResult::Yes
    };
    let has_none = |status, media_type, body| {
        holds(Subject::GraphqlErrors, r#"{"$exists": false}"#, status, media_type, Body::whole(body))
    };
    assert!(has_none(200, JSON, r#"{"errors": []}"#) && has_none(200, JSON, "{}") && has_none(401, JSON, "no"));
    assert!(!has_none(200, JSON, r#"{"errors": [1]}"#) && !has_none(200, JSON, r#"{"errors": "a"}"#));
    assert!(!has_none(200, JSON, "no") && !has_none(400, JSON, r#"{"errors": [1]}"#));
    assert!(!has_none(200, "text/event-stream", "data: {}\n\ndata: {\"errors\": [1]}\n\n"));

    let broken = Body { bytes: "a".into(), gap: Some(Gap::BrokenAsExpected) };
    assert!(
        holds(Subject::Broken, "true", 200, JSON, broken)
            && !holds(Subject::Broken, "true", 200, JSON, Body::whole("a"))
    );
}

#[test]
fn an_exact_pattern_reports_each_kind_of_body_and_type_that_it_does_not_list() {
    for (media_type, body, unlisted) in [
        (JSON, "", vec![]),
        (JSON, "{}", vec!["json"]),
        ("application/json; charset=utf-8", "5", vec!["json"]),
        ("application/problem+json", "{}", vec!["headers.content-type", "json"]),
        ("text/csv", "[1]", vec!["headers.content-type", "json"]),
        ("text/csv", "{}", vec!["headers.content-type", "json"]),
        ("text/csv", "5", vec!["headers.content-type", "text"]),
        ("text/plain; charset=utf-8", "a", vec!["text"]),
        ("text/plain; charset=latin1", "é", vec!["headers.content-type", "base64"]),
        (FORM, "a=1&a=2&b=3", vec!["form.a", "form.b"]),
        ("multipart/form-data; boundary=B", "--B--", vec!["text"]),
    ] {
        let head = RequestHead::new(Method::POST, "/a", headers(&[("content-type", media_type)]));
        let found = request_pattern(Vec::new())
            .unlisted(&View::of_request(&head, &Body::whole(body), &Plain), &Ignored::default());
        assert_eq!(found, unlisted, "{media_type}: {body}");
    }
}
