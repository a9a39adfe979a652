//! Reads the options that bear on a message's form or a method's safety. Of the others only a standard one's name is checked.

use std::collections::HashMap;

use prost_reflect::DescriptorPool;
use prost_reflect::prost_types::method_options::IdempotencyLevel;
use prost_reflect::prost_types::{DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, UninterpretedOption};

use super::tokens::tokens;
use crate::schema::features::{
    CLOSED, DELIMITED, EXPANDED, EXPLICIT, Features, IMPLICIT, LEGACY_REQUIRED, LENGTH_PREFIXED, OPEN, PACKED,
};
use crate::schema::file::{Declaration, Flaw, ProtoFile, walk};

/// Standard options that the built-in `descriptor.proto` may be too old or too new for.
const OTHER_OPTIONS: [&str; 8] = [
    "debug_redact",
    "deprecated_legacy_json_field_conflicts",
    "edition_defaults",
    "feature_support",
    "php_generic_services",
    "retention",
    "targets",
    "unverified_lazy",
];
/// They constrain the source or generated code.
const IDLE_FEATURES: [&str; 5] =
    ["utf8_validation", "json_format", "enforce_naming_style", "default_symbol_visibility", "enforce_proto_limits"];
/// The field of an options message in which the parser leaves them.
const UNINTERPRETED: i32 = 999;

/// A type of options, and the field of its declaration that holds it.
#[derive(Clone, Copy)]
struct Owner(&'static str, i32);

struct Interpreter<'a> {
    is_edition: bool,
    features: &'a mut HashMap<Vec<i32>, Features>,
    built_in: DescriptorPool,
}

pub fn interpret(file: &mut ProtoFile) -> Result<(), Flaw> {
    let mut interpreter = Interpreter {
        is_edition: file.edition.is_some(),
        features: &mut file.features,
        built_in: DescriptorPool::global(),
    };
    if let Some(options) = &file.descriptor.options {
        interpreter.read(&options.uninterpreted_option, Owner("FileOptions", 8), &[])?;
    }
    walk(&mut file.descriptor, &mut |declaration, path| {
        match declaration {
            Declaration::Message(DescriptorProto { options: Some(options), .. }) => {
                interpreter.read(&options.uninterpreted_option, Owner("MessageOptions", 7), path)?;
            }
            Declaration::Field(FieldDescriptorProto { options: Some(options), .. }) => {
                interpreter.read(&options.uninterpreted_option, Owner("FieldOptions", 8), path)?;
                options.packed = flag(&options.uninterpreted_option, "packed", path)?;
                if options.packed.is_some() && interpreter.is_edition {
                    return Err(Flaw::at(path, "an edition has no `packed`; set `features.repeated_field_encoding`"));
                }
            }
            Declaration::Enum(EnumDescriptorProto { options: Some(options), .. }) => {
                interpreter.read(&options.uninterpreted_option, Owner("EnumOptions", 3), path)?;
                options.allow_alias = flag(&options.uninterpreted_option, "allow_alias", path)?;
            }
            Declaration::Service(service) => {
                for options in service.method.iter_mut().flat_map(|method| &mut method.options) {
                    options.idempotency_level = idempotency_level(&options.uninterpreted_option, path)?;
                }
            }
            _ => {}
        }
        Ok(())
    })
}

fn value_of<'a>(options: &'a [UninterpretedOption], name: &str) -> Option<&'a str> {
    let is_it = |option: &&UninterpretedOption| matches!(option.name.as_slice(), [only] if !only.is_extension && only.name_part == name);
    options.iter().find(is_it).map(UninterpretedOption::identifier_value)
}

fn flag(options: &[UninterpretedOption], name: &str, path: &[i32]) -> Result<Option<bool>, Flaw> {
    value_of(options, name)
        .map(str::parse)
        .transpose()
        .map_err(|_| Flaw::at(path, format!("`{name}` is true or false")))
}

