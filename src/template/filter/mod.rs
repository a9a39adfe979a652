//! What follows a bar in a placeholder.

mod arithmetic;
mod jwt;
mod parse;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ring::{digest, hmac};

use crate::value::{self, Decimal, Number, Value};

#[derive(Clone, Debug)]
pub struct Filter {
    pub kind: FilterKind,
    pub argument: Option<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FilterKind {
    Default,
    Raw,
    Int,
    Number,
    Bool,
    Encode(ByteEncoding),
    Sha256(ByteEncoding),
    HmacSha256(ByteEncoding),
    Json,
    FromJson,
    Text,
    Regex,
    Pick,
    Lower,
    Upper,
    Len,
    Jwt,
    JwtClaims,
    Plus,
    Minus,
    Format,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ByteEncoding {
    Hex,
    Base64,
    Base64Url,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Literal(Box<Value>),
    Variable(String),
}

/// Its words follow the name of the placeholder.
#[derive(Debug, thiserror::Error)]
pub enum FilterError {
    #[error("is {value}, which is not {wanted}")]
    Unfit { value: String, wanted: &'static str },
    #[error("cannot be changed by {argument}: {why}")]
    UnfitAmount { argument: String, why: &'static str },
    #[error("cannot be formatted: {0}")]
    Format(jiff::Error),
    #[error("cannot be signed: {0}")]
    Key(&'static str),
}

impl FilterError {
    fn unfit(value: &Value, wanted: &'static str) -> Self {
        Self::Unfit { value: value.to_string(), wanted }
    }
}

impl FilterKind {
    /// `argument` is null for a filter that takes none.
    pub fn apply(self, value: Value, argument: &Value) -> Result<Value, FilterError> {
        let text = value::text(&value);
        let or_unfit = |result: Option<Value>, wanted| result.ok_or_else(|| FilterError::unfit(&value, wanted));
        match self {
            Self::Default | Self::Raw => Ok(value),
            Self::Int => or_unfit(value::number_in(text.trim()).and_then(whole).map(Value::Number), "a whole number"),
            Self::Number => or_unfit(value::number_in(text.trim()).map(Value::Number), "a number"),
            Self::Bool => or_unfit(text.trim().to_lowercase().parse().ok().map(Value::Bool), "true or false"),
            Self::Encode(encoding) => Ok(encoding.encode(text.as_bytes())),
            Self::Sha256(encoding) => Ok(encoding.encode(digest::digest(&digest::SHA256, text.as_bytes()))),
            Self::HmacSha256(_) | Self::Jwt if argument.is_null() || argument == "" => {
                Err(FilterError::Key("the key is empty"))
            }
            Self::HmacSha256(encoding) => Ok(encoding.encode(hmac_sha256(&value::text(argument), &text))),
            Self::Json => Ok(value.to_string().into()),
            Self::FromJson => or_unfit(serde_json::from_str(&text).ok(), "JSON"),
            Self::Text => Ok(text.into()),
            Self::Regex => or_unfit(first_group(&value::text(argument), &text), "matched by the expression"),
            Self::Pick => pick(&text, argument).ok_or_else(|| FilterError::UnfitAmount {
                argument: argument.to_string(),
                why: "that is neither a count nor a list with items",
            }),
            Self::Lower => Ok(text.to_lowercase().into()),
            Self::Upper => Ok(text.to_uppercase().into()),
            Self::Len => or_unfit(length(&value).map(Value::from), "a text, a list or an object"),
            Self::Jwt => jwt::sign(&value, &value::text(argument)).map(Value::from),
            Self::JwtClaims => or_unfit(jwt::claims(&text), "a JWT"),
            Self::Plus | Self::Minus => arithmetic::add(&value, argument, self == Self::Minus),
            Self::Format => arithmetic::format_time(&value, &value::text(argument)).map(Value::from),
        }
    }
}

impl ByteEncoding {
    fn encode(self, bytes: impl AsRef<[u8]>) -> Value {
        Value::String(match self {
            Self::Hex => hex::encode(bytes),
            Self::Base64 => BASE64_STANDARD.encode(bytes),
            Self::Base64Url => BASE64_URL_SAFE_NO_PAD.encode(bytes),
        })
    }
}

fn hmac_sha256(key: &str, text: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes())
}

fn first_group(expression: &str, text: &str) -> Option<Value> {
    let groups = regex::Regex::new(expression).ok()?.captures(text)?;
    Some(groups.get(1).or(groups.get(0))?.as_str().into())
}

/// An item of a list, or a whole number below a count. The same `text` picks the same.
fn pick(text: &str, choices: &Value) -> Option<Value> {
    let number = u64::from_be_bytes(*digest::digest(&digest::SHA256, text.as_bytes()).as_ref().first_chunk()?);
    match choices {
        Value::Array(items) => items.get(number.checked_rem(items.len() as u64)? as usize).cloned(),
        count => number.checked_rem(count.as_u64()?).map(Value::from),
    }
}

fn whole(number: Number) -> Option<Number> {
    let decimal = Decimal::of(&number);
    decimal.is_integer().then(|| decimal.to_i128().and_then(Number::from_i128).unwrap_or(number))
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(members) => Some(members.len()),
        _ => None,
    }
}
