//! Converts the files of other tools into our own format. What cannot be converted exactly is listed.

mod folder;
mod soundness;
mod wiremock;

use std::path::{Path, PathBuf};

pub use folder::{Imported, write};

use crate::source::{Diagnostic, shown};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ForeignFormat {
    /// A folder with `mappings` and `__files`, or files of stubs
    Wiremock,
}

pub fn convert(sources: &[PathBuf], stated: Option<ForeignFormat>) -> Result<Imported, Diagnostic> {
    if stated.is_none() {
        sources.iter().try_for_each(|path| format_of(path).map(drop))?;
    }
    wiremock::convert(sources)
}

fn format_of(path: &Path) -> Result<ForeignFormat, Diagnostic> {
    if wiremock::recognises(path)? {
        return Ok(ForeignFormat::Wiremock);
    }
    let problem = Diagnostic::error(format!("{} is in no format that can be imported", shown(path)));
    Err(problem.help("give a WireMock folder that has `mappings`, or a JSON file of its stubs"))
}
