//! PostgreSQL's values as JSON, from their text and from their binary form.

use std::str::FromStr;

use bigdecimal::BigDecimal;
use bytes::Buf;
use itertools::Itertools;
use jiff::civil::{DateTime, Time, date};
use jiff::{SignedDuration, Span, Timestamp};

use super::wire::take_value;
use crate::value::{self, Value};

/// The first of the ids that users' own types get.
const FIRST_OWN_TYPE: u32 = 16384;
const MOST_DIMENSIONS: usize = 6;
const EPOCH: DateTime = date(2000, 1, 1).at(0, 0, 0, 0);

#[derive(Clone, Copy, PartialEq)]
pub enum SqlType {
    Bool,
    Bytes,
    Integer,
    Float,
    Numeric,
    Text,
    Json,
    Jsonb,
    Uuid,
    Date,
    Time,
    LocalTimestamp,
    Timestamp,
    Interval,
    Address,
    /// An enum, or another of the user's.
    Own,
    Unstated,
    Other,
}

/// Each with its id, and that of an array of it.
const TYPES: [(SqlType, u32, u32); 24] = [
    (SqlType::Bool, 16, 1000),
    (SqlType::Bytes, 17, 1001),
    (SqlType::Text, 18, 1002),
    (SqlType::Text, 19, 1003),
    (SqlType::Integer, 20, 1016),
    (SqlType::Integer, 21, 1005),
    (SqlType::Integer, 23, 1007),
    (SqlType::Text, 25, 1009),
    (SqlType::Integer, 26, 1028),
    (SqlType::Json, 114, 199),
    (SqlType::Text, 142, 143),
    (SqlType::Float, 700, 1021),
    (SqlType::Float, 701, 1022),
    (SqlType::Address, 869, 1041),
    (SqlType::Text, 1042, 1014),
    (SqlType::Text, 1043, 1015),
    (SqlType::Date, 1082, 1182),
    (SqlType::Time, 1083, 1183),
    (SqlType::LocalTimestamp, 1114, 1115),
    (SqlType::Timestamp, 1184, 1185),
    (SqlType::Interval, 1186, 1187),
    (SqlType::Numeric, 1700, 1231),
    (SqlType::Uuid, 2950, 2951),
    (SqlType::Jsonb, 3802, 3807),
];

impl SqlType {
    /// With whether `id` is that of an array of it.
    pub fn of(id: u32) -> (Self, bool) {
        match TYPES.iter().find(|(_, plain, array)| id == *plain || id == *array) {
            Some(&(known, _, array)) => (known, id == array),
            None if matches!(id, 0 | 705) => (Self::Unstated, false),
            None => (if id >= FIRST_OWN_TYPE { Self::Own } else { Self::Other }, false),
        }
    }

    /// Whether a text of it stays a text only because we know no better.
    pub fn is_unknown(self) -> bool {
        matches!(self, Self::Own | Self::Unstated | Self::Other)
    }

    fn read_text(self, text: &str) -> Value {
        let typed = match self {
            Self::Bool => match &*text.to_ascii_lowercase() {
                "t" | "true" | "1" => Some(true.into()),
                "f" | "false" | "0" => Some(false.into()),
                _ => None,
            },
            Self::Integer | Self::Float | Self::Numeric => value::number_in(text.trim()).map(Value::Number),
            Self::Json | Self::Jsonb => serde_json::from_str(text).ok(),
            Self::Uuid => respelt::<uuid::Uuid>(text),
            Self::Timestamp => respelt::<Timestamp>(text),
            Self::LocalTimestamp => respelt::<DateTime>(text),
            _ => None,
        };
        typed.unwrap_or_else(|| text.into())
    }

    fn read_binary(self, mut bytes: &[u8]) -> Option<Value> {
        let since_epoch = |micros| EPOCH.checked_add(SignedDuration::from_micros(micros)).ok();
        let text = match (self, bytes.len()) {
            (Self::Bool, 1) => return Some((bytes[0] != 0).into()),
            (Self::Integer, length @ (2 | 4 | 8)) => return Some(bytes.get_int(length).into()),
            (Self::Float, 4) => bytes.get_f32().to_string(),
            (Self::Float, 8) => bytes.get_f64().to_string(),
            (Self::Numeric, _) => numeric(bytes)?,
            (Self::Text | Self::Json, _) => String::from_utf8_lossy(bytes).into_owned(),
            (Self::Jsonb, _) => String::from_utf8_lossy(bytes.strip_prefix(&[1])?).into_owned(),
            (Self::Own, _) => str::from_utf8(bytes).ok().filter(|text| !text.contains(char::is_control))?.to_owned(),
            (Self::Bytes | Self::Unstated, _) => format!(r"\x{}", hex::encode(bytes)),
            (Self::Uuid, _) => uuid::Uuid::from_slice(bytes).ok()?.to_string(),
            (Self::Date, 4) => since_epoch(i64::from(bytes.get_i32()).checked_mul(86_400_000_000)?)?.date().to_string(),
            (Self::Time, 8) => Time::MIN.checked_add(SignedDuration::from_micros(bytes.get_i64())).ok()?.to_string(),
            (Self::LocalTimestamp, 8) => since_epoch(bytes.get_i64())?.to_string(),
            (Self::Timestamp, 8) => format!("{}Z", since_epoch(bytes.get_i64())?),
            (Self::Interval, 16) => {
                let time = Span::new().try_microseconds(bytes.get_i64()).ok()?;
                time.try_days(bytes.get_i32()).ok()?.try_months(bytes.get_i32()).ok()?.to_string()
            }
            (Self::Address, _) => {
                let network = postgres_protocol::types::inet_from_sql(bytes).ok()?;
                let is_one_host = network.netmask() == if network.addr().is_ipv4() { 32 } else { 128 };
                if is_one_host {
                    network.addr().to_string()
                } else {
                    format!("{}/{}", network.addr(), network.netmask())
                }
            }
            _ => return None,
        };
        Some(self.read_text(&text))
    }
}

