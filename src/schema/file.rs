//! One file's descriptor before it is linked, and a walk over what it declares.

use std::collections::HashMap;

use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto, ServiceDescriptorProto,
};

use super::features::Features;

/// The field numbers of `descriptor.proto`, of which the path to a declaration is made.
pub mod tag {
    pub const FILE_IMPORT: i32 = 3;
    pub const FILE_MESSAGE: i32 = 4;
    pub const FILE_ENUM: i32 = 5;
    pub const FILE_SERVICE: i32 = 6;
    pub const FILE_EXTENSION: i32 = 7;
    pub const MESSAGE_FIELD: i32 = 2;
    pub const MESSAGE_NESTED: i32 = 3;
    pub const MESSAGE_ENUM: i32 = 4;
    pub const MESSAGE_EXTENSION: i32 = 6;
}

#[derive(Default)]
pub struct ProtoFile {
    pub(super) descriptor: FileDescriptorProto,
    /// Its number in `descriptor.proto`. A proto2 or proto3 file has none.
    pub(super) edition: Option<i32>,
    /// What each declaration sets itself, by its path. The descriptor's type has no place for them.
    pub(super) features: HashMap<Vec<i32>, Features>,
}

pub enum Declaration<'a> {
    Message(&'a mut DescriptorProto),
    /// Or an extension.
    Field(&'a mut FieldDescriptorProto),
    Enum(&'a mut EnumDescriptorProto),
    Service(&'a mut ServiceDescriptorProto),
}

/// What is wrong with the declaration at `path`.
pub struct Flaw {
    pub message: String,
    pub path: Vec<i32>,
}

impl Flaw {
    pub fn at(path: &[i32], message: impl Into<String>) -> Self {
        Self { message: message.into(), path: path.to_vec() }
    }
}

impl ProtoFile {
    pub fn name(&self) -> &str {
        self.descriptor.name()
    }

    pub fn imports(&self) -> &[String] {
        &self.descriptor.dependency
    }

    /// The full names of its messages that have room for extensions. Those of options are never sent.
    pub fn extendable_messages(&self) -> Vec<String> {
        let package = self.descriptor.package();
        let mut found = Vec::new();
        let mut scopes = vec![(package.to_owned(), &self.descriptor.message_type)];
        while let Some((scope, messages)) = scopes.pop().filter(|_| package != "google.protobuf") {
            for message in messages {
                let name = format!("{scope}.{}", message.name()).trim_start_matches('.').to_owned();
                if !message.extension_range.is_empty() {
                    found.push(name.clone());
                }
                scopes.push((name, &message.nested_type));
            }
        }
        found
    }
}

impl From<FileDescriptorProto> for ProtoFile {
    fn from(descriptor: FileDescriptorProto) -> Self {
        Self { descriptor, ..Self::default() }
    }
}

pub fn path_below(parent: &[i32], tag: i32, index: usize) -> Vec<i32> {
    [parent, &[tag, index as i32]].concat()
}

type Visit<'a> = &'a mut dyn FnMut(Declaration, &[i32]) -> Result<(), Flaw>;

/// Visits a message before what it holds.
pub fn walk(file: &mut FileDescriptorProto, visit: Visit) -> Result<(), Flaw> {
    for (index, message) in file.message_type.iter_mut().enumerate() {
        walk_message(message, &path_below(&[], tag::FILE_MESSAGE, index), visit)?;
    }
    for (index, names) in file.enum_type.iter_mut().enumerate() {
        visit(Declaration::Enum(names), &path_below(&[], tag::FILE_ENUM, index))?;
    }
    for (index, extension) in file.extension.iter_mut().enumerate() {
        visit(Declaration::Field(extension), &path_below(&[], tag::FILE_EXTENSION, index))?;
    }
    for (index, service) in file.service.iter_mut().enumerate() {
        visit(Declaration::Service(service), &path_below(&[], tag::FILE_SERVICE, index))?;
    }
    Ok(())
}

fn walk_message(message: &mut DescriptorProto, path: &[i32], visit: Visit) -> Result<(), Flaw> {
    visit(Declaration::Message(message), path)?;
    for (tag, fields) in [(tag::MESSAGE_FIELD, &mut message.field), (tag::MESSAGE_EXTENSION, &mut message.extension)] {
        for (index, field) in fields.iter_mut().enumerate() {
            visit(Declaration::Field(field), &path_below(path, tag, index))?;
        }
    }
    for (index, names) in message.enum_type.iter_mut().enumerate() {
        visit(Declaration::Enum(names), &path_below(path, tag::MESSAGE_ENUM, index))?;
    }
    for (index, nested) in message.nested_type.iter_mut().enumerate() {
        walk_message(nested, &path_below(path, tag::MESSAGE_NESTED, index), visit)?;
    }
    Ok(())
}
