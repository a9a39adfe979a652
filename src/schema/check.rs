//! Refuses or removes what prost-reflect would take on trust and later panic over.

use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{
    DescriptorProto, EnumOptions, FieldDescriptorProto, FieldOptions, FileDescriptorProto, MessageOptions,
    MethodOptions,
};

use super::file::{Declaration, Flaw, walk};

/// The only options that bear on a message's form: the type that has each, and its number there.
const KEPT_OPTIONS: [(&str, i32); 3] = [("FieldOptions", 2), ("MessageOptions", 7), ("EnumOptions", 2)];
/// Its number in `MethodOptions`. It is kept too, since it says whether a recorded call may be sent again.
const IDEMPOTENCY_LEVEL: i32 = 34;

pub fn make_safe(file: &mut FileDescriptorProto) -> Result<(), Flaw> {
    file.syntax.take_if(|syntax| syntax.is_empty());
    if !matches!(file.syntax.as_deref(), None | Some("proto2" | "proto3")) {
        return Err(Flaw::at(&[], format!("the syntax `{}` is not known", file.syntax())));
    }
    if !file.package().is_empty() {
        check_names(file.package().split('.'), &[])?;
    }
    file.options = None;
    file.source_code_info = None;
    file.weak_dependency.clear();
    // These declare the features of one language, and the built-in descriptor.proto may be older than they are.
    file.extension.retain(|extension| !extension.extendee().ends_with("google.protobuf.FeatureSet"));
    let is_googles = file.package() == "google.protobuf";
    walk(file, &mut |declaration, path| match declaration {
        Declaration::Message(message) => {
            if is_googles && path.len() == 2 {
                check_options_type(message, path)?;
            }
            check_message(message, path)
        }
        Declaration::Field(field) => check_field(field, path),
        Declaration::Enum(names) => {
            let allow_alias = names.options.take().and_then(|options| options.allow_alias);
            names.options = allow_alias.map(|_| EnumOptions { allow_alias, ..EnumOptions::default() });
            for value in &mut names.value {
                value.options = None;
            }
            check_names(names.value.iter().map(|value| value.name()).chain([names.name()]), path)
        }
        Declaration::Service(service) => {
            service.options = None;
            for method in &mut service.method {
                let idempotency_level = method.options.take().and_then(|options| options.idempotency_level);
                method.options =
                    idempotency_level.map(|_| MethodOptions { idempotency_level, ..MethodOptions::default() });
            }
            check_names(service.method.iter().map(|method| method.name()).chain([service.name()]), path)
        }
    })
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a str>, path: &[i32]) -> Result<(), Flaw> {
    match names.into_iter().find(|name| name.is_empty() || name.contains('.')) {
        Some(name) => Err(Flaw::at(path, format!("`{name}` is not a name"))),
        None => Ok(()),
    }
}

/// The kept options are read with the types of a vendored `descriptor.proto`.
fn check_options_type(message: &DescriptorProto, path: &[i32]) -> Result<(), Flaw> {
    if message.name() == "MethodOptions" {
        return check_method_options_type(message, path);
    }
    let Some((name, number)) = KEPT_OPTIONS.iter().find(|(name, _)| *name == message.name()) else { return Ok(()) };
    let is_flag = |field: &FieldDescriptorProto| field.r#type() == Type::Bool && field.label() == Label::Optional;
    match message.field.iter().find(|field| field.number() == *number) {
        Some(field) if is_flag(field) && field.type_name().is_empty() => Ok(()),
        _ => Err(Flaw::at(path, format!("field {number} of google.protobuf.{name} must be an optional bool"))),
    }
}

fn check_method_options_type(message: &DescriptorProto, path: &[i32]) -> Result<(), Flaw> {
    let is_level = |field: &FieldDescriptorProto| {
        let name = field.type_name().trim_start_matches(".google.protobuf.MethodOptions.");
        field.label() == Label::Optional
            && (field.r#type.is_none() || field.r#type() == Type::Enum)
            && message.enum_type.iter().any(|names| names.name() == name)
    };
    if message.field.iter().filter(|field| field.number() == IDEMPOTENCY_LEVEL).all(is_level) {
        return Ok(());
    }
    Err(Flaw::at(path, format!("field {IDEMPOTENCY_LEVEL} of google.protobuf.MethodOptions must be an optional enum")))
}

fn check_message(message: &mut DescriptorProto, path: &[i32]) -> Result<(), Flaw> {
    let is_entry = message.options.take().is_some_and(|options| options.map_entry());
    message.options = is_entry.then(|| MessageOptions { map_entry: Some(true), ..MessageOptions::default() });
    for oneof in &mut message.oneof_decl {
        oneof.options = None;
    }
    for range in &mut message.extension_range {
        range.options = None;
    }
    if is_entry && !is_key_and_value(&message.field) {
        return Err(Flaw::at(path, format!("the map entry `{}` is not a key and a value", message.name())));
    }
    check_names(message.oneof_decl.iter().map(|oneof| oneof.name()).chain([message.name()]), path)
}

fn is_key_and_value(fields: &[FieldDescriptorProto]) -> bool {
    let [key, value] = fields else { return false };
    let is_key_type = key.type_name().is_empty() && !matches!(key.r#type(), Type::Double | Type::Float | Type::Bytes);
    let are_single = fields.iter().all(|field| field.label() == Label::Optional);
    is_key_type && are_single && key.number() == 1 && value.number() == 2
}

fn check_field(field: &mut FieldDescriptorProto, path: &[i32]) -> Result<(), Flaw> {
    let packed = field.options.take().and_then(|options| options.packed);
    field.options = packed.map(|_| FieldOptions { packed, ..FieldOptions::default() });
    // A default never shows in JSON, and the escapes in one of bytes are decoded without checks.
    if field.r#type() == Type::Bytes {
        field.default_value = None;
    }
    let is_single_only = field.default_value.is_some() || field.oneof_index.is_some() || field.proto3_optional();
    if field.label() == Label::Repeated && is_single_only {
        let message = format!("the repeated field `{}` cannot be optional, in a oneof or have a default", field.name());
        return Err(Flaw::at(path, message));
    }
    check_names([field.name()], path)
}
