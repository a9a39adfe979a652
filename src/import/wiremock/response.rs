//! A stub's `response` as the `then` of a fixture.

use std::path::{Component, Path, PathBuf};

use serde_json::json;

use super::scalar::whole_number;
use super::template::{self, with_texts};
use super::unknown::{no_counterpart, refuse_other_keys};
use crate::limits;
use crate::source::{Diagnostic, Source};
use crate::template::literal;
use crate::value::{self, Value};

const KEYS: [&str; 14] = [
    "status",
    "statusMessage",
    "headers",
    "body",
    "jsonBody",
    "base64Body",
    "bodyFileName",
    "fixedDelayMilliseconds",
    "delayDistribution",
    "chunkedDribbleDelay",
    "fault",
    "transformers",
    "transformerParameters",
    "fromConfiguredStub",
];
const TEMPLATING: &str = "response-template";
/// A recorded stub has those of a connection that is gone.
const OF_FRAMING: [&str; 3] = ["content-length", "transfer-encoding", "connection"];

pub struct Converted {
    pub then: Value,
    /// Its place in the new folder, and where it is now.
    pub body_file: Option<(PathBuf, PathBuf)>,
    pub notes: Vec<&'static str>,
}

/// `bodies` is the folder `__files`.
pub fn convert(response: &Value, bodies: &Path) -> Result<Converted, Diagnostic> {
    refuse_other_keys(response, &KEYS)?;
    let transformers = || response["transformers"].as_array().into_iter().flatten();
    if let Some(other) = transformers().find(|name| *name != TEMPLATING) {
        return Err(no_counterpart(&value::text(other)));
    }
    let is_templated = transformers().next().is_some();
    let text = |text: &str| if is_templated { template::convert(text) } else { Ok(literal(text)) };
    let mut converted = Converted { then: json!({}), body_file: None, notes: Vec::new() };
    let then = &mut converted.then;
    if let Some(status) = whole_number(&response["status"])?.filter(|status| *status != 200) {
        then["status"] = status.into();
    }
    for (name, values) in response["headers"].as_object().into_iter().flatten() {
        if !OF_FRAMING.contains(&name.to_ascii_lowercase().as_str()) {
            then["headers"][name] = with_texts(values, &text)?;
        }
    }
    if let Some(name) = response["bodyFileName"].as_str() {
        let (name, original) = body_file(name, bodies)?;
        if is_templated {
            then["text"] = text(&Source::read(&original, &limits::BODY_SIZE)?.text)?.into();
        } else {
            converted.body_file = Some((name, original));
        }
    } else if let Some((ours, body)) = [("text", "body"), ("json", "jsonBody"), ("base64", "base64Body")]
        .into_iter()
        .find_map(|(ours, theirs)| Some((ours, response.get(theirs).filter(|body| !body.is_null())?)))
    {
        then[ours] = with_texts(body, &|written| {
            text(written).map(|template| if ours == "json" { as_text(template) } else { template })
        })?;
    }
    if !is_templated && then.to_string().contains(r#"{{\"}}request."#) {
        converted.notes.push("its body has a template but no `response-template`, so that stays text");
    }
    add_timing(response, &mut converted)?;
    Ok(converted)
}

/// A placeholder that stands alone would keep its value's type, and WireMock leaves the quotes around it.
fn as_text(template: String) -> String {
    let only_placeholder = template.strip_suffix("}}").filter(|start| start.rfind("{{") == Some(0));
    only_placeholder.map(|start| format!("{start} | text}}}}")).unwrap_or(template)
}

fn body_file(name: &str, bodies: &Path) -> Result<(PathBuf, PathBuf), Diagnostic> {
    let inner = Path::new(name.trim_start_matches('/'));
    let original = bodies.join(inner).canonicalize();
    let is_inside = |original: &PathBuf| bodies.canonicalize().is_ok_and(|bodies| original.starts_with(bodies));
    match original.ok().filter(|original| original.is_file() && is_inside(original)) {
        Some(original) if !inner.components().any(|part| part == Component::ParentDir) => {
            Ok((Path::new("files").join(inner), original))
        }
        _ => Err(Diagnostic::error(format!("`{name}` is not a file in `__files`"))),
    }
}

fn add_timing(response: &Value, Converted { then, notes, .. }: &mut Converted) -> Result<(), Diagnostic> {
    let spread = &response["delayDistribution"];
    let middle = whole_number(&spread["lower"])?
        .zip(whole_number(&spread["upper"])?)
        .map(|(lower, upper)| lower.midpoint(upper));
    let varying =
        [middle, whole_number(&spread["median"])?, whole_number(&response["chunkedDribbleDelay"]["totalDuration"])?];
    if varying.iter().any(Option::is_some) {
        notes.push("its delay is now a fixed one, before the whole answer");
    }
    let fixed = [whole_number(&response["fixedDelayMilliseconds"])?, whole_number(&spread["milliseconds"])?];
    if let delay @ 1.. = varying.into_iter().chain(fixed).flatten().fold(0, i64::saturating_add) {
        then["delay"] = format!("{delay}ms").into();
    }
    let fault = match response["fault"].as_str() {
        None => return Ok(()),
        Some("CONNECTION_RESET_BY_PEER" | "EMPTY_RESPONSE" | "RANDOM_DATA_THEN_CLOSE") => "reset",
        Some("MALFORMED_RESPONSE_CHUNK") => "truncate",
        Some(other) => return Err(no_counterpart(other)),
    };
    if let Some(members) = then.as_object_mut() {
        members.retain(|key, _| key == "delay");
    }
    then["fault"] = fault.into();
    Ok(())
}
