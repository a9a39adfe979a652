//! What patterns say of values. A row has the answer, the pattern and the value, with `-` for none.

use super::{compile, json, pattern, rows};
use crate::pattern::truth::Truth;
use crate::pattern::{Count, Pattern};
use crate::value::Path;

#[track_caller]
fn check(table: &str, prepare: fn(Pattern) -> Pattern) {
    for [expected, written, value] in rows(table) {
        let pattern = prepare(pattern(written));
        let value = (value != "-").then(|| json(value));
        let answer = match pattern.truth(value.as_ref()) {
            Truth::Holds => "yes",
            Truth::Fails => "no",
            Truth::Missing => "missing",
            Truth::Undecided(_) => "undecided",
        };
        assert_eq!(answer, expected, "{written} on {value:?}");
        assert_eq!(pattern.mismatches(value.as_ref(), Path::default()).is_empty(), expected == "yes", "{written}");
    }
}

#[track_caller]
fn in_json(table: &str) {
    check(table, |pattern| pattern);
}

#[test]
fn equality_is_decided_only_within_a_type_or_with_null() {
    in_json(
        r#"
        yes       | 7.5                    | 7.50
        no        | 5                      | 6
        no        | true                   | false
        no        | "a"                    | "b"
        undecided | 5                      | "5"
        undecided | "true"                 | true
        undecided | {"$ne": 5}             | "5"
        undecided | {"$ne": 5}             | [5]
        undecided | {"$ne": 5}             | {"a": 5}
        undecided | {"$ne": [5]}           | 5
        yes       | {"$ne": 5}             | 6
        yes       | {"$ne": 5}             | null
        yes       | {"$ne": null}          | 0
        no        | {"$ne": null}          | null
        missing   | {"$ne": 5}             | -
        yes       | {"$eq": [1, {"a": 2}]} | [1, {"a": 2}]
        no        | {"$eq": [1]}           | [1, 2]
        no        | {"$eq": [1, 2]}        | [1, 3]
        no        | {"$eq": {"a": 1}}      | {"a": 1, "b": 2}
        no        | {"$eq": {"a": 1}}      | {"b": 1}
        undecided | {"$ne": {"a": 1}}      | {"a": "1"}
        yes       | {"$in": [1, 2]}        | 2
        no        | {"$in": [1, 2]}        | 3
        undecided | {"$in": [1, 2]}        | "3"
        no        | {"$in": [1, "a"]}      | "b"
        undecided | {"$in": [1, "a"]}      | "1"
        undecided | {"$ne": "é"}           | "\ufffd"
        undecided | {"$ne": "a"}           | "a\u0000"
        undecided | {"$ne": "a"}           | "a\r\n"
        undecided | {"$ne": "7\n"}         | "7"
        yes       | {"$ne": "10.5"}        | "10.50"
        "#,
    );
}

