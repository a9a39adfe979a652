//! An OpenAPI document as a mock, with a fixture for each operation.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;

use super::folder::{FileContent, Imported};
use super::names::{UniqueNames, file_stem};
use super::step::{literal_value, route_pattern};
use crate::contract::{Contract, Document, Operation, Recipe, below};
use crate::formats::openapi;
use crate::message::{Body, Headers, Response, Status, essence, is_json};
use crate::source::{Diagnostic, shown};
use crate::value::{self, Map, Style, Value, to_yaml};

/// Of the choices of a `oneOf` that are tried.
const MOST_CHOICES: usize = 4;

/// One document gives the service `mock`, and several are named after their files.
pub fn convert(sources: &[PathBuf]) -> Result<Imported, Diagnostic> {
    let (mut imported, mut ids, mut services) = (Imported::of("operation"), UniqueNames::default(), Map::new());
    for source in sources {
        let contract = openapi::read(source).map_err(|mut problems| problems.swap_remove(0))?;
        let stem = file_stem(&source.file_stem().unwrap_or_default().to_string_lossy());
        let id = ids.like(if sources.len() == 1 { "mock" } else { &stem });
        let mut fixtures = Vec::new();
        for operation in contract.operations_by_precedence() {
            // Some documents tell two operations of one route apart by a fragment.
            let route = operation.whole_route().split(['#', '?']).next().unwrap_or_default().to_owned();
            match reply_of(&contract, operation) {
                Ok(_) if route.contains("{{") => {
                    imported.left_out.push(format!("{}, {operation}: its path has double braces", shown(source)))
                }
                Ok(then) => {
                    fixtures.push(json!({"when": route_pattern(operation.method().as_str(), route), "then": then}))
                }
                Err(why) => imported.left_out.push(format!("{}, {operation}: {why}", shown(source))),
            }
        }
        if fixtures.is_empty() {
            let why = imported.left_out.pop().unwrap_or_else(|| format!("{} has no operation", shown(source)));
            return Err(Diagnostic::error(why));
        }
        imported.converted += fixtures.len();
        let (name, content) = copy_of(source, &id, contract.document());
        services.insert(id, json!({"openapi": name, "fixtures": fixtures}));
        imported.files.push((name.into(), content));
    }
    let environment = json!({"seamtest": 1, "kind": "Environment", "services": services});
    imported.files.push(("environment.yaml".into(), FileContent::Text(to_yaml(&environment, Style::Compact))));
    Ok(imported)
}

/// A document of several files becomes one.
fn copy_of(source: &Path, id: &str, document: &Document) -> (String, FileContent) {
    if document.value[openapi::OTHER_FILES] == json!([]) {
        let ending = source.extension().filter(|ending| ending.eq_ignore_ascii_case("json")).map_or("yaml", |_| "json");
        return (format!("{id}.openapi.{ending}"), FileContent::CopyOf(source.to_owned()));
    }
    let joined = format!("{:#}\n", document.value).replace(openapi::OTHER_FILES, "x-other-files");
    (format!("{id}.openapi.json"), FileContent::Text(joined))
}

/// The first that keeps to the contract: of the document's examples, and then of what its schema suggests.
fn reply_of(contract: &Contract, operation: &Operation) -> Result<Value, String> {
    let document = contract.document();
    let responses = below(operation.pointer(), "responses");
    let keys = document.at(&responses).as_object().into_iter().flat_map(Map::keys).filter(|key| !key.starts_with("x-"));
    // A success comes first, and `default` stands for one only if none is listed.
    let key = keys.min_by_key(|key| (!key.starts_with('2'), *key != "default", (*key).clone()));
    let status: u16 = key.and_then(|key| key.to_uppercase().replace('X', "0").parse().ok()).unwrap_or(200);
    let (pointer, response) = match key {
        Some(key) => document.resolve(&below(&responses, key)).map_err(|problem| problem.message)?,
        None => (String::new(), &Value::Null),
    };
    let mut first_breach = None;
    for recipe in recipes() {
        let headers = headers_of(document, &pointer, recipe);
        for (media_type, body) in bodies_of(document, operation, response, recipe) {
            let (then, answer) = reply(status, headers.clone(), media_type, body);
            match contract.check_response(operation, &answer).into_iter().find(|breach| !breach.is_undecided) {
                None => return Ok(then),
                Some(breach) => first_breach = first_breach.or(Some(breach)),
            }
        }
    }
    Err(format!("no answer was found that keeps to {}", first_breach.iter().format("")))
}

