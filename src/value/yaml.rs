use serde::{Serialize, Serializer};

use super::{Decimal, Number, Value};

pub fn to_yaml(value: &Value) -> Result<String, serde_saphyr::SerializeError> {
    serde_saphyr::to_string(&Portable(value))
}

/// An exact [`Number`] serialises as a private map, which only serde_json understands.
struct Portable<'a>(&'a Value);

impl Serialize for Portable<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Number(number) => match (number.as_i128(), exact_float(number)) {
                (Some(integer), _) => serializer.serialize_i128(integer),
                (_, Some(float)) => serializer.serialize_f64(float),
                // Quoted digits are better than rounded ones.
                _ => serializer.serialize_str(number.as_str()),
            },
            Value::Array(items) => serializer.collect_seq(items.iter().map(Portable)),
            Value::Object(fields) => serializer.collect_map(fields.iter().map(|(key, value)| (key, Portable(value)))),
            other => other.serialize(serializer),
        }
    }
}

fn exact_float(number: &Number) -> Option<f64> {
    let float = number.as_f64()?;
    (Decimal::of(&Number::from_f64(float)?) == Decimal::of(number)).then_some(float)
}
