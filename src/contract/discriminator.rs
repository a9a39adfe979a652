//! Which schema each value of a discriminator's property stands for.

use indexmap::IndexMap;

use super::document::{Document, below, entries_of, items_of, keys_of, target_of};
use crate::value::Value;

pub struct Discriminator {
    pub property: String,
    /// `oneOf` or `anyOf`. A parent has neither: its heirs name it in their `allOf`.
    pub keyword: Option<&'static str>,
    /// From a value to the pointer of its schema.
    pub targets: IndexMap<String, String>,
    /// Whether the schemas can tell other values apart by themselves, as with a `const`. Many documents rely on that.
    pub is_open: bool,
}

impl Discriminator {
    pub fn of(document: &Document, schema: &Value) -> Option<Self> {
        let written = schema.get("discriminator")?;
        let property = written.as_str().or(written["propertyName"].as_str())?.to_owned();
        let keyword = ["oneOf", "anyOf"].into_iter().find(|keyword| schema[keyword].is_array());
        let choices = keyword.map_or(&[][..], |keyword| items_of(&schema[keyword]));
        let candidates = match keyword {
            Some(_) => choices.iter().filter_map(target_of).map(str::to_owned).collect(),
            None => heirs(document, schema),
        };
        let mapped = entries_of(&written["mapping"])
            .filter_map(|(value, target)| Some((value.clone(), target.as_str()?.strip_prefix('#')?.to_owned())));
        let mut targets: IndexMap<_, _> = mapped.collect();
        if keyword.is_none() && targets.is_empty() && candidates.len() < 2 {
            return None;
        }
        for pointer in &candidates {
            let alias = document.at(pointer)["x-discriminator-value"].as_str().map(str::to_owned);
            for name in alias.into_iter().chain(keys_of(pointer).last()) {
                targets.entry(name).or_insert_with(|| pointer.clone());
            }
        }
        let lists_values = |holder: &Value| {
            let declarations: Vec<_> =
                document.kin(&[holder]).iter().map(|part| &part["properties"][&property]).collect();
            document.kin(&declarations).iter().any(|part| part.get("enum").or(part.get("const")).is_some())
        };
        let has_nameless = choices.iter().any(|choice| target_of(choice).is_none() && choice["type"] != "null");
        let is_open = has_nameless || lists_values(schema);
        Some(Self { property, keyword, targets, is_open })
    }

    pub fn leads_to(&self, document: &Document, schema: &Value) -> bool {
        let mut targets = self.targets.values().filter_map(|target| document.resolve(target).ok());
        targets.any(|(_, target)| std::ptr::eq(target, schema))
    }
}

/// The named schemas that are `parent` or extend it.
fn heirs(document: &Document, parent: &Value) -> Vec<String> {
    let holder = if document.is_swagger() { "/definitions" } else { "/components/schemas" };
    let extends = |schema: &Value| document.family(&[schema]).iter().any(|part| std::ptr::eq(*part, parent));
    entries_of(document.at(holder)).filter(|(_, schema)| extends(schema)).map(|(name, _)| below(holder, name)).collect()
}
