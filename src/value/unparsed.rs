//! JSON that stays text, since a built value can take fifty times the room.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, RandomState};

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Path, Segment, Value};

/// A value of up to this many bytes is built.
const SMALL: usize = 64 << 10;
const ITEMS_IN_PREVIEW: usize = 5;

/// The text of one valid JSON value, with no space around it.
#[derive(Clone, Copy)]
pub struct UnparsedJson<'a>(&'a str);

impl<'a> UnparsedJson<'a> {
    /// `None` unless `bytes` are a valid array or object that is too large to build without need.
    pub fn if_large(bytes: &'a [u8]) -> Option<Self> {
        let raw: &RawValue = serde_json::from_slice(Some(bytes).filter(|bytes| bytes.len() > SMALL)?).ok()?;
        Some(Self(raw.get())).filter(|json| json.is_large())
    }

    pub fn is_large(self) -> bool {
        self.0.len() > SMALL && self.0.starts_with(['[', '{'])
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// `None` for what the grammar allows and a value cannot hold, such as half a character.
    pub fn parse(self) -> Option<Value> {
        serde_json::from_str(self.0).ok()
    }

    /// Shows `visit` each item of an array, or each member of an object with its key, until it gives `None`.
    pub fn try_for_each(self, visit: impl FnMut(&str, Self) -> Option<()>) -> Option<()> {
        let mut parser = serde_json::Deserializer::from_str(self.0);
        if self.is_array() { parser.deserialize_seq(Parts(visit)) } else { parser.deserialize_map(Parts(visit)) }.ok()
    }

    /// Of an array.
    pub fn item_count(self) -> Option<usize> {
        let mut count = 0;
        self.try_for_each(|_, _| {
            count += 1;
            Some(())
        })?;
        Some(count)
    }

    /// Of an object. A key that is there twice counts once.
    pub fn key_count(self) -> Option<usize> {
        // Two hashes tell keys apart as surely as the keys do, in less room.
        let (first, second) = (RandomState::new(), RandomState::new());
        let mut hashes = Vec::new();
        self.try_for_each(|key, _| {
            hashes.push((first.hash_one(key), second.hash_one(key)));
            Some(())
        })?;
        hashes.sort_unstable();
        hashes.dedup();
        Some(hashes.len())
    }

    /// As [`Path::find`], but `None` also for an array's `length`.
    pub fn find(self, Path(segments): &Path) -> Option<Self> {
        segments.iter().try_fold(self, |json, segment| match (segment, json.is_array()) {
            (Segment::Key(key) | Segment::Word(key), false) => json.last_part(|_, other| other == key),
            (Segment::Word(word), true) => json.item(word.parse().ok()?),
            (Segment::Index(index @ 0..), true) => json.item(*index),
            (Segment::Index(from_end), true) => json.item(json.item_count()? as i64 + from_end),
            _ => None,
        })
    }

    /// As [`Path::find`], and builds only what it finds.
    pub fn value_at(self, path: &Path) -> Option<Value> {
        if let Some(found) = self.find(path) {
            return found.parse();
        }
        let (Segment::Word(last), way) = path.0.split_last()? else { return None };
        let list = self.find(&Path(way.to_vec())).filter(|list| last == "length" && list.is_array())?;
        list.item_count().map(Value::from)
    }

    fn item(self, wanted: i64) -> Option<Self> {
        self.last_part(|index, _| index == wanted)
    }

    /// Of a key that is there twice, the last counts.
    fn last_part(self, is_wanted: impl Fn(i64, &str) -> bool) -> Option<Self> {
        let (mut index, mut found) = (0, None);
        self.try_for_each(|key, part| {
            found = Some(part).filter(|_| is_wanted(index, key)).or(found);
            index += 1;
            Some(())
        })?;
        found
    }

    /// A value of the same type, with the first few of its small parts.
    pub fn preview(self) -> Value {
        let mut parts = Vec::new();
        self.try_for_each(|key, part| {
            parts.push((key.to_owned(), Some(part).filter(|part| !part.is_large())?.parse()?));
            (parts.len() < ITEMS_IN_PREVIEW).then_some(())
        });
        if self.is_array() { parts.into_iter().map(|(_, item)| item).collect() } else { parts.into_iter().collect() }
    }
}

struct Parts<F>(F);

#[derive(serde::Deserialize)]
pub(super) struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'de, F: FnMut(&str, UnparsedJson<'de>) -> Option<()>> Parts<F> {
    fn show<E: serde::de::Error>(&mut self, key: &str, part: &'de RawValue) -> Result<(), E> {
        self.0(key, UnparsedJson(part.get())).ok_or_else(|| E::custom("stopped"))
    }
}

impl<'de, F: FnMut(&str, UnparsedJson<'de>) -> Option<()>> Visitor<'de> for Parts<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.show("", item)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((Key(key), member)) = members.next_entry()? {
            self.show(&key, member)?;
        }
        Ok(())
    }
}
