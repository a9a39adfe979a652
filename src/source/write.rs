use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::{Diagnostic, shown};

/// Writes by rename, so that no reader sees half a file and no crash leaves one.
pub fn write_file(path: &Path, content: &str) -> Result<(), Diagnostic> {
    write_file_with(path, |file| file.write_all(content.as_bytes()))
}

/// The same for content that is made piece by piece.
pub fn write_file_with(path: &Path, content: impl Fn(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    let fill = |file: &File| {
        let mut buffered = BufWriter::new(file);
        content(&mut buffered)?;
        buffered.flush()
    };
    let write = || -> io::Result<()> {
        if is_stream(path) {
            return fill(&File::options().append(true).open(path)?);
        }
        // A link is followed, and not replaced.
        let path = &std::fs::read_link(path).map_or(path.to_owned(), |target| path.with_file_name("").join(target));
        let create = |draft: &Path| File::create_new(draft);
        let draft = tempfile::Builder::new().make_in(folder_of(path)?, create)?;
        fill(draft.as_file())?;
        draft.as_file().sync_data()?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause| unwritten(path, &cause))
}

/// Such as /dev/stdout or a pipe, which a rename would replace.
pub fn is_stream(path: &Path) -> bool {
    let is_a_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
    is_a_descriptor || path.exists() && !path.is_file() && !path.is_dir()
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
