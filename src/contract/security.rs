//! The credentials that an operation asks for. Only their presence can be checked.

use itertools::Itertools;

use super::document::{Document, below, entries_of, items_of};
use super::style::NamedTexts;
use crate::message::RequestHead;
use crate::source::Diagnostic;
use crate::value::Value;

pub struct Security {
    /// A request needs all the credentials of one of these, unless there are none.
    alternatives: Vec<Vec<Credential>>,
    pub pointer: String,
}

enum Credential {
    Header(String),
    Query(String),
    Cookie(String),
    /// With the scheme that starts the header.
    Authorization(String),
    AccessToken,
    /// It is part of the handshake, which no message shows.
    Certificate,
    /// The document does not say what the scheme of this name is.
    Undefined(String),
}

pub enum Lack {
    Missing(String),
    Unknown(String),
}

impl Security {
    /// The operation's own replaces the document's.
    pub fn of(document: &Document, operation: &str, flaws: &mut Vec<Diagnostic>) -> Self {
        let holder = if document.at(operation).get("security").is_some() { operation } else { "" };
        let pointer = below(holder, "security");
        let written = document.at(&pointer);
        let listed =
            if written.is_array() || written.is_null() { items_of(written) } else { std::slice::from_ref(written) };
        let alternatives: Vec<_> = listed.iter().map(|requirement| credentials(document, requirement)).collect();
        for name in alternatives.iter().flatten().filter_map(Credential::undefined) {
            flaws.push(document.error(&pointer, undefined(name)));
        }
        Self { alternatives, pointer }
    }

    /// Whether a query parameter or a cookie of this name is a key, and so no member of an exploded object.
    pub fn claims(&self, name: &str) -> bool {
        let mut credentials = self.alternatives.iter().flatten();
        credentials
            .any(|credential| matches!(credential, Credential::Query(own) | Credential::Cookie(own) if own == name))
    }

    pub fn lack(&self, head: &RequestHead, query: &NamedTexts, cookies: &NamedTexts) -> Option<Lack> {
        let mut unknown = None;
        let mut wanted = Vec::new();
        for credentials in &self.alternatives {
            let missing: Vec<_> = credentials.iter().filter_map(|each| each.missing(head, query, cookies)).collect();
            match credentials.iter().find_map(Credential::undefined) {
                _ if !missing.is_empty() => wanted.push(missing.join(" and ")),
                Some(name) => unknown = Some(Lack::Unknown(undefined(name))),
                None => return None,
            }
        }
        let what = format!("it lacks {}, and the answer is not 401 or 403", wanted.iter().unique().join(", or "));
        unknown.or((!wanted.is_empty()).then_some(Lack::Missing(what)))
    }
}

fn undefined(name: &str) -> String {
    format!("the security scheme `{name}` is not defined, or not in full")
}

fn credentials(document: &Document, requirement: &Value) -> Vec<Credential> {
    if !requirement.is_object() {
        return vec![Credential::Undefined(crate::value::text(requirement).into_owned())];
    }
    let named = |name: &String| scheme(document, name).unwrap_or_else(|| Credential::Undefined(name.clone()));
    entries_of(requirement).map(|(name, _)| named(name)).collect()
}

fn scheme(document: &Document, name: &str) -> Option<Credential> {
    let holder = if document.is_swagger() { "/securityDefinitions" } else { "/components/securitySchemes" };
    let (holder, _) = document.resolve(holder).ok()?;
    let (_, scheme) = document.resolve(&below(&holder, name)).ok()?;
    let text = |key: &str| scheme[key].as_str().map(str::to_owned);
    Some(match (scheme["type"].as_str()?, scheme["in"].as_str()) {
        ("apiKey", Some("header")) => Credential::Header(text("name")?),
        ("apiKey", Some("query")) => Credential::Query(text("name")?),
        ("apiKey", Some("cookie")) => Credential::Cookie(text("name")?),
        ("http", _) => Credential::Authorization(text("scheme")?),
        ("basic", _) => Credential::Authorization("Basic".to_owned()),
        ("oauth2" | "openIdConnect", _) => Credential::AccessToken,
        ("mutualTLS", _) => Credential::Certificate,
        _ => return None,
    })
}

impl Credential {
    fn undefined(&self) -> Option<&str> {
        if let Self::Undefined(name) = self { Some(name) } else { None }
    }

    /// What to call it, if the request lacks it.
    fn missing(&self, head: &RequestHead, query: &NamedTexts, cookies: &NamedTexts) -> Option<String> {
        let has = |pairs: &NamedTexts, name: &str| pairs.get(name).into_iter().flatten().any(|text| !text.is_empty());
        let has_scheme = |scheme: &str| {
            let mut values = head.headers.all("authorization");
            values.any(|value| value.trim().split_once(' ').is_some_and(|(own, _)| own.eq_ignore_ascii_case(scheme)))
        };
        match self {
            Self::Header(name) if head.headers.all(name).all(|value| value.trim().is_empty()) => {
                Some(format!("the header `{name}`"))
            }
            Self::Query(name) if !has(query, name) => Some(format!("the query parameter `{name}`")),
            Self::Cookie(name) if !has(cookies, name) => Some(format!("the cookie `{name}`")),
            Self::Authorization(scheme) if !has_scheme(scheme) => Some(format!("`{scheme}` credentials")),
            Self::AccessToken if !(has_scheme("bearer") || has_scheme("dpop") || has(query, "access_token")) => {
                Some("an access token".to_owned())
            }
            _ => None,
        }
    }
}
