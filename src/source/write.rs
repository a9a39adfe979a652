use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::{Diagnostic, shown};

/// Writes by rename, so that no reader sees half a file and no crash leaves one.
pub fn write_file(path: &Path, content: &str) -> Result<(), Diagnostic> {
    let write = || -> io::Result<()> {
        // Such as /dev/stdout, which a rename would replace.
        if path.exists() && !path.is_file() && !path.is_dir() {
            return std::fs::write(path, content);
        }
        let create = |draft: &Path| File::create_new(draft);
        let mut draft = tempfile::Builder::new().make_in(folder_of(path)?, create)?;
        draft.write_all(content.as_bytes())?;
        draft.as_file().sync_data()?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause| unwritten(path, &cause))
}

/// Waits until no other process changes the file. Its own lock would go with the rename, so this is its folder's.
pub fn lock_for_change(path: &Path) -> Result<File, Diagnostic> {
    let lock = || {
        // Windows locks only files.
        let folder = folder_of(path)?;
        let lock = if cfg!(windows) { File::create(folder.join(".seamtest.lock")) } else { File::open(folder) }?;
        lock.lock().map(|()| lock)
    };
    lock().map_err(|cause| unwritten(path, &cause))
}

/// It is made if it is not there.
fn folder_of(path: &Path) -> io::Result<std::path::PathBuf> {
    let folder = std::path::absolute(path)?.with_file_name("");
    std::fs::create_dir_all(&folder).map(|()| folder)
}

fn unwritten(path: &Path, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {cause}", shown(path)))
}
