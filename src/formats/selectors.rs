//! Reads and resolves a suite's choice of tests by id, name and tag.

use std::collections::HashSet;

use super::reader::{Field, Table, refuse_repeats};
use super::resource::{Resource, Selectors};
use crate::model::{Identity, Reference};
use crate::source::Diagnostic;

impl Selectors {
    pub(super) fn read<'a>(field: Field<'a>, value: impl Fn(Field<'a>) -> Option<Reference>) -> Option<Self> {
        const KEYS: [&str; 3] = ["ids", "names", "tags"];
        let table: Table = field.table(&[&KEYS])?;
        let ids = table.each("ids", &value);
        let names = table.each("names", &value);
        let tags = table.each("tags", &value);
        for values in [&ids, &names, &tags] {
            refuse_repeats(field.reader, "selector", values);
        }
        if KEYS.iter().all(|key| table.get(key).is_none_or(|values| values.node.items().is_empty())) {
            return field.refuse("there is no selector", "list at least one value under `ids`, `names` or `tags`");
        }
        Some(Self { ids, names, tags })
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && self.names.is_empty() && self.tags.is_empty()
    }

    /// The places in `tests` of those that are selected, in the order of their ids.
    ///
    /// A name or an id that fits no test is an error. A tag that fits none is a warning, unless nothing is left.
    pub fn resolve(&self, tests: &[Resource], problems: &mut Vec<Diagnostic>) -> Vec<usize> {
        let tests: Vec<_> = tests
            .iter()
            .map(|resource| (&resource.identity, resource.test().map_or(&[][..], |test| &test.tags)))
            .collect();
        let set = |values: &[Reference]| values.iter().map(|value| value.name.clone()).collect::<HashSet<_>>();
        let ids = set(&self.ids);
        let names = set(&self.names);
        let tags = set(&self.tags);
        let is_selected = |(identity, own_tags): &(&Identity, &[String])| {
            ids.contains(&identity.id)
                || names.contains(&identity.name)
                || own_tags.iter().any(|tag| tags.contains(tag))
        };
        let mut selected: Vec<usize> = (0..tests.len()).filter(|&place| is_selected(&tests[place])).collect();
        selected.sort_by_key(|&place| &tests[place].0.id);

        let unmatched = |what: &str, values: &[Reference], known: HashSet<&String>| -> Vec<Diagnostic> {
            let values = values.iter().filter(|value| !known.contains(&value.name));
            let mut sorted = Vec::from_iter(&known);
            sorted.sort();
            values
                .map(|value| {
                    value.span.error(format!("no test has the {what} `{}`", value.name)).suggest(&value.name, &sorted)
                })
                .collect()
        };
        problems.extend(unmatched("id", &self.ids, tests.iter().map(|(test, _)| &test.id).collect()));
        problems.extend(unmatched("name", &self.names, tests.iter().map(|(test, _)| &test.name).collect()));
        let tagless = unmatched("tag", &self.tags, tests.iter().flat_map(|(_, tags)| *tags).collect());
        problems.extend(
            tagless.into_iter().map(|problem| if selected.is_empty() { problem } else { problem.into_warning() }),
        );
        selected
    }
}
