//! Requests that were sent once, as one test: those of a HAR file, and curl commands.

mod builder;
pub mod curl;
pub mod har;
mod seen;
mod shell;
mod values;

use std::path::{Path, PathBuf};

pub use builder::TestBuilder;
use seen::Requests;
pub use seen::SeenRequest;
pub use values::is_name_of_id;

use super::folder::{FileContent, Imported};
use super::soundness;
use crate::source::{Diagnostic, shown};
use crate::value::{Style, to_yaml};

/// One test for each source.
pub fn convert(sources: &[PathBuf], read: fn(&Path) -> Result<Requests, Diagnostic>) -> Result<Imported, Diagnostic> {
    let mut imported = Imported::of("request");
    for source in sources {
        let Requests { requests, remarks } = read(source)?;
        if requests.is_empty() {
            return Err(Diagnostic::error(format!("{} has no request to convert", shown(source))));
        }
        let mut builder = TestBuilder::default();
        for request in requests {
            let gaps: Vec<_> =
                request.gaps.iter().map(|gap| format!("{}, {}: {gap}", shown(source), request.place)).collect();
            imported.converted += usize::from(gaps.is_empty());
            imported.left_out.extend(gaps);
            builder.add(request);
        }
        let (test, needed) = builder.finish();
        soundness::check(&test)
            .map_err(|cause| Diagnostic::error(format!("{} gives no valid test: {}", shown(source), cause.message)))?;
        let credentials = (!needed.is_empty())
            .then(|| format!("its credentials come from the environment: set {}", needed.join(", ")));
        imported.notes.extend(remarks.into_iter().chain(credentials).map(|note| format!("{}: {note}", shown(source))));
        let name = PathBuf::from(format!("{}.yaml", source.file_stem().unwrap_or_default().to_string_lossy()));
        imported.add_file(name, FileContent::Text(to_yaml(&test, Style::Compact)))?;
    }
    Ok(imported)
}
