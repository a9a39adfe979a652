//! Messages that have named parts in the place of a path and a body, such as `sql` and `params`.

use std::fmt::Debug;

use super::View;
use crate::message::Unreadable;
use crate::value::Value;

pub const REQUEST_FIELDS: [&str; 9] =
    ["sql", "params", "committed", "error", "redis", "mail", "publish", "settled", "properties"];
pub const RESPONSE_FIELDS: [&str; 3] = ["rows", "affected", "value"];

pub trait Fields: Debug + Send + Sync {
    /// Those that such a message can have.
    fn names(&self) -> &'static [&'static str];

    fn get(&self, name: &str, message: &View) -> Result<Option<Value>, Unreadable>;

    /// The message in one line.
    fn title(&self, message: &View) -> String;

    /// Whether its body is content beside the fields, and not just their bytes.
    fn has_content(&self) -> bool {
        false
    }

    /// Other ways to write the field that mean the same.
    fn respellings(&self, _name: &str) -> &[Value] {
        &[]
    }

    /// The places of a list's items that came as text of no stated type.
    fn untyped_items(&self, _name: &str) -> Vec<usize> {
        Vec::new()
    }
}

impl View<'_> {
    /// Those that can be read.
    pub fn field_values(&self) -> impl Iterator<Item = (&'static str, Value)> {
        self.codec.fields().into_iter().flat_map(move |fields| {
            fields.names().iter().filter_map(move |name| Some((*name, fields.get(name, self).ok()??)))
        })
    }
}
