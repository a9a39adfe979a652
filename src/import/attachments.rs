//! The files that imported requests send.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;

use super::folder::FileContent;
use crate::source::Diagnostic;
use crate::template::literal;

/// By its place in the new folder, the original of each.
#[derive(Default)]
pub struct Attachments(IndexMap<PathBuf, PathBuf>);

impl Attachments {
    /// Gives the path of the copy, as a template for the test at `test`. `written` is relative to `folder`.
    pub fn add(&mut self, folder: &Path, written: &str, test: &Path) -> Result<String, Diagnostic> {
        let original = file_inside(folder, written)?;
        let name = original.file_name().unwrap_or_default();
        // A folder that starts with a dot is not searched for tests.
        let places = (1..).map(|number| Path::new(".files").join(number.to_string()).join(name));
        let mut free = places.filter(|place| self.0.get(place).is_none_or(|other| *other == original));
        let place = free.next().unwrap_or_default();
        let way_up: PathBuf = test.components().skip(1).map(|_| Component::ParentDir).collect();
        let template = literal(&way_up.join(&place).to_string_lossy());
        self.0.insert(place, original);
        Ok(template)
    }

    pub fn into_files(self) -> impl Iterator<Item = (PathBuf, FileContent)> {
        self.0.into_iter().map(|(place, original)| (place, FileContent::CopyOf(original)))
    }
}

/// A foreign file must not be able to have just any file of this machine copied.
pub fn file_inside(folder: &Path, written: &str) -> Result<PathBuf, Diagnostic> {
    let folder = Path::new(".").join(folder);
    let is_inside =
        |path: &PathBuf| path.is_file() && folder.canonicalize().is_ok_and(|folder| path.starts_with(folder));
    let found = folder.join(written).canonicalize().ok().filter(is_inside);
    found.ok_or_else(|| Diagnostic::error(format!("the file `{written}` is not in the source's folder")))
}
