//! Turns a file of an edition into a descriptor that means the same to prost-reflect, which knows no editions.
//!
//! It becomes proto3, the one syntax in which presence varies by field. prost-reflect allows groups, required fields,
//! defaults and extensions there too. `publish` is the way back.

use std::collections::HashMap;

use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{DescriptorProto, FieldDescriptorProto};

use super::closed_enums;
use super::features::{CLOSED, DELIMITED, EDITIONS, EXPANDED, Features, IMPLICIT, LEGACY_REQUIRED, LENGTH_PREFIXED};
use super::file::{Declaration, Flaw, ProtoFile, path_below, tag, walk};

type Declared = HashMap<Vec<i32>, Features>;

pub fn lower(file: &mut ProtoFile) -> Result<(), Flaw> {
    let Some(edition) = file.edition else { return Ok(()) };
    if !EDITIONS.iter().any(|(_, known)| *known == edition) {
        return Err(Flaw::at(&[], "its edition is neither 2023 nor 2024"));
    }
    file.descriptor.syntax = Some("proto3".to_owned());
    let declared = &mut file.features;
    walk(&mut file.descriptor, &mut |declaration, path| {
        match declaration {
            Declaration::Message(message) => exempt_maps(message, path, declared),
            Declaration::Field(field) => {
                check_own(field, declared.get(path).copied().unwrap_or_default(), path)?;
                lower_field(field, in_force(declared, path), path)?;
            }
            Declaration::Enum(names) if in_force(declared, path).enum_type == Some(CLOSED) => {
                closed_enums::close(names)
            }
            Declaration::Enum(_) | Declaration::Service(_) => {}
        }
        Ok(())
    })
}

/// The innermost declaration that sets a feature decides it.
fn in_force(declared: &Declared, path: &[i32]) -> Features {
    let outermost_first = (0..=path.len()).flat_map(|length| declared.get(&path[..length]));
    outermost_first.fold(Features::default(), |outer, inner| inner.inheriting(outer))
}

/// A map and its values are length-prefixed, whatever the file says.
fn exempt_maps(message: &DescriptorProto, path: &[i32], declared: &mut Declared) {
    let is_entry = |message: &DescriptorProto| message.options.as_ref().is_some_and(|options| options.map_entry());
    for (index, field) in message.field.iter().enumerate() {
        let type_name = field.type_name().rsplit('.').next();
        let is_map = message.nested_type.iter().any(|nested| is_entry(nested) && Some(nested.name()) == type_name);
        if is_map || is_entry(message) {
            let own = declared.entry(path_below(path, tag::MESSAGE_FIELD, index)).or_default();
            own.message_encoding = Some(LENGTH_PREFIXED);
        }
    }
}

fn has_fixed_presence(field: &FieldDescriptorProto) -> bool {
    field.label() == Label::Repeated || field.oneof_index.is_some() || field.extendee.is_some()
}

fn check_own(field: &FieldDescriptorProto, own: Features, path: &[i32]) -> Result<(), Flaw> {
    let misplaced = if own.field_presence.is_some() && has_fixed_presence(field) {
        "field_presence"
    } else if own.repeated_field_encoding.is_some() && field.label() != Label::Repeated {
        "repeated_field_encoding"
    } else if own.message_encoding == Some(DELIMITED) && field.type_name().is_empty() {
        "message_encoding"
    } else if own.enum_type.is_some() {
        "enum_type"
    } else {
        return Ok(());
    };
    Err(Flaw::at(path, format!("the feature `{misplaced}` does not apply to the field `{}`", field.name())))
}

fn lower_field(field: &mut FieldDescriptorProto, features: Features, path: &[i32]) -> Result<(), Flaw> {
    // In source, a named type can still turn out to be an enum. The linker then disregards this.
    let may_be_message = field.r#type.is_none() || field.r#type() == Type::Message;
    if may_be_message && features.message_encoding == Some(DELIMITED) {
        field.set_type(Type::Group);
    }
    if field.label() == Label::Repeated {
        field.options.get_or_insert_default().packed = Some(features.repeated_field_encoding != Some(EXPANDED));
    }
    if has_fixed_presence(field) {
        return Ok(());
    }
    let is_implicit = features.field_presence == Some(IMPLICIT);
    if is_implicit && field.default_value.is_some() {
        return Err(Flaw::at(path, format!("`{}` has implicit presence, so it cannot have a default", field.name())));
    }
    if features.field_presence == Some(LEGACY_REQUIRED) {
        field.set_label(Label::Required);
    }
    field.proto3_optional = Some(!is_implicit);
    Ok(())
}
