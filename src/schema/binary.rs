//! Reads descriptors as protoc, Buf and server reflection give them.

use prost::{DecodeError, Message};
use prost_reflect::DescriptorPool;
use prost_reflect::prost_types::FileDescriptorProto;

use super::features::{EnumFeatures, FieldFeatures, FileFeatures, MessageFeatures};
use super::file::{ProtoFile, path_below, tag};
use super::link::link_files;
use crate::source::Diagnostic;

#[derive(Message)]
struct EncodedSet {
    #[prost(bytes = "vec", repeated, tag = "1")]
    files: Vec<Vec<u8>>,
}

/// Reads a binary `FileDescriptorSet`.
pub fn decode_set(bytes: &[u8]) -> Result<DescriptorPool, Diagnostic> {
    let files = EncodedSet::decode(bytes).and_then(|set| set.files.iter().map(|file| decode_file(file)).collect());
    link_files(files.map_err(|cause| Diagnostic::error(format!("this is not a protobuf descriptor set: {cause}")))?)
}

pub fn decode_file(bytes: &[u8]) -> Result<ProtoFile, DecodeError> {
    let mut file = ProtoFile::from(FileDescriptorProto::decode(bytes)?);
    if file.descriptor.syntax() == "editions" {
        let found = FileFeatures::decode(bytes)?;
        file.edition = Some(found.edition.unwrap_or_default());
        file.features.extend(found.options.map(|options| (Vec::new(), options.features)));
        file.note_messages(&[], tag::FILE_MESSAGE, found.messages);
        file.note_enums(&[], tag::FILE_ENUM, found.enums);
        file.note_fields(&[], tag::FILE_EXTENSION, found.extensions);
    }
    Ok(file)
}

impl ProtoFile {
    fn note_messages(&mut self, parent: &[i32], tag: i32, messages: Vec<MessageFeatures>) {
        for (index, message) in messages.into_iter().enumerate() {
            let path = path_below(parent, tag, index);
            self.note_fields(&path, tag::MESSAGE_FIELD, message.fields);
            self.note_fields(&path, tag::MESSAGE_EXTENSION, message.extensions);
            self.note_enums(&path, tag::MESSAGE_ENUM, message.enums);
            self.note_messages(&path, tag::MESSAGE_NESTED, message.nested);
            self.features.extend(message.options.map(|options| (path, options.features)));
        }
    }

    fn note_fields(&mut self, parent: &[i32], tag: i32, fields: Vec<FieldFeatures>) {
        for (index, field) in fields.into_iter().enumerate() {
            self.features.extend(field.options.map(|options| (path_below(parent, tag, index), options.features)));
        }
    }

    fn note_enums(&mut self, parent: &[i32], tag: i32, enums: Vec<EnumFeatures>) {
        for (index, names) in enums.into_iter().enumerate() {
            self.features.extend(names.options.map(|options| (path_below(parent, tag, index), options.features)));
        }
    }
}
