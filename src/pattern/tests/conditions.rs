use std::sync::Arc;

use super::{json, pattern, rows, span};
use crate::pattern::{Condition, VariableCheck};
use crate::template::{Layer, Scope, Variable};

fn outcome(entries: &[(&str, &str)]) -> &'static str {
    let values = json(r#"{"n": 5, "text": "5", "none": null, "list": [{"id": 1}], "user": {"plan": "trial"}}"#);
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
        user | {"seats": 5} | error
        user | {"seats": 5, "plan": "paid"} | fails
        user | {"seats": {"$exists": true}} | fails
        user.plna | {"$exists": false} | error
        user.seats | {"$exists": false} | holds
        user.plan.id | {"$exists": false} | error
        none.id | {"$exists": false} | holds
        list.1 | {"$exists": false} | holds
        list.id | {"$exists": false} | error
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

#[test]
fn in_a_state_a_name_that_was_never_set_is_null() {
    let state = json(r#"{"cart": "filled", "paid": null}"#);
    let table = r#"
        cart | "filled" | true
        cart | "empty" | false
        paid | {"$exists": true} | false
        other | {"$exists": false} | true
        other | {"$ne": "filled"} | true
        other | "filled" | false
    "#;
    for [name, written, holds] in rows(table) {
        let condition = Condition(vec![VariableCheck::new(name, &span(), pattern(written))]);
        let bound = condition.bind(&Scope::default()).unwrap();
        assert_eq!(bound.findings_in_state(&state).is_empty().to_string(), holds, "{name}: {written}");
    }
}
