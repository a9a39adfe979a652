//! Checks requests and responses against their operations.

use std::sync::atomic::Ordering;

use itertools::Itertools;

use super::schemas::{SchemaViolation, Schemas};
use super::{Breach, Content, Contract, Operation, Parameter, Place, Side, Style, below};
use crate::mask::{MASK, is_credential};
use crate::message::{Body, Gap, Headers, Method, RequestHead, Response, Status, essence, is_json};
use crate::source::listing;
use crate::value::Value;

type Pairs = Vec<(String, Vec<String>)>;

impl Contract {
    /// It also notes that the operation was reached.
    pub fn check(&self, head: &RequestHead, body: &Body, response: Option<&Response>) -> Vec<Breach> {
        let (found, others): (Vec<_>, Vec<_>) = self
            .operations
            .iter()
            .flat_map(|operation| Some((operation, operation.fit(head.raw_path())?)))
            .partition(|(operation, _)| operation.method == head.method);
        let Some((operation, in_path)) = found.into_iter().min_by_key(|(operation, _)| operation.path.vagueness())
        else {
            return vec![self.no_operation(
                Some(&head.method),
                &head.path(),
                others.first().map(|(operation, _)| *operation),
            )];
        };
        operation.is_reached.store(true, Ordering::Relaxed);
        let query = grouped(head.query());
        let cookies: Vec<_> = head.headers.all("cookie").collect();
        let cookies =
            grouped(cookies.iter().flat_map(|list| list.split(';')).flat_map(|pair| pair.trim().split_once('=')));
        let mut breaches = Vec::new();
        for parameter in &operation.parameters {
            let pairs = match parameter.place {
                Place::Path => &in_path,
                Place::Query if matches!(parameter.style, Style::Spread) => &operation.unlisted(&query),
                Place::Query => &query,
                Place::Header => &parameter.among(&head.headers),
                Place::Cookie => &cookies,
            };
            breaches.extend(self.check_parameter(parameter, pairs, Side::Request));
        }
        if let Some(content) = &operation.body {
            breaches.extend(self.check_body(content, &head.headers, body, Side::Request));
        }
        if let Some(response) = response {
            breaches.extend(self.check_response(operation, response));
        }
        breaches
    }

    pub fn check_response(
        &self,
        operation: &Operation,
        Response { status, headers, body, .. }: &Response,
    ) -> Vec<Breach> {
        let code = status.to_string();
        let keys = [code.clone(), format!("{}XX", &code[..1]), "DEFAULT".to_owned()];
        let Some((_, response_spec)) =
            keys.iter().find_map(|key| operation.responses.iter().find(|(known, _)| known == key))
        else {
            if operation.responses.is_empty() {
                return Vec::new();
            }
            let known = listing(operation.responses.iter().map(|(known, _)| known));
            let what = format!("{operation} answers {known}, not {code}");
            return vec![self.breach(Side::Response, "responses", what, &below(&operation.pointer, "responses"))];
        };
        let has_body = operation.method != Method::HEAD && !matches!(status, Status::Http(101 | 204 | 304));
        let mut breaches = Vec::new();
        for header in &response_spec.headers {
            breaches.extend(self.check_parameter(header, &header.among(headers), Side::Response));
        }
        if has_body && let Some(content) = &response_spec.body {
            breaches.extend(self.check_body(content, headers, body, Side::Response));
        }
        breaches
    }

    /// For a pattern's JSON, which need not list every member.
    pub fn check_part_of_request(&self, operation: &Operation, json: &Value) -> Vec<Breach> {
        let schemas = operation.body.iter().flat_map(|content| &content.schemas);
        let schema = schemas.filter(|(media_type, _)| is_json(media_type)).find_map(|(_, schema)| *schema);
        let mut violations = schema.map(|schema| self.of_requests.violations(schema, json.clone())).unwrap_or_default();
        violations.retain(|violation| {
            !matches!(&*violation.rule, "required" | "anyOf" | "oneOf" | "not" | "minProperties" | "dependentRequired")
        });
        self.breaches(violations, "the body", Side::Request)
    }

