//! Tells which format the sources have, and which files of a folder are meant.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use itertools::Itertools;

use serde::de::IgnoredAny;

use super::folder::SourceFile;
use super::hurl;
use crate::limits;
use crate::source::{Diagnostic, Source, shown};

#[derive(Clone, Copy, PartialEq, Eq, Hash, ValueEnum)]
pub enum ForeignFormat {
    /// Collections of the formats 2.0 and 2.1, with their environments
    Postman,
    /// A folder with `mappings` and `__files`, or files of stubs
    Wiremock,
    /// `.hurl` files
    Hurl,
    /// What a browser saves of its requests
    Har,
    /// A file of curl commands
    Curl,
    /// OpenAPI 3 or Swagger 2, as a mock
    Openapi,
    /// E2Engine's resources
    E2engine,
    /// Rumour's requests and suites
    Rumour,
}

/// A file that is named counts in any case. Of a folder, those count that are seen to have the format.
pub fn files_in(
    sources: &[PathBuf],
    stated: Option<ForeignFormat>,
) -> Result<(ForeignFormat, Vec<SourceFile>), Diagnostic> {
    let mut found = Vec::new();
    for source in sources {
        let is_of_wiremock =
            source.join("mappings").is_dir() || source.ends_with("mappings") || stated == Some(ForeignFormat::Wiremock);
        let own = match source.is_dir() {
            true if is_of_wiremock => vec![(stated.unwrap_or(ForeignFormat::Wiremock), named(source))],
            true => in_folder(source, stated),
            false => Vec::from_iter(
                stated
                    .map_or_else(|| format_of(source), |stated| Ok(Some(stated)))?
                    .map(|format| (format, named(source))),
            ),
        };
        if own.is_empty() {
            let problem = Diagnostic::error(format!("{} is in no format that can be imported", shown(source)));
            return Err(
                problem.help(format!("the formats are {}", names(ForeignFormat::value_variants().iter().copied())))
            );
        }
        found.extend(own);
    }
    let formats = found.iter().map(|(format, _)| *format).unique().collect_vec();
    match formats[..] {
        [format] => Ok((format, found.into_iter().map(|(_, file)| file).collect())),
        _ => Err(Diagnostic::error(format!("the sources are of different formats: {}", names(formats.into_iter())))
            .help("import each format by itself; of a folder, --from takes one")),
    }
}

fn names(formats: impl Iterator<Item = ForeignFormat>) -> String {
    formats.filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned())).join(", ")
}

fn named(path: &Path) -> SourceFile {
    SourceFile { path: path.to_owned(), place: path.file_name().unwrap_or_default().into() }
}

fn in_folder(folder: &Path, stated: Option<ForeignFormat>) -> Vec<(ForeignFormat, SourceFile)> {
    const ENDINGS: [&str; 6] = ["json", "hurl", "har", "yaml", "yml", "toml"];
    let walk = ignore::WalkBuilder::new(folder).sort_by_file_name(Ord::cmp).build();
    let paths = walk
        .flatten()
        .map(|entry| entry.into_path())
        .filter(|path| path.is_file() && ENDINGS.iter().any(|ending| ends_in(path, ending)));
    let with_format = |path: PathBuf| {
        // These are told by too little to be picked out of a folder.
        let is_telling = |format: &ForeignFormat| !matches!(format, ForeignFormat::Curl | ForeignFormat::Wiremock);
        let format = format_of(&path)
            .ok()?
            .filter(|format| is_telling(format) && stated.is_none_or(|stated| stated == *format))?;
        Some((format, SourceFile { place: path.strip_prefix(folder).ok()?.to_owned(), path }))
    };
    paths.filter_map(with_format).collect()
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

/// A broken file has a format too, whose reader then says what is wrong.
fn format_of(path: &Path) -> Result<Option<ForeignFormat>, Diagnostic> {
    let source = Source::read(path, &limits::DATA_SIZE)?;
    let text = source.text.trim_start();
    let lines = || text.split(['\n', '\r']);
    let has_keys = |keys: &[&str]| text.starts_with('{') && keys.iter().all(|key| text.contains(&format!("\"{key}\"")));
    let is_a_har = has_keys(&["log", "entries"]) && !has_keys(&["mappings"]);
    let is_a_collection = has_keys(&["_postman_id"])
        || has_keys(&["info"]) && text.contains("postman.com/json/collection")
        || has_keys(&["requests", "order"]);
    let is_an_environment =
        has_keys(&["_postman_variable_scope"]) || has_keys(&["values", "key"]) && !has_keys(&["request"]);
    let has_top_key = |key: &str| {
        lines().any(|line| {
            line.trim_start_matches(['"', '\''])
                .strip_prefix(key)
                .is_some_and(|rest| rest.trim_start_matches(['"', '\'']).starts_with(':'))
        })
    };
    let has_top_keys = |keys: &[&str]| has_keys(keys) || keys.iter().all(|key| has_top_key(key));
    let has_table = |table: &str| lines().any(|line| line.trim_start().starts_with(table));
    let first_line = lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    Ok(Some(match () {
        _ if text.is_empty() => return Err(Diagnostic::error(format!("{} is empty", shown(path)))),
        _ if ends_in(path, "hurl") || hurl::starts_request(first_line) && first_line.contains(['/', '{']) => {
            ForeignFormat::Hurl
        }
        _ if ends_in(path, "har") => ForeignFormat::Har,
        _ if is_a_collection || is_an_environment => ForeignFormat::Postman,
        _ if ends_in(path, "toml") && (has_table("[request]") || has_table("[suite]")) => ForeignFormat::Rumour,
        _ if (has_top_keys(&["openapi", "info"]) || has_top_keys(&["swagger", "info"]))
            && !is_a_har
            && !has_keys(&["mappings"]) =>
        {
            ForeignFormat::Openapi
        }
        _ if has_top_keys(&["kind", "spec", "version"]) && !has_top_keys(&["apiVersion"]) && !is_a_har => {
            ForeignFormat::E2engine
        }
        _ if is_a_har => ForeignFormat::Har,
        _ if has_keys(&["mappings"]) || has_keys(&["request", "response"]) => ForeignFormat::Wiremock,
        _ if lines().any(|line| line.trim_start_matches(['$', ' ']).starts_with("curl ")) => ForeignFormat::Curl,
        _ if text.starts_with('{')
            && let Err(cause) = serde_json::from_str::<IgnoredAny>(text) =>
        {
            return Err(Diagnostic::error(format!("{} is not JSON: {cause}", shown(path))));
        }
        _ => return Ok(None),
    }))
}
