//! GraphQL over HTTP.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::{View, by_name};
use crate::message::{Unreadable, essence};
use crate::value::Value;

pub const GRAPHQL_KEYS: [&str; 3] = ["operation", "variables", "query"];

/// A string, a comment, a name or a bracket.
#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s:"""(?:\\"""|.)*?""")|"(?:[^"\\]|\\.)*"|#.*|@?\w+|[{}()]"#).unwrap());

impl View<'_> {
    /// `None` for a request that is not GraphQL.
    pub(in crate::pattern) fn graphql(&self) -> Result<Option<Value>, Unreadable> {
        let in_query = by_name(self.request.into_iter().flat_map(|head| head.query()));
        let sent = match self.headers.first("content-type").map(|stated| essence(&stated)).as_deref() {
            _ if self.has_empty_body() => &in_query,
            Some("application/graphql") => {
                &json!({"query": self.text()?, "operationName": in_query["operationName"], "variables": in_query["variables"]})
            }
            _ => self.json()?,
        };
        if sent.is_array() {
            return Err(Unreadable::Malformed("the body is a batch of operations; match it with `json`".to_owned()));
        }
        let query = sent["query"].as_str();
        let named = sent["operationName"].as_str().filter(|name| !name.is_empty());
        let variables = match &sent["variables"] {
            Value::Null => json!({}),
            Value::String(text) => serde_json::from_str(text)
                .map_err(|cause| Unreadable::Malformed(format!("the `variables` are not valid JSON: {cause}")))?,
            other => other.clone(),
        };
        let is_persisted = || sent["extensions"].to_string().contains("persistedQuery");
        let operation = match (named, query.map(operations).as_deref()) {
            (Some(name), _) | (None, Some(&[Some(name)])) => Some(name),
            (None, None) if is_persisted() => return Err(nameless("it is a persisted query")),
            (None, Some([_, _, ..])) => return Err(nameless("its query has several")),
            (None, _) => None,
        };
        Ok(named.or(query).map(|_| json!({"operation": operation, "variables": variables, "query": query})))
    }

    /// `None` for an answer that has none. One that is no success need not be JSON.
    pub(in crate::pattern) fn graphql_errors(&self) -> Result<Option<Value>, Unreadable> {
        if self.is_an_event_stream() {
            let in_event = |event: &Value| errors_in(&event["json"]).or_else(|| errors_in(&event["json"]["payload"]));
            return Ok(self.events()?.iter().find_map(in_event));
        }
        match self.json() {
            Err(Unreadable::Malformed(_)) if self.response.is_some_and(|response| !response.status.is_successful()) => {
                Ok(None)
            }
            reply => Ok(errors_in(reply?)),
        }
    }
}

/// `reply` can be a batch of them.
fn errors_in(reply: &Value) -> Option<Value> {
    let replies = reply.as_array().map_or(std::slice::from_ref(reply), Vec::as_slice);
    let mut members = replies.iter().map(|reply| &reply["errors"]);
    members.find(|errors| !errors.is_null() && errors.as_array().is_none_or(|all| !all.is_empty())).cloned()
}

fn nameless(cause: &str) -> Unreadable {
    Unreadable::Malformed(format!("the request names no operation, and {cause}"))
}

/// The name of each, if it has one.
fn operations(document: &str) -> Vec<Option<&str>> {
    let mut names = Vec::new();
    let mut words = Vec::new();
    let mut depth = 0_usize;
    for token in TOKEN.find_iter(document).map(|token| token.as_str()) {
        match token {
            "{" if depth == 0 => {
                names.extend((words.first() != Some(&"fragment")).then(|| words.get(1).copied()));
                words.clear();
                depth += 1;
            }
            "{" | "(" => depth += 1,
            "}" | ")" => depth = depth.saturating_sub(1),
            word if depth == 0 && !word.starts_with(['"', '#', '@']) => words.push(word),
            _ => {}
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::operations;

    #[test]
    fn operations_are_found_among_fragments_comments_and_strings() {
        for (document, names) in [
            ("query Orders { id }", &[Some("Orders")][..]),
            (
                "# query Old {\nmutation Pay($to: In = {a: \"}\"}) @live { pay { ...F } } fragment F on T { id }",
                &[Some("Pay")],
            ),
            ("fragment F on T { id } subscription Feed { a(b: \"\"\"query X {\"\"\") }", &[Some("Feed")]),
            ("{ id }", &[None]),
            ("query ($id: ID) @live { id }", &[None]),
            ("query A { id } query B { id }", &[Some("A"), Some("B")]),
            ("query A { id } { id }", &[Some("A"), None]),
        ] {
            assert_eq!(operations(document), names, "{document}");
        }
    }
}
