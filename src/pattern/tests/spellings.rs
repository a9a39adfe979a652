//! Paths into a message whose names have two spellings.

use std::borrow::Cow;

use bytes::Bytes;

use super::{json, pattern};
use crate::message::{Body, Headers, Method, RequestHead, Unreadable};
use crate::pattern::{Check, Codec, MatchResult, Plain, Spelt, Subject, View};
use crate::schema::Spelling;
use crate::value::Value;

#[derive(Debug)]
struct TwoSpellings;

impl Codec for TwoSpellings {
    fn bytes(&self, message: &View) -> Result<Bytes, Unreadable> {
        Plain.bytes(message)
    }

    fn text<'v>(&self, message: &'v View) -> Result<Cow<'v, str>, Unreadable> {
        Plain.text(message)
    }

    fn value(&self, _: &View, spelling: Spelling) -> Result<Value, Unreadable> {
        let is_camel = matches!(spelling, Spelling::FullCamel);
        Ok(json(if is_camel { r#"{"userIds": [1]}"# } else { r#"{"user_ids": [1]}"# }))
    }

    fn spell(&self, message: &View) -> Result<Spelt, Unreadable> {
        Plain.spell(message)
    }

    fn has_schema(&self) -> bool {
        true
    }
}

#[test]
fn a_path_finds_a_field_under_either_of_its_names() {
    let head = RequestHead::new(Method::POST, "/a", Headers::default());
    let body = Body::whole("any");
    let view = View::of_request(&head, &body, &TwoSpellings);
    for path in ["$.user_ids", "$.userIds", "$.user_ids[*]", "$.userIds[*]"] {
        let answer = |written| Check::new(path, Subject::json_path(path).unwrap(), pattern(written)).answer(&view);
        assert_eq!([r#"{"$exists": false}"#, "[1]"].map(answer), [MatchResult::No, MatchResult::Yes], "{path}");
    }
}
