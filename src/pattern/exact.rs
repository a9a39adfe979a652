//! Patterns that stand for one request and no other, as those of a recording do.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::view::FIXED_BOUNDARY;
use super::{Comparison, Ignored, Pattern, RequestPattern, Rule, Subject, View};
use crate::message::{FORM_TYPE, Headers, Method, RequestHead, grpc};
use crate::schema;
use crate::value::{self, Path, Segment, Value};

impl RequestPattern {
    /// The parts of a request that this neither mentions nor may ignore.
    pub fn unlisted(&self, request: &View, ignored: &Ignored) -> Vec<String> {
        // A body that cannot be read is a body all the same.
        let unreadable = |_| [("text".to_owned(), Value::Null)].into_iter().collect();
        let mut found = Vec::new();
        for (key, part) in ignored.strip_request(request.parts(self.method.as_ref()).unwrap_or_else(unreadable)) {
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
                    None if self.method.is_some() && part.as_object().is_some_and(|members| members.is_empty()) => {}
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

    /// The request that it spells out. `None` if an operator or a wildcard leaves some of it open.
    pub fn spelt_out(&self) -> Option<(RequestHead, Bytes)> {
        let mut headers = Vec::new();
        let mut query = Vec::new();
        let mut form = Vec::new();
        let mut body = Vec::new();
        let mut media_type = None;
        let encoded =
            |message: &Value| Some(grpc::frame(&schema::encode(&self.method.as_ref()?.input(), message).ok()?));
        for check in &self.checks {
            let value = check.pattern.literal()?;
            let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            let pairs =
                |name: &String| Vec::from_iter(values.iter().map(|one| (name.clone(), value::text(one).into_owned())));
            match &check.subject {
                Subject::Header(name) => headers.extend(pairs(name)),
                Subject::Query(name) => query.extend(pairs(name)),
                Subject::Form(name) => form.extend(pairs(name)),
                Subject::Text => {
                    body = value::text(&value).as_bytes().into();
                    media_type = Some("text/plain; charset=utf-8");
                }
                Subject::Base64 => body = BASE64_STANDARD.decode(value.as_str()?).ok()?,
                Subject::Json(path) if path.0.is_empty() && self.method.is_some() => body = encoded(&value)?.into(),
                Subject::Json(path) if path.0.is_empty() => {
                    body = value.to_string().into();
                    media_type = Some("application/json");
                }
                Subject::Messages(_) => body = values.iter().map(encoded).collect::<Option<Vec<_>>>()?.concat(),
                _ => return None,
            }
        }
        let joined = |pairs| form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let multipart = format!("multipart/form-data; boundary={FIXED_BOUNDARY}");
        if let Some(method) = &self.method {
            media_type = Some("application/grpc");
            headers.push(("te".to_owned(), "trailers".to_owned()));
            if body.is_empty() && !method.is_client_streaming() {
                body = grpc::frame(&[]).into();
            }
        } else if !form.is_empty() {
            body = joined(form).into();
            media_type = Some(FORM_TYPE);
        } else if body.starts_with(format!("--{FIXED_BOUNDARY}").as_bytes()) {
            media_type = Some(&multipart);
        }
        let has_type = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        headers.extend(media_type.filter(|_| !has_type).map(|implied| ("content-type".to_owned(), implied.to_owned())));
        let method = self.route.method.clone().or(self.method.as_ref().map(|_| Method::POST))?;
        let target = self.route.encoded_path()? + if query.is_empty() { "" } else { "?" } + &joined(query);
        let headers = Headers::new(|| headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
        Some((RequestHead::new(method, &target, headers), body.into()))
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
