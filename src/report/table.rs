use std::io::Write;

use itertools::Itertools;

use super::inert;

/// Aligned columns. An empty `header` leaves its line out.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header = (!header.is_empty()).then(|| header.join("\t"));
    let lines = header.into_iter().chain(rows.into_iter().map(|cells| cells.iter().map(|cell| inert(cell)).join("\t")));
    let mut aligned = tabwriter::TabWriter::new(Vec::new());
    for line in lines {
        // Writing to memory cannot fail.
        let _ = writeln!(aligned, "{line}");
    }
    String::from_utf8_lossy(&aligned.into_inner().unwrap_or_default()).into_owned()
}
