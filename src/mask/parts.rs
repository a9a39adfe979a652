//! A secret that is a document, a URL or a query is taken apart on its way, and its parts then show on their own.

use url::Url;

use crate::message::percent_decoded;
use crate::template::texts_in;
use crate::value::Value;

pub fn of(secret: &str) -> Vec<String> {
    // Charsets and shells spell these characters in too many ways, and leave what is between them as it is.
    let plain_runs = secret.split(|c: char| !c.is_ascii() || c == '\'').filter(|run| run.len() < secret.len());
    plain_runs.map(str::to_owned).chain(of_structure(secret.trim())).collect()
}

/// Of a URL these are its password, its last segment and its parameters; its host and its route stay readable.
fn of_structure(secret: &str) -> Vec<String> {
    if !secret.contains(['{', '[', '/', '=', '%', '+']) {
        return Vec::new();
    }
    if let Ok(document @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(secret) {
        return texts_in(&document);
    }
    let mut parts = vec![percent_decoded(secret).into_owned(), percent_decoded(&secret.replace('+', " ")).into_owned()];
    let url = Url::parse(secret).ok().filter(Url::has_host);
    if let Some(url) = &url {
        let last_segment = url.path().rsplit('/').find(|segment| !segment.is_empty());
        parts.extend(url.password().into_iter().chain(last_segment).map(|part| percent_decoded(part).into_owned()));
    }
    let query = url.as_ref().map_or(secret, |url| url.query().unwrap_or_default());
    parts.extend(form_urlencoded::parse(query.as_bytes()).map(|(_, value)| value.into_owned()));
    parts
}