#[test]
fn bounds_compare_numbers_times_and_durations_as_such() {
    in_json(
        r#"
        yes       | {"$gt": 1}                       | 2
        no        | {"$gt": 1}                       | 1
        yes       | {"$gte": 1}                      | 1
        no        | {"$gte": 1}                      | 0
        no        | {"$lt": 1}                       | 1
        yes       | {"$lte": 1}                      | 1
        no        | {"$lte": 1}                      | 2
        no        | {"$lte": 1}                      | null
        undecided | {"$lt": 100}                     | "50"
        undecided | {"$lt": "100"}                   | 50
        undecided | {"$lt": "b"}                     | 50
        no        | {"$lt": "9"}                     | "10"
        yes       | {"$lt": "b"}                     | "a"
        no        | {"$lt": "b"}                     | "c"
        no        | {"$lt": "2026-01-01T10:00:00Z"}  | "2026-01-01T09:00:00-02:00"
        yes       | {"$lt": "2026-01-01T10:00:00Z"}  | "2026-01-01T11:00:00+02:00"
        no        | {"$lt": "2026-01-01"}            | "Fri, 02 Jan 2026 00:00:00 GMT"
        undecided | {"$lt": "2026-01-01"}            | "1 January"
        no        | {"$lt": "5s"}                    | "1m"
        yes       | {"$lt": "1m"}                    | "PT5S"
        undecided | {"$lt": "5s"}                    | "1 moment"
        undecided | {"$lt": "2MB"}                   | "10MB"
        undecided | {"$lt": "1.9.0"}                 | "1.10.0"
        undecided | {"$lte": "512Mi"}                | "1Gi"
        undecided | {"$gte": "v1.2.0"}               | "void"
        undecided | {"$gte": "1.0.0"}                | "1.0.0-rc1"
        undecided | {"$lt": "12/31/2024"}            | "01/15/2030"
        yes       | {"$gt": "2024/12/31"}            | "2030/01/15"
        yes       | {"$gt": "01J8ZK"}                | "01J9A7"
        yes       | {"$lt": "v1.9"}                  | "v1.8"
        yes       | {"$lt": "b2"}                    | "a10"
        undecided | {"$ne": "2026-01-01T10:00:00Z"}  | "2026-01-01T12:00:00+02:00"
        yes       | {"$ne": "2026-01-01T10:00:00Z"}  | "2026-01-01T12:00:00Z"
        undecided | {"$ne": "60s"}                   | "1m"
        yes       | {"$ne": "60s"}                   | "2m"
        yes       | "60s"                            | "60s"
        "#,
    );
}

#[test]
fn objects_and_lists_are_compared_part_by_part() {
    in_json(
        r#"
        yes       | {"a": 1}                         | {"a": 1, "b": 2}
        no        | {"a": 1, "b": 2}                 | {"a": 1}
        no        | {"a": 1, "b": 2}                 | {"a": "1", "b": 3}
        undecided | {"a": 1, "b": 2}                 | {"a": "1", "b": 2}
        undecided | {"a": 1}                         | [{"a": 1}]
        undecided | {"a": {"$exists": false}}        | "text"
        missing   | {"a": {"$exists": false}}        | null
        yes       | {"a": {"$exists": false}}        | {}
        no        | {"a": {"$exists": false}}        | {"a": null}
        undecided | {"a.b": {"$exists": false}}      | {"a": {"b": 1}}
        undecided | {"a[0]": {"$exists": false}}     | {"a": [1]}
        yes       | {"a.b": {"$exists": false}}      | {"a": {"c": 1}}
        no        | {"a.b": 2}                       | {"a.b": 1, "a": {"b": 2}}
        undecided | {"user_id": 1}                   | {"userId": 1}
        undecided | {"amout": 1}                     | {"amount": 1}
        no        | {"amounts": 1, "amount": 1}      | {"amount": 1}
        no        | {"row1": 1, "id": 1}             | {"row2": 1, "ip": 1}
        yes       | {"token": {"$exists": false}}    | {"tokens": 1}
        undecided | {"user": {"id": 1}}              | {"data": {"user": {"id": 1}}}
        no        | {"id": 1}                        | {"user": {"id": 1}}
        yes       | [1, 2]                           | [1, 2]
        no        | [1, 2]                           | [2, 1]
        no        | [1]                              | [1, 2]
        undecided | [1]                              | 1
        yes       | {"$unordered": [1, 2]}           | [2, 1]
        no        | {"$unordered": [1, 1]}           | [2, 1]
        no        | {"$unordered": [1]}              | [1, 1]
        undecided | {"$unordered": [1, 2]}           | ["2", 1]
        no        | {"$unordered": [1, 2, 3]}        | ["2", 4, 5]
        yes       | {"$each": 1}                     | [1, 1]
        no        | {"$each": 1}                     | [1, 2]
        missing   | {"$each": 1}                     | []
        missing   | {"$not": {"$each": 1}}           | []
        yes       | {"$each": 1, "$len": 0}          | []
        no        | {"$each": 1, "$len": 1}          | [2]
        yes       | {"$contains": {"a": 1}}          | [{"a": 2}, {"a": 1}]
        no        | {"$contains": 1}                 | [2, null]
        no        | {"$contains": "a"}               | ["ab"]
        undecided | {"$contains": 1}                 | [2, "1"]
        undecided | {"$contains": "a"}               | {"a": 1}
        yes       | {"$len": 2}                      | "éa"
        no        | {"$len": 2}                      | {"a": 1}
        no        | {"$len": 2}                      | [1]
        undecided | {"$len": 2}                      | 12
        "#,
    );
}

