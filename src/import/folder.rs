//! Writes a new folder, whole or not at all.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::source::{Diagnostic, shown};

pub struct Imported {
    /// By their paths in the new folder.
    pub files: Vec<(PathBuf, FileContent)>,
    /// What the format is made of, such as "stub".
    pub noun: &'static str,
    pub converted: usize,
    /// For each that was not, where it is and why.
    pub left_out: Vec<String>,
    /// What differs in those that were.
    pub notes: Vec<String>,
}

impl Imported {
    pub fn of(noun: &'static str) -> Self {
        Self { files: Vec::new(), noun, converted: 0, left_out: Vec::new(), notes: Vec::new() }
    }

    pub fn add_file(&mut self, place: PathBuf, content: FileContent) -> Result<(), Diagnostic> {
        if self.files.iter().any(|(other, _)| *other == place) {
            return Err(Diagnostic::error(format!("two sources would become {}", place.display())).help("rename one"));
        }
        self.files.push((place, content));
        Ok(())
    }
}

pub struct SourceFile {
    pub path: PathBuf,
    /// Below the folder that was named, or else just its name.
    pub place: PathBuf,
}

pub enum FileContent {
    Text(String),
    CopyOf(PathBuf),
}

/// `folder` may exist, if it is empty.
pub fn write(folder: &Path, files: &[(PathBuf, FileContent)]) -> Result<(), Diagnostic> {
    if folder.exists() && fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_some()) {
        let problem = Diagnostic::error(format!("{} exists already, so nothing was written", shown(folder)));
        return Err(problem.help("name a new or an empty folder"));
    }
    write_by_rename(folder, files)
        .map_err(|cause| Diagnostic::error(format!("cannot write {}: {cause}", shown(folder))))
}

fn write_by_rename(folder: &Path, files: &[(PathBuf, FileContent)]) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let parent = folder.with_file_name("");
    fs::create_dir_all(&parent)?;
    // A temporary folder is private, so the draft is an ordinary one inside it.
    let room = tempfile::tempdir_in(parent)?;
    let draft = room.path().join("draft");
    for (name, content) in files {
        let path = draft.join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        match content {
            FileContent::Text(text) => fs::write(path, text)?,
            FileContent::CopyOf(original) => _ = fs::copy(original, path)?,
        }
    }
    fs::rename(draft, folder)
}
