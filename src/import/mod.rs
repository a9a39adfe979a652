//! Converts the files of other tools into our own format. What cannot be converted exactly is listed.

mod attachments;
mod credentials;
mod expectations;
mod folder;
mod hurl;
mod names;
mod openapi;
mod postman;
mod raw_json;
mod recognise;
mod requests;
mod rewrite;
mod soundness;
mod step;
mod wiremock;

use std::path::{Path, PathBuf};

pub use credentials::{is_name_of_secret, is_telling};
pub use folder::{Imported, write};
use itertools::Itertools;
pub use recognise::ForeignFormat;
pub use requests::{SeenRequest, TestBuilder, is_name_of_id};
pub use step::literal_value;

use crate::source::Diagnostic;

/// `out` is where the files will be written.
pub fn convert(sources: &[PathBuf], stated: Option<ForeignFormat>, out: &Path) -> Result<Imported, Diagnostic> {
    let (format, files) = recognise::files_in(sources, stated)?;
    let paths = files.iter().map(|file| file.path.clone()).collect_vec();
    match format {
        ForeignFormat::Postman => postman::convert(&paths),
        ForeignFormat::Wiremock => wiremock::convert(sources),
        ForeignFormat::Hurl => hurl::convert(&files),
        ForeignFormat::Har => requests::convert(&paths, requests::har::read),
        ForeignFormat::Openapi => openapi::convert(&paths),
        ForeignFormat::E2engine => rewrite::e2engine::convert(&files, out),
        ForeignFormat::Rumour => rewrite::rumour::convert(sources),
        ForeignFormat::Curl => requests::convert(&paths, requests::curl::read),
    }
}
