//! Hands each document of a file to the reader of its format.

use std::path::Path;
use std::sync::Arc;

use super::reader::Reader;
use super::reading::Reading;
use super::recognise::{self, Format};
use super::resource::Resource;
use super::syntax::Syntax;
use super::{e2engine, native};
use crate::limits;
use crate::model::{Identity, Kind};
use crate::source::{Diagnostic, Source, shown};

/// The resources of a YAML or JSON file. `default_name` names those that have no name.
///
/// Unless the file was `named`, documents that belong to some other tool are passed over.
pub fn read_documents(
    source: &Arc<Source>,
    syntax: Syntax,
    default_name: &str,
    named: bool,
    reading: Reading,
) -> (Vec<Resource>, Vec<Diagnostic>) {
    let documents = match syntax.parse(source) {
        Ok(documents) => documents,
        Err(problem) if named || recognise::has_our_line(&source.text) => return (Vec::new(), vec![problem]),
        Err(_) => return Default::default(),
    };
    let mut resources = Vec::new();
    let mut problems = Vec::new();
    let is_ours = |document| matches!(recognise::format_of(document, false), Ok(Some(_)));
    let has_one_of_ours = documents.len() > 1 && documents.iter().any(is_ours);
    for (document, number) in documents.iter().zip(1..) {
        let reader = match recognise::format_of(document, reading.kind.is_some()) {
            Ok(Some(Format::Native)) => {
                let name = if number == 1 { default_name.to_owned() } else { format!("{default_name} #{number}") };
                let reader = Reader::new(reading.lenient);
                resources.extend(native::read(reader.field(document), name, reading));
                reader
            }
            Ok(Some(Format::E2Engine)) => {
                let reader = Reader::new(reading.lenient).skipping_null();
                resources.extend(e2engine::read(reader.field(document), reading));
                reader
            }
            Ok(None) if !named && (!has_one_of_ours || recognise::is_another_tools(document)) => continue,
            Ok(None) => {
                problems.push(recognise::not_ours(&document.span));
                continue;
            }
            Err(problem) => {
                problems.push(problem);
                continue;
            }
        };
        problems.extend(reader.finish(document));
    }
    if named && documents.is_empty() {
        problems.push(Diagnostic::error(format!("{} is empty", source.shown_path())));
    }
    (resources, problems)
}

/// One file by itself: nothing that it refers to is looked up.
pub fn read_alone(path: &Path, reading: Reading) -> (Vec<Resource>, Vec<Diagnostic>) {
    let source = || {
        let syntax = Syntax::of(path).filter(|syntax| *syntax != Syntax::Toml);
        let unsupported = || Diagnostic::error(format!("{} is not a .yaml, .yml or .json file", shown(path)));
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Ok((syntax.ok_or_else(unsupported)?, Source::read(&absolute, &limits::FILE_SIZE)?))
    };
    match source() {
        Ok((syntax, source)) => read_documents(&source, syntax, source.shown_path(), true, reading),
        Err(problem) => (Vec::new(), vec![problem]),
    }
}

/// A file of any format, as if it had been named.
#[cfg(feature = "fuzz")]
pub fn read_text(source: &Arc<Source>) -> (Vec<Resource>, Vec<Diagnostic>) {
    use super::rumour::{self, Role};
    let reading = Reading::default();
    let mut problems = Vec::new();
    match Role::of(&source.path) {
        None => return read_documents(source, Syntax::of(&source.path).unwrap_or(Syntax::Yaml), "a", true, reading),
        Some(Role::Variables) => {
            rumour::read_variables(source, &mut problems);
        }
        Some(Role::Config) => {
            rumour::read_config(source, reading, &mut problems);
        }
        Some(_) => return rumour::read(source, "a", true, reading),
    }
    (Vec::new(), problems)
}

/// A resource from the text that [`Resource::text`] gave, and the path that it came from.
pub fn read_stored(kind: Kind, identity: Identity, origin: &Path, text: &str) -> Result<Resource, Vec<Diagnostic>> {
    // It was checked when it was stored, perhaps with `--lenient`.
    let reading = Reading { lenient: true, kind: Some(kind), for_store: true, ..Reading::default() };
    let syntax = Syntax::of(origin).unwrap_or(Syntax::Yaml);
    let (mut resources, mut problems) =
        read_documents(&Source::new(origin, text), syntax, &identity.name, true, reading);
    problems.retain(Diagnostic::is_error);
    match resources.pop() {
        Some(resource) if problems.is_empty() => Ok(resource.identified_as(identity)),
        _ => Err(problems),
    }
}