#[test]
fn searches_need_a_text_and_types_are_always_decided() {
    in_json(
        r#"
        yes       | {"$regex": "^a"}                      | "ab"
        no        | {"$regex": "^a"}                      | "ba"
        undecided | {"$regex": "^a$"}                     | "a\n"
        yes       | {"$regex": "^a"}                      | "a\n"
        no        | {"$regex": "^b$"}                     | "a\n"
        undecided | {"$regex": ""}                        | "a"
        undecided | {"$jsonschema": {"required": ["a"]}}  | "a"
        undecided | {"$jsonschema": {"properties": {}}}   | "a"
        undecided | {"$regex": "^5"}                      | 5
        undecided | {"$regex": "a"}                       | ["a"]
        missing   | {"$not": {"$regex": "a"}}             | null
        yes       | {"$contains": "b"}                    | "ab"
        no        | {"$contains": "c"}                    | "ab"
        undecided | {"$contains": "a\n"}                  | "ab"
        yes       | {"$contains": "a\n"}                  | "a\nb"
        undecided | {"$contains": ""}                     | "ab"
        undecided | {"$contains": {"a": 1}}               | "ab"
        undecided | {"$contains": {"$eq": ["a"]}}         | "[\"a\"]"
        undecided | {"$contains": "é"}                    | "caf\ufffd"
        yes       | {"$contains": "caf"}                  | "caf\ufffd"
        yes       | {"$is": "integer"}                    | 5.0
        no        | {"$is": "integer"}                    | 5.5
        no        | {"$is": "number"}                     | "5"
        no        | {"$is": "string"}                     | 5
        no        | {"$is": "string"}                     | []
        no        | {"$is": "array"}                      | {}
        no        | {"$is": "object"}                     | []
        no        | {"$is": "object"}                     | null
        no        | {"$is": "null"}                       | false
        yes       | {"$is": "boolean"}                    | false
        no        | {"$jsonschema": {"required": ["a"]}}  | {}
        yes       | {"$jsonschema": {"required": ["a"]}}  | {"a": 1}
        no        | {"$jsonschema": {"format": "uuid"}}   | "a"
        "#,
    );
}

#[test]
fn in_headers_a_number_is_its_text_and_a_list_is_a_repeated_name() {
    check(
        r#"
        yes       | 5                       | "5"
        no        | 5                       | "6"
        undecided | "10.5"                  | "10.50"
        undecided | {"$ne": true}           | "True"
        undecided | {"$ne": 0}              | "0\n"
        undecided | {"$ne": "5xx"}          | 500
        no        | "404"                   | 500
        undecided | "text/xml"              | "text/xml; charset=utf-8"
        no        | "text/x"                | "text/xml"
        no        | {"$lt": 9}              | "10"
        yes       | {"$is": "number"}       | "5"
        no        | {"$is": "number"}       | "five"
        no        | {"$is": "boolean"}      | "5"
        yes       | {"$is": "array"}        | ["a", "b"]
        undecided | "a"                     | ["a", "b"]
        undecided | {"$ne": "a"}            | ["a", "b"]
        yes       | {"$ne": "c"}            | ["a", "b"]
        undecided | {"$regex": "a"}         | ["a", "b"]
        undecided | {"$ne": {"a": 1}}       | "a"
        yes       | {"$contains": "a"}      | ["a", "b"]
        undecided | {"$contains": "a"}      | ["ab", "b"]
        no        | {"$contains": "c"}      | ["ab", "b"]
        "#,
        Pattern::loose,
    );
}

