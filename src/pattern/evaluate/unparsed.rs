//! Walks a pattern and a large JSON text together, and builds only one small part at a time.
//!
//! Each function gives `None` where the whole value must be built after all.

use super::{Mismatch, Walk};
use crate::pattern::truth::Truth;
use crate::pattern::{Pattern, Rule};
use crate::source::is_slip;
use crate::value::{Map, Path, Segment, UnparsedJson, Value};

impl Pattern {
    /// Its truth, and its mismatches with paths that start from `at`.
    pub(in crate::pattern) fn of_unparsed(&self, json: UnparsedJson, at: &Path) -> Option<(Truth, Vec<Mismatch>)> {
        let truth = Walk::default().unparsed(self, json)?;
        let mut walk = Walk { path: at.clone(), found: Some(Vec::new()), ..Walk::default() };
        if truth != Truth::Holds {
            walk.unparsed(self, json)?;
        }
        Some((truth, walk.found?))
    }
}

impl Walk {
    fn unparsed(&mut self, pattern: &Pattern, json: UnparsedJson) -> Option<Truth> {
        if !json.is_large() {
            return Some(self.evaluate(pattern, Some(&json.parse()?)));
        }
        let truth = match pattern.rule() {
            _ if pattern.0.label.is_some() && self.found.is_some() => Self::default().unparsed(pattern, json)?,
            Rule::All(parts) => {
                return parts.iter().try_fold(Truth::Holds, |truth, part| Some(truth.and(self.unparsed(part, json)?)));
            }
            Rule::Fields(fields) if !json.is_array() => return self.unparsed_members(fields, json),
            Rule::Each { item, .. } if json.is_array() && json.item_count()? > 0 => {
                return self.unparsed_items(|_| item, json);
            }
            Rule::Items(patterns) if json.is_array() && json.item_count()? == patterns.len() => {
                return self.unparsed_items(|index| &patterns[index], json);
            }
            rule => unparsed_as_a_whole(rule, json)?,
        };
        self.report_unparsed(truth, pattern, json);
        Some(truth)
    }

    fn unparsed_members(&mut self, fields: &[(String, Pattern)], object: UnparsedJson) -> Option<Truth> {
        let mut members = vec![None; fields.len()];
        let mut near_keys = Map::new();
        object.try_for_each(|key, member| {
            for ((wanted, _), found) in fields.iter().zip(&mut members) {
                if wanted == key {
                    *found = Some(member);
                } else if found.is_none() && is_slip(wanted, key) {
                    near_keys.insert(key.to_owned(), Value::Null);
                }
            }
            Some(())
        })?;
        fields.iter().zip(members).try_fold(Truth::Holds, |truth, ((key, pattern), member)| {
            // Such a key is looked for further down, too.
            let needs_the_rest = key.contains(['.', '[']) || matches!(pattern.rule(), Rule::Fields(_));
            Some(truth.and(match member {
                Some(member) => self.unparsed_below(Segment::Key(key.clone()), pattern, member)?,
                None if needs_the_rest => return None,
                None => self.member(key, pattern, fields, &near_keys),
            }))
        })
    }

    fn unparsed_items<'p>(&mut self, pattern_of: impl Fn(usize) -> &'p Pattern, list: UnparsedJson) -> Option<Truth> {
        let (mut index, mut truth) = (0, Truth::Holds);
        list.try_for_each(|_, item| {
            truth = truth.and(self.unparsed_below(Segment::Index(index as i64), pattern_of(index), item)?);
            index += 1;
            Some(())
        })?;
        Some(truth)
    }

    fn unparsed_below(&mut self, segment: Segment, pattern: &Pattern, json: UnparsedJson) -> Option<Truth> {
        self.path.0.push(segment);
        let truth = self.unparsed(pattern, json);
        self.path.0.pop();
        truth.map(Truth::of_part)
    }

    fn report_unparsed(&mut self, truth: Truth, pattern: &Pattern, json: UnparsedJson) {
        if !self.is_to_be_reported(truth) {
            return;
        }
        let length = json.is_array().then(|| json.item_count()).flatten();
        let size = length.map_or("the object is large".to_owned(), |length| format!("the length is {length}"));
        let doubt = if let Truth::Undecided(doubt) = truth { format!("{doubt}; ") } else { String::new() };
        let note = Some(format!("{doubt}{size}, and only the start is shown"));
        let (pattern, actual) = (pattern.clone(), Some(json.preview()));
        self.found.get_or_insert_default().push(Mismatch {
            path: self.path.clone(),
            pattern,
            actual,
            note,
            differences: Vec::new(),
        });
    }
}

/// The rules that fail in one place, and not part by part.
fn unparsed_as_a_whole(rule: &Rule, json: UnparsedJson) -> Option<Truth> {
    let quiet = Walk::default();
    Some(match rule {
        Rule::Not(inner) => Walk::default().unparsed(inner, json)?.negated(),
        Rule::Len(inner) if json.is_array() => quiet.quietly(inner, Some(&json.item_count()?.into())),
        Rule::Len(inner) => quiet.quietly(inner, Some(&json.key_count()?.into())),
        Rule::Items(patterns) | Rule::Unordered(patterns) if json.is_array() => {
            (json.item_count()? != patterns.len()).then_some(Truth::Fails)?
        }
        Rule::Contains(wanted) if json.is_array() => {
            let mut truth = Truth::Fails;
            json.try_for_each(|_, item| {
                if truth != Truth::Holds {
                    truth = truth.or(Walk::default().unparsed(wanted, item)?.of_part());
                }
                Some(())
            })?;
            truth
        }
        Rule::Compare(_, Value::Array(_) | Value::Object(_)) | Rule::Schema(_) | Rule::Loose(_) => return None,
        Rule::Each { .. } if json.is_array() => return None,
        // What is left looks only at the type of an array or an object.
        _ => quiet.as_a_whole(rule, Some(&json.preview())),
    })
}
