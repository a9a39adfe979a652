//! Writes a forwarded call as a fixture, without its secrets.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde_json::json;

use crate::formats::native::parts::METHODS;
use crate::mask::{MASK, Secrets, is_credential};
use crate::message::{Method, RequestHead, Unreadable, percent_decoded};
use crate::pattern::{IGNORED_ITEM, Ignored, View};
use crate::schema::{self, MessageDescriptor, MethodDescriptor};
use crate::template;
use crate::value::{Map, Value};

/// Why a request or a response cannot be recorded.
#[derive(Debug, thiserror::Error)]
pub enum TranscribeError {
    #[error("{0}")]
    UnreadableBody(String),
    #[error("it has a secret beside a key that starts with `$`; leave that out with `ignore`")]
    SecretBesideOperator,
    #[error("a binary body holds a secret")]
    SecretInBinaryBody,
    #[error("{0}")]
    SchemaViolation(String),
}

impl From<Unreadable> for TranscribeError {
    fn from(body: Unreadable) -> Self {
        Self::UnreadableBody(body.into_cause())
    }
}

/// The `when` of a fixture that matches this request. `method` is that of a gRPC call.
pub fn when(
    head: &RequestHead,
    request: &View,
    method: Option<&MethodDescriptor>,
    ignored: &Ignored,
    secrets: &Secrets,
) -> Result<Value, TranscribeError> {
    let normalised = request.with_fixed_boundary();
    let parts = ignored.strip_request(normalised.as_ref().unwrap_or(request).parts()?);
    refuse_hidden_secrets(&parts, secrets)?;
    if parts.get("json").is_some_and(|json| has_unmatchable_secret(json, secrets)) {
        return Err(TranscribeError::SecretBesideOperator);
    }
    let route = ignored.routes.iter().find(|(_, route)| route.matches(head));
    let path = route.map_or_else(|| literal_path(head.raw_path(), secrets), |(written, _)| written.clone());
    let mut when = match (method, head.method.as_str()) {
        (Some(method), _) => {
            refuse_schema_violations(&parts, &method.input())?;
            json!({"grpc": schema::path_of(method)[1..]})
        }
        (_, verb) if METHODS.contains(&verb) => json!({verb: path}),
        (_, other) => json!({"method": other, "path": path}),
    };
    if let Some(host) = head.origin.as_ref().and_then(|origin| origin.host_str()) {
        when["host"] = secrets.text(host).into();
    }
    for (key, part) in parts {
        when[&key] = match part {
            Value::Object(named) if key != "json" => Value::from_iter(named.into_iter().map(|(name, value)| {
                let is_secret = key == "headers" && is_credential(&name);
                (secrets.text(name), if is_secret { json!({"$exists": true}) } else { pattern(value, secrets) })
            })),
            body => pattern(body, secrets),
        };
    }
    Ok(when)
}

/// The `then` of a fixture that gives this response.
pub fn then(
    head: &RequestHead,
    response: &View,
    method: Option<&MethodDescriptor>,
    secrets: &Secrets,
) -> Result<Map, TranscribeError> {
    let mut parts = response.parts()?;
    // A replay has no body from which to tell what a HEAD asks for.
    for name in ["content-length", "content-encoding"] {
        if let Some(value) = response.headers.first(name).filter(|_| head.method == Method::HEAD) {
            parts.entry("headers").or_insert(json!({}))[name] = value.into();
        }
    }
    refuse_hidden_secrets(&parts, secrets)?;
    for (key, part) in parts.iter_mut().filter(|(key, _)| !matches!(key.as_str(), "status" | "base64")) {
        if matches!(key.as_str(), "headers" | "trailers")
            && let Some(headers) = part.as_object_mut()
        {
            for (name, value) in headers.iter_mut().filter(|(name, _)| is_credential(name)) {
                *value = credential(name, value);
            }
        }
        *part = escaped(secrets.value(part.take()));
    }
    if let Some(method) = method {
        refuse_schema_violations(&parts, &method.output())?;
        if let Some(details) = parts.get("details") {
            schema::encode_details(0, "", details, method.parent_pool())
                .map_err(|problem| TranscribeError::SchemaViolation(problem.message))?;
        }
    }
    Ok(parts)
}