fn idempotency_level(options: &[UninterpretedOption], path: &[i32]) -> Result<Option<i32>, Flaw> {
    let Some(name) = value_of(options, "idempotency_level") else { return Ok(None) };
    let unknown = || Flaw::at(path, "`idempotency_level` is IDEMPOTENCY_UNKNOWN, NO_SIDE_EFFECTS or IDEMPOTENT");
    Ok(Some(IdempotencyLevel::from_str_name(name).ok_or_else(unknown)?.into()))
}

impl Interpreter<'_> {
    fn read(&mut self, options: &[UninterpretedOption], owner: Owner, path: &[i32]) -> Result<(), Flaw> {
        for (index, option) in options.iter().enumerate() {
            let place = [path, &[owner.1, UNINTERPRETED, index as i32]].concat();
            if option.name.iter().any(|part| part.is_extension) {
                continue;
            }
            let names: Vec<&str> = option.name.iter().map(|part| part.name_part.as_str()).collect();
            let settings = match names.as_slice() {
                ["features", ..] if !self.is_edition => return Err(Flaw::at(&place, "only an edition has features")),
                ["features"] => settings_in(option.aggregate_value()),
                ["features", name, ..] => vec![(*name, option.identifier_value())],
                [name, ..] if !self.is_standard(owner, name) => {
                    return Err(Flaw::at(&place, format!("there is no option `{name}` here")));
                }
                _ => continue,
            };
            for (name, value) in settings {
                set(self.features.entry(path.to_vec()).or_default(), name, value, &place)?;
            }
        }
        Ok(())
    }

    fn is_standard(&self, owner: Owner, name: &str) -> bool {
        let options = self.built_in.get_message_by_name(&format!("google.protobuf.{}", owner.0));
        OTHER_OPTIONS.contains(&name) || options.is_some_and(|options| options.get_field_by_name(name).is_some())
    }
}

/// The `name: VALUE` pairs of `features = {...}`, without those of one language, which are in brackets.
fn settings_in(text: &str) -> Vec<(&str, &str)> {
    let mut depth = 0;
    let mut words = Vec::new();
    for token in tokens(text) {
        match token.text {
            "[" | "{" | "<" => depth += 1,
            "]" | "}" | ">" => depth -= 1,
            ":" | "," | ";" => {}
            word if depth == 0 => words.push(word),
            _ => {}
        }
    }
    words.chunks(2).map(|pair| (pair[0], pair.get(1).copied().unwrap_or_default())).collect()
}

fn set(features: &mut Features, name: &str, value: &str, path: &[i32]) -> Result<(), Flaw> {
    let (feature, choices): (_, &[(&str, i32)]) = match name {
        "field_presence" => (
            &mut features.field_presence,
            &[("EXPLICIT", EXPLICIT), ("IMPLICIT", IMPLICIT), ("LEGACY_REQUIRED", LEGACY_REQUIRED)],
        ),
        "enum_type" => (&mut features.enum_type, &[("OPEN", OPEN), ("CLOSED", CLOSED)]),
        "repeated_field_encoding" => {
            (&mut features.repeated_field_encoding, &[("PACKED", PACKED), ("EXPANDED", EXPANDED)])
        }
        "message_encoding" => {
            (&mut features.message_encoding, &[("LENGTH_PREFIXED", LENGTH_PREFIXED), ("DELIMITED", DELIMITED)])
        }
        _ if IDLE_FEATURES.contains(&name) => return Ok(()),
        _ => return Err(Flaw::at(path, format!("there is no feature `{name}`"))),
    };
    let Some((_, number)) = choices.iter().find(|(choice, _)| *choice == value) else {
        let names: Vec<_> = choices.iter().map(|(choice, _)| *choice).collect();
        return Err(Flaw::at(path, format!("the feature `{name}` is {}", names.join(" or "))));
    };
    *feature = Some(*number);
    Ok(())
}
