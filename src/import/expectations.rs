//! Builds a step's `expect` from single checks. Each pattern here is a map of operators.

use serde_json::json;

use super::soundness;
use super::step::any_status;
use crate::pattern::Subject;
use crate::value::Value;

#[derive(Default)]
pub struct Expectations(Value);

impl Expectations {
    /// `way` is such as `headers`, `etag`. `None` if the pattern cannot stand there, alone or beside an earlier one.
    pub fn add(&mut self, way: &[String], pattern: &Value) -> Option<()> {
        let earlier = way.iter().fold(&self.0, |outer, key| &outer[key]);
        let replaces = *earlier == json!({"$exists": true}) && pattern.get("$exists").is_none()
            || *earlier == json!({"$ne": null}) && excludes_null(pattern);
        let merged = if replaces { pattern.clone() } else { both(earlier, pattern)? };
        let alone = way.iter().rfold(shortest(&merged), |inner, key| json!({key: inner}));
        soundness::check_steps(&[json!({"GET": "{{url}}", "expect": alone})]).ok()?;
        *way.iter().fold(&mut self.0, |outer, key| &mut outer[key]) = merged;
        Some(())
    }

    /// It takes any status, unless one was added.
    pub fn written(&self) -> Value {
        let mut written = json!({"status": any_status()});
        for (key, patterns) in self.0.as_object().into_iter().flatten() {
            written[key] = match (key.as_str(), patterns) {
                ("paths" | "headers" | "xpath", Value::Object(named)) => {
                    named.iter().map(|(name, pattern)| (name, shortest(pattern))).collect()
                }
                (_, pattern) => shortest(pattern),
            };
        }
        written
    }
}

/// One pattern that asks for all that two maps of operators do. `None` if they have an operator with two operands.
pub fn both(earlier: &Value, later: &Value) -> Option<Value> {
    let mut operators = earlier.as_object().cloned().unwrap_or_default();
    for (operator, operand) in later.as_object()? {
        if *operators.entry(operator).or_insert_with(|| operand.clone()) != *operand {
            return None;
        }
    }
    Some(operators.into())
}

/// The pattern that holds for each value for which this map of operators fails.
pub fn opposite(pattern: &Value) -> Value {
    match pattern.as_object().filter(|operators| operators.len() == 1).and_then(|only| only.iter().next()) {
        Some((operator, operand)) if operator == "$eq" => json!({"$ne": operand}),
        Some((operator, operand)) if operator == "$ne" => json!({"$eq": operand}),
        Some((operator, operand)) if operator == "$not" => operand.clone(),
        Some((operator, operand)) if operator == "$exists" => json!({"$exists": *operand == false}),
        _ => json!({"$not": pattern}),
    }
}

/// A map of operators as a person would write it.
pub fn shortest(pattern: &Value) -> Value {
    match pattern.as_object().filter(|operators| operators.len() == 1).and_then(|only| only.get("$eq")) {
        Some(scalar) if !scalar.is_object() && !scalar.is_array() => scalar.clone(),
        _ => pattern.clone(),
    }
}

/// Whether a JSONPath gives one value, and not the list of its hits. `None` if it is none.
pub fn is_singular(query: &str) -> Option<bool> {
    Some(if let Subject::JsonPath(query) = Subject::json_path(query).ok()? { query.is_singular() } else { true })
}

pub fn excludes_null(pattern: &Value) -> bool {
    let is_a_value =
        |operand: &Value| !operand.is_null() && !operand.as_str().is_some_and(|text| text.starts_with("{{"));
    let excludes = |(operator, operand): (&String, &Value)| match operator.as_str() {
        "$ne" => operand.is_null(),
        "$eq" => is_a_value(operand),
        "$in" => operand.as_array().is_some_and(|values| values.iter().all(is_a_value)),
        "$is" => operand != "null",
        other => !["$not", "$jsonschema"].contains(&other),
    };
    pattern.as_object().into_iter().flatten().any(excludes)
}

/// For `duration`, whose bounds have a unit.
pub fn in_milliseconds(pattern: &Value) -> Option<Value> {
    let bound = |(operator, operand): (&String, &Value)| {
        (operator != "$eq").then_some((operator.clone(), Value::from(format!("{}ms", operand.as_number()?))))
    };
    pattern.as_object()?.iter().map(bound).collect()
}
