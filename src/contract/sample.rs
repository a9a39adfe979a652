//! Makes up a value for a schema. It may not fit, so its user must check it.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::json;

use super::document::{Document, entries_of, items_of, target_of};
use super::ecma;
use crate::value::{Map, Value};

const DEEPEST: usize = 12;
/// Below this depth, an object has only its required members.
const DEEPEST_OPTIONAL: usize = 3;
/// Schemas can refer to each other in a way that multiplies at each level.
const MOST_PARTS: usize = 5000;
const LONGEST: u64 = 1000;

/// How to make it.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub uses_examples: bool,
    pub has_optional_members: bool,
    /// Which of a `oneOf` or an `anyOf` to take.
    pub choice: usize,
}

struct Maker<'a> {
    document: &'a Document,
    recipe: Recipe,
    parts_left: usize,
}

impl Document {
    pub fn sample(&self, schema: &Value, recipe: Recipe) -> Value {
        Maker { document: self, recipe, parts_left: MOST_PARTS }.value(&[schema], 0)
    }
}

impl Maker<'_> {
    /// All of `schemas` hold for it.
    fn value(&mut self, schemas: &[&Value], depth: usize) -> Value {
        self.parts_left = self.parts_left.saturating_sub(1);
        if depth > DEEPEST || self.parts_left == 0 {
            return Value::Null;
        }
        let mut family = self.document.family(schemas);
        let choices = family.iter().filter_map(|schema| schema.get("oneOf").or(schema.get("anyOf"))).map(items_of);
        let chosen: Vec<_> =
            choices.filter_map(|choices| choices.get(self.recipe.choice).or(choices.first())).collect();
        family.extend(self.document.family(&chosen));
        let keyword = |name: &str| family.iter().find_map(|schema| schema.get(name));
        let example = || keyword("example").or_else(|| keyword("examples")?.get(0)).or(keyword("default"));
        let stated =
            keyword("const").or(example().filter(|_| self.recipe.uses_examples)).or_else(|| keyword("enum")?.get(0));
        if let Some(stated) = stated {
            return stated.clone();
        }
        let types = keyword("type")
            .map_or(&[][..], |types| types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice));
        let count = |name: &str| keyword(name).and_then(Value::as_u64).map(|count| count.min(LONGEST) as usize);
        match types.iter().filter_map(Value::as_str).find(|name| *name != "null") {
            Some("string" | "file") => {
                text(&keyword, count("minLength").unwrap_or_default(), count("maxLength")).into()
            }
            Some("integer" | "number") => number(&keyword),
            Some("boolean") => true.into(),
            stated if stated == Some("array") || stated.is_none() && keyword("items").is_some() => {
                let wanted = usize::from(self.recipe.has_optional_members && depth <= DEEPEST_OPTIONAL)
                    .min(count("maxItems").unwrap_or(1));
                let items: Vec<_> = family.iter().filter_map(|schema| schema.get("items")).collect();
                (0..wanted.max(count("minItems").unwrap_or_default())).map(|_| self.value(&items, depth + 1)).collect()
            }
            None if !types.is_empty() => Value::Null,
            _ => {
                let mut members = self.members(&family, depth);
                let named = chosen.first().or(schemas.first()).and_then(|schema| target_of(schema));
                members.extend(
                    keyword("discriminator")
                        .zip(named)
                        .and_then(|(discriminator, target)| tag(discriminator, target))
                        .filter(|(name, _)| members.get(name).is_none_or(|own| own == "text")),
                );
                members.into()
            }
        }
    }

    fn members(&mut self, family: &[&Value], depth: usize) -> Map {
        let required: Vec<_> =
            family.iter().flat_map(|schema| items_of(&schema["required"])).filter_map(Value::as_str).collect();
        let declared =
            family.iter().flat_map(|schema| entries_of(&schema["properties"])).map(|(name, _)| name.as_str());
        let takes_all = self.recipe.has_optional_members && depth < DEEPEST_OPTIONAL;
        let mut members = Map::new();
        for name in declared.filter(|_| takes_all).chain(required) {
            let schemas: Vec<_> = family.iter().filter_map(|schema| schema["properties"].get(name)).collect();
            if !members.contains_key(name)
                && !self.document.family(&schemas).iter().any(|schema| schema["writeOnly"] == true)
            {
                members.insert(name.to_owned(), self.value(&schemas, depth + 1));
            }
        }
        members
    }
}

