//! An edition's closed enums, in which a number that is not declared is no value. prost-reflect has only open ones.

use prost_reflect::prost_types::{EnumDescriptorProto, EnumValueDescriptorProto};
use prost_reflect::{DynamicMessage, EnumDescriptor, EnumValueDescriptor, Kind, ReflectMessage, Value};

/// A reserved name that no source can have. It travels with the descriptor, which is all that a conversion gets.
const MARK: &str = "(closed)";

#[derive(Debug, thiserror::Error)]
#[error("the closed enum {enum_name} has no value {number}")]
pub struct Undeclared {
    /// As for an unknown field: `5` or `address.3`.
    pub path: String,
    enum_name: String,
    number: i32,
}

pub fn close(names: &mut EnumDescriptorProto) {
    names.reserved_name.push(MARK.to_owned());
    // A proto3 enum must start with zero.
    if names.value.first().is_some_and(|first| first.number() != 0) {
        let name = Some(format!("{}{MARK}", names.name()));
        let zero = names.value.iter().position(|value| value.number() == 0);
        let first = match zero {
            Some(index) => names.value.remove(index),
            None => EnumValueDescriptorProto { name, number: Some(0), options: None },
        };
        names.reserved_range.retain(|range| !(range.start()..=range.end()).contains(&0));
        names.value.insert(0, first);
    }
}

/// Takes out what [`close`] put in.
pub fn as_declared(names: &EnumDescriptor) -> EnumDescriptorProto {
    let mut declared = names.enum_descriptor_proto().clone();
    declared.reserved_name.retain(|name| name != MARK);
    declared.value.retain(|value| !value.name().ends_with(MARK));
    declared
}

pub fn is_closed(names: &EnumDescriptor) -> bool {
    names.reserved_names().any(|name| name == MARK)
}

pub fn is_stand_in(value: &EnumValueDescriptor) -> bool {
    value.name().ends_with(MARK)
}

pub fn allows(names: &EnumDescriptor, number: i32) -> bool {
    !is_closed(names) || names.get_value(number).is_some_and(|value| !is_stand_in(&value))
}

/// Leaves the message as generated code would see it, and gives what that would keep as unknown fields.
pub fn remove_undeclared(message: &mut DynamicMessage) -> Vec<Undeclared> {
    let descriptor = message.descriptor();
    let mut found = Vec::new();
    let mut emptied = Vec::new();
    for (field, value) in message.fields_mut() {
        if !Sieve::new(field.kind(), field.name(), field.number(), &mut found).keeps(value) {
            emptied.push(field.number());
        }
    }
    for (extension, value) in message.extensions_mut() {
        if !Sieve::new(extension.kind(), extension.json_name(), extension.number(), &mut found).keeps(value) {
            emptied.push(extension.number());
        }
    }
    for number in emptied {
        match descriptor.get_extension(number) {
            Some(extension) => message.clear_extension(&extension),
            None => message.clear_field_by_number(number),
        }
    }
    found
}

/// Goes through the values of one field.
struct Sieve<'a> {
    kind: Kind,
    name: &'a str,
    number: u32,
    found: &'a mut Vec<Undeclared>,
}

impl<'a> Sieve<'a> {
    fn new(kind: Kind, name: &'a str, number: u32, found: &'a mut Vec<Undeclared>) -> Self {
        let kind = match kind {
            Kind::Message(entry) if entry.is_map_entry() => entry.map_entry_value_field().kind(),
            other => other,
        };
        Self { kind, name, number, found }
    }

    fn keeps(&mut self, value: &mut Value) -> bool {
        match (value, &self.kind) {
            (Value::EnumNumber(number), Kind::Enum(names)) if !allows(names, *number) => {
                let enum_name = names.full_name().to_owned();
                self.found.push(Undeclared { path: self.number.to_string(), enum_name, number: *number });
                return false;
            }
            (Value::Message(message), _) => {
                for below in remove_undeclared(message) {
                    self.found.push(Undeclared { path: format!("{}.{}", self.name, below.path), ..below });
                }
            }
            (Value::List(items), Kind::Enum(_) | Kind::Message(_)) => items.retain_mut(|item| self.keeps(item)),
            (Value::Map(entries), Kind::Enum(_) | Kind::Message(_)) => entries.retain(|_, entry| self.keeps(entry)),
            _ => {}
        }
        true
    }
}
