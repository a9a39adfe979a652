//! The files that reports go to. One never replaces an input, and an old one never outlives a run.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::model::Plan;
use crate::source::{Diagnostic, shown};

/// The start of a file is enough to tell a report of ours.
const START_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub enum ReportKind {
    Junit,
    Html,
}

impl ReportKind {
    fn flag(self) -> &'static str {
        match self {
            Self::Junit => "--junit",
            Self::Html => "--html",
        }
    }

    fn endings(self) -> [&'static str; 2] {
        match self {
            Self::Junit => ["xml", "junit"],
            Self::Html => ["html", "htm"],
        }
    }
}

/// It goes by the words of the command line, so that it also works where those or the settings are refused.
pub fn remove_old_named_in(words: &[String]) {
    for flag in [ReportKind::Junit, ReportKind::Html].map(ReportKind::flag) {
        let apart = words.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].as_str());
        let joined = words.iter().filter_map(|word| word.strip_prefix(flag)?.strip_prefix('='));
        for path in apart.chain(joined) {
            remove_old(Path::new(path));
        }
    }
}

/// Removes the file if it is a report of ours.
pub fn remove_old(path: &Path) {
    if let Some(file) = regular_file(path).filter(|file| is_our_report(file)) {
        // Whatever prevents this also prevents writing the new report, and is reported then.
        let _ = std::fs::remove_file(file);
    }
}

/// Removes any other file in a report's place, or refuses if that may be an input of `plan`.
pub fn make_room(path: &Path, kind: ReportKind, plan: &Plan) -> Result<(), Diagnostic> {
    remove_old(path);
    let Some(file) = regular_file(path).filter(|file| file.metadata().is_ok_and(|facts| facts.len() > 0)) else {
        return Ok(());
    };
    let refusal = |why: String| {
        let problem = Diagnostic::error(format!("{} would overwrite {}, which {why}", kind.flag(), shown(path)));
        Err(problem.help("the flag takes the name of the report; choose another, or delete that file"))
    };
    if !file.extension().is_some_and(|ending| kind.endings().iter().any(|own| ending.eq_ignore_ascii_case(own))) {
        return refusal("is not a report".to_owned());
    }
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut sources = plan.cases.iter().flat_map(|case| [&case.test.span.source, &case.environment.span.source]);
    if let Some(source) = sources.find(|source| source.text.contains(&*name)) {
        return refusal(format!("{} mentions", source.shown_path()));
    }
    let _ = std::fs::remove_file(file);
    Ok(())
}

/// What `path` leads to. `None` for nothing, and for a stream such as /dev/stdout, even one that goes to a file.
fn regular_file(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|file| file.is_file() && !crate::source::is_stream(path))
}

fn is_our_report(file: &Path) -> bool {
    let mut start = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let is_junit = start.starts_with("<?xml") && start.contains(r#"<testsuites name="seamtest""#);
    let is_page = start.starts_with("<!DOCTYPE html>") && start.contains(" · seamtest</title>");
    read.is_ok() && (is_junit || is_page)
}
