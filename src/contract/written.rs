//! From the text of a parameter or a form to the JSON values that it can mean.

use super::shape::{ValueKind, ValueShape};
use crate::message::percent_decoded;
use crate::value::{self, Value};

/// Its texts are percent-encoded, so that a separator in the data can be told from a real one.
pub enum Written {
    /// One value, or a list of one.
    Text(String),
    /// One value, or the items or members between separators.
    Joined {
        text: String,
        separator: char,
        has_equals: bool,
    },
    List(Vec<Written>),
    Members(Vec<(String, Written)>),
    Json(Value),
}

/// What to prefer where the schema allows several kinds.
#[derive(Clone, Copy)]
struct Leaning {
    to_text: bool,
    to_several: bool,
}

/// For text that was not percent-encoded on the wire.
pub fn escaped(text: &str) -> String {
    text.replace('%', "%25")
}

impl Written {
    pub fn one_or_list(mut items: Vec<Self>) -> Self {
        if items.len() == 1 { items.remove(0) } else { Self::List(items) }
    }

    pub fn readings(&self, shape: &ValueShape) -> Vec<Value> {
        let mut readings = Vec::new();
        for (to_text, to_several) in [(false, false), (true, false), (false, true), (true, true)] {
            let reading = self.read(shape, Leaning { to_text, to_several });
            if !readings.contains(&reading) {
                readings.push(reading);
            }
        }
        readings
    }

    fn read(&self, shape: &ValueShape, leaning: Leaning) -> Value {
        let is_several = |kind| shape.has(kind) && (leaning.to_several || !shape.has_scalar());
        let list = |items: &[Self]| {
            items.iter().enumerate().map(|(place, item)| item.read_item(&shape.item(place), leaning)).collect()
        };
        match self {
            Self::Json(json) if is_several(ValueKind::List) && !json.is_array() => Value::Array(vec![json.clone()]),
            Self::Json(json) => json.clone(),
            Self::List(items) => list(items),
            Self::Members(members) => {
                Value::from_iter(members.iter().map(|(name, member)| (name, member.read(&shape.member(name), leaning))))
            }
            Self::Text(_) if is_several(ValueKind::List) => list(std::slice::from_ref(self)),
            Self::Joined { text, separator, .. } if is_several(ValueKind::List) => {
                list(&pieces(text, *separator).into_iter().map(Self::Text).collect::<Vec<_>>())
            }
            Self::Joined { text, separator, has_equals }
                if is_several(ValueKind::Object)
                    && let Some(members) = members(&pieces(text, *separator), *has_equals) =>
            {
                Self::Members(members).read(shape, leaning)
            }
            Self::Text(text) | Self::Joined { text, .. } => scalar(&percent_decoded(text), shape, leaning),
        }
    }

    fn read_item(&self, shape: &ValueShape, leaning: Leaning) -> Value {
        match (self, shape.inner_separator()) {
            // A schema that is its own item would be wrapped without end, so only a separator makes an inner list.
            (Self::Text(text), Some(separator)) => {
                let read = |(place, piece): (usize, &String)| {
                    let (item, inner) = (Self::Text(piece.clone()), shape.item(place));
                    if piece == text {
                        scalar(&percent_decoded(piece), &inner, leaning)
                    } else {
                        item.read_item(&inner, leaning)
                    }
                };
                pieces(text, separator).iter().enumerate().map(read).collect()
            }
            (Self::Text(text), None) => scalar(&percent_decoded(text), shape, leaning),
            _ => self.read(shape, leaning),
        }
    }
}

/// Many clients encode the separators too, so encoded ones count where there is no plain one.
fn pieces(text: &str, separator: char) -> Vec<String> {
    match text {
        "" => Vec::new(),
        _ if text.contains(separator) => text.split(separator).map(str::to_owned).collect(),
        _ => percent_decoded(text).split(separator).map(escaped).collect(),
    }
}

/// From `a,1,b,2`, or with `has_equals` from `a=1,b=2`.
fn members(texts: &[String], has_equals: bool) -> Option<Vec<(String, Written)>> {
    let member = |name: &str, text: &str| (percent_decoded(name).into_owned(), Written::Text(text.to_owned()));
    if has_equals {
        let split = |text: &String| {
            let pair = text.split_once('=').or_else(|| text.split_once("%3D"));
            pair.map(|(name, text)| member(name, text))
        };
        texts.iter().map(split).collect()
    } else {
        texts.chunks(2).map(|pair| Some(member(pair.first()?, pair.get(1)?))).collect()
    }
}

fn scalar(text: &str, shape: &ValueShape, leaning: Leaning) -> Value {
    let allows = |kind| shape.has(kind) || shape.is_open();
    let typed = match text {
        _ if leaning.to_text && allows(ValueKind::Text) => None,
        "" => shape.has(ValueKind::Null).then_some(Value::Null),
        _ if text.eq_ignore_ascii_case("true") => allows(ValueKind::Boolean).then_some(true.into()),
        _ if text.eq_ignore_ascii_case("false") => allows(ValueKind::Boolean).then_some(false.into()),
        _ if allows(ValueKind::Number) => value::number_in(text).map(Value::Number),
        _ => None,
    };
    typed.unwrap_or_else(|| text.into())
}
