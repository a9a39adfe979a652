use std::ops::RangeInclusive;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use prost_reflect::{ExtensionDescriptor, FieldDescriptor, Kind, MessageDescriptor};

use super::closed_enums;
use crate::source::Diagnostic;
use crate::value::{self, Decimal, Number, Value};

/// What the schema allows at one place in a message's JSON form.
#[derive(Clone, Debug)]
pub enum Shape {
    One(Kind),
    List(Kind),
    Map(Kind),
    /// Inside a `Struct` or an `Any`, where the schema says nothing.
    Free,
}

impl Shape {
    pub fn of(message: &MessageDescriptor) -> Self {
        Self::one(Kind::Message(message.clone()))
    }

    pub fn stream_of(message: &MessageDescriptor) -> Self {
        Self::List(Kind::Message(message.clone()))
    }

    fn one(kind: Kind) -> Self {
        let well_known = kind.as_message().and_then(|message| message.full_name().strip_prefix("google.protobuf."));
        if matches!(well_known, Some("Struct" | "Value" | "ListValue" | "Any")) { Self::Free } else { Self::One(kind) }
    }

    fn of_field(field: &FieldDescriptor) -> Self {
        match field.kind() {
            Kind::Message(entry) if field.is_map() => Self::Map(entry.map_entry_value_field().kind()),
            kind if field.is_list() => Self::List(kind),
            kind => Self::one(kind),
        }
    }

    fn of_extension(extension: &ExtensionDescriptor) -> Self {
        if extension.is_list() { Self::List(extension.kind()) } else { Self::one(extension.kind()) }
    }

    /// The proto's name for the field `name`, which may be in either spelling, and what it holds.
    pub fn field(&self, name: &str) -> Result<(String, Self), Diagnostic> {
        match self {
            Self::Free => Ok((name.to_owned(), Self::Free)),
            Self::Map(kind) => Ok((name.to_owned(), Self::one(kind.clone()))),
            Self::One(Kind::Message(message)) => {
                if let Some(extension) = message.get_extension_by_json_name(name) {
                    return Ok((name.to_owned(), Self::of_extension(&extension)));
                }
                let field = message.get_field_by_name(name).or_else(|| message.get_field_by_json_name(name));
                field.map(|field| (field.name().to_owned(), Self::of_field(&field))).ok_or_else(|| {
                    let extensions = message.extensions().map(|extension| extension.json_name().to_owned());
                    Diagnostic::error(format!("{} has no field `{name}`", message.full_name()))
                        .suggest(name, message.fields().map(|field| field.name().to_owned()).chain(extensions))
                })
            }
            Self::One(_) | Self::List(_) => Err(self.mismatch(&format!("a message with a field `{name}`"))),
        }
    }

    pub fn item(&self) -> Result<Self, Diagnostic> {
        match self {
            Self::Free => Ok(Self::Free),
            Self::List(kind) => Ok(Self::one(kind.clone())),
            Self::One(_) | Self::Map(_) => Err(self.mismatch("a list")),
        }
    }

    /// Refuses a `name` that no field has, at any depth, unless a map or free JSON in the message could hold it.
    pub fn reaches(message: &MessageDescriptor, name: &str) -> Result<(), Diagnostic> {
        let mut messages = vec![message.clone()];
        let mut names = Vec::new();
        let mut visited = 0;
        while let Some(next) = messages.get(visited).cloned() {
            visited += 1;
            for field in next.fields() {
                let is_open = field.is_map() || matches!(Self::one(field.kind()), Self::Free);
                if is_open || field.name() == name || field.json_name() == name {
                    return Ok(());
                }
                names.push(field.name().to_owned());
                if let Kind::Message(held) = field.kind()
                    && !messages.contains(&held)
                {
                    messages.push(held);
                }
            }
            for extension in next.extensions() {
                if extension.json_name() == name || matches!(Self::one(extension.kind()), Self::Free) {
                    return Ok(());
                }
                if let Kind::Message(held) = extension.kind()
                    && !messages.contains(&held)
                {
                    messages.push(held);
                }
            }
        }
        Err(Diagnostic::error(format!("{} has no field `{name}`", message.full_name())).suggest(name, names))
    }

