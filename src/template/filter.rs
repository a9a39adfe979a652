use base64::prelude::{BASE64_STANDARD, Engine};

use crate::source::Diagnostic;
use crate::value::{self, Decimal, Number, Value};

#[derive(Clone, Debug)]
pub enum Filter {
    Default(Box<Value>),
    Int,
    Number,
    Bool,
    Base64,
    Raw,
}

#[derive(Debug, thiserror::Error)]
#[error("is {value}, which is not {wanted}")]
pub struct CastError {
    value: String,
    wanted: &'static str,
}

const PLAIN: [(&str, Filter); 5] = [
    ("int", Filter::Int),
    ("number", Filter::Number),
    ("bool", Filter::Bool),
    ("base64", Filter::Base64),
    ("raw", Filter::Raw),
];

impl Filter {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (name, argument) = text.split_at(text.find([' ', ':', '(']).unwrap_or(text.len()));
        if name == "default" {
            let help = r#"write `default: 5` or `default: "text"`"#;
            let fallback =
                argument_value(argument).ok_or_else(|| Diagnostic::error("`default` needs a value").help(help));
            return Ok(Self::Default(Box::new(fallback?)));
        }
        match PLAIN.into_iter().find(|(known, _)| *known == name) {
            Some((_, filter)) if argument.is_empty() => Ok(filter),
            Some(_) => Err(Diagnostic::error(format!("the filter `{name}` takes no value"))),
            None => Err(Diagnostic::error(format!("`{name}` is not a filter"))
                .suggest(name, PLAIN.map(|(known, _)| known).into_iter().chain(["default"]))),
        }
    }

    pub fn apply(&self, value: Option<Value>) -> Result<Option<Value>, CastError> {
        let value = match (self, value) {
            (Self::Default(fallback), None) => return Ok(Some((**fallback).clone())),
            (_, None) => return Ok(None),
            (_, Some(value)) => value,
        };
        let text = value::text(&value);
        let (cast, wanted) = match self {
            Self::Default(_) | Self::Raw => return Ok(Some(value)),
            Self::Base64 => return Ok(Some(BASE64_STANDARD.encode(text.as_bytes()).into())),
            Self::Int => (value::number_in(text.trim()).and_then(whole).map(Value::Number), "a whole number"),
            Self::Number => (value::number_in(text.trim()).map(Value::Number), "a number"),
            Self::Bool => (text.trim().to_lowercase().parse().ok().map(Value::Bool), "true or false"),
        };
        cast.map(Some).ok_or_else(|| CastError { value: value.to_string(), wanted })
    }
}

fn whole(number: Number) -> Option<Number> {
    let decimal = Decimal::of(&number);
    decimal.is_integer().then(|| decimal.to_i128().and_then(Number::from_i128).unwrap_or(number))
}

/// The value in `: 5`, ` "text"` or `('text')`. A bare word is text.
fn argument_value(argument: &str) -> Option<Value> {
    let between = |text: &'_ str, open, close| Some(text.strip_prefix(open)?.strip_suffix(close)?.to_owned());
    let argument = argument.trim();
    let bare = between(argument, '(', ')').unwrap_or_else(|| argument.strip_prefix(':').unwrap_or(argument).to_owned());
    let bare = Some(bare.trim()).filter(|text| !text.is_empty())?;
    Some(serde_json::from_str(bare).unwrap_or_else(|_| between(bare, '\'', '\'').unwrap_or(bare.to_owned()).into()))
}