    fn check_parameter(&self, parameter: &Parameter, pairs: &Pairs, side: Side) -> Vec<Breach> {
        let name = &parameter.name;
        let schemas = self.schemas(side);
        let subject = match parameter.place {
            Place::Path => format!("the path parameter `{name}`"),
            Place::Query => format!("the query parameter `{name}`"),
            Place::Header => format!("the header `{name}`"),
            Place::Cookie => format!("the cookie `{name}`"),
        };
        let key_of = |key: &str| match parameter.style {
            Style::Deep => Some(key.strip_prefix(name)?.strip_prefix('[')?.strip_suffix(']')?.to_owned()),
            Style::Spread => Some(key.to_owned()),
            Style::Plain(_) | Style::Json => (key == name).then(String::new),
        };
        let own: Pairs = pairs.iter().flat_map(|(key, texts)| Some((key_of(key)?, texts.clone()))).collect();
        let mut violations = match (own.first(), parameter.schema, parameter.style) {
            (None, ..) if parameter.is_required => {
                return vec![self.breach(
                    side,
                    "required",
                    format!("{subject} is missing"),
                    &below(&parameter.pointer, "required"),
                )];
            }
            (None, ..) | (_, None, _) => Vec::new(),
            (Some((_, texts)), Some(schema), Style::Plain(separator)) => {
                schemas.violations_of_texts(schema, texts, separator)
            }
            (Some((_, texts)), Some(schema), Style::Json) => {
                schemas.violations(schema, serde_json::from_str(&texts[0]).unwrap_or_else(|_| texts[0].as_str().into()))
            }
            (_, Some(schema), Style::Deep) => schemas.violations_of_pairs(schema, &own),
            // `own` also has the parameters that are not its members, so most rules on the whole object cannot apply.
            (_, Some(schema), Style::Spread) => {
                let all = schemas.violations_of_pairs(schema, &own).into_iter();
                all.filter(|violation| {
                    !violation.path.0.is_empty() || parameter.is_required && violation.rule == "required"
                })
                .collect()
            }
        };
        if parameter.place == Place::Cookie || is_credential(name) {
            for violation in &mut violations {
                violation.what = format!("{MASK} does not fit");
            }
        }
        self.breaches(violations, &subject, side)
    }

    fn check_body(&self, content: &Content, headers: &Headers, body: &Body, side: Side) -> Vec<Breach> {
        let breach = |rule, what: String| vec![self.breach(side, rule, what, &below(&content.pointer, rule))];
        if body.gap == Some(Gap::Unfinished) || body.bytes.is_empty() && !content.is_required {
            return Vec::new();
        }
        let media_type = essence(&headers.first("content-type").unwrap_or_default());
        let ranges =
            [media_type.clone(), format!("{}/*", media_type.split('/').next().unwrap_or_default()), "*/*".to_owned()];
        let listed = ranges.iter().find_map(|range| content.schemas.iter().find(|(known, _)| known == range));
        let is_form = media_type == "application/x-www-form-urlencoded";
        let schema = match listed {
            _ if body.bytes.is_empty() && side == Side::Request => {
                return breach("required", "the body is missing".to_owned());
            }
            None => {
                let known = listing(content.schemas.iter().map(|(known, _)| known));
                let actual = if media_type.is_empty() { "missing" } else { &media_type };
                return breach("content", format!("the Content-Type is {actual}, not {known}"));
            }
            Some((_, Some(schema))) if is_json(&media_type) || is_form => *schema,
            Some(_) => return Vec::new(),
        };
        let violations = match body.decoded(headers) {
            Err(unreadable) => return breach("content", unreadable.into_cause()),
            Ok(bytes) if is_form => {
                self.schemas(side).violations_of_pairs(schema, &grouped(form_urlencoded::parse(&bytes)))
            }
            Ok(bytes) => match serde_json::from_slice(&bytes) {
                Ok(json) => self.schemas(side).violations(schema, json),
                Err(cause) => return breach("content", format!("the body is not valid JSON: {cause}")),
            },
        };
        self.breaches(violations, "the body", side)
    }

    fn breaches(&self, violations: Vec<SchemaViolation>, subject: &str, side: Side) -> Vec<Breach> {
        let breach = |SchemaViolation { path, rule, what, pointer }| {
            let place = if path.0.is_empty() { String::new() } else { format!(" at ${path}") };
            self.breach(side, &rule, format!("in {subject}{place}, {what}"), &pointer)
        };
        violations.into_iter().map(breach).collect()
    }

    fn schemas(&self, side: Side) -> &Schemas {
        if side == Side::Request { &self.of_requests } else { &self.of_responses }
    }
}

impl Operation {
    /// Without the parameters that go by their own names.
    fn unlisted(&self, query: &Pairs) -> Pairs {
        let named = || {
            self.parameters
                .iter()
                .filter(|parameter| parameter.place == Place::Query && !matches!(parameter.style, Style::Spread))
        };
        query.iter().filter(|(key, _)| named().all(|parameter| parameter.name != *key)).cloned().collect()
    }

    /// The path parameters, if `path` is this operation's.
    fn fit(&self, path: &str) -> Option<Pairs> {
        self.below_bases(path).find_map(|rest| self.path.parameters(rest)).map(grouped)
    }
}

impl Parameter {
    fn among(&self, headers: &Headers) -> Pairs {
        grouped(headers.all(&self.name).map(|value| (&self.name, value)))
    }
}

fn grouped(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Pairs {
    let texts = pairs.into_iter().map(|(name, value)| (name.into(), value.into()));
    texts.into_group_map().into_iter().sorted().collect()
}