    /// The type of the message that it is, or that its items or values are.
    pub fn message(&self) -> Option<&MessageDescriptor> {
        let (Self::One(kind) | Self::List(kind) | Self::Map(kind)) = self else { return None };
        kind.as_message().filter(|_| !matches!(Self::one(kind.clone()), Self::Free))
    }

    pub fn is_bytes(&self) -> bool {
        matches!(self, Self::One(Kind::Bytes))
    }

    pub fn is_enum(&self) -> bool {
        matches!(self, Self::One(Kind::Enum(_)))
    }

    /// What [`Self::canonical`] gives for a scalar. It is refused where the schema has a list, a map or a message.
    pub(super) fn canonical_scalar(&self, value: &Value) -> Result<Value, Diagnostic> {
        let Self::One(kind) = self else { return Err(self.mismatch(&value.to_string())) };
        scalar(kind, value).ok_or_else(|| {
            let problem = self.mismatch(&value.to_string());
            let names = kind.as_enum().into_iter().flat_map(|names| names.values().collect::<Vec<_>>());
            let declared = names.filter(|name| !closed_enums::is_stand_in(name));
            problem.suggest(&value::text(value), declared.map(|name| name.name().to_owned()))
        })
    }

    /// The first key or scalar in `value` that the schema does not allow.
    pub fn violation_in(&self, value: &Value) -> Option<Diagnostic> {
        match (self, value) {
            (Self::Free, _) | (_, Value::Null) => None,
            (_, Value::Object(fields)) => fields.iter().find_map(|(name, field)| match self.field(name) {
                Ok((_, shape)) => shape
                    .violation_in(field)
                    .map(|problem| Diagnostic { message: format!("in `{name}`: {}", problem.message), ..problem }),
                Err(problem) => Some(problem),
            }),
            (_, Value::Array(items)) => match self.item() {
                Ok(shape) => items.iter().find_map(|item| shape.violation_in(item)),
                Err(problem) => Some(problem),
            },
            (Self::One(Kind::Message(_)), _) => None,
            _ => self.canonical_scalar(value).err(),
        }
    }

    fn mismatch(&self, written: &str) -> Diagnostic {
        let declared = match self {
            Self::One(kind) => format!("{kind:?}"),
            Self::List(kind) => format!("repeated {kind:?}"),
            Self::Map(kind) => format!("a map of {kind:?}"),
            Self::Free => "any JSON".to_owned(),
        };
        Diagnostic::error(format!("the schema has {declared} here, not {written}"))
    }
}

fn scalar(kind: &Kind, value: &Value) -> Option<Value> {
    let text = value::text(value);
    let whole = |range: RangeInclusive<i128>| {
        let whole = Decimal::of(&text.parse().ok()?).to_i128().filter(|whole| range.contains(whole))?;
        Number::from_i128(whole).map(Value::Number)
    };
    match kind {
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => whole(i32::MIN.into()..=i32::MAX.into()),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => whole(i64::MIN.into()..=i64::MAX.into()),
        Kind::Uint32 | Kind::Fixed32 => whole(0..=u32::MAX.into()),
        Kind::Uint64 | Kind::Fixed64 => whole(0..=u64::MAX.into()),
        Kind::Float | Kind::Double if matches!(&*text, "NaN" | "Infinity" | "-Infinity") => Some(value.clone()),
        Kind::Float => text.parse::<f32>().ok().filter(|float| float.is_finite()).map(Value::from),
        Kind::Double => text.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::from),
        Kind::Bool => value.is_boolean().then(|| value.clone()),
        Kind::String => value.is_string().then(|| value.clone()),
        Kind::Bytes => {
            let url_safe = value.as_str()?.trim_end_matches('=').replace('+', "-").replace('/', "_");
            Some(BASE64_STANDARD.encode(BASE64_URL_SAFE_NO_PAD.decode(url_safe).ok()?).into())
        }
        Kind::Enum(names) => match value.as_i64() {
            Some(number) if !closed_enums::allows(names, number.try_into().ok()?) => None,
            Some(number) => {
                Some(names.get_value(number.try_into().ok()?).map_or(value.clone(), |name| name.name().into()))
            }
            None => names.get_value(names.get_value_by_name(&text)?.number()).map(|name| name.name().into()),
        },
        Kind::Message(_) => None,
    }
}
