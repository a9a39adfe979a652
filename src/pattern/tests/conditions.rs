use std::sync::Arc;

use super::{json, pattern, rows, span};
use crate::pattern::{Condition, VariableCheck};
use crate::template::{Layer, Scope, Variable};

fn outcome(entries: &[(&str, &str)]) -> &'static str {
    let values = json(r#"{"n": 5, "text": "5", "none": null, "user": {"plan": "trial"}}"#);
    let variables =
        values.as_object().unwrap().iter().map(|(name, value)| (name.clone(), Variable::constant(value.clone())));
    let scope = Scope::new(vec![Arc::new(variables.collect())], Layer::default());
    let entries = entries.iter().map(|(name, written)| VariableCheck::new(name, &span(), pattern(written)));
    match Condition(entries.collect()).findings(&scope) {
        Ok(findings) if findings.is_empty() => "holds",
        Ok(_) => "fails",
        Err(_) => "error",
    }
}

#[test]
fn a_condition_that_cannot_be_decided_is_never_false() {
    let table = r#"
        n | 5 | holds
        n | {"$gt": 5} | fails
        text | {"$gt": 3} | error
        text | {"$ne": 5} | error
        none | {"$ne": null} | fails
        none | {"$ne": "a"} | holds
        none | {"$gt": 3} | fails
        none | {"$regex": "a"} | fails
        n | {"$ne": null} | holds
        unset | {"$ne": null} | error
        unset | {"$exists": false} | holds
        unset | {"$exists": true} | fails
        user.plan | "trial" | holds
        user.plna | "trial" | error
        user | {"plna": "trial"} | error
    "#;
    for [name, written, expected] in rows(table) {
        assert_eq!(outcome(&[(name, written)]), expected, "{name}: {written}");
    }
}

#[test]
fn one_entry_that_fails_decides_the_condition() {
    assert_eq!(outcome(&[("none.plan", "1"), ("none", r#"{"$ne": null}"#)]), "fails");
    assert_eq!(outcome(&[("n", "5"), ("unset", "1")]), "error");
}
