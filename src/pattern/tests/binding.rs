//! Placeholders, and the spellings that depend on what a pattern is compared with.

use std::sync::Arc;

use super::{json, pattern, rows, span};
use crate::pattern::{Comparison, Domain, EVENT_KEYS, Operator, Pattern, Rule};
use crate::schema::{self, Shape};
use crate::template::{Scope, Template, Variable};

fn with_placeholder(operator: Operator, text: &str) -> Pattern {
    Pattern::applying(operator, Template::parse(text, &span()).unwrap().into(), &span()).unwrap()
}

fn bound(pattern: &Pattern) -> Pattern {
    let layer = Arc::new([("x".to_owned(), Variable::constant("a+b"))].into_iter().collect());
    pattern.bind(&Scope::new(vec![layer], Default::default())).unwrap()
}

#[test]
fn a_placeholder_is_filled_at_any_depth() {
    let equal = with_placeholder(Operator::Compare(Comparison::Eq), "{{x}}");
    let inner = Pattern::new(Rule::Items(vec![Pattern::new(Rule::Not(equal), &span())]), &span());
    let whole = Pattern::new(Rule::Fields(vec![("list".to_owned(), inner)]), &span());
    assert!(!whole.is_bound());
    assert!(bound(&whole).matches(Some(&json(r#"{"list": ["c"]}"#))));
    assert!(!bound(&whole).matches(Some(&json(r#"{"list": ["a+b"]}"#))));
}

#[test]
fn a_value_in_a_regex_matches_as_an_expression_and_as_text() {
    let regex = bound(&with_placeholder(Operator::Regex, "^{{x}}$"));
    assert_eq!(["a+b", "aab", "b"].map(|text| regex.matches(Some(&text.into()))), [true, true, false]);
}

#[test]
fn a_pattern_is_spelt_as_its_values_will_be() {
    let folder = tempfile::tempdir().unwrap();
    let proto = "syntax = 'proto3'; enum E { NONE = 0; BAD = 1; } message M { string user_id = 1; E e = 2; repeated M more = 3; bytes raw = 4; }";
    std::fs::write(folder.path().join("m.proto"), proto).unwrap();
    let pool = schema::compile_files(&[folder.path().join("m.proto")], &[]).unwrap();
    let table = r#"
        fails   | http    | {"$not": "404"}                                    | 404
        refused | http    | {"$not": 4040}                                     | 404
        refused | http    | {"$not": [404]}                                    | 404
        fails   | grpc    | {"$not": {"$in": ["NOT_FOUND", 3]}}                | "NotFound"
        holds   | grpc    | {"$in": ["NOT_FOUND", 3]}                          | "NotFound"
        refused | grpc    | {"$lt": "NotFound"}                                | "Internal"
        fails   | base64  | {"$ne": "aGk="}                                    | "aGk"
        holds   | base64  | ["aGk"]                                            | ["aGk="]
        fails   | message | {"userId": {"$exists": false}}                     | {"user_id": "a"}
        fails   | message | {"more": {"$each": {"userId": {"$exists": false}}}} | {"more": [{"user_id": "a"}]}
        fails   | message | {"more": {"$not": {"$contains": {"e": 1}}}}        | {"more": [{"e": "BAD"}]}
        holds   | message | {"more": {"$contains": {"e": 1}}}                  | {"more": [{"e": "BAD"}]}
        holds   | message | {"userId": {"$contains": "a"}}                     | {"user_id": "a"}
        refused | message | {"e": {"$lt": "NONE"}}                             | {"e": "BAD"}
        refused | message | {"usr": {"$exists": false}}                        | {}
        refused | message | {"raw": {"$not": {"$contains": "a"}}}              | {}
        refused | message | {"$jsonschema": {"required": ["userId"]}}          | {}
        holds   | message | {"$jsonschema": {"required": ["user_id"]}}         | {"user_id": "a"}
        refused | record  | {"$not": {"$contains": {"evnt": "a"}}}             | []
        fails   | record  | {"$not": {"$contains": {"id": 7}}}                 | [{"id": "7"}]
        fails   | record  | [{"json": 7}]                                      | [{"json": "7"}]
        holds   | record  | {"$len": 1}                                        | [{"id": "7"}]
        refused | time    | {"$lt": 5}                                         | 1
        "#;
    for [expected, domain, written, value] in rows(table) {
        let domain = match domain {
            "http" => Domain::HttpStatus,
            "grpc" => Domain::GrpcStatus,
            "base64" => Domain::Base64,
            "record" => Domain::Record(&EVENT_KEYS),
            "time" => Domain::Duration,
            _ => Domain::Message(Shape::of(&pool.get_message_by_name("M").unwrap())),
        };
        let holds = pattern(written).conform(&domain).map(|pattern| pattern.matches(Some(&json(value))));
        assert_eq!(holds.map_or("refused", |holds| if holds { "holds" } else { "fails" }), expected, "{written}");
    }
}

#[test]
fn keys_are_in_camel_case_only_if_none_has_an_underscore() {
    let in_camel_case = |written| pattern(written).is_in_camel_case();
    assert_eq!(
        [r#"[{"a": {"userId": 1}}]"#, r#"{"userId": {"b_c": 1}}"#, r#"{"a": 1}"#].map(in_camel_case),
        [true, false, false]
    );
}
