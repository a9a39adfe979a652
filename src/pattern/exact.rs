//! Patterns that stand for one request and no other, as those of a recording do.

use super::{Comparison, Ignored, Pattern, RequestPattern, Rule, Subject, View};
use crate::value::{Path, Segment, Value};

impl RequestPattern {
    /// The parts of a request that this neither mentions nor may ignore.
    pub fn unlisted(&self, request: &View, ignored: &Ignored) -> Vec<String> {
        // A body that cannot be read is a body all the same.
        let unreadable = |_| [("text".to_owned(), Value::Null)].into_iter().collect();
        let mut found = Vec::new();
        for (key, part) in ignored.strip_request(request.parts().unwrap_or_else(unreadable)) {
            let is_listed = |name: &String| {
                self.checks.iter().any(|check| match (&check.subject, &*key) {
                    (Subject::Header(known), "headers") => known.eq_ignore_ascii_case(name),
                    (Subject::Query(known), "query") | (Subject::Form(known), "form") => known == name,
                    _ => false,
                })
            };
            let mut on_body = self.checks.iter().filter(|check| check.subject.needs_body());
            match (&*key, &part) {
                ("headers" | "query" | "form", Value::Object(named)) => {
                    found.extend(named.keys().filter(|name| !is_listed(name)).map(|name| format!("{key}.{name}")));
                }
                _ => match on_body.next() {
                    None if request.codec.has_schema()
                        && part.as_object().is_some_and(|members| members.is_empty()) => {}
                    None => found.push(key),
                    Some(check) if matches!(&check.subject, Subject::Json(path) | Subject::Messages(path) if path.0.is_empty()) =>
                    {
                        check
                            .pattern
                            .unlisted(&part, &mut Path::default(), &mut |path| found.push(format!("{key}{path}")));
                    }
                    Some(_) => {}
                },
            }
        }
        found
    }
}

impl Pattern {
    /// The value that it lists, if it has no operator or placeholder.
    pub fn literal(&self) -> Option<Value> {
        match &self.0.rule {
            Rule::Compare(Comparison::Eq, value) => Some(value.clone()),
            Rule::Fields(fields) => fields.iter().map(|(key, field)| Some((key, field.literal()?))).collect(),
            Rule::Items(items) => items.iter().map(Self::literal).collect(),
            Rule::Loose(inner) => inner.literal(),
            _ => None,
        }
    }

    fn unlisted(&self, actual: &Value, at: &mut Path, report: &mut impl FnMut(&Path)) {
        let parts: Vec<_> = match (&self.0.rule, actual) {
            (Rule::Fields(fields), Value::Object(members)) => {
                let pattern = |key: &String| fields.iter().find(|(known, _)| known == key).map(|(_, field)| field);
                members.iter().map(|(key, member)| (Segment::Key(key.clone()), pattern(key), member)).collect()
            }
            (Rule::Items(patterns), Value::Array(items)) => (0..)
                .zip(patterns)
                .zip(items)
                .map(|((place, pattern), item)| (Segment::Index(place), Some(pattern), item))
                .collect(),
            _ => return,
        };
        for (segment, pattern, part) in parts {
            at.0.push(segment);
            match pattern {
                Some(pattern) => pattern.unlisted(part, at, report),
                None => report(at),
            }
            at.0.pop();
        }
    }
}
