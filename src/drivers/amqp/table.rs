//! The properties of a message, and tables of fields, as JSON.

use bytes::Buf;

use super::wire::{long, short, take_long, take_short};
use crate::drivers::backend::WireError;
use crate::value::{Map, Value};

const DEEPEST: usize = 32;

/// In the order of their flags, from the highest.
const PROPERTIES: [&str; 13] = [
    "content_type",
    "content_encoding",
    "headers",
    "delivery_mode",
    "priority",
    "correlation_id",
    "reply_to",
    "expiration",
    "message_id",
    "timestamp",
    "type",
    "user_id",
    "app_id",
];

/// From the payload of a header frame.
pub fn body_size(header: &[u8]) -> Result<u64, WireError> {
    Ok(header.get(4..).unwrap_or_default().try_get_u64()?)
}

/// From the payload of a header frame.
pub fn properties(header: &[u8]) -> Result<Map, WireError> {
    let mut rest = header.get(12..).unwrap_or_default();
    let flags = rest.try_get_u16()?;
    let mut properties = Map::new();
    for (_, name) in PROPERTIES.into_iter().enumerate().filter(|(place, _)| flags & (0x8000 >> place) != 0) {
        let value = match name {
            "headers" => take_table(&mut rest, DEEPEST)?,
            "delivery_mode" | "priority" => rest.try_get_u8()?.into(),
            "timestamp" => rest.try_get_u64()?.into(),
            _ => take_short(&mut rest)?.into(),
        };
        properties.insert(name.to_owned(), value);
    }
    Ok(properties)
}

fn take_table(rest: &mut &[u8], depth: usize) -> Result<Value, WireError> {
    let mut fields = take_long(rest)?;
    let mut table = Map::new();
    while !fields.is_empty() {
        table.insert(take_short(&mut fields)?, take_field(&mut fields, depth)?);
    }
    Ok(table.into())
}

fn take_field(rest: &mut &[u8], depth: usize) -> Result<Value, WireError> {
    let depth = depth.checked_sub(1).ok_or(WireError::Malformed("a table is nested too deep"))?;
    Ok(match rest.try_get_u8()? {
        b'V' => Value::Null,
        b't' => (rest.try_get_u8()? != 0).into(),
        b'b' => rest.try_get_i8()?.into(),
        b'B' => rest.try_get_u8()?.into(),
        b's' | b'U' => rest.try_get_i16()?.into(),
        b'u' => rest.try_get_u16()?.into(),
        b'I' => rest.try_get_i32()?.into(),
        b'i' => rest.try_get_u32()?.into(),
        b'l' | b'L' => rest.try_get_i64()?.into(),
        b'T' => rest.try_get_u64()?.into(),
        b'f' => rest.try_get_f32()?.into(),
        b'd' => rest.try_get_f64()?.into(),
        b'D' => {
            let places = rest.try_get_u8()?;
            bigdecimal::BigDecimal::new(rest.try_get_i32()?.into(), places.into()).to_plain_string().into()
        }
        b'S' | b'x' => String::from_utf8_lossy(take_long(rest)?).into(),
        b'F' => take_table(rest, depth)?,
        b'A' => {
            let mut items = take_long(rest)?;
            std::iter::from_fn(|| (!items.is_empty()).then(|| take_field(&mut items, depth)))
                .collect::<Result<_, _>>()?
        }
        _ => return Err(WireError::Malformed("a table has a field of no known type")),
    })
}

pub fn encode(table: &Map) -> Result<Vec<u8>, WireError> {
    let mut fields = Vec::new();
    for (name, value) in table {
        fields.extend(short(name)?);
        fields.extend(encode_field(value)?);
    }
    Ok(long(&fields))
}

fn encode_field(value: &Value) -> Result<Vec<u8>, WireError> {
    let (kind, bytes) = match value {
        Value::Null => (b'V', Vec::new()),
        Value::Bool(flag) => (b't', vec![u8::from(*flag)]),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => (b'l', whole.to_be_bytes().into()),
            None => (b'd', number.as_f64().unwrap_or(f64::NAN).to_be_bytes().into()),
        },
        Value::String(text) => (b'S', long(text.as_bytes())),
        Value::Array(items) => (b'A', long(&items.iter().map(encode_field).collect::<Result<Vec<_>, _>>()?.concat())),
        Value::Object(table) => (b'F', encode(table)?),
    };
    Ok([vec![kind], bytes].concat())
}
