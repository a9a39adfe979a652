//! Puts the fields of a URL-encoded or multipart form together as the object that its schema describes.

use std::collections::HashSet;

use itertools::Itertools;

use super::operation::Encoding;
use super::shape::{ValueKind, ValueShape};
use super::style::{Misspelt, NamedTexts, ParameterStyle, repeated};
use super::written::Written;
use crate::message::{essence, is_json, percent_decoded};

pub struct Form {
    pub pairs: NamedTexts,
    /// The names of the parts that say they are JSON.
    pub json_parts: HashSet<String>,
}

impl Form {
    /// An error comes with the name of its field.
    pub fn object(&self, shape: &ValueShape, encodings: &[Encoding]) -> Result<Written, (String, Misspelt)> {
        let encoding_of = |name: &str| encodings.iter().find(|encoding| encoding.name == name);
        let mut members = Vec::new();
        let mut claimed = HashSet::new();
        for name in shape.names().chain(encodings.iter().map(|encoding| encoding.name.as_str())).unique() {
            let (member, encoding) = (shape.member(name), encoding_of(name));
            let stated = encoding.and_then(|encoding| encoding.style);
            let found = match self.pairs.get(name) {
                Some(texts) if stated.is_none() => {
                    claimed.insert(name);
                    self.by_content(name, texts, &member, encoding).map(Some)
                }
                _ => {
                    let style = stated.unwrap_or(ParameterStyle::Exploded);
                    let takes_spare = stated == Some(ParameterStyle::Exploded)
                        && member.has(ValueKind::Object)
                        && member.is_free_form();
                    let is_own = |key: &str| {
                        key == name
                            || !shape.declares(key)
                                && (takes_spare && !key.contains('[') || style.claims(name, &member, key))
                    };
                    claimed.extend(self.pairs.keys().map(String::as_str).filter(|key| is_own(key)));
                    let own = self.pairs.iter().filter(|(key, _)| is_own(key));
                    let own = own.map(|(key, texts)| (key.clone(), texts.clone())).collect();
                    style.find(name, &member, &own, &|_| true)
                }
            };
            let found = found.map_err(|cause| (name.to_owned(), cause))?;
            members.extend(found.map(|written| (name.to_owned(), written)));
        }
        for (name, texts) in self.pairs.iter().filter(|(name, _)| !claimed.contains(name.as_str())) {
            let written = self.by_content(name, texts, &shape.member(name), None);
            members.push((name.clone(), written.map_err(|cause| (name.clone(), cause))?));
        }
        Ok(Written::Members(members))
    }

    /// Without a style, an object is JSON, and so is what the document or the part calls so.
    fn by_content(
        &self,
        name: &str,
        texts: &[String],
        shape: &ValueShape,
        encoding: Option<&Encoding>,
    ) -> Result<Written, Misspelt> {
        let item = shape.item(0);
        let one = if shape.has(ValueKind::List) { &item } else { shape };
        let ranges = encoding.map_or(&[][..], |encoding| &encoding.ranges);
        let is_declared = !ranges.is_empty() && ranges.iter().all(|range| is_json(&essence(range)));
        let is_called_json = is_declared || self.json_parts.contains(name);
        if one.is_file() || !(is_called_json || one.has(ValueKind::Object)) {
            return Ok(repeated(texts));
        }
        let may_be_text = one.is_open() || one.has(ValueKind::Text) || !is_called_json && one.has_scalar();
        let read = |text: &String| match serde_json::from_str::<crate::value::Value>(&percent_decoded(text)) {
            Ok(json) if is_called_json || json.is_object() || json.is_array() => Ok(Written::Json(json)),
            Err(cause) if is_declared || !may_be_text => Err(Misspelt::Json(cause)),
            _ => Ok(Written::Text(text.clone())),
        };
        Ok(Written::one_or_list(texts.iter().map(read).try_collect()?))
    }
}