fn refuse_hidden_secrets(parts: &Map, secrets: &Secrets) -> Result<(), TranscribeError> {
    let bytes = parts.get("base64").and_then(|text| BASE64_STANDARD.decode(text.as_str()?).ok());
    if bytes.is_some_and(|bytes| secrets.occurs_in(&bytes)) { Err(TranscribeError::SecretInBinaryBody) } else { Ok(()) }
}

/// A replay would lose what does not fit the proto, such as an unknown field.
fn refuse_schema_violations(parts: &Map, descriptor: &MessageDescriptor) -> Result<(), TranscribeError> {
    let streamed = parts.get("messages").and_then(Value::as_array).into_iter().flatten();
    let is_whole = |message: &&Value| !message.to_string().contains(&Value::from(IGNORED_ITEM).to_string());
    for message in parts.get("json").into_iter().chain(streamed).filter(is_whole) {
        schema::encode(descriptor, message).map_err(|problem| TranscribeError::SchemaViolation(problem.message))?;
    }
    Ok(())
}

/// A cookie keeps its name and its path, so that the caller still sends it back.
fn credential(header: &str, value: &Value) -> Value {
    match value {
        Value::Array(values) => values.iter().map(|value| credential(header, value)).collect(),
        Value::String(cookie) if header == "set-cookie" => {
            let path =
                cookie.split(';').skip(1).filter(|attribute| attribute.trim().to_lowercase().starts_with("path="));
            let masked = format!("{}={MASK}", cookie.split('=').next().unwrap_or_default());
            std::iter::once(masked.as_str()).chain(path).join(";").into()
        }
        _ => MASK.into(),
    }
}

/// A secret can span segments, as in the URL of a webhook.
fn literal_path(raw: &str, secrets: &Secrets) -> String {
    let segments: Vec<_> = raw.split('/').collect();
    let has_secret = |part: &[&str]| {
        let text = part.join("/");
        secrets.occurs_in(text.as_bytes()) || secrets.occurs_in(percent_decoded(&text).as_bytes())
    };
    let mut literal: Vec<_> =
        segments.iter().map(|text| text.replace('{', "%7B").replace('}', "%7D").replace('*', "%2A")).collect();
    let mut from = 0;
    while has_secret(&segments[from..])
        && let Some(last) = (from..segments.len()).find(|&last| has_secret(&segments[from..=last]))
    {
        from = (from..=last).rfind(|&first| has_secret(&segments[first..=last])).unwrap_or(from);
        literal[from..=last].fill("{secret}".to_owned());
        from += 1;
    }
    literal.join("/")
}

/// An object with a key that reads as an operator is matched whole, so no member can be left open.
fn has_unmatchable_secret(value: &Value, secrets: &Secrets) -> bool {
    match value {
        Value::Object(members) if members.keys().any(|key| key.starts_with('$')) => {
            secrets.value(value.clone()) != *value
        }
        Value::Object(members) => members.values().any(|member| has_unmatchable_secret(member, secrets)),
        Value::Array(items) => items.iter().any(|item| has_unmatchable_secret(item, secrets)),
        _ => false,
    }
}

/// It matches `value`, with anything in the place of a secret.
fn pattern(value: Value, secrets: &Secrets) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(|item| pattern(item, secrets)).collect(),
        Value::Object(members) if members.keys().any(|key| key.starts_with('$')) => {
            json!({"$eq": escaped(secrets.value(members.into()))})
        }
        Value::Object(members) => {
            members.into_iter().map(|(key, member)| (secrets.text(key), pattern(member, secrets))).collect()
        }
        scalar => match secrets.value(scalar.clone()) {
            _ if scalar == IGNORED_ITEM => json!({"$exists": true}),
            masked if masked == scalar => escaped(scalar),
            Value::String(text) if text != MASK => {
                json!({"$regex": format!("(?s)^{}$", text.split(MASK).map(regex::escape).join(".+"))})
            }
            _ => json!({"$exists": true}),
        },
    }
}

/// So that no text is taken for a placeholder.
fn escaped(value: Value) -> Value {
    match value {
        Value::String(text) => template::literal(&text).into(),
        Value::Array(items) => items.into_iter().map(escaped).collect(),
        Value::Object(members) => members.into_iter().map(|(key, member)| (key, escaped(member))).collect(),
        other => other,
    }
}
