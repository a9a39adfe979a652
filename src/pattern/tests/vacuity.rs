use super::{pattern, rows};
use crate::pattern::{Check, Subject};

#[test]
fn a_pattern_whose_answer_is_known_beforehand_is_found() {
    let table = r#"
        holds | status     | {"$ne": 20}
        holds | status     | {"$gte": 0}
        holds | status     | {"$not": {"$lt": 5}}
        fails | status     | {"$gt": 999}
        fails | status     | {"$gt": 300, "$lt": 301}
        sound | status     | {"$exists": true}
        sound | status     | {"$gt": 300, "$lt": 302}
        sound | status     | {"$ne": 404}
        sound | status     | {"$jsonschema": {"const": 404}}
        fails | json       | {"a": {"$in": []}}
        holds | json       | {"a": {"$not": {"$in": []}}}
        holds | json       | {"$ne": {"a": [{"$gt": 1}]}}
        fails | json       | {"$in": [{"$gt": 1}]}
        sound | json       | {"$ne": {"$ref": 1}}
        holds | json       | {"$regex": "[0-9]*"}
        holds | json       | {"$regex": "[0-9]*$"}
        sound | json       | {"$regex": "^[0-9]*$"}
        sound | json       | {"$regex": ".*"}
        holds | json       | {"$len": {"$gte": 0}}
        sound | json       | {"$len": {"$gte": 0}, "$each": 1}
        holds | json       | {"$len": {"$gte": 0}, "$regex": "a*"}
        holds | json       | {"$len": 2, "$regex": "a*"}
        fails | json       | {"$len": {"$lt": 0}, "$each": 1}
        fails | json       | {"$gt": 5, "$lt": 3}
        fails | json       | {"$gte": 5, "$lt": 5}
        sound | json       | {"$gte": 5, "$lte": 5}
        sound | json       | {"$gt": 3, "$lt": 5}
        fails | json       | {"$exists": false, "$ne": 5}
        sound | json       | {"$exists": true, "$ne": 5}
        fails | json       | {"$regex": "a", "$gt": 5}
        fails | json       | {"$is": "object", "$each": 5}
        fails | json       | {"$is": "boolean", "$len": 5}
        fails | json       | {"$is": "number", "$contains": 5}
        fails | json       | {"$is": "null", "$in": [1]}
        sound | json       | {"$is": "integer", "$gt": 5, "$ne": null}
        holds | text       | {"$regex": ".*"}
        holds | text       | {"$contains": ""}
        holds | text       | {"$exists": true}
        holds | text       | {"$is": "string"}
        holds | text       | {"$not": {"a": 1}}
        holds | text       | {"$not": {"$contains": ["a", "b"]}}
        sound | text       | {"$contains": "a"}
        holds | headers.a  | {"$ne": null}
        fails | headers.a  | {"b": 1}
        fails | headers.a  | {"$each": {"b": 1}}
        sound | headers.a  | ["a", 5]
        holds | $.a[*]     | {"$ne": 5}
        holds | $.a[*]     | {"$not": {"$regex": "a"}}
        holds | $.a[*]     | {"$is": "array"}
        fails | $.a[*]     | 5
        sound | $.a[*]     | {"$each": 5}
        sound | $.a[0]     | 5
        "#;
    for [expected, subject, written] in rows(table) {
        let check = Check::new(subject, Subject::parse(subject, false).unwrap(), pattern(written));
        let found = check.vacuity(Some(100..=999)).map_or("sound", |found| if found.holds { "holds" } else { "fails" });
        assert_eq!(found, expected, "{subject}: {written}");
    }
}

#[test]
fn a_duration_and_a_named_status_have_their_own_ranges() {
    let holds = |subject, written| Check::new("any", subject, pattern(written)).vacuity(None).map(|found| found.holds);
    assert_eq!(holds(Subject::Duration, r#"{"$gte": 0}"#), Some(true));
    assert_eq!(holds(Subject::Status, r#"{"$not": {"$regex": "NOT_FOUND"}}"#), Some(true));
    assert_eq!(holds(Subject::Status, r#"{"$not": {"$regex": "NotFound"}}"#), None);
    assert_eq!(holds(Subject::whole_json(), r#"{"$in": [1]}"#), None);
}
