//! What several runs have in common, as a pattern.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::import::{is_name_of_id, is_name_of_secret, is_telling};
use crate::mask::Secrets;
use crate::template::{Scope, TAG_VARIABLE, Variables, literal};
use crate::value::{self, Map, Value};

/// Of a longer list, only the length is checked.
const LONGEST_LIST: usize = 20;
/// A time this near to now is taken to follow the clock, also if the runs agree on it.
const NEAR: SignedDuration = SignedDuration::from_hours(400 * 24);

/// The values that a test's variables had in one run.
pub struct RunValues {
    pub tag: Value,
    /// Each with the place of the step that captures it.
    pub captures: Vec<(usize, String, Value)>,
}

/// For one step.
pub struct Generaliser<'a> {
    pub place: usize,
    pub secrets: &'a Secrets,
    /// The test's text, which has the times that were sent on purpose.
    pub sent: &'a str,
    /// The places that only have their type checked, or nothing.
    pub loosened: Vec<String>,
}

impl RunValues {
    /// The same variables in another run.
    pub fn in_scope(&self, scope: &Scope) -> Self {
        let value_of = |name: &str| scope.value(name).ok().flatten().unwrap_or_default();
        let captures = self.captures.iter().map(|(place, name, _)| (*place, name.clone(), value_of(name)));
        Self { tag: value_of(TAG_VARIABLE), captures: captures.collect() }
    }
}

impl Generaliser<'_> {
    /// Each maps keys of `expect` to values.
    pub fn of_answers(&mut self, answers: &[(Value, &RunValues)]) -> Map {
        self.of_messages("", answers, self.place)
    }

    /// Each maps keys of an expected call to values. These can use what their own step captures.
    pub fn of_calls(&mut self, label: &str, calls: &[(Value, &RunValues)]) -> Map {
        self.of_messages(&format!("{label}: "), calls, self.place + 1)
    }

    /// The captures of the first `steps` can stand in the patterns.
    fn of_messages(&mut self, label: &str, messages: &[(Value, &RunValues)], steps: usize) -> Map {
        let patterns = messages.iter().map(|(message, run)| self.pattern("", message, run, steps)).collect_vec();
        let keys = patterns.first().and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let mut common = Map::new();
        for (key, parts) in keys
            .filter_map(|key| Some((key, patterns.iter().map(|pattern| pattern.get(key)).collect::<Option<Vec<_>>>()?)))
        {
            let pattern = self.common(&format!("{label}{key}"), &parts);
            // A body is always a text, and a list of words always a list.
            if key == "json" || pattern.get("$is").is_none() && pattern.get("$exists").is_none() {
                common.insert(key.clone(), pattern);
            }
        }
        common
    }

    /// For the value of one run, which stands under `key`.
    fn pattern(&self, key: &str, actual: &Value, run: &RunValues, steps: usize) -> Value {
        let text = value::text(actual);
        let is_meant = |known: &Value| {
            value::text(known) == text && (is_name_of_id(key) || is_name_of_secret(key) || is_telling(&text))
        };
        match actual {
            Value::Null | Value::Bool(_) => actual.clone(),
            Value::Array(items) if items.len() > LONGEST_LIST => json!({"$len": items.len()}),
            Value::Array(items) => items.iter().map(|item| self.pattern(key, item, run, steps)).collect(),
            Value::Object(members) => {
                let writable = members.iter().filter(|(key, _)| {
                    !key.starts_with('$') && !key.contains("{{") && !self.secrets.occurs_in(key.as_bytes())
                });
                writable.map(|(key, member)| (key, self.pattern(key, member, run, steps))).collect()
            }
            _ if let Some((place, name, known)) = run.captures.iter().find(|(.., known)| is_meant(known)) => {
                match (known.is_string(), actual.is_string()) {
                    _ if *place >= steps => of_its_type(actual),
                    (false, true) => format!("{{{{{name} | text}}}}").into(),
                    (true, false) => format!("{{{{{name} | number}}}}").into(),
                    _ => format!("{{{{{name}}}}}").into(),
                }
            }
            _ if is_name_of_secret(key) && key != "key"
                || self.secrets.occurs_in(text.as_bytes())
                || self.follows_the_clock(actual) =>
            {
                of_its_type(actual)
            }
            Value::Number(_) => actual.clone(),
            Value::String(_) => {
                let earlier =
                    run.captures.iter().filter(|(place, _, known)| *place < steps && is_telling(&value::text(known)));
                let known = earlier.map(|(_, name, known)| (name.as_str(), known)).chain([(TAG_VARIABLE, &run.tag)]);
                known
                    .fold(literal(&text), |text, (name, known)| {
                        text.replace(&*value::text(known), &format!("{{{{{name}}}}}"))
                    })
                    .into()
            }
        }
    }

    fn follows_the_clock(&self, actual: &Value) -> bool {
        let text = value::text(actual);
        let of_number =
            |number| [Timestamp::from_second(number), Timestamp::from_millisecond(number)].into_iter().flatten();
        let mut times = text
            .parse()
            .into_iter()
            .flat_map(of_number)
            .chain(value::time_in(&text).filter(|_| text.contains(['-', ' '])));
        times.any(|time| time.duration_since(Timestamp::now()).abs() < NEAR) && !self.sent.contains(&*text)
    }

    fn common(&mut self, path: &str, patterns: &[&Value]) -> Value {
        let is_operator =
            |pattern: &&Value| pattern.as_object().is_some_and(|keys| keys.keys().any(|key| key.starts_with('$')));
        let of_each = |part: &dyn Fn(&Value) -> Option<&Value>| {
            patterns.iter().map(|pattern| part(pattern)).collect::<Option<Vec<_>>>()
        };
        let common = match patterns[0] {
            Value::Object(first) if patterns.iter().all(|pattern| pattern.is_object() && !is_operator(pattern)) => {
                let shared = first.keys().filter_map(|key| Some((key, of_each(&|pattern| pattern.get(key))?)));
                return shared
                    .collect_vec()
                    .into_iter()
                    .map(|(key, members)| (key, self.common(&format!("{path}.{key}"), &members)))
                    .collect();
            }
            Value::Array(first)
                if patterns
                    .iter()
                    .all(|pattern| pattern.as_array().is_some_and(|items| items.len() == first.len())) =>
            {
                let items = (0..first.len()).filter_map(|index| of_each(&|pattern| pattern.get(index))).collect_vec();
                return (0..)
                    .zip(items)
                    .map(|(index, items)| self.common(&format!("{path}.{index}"), &items))
                    .collect();
            }
            first if patterns.iter().all_equal() => first.clone(),
            _ => patterns
                .iter()
                .map(|pattern| type_of_pattern(pattern))
                .all_equal_value()
                .unwrap_or(json!({"$exists": true})),
        };
        if common.get("$is").or(common.get("$exists")).is_some() {
            self.loosened.push(path.to_owned());
        }
        common
    }
}

fn of_its_type(actual: &Value) -> Value {
    json!({"$is": value::type_name(actual).rsplit(' ').next()})
}

fn type_of_pattern(pattern: &Value) -> Value {
    match pattern {
        _ if pattern.get("$is").is_some() => pattern.clone(),
        _ if pattern.get("$len").is_some() => json!({"$is": "array"}),
        // A variable can have any type.
        Value::String(text) if text.starts_with("{{") && text.ends_with("}}") => json!({"$exists": true}),
        other => of_its_type(other),
    }
}
