//! Services that a resource writes out in place of a `.proto` file.

use prost_reflect::DescriptorPool;
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{
    DescriptorProto, FieldDescriptorProto, FileDescriptorProto, MethodDescriptorProto, ServiceDescriptorProto,
};

use super::link::link_files;
use crate::source::Diagnostic;

pub const SCALAR_TYPES: [&str; 9] =
    ["string", "bool", "int32", "int64", "uint32", "uint64", "float", "double", "bytes"];

/// A unary proto3 service that is written out in a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ServiceSpec {
    pub package: String,
    pub name: String,
    pub methods: Vec<MethodSpec>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MethodSpec {
    pub name: String,
    pub request: Vec<FieldSpec>,
    pub response: Vec<FieldSpec>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldSpec {
    pub name: String,
    /// One of [`SCALAR_TYPES`].
    pub scalar: &'static str,
    pub repeated: bool,
}

impl ServiceSpec {
    pub fn compile(&self) -> Result<DescriptorPool, Diagnostic> {
        let messages = self.methods.iter().flat_map(|method| {
            [message(&method.name, "Request", &method.request), message(&method.name, "Response", &method.response)]
        });
        let methods = self.methods.iter().map(|method| MethodDescriptorProto {
            name: Some(method.name.clone()),
            input_type: Some(format!(".{}.{}Request", self.package, method.name)),
            output_type: Some(format!(".{}.{}Response", self.package, method.name)),
            ..Default::default()
        });
        let file = FileDescriptorProto {
            name: Some("inline.proto".to_owned()),
            package: Some(self.package.clone()),
            message_type: messages.collect(),
            service: vec![ServiceDescriptorProto {
                name: Some(self.name.clone()),
                method: methods.collect(),
                options: None,
            }],
            syntax: Some("proto3".to_owned()),
            ..Default::default()
        };
        link_files(vec![file.into()])
    }
}

/// Fields are numbered by their place in the list.
fn message(method: &str, suffix: &str, fields: &[FieldSpec]) -> DescriptorProto {
    let fields = fields.iter().zip(1..).map(|(field, number)| FieldDescriptorProto {
        name: Some(field.name.clone()),
        number: Some(number),
        label: Some(if field.repeated { Label::Repeated } else { Label::Optional }.into()),
        r#type: Type::from_str_name(&format!("TYPE_{}", field.scalar.to_uppercase())).map(Into::into),
        ..Default::default()
    });
    DescriptorProto { name: Some(format!("{method}{suffix}")), field: fields.collect(), ..Default::default() }
}
