use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::unparsed::Key;
use super::{Map, Value};

/// An object with only the members that `keys` names. The others must be valid JSON, but are not built.
///
/// `None` for anything but a valid object.
pub fn members_in(json: &[u8], keys: &[&str]) -> Option<Value> {
    let mut parser = serde_json::Deserializer::from_str(str::from_utf8(json).ok()?);
    let members = parser.deserialize_map(Wanted(keys)).ok()?;
    parser.end().ok().map(|()| members.into())
}

struct Wanted<'a>(&'a [&'a str]);

impl<'de> Visitor<'de> for Wanted<'_> {
    type Value = Map;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Map, A::Error> {
        let mut kept = Map::new();
        while let Some(Key(key)) = members.next_key()? {
            if self.0.contains(&&*key) {
                kept.insert(key.into_owned(), members.next_value()?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(kept)
    }
}
