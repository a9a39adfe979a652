//! Joins files into a pool. Source, descriptor sets and reflection all pass through here.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use miette::Diagnostic as _;
use prost_reflect::DescriptorPool;
use prost_reflect::prost_types::FileDescriptorProto;

use super::file::{Flaw, ProtoFile};
use super::{check, closed_enums, editions};
use crate::source::Diagnostic;

/// The one built-in file for which a project's own copy is taken, since each release of protobuf adds to it.
pub const DESCRIPTOR_PROTO: &str = "google/protobuf/descriptor.proto";

pub struct LinkError {
    pub file: Option<String>,
    pub flaw: Flaw,
    pub help: Option<String>,
}

/// Links descriptors that come in any order, and may leave out the well-known types.
pub fn link_files(files: Vec<ProtoFile>) -> Result<DescriptorPool, Diagnostic> {
    link(files).map_err(|LinkError { file, flaw, help }| {
        let place = file.map(|name| format!("in {name}: ")).unwrap_or_default();
        Diagnostic { help, ..Diagnostic::error(format!("the proto is not valid: {place}{}", flaw.message)) }
    })
}

pub fn is_built_in(name: &str) -> bool {
    DescriptorPool::global().get_file_by_name(name).is_some()
}

/// Such as `cpp_features.proto`. It comes with protoc and declares only options, so an empty file can stand for it.
pub fn is_of_language_features(name: &str) -> bool {
    name.starts_with("google/protobuf/") && name.ends_with("_features.proto")
}

pub fn link(files: Vec<ProtoFile>) -> Result<DescriptorPool, LinkError> {
    let own = files.into_iter().filter(|file| file.name() == DESCRIPTOR_PROTO || !is_built_in(file.name()));
    let mut descriptors = Vec::new();
    for mut file in own.unique_by(|file| file.name().to_owned()) {
        if file.edition.is_some() {
            file.descriptor.syntax = None;
        }
        let prepared = check::make_safe(&mut file.descriptor).and_then(|()| editions::lower(&mut file));
        prepared.map_err(|flaw| LinkError { file: Some(file.name().to_owned()), flaw, help: None })?;
        descriptors.push(file.descriptor);
    }
    flatten_public_imports(&mut descriptors);
    let mut all = supplied_for(&descriptors);
    all.append(&mut descriptors);
    let mut pool = DescriptorPool::new();
    pool.add_file_descriptor_protos(all).map_err(|cause| LinkError {
        file: cause.file().map(str::to_owned),
        flaw: Flaw::at(cause.path().unwrap_or_default(), cause.to_string()),
        help: cause.help().map(|help| help.to_string()),
    })?;
    check_linked(&pool)?;
    Ok(pool)
}

/// The built-in files that `own` lacks. An `Any` can hold a well-known type that no file imports.
fn supplied_for(own: &[FileDescriptorProto]) -> Vec<FileDescriptorProto> {
    let names: HashSet<&str> = own.iter().map(|file| file.name()).collect();
    let imports = || own.iter().flat_map(|file| &file.dependency);
    // A copy of descriptor.proto under another name declares the same types.
    let has_copy = names.contains(DESCRIPTOR_PROTO)
        || own.iter().any(|file| {
            file.package() == "google.protobuf"
                && file.message_type.iter().any(|message| message.name() == "FileOptions")
        });
    let is_wanted = |file: &FileDescriptorProto| {
        let needs_original =
            file.name() == DESCRIPTOR_PROTO || file.dependency.iter().any(|name| name == DESCRIPTOR_PROTO);
        !names.contains(file.name()) && (!(has_copy && needs_original) || imports().any(|name| name == file.name()))
    };
    let global = DescriptorPool::global();
    let built_in = global.file_descriptor_protos().filter(|file| is_wanted(file)).cloned();
    let missing = imports().filter(|name| is_of_language_features(name) && !names.contains(name.as_str())).unique();
    let empty = missing.map(|name| FileDescriptorProto { name: Some(name.clone()), ..FileDescriptorProto::default() });
    built_in.chain(empty).collect()
}

/// Makes each file import directly what it sees through `import public`. prost-reflect follows only the first such
/// step, and overflows the stack on a circle of them.
fn flatten_public_imports(files: &mut [FileDescriptorProto]) {
    let mut passed_on = HashMap::<String, Vec<String>>::new();
    for file in files.iter_mut() {
        let places = std::mem::take(&mut file.public_dependency);
        let names = places.into_iter().flat_map(|place| file.dependency.get(place as usize)).cloned().collect();
        passed_on.insert(file.name().to_owned(), names);
    }
    for file in files {
        let mut seen: HashSet<String> = file.dependency.iter().cloned().collect();
        let mut visited = 0;
        while let Some(import) = file.dependency.get(visited) {
            visited += 1;
            for name in passed_on.get(import).into_iter().flatten() {
                if seen.insert(name.clone()) {
                    file.dependency.push(name.clone());
                }
            }
        }
    }
}

fn check_linked(pool: &DescriptorPool) -> Result<(), LinkError> {
    let refusal = |file: &str, flaw| Err(LinkError { file: Some(file.to_owned()), flaw, help: None });
    for message in pool.all_messages().filter(|message| message.package_name() != "google.protobuf") {
        if let Some(twin) = message.extensions().duplicates_by(|extension| extension.number()).next() {
            let problem = format!("two extensions of {} have the number {}", message.full_name(), twin.number());
            return refusal(twin.parent_file().name(), Flaw::at(twin.path(), problem));
        }
        let implicit = message.fields().filter(|field| !field.supports_presence() && !field.is_list());
        for field in implicit.filter(|_| !message.is_map_entry()) {
            if field.kind().as_enum().is_some_and(closed_enums::is_closed) {
                let problem = format!("`{}` has implicit presence, so its enum cannot be closed", field.name());
                return refusal(field.parent_file().name(), Flaw::at(field.path(), problem));
            }
        }
    }
    Ok(())
}
