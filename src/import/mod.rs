//! Converts the files of other tools into our own format. What cannot be converted exactly is listed.

mod folder;
mod requests;
mod soundness;
mod wiremock;

use std::path::{Path, PathBuf};

pub use folder::{Imported, write};
use itertools::Itertools;

use crate::limits;
use crate::source::{Diagnostic, Source, shown};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ForeignFormat {
    /// A folder with `mappings` and `__files`, or files of stubs
    Wiremock,
    /// What a browser saves of its requests
    Har,
    /// A file of curl commands
    Curl,
}

pub fn convert(sources: &[PathBuf], stated: Option<ForeignFormat>) -> Result<Imported, Diagnostic> {
    let formats: Vec<_> = sources.iter().map(|path| stated.map_or_else(|| format_of(path), Ok)).try_collect()?;
    match formats.into_iter().all_equal_value() {
        Ok(ForeignFormat::Wiremock) => wiremock::convert(sources),
        Ok(ForeignFormat::Har) => requests::convert(sources, requests::har::read),
        Ok(ForeignFormat::Curl) => requests::convert(sources, requests::curl::read),
        Err(_) => Err(Diagnostic::error("the sources are of different formats").help("import each format by itself")),
    }
}

/// A broken file has a format too, whose reader then says what is wrong.
fn format_of(path: &Path) -> Result<ForeignFormat, Diagnostic> {
    let source = (!path.is_dir()).then(|| Source::read(path, &limits::DATA_SIZE)).transpose()?;
    let text = source.as_ref().map_or("", |source| source.text.trim_start());
    let has_keys = |keys: &[&str]| text.starts_with('{') && keys.iter().all(|key| text.contains(&format!("\"{key}\"")));
    match () {
        _ if path.join("mappings").is_dir() || path.ends_with("mappings") => Ok(ForeignFormat::Wiremock),
        _ if has_keys(&["info", "item"]) && text.contains("postman") => {
            Err(Diagnostic::error(format!("{} is a Postman collection, which cannot be imported yet", shown(path))))
        }
        _ if has_keys(&["log", "entries"]) && !has_keys(&["mappings"]) => Ok(ForeignFormat::Har),
        _ if has_keys(&["mappings"]) || has_keys(&["request", "response"]) => Ok(ForeignFormat::Wiremock),
        _ if text.lines().any(|line| line.trim_start_matches(['$', ' ']).starts_with("curl ")) => {
            Ok(ForeignFormat::Curl)
        }
        _ => Err(Diagnostic::error(format!("{} is in no format that can be imported", shown(path)))
            .help("give a WireMock folder or its stubs, a HAR file, or a file of curl commands")),
    }
}
