//! Finds the members that only one side sends: `readOnly` and `writeOnly`.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::document::{Document, entries_of, items_of};
use crate::value::Value;

/// Members, each by the names that lead to it. `None` stands for the items of a list.
pub type Members = BTreeSet<Vec<Option<String>>>;

/// How far schemas are compared that describe the same value from several sides. It ends recursive ones.
const MOST_LEVELS: usize = 5;

#[derive(Clone, Copy)]
pub struct Flag<'a> {
    pub document: &'a Document,
    pub keyword: &'static str,
}

impl<'a> Flag<'a> {
    pub fn is_on(self, schema: &'a Value) -> bool {
        self.is_on_within(schema, MOST_LEVELS)
    }

    fn is_on_within(self, schema: &'a Value, levels: usize) -> bool {
        let is_on_all =
            |choices: Vec<&'a Value>| choices.into_iter().all(|choice| self.is_on_within(choice, levels - 1));
        let family = self.document.family(&[schema]);
        family.iter().any(|part| part[self.keyword] == true || levels > 0 && choices_of(part).any(is_on_all))
    }

    /// Those that have the flag, where another part of `schema` could require them.
    pub fn members(self, schema: &'a Value) -> Members {
        self.members_within(&[schema], MOST_LEVELS)
    }

    fn members_within(self, schemas: &[&'a Value], levels: usize) -> Members {
        let mut found = Members::new();
        let Some(levels) = levels.checked_sub(1) else { return found };
        let mut declarations = IndexMap::<Option<&String>, Vec<&Value>>::new();
        for part in self.document.family(schemas) {
            for (name, member) in entries_of(&part["properties"]) {
                declarations.entry(Some(name)).or_default().push(member);
            }
            declarations.entry(None).or_default().extend(part.get("items"));
            found.extend(choices_of(part).flat_map(|choices| self.common_to(&choices, levels)));
        }
        for (name, members) in declarations {
            if name.is_some() && members.iter().any(|member| self.is_on(member)) {
                found.insert(vec![name.cloned()]);
            } else if members.len() > 1 {
                let inner = self.members_within(&members, levels).into_iter();
                found.extend(inner.map(|path| [vec![name.cloned()], path].concat()));
            }
        }
        found
    }

    fn common_to(self, choices: &[&'a Value], levels: usize) -> Members {
        let mut each = choices.iter().map(|choice| self.members_within(&[choice], levels));
        let mut common = each.next().unwrap_or_default();
        while !common.is_empty()
            && let Some(next) = each.next()
        {
            common.retain(|path| next.contains(path));
        }
        common
    }
}

/// The same members, seen from the member `name`.
pub fn inside(members: &Members, name: Option<&str>) -> Members {
    let split = members.iter().filter_map(|path| path.split_first());
    split.filter(|(first, rest)| first.as_deref() == name && !rest.is_empty()).map(|(_, rest)| rest.to_vec()).collect()
}

/// Those of `anyOf` and those of `oneOf`, without the one that allows null.
fn choices_of(schema: &Value) -> impl Iterator<Item = Vec<&Value>> {
    let not_null = |keyword| items_of(&schema[keyword]).iter().filter(|choice| choice["type"] != "null").collect();
    ["anyOf", "oneOf"].into_iter().map(not_null).filter(|choices: &Vec<_>| !choices.is_empty())
}
