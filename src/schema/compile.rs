//! From `.proto` files and what they import to a pool.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use prost_reflect::DescriptorPool;

use super::file::{ProtoFile, path_below, tag};
use super::link::{DESCRIPTOR_PROTO, is_built_in, is_of_language_features, link};
use super::text::{self, Places, refusal};
use crate::limits;
use crate::source::{Diagnostic, Source, shown};

const MAX_IMPORT_DEPTH: usize = 200;

/// Compiles `.proto` files. The well-known types are built in.
pub fn compile_files(files: &[PathBuf], import_paths: &[PathBuf]) -> Result<DescriptorPool, Diagnostic> {
    let mut canonical = Vec::new();
    for file in files {
        let unreadable = |cause| Diagnostic::error(format!("cannot read the proto file {}: {cause}", shown(file)));
        canonical.push(file.canonicalize().map_err(unreadable)?);
    }
    let own_folders = canonical.iter().filter_map(|file| file.parent().map(PathBuf::from));
    let folders = import_paths.iter().filter_map(|path| path.canonicalize().ok()).chain(own_folders).collect();
    let mut compiler = Compiler { folders, ..Compiler::default() };
    for path in &canonical {
        let name = compiler.name_of(path);
        if !compiler.places.contains_key(&name) {
            compiler.add(&name, &Source::read(path, &limits::FILE_SIZE)?)?;
        }
    }
    compiler.finish()
}

/// A file that imports only what is built in.
pub fn compile_source(source: &Arc<Source>) -> Result<DescriptorPool, Diagnostic> {
    let mut compiler = Compiler::default();
    compiler.add(&source.path.to_string_lossy(), source)?;
    compiler.finish()
}

#[derive(Default)]
struct Compiler {
    /// Where imports are looked for.
    folders: Vec<PathBuf>,
    files: Vec<ProtoFile>,
    places: HashMap<String, Places>,
    /// The files whose imports are being read, from the outermost on.
    importers: Vec<String>,
}

impl Compiler {
    fn find(&self, name: &str) -> Option<PathBuf> {
        self.folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    /// The name by which another file would import it.
    fn name_of(&self, path: &Path) -> String {
        let relative = self.folders.iter().flat_map(|folder| path.strip_prefix(folder));
        let mut names = relative.map(|rest| rest.iter().map(|part| part.display()).join("/"));
        names.find(|name| self.find(name).is_some_and(|found| found == path)).unwrap_or_else(|| shown(path))
    }

    fn add(&mut self, name: &str, source: &Arc<Source>) -> Result<(), Diagnostic> {
        let (file, places) = text::parse(name, source)?;
        self.importers.push(name.to_owned());
        for (index, import) in file.imports().iter().enumerate() {
            self.import(import)
                .map_err(|problem| problem.at(&places.span_of(&path_below(&[], tag::FILE_IMPORT, index))))?;
        }
        self.importers.pop();
        self.files.push(file);
        self.places.insert(name.to_owned(), places);
        Ok(())
    }

    fn import(&mut self, name: &str) -> Result<(), Diagnostic> {
        if self.importers.iter().any(|importer| importer == name) {
            return Err(refusal(format!("import cycle detected: {} -> {name}", self.importers.join(" -> "))));
        }
        if self.importers.len() > MAX_IMPORT_DEPTH {
            return Err(refusal(format!("imports are nested more than {MAX_IMPORT_DEPTH} deep")));
        }
        if self.places.contains_key(name) || is_built_in(name) && name != DESCRIPTOR_PROTO {
            return Ok(());
        }
        match self.find(name) {
            Some(path) => self.add(name, &Source::read(&path, &limits::FILE_SIZE)?),
            None if is_built_in(name) || is_of_language_features(name) => Ok(()),
            None => Err(refusal(format!("import '{name}' not found"))),
        }
    }

    fn finish(self) -> Result<DescriptorPool, Diagnostic> {
        link(self.files).map_err(|error| {
            let places = error.file.and_then(|name| self.places.get(&name));
            let span = places.map(|places| places.span_of(&error.flaw.path));
            Diagnostic { span, help: error.help, ..refusal(error.flaw.message) }
        })
    }
}
