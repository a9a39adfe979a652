//! Postman's collections. Each becomes a test for each request, and an ordered suite that holds the variables.

mod dynamic;
mod effects;
mod export;
mod request;
mod script;
mod suite;
mod url;
mod variables;

use std::path::{Path, PathBuf};

use export::Export;
use itertools::Itertools;
use suite::SuiteConverter;

use super::attachments::Attachments;
use super::folder::Imported;
use super::names::{UniqueNames, file_stem};
use crate::source::{Diagnostic, shown};

/// Several collections get a folder each. The environments among the sources serve them all.
pub fn convert(sources: &[PathBuf]) -> Result<Imported, Diagnostic> {
    let (mut collections, mut environments) = (Vec::new(), Vec::new());
    for source in sources {
        match export::read(source)? {
            Export::Collection(collection) => collections.push((source, collection)),
            Export::Environment(environment) => environments.push(environment),
        }
    }
    if collections.is_empty() {
        let names = sources.iter().map(|path| shown(path)).join(", ");
        return Err(Diagnostic::error(format!("{names} has only variables")).help("give the collection too"));
    }
    let mut imported = Imported::of("request");
    let (mut attachments, mut folders) = (Attachments::default(), UniqueNames::default());
    let has_several = collections.len() > 1;
    for (source, collection) in collections {
        let own_folder =
            has_several.then(|| folders.numbered(file_stem(&export::text_of(&collection.info["name"])), "-"));
        let folder = Path::new(own_folder.as_deref().unwrap_or_default());
        SuiteConverter::new(source, folder, &mut imported, &mut attachments).convert(&collection, &environments)?;
    }
    imported.files.extend(attachments.into_files());
    Ok(imported)
}
