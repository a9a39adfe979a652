//! Rows of variables from a CSV or JSON file.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::syntax::{Data, Node, Syntax};
use crate::limits;
use crate::source::{Diagnostic, Source, Span, shown};
use crate::template::{ColumnPlaces, DataRow, Variable};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub fn read_rows(path: &Path) -> Result<Vec<DataRow>, Diagnostic> {
    let source = Source::read(path, &limits::DATA_SIZE)?;
    let rows = if Syntax::of(path) == Some(Syntax::Json) { json_rows(&source)? } else { csv_rows(&source)? };
    if rows.is_empty() {
        return Err(
            Diagnostic::error(format!("{} has no rows", shown(path))).help("with no row, nothing would be tested")
        );
    }
    Ok(rows)
}

fn within_limit(rows: usize, span: &Span) -> Result<(), Diagnostic> {
    if rows > limits::TESTS.get() {
        Err(span.error(format!("there are more rows than {}", limits::TESTS)))
    } else {
        Ok(())
    }
}

fn json_rows(source: &Arc<Source>) -> Result<Vec<DataRow>, Diagnostic> {
    let Some(document) = Syntax::Json.parse_data(source)?.pop() else { return Ok(Vec::new()) };
    listed_rows(&document)
}

/// From a list of objects, in a JSON file or in the test itself.
pub fn listed_rows(document: &Node) -> Result<Vec<DataRow>, Diagnostic> {
    let wrong_shape =
        |node: &Node| node.span.error("data is a list of objects").help(r#"write it like [{"id": "1"}, {"id": "2"}]"#);
    if !matches!(document.data, Data::List(_)) {
        return Err(wrong_shape(document));
    }
    within_limit(document.items().len(), &document.span)?;
    let row = |row: &Node| {
        let cells = row.entries().iter().map(|cell| (cell.key.clone(), Variable::constant(cell.value.to_value())));
        if row.is_map() { Ok(DataRow::Listed(Arc::new(cells.collect()))) } else { Err(wrong_shape(row)) }
    };
    document.items().iter().map(row).collect()
}

/// Cells are text, exactly as written, unless the header shows that the columns are padded with spaces.
fn csv_rows(source: &Arc<Source>) -> Result<Vec<DataRow>, Diagnostic> {
    let (skipped, separator) = dialect(&source.text);
    let text = &source.text[skipped..];
    if let Some(at) = unclosed_quote(text, separator) {
        let quote = source.span(skipped + at..skipped + at + 1);
        return Err(quote.error("a quote in this row is never closed").help(r#"inside a cell, write a quote as """#));
    }
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let mut header: Option<Header> = None;
    let mut rows = Vec::new();
    for record in reader.records() {
        let record =
            record.map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", source.shown_path())))?;
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let start = skipped + text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        let line = source.text[start..].lines().next().unwrap_or_default();
        // In a file of one column, this is the only way to write an empty cell.
        let is_one_empty_cell = line == r#""""# && header.as_ref().is_some_and(|header| header.names.len() == 1);
        if !is_one_empty_cell && record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        let span = source.span(start..start + line.len());
        match &header {
            None => header = Some(Header::of(&record, &span)?),
            Some(header) => {
                within_limit(rows.len() + 1, &span)?;
                rows.push(header.row(&record, &span)?);
            }
        }
    }
    Ok(rows)
}

struct Header {
    /// Empty for a column without one.
    names: Vec<String>,
    places: ColumnPlaces,
    is_padded: bool,
}

impl Header {
    fn of(cells: &csv::StringRecord, span: &Span) -> Result<Self, Diagnostic> {
        if cells.len() > limits::COLUMNS.get() {
            return Err(span.error(format!("there are {} columns, and the limit is {}", cells.len(), limits::COLUMNS)));
        }
        let names: Vec<_> = cells.iter().map(|name| name.trim().to_owned()).collect();
        let named = || names.iter().cloned().zip(0..).filter(|(name, _)| !name.is_empty());
        if let Some(twice) = named().map(|(name, _)| name).duplicates().next() {
            return Err(span.error(format!("two columns are named `{twice}`")).help("rename one"));
        }
        // Spreadsheets capitalise their headers. A column that has exactly that name comes later, and so wins.
        let places = Arc::new(named().map(|(name, place)| (name.to_lowercase(), place)).chain(named()).collect());
        Ok(Self { names, places, is_padded: cells.iter().skip(1).any(|name| name.starts_with(' ')) })
    }

    fn row(&self, cells: &csv::StringRecord, span: &Span) -> Result<DataRow, Diagnostic> {
        let names = &self.names;
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let is_nameless =
            |(at, cell): (usize, &str)| !cell.trim().is_empty() && names.get(at).is_none_or(|name| name.is_empty());
        if cells.len() < named || cells.iter().enumerate().any(is_nameless) {
            let columns = names.iter().filter(|name| !name.is_empty()).count();
            let help = "the first row must name every column, with no title above it, and a cell with a separator needs quotes";
            return Err(span
                .error(format!("this row has {} cells, but the header names {columns}", cells.len()))
                .help(help));
        }
        Ok(DataRow::of_table(&self.places, cells.iter().map(|cell| if self.is_padded { cell.trim() } else { cell })))
    }
}

/// The place of a quote that opens a cell and would take the rows after it into that cell. The parser allows that.
fn unclosed_quote(text: &str, separator: u8) -> Option<usize> {
    let bytes = text.as_bytes();
    let ends_cell = |byte: &u8| [separator, b'\n', b'\r'].contains(byte);
    let mut at = 0;
    while at < bytes.len() {
        if bytes[at] == b'"' {
            let Some(end) = closing_quote(bytes, at) else { return Some(at) };
            if bytes[at..end].contains(&b'\n') && !bytes.get(end + 1).is_none_or(ends_cell) {
                return Some(at);
            }
            at = end;
        }
        at += bytes[at..].iter().position(ends_cell)? + 1;
    }
    None
}

fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let mut at = opening + 1;
    loop {
        at += bytes.get(at..)?.iter().position(|byte| *byte == b'"')?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// Where the table starts, and its separator: the one that a `sep=` line names, or that the header has most of.
fn dialect(text: &str) -> (usize, u8) {
    let mut lines = text.split_inclusive('\n');
    if let Some(line) = lines.clone().next()
        && let [b's', b'e', b'p', b'=', separator] = line.trim_end_matches(['\r', '\n']).trim_matches('"').as_bytes()
    {
        return (line.len(), *separator);
    }
    // A title above the header has no separator, and is reported when the rows do not fit it.
    let header = lines.find(|line| !line.trim().is_empty()).unwrap_or_default();
    let unquoted: String = header.split('"').step_by(2).collect();
    let count = |separator: &u8| unquoted.bytes().filter(|byte| byte == separator).count();
    (0, SEPARATORS.into_iter().rev().max_by_key(count).unwrap_or(b','))
}
