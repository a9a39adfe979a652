//! Executions and problems as people and other tools read them.

pub mod annotations;
mod details;
mod graph;
pub mod html;
mod json;
mod junit;
pub mod load;
mod problems;
mod style;
mod table;
mod terminal;

use std::io::{self, Write};
use std::path::Path;

pub use details::{call_line, incident, test as test_in_full};
pub use graph::{dry_run, mermaid};
pub use json::{json, versioned};
pub use junit::junit;
pub use problems::problems;
pub use style::{BAD, BOLD, DIM, GOOD, clipped, counted, inert, paint, precise_time, time};
pub use table::table;
pub use terminal::{Detail, Terminal};

use crate::source::{Diagnostic, shown};

/// Writes by rename, so that no reader sees half a report.
pub fn write_file(path: &Path, content: &str) -> Result<(), Diagnostic> {
    use std::os::unix::fs::PermissionsExt;
    let write = || -> io::Result<()> {
        // Such as /dev/stdout, which a rename would replace.
        if path.exists() && !path.is_file() && !path.is_dir() {
            return std::fs::write(path, content);
        }
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
        draft.write_all(content.as_bytes())?;
        draft.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause| Diagnostic::error(format!("cannot write {}: {cause}", shown(path))))
}
