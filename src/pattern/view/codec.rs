//! How a protocol puts values into the bytes of a message. Patterns see nothing else of a protocol.

use std::borrow::Cow;
use std::fmt::Debug;

use bytes::Bytes;

use super::{Fields, View};
use crate::message::Unreadable;
use crate::schema::Spelling;
use crate::value::Value;

/// For one side of one kind of call.
pub trait Codec: Debug + Send + Sync {
    /// The content, with the protocol's framing and compression undone.
    fn bytes(&self, message: &View) -> Result<Bytes, Unreadable>;

    fn text<'v>(&self, message: &'v View) -> Result<Cow<'v, str>, Unreadable>;

    fn value(&self, message: &View, spelling: Spelling) -> Result<Value, Unreadable>;

    /// The content as a fixture would spell it.
    fn spell(&self, message: &View) -> Result<Spelt, Unreadable>;

    /// Whether a schema gives the names. They are then checked before the run, and have two spellings.
    fn has_schema(&self) -> bool {
        false
    }

    /// Whether the content is a list of messages.
    fn is_stream(&self) -> bool {
        false
    }

    fn messages(&self, _: &View, _: Spelling) -> Result<Value, Unreadable> {
        Err(Unreadable::Malformed("this is not a stream of messages".to_owned()))
    }

    fn fields(&self) -> Option<&dyn Fields> {
        None
    }

    fn details(&self, _: &View, _: Spelling) -> Option<Value> {
        None
    }
}

pub struct Spelt {
    /// Under the keys of a fixture.
    pub members: Vec<(&'static str, Value)>,
    /// Whether those keys say all that the media type does.
    pub implies_type: bool,
    /// How many of the headers are not trailers.
    pub leading_headers: usize,
}
