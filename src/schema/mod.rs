//! Protobuf schemas: compile them, and convert their messages to and from JSON.

mod binary;
mod check;
mod closed_enums;
mod compile;
mod convert;
mod details;
mod editions;
mod features;
mod file;
mod inline;
mod link;
mod publish;
mod shape;
mod text;

pub use binary::{decode_file, decode_set};
pub use compile::compile_files;
#[cfg(feature = "fuzz")]
pub use compile::compile_source;
pub use convert::{Spelling, decode, encode};
pub use details::{decode_details, encode_details};
pub use file::ProtoFile;
pub use inline::{FieldSpec, MethodSpec, SCALAR_TYPES, ServiceSpec};
pub use link::link_files;
pub use prost_reflect::{DescriptorPool, MessageDescriptor, MethodDescriptor};
pub use publish::published;
pub use shape::Shape;

use itertools::Itertools;

use crate::source::Diagnostic;

/// The methods of one or more gRPC services.
#[derive(Clone, Debug)]
pub struct Schema {
    pub pool: DescriptorPool,
    /// Each with its path, `/package.Service/Method`.
    methods: Vec<(String, MethodDescriptor)>,
}

impl Schema {
    /// The services of `pool`, or just the one with the full name `only`.
    pub fn new(pool: &DescriptorPool, only: Option<&str>) -> Result<Self, Diagnostic> {
        if let Some(name) = only
            && pool.get_service_by_name(name).is_none()
        {
            let declared = pool.services().map(|service| service.full_name().to_owned());
            return Err(Diagnostic::error(format!("the proto has no service `{name}`")).suggest(name, declared));
        }
        let services = pool.services().filter(|service| only.is_none_or(|name| service.full_name() == name));
        let methods = services.flat_map(|service| service.methods().collect::<Vec<_>>());
        let methods: Vec<_> = methods.map(|method| (path_of(&method), method)).collect();
        if methods.is_empty() {
            return Err(Diagnostic::error("the proto declares no service with a method"));
        }
        Ok(Self { pool: pool.clone(), methods })
    }

    pub fn methods(&self) -> impl Iterator<Item = &MethodDescriptor> {
        self.methods.iter().map(|(_, method)| method)
    }

    pub fn service_names(&self) -> Vec<String> {
        self.methods().map(|method| method.parent_service().full_name().to_owned()).dedup().collect()
    }

    pub fn at_path(&self, path: &str) -> Option<&MethodDescriptor> {
        self.methods.iter().find(|(known, _)| known == path).map(|(_, method)| method)
    }

    /// The methods that `Method`, `Service/Method` or `package.Service/Method` can stand for.
    pub fn named(&self, name: &str) -> Vec<&MethodDescriptor> {
        let name = name.trim_start_matches('/');
        if let Some(exact) = self.at_path(&format!("/{name}")) {
            return vec![exact];
        }
        let ends_in_name = |path: &str| path.strip_suffix(name).is_some_and(|before| before.ends_with(['.', '/']));
        self.methods.iter().filter(|(path, _)| ends_in_name(path)).map(|(_, method)| method).collect()
    }

    pub fn method(&self, name: &str) -> Result<MethodDescriptor, Diagnostic> {
        the_only(name, self.named(name), self.methods())
    }
}

/// The one method in `found`; otherwise a problem that suggests from `known`.
pub fn the_only<'a>(
    name: &str,
    mut found: Vec<&MethodDescriptor>,
    known: impl Iterator<Item = &'a MethodDescriptor>,
) -> Result<MethodDescriptor, Diagnostic> {
    let full_name = |method: &MethodDescriptor| path_of(method)[1..].to_owned();
    found.dedup_by_key(|method| full_name(method));
    match found.as_slice() {
        [method] => Ok((*method).clone()),
        [] => {
            let spelt_alike = |method: &MethodDescriptor| match (name.contains('.'), name.contains('/')) {
                (true, _) => full_name(method),
                (false, true) => format!("{}/{}", method.parent_service().name(), method.name()),
                (false, false) => method.name().to_owned(),
            };
            Err(Diagnostic::error(format!("the schema has no method `{name}`")).suggest(name, known.map(spelt_alike)))
        }
        several => Err(Diagnostic::error(format!("`{name}` fits more than one method"))
            .suggest(name, several.iter().map(|method| full_name(method)))),
    }
}

pub fn path_of(method: &MethodDescriptor) -> String {
    format!("/{}/{}", method.parent_service().full_name(), method.name())
}