fn recipes() -> impl Iterator<Item = Recipe> {
    let ways = [(true, true), (false, true), (true, false), (false, false)].into_iter();
    (0..MOST_CHOICES).cartesian_product(ways).map(|(choice, (uses_examples, has_optional_members))| Recipe {
        uses_examples,
        has_optional_members,
        choice,
    })
}

/// Those that are required.
fn headers_of(document: &Document, response: &str, recipe: Recipe) -> Map {
    let pointer = below(response, "headers");
    let sample = |name: &String| {
        let (_, header) =
            document.resolve(&below(&pointer, name)).ok().filter(|(_, header)| header["required"] == true)?;
        let value = document.sample(header.get("schema").unwrap_or(header), recipe);
        let text = value
            .as_array()
            .map_or_else(|| value::text(&value).into_owned(), |items| items.iter().map(value::text).join(","));
        Some((name.clone(), Value::from(text)))
    };
    document.at(&pointer).as_object().into_iter().flat_map(Map::keys).filter_map(sample).collect()
}

/// Each with its media type, which is empty for no body.
fn bodies_of(document: &Document, operation: &Operation, response: &Value, recipe: Recipe) -> Vec<(String, Value)> {
    // Swagger has the schema in the response itself, and its examples by media type.
    let produced = document.at(operation.pointer()).get("produces").unwrap_or(&document.value["produces"]);
    let of_swagger = produced
        .as_array()
        .filter(|types| !types.is_empty())
        .map_or(vec!["application/json"], |types| types.iter().filter_map(Value::as_str).collect());
    let of_swagger = of_swagger.into_iter().filter(|_| response.get("schema").is_some()).map(|range| (range, response));
    let listed = response["content"].as_object().into_iter().flatten().map(|(range, media)| (range.as_str(), media));
    let Some((range, media)) = listed
        .chain(of_swagger)
        .min_by_key(|(range, _)| !is_json(&essence(range)))
        .filter(|_| operation.method() != "HEAD")
    else {
        return vec![Default::default()];
    };
    let named = media["examples"].as_object().into_iter().flatten().filter_map(|(name, example)| {
        let target = example["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
        if name == range { Some(example) } else { target.map_or(example, |target| document.at(target)).get("value") }
    });
    let examples = media.get("example").into_iter().chain(named).filter(|_| recipe.uses_examples).cloned();
    let media_type = match range {
        "*/*" | "application/*" => "application/json".to_owned(),
        other => other.replace("text/*", "text/plain").replace('*', "octet-stream"),
    };
    examples.chain([document.sample(&media["schema"], recipe)]).map(|body| (media_type.clone(), body)).collect()
}

/// As a fixture has it, and as it will be sent.
fn reply(status: u16, mut headers: Map, media_type: String, body: Value) -> (Value, Response) {
    let has_keys_as_text = body.to_string().contains("{{");
    let (key, text) = match is_json(&essence(&media_type)) {
        _ if media_type.is_empty() => ("", String::new()),
        true => (if has_keys_as_text { "text" } else { "json" }, body.to_string()),
        false => ("text", value::text(&body).into_owned()),
    };
    let implied = (key == "json" && media_type == "application/json")
        .then(|| ("Content-Type".to_owned(), Value::from(&*media_type)));
    headers.extend((implied.is_none() && !key.is_empty()).then(|| ("Content-Type".to_owned(), media_type.into())));
    let mut then = json!({"status": status});
    if !headers.is_empty() {
        then["headers"] = literal_value(&headers.clone().into());
    }
    if !key.is_empty() {
        then[key] = if key == "json" { body } else { literal_value(&text.as_str().into()) };
    }
    let sent: Vec<_> = headers
        .into_iter()
        .chain(implied)
        .map(|(name, text)| (name.to_lowercase(), value::text(&text).into_owned()))
        .collect();
    let headers = Headers::new(|| sent.iter().map(|(name, text)| (name.as_str(), text.as_bytes())));
    (then, Response { status: Status::Http(status), headers, body: Body::whole(text), elapsed: Duration::ZERO })
}
