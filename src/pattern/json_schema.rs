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
    Ok(JsonSchema { validator, assumes_an_object: (has("properties") || has("required")) && !has("type") })
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

fn refuse_unknown_keywords(schema: &Value, root: &Value) -> Result<(), Diagnostic> {
    for (keyword, operand) in schema.as_object().into_iter().flatten() {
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
