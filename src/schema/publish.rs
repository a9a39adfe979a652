//! Writes descriptors for the clients of server reflection. What `editions` lowered goes out as an edition again.

use prost::Message;
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{DescriptorProto, FieldDescriptorProto, FileDescriptorProto};
use prost_reflect::{EnumDescriptor, ExtensionDescriptor, FileDescriptor, Kind, MessageDescriptor};

use super::closed_enums;
use super::features::{
    CLOSED, DELIMITED, EDITION_2023, EXPANDED, EnumFeatures, EnumOptions, Features, FieldFeatures, FieldOptions,
    FileFeatures, IMPLICIT, LEGACY_REQUIRED,
};
use super::file::tag;

pub fn published(file: &FileDescriptor) -> Vec<u8> {
    if !needs_edition(file) {
        return file.encode_to_vec();
    }
    let bare = FileDescriptorProto {
        syntax: Some("editions".to_owned()),
        message_type: Vec::new(),
        enum_type: Vec::new(),
        extension: Vec::new(),
        ..file.file_descriptor_proto().clone()
    };
    // Encoded messages that follow each other read as one.
    let mut bytes = bare.encode_to_vec();
    bytes.extend(FileFeatures { edition: Some(EDITION_2023), ..FileFeatures::default() }.encode_to_vec());
    append(&mut bytes, tag::FILE_MESSAGE, file.messages().map(message));
    append(&mut bytes, tag::FILE_ENUM, file.enums().map(enumeration));
    append(&mut bytes, tag::FILE_EXTENSION, file.extensions().map(extension));
    bytes
}

/// Whether it is marked as proto3 and uses what proto3 lacks.
fn needs_edition(file: &FileDescriptor) -> bool {
    let exceeds = |field: &FieldDescriptorProto| match &field.extendee {
        Some(extended) => !extended.starts_with(".google.protobuf."),
        None => field.r#type() == Type::Group || field.proto3_optional() && field.oneof_index.is_none(),
    };
    let declared = file.file_descriptor_proto();
    if declared.syntax() != "proto3" {
        return false;
    }
    let mut messages: Vec<_> = file.messages().collect();
    while let Some(message) = messages.pop() {
        let DescriptorProto { field, extension, extension_range, .. } = message.descriptor_proto();
        if field.iter().chain(extension).any(exceeds)
            || !extension_range.is_empty()
            || message.child_enums().any(|names| closed_enums::is_closed(&names))
        {
            return true;
        }
        messages.extend(message.child_messages());
    }
    declared.extension.iter().any(exceeds) || file.enums().any(|names| closed_enums::is_closed(&names))
}

fn append(bytes: &mut Vec<u8>, tag: i32, parts: impl Iterator<Item = Vec<u8>>) {
    for part in parts {
        prost::encoding::bytes::encode(tag as u32, &part, bytes);
    }
}

fn message(linked: MessageDescriptor) -> Vec<u8> {
    let declared = linked.descriptor_proto();
    let bare = DescriptorProto {
        field: Vec::new(),
        nested_type: Vec::new(),
        enum_type: Vec::new(),
        extension: Vec::new(),
        ..declared.clone()
    };
    let mut bytes = bare.encode_to_vec();
    let fields = declared.field.iter().flat_map(|declared| linked.get_field_by_name(declared.name())).map(|own| {
        let is_implicit = !(own.supports_presence() || own.is_list() || own.is_map() || linked.is_map_entry());
        field(own.field_descriptor_proto(), &own.kind(), is_implicit)
    });
    append(&mut bytes, tag::MESSAGE_FIELD, fields);
    append(&mut bytes, tag::MESSAGE_NESTED, linked.child_messages().map(message));
    append(&mut bytes, tag::MESSAGE_ENUM, linked.child_enums().map(enumeration));
    append(&mut bytes, tag::MESSAGE_EXTENSION, linked.child_extensions().map(extension));
    bytes
}

fn extension(linked: ExtensionDescriptor) -> Vec<u8> {
    field(linked.field_descriptor_proto(), &linked.kind(), false)
}

fn field(lowered: &FieldDescriptorProto, kind: &Kind, is_implicit: bool) -> Vec<u8> {
    let mut bare = FieldDescriptorProto { options: None, proto3_optional: None, ..lowered.clone() };
    let mut features = Features { field_presence: is_implicit.then_some(IMPLICIT), ..Features::default() };
    if lowered.label() == Label::Required {
        bare.set_label(Label::Optional);
        features.field_presence = Some(LEGACY_REQUIRED);
    }
    if lowered.options.as_ref().is_some_and(|options| options.packed == Some(false)) {
        features.repeated_field_encoding = Some(EXPANDED);
    }
    if kind.as_enum().is_some() {
        bare.set_type(Type::Enum);
    } else if lowered.r#type() == Type::Group {
        bare.set_type(Type::Message);
        features.message_encoding = Some(DELIMITED);
    }
    let options = (features != Features::default()).then_some(FieldOptions { features });
    [bare.encode_to_vec(), FieldFeatures { options }.encode_to_vec()].concat()
}

fn enumeration(linked: EnumDescriptor) -> Vec<u8> {
    let features = Features { enum_type: Some(CLOSED), ..Features::default() };
    let options = closed_enums::is_closed(&linked).then_some(EnumOptions { features });
    [closed_enums::as_declared(&linked).encode_to_vec(), EnumFeatures { options }.encode_to_vec()].concat()
}