pub fn from_text(type_id: u32, bytes: &[u8]) -> Value {
    let text = String::from_utf8_lossy(bytes);
    match SqlType::of(type_id) {
        (item, true) => take_array(&mut &*text, item, MOST_DIMENSIONS).unwrap_or_else(|| text.into()),
        (plain, false) => plain.read_text(&text),
    }
}

/// `None` for a type whose binary form is not known.
pub fn from_binary(type_id: u32, bytes: &[u8]) -> Option<Value> {
    match SqlType::of(type_id) {
        (item, true) => binary_array(bytes, item),
        (plain, false) => plain.read_binary(bytes),
    }
}

/// As the text of a parameter. `None` for null.
pub fn to_text(type_id: u32, value: &Value) -> Option<String> {
    let takes_json = matches!(SqlType::of(type_id), (SqlType::Json | SqlType::Jsonb, false));
    match value {
        Value::Null => None,
        Value::Array(_) if !takes_json => Some(array_item(value)),
        other => Some(value::text(other).into_owned()),
    }
}

fn array_item(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::Array(items) => format!("{{{}}}", items.iter().map(array_item).join(",")),
        other => format!("\"{}\"", value::text(other).replace('\\', r"\\").replace('"', "\\\"")),
    }
}

fn respelt<T: FromStr + ToString>(text: &str) -> Option<Value> {
    text.parse::<T>().ok().map(|parsed| parsed.to_string().into())
}

/// Its digits are in base 10,000.
fn numeric(mut bytes: &[u8]) -> Option<String> {
    let count = i64::from(bytes.try_get_u16().ok()?);
    let weight = i64::from(bytes.try_get_i16().ok()?);
    let sign = match bytes.try_get_u16().ok()? {
        0 => "",
        0x4000 => "-",
        0xC000 => return Some("NaN".to_owned()),
        _ => return None,
    };
    let scale = bytes.try_get_u16().ok()?;
    let digits: Option<String> = (0..count).map(|_| Some(format!("{:04}", bytes.try_get_u16().ok()?))).collect();
    let number = BigDecimal::from_str(&format!("{sign}0{}e{}", digits?, 4 * (weight + 1 - count))).ok()?;
    Some(number.with_scale(scale.into()).to_plain_string())
}

fn take_array(rest: &mut &str, item: SqlType, dimensions: usize) -> Option<Value> {
    *rest = rest.strip_prefix('{')?;
    let mut items = Vec::new();
    while !rest.starts_with('}') {
        items.push(match rest.chars().next()? {
            '{' => take_array(rest, item, dimensions.checked_sub(1)?)?,
            '"' => item.read_text(&take_quoted(rest)?),
            _ => {
                let (text, after) = rest.split_at(rest.find([',', '}'])?);
                *rest = after;
                if text.eq_ignore_ascii_case("NULL") { Value::Null } else { item.read_text(text) }
            }
        });
        *rest = rest.strip_prefix(',').unwrap_or(rest);
    }
    *rest = &rest[1..];
    Some(items.into())
}

fn take_quoted(rest: &mut &str) -> Option<String> {
    let mut letters = rest[1..].chars();
    let mut text = String::new();
    loop {
        match letters.next()? {
            '"' => break,
            '\\' => text.push(letters.next()?),
            letter => text.push(letter),
        }
    }
    *rest = letters.as_str();
    Some(text)
}

fn binary_array(mut bytes: &[u8], item: SqlType) -> Option<Value> {
    let dimensions = usize::try_from(bytes.try_get_i32().ok()?).ok().filter(|count| *count <= MOST_DIMENSIONS)?;
    // Whether it has nulls, and the type of its items.
    bytes.split_off(..8)?;
    let mut lengths = Vec::new();
    for _ in 0..dimensions {
        lengths.push(bytes.try_get_u32().ok()?);
        bytes.split_off(..4)?;
    }
    if lengths.is_empty() || lengths.contains(&0) {
        Some(Value::Array(Vec::new()))
    } else {
        take_items(&mut bytes, &lengths, item)
    }
}

fn take_items(bytes: &mut &[u8], lengths: &[u32], item: SqlType) -> Option<Value> {
    match lengths.split_first() {
        Some((length, inner)) => (0..*length).map(|_| take_items(bytes, inner, item)).collect(),
        None => take_value(bytes).ok()?.map_or(Some(Value::Null), |one| item.read_binary(one)),
    }
}
