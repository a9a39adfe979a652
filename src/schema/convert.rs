use prost::Message;
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor, ReflectMessage, SerializeOptions, Value as Field};

use super::{Shape, closed_enums};
use crate::source::Diagnostic;
use crate::value::{Decimal, Number, Value};

/// The ways in which a message is written as JSON.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// For matching: the proto's field names, default values present, 64-bit integers as numbers.
    Full,
    /// The same with lowerCamel names, for JSONPath queries that use those.
    FullCamel,
    /// For recordings: the same as `Full` without the default values.
    Sparse,
    /// For executions: the standard proto3 JSON.
    Standard,
}

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("the message is not a {type_name}: {cause}")]
    WrongType { type_name: String, cause: prost::DecodeError },
    #[error("the {type_name} has no JSON form: {cause}")]
    NoJsonForm { type_name: String, cause: serde_json::Error },
}

pub fn encode(descriptor: &MessageDescriptor, value: &Value) -> Result<Vec<u8>, Diagnostic> {
    from_json(descriptor, value).map(|message| message.encode_to_vec())
}

pub fn decode(descriptor: &MessageDescriptor, bytes: &[u8], spelling: Spelling) -> Result<Value, DecodeError> {
    let mut message = DynamicMessage::decode(descriptor.clone(), bytes)
        .map_err(|cause| DecodeError::WrongType { type_name: descriptor.full_name().to_owned(), cause })?;
    let mut unknown = unknown_fields(&message);
    unknown.extend(closed_enums::remove_undeclared(&mut message).into_iter().map(|undeclared| undeclared.path));
    let mut value = to_json(&message, spelling)?;
    // Fields that the schema lacks must make two messages unequal.
    if !unknown.is_empty()
        && let Value::Object(fields) = &mut value
    {
        fields.insert("(unknown fields)".to_owned(), unknown.into());
    }
    Ok(value)
}

impl Shape {
    /// `value` as it would read in a decoded message, so that the two can be compared as JSON.
    pub fn canonical(&self, value: &Value) -> Result<Value, Diagnostic> {
        match (self, value) {
            (Self::Free, _) => Ok(value.clone()),
            (Self::One(Kind::Message(message)), _) => {
                to_json(&from_json(message, value)?, Spelling::Full).map_err(Diagnostic::error)
            }
            (Self::List(_), Value::Array(items)) => items.iter().map(|item| self.item()?.canonical(item)).collect(),
            (Self::Map(_), Value::Object(entries)) => {
                entries.iter().map(|(key, entry)| Ok((key.clone(), self.field(key)?.1.canonical(entry)?))).collect()
            }
            _ => self.canonical_scalar(value),
        }
    }
}

fn from_json(descriptor: &MessageDescriptor, value: &Value) -> Result<DynamicMessage, Diagnostic> {
    let mut message = DynamicMessage::deserialize(descriptor.clone(), with_plain_numbers(value)).map_err(|cause| {
        // The parser does not say which field is wrong, nor what might have been meant.
        Shape::of(descriptor).violation_in(value).unwrap_or_else(|| {
            Diagnostic::error(format!("the message does not fit {}: {cause}", descriptor.full_name()))
        })
    })?;
    match closed_enums::remove_undeclared(&mut message).first() {
        Some(undeclared) => Err(Diagnostic::error(undeclared)),
        None => Ok(message),
    }
}

fn to_json(message: &DynamicMessage, spelling: Spelling) -> Result<Value, DecodeError> {
    let standard = spelling == Spelling::Standard;
    let options = SerializeOptions::new()
        .use_proto_field_name(matches!(spelling, Spelling::Full | Spelling::Sparse))
        .stringify_64_bit_integers(standard)
        .skip_default_fields(standard || spelling == Spelling::Sparse);
    message
        .serialize_with_options(serde_json::value::Serializer, &options)
        .map_err(|cause| DecodeError::NoJsonForm { type_name: message.descriptor().full_name().to_owned(), cause })
}

/// The numbers of the fields that the schema lacks, at any depth, as `5` or `address.3`.
fn unknown_fields(message: &DynamicMessage) -> Vec<String> {
    let mut found: Vec<String> = message.unknown_fields().map(|field| field.number().to_string()).collect();
    for (field, value) in message.fields() {
        found.extend(unknown_fields_below(field.name(), value));
    }
    for (extension, value) in message.extensions() {
        found.extend(unknown_fields_below(extension.json_name(), value));
    }
    found
}

fn unknown_fields_below(name: &str, value: &Field) -> Vec<String> {
    let held = match value {
        Field::List(items) => items.iter().collect(),
        Field::Map(entries) => entries.values().collect(),
        Field::Message(_) => vec![value],
        _ => return Vec::new(),
    };
    let below = held.into_iter().filter_map(Field::as_message).flat_map(unknown_fields);
    below.map(|path| format!("{name}.{path}")).collect()
}

/// serde hands a number such as `1.50` to the parser as a private map, unless it is spelt as Rust would spell it.
fn with_plain_numbers(value: &Value) -> Value {
    match value {
        Value::Number(number) => {
            let fits_64_bits = |whole: &i128| (i128::from(i64::MIN)..=i128::from(u64::MAX)).contains(whole);
            let whole = Decimal::of(number).to_i128().filter(fits_64_bits).and_then(Number::from_i128);
            whole.or_else(|| number.as_f64().and_then(Number::from_f64)).map_or_else(|| value.clone(), Value::Number)
        }
        Value::Array(items) => items.iter().map(with_plain_numbers).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), with_plain_numbers(field))).collect(),
        other => other.clone(),
    }
}