#[test]
fn an_operand_that_its_operator_cannot_use_is_refused() {
    let table = r#"
        a list of values          | {"$in": 5}
        a number or a text        | {"$gt": [1]}
        a number or a text        | {"$lte": true}
        true or false             | {"$exists": "yes"}
        is not a type             | {"$is": "text"}
        not a regular expression  | {"$regex": "("}
        every value fits          | {"$jsonschema": {"title": "a", "x-own": 1}}
        has a backspace           | {"$regex": "\berror"}
        every value fits          | {"$jsonschema": true}
        `requierd` is not         | {"$jsonschema": {"requierd": ["a"]}}
        `tpye` is not             | {"$jsonschema": {"properties": {"a": {"tpye": "string"}}}}
        `tpye` is not             | {"$jsonschema": {"allOf": [{"tpye": "string"}]}}
        `tpye` is not             | {"$jsonschema": {"items": {"tpye": "string"}}}
        `id2` is not              | {"$jsonschema": {"type": "object", "id2": {"type": "string"}}}
        `ids` is not              | {"$jsonschema": {"type": "object", "ids": []}}
        in the draft              | {"$jsonschema": {"$schema": "http://json-schema.org/draft-04/schema", "const": 1}}
        beside `$ref`             | {"$jsonschema": {"$schema": "http://json-schema.org/draft-07/schema", "$ref": "a", "minimum": 1}}
        beside this `type`        | {"$jsonschema": {"type": "string", "maximum": 2}}
        without `if`              | {"$jsonschema": {"then": false}}
        unless `items`            | {"$jsonschema": {"additionalItems": false}}
        `emial` is not a format   | {"$jsonschema": {"format": "emial"}}
        "#;
    for [cause, written] in rows(table) {
        let message = compile(&json(written)).expect_err(written).message;
        assert!(message.contains(cause), "{written}: {message}");
    }
    pattern(r##"{"$jsonschema": {"$ref": "#/own/a", "own": {"a": {"format": "int64"}}, "x-note": 1}}"##);
}

#[test]
fn a_count_knows_its_least_and_whether_more_calls_can_break_it() {
    let table = r#"
        2                       | 2 | bounded | 3
        0                       | 0 | bounded | 1
        {"$gte": 2}             | 2 | open    | never
        {"$gt": 2}              | 3 | open    | never
        {"$lte": 2}             | 0 | bounded | 3
        {"$in": [1, 3]}         | 1 | bounded | 4
        {"$ne": 1}              | 0 | bounded | never
        "#;
    for [written, least, bound, exceeded_by] in rows(table) {
        let count = Count::new(pattern(written)).unwrap();
        assert_eq!(count.least.to_string(), least, "{written}");
        assert_eq!(count.has_upper_bound, bound == "bounded", "{written}");
        assert_eq!((0..10).find(|calls| count.is_exceeded_by(*calls)), exceeded_by.parse().ok(), "{written}");
        assert_eq!(count.is_zero(), written == "0");
    }
    for impossible in ["-1", "1.5", r#""1""#, r#"{"$lt": 0}"#, "99999999"] {
        assert!(Count::new(pattern(impossible)).is_err(), "{impossible}");
    }
}

#[test]
fn only_a_value_that_a_pattern_accepts_by_name_is_listed() {
    for written in ["502", r#"{"$in": [200, 502]}"#, r#"{"$regex": "502"}"#, r#"{"$gt": 500, "$eq": 502}"#] {
        assert!(pattern(written).lists("502"), "{written}");
    }
    for written in ["503", r#"{"$in": [200]}"#, r#"{"$regex": "5"}"#, r#"{"$gte": 502}"#, r#"{"$not": 502}"#] {
        assert!(!pattern(written).lists("502"), "{written}");
    }
}
