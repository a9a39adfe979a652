use std::fmt;

use crate::message::percent_decoded;

/// A path such as `/files/{name}.{kind}`.
pub struct PathTemplate(pub String);

impl PathTemplate {
    /// The values of its parameters, still percent-encoded, if a path from the wire fits it.
    pub fn parameters(&self, path: &str) -> Option<Vec<(String, String)>> {
        let mut values = Vec::new();
        let mut segments = path.split('/');
        for template in self.0.split('/') {
            let segment = segments.next()?;
            // The template's own text may be encoded on the wire.
            let decoded = || fit(template, &percent_decoded(segment).replace('%', "%25"));
            values.extend(fit(template, segment).or_else(decoded)?);
        }
        segments.next().is_none().then_some(values)
    }

    /// Cuts `path` after as many segments as this has.
    pub fn split<'a>(&self, path: &'a str) -> (&'a str, &'a str) {
        match path.match_indices('/').nth(self.0.matches('/').count()) {
            Some((end, _)) => path.split_at(end),
            None => (path, "/"),
        }
    }

    /// Whether some path may fit both this and a route, in which `{name}` and `*` match anything.
    pub fn overlaps(&self, route: &str) -> bool {
        let mut templates = self.0.split('/');
        let mut segments = route.split('/').peekable();
        while let Some(segment) = segments.next() {
            if !templates.next().is_some_and(|template| may_overlap(template, segment)) {
                return false;
            }
            if segment.ends_with('*') && segments.peek().is_none() {
                return true;
            }
        }
        templates.next().is_none()
    }

    /// Of two that fit a path, the one that is less here counts: `/users/me` comes before `/users/{id}`.
    pub fn vagueness(&self) -> Vec<(bool, bool)> {
        self.0
            .split('/')
            .map(|text| (text.contains('{'), text.starts_with('{') && text.find('}') == Some(text.len() - 1)))
            .collect()
    }
}

/// Of two segments with wildcards, only the text before the first and after the last is compared.
fn may_overlap(template: &str, segment: &str) -> bool {
    let Some((start, _)) = segment.split_once(['{', '*']) else {
        return fit(template, segment).is_some();
    };
    let end = segment.rsplit(['}', '*']).next().unwrap_or_default();
    match template.split_once('{').zip(template.rsplit_once('}')) {
        None => template.starts_with(start) && template.ends_with(end),
        Some(((own_start, _), (_, own_end))) => {
            (own_start.starts_with(start) || start.starts_with(own_start))
                && (own_end.ends_with(end) || end.ends_with(own_end))
        }
    }
}

fn fit(mut template: &str, mut segment: &str) -> Option<Vec<(String, String)>> {
    let mut values = Vec::new();
    while let Some((literal, (name, rest))) =
        template.split_once('{').and_then(|(literal, open)| Some((literal, open.split_once('}')?)))
    {
        segment = segment.strip_prefix(literal)?;
        let end = match rest.split_once('{') {
            Some((next_literal, _)) => segment.find(next_literal)?,
            None => segment.strip_suffix(rest)?.len(),
        };
        values.push((name.to_owned(), Some(&segment[..end]).filter(|value| !value.is_empty())?.to_owned()));
        template = rest;
        segment = &segment[end..];
    }
    (template == segment).then_some(values)
}

impl fmt::Display for PathTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
