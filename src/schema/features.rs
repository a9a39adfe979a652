//! The features of editions that bear on a message's bytes or its JSON, and where a binary descriptor keeps them.

use prost::Message;

pub const EDITION_2023: i32 = 1000;
pub const EDITIONS: [(&str, i32); 2] = [("2023", EDITION_2023), ("2024", 1001)];

pub const EXPLICIT: i32 = 1;
pub const IMPLICIT: i32 = 2;
pub const LEGACY_REQUIRED: i32 = 3;
pub const OPEN: i32 = 1;
pub const CLOSED: i32 = 2;
pub const PACKED: i32 = 1;
pub const EXPANDED: i32 = 2;
pub const LENGTH_PREFIXED: i32 = 1;
pub const DELIMITED: i32 = 2;

/// With none set, both editions have explicit presence, open enums, packed lists and length-prefixed messages.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Features {
    #[prost(int32, optional, tag = "1")]
    pub field_presence: Option<i32>,
    #[prost(int32, optional, tag = "2")]
    pub enum_type: Option<i32>,
    #[prost(int32, optional, tag = "3")]
    pub repeated_field_encoding: Option<i32>,
    #[prost(int32, optional, tag = "5")]
    pub message_encoding: Option<i32>,
}

impl Features {
    pub fn inheriting(self, outer: Self) -> Self {
        Self {
            field_presence: self.field_presence.or(outer.field_presence),
            enum_type: self.enum_type.or(outer.enum_type),
            repeated_field_encoding: self.repeated_field_encoding.or(outer.repeated_field_encoding),
            message_encoding: self.message_encoding.or(outer.message_encoding),
        }
    }
}

/// The parts of a `FileDescriptorProto` that prost's type passes over. The types below do the same for its parts.
#[derive(Message)]
pub struct FileFeatures {
    #[prost(message, repeated, tag = "4")]
    pub messages: Vec<MessageFeatures>,
    #[prost(message, repeated, tag = "5")]
    pub enums: Vec<EnumFeatures>,
    #[prost(message, repeated, tag = "7")]
    pub extensions: Vec<FieldFeatures>,
    #[prost(message, optional, tag = "8")]
    pub options: Option<FileOptions>,
    #[prost(int32, optional, tag = "14")]
    pub edition: Option<i32>,
}

#[derive(Message)]
pub struct MessageFeatures {
    #[prost(message, repeated, tag = "2")]
    pub fields: Vec<FieldFeatures>,
    #[prost(message, repeated, tag = "3")]
    pub nested: Vec<MessageFeatures>,
    #[prost(message, repeated, tag = "4")]
    pub enums: Vec<EnumFeatures>,
    #[prost(message, repeated, tag = "6")]
    pub extensions: Vec<FieldFeatures>,
    #[prost(message, optional, tag = "7")]
    pub options: Option<MessageOptions>,
}

#[derive(Message)]
pub struct FieldFeatures {
    #[prost(message, optional, tag = "8")]
    pub options: Option<FieldOptions>,
}

#[derive(Message)]
pub struct EnumFeatures {
    #[prost(message, optional, tag = "3")]
    pub options: Option<EnumOptions>,
}

#[derive(Message)]
pub struct FileOptions {
    #[prost(message, required, tag = "50")]
    pub features: Features,
}

#[derive(Message)]
pub struct MessageOptions {
    #[prost(message, required, tag = "12")]
    pub features: Features,
}

#[derive(Message)]
pub struct FieldOptions {
    #[prost(message, required, tag = "21")]
    pub features: Features,
}

#[derive(Message)]
pub struct EnumOptions {
    #[prost(message, required, tag = "7")]
    pub features: Features,
}