/// The member that says which schema an object has.
fn tag(discriminator: &Value, target: &str) -> Option<(String, Value)> {
    let mapped = entries_of(&discriminator["mapping"])
        .find(|(_, mapped)| mapped.as_str().is_some_and(|mapped| mapped.ends_with(target)));
    let name = mapped.map_or(target.rsplit('/').next()?, |(name, _)| name);
    Some((discriminator.get("propertyName").unwrap_or(discriminator).as_str()?.to_owned(), name.into()))
}

fn number<'a>(keyword: &impl Fn(&str) -> Option<&'a Value>) -> Value {
    let bound = |name: &str| keyword(name).and_then(Value::as_f64);
    let is_open = |name: &str| keyword(name).is_some_and(|flag| *flag != false);
    let least = bound("exclusiveMinimum")
        .or(bound("minimum"))
        .map(|least| if is_open("exclusiveMinimum") { least.floor() + 1.0 } else { least.ceil() });
    let most = bound("exclusiveMaximum")
        .or(bound("maximum"))
        .map(|most| if is_open("exclusiveMaximum") { most.ceil() - 1.0 } else { most.floor() });
    let step = bound("multipleOf").filter(|step| *step > 1.0).unwrap_or(1.0);
    let whole = ((least.unwrap_or(1.0).max(1.0) / step).ceil() * step).min(most.unwrap_or(f64::MAX));
    match least.filter(|least| whole < *least) {
        // No whole number lies between its bounds.
        Some(_) => json!(
            (bound("exclusiveMinimum").or(bound("minimum")).unwrap_or_default()
                + bound("exclusiveMaximum").or(bound("maximum")).unwrap_or_default())
                / 2.0
        ),
        None => json!(whole as i64),
    }
}

fn text<'a>(keyword: &impl Fn(&str) -> Option<&'a Value>, shortest: usize, longest: Option<usize>) -> String {
    let pattern =
        keyword("pattern").and_then(Value::as_str).and_then(|pattern| regex_syntax::parse(&ecma::strict(pattern)).ok());
    if let Some(pattern) = pattern {
        let mut matching = String::new();
        spell(&pattern, shortest.max(1), &mut matching);
        return matching;
    }
    let usual = match keyword("format").and_then(Value::as_str).unwrap_or_default() {
        "date-time" => "2030-01-31T12:00:00Z",
        "date" => "2030-01-31",
        "time" => "12:00:00Z",
        "duration" => "PT1M",
        "email" | "idn-email" => "someone@example.test",
        "uuid" => "00000000-0000-4000-8000-000000000001",
        "uri" | "url" | "iri" => "https://example.test/",
        "hostname" => "example.test",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "json-pointer" => "/text",
        _ => "text",
    };
    format!("{usual:x<shortest$}").chars().take(longest.unwrap_or(usize::MAX)).collect()
}

/// Adds a text that matches. A repetition goes on while the whole is shorter than `wanted`.
fn spell(pattern: &Hir, wanted: usize, text: &mut String) {
    match pattern.kind() {
        _ if text.len() > LONGEST as usize => {}
        HirKind::Literal(bytes) => *text += &String::from_utf8_lossy(&bytes.0),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |letter: &char| class.ranges().iter().any(|range| (range.start()..=range.end()).contains(letter));
            text.extend("a1A".chars().find(has).or(class.ranges().first().map(|range| range.start())));
        }
        HirKind::Repetition(repeated) => {
            for round in 0..repeated.max.unwrap_or(u32::MAX).min(LONGEST as u32) {
                let before = text.len();
                if round < repeated.min || before < wanted {
                    spell(&repeated.sub, wanted, text);
                }
                if text.len() == before {
                    break;
                }
            }
        }
        HirKind::Capture(group) => spell(&group.sub, wanted, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| spell(part, wanted, text)),
        HirKind::Alternation(choices) => choices.iter().take(1).for_each(|choice| spell(choice, wanted, text)),
        _ => {}
    }
}
