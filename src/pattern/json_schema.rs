//! `$jsonschema`. By JSON Schema's own rules an unknown keyword is ignored, so a slip in one would check nothing.

use jsonschema::Validator;

use crate::source::{Diagnostic, did_you_mean, nearest};
use crate::value::Value;

/// Their values are maps from names to schemas.
const OF_NAMED_SCHEMAS: &str = "properties patternProperties dependentSchemas dependencies $defs definitions";
/// Their values are a schema or a list of schemas.
const OF_SCHEMAS: &str = "allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems contains \
    additionalProperties unevaluatedProperties propertyNames contentSchema";
const OF_VALUES: &str = "type enum const format pattern required dependentRequired multipleOf minimum maximum \
    exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems uniqueItems minContains maxContains \
    minProperties maxProperties contentEncoding contentMediaType $ref $dynamicRef $recursiveRef";
/// They check nothing. The last ones are OpenAPI's.
const ANNOTATIONS: &str = "$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment title description \
    default examples deprecated readOnly writeOnly example nullable discriminator xml externalDocs";
const FORMATS: &str = "date date-time time duration email idn-email hostname idn-hostname ipv4 ipv6 uri uri-reference iri \
    iri-reference uri-template uuid json-pointer relative-json-pointer regex";

#[derive(Debug)]
pub struct JsonSchema {
    pub validator: Validator,
    /// Whether it speaks of members and states no type, so that any text or number would fit it.
    pub assumes_an_object: bool,
    /// The members that it speaks of at its top.
    pub names: Vec<String>,
}

pub fn compile(schema: &Value) -> Result<JsonSchema, Diagnostic> {
    refuse_unknown_keywords(schema, schema)?;
    let is_annotation = |key: &String| is_among(key, ANNOTATIONS) || key.starts_with("x-");
    if *schema == true || schema.as_object().is_some_and(|keywords| keywords.keys().all(is_annotation)) {
        return Err(
            Diagnostic::error("every value fits this schema").help("add a keyword such as `type` or `required`")
        );
    }
    let built = jsonschema::options().should_validate_formats(true).build(schema);
    let validator = built.map_err(|cause| Diagnostic::error(format!("this is not a JSON Schema: {cause}")))?;
    let has = |keyword| schema.get(keyword).is_some();
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned);
    let names = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys().cloned())
        .chain(required)
        .collect();
    Ok(JsonSchema { validator, names, assumes_an_object: (has("properties") || has("required")) && !has("type") })
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

fn refuse_unknown_keywords(schema: &Value, root: &Value) -> Result<(), Diagnostic> {
    for (keyword, operand) in schema.as_object().into_iter().flatten() {
        if let Some(why) = why_idle(keyword, schema, root) {
            return Err(Diagnostic::error(format!("`{keyword}` would check nothing {why}")));
        }
        let below: Vec<&Value> = match operand {
            Value::Object(named) if is_among(keyword, OF_NAMED_SCHEMAS) => named.values().collect(),
            Value::Array(schemas) if is_among(keyword, OF_SCHEMAS) => schemas.iter().collect(),
            Value::Object(_) if is_among(keyword, OF_SCHEMAS) => vec![operand],
            Value::String(format) if keyword == "format" => {
                refuse_slip_in_format(format)?;
                continue;
            }
            _ => {
                refuse_unknown(keyword, root)?;
                continue;
            }
        };
        for inner in below {
            refuse_unknown_keywords(inner, root)?;
        }
    }
    Ok(())
}

/// For a keyword that JSON Schema passes over where it stands.
fn why_idle(keyword: &str, schema: &Value, root: &Value) -> Option<&'static str> {
    const SINCE_6: &str = "const contains propertyNames";
    const SINCE_7: &str = "if";
    const SINCE_2019: &str =
        "prefixItems dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties minContains maxContains";
    const OF_NUMBERS: &str = "multipleOf minimum maximum exclusiveMinimum exclusiveMaximum";
    const OF_TEXTS: &str = "pattern minLength maxLength";
    const OF_LISTS: &str = "items prefixItems minItems maxItems uniqueItems contains";
    let declared = root["$schema"].as_str().unwrap_or_default();
    let draft = [4, 6, 7].into_iter().find(|number| declared.contains(&format!("draft-0{number}")));
    let is_too_new = [(6, SINCE_6), (7, SINCE_7), (8, SINCE_2019)]
        .iter()
        .any(|(since, keywords)| draft.is_some_and(|draft| draft < *since) && is_among(keyword, keywords));
    let is_for_another_type = schema["type"].as_str().is_some_and(|stated| {
        [("number integer", OF_NUMBERS), ("string", OF_TEXTS), ("array", OF_LISTS)]
            .iter()
            .any(|(types, keywords)| is_among(keyword, keywords) && !is_among(stated, types))
    });
    let checks_something = !is_among(keyword, "$ref definitions $defs type")
        && [OF_VALUES, OF_SCHEMAS, OF_NAMED_SCHEMAS].iter().any(|known| is_among(keyword, known));
    match keyword {
        _ if is_too_new => Some("in the draft that `$schema` names"),
        _ if is_for_another_type => Some("beside this `type`"),
        _ if draft.is_some() && schema.get("$ref").is_some() && checks_something => Some("beside `$ref` in this draft"),
        "then" | "else" if schema.get("if").is_none() => Some("without `if`"),
        "additionalItems" if !schema["items"].is_array() => Some("unless `items` is a list"),
        _ => None,
    }
}

fn refuse_unknown(keyword: &str, root: &Value) -> Result<(), Diagnostic> {
    let known = || [OF_VALUES, OF_SCHEMAS, OF_NAMED_SCHEMAS, ANNOTATIONS].into_iter().flat_map(str::split_whitespace);
    // A reference can lead to schemas under any key, such as OpenAPI's `components`.
    let is_referred_to = || root.to_string().contains(&format!("\"#/{keyword}/"));
    if keyword.starts_with("x-") || known().any(|other| other == keyword) || is_referred_to() {
        return Ok(());
    }
    let help = did_you_mean(keyword, known()).unwrap_or_else(|| {
        "a member's schema goes under `properties`, and a key of your own starts with `x-`".to_owned()
    });
    Err(Diagnostic::error(format!("`{keyword}` is not a keyword of JSON Schema, so it would check nothing")).help(help))
}

/// Other formats, such as OpenAPI's `int64`, are annotations.
fn refuse_slip_in_format(format: &str) -> Result<(), Diagnostic> {
    match nearest(format, FORMATS.split_whitespace()) {
        Some(near) if !is_among(format, FORMATS) => {
            let problem = Diagnostic::error(format!("`{format}` is not a format, so it would check nothing"));
            Err(problem.help(format!("did you mean `{near}`?")))
        }
        _ => Ok(()),
    }
}
