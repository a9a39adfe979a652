//! Writes effects as `check`, `set`, `if` and `each` steps.

use serde_json::json;

use super::claim::{Claim, needs_a_value};
use super::place::{PlaceRoot, ValuePlace};
use super::{ScriptEffect, ScriptLine};
use crate::import::expectations::{both, opposite, shortest};
use crate::import::postman::variables::ANSWER;
use crate::import::soundness;
use crate::import::step::todo_step;
use crate::value::Value;

#[derive(Default)]
pub struct StepWriter {
    /// Whether the request captures its body as JSON.
    pub has_json: bool,
    pub gaps: Vec<ScriptLine>,
    flags: usize,
}

impl StepWriter {
    pub fn steps(&mut self, effects: &[ScriptEffect]) -> Vec<Value> {
        let mut steps: Vec<Value> = Vec::new();
        for step in effects.iter().flat_map(|effect| self.steps_of(effect)) {
            let earlier = steps.last_mut().and_then(|last| last.get_mut("set")?.as_object_mut());
            match (earlier, step["set"].as_object()) {
                (Some(earlier), Some(later)) if later.keys().all(|name| !earlier.contains_key(name)) => {
                    earlier.extend(later.clone())
                }
                _ => steps.push(step),
            }
        }
        steps
    }

    fn steps_of(&mut self, effect: &ScriptEffect) -> Vec<Value> {
        match effect {
            ScriptEffect::Check { claim, title, origin } => {
                let mut steps = self.check(claim);
                for step in steps.iter_mut().filter(|step| step.get("set").is_none()).filter_map(Value::as_object_mut) {
                    title.iter().for_each(|title| _ = step.shift_insert(0, "name".to_owned(), title.as_str().into()));
                }
                if soundness::check_steps(&steps).is_ok() { steps } else { self.todo(origin) }
            }
            ScriptEffect::Fail(message) => failure(message),
            ScriptEffect::Set { name, value, .. } => vec![json!({"set": {name: value}})],
            ScriptEffect::Branch { claim, then, otherwise, origin } => {
                let trial = self.branch(claim, failure(""), Vec::new());
                if soundness::check_steps(&trial).is_err() {
                    return self.todo(origin);
                }
                let (then, otherwise) = (self.steps(then), self.steps(otherwise));
                self.branch(claim, then, otherwise)
            }
            ScriptEffect::Loop { list, item, body } => {
                // With no step inside, the loop still fails for what is no list.
                let body = Some(self.steps(body)).filter(|body| !body.is_empty());
                let each = |body| json!({"each": format!("{{{{{}}}}}", list.name()), "as": item, "allow_empty": true, "do": body});
                vec![body.map_or_else(|| json!({"check": {list.name(): {"$is": "array"}}}), each)]
            }
            ScriptEffect::Parse if self.has_json => Vec::new(),
            ScriptEffect::Parse => {
                vec![json!({"set": {ANSWER: format!("{{{{{} | from_json}}}}", PlaceRoot::Text.variable())}})]
            }
            ScriptEffect::Todo(origin) => self.todo(origin),
        }
    }

    fn todo(&mut self, origin: &ScriptLine) -> Vec<Value> {
        self.gaps.push(origin.clone());
        vec![todo_step(&origin.text)]
    }

    fn check(&mut self, claim: &Claim) -> Vec<Value> {
        match (condition(claim), claim) {
            (Some(condition), _) => vec![json!({"check": condition})],
            (_, Claim::All(parts)) => parts.iter().flat_map(|part| self.check(part)).collect(),
            (_, Claim::Any(parts)) if let Some((last, others)) = parts.split_last() => {
                let last = self.check(last);
                self.branch(&Claim::Any(others.to_vec()).not(), last, Vec::new())
            }
            (_, Claim::Misfits(place, pattern)) => {
                let is_there =
                    if needs_a_value(pattern) { Claim::present(place) } else { Claim::Exists(place.clone(), true) };
                let differs = self.check(&Claim::Fits(place.clone(), opposite(pattern)));
                self.branch(&is_there, differs, Vec::new())
            }
            (_, Claim::Always(true)) => Vec::new(),
            _ => failure("this check of the script can never hold"),
        }
    }

    fn branch(&mut self, claim: &Claim, then: Vec<Value>, otherwise: Vec<Value>) -> Vec<Value> {
        let is_stated = |claim: &Claim| condition(claim).is_some();
        match (condition(claim), claim) {
            _ if then.is_empty() && otherwise.is_empty() => Vec::new(),
            (_, Claim::Always(holds)) => {
                if *holds {
                    then
                } else {
                    otherwise
                }
            }
            (_, Claim::All(parts) | Claim::Any(parts)) if parts.len() == 1 => self.branch(&parts[0], then, otherwise),
            (Some(condition), _) if otherwise.is_empty() => vec![json!({"if": condition, "then": then})],
            // `then` cannot be empty, and to check the condition again does nothing.
            (Some(condition), _) if then.is_empty() => {
                vec![json!({"if": condition, "then": [{"check": condition}], "else": otherwise})]
            }
            (Some(condition), _) => vec![json!({"if": condition, "then": then, "else": otherwise})],
            _ if is_stated(&claim.clone().not()) => self.branch(&claim.clone().not(), otherwise, then),
            (_, Claim::All(parts)) if otherwise.is_empty() => {
                parts.iter().rfold(then, |inner, part| self.branch(part, inner, Vec::new()))
            }
            (_, Claim::Any(_)) => self.branch_by_flag(&claim.clone().not(), otherwise, then),
            _ => self.branch_by_flag(claim, then, otherwise),
        }
    }

    /// For parts that must all hold, and that no one condition can state.
    fn branch_by_flag(&mut self, claim: &Claim, then: Vec<Value>, otherwise: Vec<Value>) -> Vec<Value> {
        self.flags += 1;
        let flag = format!("{ANSWER}_holds_{}", self.flags);
        let set = |holds: bool| vec![json!({"set": {&flag: holds}})];
        let (wanted, then, otherwise) =
            if then.is_empty() { (false, otherwise, then) } else { (true, then, otherwise) };
        let is_as_wanted = Claim::Fits(ValuePlace::variable(&flag), json!({"$eq": wanted}));
        [set(false), self.branch(claim, set(true), Vec::new()), self.branch(&is_as_wanted, then, otherwise)].concat()
    }
}

/// Steps that fail, and show this template.
fn failure(message: &str) -> Vec<Value> {
    let name = format!("{ANSWER}_failure");
    vec![json!({"set": {&name: message}}), json!({"check": {&name: null}})]
}

/// `None` if one condition cannot state it.
fn condition(claim: &Claim) -> Option<Value> {
    let mut entries = json!({});
    for part in claim.clone().into_conjuncts() {
        let (place, pattern) = match part {
            Claim::Exists(place, exists) => (place, json!({"$exists": exists})),
            // Without it, a missing member would be an error.
            Claim::Fits(place, pattern) if place.is_member() => (place, both(&json!({"$exists": true}), &pattern)?),
            Claim::Fits(place, pattern) => (place, pattern),
            _ => return None,
        };
        entries[place.name()] = both(&entries[place.name()], &pattern)?;
    }
    Some(entries.as_object()?.iter().map(|(name, pattern)| (name, shortest(pattern))).collect())
}
