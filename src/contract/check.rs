//! Checks requests and responses against their operations.

use std::sync::atomic::Ordering;

use itertools::Itertools;

use super::document::below;
use super::operation::{Operation, Parameter, ParameterPlace};
use super::security::Lack;
use super::style::{NamedTexts, form_pairs, grouped, pairs_in};
use super::{Breach, Contract, Side};
use crate::message::{Body, Method, RequestHead, Response, Status};
use crate::source::listing;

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
        let in_path = grouped(in_path);
        let query = form_pairs(head.raw_query());
        let cookies = cookies_of(head);
        let mut breaches = Vec::new();
        for parameter in &operation.parameters {
            let is_spare = |name: &str| self.is_spare(operation, parameter, name);
            let among = |pairs| self.check_parameter(parameter, pairs, &is_spare, Side::Request);
            breaches.extend(match parameter.place {
                ParameterPlace::Path => among(&in_path),
                ParameterPlace::Query | ParameterPlace::Form => among(&query),
                ParameterPlace::Cookie => among(&cookies),
                ParameterPlace::Header => self.check_header(parameter, &head.headers, Side::Request),
            });
        }
        if !response.is_some_and(|response| matches!(response.status, Status::Http(401 | 403))) {
            let security = &operation.security;
            breaches.extend(security.lack(head, &query, &cookies).map(|lack| match lack {
                Lack::Missing(what) => self.breach(Side::Request, "security", what, &security.pointer),
                Lack::Unknown(why) => self.undecided(Side::Request, "security", why, &security.pointer),
            }));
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
            breaches.extend(self.check_header(header, headers, Side::Response));
        }
        if has_body && let Some(content) = &response_spec.body {
            breaches.extend(self.check_body(content, headers, body, Side::Response));
        }
        breaches
    }

    /// Whether nothing beside `parameter` claims the pair of this name.
    fn is_spare(&self, operation: &Operation, parameter: &Parameter, name: &str) -> bool {
        let claims = |other: &Parameter| {
            other.style.is_some_and(|style| style.claims(&other.name, &self.shape(other.schema, Side::Request), name))
        };
        let mut others =
            operation.parameters.iter().filter(|other| other.place == parameter.place && other.name != parameter.name);
        !others.any(claims) && !operation.security.claims(name)
    }
}

/// The quotes around a value are no part of it.
fn cookies_of(head: &RequestHead) -> NamedTexts {
    let mut cookies = pairs_in(&head.headers.all("cookie").join(";"), ';');
    for text in cookies.values_mut().flatten() {
        if let Some(unquoted) = text.strip_prefix('"').and_then(|open| open.strip_suffix('"')) {
            *text = unquoted.to_owned();
        }
    }
    cookies
}
