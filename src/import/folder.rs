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
