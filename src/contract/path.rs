use std::fmt;

use crate::message::percent_decoded;

/// A path such as `/files/{name}.{kind}`.
pub struct PathTemplate(pub String);

impl PathTemplate {
    /// The decoded values of its parameters, if a path from the wire fits it.
    pub fn parameters(&self, path: &str) -> Option<Vec<(&str, String)>> {
        let (mut values, mut segments) = (Vec::new(), path.split('/'));
        for template in self.0.split('/') {
            fit(template, &percent_decoded(segments.next()?), &mut values)?;
        }
        segments.next().is_none().then_some(values)
    }

    /// Whether some path fits both this and a route, in which `{name}` and a final `*` match anything.
    pub fn overlaps(&self, route: &str) -> bool {
        let (mut templates, mut segments) = (self.0.split('/'), route.split('/').peekable());
        while let Some(segment) = segments.next() {
            let Some(template) = templates.next() else { return false };
            if let Some(start) = segment.strip_suffix('*').filter(|_| segments.peek().is_none()) {
                return template.starts_with(start) || template.contains('{');
            }
            if !segment.starts_with('{') && fit(template, segment, &mut Vec::new()).is_none() {
                return false;
            }
        }
        templates.next().is_none()
    }

    /// Of two that fit a path, the one that is less here counts: `/users/me` comes before `/users/{id}`.
    pub fn vagueness(&self) -> Vec<(bool, bool)> {
        self.0
            .split('/')
            .map(|it| (it.contains('{'), it.starts_with('{') && it.find('}') == Some(it.len() - 1)))
            .collect()
    }
}

fn fit<'a>(mut template: &'a str, mut segment: &str, values: &mut Vec<(&'a str, String)>) -> Option<()> {
    while let Some((literal, (name, rest))) =
        template.split_once('{').and_then(|it| Some((it.0, it.1.split_once('}')?)))
    {
        segment = segment.strip_prefix(literal)?;
        let end = match rest.split_once('{') {
            Some((next_literal, _)) => segment.find(next_literal)?,
            None => segment.strip_suffix(rest)?.len(),
        };
        values.push((name, Some(&segment[..end]).filter(|value| !value.is_empty())?.to_owned()));
        (template, segment) = (rest, &segment[end..]);
    }
    (template == segment).then_some(())
}

impl fmt::Display for PathTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
